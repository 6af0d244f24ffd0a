//! `clean`: what goes, and what it will not drop.

use crate::history::{clone_of, finished};
use crate::kit::*;

const RESCUED_WORK: &str =
    "git grep -q '^1$' $(git for-each-ref --format='%(refname)' refs/sdd-rescued) --";

fn leftovers(repo: &Repo) -> String {
    repo.sh(
        "git for-each-ref refs/heads/sdd refs/sdd; find .git/sdd/runs $HOME/.cache/git-sdd \
         -mindepth 1 2>/dev/null | sort",
    )
}

#[test]
fn a_merged_run_goes_whole_and_is_not_run_again() {
    let repo = finished(2);
    repo.sh("git sdd merge && git pack-refs --all");
    let before = leftovers(&repo);
    let checkout = repo.checkout();
    repo.sdd("clean --dry-run")
        .exits(0)
        .says("sdd/plan/task-2")
        .says("would free");
    assert_eq!(leftovers(&repo), before);
    repo.sdd("clean")
        .exits(0)
        .says("sdd/plan/main")
        .says("Freed");
    assert_eq!(
        (leftovers(&repo), repo.checkout()),
        (String::new(), checkout)
    );
    repo.sdd("clean").exits(0).says("nothing to remove");
    repo.sdd("clean --run plan").exits(2);
    repo.sdd("run plan.md").exits(0);
    assert_eq!(
        (repo.calls("implementer").len(), repo.statuses()),
        (2, vec!["DONE".to_owned(); 2])
    );
    repo.sdd("clean").exits(0);
}

#[test]
fn unmerged_checkpoints_need_force_and_copies_count_as_merged() {
    let repo = finished(2);
    let before = leftovers(&repo);
    repo.sdd("clean")
        .exits(1)
        .says("tasks 1, 2")
        .says("--force");
    repo.write("mine", "")
        .commit()
        .sh("git cherry-pick sdd/plan/task-1");
    repo.sdd("clean").exits(1).says("sdd/plan/main: task 2");
    assert_eq!(leftovers(&repo), before);
    repo.sh("git cherry-pick sdd/plan/task-2 && git sdd revert 2");
    repo.sdd("clean").exits(1).says("the revert of task 2");
    repo.sh("git cherry-pick sdd/plan/main && git sdd clean");
    assert_eq!(leftovers(&repo), "");
}

#[test]
fn force_starts_over_also_when_the_branch_was_deleted() {
    let repo = finished(1);
    repo.sh("git branch -D sdd/plan/main");
    repo.sdd("clean").exits(1);
    repo.sdd("clean --force").exits(0).says("dropped");
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 2);
}

#[test]
fn other_runs_and_branches_that_are_checked_out_stay() {
    let repo = finished(2);
    repo.write("plan-2.md", plan([task(3)]))
        .sdd("run plan-2.md --yes")
        .exits(0);
    repo.sh("git worktree add -q ../review sdd/plan/task-1");
    repo.sdd("clean --run plan --force")
        .exits(0)
        .says("sdd/plan/task-1 stays");
    let branches = repo.sh("git for-each-ref --format='%(refname:short)' refs/heads/sdd");
    assert_eq!(
        branches,
        "sdd/plan-2/main\nsdd/plan-2/task-3\nsdd/plan/task-1"
    );
    assert_eq!(repo.status()["run"], "plan-2");
}

#[test]
fn a_remotes_branch_is_left_alone() {
    let clone = clone_of(finished(1));
    clone.sdd("clean").exits(0).says("nothing to remove");
    assert_eq!(clone.statuses(), ["DONE"]);
}

#[test]
fn a_persons_worktree_goes_only_if_it_holds_no_work() {
    for (work, is_refused) in [
        ("true", false),
        ("echo 1 >t1.txt", true),
        ("echo 1 >README; git commit -qam Mine", true),
    ] {
        let repo = Repo::new(&plan([task(1)]));
        let worktree = repo.sdd("next plan.md --yes --json").exits(0).json()["worktree"]
            .as_str()
            .unwrap()
            .to_owned();
        repo.try_sh(&format!(
            "cd '{worktree}' && {work} && git sdd clean --force"
        ))
        .exits(2);
        if is_refused {
            repo.sdd("clean").exits(1).says(&worktree);
        }
        repo.sdd(if is_refused { "clean --force" } else { "clean" })
            .exits(0)
            .says(&worktree);
        assert!(!std::path::Path::new(&worktree).exists());
        assert_eq!(repo.try_sh(RESCUED_WORK).code == 0, is_refused, "{work}");
        assert_eq!(
            (
                leftovers(&repo),
                repo.sh("git worktree list").lines().count()
            ),
            (String::new(), 1)
        );
    }
}

#[test]
fn the_copy_of_a_persons_worktree_outlives_the_run() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sdd("run plan.md --yes").exits(0);
    repo.sh("git update-ref refs/sdd/plan/task-1/by-hand-1 sdd/plan/main && git sdd merge");
    repo.sdd("clean").exits(0).says("refs/sdd-rescued/");
    assert_eq!(
        repo.sh("git for-each-ref --format='%(subject)' refs/sdd-rescued/plan/task-1"),
        "Part 1"
    );
}

#[test]
fn a_projects_progress_files_must_be_written_first() {
    for ignored in [".claude/", ""] {
        let repo = Repo::new("");
        let tasks = r#"{"tasks": [{"id": "1", "name": "Part", "status": "pending", "output_files": ["t1.txt"]}]}"#;
        repo.write(".gitignore", ignored)
            .write(".claude/tasks.json", tasks)
            .commit();
        repo.script("implementer", &["work; report DONE 'notes: the-note'"])
            .sdd("run --yes")
            .exits(0);
        repo.sh("git merge -q sdd/tasks/main");
        repo.sdd("clean")
            .exits(1)
            .says(".claude/tasks.json")
            .says("git sdd merge");
        repo.sh("git sdd merge && git sdd clean");
        assert!(repo.read(".claude/tasks.json").contains("the-note"));
    }
}

#[test]
fn a_cleaned_run_is_still_read_from_the_history() {
    let repo = finished(2);
    repo.sh("git sdd merge && git sdd clean");
    repo.write("mine", "").commit();
    assert_eq!(repo.statuses(), ["DONE"; 2]);
    assert!(
        !repo
            .sdd("status")
            .says("merged into main")
            .stdout
            .contains("git sdd clean")
    );
    repo.sdd("show 1").exits(0).says("Part 1");
    repo.sdd("diff 2 --run plan").exits(0).says("t2.txt");
    repo.sdd("verify --yes").exits(0);
    repo.sdd("bisect -- test ! -f t2.txt").says("Part 2");
    for gone in ["run", "merge", "clean --run plan", "status --run other"] {
        repo.sdd(gone).exits(2);
    }
    assert_eq!(
        repo.sdd("status --all --json").json()["runs"],
        serde_json::json!([])
    );
    assert_eq!(
        leftovers(&repo)
            .lines()
            .filter(|line| !line.contains(".cache"))
            .count(),
        0
    );

    repo.sh("git sdd revert 2 --yes && git sdd merge --yes && git sdd clean && test ! -f t2.txt");
    assert_eq!(repo.statuses(), ["DONE", "REVERTED"]);
    repo.sh("git sdd redo 2 --yes && git sdd merge --yes && test -f t2.txt -a -f mine");
}
