//! What the checkpoints are for: `bisect`, `verify`, `revert` and `redo`, and the proof of test
//! first.

use rustix::process::Signal;
use serde_json::json;

use crate::kit::*;

pub fn finished(tasks: u32) -> Repo {
    let repo = Repo::new(&plan((1..=tasks).map(task)));
    repo.configure("reviewer = 'none'").commit().run().exits(0);
    repo
}

/// Task 1 ends on a failing test, which task 2 makes pass.
pub fn red_then_green() -> Repo {
    let red = task_with(
        1,
        "",
        &["t1.txt"],
        "Run: `sh tests/suite.sh`\nExpected: FAIL",
    );
    let repo = Repo::new(&plan([red, task(2), task(3)]));
    repo.write("tests/suite.sh", "test ! -f t1.txt || test -f t2.txt\n")
        .configure("check = 'sh ./tests/suite.sh'")
        .commit();
    repo
}

/// A colleague's clone, which has the run branch only as `origin`'s, and neither the plan nor the
/// journal.
pub fn clone_of(mut repo: Repo) -> Repo {
    repo.sh("git clone -q . ../clone");
    repo.dir = repo.root.join("clone");
    repo
}

/// A task whose own check is `test EXPRESSION`. It needs [`with_test_script`].
fn verified(id: u32, expression: &str) -> String {
    task_with(
        id,
        "",
        &[&format!("t{id}.txt")],
        &format!("Run: `sh tests/test.sh {expression}`\nExpected: PASS"),
    )
}

fn with_test_script(plan: &str) -> Repo {
    let repo = Repo::new(plan);
    repo.write("tests/test.sh", "test \"$@\"\n").commit();
    repo
}

fn commit_of(repo: &Repo, task: usize) -> String {
    repo.status()["tasks"][task - 1]["commit"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn both_bisects_find_a_regression_in_one_of_thirty_tasks() {
    let tasks = (1..=30).map(|id| task_with(id, "", &[&format!("t{id}.txt"), "price"], ""));
    let repo = Repo::new(&plan(tasks));
    repo.write("price", "10\n")
        .configure("reviewer = 'none'")
        .commit();
    repo.script("implementer-19", &["work; echo 11 >price; finish"])
        .run()
        .exits(0);
    let planted = commit_of(&repo, 19);
    let before = repo.checkout();

    let found = repo
        .sdd("bisect --json -- 'echo >>$ROOT/tries; grep -qx 10 price'")
        .exits(0);
    assert_eq!(found.json(), json!({"task": "19", "commit": planted}));
    assert!(repo.sh("wc -l <$ROOT/tries").parse::<u32>().unwrap() <= 7);
    repo.sdd("bisect -- grep -qx 10 price")
        .exits(0)
        .says("Task 19: Part 19")
        .says("t19.txt");
    assert_eq!(repo.checkout(), before);
    assert_eq!(repo.sh("git worktree list").lines().count(), 1);

    repo.sh("git bisect start sdd/plan/main main && git bisect run grep -qx 10 price");
    assert_eq!(repo.sh("git rev-parse refs/bisect/bad"), planted);
    assert_eq!(
        repo.sh("git log -1 --format='%(trailers:key=Sdd-Task,valueonly)' refs/bisect/bad"),
        "19"
    );
}

#[test]
fn bisect_reads_exit_codes_as_git_does() {
    let repo = finished(4);
    let bisect = |command: &str| repo.sdd(&format!("bisect --json -- {command}"));
    assert_eq!(
        bisect("false").exits(1).says("already fails").json()["reason"],
        "base_fails"
    );
    assert_eq!(
        bisect("true").exits(1).says("passes on the tip").json()["reason"],
        "tip_passes"
    );
    assert_eq!(
        bisect("'exit 125'").exits(1).json()["reason"],
        "all_skipped"
    );
    bisect("'exit 128'").exits(1).says("above 127");
    let found = bisect("'test -f t3.txt && exit 1; test -f t2.txt && exit 125; true'")
        .exits(0)
        .json();
    assert_eq!(
        (&found["task"], &found["skipped"]),
        (
            &json!("3"),
            &json!([{"task": "2", "commit": commit_of(&repo, 2)}])
        )
    );
    // An argv is never split or expanded again.
    assert_eq!(
        bisect("sh -c 'test \"$1\" = \"a $\" && test ! -f t2.txt' - 'a $'")
            .exits(0)
            .json()["task"],
        "2"
    );
    repo.sh("printf '#!/bin/sh\\ntest ! -f t4.txt' >repro && chmod +x repro");
    assert_eq!(bisect("./repro").exits(0).json()["task"], "4");
}

#[test]
fn bisect_skips_what_is_red_by_design_and_verify_expects_it() {
    let repo = red_then_green();
    repo.run().exits(0);
    let found = repo
        .sdd("bisect --json -- 'sh tests/suite.sh && test ! -f t3.txt'")
        .exits(0);
    assert_eq!(found.json()["task"], "3");
    let found = repo
        .sdd("bisect --json -- test ! -f t1.txt")
        .exits(0)
        .says("red by the plan's design")
        .json();
    assert_eq!(
        (&found["task"], &found["skipped"][0]["task"]),
        (&json!("2"), &json!("1"))
    );
    repo.sdd("verify").exits(0).says("as the commit says");

    repo.sh("git bisect start sdd/plan/main main");
    repo.sh(
        "git rev-list --grep='^Sdd-Red:' main..sdd/plan/main | while read -r commit; do git \
         bisect skip \"$commit\"; done",
    );
    repo.sh("git bisect run sh -c 'sh tests/suite.sh && test ! -f t3.txt'");
    assert_eq!(
        repo.sh("git rev-parse refs/bisect/bad"),
        commit_of(&repo, 3)
    );
}

#[test]
fn bisect_blames_no_task_for_a_commit_of_the_users() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.sdd("run plan.md --yes --next --merge").exits(0);
    repo.write("mine", "").commit().run().exits(0);
    let found = repo.sdd("bisect --json -- test ! -f mine").exits(0).json();
    assert_eq!(
        found,
        json!({"task": null, "commit": repo.sh("git rev-parse main")})
    );
}

#[test]
fn verify_runs_each_commits_own_checks_on_its_own_files() {
    let repo = with_test_script(&plan([verified(1, "! -f t2.txt"), task(2)]));
    repo.configure("check = 'test ! -f litter && touch litter && ! ls t2.txt $ROOT/rot'")
        .commit()
        .run()
        .exits(0);
    repo.configure("check = 'false'")
        .sdd("verify")
        .exits(0)
        .says("2 checks passed");
    repo.mark("rot");
    repo.sdd("verify").exits(1).says("failures at task 2.");
}

#[test]
fn verify_runs_one_suite_at_a_time_unless_told_otherwise() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("check = 'sh $ROOT/suite'")
        .commit()
        .sh("echo true >$ROOT/suite");
    repo.run().exits(0);
    repo.sh("echo 'pwd >>$ROOT/slots' >$ROOT/suite && git sdd verify");
    assert_eq!(repo.sh("sort -u $ROOT/slots").lines().count(), 1);
    repo.sh(
        "echo 'echo >>$ROOT/met; until [ $(wc -l <$ROOT/met) -eq 2 ]; do sleep 0.02; done' \
         >$ROOT/suite",
    );
    assert_eq!(repo.spawn("verify --jobs 2").wait(), 0);
}

#[test]
fn a_check_that_changes_a_hook_stops_the_command_and_needs_a_person() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("reviewer = 'none'\ncheck = 'sh $ROOT/suite'")
        .commit()
        .sh("echo true >$ROOT/suite");
    repo.run().exits(0);
    // `merge` checks the checkpoints again only if the starting branch has moved.
    repo.write("mine", "").commit();
    repo.sh("echo 'echo : >$(git rev-parse --git-common-dir)/hooks/pre-push' >$ROOT/suite");
    let branches = repo.sh("git for-each-ref refs/heads");
    for command in ["verify", "bisect 'sh $ROOT/suite'", "revert 2", "merge"] {
        repo.sdd(command)
            .exits(3)
            .says("hooks or configuration changed")
            .says("pre-push");
        assert_eq!(repo.sh("git for-each-ref refs/heads"), branches);
        repo.sh("rm .git/hooks/pre-push");
    }
}

#[test]
fn a_signal_ends_the_command_under_test() {
    let repo = finished(1);
    let mut bisect =
        repo.spawn("bisect -- 'echo $$ >$ROOT/pid; touch $ROOT/started; exec sleep 300'");
    until(|| repo.is_marked("started"));
    bisect.signal(Signal::TERM);
    assert_eq!(bisect.wait(), 143);
    assert!(!is_alive(repo.sh("cat $ROOT/pid").parse().unwrap()));
    assert_eq!(repo.sh("git worktree list").lines().count(), 1);
}

#[test]
fn a_clone_runs_nothing_unapproved_and_needs_only_the_branch() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("check = 'touch $ROOT/ran'\nsetup = 'touch $ROOT/ran; true'")
        .commit()
        .run()
        .exits(0);
    let clone = clone_of(repo);
    clone.sh("rm $ROOT/ran");
    clone.write("mine", "").commit();
    for command in ["verify", "bisect -- true", "revert 2", "merge"] {
        clone.sdd(command).exits(3).says("touch $ROOT/ran");
        assert!(!clone.is_marked("ran"), "{command}");
    }
    clone.sdd("verify --yes").exits(0);
    assert_eq!(
        clone
            .sdd("bisect --json -- test ! -f t2.txt")
            .exits(0)
            .json()["task"],
        "2"
    );
    clone.sh("git sdd revert 2 && git sdd merge && git sdd clean");
    assert_eq!(clone.sh("ls"), "README\nmine\nt1.txt");
}

#[test]
fn a_revert_is_a_checked_commit_and_a_redo_brings_the_task_back() {
    let repo = with_test_script(&plan([task(1), verified(2, "-f t2.txt")]));
    repo.run().exits(0);
    let old_tip = commit_of(&repo, 2);
    let before = repo.checkout();
    repo.sdd("revert 1").exits(0);
    assert_eq!(
        (repo.trailers("Sdd-Reverts"), repo.file("t1.txt")),
        (vec!["1".to_owned()], None)
    );
    assert_eq!(
        repo.trailers("Sdd-Check"),
        ["true", "sh tests/test.sh -f t2.txt"]
    );
    repo.sdd("revert 1").exits(2).says("already reverted");
    repo.run().exits(0);
    assert_eq!(repo.statuses(), ["REVERTED", "DONE"]);

    repo.sdd("redo 1 -m 'use the helper'").exits(0);
    assert!(
        repo.calls("implementer-1")[1]
            .brief
            .contains("use the helper")
    );
    assert_eq!(repo.landed(), ["1", "2", "1"]);
    assert_eq!(
        (repo.sh("git rev-parse sdd/plan/main~2"), repo.checkout()),
        (old_tip, before)
    );
    assert_eq!(
        (repo.statuses(), repo.file("t1.txt").unwrap()),
        (vec!["DONE".to_owned(); 2], "1\n".into())
    );
}

#[test]
fn a_revert_names_the_later_tasks_that_need_it() {
    let repo = with_test_script(&plan([
        task(1),
        task(2),
        task(3),
        task(4),
        task_with(5, "", &["t5.txt"], "**Depends on:** Task 1"),
        task_with(6, "", &["t2.txt"], ""),
        verified(7, "-f t3.txt"),
        task(8),
        task(9),
    ]));
    repo.configure("reviewer = 'none'\ncheck = 'test ! -f t8.txt || test -f t4.txt'")
        .commit();
    repo.script("implementer-6", &["echo six >t2.txt; finish"])
        .run()
        .exits(0);
    let refs = repo.sh("git for-each-ref");
    for (task, by, why) in [
        (1, 5, "states"),
        (2, 6, "t2.txt"),
        (3, 7, "test.sh -f t3.txt"),
        (4, 8, "test -f t4.txt"),
    ] {
        repo.sdd(&format!("revert {task}"))
            .exits(1)
            .says(&format!("needed by task {by}."))
            .says(why);
    }
    assert_eq!(repo.sh("git for-each-ref"), refs);
    repo.sh(
        "git sdd revert 6 && git sdd revert 2 && git sdd revert 7 && git sdd revert 3 && git sdd \
         verify",
    );
}

#[test]
fn a_redo_lands_on_todays_tip_and_a_revert_undoes_all_of_the_task() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer-1",
        &["work; finish", "finish", "cat mine >>t1.txt; finish"],
    );
    repo.sdd("run plan.md --yes --merge").exits(0);
    repo.sdd("redo 1").exits(0);
    assert!(
        repo.calls("implementer-1")[1]
            .brief
            .contains("has landed before")
    );
    repo.sdd("merge").exits(0);
    repo.write("mine", "today\n")
        .commit()
        .sdd("redo 1")
        .exits(0);
    assert_eq!(
        (repo.landed().join(" "), repo.file("t1.txt").unwrap()),
        ("1 2 1 1".into(), "1\ntoday\n".into())
    );
    repo.sdd("revert 1").exits(0);
    assert_eq!(repo.file("t1.txt"), None);
}

#[test]
fn a_redo_survives_a_crash_and_a_replay() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer-1",
        &[
            "work; finish",
            "mark started; await never",
            "echo new >t1.txt; finish",
        ],
    );
    repo.run().exits(0);
    let mut redo = repo.spawn("redo 1 -m 'the note'");
    until(|| repo.is_marked("started"));
    redo.kill();
    repo.write("mine", "").commit().sdd("merge").exits(0);
    repo.sdd("run").exits(0);
    assert!(repo.calls("implementer-1")[2].brief.contains("the note"));
    assert_eq!(
        (repo.landed().join(" "), repo.file("t1.txt").unwrap()),
        ("1 2 1".into(), "new\n".into())
    );
}

#[test]
fn a_redo_that_cannot_start_or_is_given_up_leaves_the_task_done() {
    let repo = finished(1);
    repo.sdd("redo 9").exits(2);
    repo.sdd("redo 1 --agent nobody").exits(2);
    assert_eq!(repo.statuses(), ["DONE"]);
    repo.script(
        "implementer",
        &["report BLOCKED 'required_action: set the key'"],
    )
    .sdd("redo 1")
    .exits(3);
    repo.sh("git sdd answer skip && git sdd run");
    assert_eq!(
        (repo.statuses(), repo.landed()),
        (vec!["DONE".to_owned()], vec!["1".to_owned()])
    );
}

#[test]
fn a_test_that_passes_without_the_change_is_a_concern() {
    let steps = "Run: `sh tests/test_it.sh`\nExpected: FAIL\n\nWrite the code.\n\nRun: `sh \
                 tests/test_it.sh`\nExpected: PASS";
    for (test, settings, proves_nothing) in [
        ("test -f t1.txt", "", false),
        ("true", "", true),
        ("true", "test_first = false", false),
    ] {
        let repo = Repo::new(&plan([task_with(
            1,
            "",
            &["t1.txt", "tests/test_it.sh"],
            steps,
        )]));
        repo.script(
            "implementer",
            &[&format!(
                "mkdir tests; echo '{test}' >tests/test_it.sh; work; finish"
            )],
        );
        repo.configure(settings).run().exits(0);
        assert_eq!(
            repo.trailers("Sdd-Concern")
                .concat()
                .contains("prove nothing"),
            proves_nothing,
            "{test} {settings}"
        );
        assert_eq!(
            repo.statuses(),
            [if proves_nothing {
                "DONE_WITH_CONCERNS"
            } else {
                "DONE"
            }]
        );
        assert_eq!(repo.file("t1.txt").unwrap(), "1\n");
    }
}

#[test]
fn an_ad_hoc_task_is_done_again_and_merged_like_any_other() {
    let repo = Repo::new("");
    repo.script(
        "implementer",
        &["echo a >a.txt; finish", "echo b >a.txt; finish"],
    );
    repo.sh(
        "git sdd do 'Write a letter' --own a.txt --yes && git sdd redo 1 && git sdd merge && git \
         sdd clean",
    );
    assert_eq!(
        (repo.read("a.txt"), repo.landed_on("main").len()),
        ("b\n".into(), 2)
    );
}

#[test]
fn a_check_from_a_trailer_pushes_only_with_a_permit() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `git push -f origin HEAD:refs/heads/pushed`",
    )]));
    repo.sh("git init -q --bare $ROOT/remote.git && git remote add origin $ROOT/remote.git");
    repo.sh("git sdd run plan.md --yes --permit push && git -C $ROOT/remote.git branch -D pushed");
    let clone = clone_of(repo);
    clone.sh("git remote set-url origin $ROOT/remote.git");
    clone.sdd("verify --yes").exits(0).says("left for a person");
    clone.write("mine", "").commit().sdd("merge --yes").exits(0);
    assert_eq!(clone.sh("git ls-remote origin"), "");
}
