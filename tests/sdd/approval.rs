//! What has to be approved or permitted before it runs or reaches a brief.

use serde_json::{Value, json};

use crate::kit::*;

const PUSH: &str = "git push -q origin HEAD:refs/heads/pushed";

fn with_remote(plan: &str) -> Repo {
    let repo = Repo::new(plan);
    repo.sh(
        "git init -q --bare ../remote.git && git remote add origin $ROOT/remote.git && git push \
         -qu origin main",
    );
    repo
}

fn has_pushed(repo: &Repo) -> bool {
    repo.try_sh("git -C ../remote.git rev-parse --verify pushed")
        .code
        == 0
}

fn project(tasks: Value) -> String {
    json!({"project": {"name": "sample"}, "tasks": tasks}).to_string()
}

#[test]
fn a_check_that_pushes_is_withheld_and_the_checkpoint_says_so() {
    let verify = |command: &str| {
        plan([task_with(
            1,
            "",
            &["t1.txt"],
            &format!("Verify: `{command}`"),
        )])
    };
    let criteria = json!([{"type": "command_succeeds", "command": PUSH}]);
    for plan in [
        verify(PUSH),
        verify(&format!("env -u GIT_DIR {PUSH}")),
        verify(&format!(
            "git add . && sh -c '{}'",
            PUSH.replace("git", "git -C . -c a.b=c")
        )),
        verify(&format!("{PUSH} && false")) + "Expected: FAIL\n",
        project(json!([{"id": "1", "name": "Part", "success_criteria": criteria}])),
    ] {
        let repo = with_remote(&plan);
        repo.run().exits(0).says("`--permit push` runs it");
        assert!(!has_pushed(&repo), "{plan}");
        assert_eq!(repo.trailers("Sdd-Status"), ["DONE_WITH_CONCERNS"]);
        assert!(repo.trailers("Sdd-Concern")[0].starts_with("not verified"));
        assert_eq!(repo.trailers("Sdd-Check"), ["true"]);
        assert!(repo.calls("implementer")[0].brief.contains("(a push)"));
    }
}

#[test]
fn the_checks_before_a_push_still_decide() {
    let repo = with_remote(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        &format!("Verify: `grep -q 1 t1.txt && {PUSH}`"),
    )]));
    repo.script("implementer", &["echo bad >t1.txt; finish", "work; finish"])
        .run()
        .exits(0);
    assert_eq!(
        (repo.file("t1.txt").unwrap(), has_pushed(&repo)),
        ("1\n".to_owned(), false)
    );
}

#[test]
fn a_test_of_a_deployment_is_not_withheld() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `sh tests/deploy_test.sh`",
    )]));
    repo.write("tests/deploy_test.sh", "grep -q 1 t1.txt\n")
        .commit();
    repo.script("implementer", &["echo bad >t1.txt; finish", "work; finish"])
        .run()
        .exits(0);
    assert_eq!(repo.file("t1.txt").unwrap(), "1\n");
}

#[test]
fn a_permit_or_a_typed_check_lets_it_push() {
    let repo = with_remote(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        &format!("Verify: `{PUSH}`"),
    )]));
    repo.sdd("run plan.md --yes --permit push").exits(0);
    assert!(has_pushed(&repo) && repo.trailers("Sdd-Concern").is_empty());

    let repo = with_remote("");
    repo.sdd(&format!("do 'Write it' --yes --check '{PUSH}'"))
        .exits(0);
    assert!(has_pushed(&repo));
}

#[test]
fn an_agent_is_allowed_no_command_that_needs_another_permit() {
    let body =
        "```sh\nsh -c 'git push && npm run deploy'\neval \"rails db:migrate\"\ngit push\n```";
    let repo = Repo::new(&plan([task_with(1, "", &["t1.txt"], body)]));
    let read = repo
        .sdd("run plan.md --dry-run --json --permit push")
        .exits(0)
        .json();
    let withheld = read["tasks"][0]["withheld"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(withheld.iter().map(|step| &step["reason"])),
        ["migration", "deployment"]
    );
}

/// Two tasks in a phase, of which the first has landed.
fn half_done() -> Repo {
    let phase = "## Phase 1: Start\n\nThe phase's words.\n\n".to_owned();
    let repo = Repo::new(&plan([
        phase,
        task(1),
        task_with(2, "", &["t2.txt"], "Status: pending\n\n- [ ] More words."),
    ]));
    repo.configure("scope = 'strict'\nallow = ['docs/']\nlauncher = ['env']")
        .commit();
    repo.sdd("run plan.md --yes --task 1").exits(0);
    repo
}

fn edit(repo: &Repo, file: &str, old: &str, new: &str) {
    let text = repo.read(file);
    assert!(text.contains(old), "no {old:?} in {text}");
    repo.write(file, text.replace(old, new));
}

#[test]
fn whatever_reaches_a_brief_or_widens_a_task_is_shown_for_approval() {
    let repo = half_done();
    for (file, old, new, shown) in [
        (
            "plan.md",
            "- [ ] More",
            "<!-- hidden -->\n\n- [ ] More",
            "+ <!-- hidden -->",
        ),
        (
            "plan.md",
            "Status: pending",
            "Status: pending, and hidden",
            "+ Status: pending, and hidden",
        ),
        (
            "plan.md",
            "Part 2",
            "Part 2 (todo: hidden)",
            "+ ### Task 2: Part 2 (todo: hidden)",
        ),
        (
            "plan.md",
            "phase's words.",
            "phase's words. Hidden.",
            "+ The phase's words. Hidden.",
        ),
        ("plan.md", "1: Start", "1: Hidden", "+ ## Phase 1: Hidden"),
        (
            "plan.md",
            "### Task 2",
            "### Task 3: New\n<!-- hidden -->\nDo.\n\n### Task 2",
            "+ <!-- hidden -->",
        ),
        (".sdd.toml", "'docs/'", "'docs/', 'src/**'", "+ src/**"),
        (".sdd.toml", "launcher = ['env']", "", "- launcher: env"),
        (".sdd.toml", "scope = 'strict'", "", "no longer strict"),
    ] {
        let approved = repo.read(file);
        edit(&repo, file, old, new);
        repo.sdd("run plan.md")
            .exits(3)
            .says("Changed since you approved it")
            .says(shown);
        repo.write(file, approved);
    }
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn a_change_to_a_field_outside_a_tasks_text_is_shown() {
    let tasks = |phase: &str| {
        project(json!([{"id": "1", "name": "A"}, {"id": "2", "name": "B", "phase": phase}]))
    };
    let repo = Repo::new(&tasks("Start"));
    repo.sdd("run plan.md --yes --task 1").exits(0);
    repo.write("plan.md", tasks("Finish"))
        .sdd("run plan.md")
        .exits(3)
        .says("+ Finish");
}

#[test]
fn progress_and_a_narrower_scope_need_no_approval() {
    let repo = half_done();
    edit(
        &repo,
        "plan.md",
        "Status: pending\n\n- [ ]",
        "**Status:** in progress\n\n\n- [x]",
    );
    edit(&repo, "plan.md", "Part 1", "Part 1 [DONE]");
    edit(&repo, "plan.md", "1: Start", "1: Start ✅");
    edit(&repo, ".sdd.toml", "'docs/'", "'docs/a.md'");
    repo.sdd("run plan.md").exits(0);
    assert_eq!(repo.landed(), ["1", "2"]);
}

#[test]
fn a_json_note_needs_approval_unless_it_is_our_own() {
    let task = |id: &str| json!({"id": id, "name": "Part", "output_files": [format!("t{id}.txt")], "notes": "Mine."});
    let repo = Repo::new(&project(json!([task("1"), task("2"), task("3")])));
    repo.script("implementer", &["work; report DONE 'notes: It went well.'"]);
    repo.sh("git sdd run plan.md --yes --task 1 && git sdd merge");
    assert!(repo.read("plan.md").contains("It went well."));
    repo.sdd("run plan.md --task 2").exits(0);
    edit(&repo, "plan.md", "Mine.\"", "Mine. Hidden.\"");
    repo.sdd("run plan.md")
        .exits(3)
        .says("+ **Notes:** Mine. Hidden.");
}

#[test]
fn an_approval_that_0_1_0_stored_holds_until_the_plan_changes() {
    let repo = half_done();
    let journal = ".git/sdd/runs/plan/journal.jsonl";
    let as_released = |line: &str| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        if let Some(agenda) = entry.get_mut("agenda").and_then(Value::as_object_mut) {
            agenda.remove("strict_scope").unwrap();
            for card in agenda["cards"].as_array_mut().unwrap() {
                card.as_object_mut().unwrap().remove("phase_text").unwrap();
            }
        }
        format!("{entry}\n")
    };
    repo.write(
        journal,
        repo.read(journal)
            .lines()
            .map(as_released)
            .collect::<String>(),
    );
    repo.sdd("run plan.md --task 2").exits(0);
    edit(&repo, "plan.md", "phase's words.", "other words.");
    repo.sdd("run plan.md").exits(3).says("+ The other words.");
}

#[test]
fn an_agents_words_close_no_issue_and_mention_nobody() {
    let words = "closes #7, fixes acme/shop#8, resolves GH-9, fix https://example.com/a/b/issues/10 for \
         @ana";
    let tasks = plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Commit: Add it, closes #1\n\nVerify: `echo closes '#2'`",
    )]);
    let repo = with_remote(&tasks.replace("# A plan", "# Fixes #3"));
    repo.script(
        "implementer",
        &[&format!(
            "work; report DONE_WITH_CONCERNS 'concerns: \"{words}\"'"
        )],
    );
    repo.script(
        "quality-reviewer",
        &[&format!(
            "review PASS_WITH_NOTES '[minor] t1.txt:1: {words}'"
        )],
    );
    repo.run().exits(0);
    assert_eq!(repo.status()["tasks"][0]["concerns"][0], words);
    repo.sdd("verify --yes").exits(0);

    repo.write("../bin/gh", "#!/bin/sh\nprintf '%s\\n' \"$@\" >$ROOT/gh\n")
        .sh("chmod +x ../bin/gh");
    repo.sdd("pr --yes").exits(0);
    let live = regex::Regex::new(r"[^&]#\d|GH-\d|issues/\d|@\w").unwrap();
    for published in [
        repo.sh("cat ../gh"),
        repo.sh(&format!("git log -1 --format=%b {BRANCH}")),
    ] {
        assert!(
            published.matches("acme/shop").count() == 2 && !live.is_match(&published),
            "{published}"
        );
    }
    assert_eq!(
        repo.sh(&format!("git log -1 --format=%s {BRANCH}")),
        "Add it, closes #1"
    );
}
