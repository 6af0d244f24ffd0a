//! A run that was merged as a squash: it counts as merged, and nothing of it runs twice.

use crate::history::clone_of;
use crate::kit::*;

const SQUASH: &str = "git merge -q --squash sdd/plan/main && git commit -qm Squash";

/// Every task appends to the README, so that a task that runs twice shows.
fn appending(tasks: u32) -> Repo {
    let repo = Repo::new(&tasks_for_readme(tasks));
    repo.write("README", "top\n\n\n\n\n\nend\n")
        .configure("reviewer = 'none'")
        .commit();
    repo.script("implementer", &["echo line$SDD_TASK >>README; finish"]);
    repo
}

fn tasks_for_readme(tasks: u32) -> String {
    plan((1..=tasks).map(|id| task_with(id, "", &["README"], "")))
}

fn lines(repo: &Repo) -> String {
    repo.sh("grep -i line README | xargs")
}

#[test]
fn a_squash_counts_as_merged_whatever_happens_to_the_branch_around_it() {
    for (before, after) in [
        ("true", "true"),
        (
            "sed -i s/top/head/ README && git commit -qam Before",
            "true",
        ),
        (
            "true",
            "sed -i s/line2/LINE2/ README && git commit -qam After",
        ),
        (
            "true",
            "sed -i s/top/head/ README && git commit -qa --amend --no-edit",
        ),
    ] {
        let repo = appending(2);
        repo.run().exits(0);
        repo.sh(&format!("{before} && {SQUASH} && {after}"));
        repo.sdd("clean").exits(0).says("as a squash");
        assert_eq!(
            repo.sh("git for-each-ref refs/heads/sdd refs/sdd refs/sdd-rescued"),
            ""
        );
        repo.sh("git reflog expire --expire=now --all && git gc -q --prune=now");
        assert_eq!(repo.statuses(), ["DONE"; 2]);
        repo.write("plan.md", tasks_for_readme(3))
            .sdd("run plan.md --yes --merge")
            .exits(0);
        assert_eq!(
            lines(&repo).to_lowercase(),
            "line1 line2 line3",
            "{before}; {after}"
        );
    }
}

#[test]
fn merge_brings_only_what_came_after_each_squash() {
    let repo = appending(4);
    repo.sh("git sdd run plan.md --yes --task 1 --task 2 --task 3");
    repo.sh(&SQUASH.replace("plan/main", "plan/task-2"));
    repo.sdd("clean").exits(1).says("sdd/plan/main: task 3");
    repo.sdd("merge")
        .exits(0)
        .says("Replayed 1 commit ")
        .says("as a squash");
    repo.sh(&format!("git sdd run && {SQUASH}"));
    repo.sdd("merge").exits(0).says("already has all");
    repo.sh("git sdd clean && git sdd run plan.md --merge");
    assert_eq!(
        (lines(&repo), repo.calls("implementer").len()),
        ("line1 line2 line3 line4".into(), 4)
    );
}

#[test]
fn what_a_squash_lacks_is_not_merged() {
    let repo = appending(2);
    repo.run().exits(0);
    repo.sh(&format!("{SQUASH} && git sdd revert 2"));
    repo.sdd("clean").exits(1).says("the revert of task 2");
    repo.sdd("merge").exits(0);
    assert_eq!(lines(&repo), "line1");

    let repo = appending(2);
    repo.run().exits(0);
    repo.sh(
        "git merge -q --squash sdd/plan/main && sed -i /line1/d README && git commit -qam 'Most \
         of it'",
    );
    repo.sdd("clean").exits(1).says("tasks 1, 2");
}

#[test]
fn a_squashed_task_is_shown_and_reverted_alone() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.run().exits(0);
    repo.sh(&format!("{SQUASH} && git sdd clean"));
    assert!(
        !repo
            .sdd("diff 1")
            .exits(0)
            .says("t1.txt")
            .stdout
            .contains("t2.txt")
    );
    repo.sh("git sdd verify && git sdd revert 1 && git sdd merge && git sdd clean");
    assert_eq!(
        (repo.sh("ls t*.txt"), repo.statuses().join(" ")),
        ("t2.txt".into(), "REVERTED DONE".into())
    );
}

#[test]
fn the_record_follows_a_rebase_of_the_squash_and_ends_with_its_removal() {
    let repo = appending(2);
    repo.run().exits(0);
    repo.sh(&format!("git branch other && {SQUASH} && git sdd clean"));
    repo.sh(
        "git switch -q other && git commit -q --allow-empty -m Other && git rebase -q other main",
    );
    repo.sh("git sdd run plan.md --merge && git sdd clean");
    assert_eq!(repo.calls("implementer").len(), 2);
    repo.sh("git reset -q --hard other && git sdd run plan.md --yes --merge");
    assert_eq!(
        (lines(&repo), repo.calls("implementer").len()),
        ("line1 line2".into(), 4)
    );
}

#[test]
fn a_squash_on_the_remote_counts_before_and_after_it_is_pulled() {
    let repo = appending(2);
    repo.sh(
        "git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu \
         origin main",
    );
    repo.run().exits(0);
    repo.sh(&format!(
        "git push -q origin {BRANCH} && {SQUASH} && git push -q && git reset -q --hard HEAD~1"
    ));
    repo.sdd("clean").exits(0);
    repo.run().exits(0);
    repo.sh(&format!("git push -q origin :{BRANCH} && git sdd clean"));
    repo.run().exits(3).says("git pull");
    repo.sh("git pull -q && git sdd run plan.md --merge");
    assert_eq!(
        (lines(&repo), repo.calls("implementer").len()),
        ("line1 line2".into(), 2)
    );
    assert_eq!(
        repo.sh("git rev-parse sdd/plan/main"),
        repo.sh("git rev-parse origin/main")
    );
}

#[test]
fn a_clone_reads_the_trailers_that_a_squash_has_kept_and_reverts_none_of_them() {
    let as_github = "(echo 'The feature (#1)'; git log --reverse --format='%n* %B' \
                     main..sdd/plan/main) | git commit -qF-";
    for commit in ["git commit -q --no-edit", as_github] {
        let repo = appending(2);
        repo.run().exits(0);
        repo.sh(&format!(
            "git merge -q --squash {BRANCH} && {commit} && git sdd clean"
        ));
        let clone = clone_of(repo);
        clone.sdd("revert 2 --yes").exits(2).says("squashed");
        clone
            .write("plan.md", tasks_for_readme(3))
            .sdd("run plan.md --yes --merge")
            .exits(0);
        assert_eq!(lines(&clone), "line1 line2 line3", "{commit}");
    }
}

#[test]
fn a_clone_that_has_the_runs_branch_needs_no_record() {
    let repo = appending(2);
    repo.run().exits(0);
    repo.sh(SQUASH);
    let clone = clone_of(repo);
    clone
        .write("plan.md", tasks_for_readme(3))
        .sdd("run plan.md --yes --merge")
        .exits(0);
    assert_eq!(lines(&clone), "line1 line2 line3");
}

/// Each task writes ten lines of its own.
fn with_long_files() -> Repo {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer",
        &["seq -f \"task $SDD_TASK line %g\" 10 >>t$SDD_TASK.txt; finish"],
    )
    .run()
    .exits(0);
    repo
}

#[test]
fn a_squash_with_a_reviewers_edit_counts_and_one_that_lacks_a_task_does_not() {
    for (edit, message, is_merged) in [
        ("echo more >>t1.txt", "-m Squash", true),
        (
            "sed -i 's/line 3/line three/' t1.txt t2.txt",
            "-m Squash",
            true,
        ),
        ("echo rewritten >t2.txt", "--no-edit", true),
        ("echo rewritten >t2.txt", "-m Squash", false),
        ("sed -i 6,10d t2.txt", "-m Squash", false),
    ] {
        let repo = with_long_files();
        repo.sh(&format!(
            "git update-ref refs/remotes/origin/{BRANCH} {BRANCH}"
        ));
        repo.sh(&format!(
            "git merge -q --squash {BRANCH} && {edit} && git commit -qa {message}"
        ));
        repo.sdd("clean").exits(if is_merged { 0 } else { 1 });
        repo.run().exits(0);
        assert_eq!(repo.calls("implementer").len(), 2, "{edit}");
        repo.sdd("merge").exits(if is_merged { 0 } else { 1 });
    }
}

#[test]
fn what_came_after_a_squash_is_not_taken_for_a_part_of_it() {
    for later in [
        "git sdd redo 2",
        "git switch -q sdd/plan/main && echo mine >>t2.txt && git commit -qam Mine",
    ] {
        let repo = with_long_files();
        repo.sh(&format!(
            "git merge -q --squash {BRANCH} && git commit -q --no-edit && git switch -q --detach"
        ));
        repo.sh(&format!("{later} && git switch -q main"));
        let expected = repo.file("t2.txt").unwrap();
        repo.sdd("clean").exits(1);
        repo.sdd("merge").exits(0).says("Replayed 1 commit ");
        assert_eq!(repo.read("t2.txt"), expected);
    }
}

#[test]
fn a_run_goes_on_from_its_squash_also_when_the_forge_has_deleted_its_branch() {
    for then in ["true", "git branch -D sdd/plan/main"] {
        let repo = appending(3);
        repo.sh(&format!(
            "git sdd run plan.md --yes --task 1 --task 2 && {SQUASH} && {then}"
        ));
        assert!(!repo.run().exits(0).stderr.contains("reset"));
        assert_eq!(repo.landed_on(&format!("main..{BRANCH}")), ["3"]);
        repo.sh("git sdd merge && git sdd clean");
        assert_eq!(lines(&repo), "line1 line2 line3");
    }
}
