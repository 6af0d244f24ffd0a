//! Secrets in the environment, a repository's settings for an agent CLI, and the cost of a call
//! that is cut short.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::kit::{BRANCH, Repo, plan, task, until};

const SECRET: &str = "sk-live-ZQ81xxyy77ab";

fn repo_with_secret(tasks: u32) -> Repo {
    let mut repo = Repo::new(&plan((1..=tasks).map(task)));
    repo.env.push(("STRIPE_API_KEY".into(), SECRET.into()));
    repo
}

/// Nothing that git-sdd has stored or told an agent holds the secret.
#[track_caller]
fn assert_no_trace(repo: &Repo, printed: &str) {
    assert!(!printed.contains(SECRET), "{printed}");
    assert_eq!(
        repo.try_sh(&format!("grep -rl {SECRET} .git/sdd $ROOT/calls"))
            .stdout,
        ""
    );
    assert!(
        !repo
            .sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
            .contains(SECRET)
    );
}

fn install(repo: &Repo, path: &str, script: &str) {
    let path = repo.root.join(path);
    let _ = fs::remove_file(&path);
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_variable_is_masked_wherever_a_program_prints_it_and_is_never_committed() {
    let repo = repo_with_secret(1);
    repo.configure(
        "check = 'if grep -qs bad t1.txt; then echo 401 for $STRIPE_API_KEY; exit 1; fi'\nnotify \
         = 'cat >> $ROOT/calls/told'",
    );
    install(
        &repo,
        "repo/.git/hooks/commit-msg",
        "echo \"Signed-with: $STRIPE_API_KEY\" >> \"$1\"",
    );
    let concern = "work; report DONE_WITH_CONCERNS \"concerns: [refused $STRIPE_API_KEY]\"";
    repo.script(
        "implementer",
        &[
            "echo $STRIPE_API_KEY > t1.txt; finish",
            "echo bad > t1.txt; finish",
            concern,
        ],
    );
    repo.script(
        "quality-reviewer",
        &["review PASS_WITH_NOTES \"[minor] saw $STRIPE_API_KEY\""],
    );
    let run = repo.run().exits(0);
    let calls = repo.calls("implementer");
    assert!(
        calls[1]
            .brief
            .contains("held a secret value (`STRIPE_API_KEY`)")
    );
    assert!(calls[2].brief.contains("401 for [secret]"));
    assert!(
        repo.sh(&format!("git log {BRANCH}"))
            .contains("refused [secret]")
    );

    repo.script("explorer", &["answer FOUND $STRIPE_API_KEY"]);
    repo.sdd(&format!("ask 'Is it {SECRET}?' --yes"))
        .exits(0)
        .says("[secret]");
    let adhoc = repo
        .script("implementer", &["work; finish"])
        .sdd(&format!("do 'Try {SECRET}' --yes"))
        .exits(0);
    assert_no_trace(
        &repo,
        &format!(
            "{run:?}{adhoc:?}{:?}",
            repo.sdd("report --run plan -o -").exits(0)
        ),
    );
}

#[test]
fn a_check_that_fails_after_the_run_is_masked_also_for_a_token_in_the_users_agent_settings() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write(
        "../home/.claude/settings.json",
        format!(r#"{{"env": {{"JIRA_TOKEN": "{SECRET}"}}}}"#),
    );
    repo.configure(
        "check = 'if [ -e $ROOT/broken ]; then cat ~/.claude/settings.json; exit 1; fi'",
    );
    repo.run().exits(0);
    repo.mark("broken");
    repo.write("moved", "on\n").commit();
    for command in ["verify --yes", "merge --yes"] {
        assert_no_trace(&repo, &format!("{:?}", repo.sdd(command).says("[secret]")));
    }
}

#[test]
fn what_gh_and_the_hooks_of_pr_and_merge_say_is_masked() {
    for (program, command) in [
        ("bin/gh", "pr"),
        ("repo/.git/hooks/pre-push", "pr"),
        ("repo/.git/hooks/reference-transaction", "merge"),
    ] {
        let repo = repo_with_secret(1);
        repo.sh(
            "git init -q --bare ../remote && git remote add origin ../remote; echo .env \
             >>.git/info/exclude",
        );
        repo.configure("copy = ['.env']")
            .write(".env", "TOKEN=copied-1234\n")
            .commit()
            .run()
            .exits(0);
        install(
            &repo,
            program,
            "echo refused $STRIPE_API_KEY $(cat $ROOT/repo/.env) >&2; exit 1",
        );
        let said = repo
            .sdd(&format!("{command} --yes"))
            .exits(1)
            .says("refused [secret] TOKEN=[secret]");
        assert_no_trace(&repo, &format!("{said:?}"));
    }
}

#[test]
fn a_header_in_a_settings_file_with_comments_is_masked() {
    let repo = Repo::new(&plan([task(1)]));
    let settings = format!(
        "// Mine.\n{{\"env\": {{\"ANTHROPIC_CUSTOM_HEADERS\": \"Authorization: Bearer \
         {SECRET}\"}}}}"
    );
    repo.write("../home/.claude/settings.json", settings);
    let run = repo
        .script(
            "implementer",
            &["cat ~/.claude/settings.json; echo; work; finish"],
        )
        .run()
        .exits(0);
    repo.sh("grep -rq 'Authorization: .secret.' .git/sdd/runs");
    assert_no_trace(&repo, &format!("{run:?}"));
}

#[test]
fn gemini_is_given_only_the_first_of_the_users_env_files() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write("../home/.gemini/.env", "FIRST=1\n")
        .write("../home/.env", "SECOND=2\n");
    install(
        &repo,
        "bin/gemini",
        "echo \"$FIRST,$SECOND\" > $ROOT/given; exit 1",
    );
    repo.sdd("ask Why? --agent gemini --yes");
    assert_eq!(repo.read("../given"), "1,\n");
}

#[test]
fn a_value_that_the_repository_holds_is_no_secret_until_it_no_longer_does() {
    let mut repo = Repo::new(&plan([task(1), task(2)]));
    repo.env.push(("PGPASSWORD".into(), "shop-dev-1".into()));
    repo.write("compose.yml", "password: shop-dev-1\n").commit();
    repo.script(
        "implementer",
        &["echo $PGPASSWORD > t$SDD_TASK.txt; finish"],
    );
    repo.sdd("run plan.md --yes --task 1").exits(0);
    assert!(repo.calls("spec-reviewer")[0].brief.contains("+shop-dev-1"));

    repo.sh(&format!(
        "git merge -q {BRANCH} && git rm -q compose.yml t1.txt && git commit -qm Remove"
    ));
    repo.script(
        "implementer-2",
        &["echo $PGPASSWORD > t2.txt; finish", "work; finish"],
    );
    repo.run().exits(0);
    assert_eq!(repo.file("t2.txt").unwrap(), "2\n");
}

#[test]
fn the_tree_is_searched_only_when_a_value_turns_up_and_then_once() {
    let repo = repo_with_secret(3);
    let git = which::which("git").unwrap();
    install(
        &repo,
        "bin/git",
        &format!(
            "echo \"$*\" >> $ROOT/git.log; exec {} \"$@\"",
            git.display()
        ),
    );
    let searches = || {
        repo.try_sh("grep -c 'grep --no-color' $ROOT/git.log")
            .stdout
    };
    repo.sdd("run plan.md --yes --task 1").exits(0);
    assert_eq!(searches(), "0\n");
    // The agent outlives the search, whose git then ends while the agent's supervisor waits for any
    // child.
    repo.script(
        "implementer",
        &["echo $STRIPE_API_KEY; sleep 1; work; finish"],
    );
    repo.run().exits(0);
    assert_eq!(searches(), "1\n");
}

#[test]
fn what_a_person_submits_or_answers_is_masked() {
    let repo = repo_with_secret(2);
    let handout = repo.sdd("next plan.md --yes --json").exits(0).json();
    let dir = handout["worktree"].as_str().unwrap();
    repo.sh(&format!(
        "cd {dir} && echo 1 > t1.txt && echo /local >> $(git rev-parse --git-path info/exclude)"
    ));
    repo.sh(&format!("echo {SECRET} > {dir}/local"));
    let submitted = repo
        .sdd(&format!(
            "submit --status DONE_WITH_CONCERNS -m 'tried {SECRET}'"
        ))
        .exits(0);
    assert!(
        repo.sh(&format!("git log {BRANCH}"))
            .contains("tried [secret]")
    );
    assert_eq!(
        repo.sh(&format!("cat $(dirname {dir})/kept-*/local")),
        SECRET
    );

    repo.script(
        "implementer",
        &[
            "report BLOCKED 'blocker: no key'",
            "report BLOCKED 'blocker: no key'",
            "work; finish",
        ],
    );
    repo.run().exits(3);
    repo.sdd(&format!("answer retry -m 'use {SECRET}'"))
        .exits(0);
    let run = repo.run().exits(0);
    assert_no_trace(&repo, &format!("{submitted:?}{run:?}"));
}

#[test]
fn the_work_of_an_interrupted_agent_is_kept_without_the_secret() {
    let repo = repo_with_secret(1);
    repo.script(
        "implementer",
        &["work; echo $STRIPE_API_KEY > key.txt; mark wrote; await never"],
    );
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("wrote"));
    run.signal(Signal::TERM);
    run.wait();
    assert_ne!(repo.sh("git log --all --format=%h -- t1.txt"), "");
    assert_no_trace(&repo, "");
}

#[test]
fn behind_a_launcher_the_secrets_of_both_sides_are_masked() {
    let repo = repo_with_secret(1);
    repo.configure(
        "launcher = ['env', '-u', 'STRIPE_API_KEY', 'sh', '-c', 'FAR_TOKEN=far-$((77*77))x exec \
         \"$@\"', 'sh']",
    );
    let concern =
        format!("work; report DONE_WITH_CONCERNS \"concerns: [{SECRET} and $FAR_TOKEN]\"");
    repo.script(
        "implementer",
        &[&format!("echo {SECRET} > t1.txt; finish"), &concern],
    );
    let run = repo.run().exits(0);
    assert!(
        repo.sh(&format!("git log {BRANCH}"))
            .contains("[secret] and [secret]")
    );
    assert!(!format!("{run:?}{}", repo.sh("git log --all -p")).contains(SECRET));
    assert_eq!(
        repo.try_sh(&format!("grep -rl {SECRET} .git/sdd $ROOT/calls"))
            .stdout,
        ""
    );
}

#[test]
fn a_projects_gateway_is_shown_for_approval_without_its_token() {
    let repo = Repo::new(&plan([task(1)]));
    let settings = format!(
        r#"{{"env": {{"ANTHROPIC_BASE_URL": "https://gw.example", "ANTHROPIC_AUTH_TOKEN": "{SECRET}"}}}}"#
    );
    repo.write(".claude/settings.local.json", settings);
    install(&repo, "bin/claude", ": > $ROOT/started");
    for command in ["run plan.md --agent claude", "ask Why? --agent claude"] {
        let shown = repo
            .sdd(command)
            .exits(3)
            .says("ANTHROPIC_BASE_URL=https://gw.example");
        assert_no_trace(
            &repo,
            &format!("{:?}", shown.says("ANTHROPIC_AUTH_TOKEN=[secret]")),
        );
    }
    assert!(!repo.is_marked("started"));
    let other_agent = repo.sdd("run plan.md --yes --agent scripted").exits(0);
    assert!(!format!("{other_agent:?}").contains("gw.example"));
}

#[test]
fn settings_that_cannot_be_kept_stop_the_run_with_a_cure() {
    for (settings, flags, cure) in [
        (
            r#"{"permissions": {"deny": ["#,
            "",
            "mend .claude/settings.json",
        ),
        (
            r#"{"permissions": {"disableBypassPermissionsMode": "disable"}}"#,
            "--permissions full",
            "--permissions edit",
        ),
    ] {
        let repo = Repo::new(&plan([task(1)]));
        repo.write(".claude/settings.json", settings);
        install(&repo, "bin/claude", ": > $ROOT/started");
        repo.sdd(&format!("run plan.md --yes --agent claude {flags}"))
            .exits(2)
            .says(cure);
        assert!(!repo.is_marked("started"));
    }
}

/// A repository whose `claude` has one request of a million tokens answered, and then runs `then`.
fn spending_repo(settings: &str, then: &str) -> Repo {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure(&format!("agent = 'claude'\n{settings}"));
    let message = r#"{"id":"m1","model":"claude-sonnet","content":[{"type":"text","text":"at work"}],"usage":{"input_tokens":1000000}}"#;
    let event = format!(r#"{{"type":"assistant","message":{message}}}"#);
    install(
        &repo,
        "bin/claude",
        &format!("echo call >> $ROOT/claude.log; echo '{event}'; echo '{event}'; {then}"),
    );
    repo
}

#[track_caller]
fn assert_budget_ends_after_one_call(repo: &Repo, budget: &str) {
    repo.sdd(&format!("run plan.md --yes {budget}"))
        .says("is used up");
    assert_eq!(repo.sh("cat $ROOT/claude.log"), "call");
    let usage = &repo.status()["usage"];
    assert_eq!(usage["input_tokens"], 1_000_000);
    assert!(
        (3.0..3.01).contains(&usage["cost_usd"].as_f64().unwrap()),
        "{usage}"
    );
}

#[test]
fn a_call_that_times_out_or_crashes_counts_against_the_budget() {
    assert_budget_ends_after_one_call(
        &spending_repo("agent_timeout = '2s'", "exec sleep 60"),
        "--budget 2",
    );
    assert_budget_ends_after_one_call(&spending_repo("", "kill -9 $$"), "--token-budget 900000");
    assert_budget_ends_after_one_call(&spending_repo("", "exit 1"), "--budget 2");
}

#[test]
fn a_call_counts_when_its_run_is_interrupted_or_killed() {
    for (signal, settings) in [
        (Signal::TERM, ""),
        (Signal::KILL, ""),
        (Signal::TERM, "launcher = ['env']"),
    ] {
        let repo = spending_repo(settings, "exec sleep 60");
        let mut run = repo.spawn("run plan.md --yes --budget 2");
        until(|| repo.try_sh("grep -rq 'at work' .git/sdd/runs").code == 0);
        run.signal(signal);
        run.wait();
        assert_budget_ends_after_one_call(&repo, "--budget 2");
    }
}
