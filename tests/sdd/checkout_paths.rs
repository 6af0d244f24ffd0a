//! Paths into the user's checkout lead to the slot.

use serde_json::json;

use crate::kit::*;

/// A repository whose `lib.txt` is good, and whose agent spoils it and then mends it.
/// Only a check that reads the task's file makes the second attempt happen.
fn spoiled_once(body: &str) -> Repo {
    let repo = Repo::new("");
    repo.write("lib.txt", "good\n").write(
        "bin/check",
        "#!/bin/sh\ngrep -q good \"${0%/*}/../lib.txt\"\n",
    );
    repo.write(".gitignore", "*.pem\n.venv\n")
        .sh("chmod +x bin/check; ln -s \"$PWD\" ../home/link");
    repo.commit().write(
        "plan.md",
        plan([task_with(1, "", &["lib.txt"], &fill(&repo, body))]),
    );
    repo.script(
        "implementer",
        &[
            "echo bad >lib.txt; finish",
            "echo good again >lib.txt; finish",
        ],
    );
    repo
}

/// `text` with the checkout's path for `%C`.
fn fill(repo: &Repo, text: &str) -> String {
    text.replace("%C", repo.dir.to_str().unwrap())
}

#[track_caller]
fn assert_checked_in_the_slot(repo: &Repo) {
    let before = repo.checkout();
    repo.run().exits(0);
    assert_eq!(
        (repo.file("lib.txt").unwrap(), repo.checkout()),
        ("good again\n".to_owned(), before)
    );
}

#[test]
fn a_plans_check_tests_the_tasks_files_and_verifies_in_a_clone() {
    for body in [
        "Verify: `grep -q good %C/lib.txt && touch %C/built`",
        "Verify: `grep -q good ~/link/lib.txt`",
        "Run: `cd %C && ./bin/check`",
        "Run: `sh %C/bin/check`",
    ] {
        let repo = spoiled_once(body);
        assert_checked_in_the_slot(&repo);
        let trailers = repo.trailers("Sdd-Check").concat();
        assert!(
            !trailers.contains(repo.root.to_str().unwrap()) && !trailers.contains("link"),
            "{trailers}"
        );
        repo.sh(&format!(
            "git clone -q -b {BRANCH} . ../clone && rm lib.txt && cd ../clone && git sdd verify \
             --yes"
        ));
    }
}

#[test]
fn configured_commands_and_variables_follow_the_slot() {
    for (settings, name, value) in [
        ("check = 'grep -q good %C/lib.txt'", "UNUSED", ""),
        (
            "setup = 'mkdir -p %C/.venv && touch %C/.venv/a'\ncheck = 'test -e .venv/a && \
             bin/check'",
            "UNUSED",
            "",
        ),
        (
            "check = 'grep -q good \"$PROJECT/lib.txt\"'",
            "PROJECT",
            "%C",
        ),
        (
            "check = 'grep -q good \"${FLAGS#-I}\"'",
            "FLAGS",
            "-I%C/../home/link/lib.txt",
        ),
        ("check = 'check'", "PATH", "%C/bin:%C/../bin:/usr/bin:/bin"),
    ] {
        let mut repo = spoiled_once("");
        repo.configure(&fill(&repo, settings)).commit();
        repo.env.push((name.to_owned(), fill(&repo, value)));
        assert_checked_in_the_slot(&repo);
    }
}

#[test]
fn a_hook_and_an_agent_get_the_slots_variables() {
    let mut repo = spoiled_once("");
    repo.env.push(("PROJECT".to_owned(), fill(&repo, "%C")));
    repo.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ngrep -q good \"$PROJECT/lib.txt\"\n",
    );
    repo.sh("chmod +x .git/hooks/pre-commit");
    repo.script(
        "implementer",
        &[
            "echo bad >$PROJECT/lib.txt; finish",
            "echo good again >$PROJECT/lib.txt; finish",
        ],
    );
    assert_checked_in_the_slot(&repo);
}

#[test]
fn only_an_ignored_file_that_the_slot_lacks_is_the_users() {
    let verify =
        "Verify: `test -s %C/key.pem -a -s \"$KEY\" -a -d %C/.git -a ! -e %C/untracked && tool`";
    let mut repo = spoiled_once(verify);
    repo.configure(
        "setup = 'mkdir -p .venv/bin && echo exec bin/check >.venv/bin/tool && chmod +x \
         .venv/bin/tool'",
    );
    repo.commit()
        .write("key.pem", "key")
        .write("untracked", "")
        .write(".venv/bin/tool", "#!/bin/sh\n");
    repo.sh("chmod +x .venv/bin/tool");
    let variables = [
        ("KEY", "%C/key.pem"),
        ("VIRTUAL_ENV", "%C/.venv"),
        ("PATH", "%C/.venv/bin:%C/../bin:/usr/bin:/bin"),
    ];
    repo.env
        .extend(variables.map(|(name, value)| (name.to_owned(), fill(&repo, value))));
    assert_checked_in_the_slot(&repo);
}

#[test]
fn a_directory_that_a_command_enters_is_the_slots_although_the_user_has_it() {
    let repo =
        spoiled_once("Verify: `mkdir -p %C/.venv && cd %C/.venv && grep -q good ../lib.txt`");
    assert_checked_in_the_slot(repo.write(".venv/old", ""));
}

#[test]
fn a_path_into_the_main_checkout_leads_to_the_slot_from_a_linked_worktree() {
    for linked in ["../linked", ".venv/linked"] {
        let mut repo = spoiled_once("Verify: `grep -q good %C/lib.txt && test -s %C/key.pem`");
        repo.write("key.pem", "key").sh(&format!(
            "git worktree add -q {linked} && mv plan.md {linked}"
        ));
        repo.dir = repo.dir.join(linked);
        assert_checked_in_the_slot(&repo);
    }
}

#[test]
fn the_users_editable_python_environment_imports_the_slots_sources() {
    // Like Python, it looks in `PYTHONPATH` before the directories that the environment lists.
    let python = "#!/bin/sh\nIFS=:\nfor dir in $PYTHONPATH $ROOT/repo; do\n[ -f \"$dir/lib.txt\" \
                  ] && exec grep -q good \"$dir/lib.txt\"\ndone\nexit 1\n";
    for (command, file, content) in [
        ("%C/.venv/bin/python", "lib.pth", "%C\n"),
        (
            "python",
            "__editable___lib_finder.py",
            "MAPPING: dict[str, str] = {'bin': '%C/bin'}\n",
        ),
    ] {
        let mut repo = spoiled_once(&format!("Verify: `{command} -m lib`"));
        repo.write(".venv/pyvenv.cfg", "")
            .write(".venv/bin/python", python)
            .sh("chmod +x .venv/bin/python");
        repo.write(
            &format!(".venv/lib/python3.11/site-packages/{file}"),
            fill(&repo, content),
        );
        if command == "python" {
            repo.env.push((
                "PATH".to_owned(),
                fill(&repo, "%C/.venv/bin:%C/../bin:/usr/bin:/bin"),
            ));
        }
        assert_checked_in_the_slot(&repo);
    }
}

#[test]
fn a_slot_with_a_space_in_its_name_is_quoted() {
    let mut repo = spoiled_once("Verify: `grep -q good %C/lib.txt && sh -c 'test -f %C/README'`");
    repo.env
        .push(("XDG_CACHE_HOME".to_owned(), fill(&repo, "%C cache")));
    assert_checked_in_the_slot(&repo);
}

#[test]
fn a_worker_behind_a_launcher_follows_its_own_slot() {
    for (body, settings) in [
        (
            "Verify: `grep -q good %C/lib.txt && test -s %C/key.pem`",
            "",
        ),
        ("", "check = 'grep -q good ~/link/lib.txt'"),
        ("", "check = 'grep -q good $PROJECT/lib.txt'"),
    ] {
        let mut repo = spoiled_once(body);
        let launcher = format!(
            "launcher = ['env', 'HOME={}/far']\n{settings}",
            repo.root.display()
        );
        repo.configure(&launcher).commit().write("key.pem", "key");
        repo.env.extend(
            settings
                .contains("PROJECT")
                .then(|| ("PROJECT".to_owned(), fill(&repo, "%C"))),
        );
        assert_checked_in_the_slot(&repo);
    }
}

#[test]
fn a_brief_names_the_slot_and_shows_the_true_diff() {
    let repo =
        spoiled_once("Edit `%C/lib.txt`, with the key in `%C/key.pem`. Leave `%C-old/lib.txt`.");
    repo.write("key.pem", "key").script(
        "implementer",
        &[&fill(&repo, "echo see %C/README >lib.txt; finish")],
    );
    repo.run().exits(0);
    assert_eq!(repo.calls("").len(), 3);
    for Call {
        role, brief, cwd, ..
    } in repo.calls("")
    {
        let told = fill(
            &repo,
            "Edit `%W/lib.txt`, with the key in `%C/key.pem`. Leave `%C-old/lib.txt`.",
        );
        assert!(
            brief.contains(&told.replace("%W", cwd.to_str().unwrap())),
            "{brief}"
        );
        assert_eq!(
            brief.contains(&fill(&repo, "\n+see %C/README\n")),
            role != "implementer",
            "{brief}"
        );
    }
}

#[test]
fn a_commit_message_keeps_its_paths() {
    let repo = spoiled_once("```sh\ngit -C %C commit -m 'Mend %C/lib.txt'\n```");
    repo.run().exits(0);
    assert_eq!(
        repo.sh(&format!("git log -1 --format=%s {BRANCH}")),
        fill(&repo, "Mend %C/lib.txt")
    );
}

#[test]
fn a_person_is_sent_to_their_worktree() {
    let repo = spoiled_once("Edit `%C/lib.txt`.\n\nVerify: `grep -q good %C/lib.txt`");
    let handed = repo.sdd("next plan.md --yes --json").exits(0).json();
    let dir = handed["worktree"].as_str().unwrap();
    let brief = handed["brief"].as_str().unwrap();
    assert!(
        brief.contains(&format!("Edit `{dir}/lib.txt`")) && !brief.contains("SDD_TOP"),
        "{brief}"
    );
    repo.sh(&format!("echo bad >{dir}/lib.txt"));
    repo.sdd("submit").exits(3).says("grep -q good");
}

#[test]
fn declared_files_and_criteria_may_be_absolute() {
    let repo = spoiled_once("");
    repo.write(
        "plan.md",
        plan([task_with(
            1,
            "",
            &[&fill(&repo, "%C/lib.txt"), "~/link/.config/new.toml"],
            "",
        )]),
    );
    let read = repo.sdd("run plan.md --dry-run --json").exits(0).json();
    assert_eq!(
        read["tasks"][0]["files"],
        json!(["lib.txt", ".config/new.toml"])
    );

    let lib = fill(&repo, "%C/lib.txt");
    let task = json!({"id": "1", "name": "Part", "output_files": [lib],
                      "success_criteria": [{"type": "file_contains", "target": lib, "pattern": "good"}]});
    repo.write(
        "plan.md",
        json!({"project": {"name": "sample"}, "tasks": [task]}).to_string(),
    );
    assert_checked_in_the_slot(&repo);
}

#[test]
fn bisect_takes_only_an_uncommitted_file_from_the_checkout() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.run().exits(0);
    repo.write("repro", "test ! -f \"$1\"");
    assert_eq!(
        repo.sdd(&fill(&repo, "bisect --json -- sh %C/repro %C/t2.txt"))
            .exits(0)
            .json()["task"],
        "2"
    );
}
