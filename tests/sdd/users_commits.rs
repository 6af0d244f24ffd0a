//! The user's commits and unfinished work: no command loses them without `--force`, and none brings
//! back one that was dropped.

use crate::history::{clone_of, finished};
use crate::kit::*;

/// Runs `script` with `branch` checked out, and goes back to `main`.
fn on(repo: &Repo, branch: &str, script: &str) {
    repo.sh(&format!(
        "git switch -q {branch} && {script} && git switch -q main"
    ));
}

fn adding(file: &str) -> String {
    format!("echo {file} >{file} && git add {file} && git commit -qm {file}")
}

fn is_reachable(repo: &Repo, file: &str) -> bool {
    !repo
        .sh(&format!("git log --all --format=%h -- {file}"))
        .is_empty()
}

fn files(repo: &Repo, branch: &str) -> String {
    repo.sh(&format!(
        "git ls-tree --name-only {branch} | grep -v -e README -e .sdd.toml | xargs"
    ))
}

#[test]
fn clean_refuses_a_commit_on_a_tasks_branch_until_it_is_kept() {
    for make in [
        adding("fix"),
        "echo fix >fix && git add fix && git commit -q --amend --no-edit".into(),
    ] {
        let repo = finished(2);
        on(&repo, "sdd/plan/task-2", &make);
        repo.sdd("merge").exits(0);
        repo.sdd("clean")
            .exits(1)
            .says("what you committed on sdd/plan/task-2")
            .says("git branch NAME");
        repo.sh("git branch mine sdd/plan/task-2 && git sdd clean");
        assert_eq!(
            repo.sh("git for-each-ref refs/heads/sdd refs/sdd-rescued"),
            ""
        );
    }
}

#[test]
fn a_task_that_runs_again_keeps_the_commit_that_only_its_branch_was_built_on() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh(&adding("mine"));
    let mine = repo.sh("git rev-parse HEAD");
    repo.run().exits(0);
    repo.sh(&format!(
        "git commit -q --amend -m other && git branch -f {BRANCH} main"
    ));
    repo.run().exits(0).says("had commits of yours");
    assert_ne!(
        repo.sh(&format!(
            "git for-each-ref --contains {mine} refs/sdd-rescued"
        )),
        ""
    );
}

#[test]
fn a_commit_that_is_merged_only_as_a_copy_stays_reachable_unless_forced() {
    for force in ["", "--force"] {
        let repo = finished(1);
        on(&repo, "sdd/plan/task-1", &adding("fix"));
        let commit = repo.sh("git rev-parse sdd/plan/task-1");
        repo.sh(&format!(
            "git sdd merge && {} && git cherry-pick {commit} && git sdd clean {force}",
            adding("other")
        ));
        assert_eq!(
            repo.sh(&format!("git for-each-ref --contains {commit}"))
                .is_empty(),
            force == "--force"
        );
    }
}

#[test]
fn a_task_that_runs_again_rescues_the_commit_on_its_branch() {
    for settings in ["", "launcher = ['env']"] {
        let repo = finished(2);
        repo.sh("git config core.logAllRefUpdates false");
        on(&repo, "sdd/plan/task-1", &adding("fix"));
        repo.configure(settings)
            .sdd("redo 1 --yes")
            .exits(0)
            .says("refs/sdd-rescued/plan/task-1-");
        repo.sh("git sdd redo 2 --yes && git sdd merge --yes && git sdd clean");
        assert_eq!(
            repo.sh("git for-each-ref --format='%(subject)' refs/sdd-rescued"),
            "fix",
            "{settings}"
        );
    }
}

#[test]
fn an_amendment_of_a_merged_checkpoint_is_merged_too() {
    for (amendment, expected) in [
        ("echo fix >fix && git add fix", "fix t1.txt t2.txt"),
        ("echo other >t2.txt && git add t2.txt", "t1.txt t2.txt"),
        ("git rm -q t2.txt", "t1.txt"),
    ] {
        for is_moved in [false, true] {
            let repo = finished(2);
            repo.sh(if is_moved {
                "git commit -q --allow-empty -m Mine && git sdd merge"
            } else {
                "git sdd merge"
            });
            on(
                &repo,
                BRANCH,
                &format!("{amendment} && git commit -q --amend --allow-empty --no-edit"),
            );
            let amended = repo.sh(&format!("git rev-parse {BRANCH}"));
            repo.sdd("clean").exits(1).says("task 2");
            repo.sh("git sdd merge && git sdd clean");
            assert_eq!(files(&repo, "main"), expected, "{amendment}");
            assert_eq!(repo.sh(&format!("git diff main {amended}")), "");
            assert_ne!(
                repo.sh(&format!("git for-each-ref --contains {amended}")),
                ""
            );
        }
    }
}

#[test]
fn a_checkpoint_that_the_user_adapted_on_their_own_branch_is_merged() {
    let repo = finished(2);
    repo.sh("git sdd merge && echo mine >t2.txt && git commit -qa --amend --no-edit");
    repo.sdd("merge").exits(0).says("already has all");
    repo.sdd("clean").exits(0);
    assert_eq!(
        (
            repo.read("t2.txt"),
            repo.sh("git for-each-ref refs/sdd-rescued")
        ),
        ("mine\n".into(), String::new())
    );
}

#[test]
fn an_amended_bookkeeping_commit_is_not_thrown_away() {
    let repo = Repo::new("");
    repo.write("tasks.md", "- [ ] 1. One\n- [ ] 2. Two\n")
        .commit()
        .sh("git sdd run tasks.md --yes --merge");
    on(
        &repo,
        "sdd/tasks/main",
        "echo fix >fix && git add fix && git commit -q --amend --no-edit",
    );
    repo.sdd("clean").exits(1);
    repo.sh("git sdd merge && git sdd clean && test -f fix");
}

#[test]
fn a_commit_that_the_user_dropped_does_not_come_back() {
    let oops = adding("oops");
    let scripts = [
        format!("{oops} && git sdd run plan.md --yes"),
        format!("git sdd run plan.md --yes --next --merge && {oops} && git sdd run"),
        format!(
            "git sdd run plan.md --yes && {oops} && git rebase -q main {BRANCH} && git switch -q \
             main"
        ),
        format!(
            "git config core.logAllRefUpdates false && rm -r .git/logs && git sdd run plan.md \
             --yes --next --merge && {oops} && git sdd run"
        ),
    ];
    for script in scripts {
        for then in ["true".to_owned(), adding("later")] {
            let repo = Repo::new(&plan([task(1), task(2)]));
            repo.sh(&format!("{script} && git reset -q --hard HEAD~1 && {then}"));
            on(&repo, BRANCH, &adding("fix"));
            repo.sdd("merge").exits(0).says("Left out").says("oops");
            assert_eq!(
                files(&repo, "main").replace("later ", ""),
                "fix t1.txt t2.txt",
                "{script}"
            );
            assert_eq!(repo.sh("git log --format=%h main -- oops"), "");
        }
    }
}

#[test]
fn the_advice_on_a_conflict_does_not_bring_it_back_either() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh(&format!(
        "{} && git sdd run plan.md --yes && git reset -q --hard HEAD~1 && {}",
        adding("oops"),
        adding("t1.txt")
    ));
    let oops = repo.sh(&format!("git rev-parse --short=8 {BRANCH}~1"));
    repo.sdd("merge")
        .exits(1)
        .says(&format!("--onto main {oops}"));
}

#[test]
fn another_branch_gets_the_run_without_the_starting_branchs_commits() {
    for first in ["true", "git sdd merge"] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.sh(&format!(
            "git branch release && {} && git sdd run plan.md --yes --next",
            adding("feature")
        ));
        on(&repo, BRANCH, &adding("fix"));
        repo.sh(&format!(
            "git sdd run && {first} && git sdd merge --into release"
        ));
        assert_eq!(files(&repo, "release"), "fix t1.txt t2.txt", "{first}");
        repo.sh(&format!(
            "git switch -q release && {} && git switch -q main",
            adding("hotfix")
        ));
        repo.sh("git sdd redo 2 && git sdd merge --into release && git sdd merge && git sdd clean");
        assert_eq!(files(&repo, "main"), "feature fix t1.txt t2.txt", "{first}");
    }
}

#[test]
fn a_commit_that_only_the_run_was_built_on_stays_reachable() {
    for finish in [
        "git sdd merge --into main",
        "git cherry-pick sdd/plan/main && git sdd clean",
    ] {
        let repo = Repo::new(&plan([task(1)]));
        repo.sh(&format!(
            "git switch -q --detach && {} && git sdd run plan.md --yes",
            adding("mine")
        ));
        repo.sh(&format!("git switch -q main && {finish}"));
        repo.sdd("clean").exits(0);
        assert!(
            files(&repo, "main") == "t1.txt" && is_reachable(&repo, "mine"),
            "{finish}"
        );
    }
}

#[test]
fn a_dropped_commit_is_not_pushed_without_force() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh(
        "git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -q \
         origin main",
    );
    repo.sh(&format!(
        "{} && git sdd run plan.md --yes && git reset -q --hard HEAD~1",
        adding("oops")
    ));
    let hint = format!(
        "git rebase --onto main {} {BRANCH}",
        repo.sh(&format!("git rev-parse --short=8 {BRANCH}~1"))
    );
    repo.sdd("pr --yes")
        .exits(1)
        .says("oops")
        .says("--onto main");
    assert_eq!(repo.sh("git ls-remote --heads origin 'sdd/*'"), "");
    repo.sh(&format!("{hint} && git switch -q main && git sdd pr --yes"));
    assert_eq!(files(&repo, &format!("origin/{BRANCH}")), "t1.txt");
}

#[test]
fn a_starting_branch_that_was_only_rebased_is_no_obstacle_to_a_push() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh(
        "git init -q --bare ../remote.git && git remote add origin ../remote.git && git branch \
         other",
    );
    repo.sh(&format!("{} && git sdd run plan.md --yes", adding("mine")));
    on(&repo, "other", &adding("theirs"));
    repo.sh("git rebase -q other && git sdd pr --yes");

    let repo = Repo::new(&plan([task(1)]));
    repo.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git");
    repo.sh(&format!(
        "{} && echo again >mine && git commit -qam Again && git sdd run plan.md --yes",
        adding("mine")
    ));
    repo.sh("git reset -q --soft HEAD~2 && git commit -qm Both && git sdd pr --yes");
}

#[test]
fn clean_keeps_the_work_of_a_task_that_is_not_settled() {
    let blocked = "work; report BLOCKED 'required_action: add the key'";
    for (script, settings) in [(blocked, ""), ("work; report FAILED", "revisions = 0")] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.script("implementer-2", &[script])
            .configure(settings)
            .commit()
            .run()
            .exits(3);
        repo.sdd("merge").exits(0);
        repo.sdd("clean")
            .exits(1)
            .says("the unfinished work on task 2");
        assert!(is_reachable(&repo, "t2.txt"));
        repo.sh("git sdd answer skip && git sdd run && git sdd clean");
    }
}

#[test]
fn clean_keeps_the_slot_of_a_worker_that_was_killed() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write("other.md", plan([task(2)]))
        .sh("git sdd run other.md --yes --merge");
    repo.script(
        "implementer-1",
        &[
            "work; echo $PPID >$root/worker; mark started; await never",
            "work; finish",
        ],
    );
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("started"));
    run.signal(rustix::process::Signal::STOP);
    let worker = repo.sh("cat $ROOT/worker");
    let agent = repo.calls("implementer-1")[0].pid;
    repo.sh(&format!("kill -9 {worker} {agent}"));
    run.kill();
    let file = repo.calls("implementer-1")[0].cwd.join("t1.txt");
    repo.sdd("clean --run other").exits(0);
    repo.sdd("clean --run plan")
        .exits(1)
        .says("the unfinished work on task 1");
    assert!(file.exists());
    repo.sdd("clean --run plan --force").exits(0);
    assert!(!file.exists());
}

#[test]
fn clean_keeps_the_notes_that_a_merge_left_unwritten() {
    let repo = Repo::new("");
    let tasks = r#"{"tasks": [{"id": "1", "name": "Part", "status": "pending", "output_files": ["t1.txt"]}]}"#;
    repo.write(".claude/tasks.json", tasks)
        .script("implementer", &["work; report DONE 'notes: the-note'"]);
    repo.sdd("run --yes").exits(0);
    repo.write(".claude/PROGRESS-NOTES.md", "Mine.\n")
        .sdd("merge")
        .exits(0)
        .says("not written");
    repo.sdd("clean").exits(1).says("PROGRESS-NOTES.md");
    repo.sdd("run --merge").exits(0);
    assert!(repo.read(".claude/PROGRESS-NOTES.md").contains("the-note"));
    // Once they are written, what the user does with them is no loss of ours.
    repo.write(".claude/PROGRESS-NOTES.md", "Mine again.\n")
        .sdd("clean")
        .exits(0);
}

#[test]
fn merge_runs_todays_project_check() {
    for is_moved in [true, false] {
        let repo = finished(3);
        let stricter = |check: &str| {
            repo.configure(&format!("reviewer = 'none'\ncheck = ['true', '{check}']"));
            if is_moved {
                repo.commit();
            }
        };
        stricter("test ! -f t2.txt");
        let culprit = if is_moved {
            "task 2 does not hold"
        } else {
            "today's project check fails"
        };
        repo.sdd("merge").exits(3).says("test ! -f t2.txt");
        repo.sdd("merge --yes").exits(1).says(culprit);
        assert!(repo.landed_on("main").is_empty());

        stricter("test -f never");
        repo.sh(
            "git branch trial && git sdd merge --yes --into trial 2>&1 | grep -q 'without the run \
             too'",
        );
        // The last task mends what the new check finds in the one before.
        stricter("test ! -f t2.txt -o -f t3.txt");
        repo.sh("git sdd merge --yes && git sdd verify && git sdd clean");
        assert_eq!(
            repo.sh("git log --format=%s --grep ^Sdd-Red"),
            if is_moved { "Part 2" } else { "" }
        );
    }
}

#[test]
fn merge_checks_the_users_last_commit_on_the_run_branch() {
    for then in ["true".to_owned(), adding("later")] {
        let repo = Repo::new(&plan([task(1)]));
        repo.configure("check = 'test ! -f bad'")
            .commit()
            .run()
            .exits(0);
        on(&repo, BRANCH, &adding("bad"));
        repo.sh(&then);
        repo.sdd("merge").exits(1).says("test ! -f bad");
        clone_of(repo).sdd("merge --yes --force").exits(0);
    }
}

#[test]
fn a_task_that_is_done_again_has_to_pass_the_later_tasks_checks() {
    let verify = |id, command: &str| {
        task_with(
            id,
            "",
            &[&format!("t{id}.txt")],
            &format!("Verify: `{command}`"),
        )
    };
    let text = plan([
        task(1),
        verify(2, "grep -q 1 t1.txt"),
        verify(3, "test ! -f t4.txt"),
        task(4),
    ]);
    for again in [
        "git sdd redo 1",
        "sed -i s/part-1/the-first/ plan.md && git sdd run --yes",
    ] {
        let repo = Repo::new(&text);
        repo.script(
            "implementer-1",
            &[
                "work; finish",
                "echo other >t1.txt; finish",
                "echo 1 more >t1.txt; finish",
            ],
        );
        repo.run().exits(0);
        repo.sh(again);
        assert!(
            repo.calls("implementer-1")[2]
                .brief
                .contains("`grep -q 1 t1.txt` failed"),
            "{again}"
        );
        // Task 3's check was outgrown by task 4, and is neither held against task 1 nor listed.
        assert_eq!(repo.trailers("Sdd-Check"), ["true", "grep -q 1 t1.txt"]);
        assert_eq!(
            (repo.file("t1.txt").unwrap(), repo.statuses()),
            ("1 more\n".into(), vec!["DONE".to_owned(); 4])
        );
    }
}

#[test]
fn a_run_keeps_its_base_when_a_part_of_it_goes_to_another_branch() {
    let repo = Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Verify: `test -f feature`"),
    ]));
    repo.sh(&format!(
        "git branch release && {} && git sdd run plan.md --yes --next",
        adding("feature")
    ));
    repo.sh("git sdd merge --into release && git sdd run && git sdd merge && git sdd clean");
    assert_eq!(
        (files(&repo, "release"), files(&repo, "main")),
        ("t1.txt".into(), "feature t1.txt t2.txt".into())
    );
}

#[test]
fn merge_runs_the_checks_of_an_amended_checkpoint_again() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `grep -q 1 t1.txt`",
    )]));
    repo.run().exits(0);
    on(
        &repo,
        BRANCH,
        "echo other >t1.txt && git commit -qa --amend --no-edit",
    );
    repo.sdd("merge").exits(1).says("grep -q 1 t1.txt");
    on(
        &repo,
        BRANCH,
        "echo 1 more >t1.txt && git commit -qa --amend --no-edit",
    );
    repo.sdd("merge").exits(0);
}
