//! A first day: `init`, `doctor`, help, the manual and completion.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use clap::CommandFactory;
use git_sdd::cli::Cli;

use crate::kit::*;

/// Puts a shell script on the test's PATH.
fn install(repo: &Repo, name: &str, script: &str) {
    let path = repo.root.join("bin").join(name);
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn commands() -> Vec<clap::Command> {
    Cli::command().get_subcommands().cloned().collect()
}

#[test]
fn init_writes_what_it_finds_and_overwrites_nothing() {
    let repo = Repo::bare_directory();
    install(&repo, "codex", "");
    repo.sh("git init -q");
    repo.write(
        "web/package.json",
        r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#,
    );
    repo.write("web/package-lock.json", "{}")
        .write("web/a.test.js", "");
    repo.write("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'")
        .write("src/lib.rs", "");
    repo.sh("cd web && git sdd init");
    let written = repo.read(".sdd.toml");
    let set: toml::Table = written.parse().unwrap();
    assert_eq!(set["agent"].as_str(), Some("codex"));
    assert!(
        ["cargo test", "cd web && npm"]
            .iter()
            .all(|it| set["check"].to_string().contains(it)),
        "{written}"
    );
    assert!(
        set["setup"].to_string().contains("cd web && npm") && written.lines().count() < 20,
        "{written}"
    );
    repo.commit().sdd("doctor").says(".sdd.toml is valid");

    repo.write(".sdd.toml", "mine")
        .sdd("init")
        .exits(2)
        .says("--force");
    assert_eq!(repo.read(".sdd.toml"), "mine");
    repo.sdd("init --force").exits(0);
    assert_eq!(repo.read(".sdd.toml"), written);
}

#[test]
fn each_example_in_a_new_configuration_is_a_valid_setting() {
    let repo = Repo::new("");
    repo.sdd("init --force").exits(0).says("only examples");
    let lines = repo.read(".sdd.toml");
    let examples: Vec<_> = lines
        .lines()
        .filter(|line| line.contains(" = "))
        .map(|line| &line[2..])
        .collect();
    assert_eq!(examples.len(), 5);
    repo.write(".sdd.toml", examples.join("\n"))
        .sdd("doctor")
        .says(".sdd.toml is valid");
}

#[test]
fn the_skill_is_where_each_agent_looks_and_names_only_real_flags() {
    let repo = Repo::new("");
    let path = ".claude/skills/git-sdd/SKILL.md";
    repo.sh("git sdd init --skill && git sdd init --skill");
    let skill = repo.read(path);
    assert!(skill.starts_with("---\nname: git-sdd\ndescription: "));
    assert_eq!(skill, repo.read(".agents/skills/git-sdd/SKILL.md"));
    for typed in skill
        .split('`')
        .filter_map(|span| span.strip_prefix("git sdd "))
    {
        let help = repo
            .sdd(&format!("help {}", typed.split(' ').next().unwrap()))
            .exits(0);
        assert!(
            typed
                .split(' ')
                .filter(|word| word.starts_with("--"))
                .all(|flag| help.stdout.contains(flag)),
            "{typed}"
        );
    }
    repo.write(path, "mine").sdd("init --skill").exits(2);
    assert_eq!(repo.read(path), "mine");
}

#[test]
fn doctor_runs_nothing_of_the_repositorys_and_passes_with_notes() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'touch $ROOT/ran'");
    install(&repo, "gemini", "echo --policy");
    repo.sdd("doctor")
        .exits(0)
        .says("yet to be approved")
        .says("--skip-trust")
        .says("Tester <tester@example.com>");
    assert!(
        !repo.is_marked("ran") && repo.calls("").is_empty() && !repo.dir.join(".git/sdd").exists()
    );
    repo.sh("git sdd next plan.md --yes");
    repo.sdd("doctor")
        .exits(0)
        .says("the run plan is paused")
        .says("--give-back");
}

#[test]
fn doctor_does_not_miss_a_project_check_before_the_first_commit() {
    let repo = Repo::new("");
    repo.sh("git switch -q --orphan new");
    let seen = repo.sdd("doctor --json").exits(1).json();
    assert!(
        seen["findings"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["topic"] != "checks"),
        "{seen}"
    );
}

#[test]
fn doctor_fails_for_what_would_stop_a_run_and_gives_the_cure() {
    for (harm, topic, cure) in [
        ("rm -r .git", "checkout", "git init"),
        ("git branch sdd", "checkout", "git branch -m sdd"),
        ("git switch -q --orphan new", "checkout", "git commit"),
        ("git config user.name ''", "identity", "user.name"),
        ("echo 'chek = 1' >.sdd.toml", "config", "Correct the file"),
        ("rm .sdd.toml", "agents", "Install one"),
        (
            "echo \"agent = 'codex'\" >.sdd.toml",
            "agents",
            "Install it",
        ),
        ("touch $HOME/.cache", "worktrees", "`worktrees`"),
        (
            "rm .sdd.toml && ln -s /bin/echo $ROOT/bin/claude",
            "claude",
            "npm install",
        ),
    ] {
        let repo = Repo::new("");
        repo.sh(harm);
        let seen = repo.sdd("doctor --json").exits(1).json();
        let fault = seen["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["level"] == "fault")
            .unwrap();
        assert!(
            fault["topic"] == topic && fault["cure"].as_str().unwrap().contains(cure),
            "{harm}: {fault}"
        );
    }
}

#[test]
fn the_help_fits_a_screen_and_names_every_command() {
    let help = Repo::bare_directory().sdd("-h").exits(0).stdout;
    assert!(
        help.lines().count() < 24 && help.lines().all(|line| line.chars().count() <= 80),
        "{help}"
    );
    let rows = help
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split("  ").next());
    let listed = rows
        .filter(|row| !row.starts_with('-'))
        .flat_map(|row| row.split(", "));
    let names: BTreeSet<_> = commands()
        .iter()
        .map(|command| command.get_name().to_owned())
        .collect();
    assert_eq!(
        listed.map(str::to_owned).collect::<BTreeSet<_>>(),
        names,
        "src/cli/help.txt is out of date"
    );
}

#[test]
fn each_command_has_a_summary_and_examples_that_parse() {
    for command in commands() {
        let name = command.get_name();
        let summary = command.get_about().unwrap().to_string();
        assert!(summary.chars().count() <= 80, "{summary}");
        let after = command.get_after_help().unwrap().to_string();
        let examples: Vec<_> = after
            .lines()
            .filter_map(|line| line.trim().strip_prefix("git "))
            .collect();
        assert!(
            examples
                .iter()
                .any(|example| example.starts_with(&format!("sdd {name}"))),
            "{name}"
        );
        for example in examples {
            let words = shlex::split(example)
                .unwrap()
                .into_iter()
                .take_while(|word| !word.starts_with(['>', '|', '&']));
            Cli::command().try_get_matches_from(words).unwrap();
        }
    }
}

#[test]
fn git_opens_the_manual_once_it_is_installed() {
    let repo = Repo::new("");
    repo.sdd("man").exits(0);
    let pages = std::fs::read_dir(repo.root.join("share/man/man1")).unwrap();
    assert_eq!(pages.count(), commands().len() + 1);
    if has("man -w man | grep /man1/") {
        repo.try_sh("git sdd --help")
            .exits(0)
            .says("Carry out a written plan")
            .says("git-sdd-submit(1)");
        repo.try_sh("man git-sdd-do")
            .exits(0)
            .says("--own 'src/**'");
    }
    repo.sdd("man --dir README").exits(1).says("--dir");
}

#[test]
fn bash_completes_through_gits_own_completion() {
    let repo = Repo::new("");
    let theirs = "/usr/share/bash-completion/completions/git";
    if !has(&format!("test -f {theirs}")) {
        return;
    }
    for (line, offered) in [
        ("git sdd sub", "submit"),
        ("git -C . sdd sub", "submit"),
        ("git sdd run --dry", "--dry-run"),
        ("git sdd run plan.md --parallel in", "infer"),
    ] {
        let script = format!(
            ". {theirs}; eval \"$(git sdd completions bash)\"; COMP_WORDS=({line}); \
             COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             COMP_LINE='{line}'; COMP_POINT=${{#COMP_LINE}}; __git_wrap__git_main; echo \
             ${{COMPREPLY[@]}}"
        );
        assert_eq!(
            Repo::output(repo.command("bash").args(["-c", &script]))
                .stdout
                .trim(),
            offered,
            "{line}"
        );
    }
}

#[test]
fn fish_completes_through_gits_own_completion() {
    let repo = Repo::new("");
    if has("command -v fish") {
        repo.sh(
            "mkdir -p ~/.config/fish/conf.d && git sdd completions fish \
             >~/.config/fish/conf.d/git-sdd.fish",
        );
        assert_eq!(
            repo.sh(
                "fish -c 'complete -C \"git sdd sub\"; complete -C \"git sdd run --dry\"' | cut \
                 -f1"
            ),
            "submit\n--dry-run"
        );
    }
}
