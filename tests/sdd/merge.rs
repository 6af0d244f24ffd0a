//! `merge` and `pr`: bringing a run to its branch, and writing the progress files.

use crate::history::{clone_of, finished, red_then_green};
use crate::kit::*;

const PROJECT: &str = r#"{"project": {"name": "shop", "completed_tasks": 0}, "tasks": [
  {"id": "T1", "name": "One", "description": "Write it.", "status": "pending", "output_files": ["tT1.txt"]},
  {"id": "T2", "name": "Two", "description": "Write it.", "status": "pending", "output_files": ["tT2.txt"]}
]}
"#;
const TASKS: &str = ".claude/tasks.json";

fn project() -> Repo {
    let repo = Repo::new("");
    repo.write(TASKS, PROJECT)
        .write(".claude/CONTEXT.md", "# Context\n");
    repo
}

fn everything(repo: &Repo) -> String {
    repo.checkout() + &repo.sh("git for-each-ref; git sdd status --json")
}

fn commit(repo: &Repo, path: &str, content: &str) {
    repo.write(path, content).commit();
}

#[test]
fn a_merge_loses_no_changed_untracked_or_ignored_file() {
    let repo = finished(2);
    repo.sh(
        "git config merge.autostash true; echo staged >README; git add README; echo unstaged \
         >>README",
    );
    for obstacle in ["echo mine >t2.txt", "echo t2.txt >.git/info/exclude"] {
        repo.sh(obstacle);
        let before = everything(&repo);
        repo.sdd("merge")
            .exits(1)
            .says("t2.txt")
            .says("Nothing has changed");
        assert_eq!(everything(&repo), before);
    }
    repo.sh("rm t2.txt");
    repo.sdd("merge").exits(0).says("Merged 2 commits");
    assert_eq!(
        repo.sh("git rev-parse main"),
        repo.sh("git rev-parse sdd/plan/main")
    );
    assert_eq!(
        (
            repo.read("README").as_str(),
            repo.sh("git show :README").as_str()
        ),
        ("staged\nunstaged\n", "staged")
    );
    let before = everything(&repo);
    repo.sdd("merge").exits(0).says("already has all");
    assert_eq!(everything(&repo), before);
}

#[test]
fn a_plan_that_is_merged_and_cleaned_is_not_offered_for_merging_again() {
    let repo = finished(2);
    repo.sh("git sdd merge && git sdd clean");
    for command in ["run plan.md --yes", "status"] {
        repo.sdd(command)
            .exits(0)
            .says("merged into main")
            .says("git sdd clean");
    }
    repo.write("plan.md", plan([task(1), task(2), task(3)]))
        .run()
        .exits(0)
        .says("git sdd merge");
}

#[test]
fn a_branch_that_has_moved_gets_checked_copies() {
    let mut repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("check = 'echo $(ls *.txt) >>$ROOT/checked'")
        .commit()
        .run()
        .exits(0);
    let log = "git log -2 --format='%an %ae %ad %B'";
    let originals = repo.sh(&format!("{log} {BRANCH}"));
    commit(&repo, "mine.txt", "mine\n");
    repo.env.extend(
        [
            ("GIT_AUTHOR_NAME", "Other"),
            ("GIT_COMMITTER_NAME", "Other"),
        ]
        .map(|(k, v)| (k.into(), v.into())),
    );

    repo.write("t2.txt", "in the way\n");
    let before = everything(&repo);
    repo.sdd("merge").exits(1);
    assert_eq!(everything(&repo), before);

    repo.sh("rm t2.txt $ROOT/checked");
    repo.sdd("merge").exits(0).says("Replayed 2 commits");
    assert_eq!(
        repo.sh("cat $ROOT/checked"),
        "mine.txt t1.txt\nmine.txt t1.txt t2.txt"
    );
    assert_eq!(repo.sh(&format!("{log} main")), originals);
    assert_eq!(repo.sh("git log -1 --format=%cn"), "Other");
    let tip = repo.sh("git rev-parse main");
    assert_eq!(
        repo.sh("git rev-parse sdd/plan/main sdd/plan/task-2"),
        format!("{tip}\n{tip}")
    );
    assert_eq!(repo.status()["tasks"][1]["commit"], tip);
    assert_eq!(repo.status()["base"], repo.sh("git rev-parse main~2"));
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 2);
}

#[test]
fn a_replay_that_conflicts_or_fails_is_refused_and_force_says_what_fails() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("check = '! ls t2.txt clash'")
        .commit()
        .run()
        .exits(0);
    for (path, cause) in [
        ("t2.txt", "task 2 conflicts with main in t2.txt"),
        ("clash", "task 2 does not hold"),
    ] {
        repo.sh("git reset -q --hard sdd/plan/main~2");
        commit(&repo, path, "mine\n");
        let before = everything(&repo);
        repo.sdd("merge").exits(1).says(cause);
        assert_eq!(everything(&repo), before);
    }
    repo.sdd("merge --force").exits(0);
    assert_eq!(repo.trailers("Sdd-Red"), ["! ls t2.txt clash"]);
    assert_eq!(repo.trailers("Sdd-Waived"), ["check: ! ls t2.txt clash"]);
    assert_eq!(repo.statuses(), ["DONE", "DONE_WITH_CONCERNS"]);
    repo.sdd("verify").exits(0);
}

#[test]
fn a_replay_keeps_red_by_design_and_the_users_own_commits() {
    let repo = red_then_green();
    repo.run().exits(0);
    repo.sh(
        "git switch -q sdd/plan/main && echo fix >fix && git add fix && git commit -qm 'My fix' \
         && git switch -q main",
    );
    let log = "git log -4 --format=%B";
    let originals = repo.sh(&format!("{log} {BRANCH}"));
    commit(&repo, "mine", "mine\n");
    repo.sdd("merge").exits(0);
    assert_eq!(
        (repo.sh(log), repo.read("fix")),
        (originals, "fix\n".into())
    );
}

#[test]
fn checkpoints_that_the_branch_has_as_copies_do_not_land_twice() {
    let repo = finished(3);
    commit(&repo, "mine", "mine\n");
    repo.sh("git cherry-pick sdd/plan/main~2 sdd/plan/main~1");
    repo.sdd("merge").exits(0).says("Replayed 1 commit ");
    assert_eq!(repo.landed_on("main"), ["1", "2", "3"]);
    assert_eq!(repo.statuses(), ["DONE"; 3]);
}

#[test]
fn a_partial_run_is_merged_and_goes_on() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.sdd("run plan.md --yes --next --merge")
        .exits(0)
        .says("tasks 2, 3: pending");
    assert_eq!(repo.landed_on("main"), ["1"]);
    commit(&repo, "mine", "mine\n");
    let events = repo.sdd("run --merge --json").exits(0).stdout;
    assert!(
        events
            .lines()
            .all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()),
        "{events}"
    );
    assert_eq!(repo.landed_on("main"), ["1", "2", "3"]);
}

#[test]
fn a_run_that_stops_for_a_person_is_not_merged() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer-2",
        &["report BLOCKED 'required_action: set the key'"],
    );
    repo.sdd("run plan.md --yes --merge").exits(3);
    assert!(repo.landed_on("main").is_empty());
}

#[test]
fn the_starting_branch_gets_the_run_wherever_the_user_is() {
    let repo = finished(1);
    repo.sh("git switch -qc other && git worktree add -q ../elsewhere main");
    repo.sdd("merge").exits(3).says("elsewhere");
    repo.sh("git worktree remove ../elsewhere");
    let before = repo.checkout();
    repo.sdd("merge").exits(0).says("not checked out here");
    assert_eq!(
        (repo.landed_on("main"), repo.checkout()),
        (vec!["1".to_owned()], before)
    );
    repo.sh("git branch -D main");
    repo.sdd("merge").exits(2).says("--into");
    repo.sdd("merge --into other").exits(0);
    assert_eq!(repo.read("t1.txt"), "1\n");
}

#[test]
fn a_run_that_ends_red_needs_force_and_one_that_began_red_does_not() {
    let repo = red_then_green();
    repo.sdd("run plan.md --yes --next").exits(0);
    repo.sdd("merge").exits(1).says("--force");
    repo.sdd("pr --yes").exits(1).says("--force");
    repo.sdd("merge --force").exits(0);
    assert_eq!(repo.landed_on("main"), ["1"]);

    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'false'").commit().run().exits(3);
    repo.sh("git sdd answer continue && git sdd run");
    clone_of(repo).sdd("merge").exits(0);
}

#[test]
fn what_would_disturb_a_live_run_is_refused() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer-2", &["mark started; await go; work; finish"]);
    let mut running = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("started"));
    for command in ["merge", "pr --yes", "clean --force", "revert 1", "redo 1"] {
        repo.sdd(command).exits(4);
    }
    repo.sdd("verify").exits(0);
    repo.mark("go");
    assert_eq!((running.wait(), repo.landed().len()), (0, 2));
}

#[test]
fn tracked_progress_files_are_one_commit_and_leave_nothing_to_do() {
    let repo = project();
    repo.commit().sdd("run --yes").exits(0);
    commit(&repo, "mine", "mine\n");
    repo.sdd("merge").exits(0);
    assert_eq!(
        repo.sh("git show --format= --name-only"),
        format!(".claude/CONTEXT.md\n.claude/PROGRESS-NOTES.md\n{TASKS}")
    );
    assert_eq!(repo.sh("git log --format=%h -- .claude").lines().count(), 2);
    assert_eq!(
        repo.sh("git log -1 --format='%(trailers:key=Sdd-Books,valueonly)'"),
        "tasks"
    );
    assert!(
        repo.read(".claude/PROGRESS-NOTES.md")
            .contains(&repo.sh("git rev-parse --short=8 main~1"))
    );
    let merged = repo.checkout();
    repo.sh(
        "git sdd merge && git sdd run --yes --merge && git sdd clean && git sdd run --yes --merge",
    );
    assert_eq!(
        (repo.checkout(), repo.calls("implementer").len()),
        (merged, 2)
    );
}

#[test]
fn books_pass_through_filters_and_keep_their_line_ends() {
    let repo = project();
    repo.sh("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done");
    repo.write(
        ".gitattributes",
        "*.json filter=rot\nPROGRESS* filter=rot\n",
    )
    .write(".claude/CONTEXT.md", "# Context\r\n");
    repo.commit().sh("git config core.autocrlf input");
    repo.sdd("run --yes --merge").exits(0);
    assert_eq!(repo.read(TASKS).matches("\"completed\"").count(), 2);
    assert!(
        repo.sh(&format!("git show main:{TASKS}"))
            .contains("pbzcyrgrq")
    );
    assert!(
        !repo
            .sh("git show main:.claude/PROGRESS-NOTES.md")
            .contains("completed")
    );
    assert!(
        repo.sh("git show main:.claude/CONTEXT.md")
            .starts_with("# Context\r\n")
    );
}

#[test]
fn untracked_progress_files_are_written_unless_the_user_has_changed_them() {
    let repo = project();
    repo.sdd("run --yes --next --merge").exits(0);
    assert_eq!(repo.read(TASKS).matches("\"completed\"").count(), 1);
    repo.sdd("run").exits(0);
    repo.write(".claude/CONTEXT.md", "Mine.\n");
    repo.sdd("merge").exits(0).says("CONTEXT.md: not written");
    assert_eq!(
        (
            repo.read(TASKS).matches("\"completed\"").count(),
            repo.read(".claude/CONTEXT.md")
        ),
        (2, "Mine.\n".into())
    );
    repo.sdd("run --merge").exits(0);
    assert!(
        repo.read(".claude/CONTEXT.md").starts_with("Mine.\n")
            && repo.read(".claude/CONTEXT.md").contains("[T2]")
    );
    assert_eq!(
        repo.sh("git ls-files .claude; git log --format=%h --grep Sdd-Books"),
        ""
    );
}

#[test]
fn a_tracked_plan_with_uncommitted_edits_does_not_stand_in_the_way() {
    let repo = project();
    repo.commit().write(TASKS, PROJECT.replace("shop", "store"));
    repo.sdd("run --yes --merge").exits(0);
    assert!(repo.read(TASKS).contains("store") && repo.read(TASKS).contains("\"completed\""));
    assert_eq!(repo.sh(&format!("git show main:{TASKS}")), PROJECT.trim());
}

fn with_remote(repo: &Repo) {
    repo.sh(
        "git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -q \
         origin main",
    );
}

fn fake_gh(repo: &Repo, script: &str) {
    std::fs::write(repo.root.join("bin/gh"), format!("#!/bin/sh\n{script}\n")).unwrap();
    repo.sh("chmod +x $ROOT/bin/gh");
}

#[test]
fn a_pull_request_is_confirmed_and_carries_the_progress_files_and_the_summary() {
    let repo = project();
    repo.script(
        "implementer-T2",
        &["work; report DONE_WITH_CONCERNS 'concerns: it is slow'"],
    );
    repo.commit().sdd("run --yes").exits(0);
    fake_gh(
        &repo,
        "printf '%s\\n' \"$@\" >$ROOT/gh; echo https://example.com/pull/1",
    );
    repo.sdd("pr --yes").exits(2).says("no remote");
    with_remote(&repo);
    let before = everything(&repo);
    repo.sdd("pr").exits(3).says("3 new commits").says("--yes");
    assert!(everything(&repo) == before && !repo.is_marked("gh"));

    let checkout = repo.checkout();
    assert_eq!(
        repo.sdd("pr --yes").exits(0).stdout,
        "https://example.com/pull/1\n"
    );
    assert!(
        repo.sh(&format!("git -C ../remote.git show sdd/tasks/main:{TASKS}"))
            .contains("\"completed\"")
    );
    let args = repo.sh("cat $ROOT/gh");
    assert!(
        args.starts_with("pr\ncreate\n--head\nsdd/tasks/main\n") && args.ends_with("--base\nmain"),
        "{args}"
    );
    assert!(
        args.contains("2 of 2 tasks done") && args.contains("- task T2: it is slow"),
        "{args}"
    );
    assert_eq!(repo.checkout(), checkout);

    fake_gh(
        &repo,
        "echo 'a pull request already exists: https://example.com/pull/1' >&2; exit 1",
    );
    repo.sdd("pr --yes").exits(0).says("pull/1");
    fake_gh(&repo, "echo 'not logged in' >&2; exit 4");
    repo.sdd("pr --yes")
        .exits(1)
        .says("not logged in")
        .says("### Checkpoints");
    commit(&repo, "mine", "mine\n");
    repo.sdd("merge").exits(0);
    assert_eq!(
        repo.sh("git log --format=%h --grep Sdd-Books")
            .lines()
            .count(),
        1
    );
}

#[test]
fn without_gh_the_branch_is_pushed_and_the_body_printed() {
    let mut repo = finished(1);
    with_remote(&repo);
    repo.env
        .push(("PATH".into(), repo.root.join("bin").display().to_string()));
    let body = repo
        .sdd("pr --yes")
        .exits(0)
        .says("`gh` is not installed")
        .stdout;
    assert!(
        body.starts_with("The plan `plan.md`: 1 of 1 task done"),
        "{body}"
    );
    assert_eq!(
        repo.sh("git -C ../remote.git rev-parse sdd/plan/main"),
        repo.sh("git rev-parse sdd/plan/main")
    );
}

#[test]
fn a_pushed_branch_that_was_since_replayed_does_not_come_back() {
    let repo = finished(2);
    with_remote(&repo);
    repo.sh("git sdd revert 2 && git push -q origin sdd/plan/main");
    commit(&repo, "mine", "mine\n");
    repo.sh("git sdd merge && git sdd redo 2 && git sdd merge");
    repo.sdd("status").says("merged into main");
    repo.sh("git sdd clean && git sdd run plan.md");
    assert_eq!(
        (repo.statuses(), repo.calls("implementer").len()),
        (vec!["DONE".to_owned(); 2], 3)
    );
    assert_eq!(
        repo.sh("git rev-parse sdd/plan/main"),
        repo.sh("git rev-parse main")
    );
}
