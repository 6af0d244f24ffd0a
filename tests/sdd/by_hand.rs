//! A task that a person does: `next` and `submit`.

use std::path::Path;

use crate::kit::*;

const KEPT: &str = "refs/sdd/plan/task-1/by-hand-1";
const PASSED: &str = "submit --spec PASS --quality pass";

/// The worktree of the task that `next` hands out.
#[track_caller]
fn take(repo: &Repo) -> String {
    repo.sdd("next plan.md --yes --json").exits(0).json()["worktree"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn without_agents(plan: &str) -> Repo {
    let repo = Repo::new(plan);
    repo.write(".sdd.toml", "check = 'true'").commit();
    repo
}

#[test]
fn a_person_gets_one_task_and_meets_the_same_gates() {
    let repo = Repo::new(&plan([
        task_with(1, "", &["t1.txt"], "Verify: `grep good t1.txt`"),
        task(2),
    ]));
    let before = repo.checkout();
    assert!(repo.sdd("next plan.md --json").exits(3).json()["task"].is_null());
    let handed = repo.sdd("next plan.md --yes --json").exits(0).json();
    let dir = handed["worktree"].as_str().unwrap();
    let brief = handed["brief"].as_str().unwrap();
    assert!(
        brief.contains("part-1")
            && !brief.contains("part-2")
            && dir.contains("/.local/share/git-sdd/")
    );

    repo.sh(&format!(
        "cd {dir} && echo bad >t1.txt && echo x >stray.txt"
    ));
    repo.sdd("next").exits(0).says(dir).says("part-1");
    repo.sdd("submit")
        .exits(3)
        .says("stray.txt is outside")
        .says("--extra stray.txt");
    repo.sh(&format!("rm {dir}/stray.txt"));
    let refused = repo.sdd("submit --json").exits(3).json();
    assert!(
        refused["findings"][0]
            .as_str()
            .unwrap()
            .contains("grep good t1.txt")
            && refused["commit"].is_null()
    );
    repo.script(
        "quality-reviewer",
        &[
            "review NEEDS_REVISION '[major] t1.txt:1: too terse'",
            "review PASS",
        ],
    );
    repo.try_sh(&format!("cd {dir} && echo good >t1.txt && git sdd submit"))
        .exits(3)
        .says("too terse");
    repo.sdd(PASSED).exits(2).says("Leave out --spec");
    repo.try_sh(&format!("cd {dir} && echo more >>t1.txt && git sdd submit"))
        .exits(0)
        .says("This directory is gone");

    assert_eq!(
        (repo.landed(), repo.file("t1.txt").unwrap()),
        (vec!["1".into()], "good\nmore\n".into())
    );
    assert_eq!(repo.trailers("Sdd-Agent"), ["by hand"]);
    assert_eq!(repo.status()["tasks"][0]["attempts"], 4);
    assert_eq!(
        repo.sh("git rev-parse sdd/plan/task-1"),
        repo.sh("git rev-parse sdd/plan/main")
    );
    assert!(repo.calls("implementer").is_empty() && !Path::new(dir).exists());
    assert_eq!(
        (repo.checkout(), repo.sh("git worktree list | wc -l")),
        (before, "1".into())
    );
    assert_eq!(
        repo.sh(&format!("cat {}/t1.txt", take(&repo))),
        "good\nmore"
    );
}

#[test]
fn the_worktrees_own_configuration_has_no_say() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'test ! -e t1.txt'").commit();
    let dir = take(&repo);
    let submit = format!("cd {dir} && touch t1.txt && git sdd submit --yes");
    repo.try_sh(&submit).exits(3).says("test ! -e t1.txt");
    repo.try_sh(&format!("echo 'check = []' >{dir}/.sdd.toml && {submit}"))
        .exits(3)
        .says(".sdd.toml is outside");
    assert!(repo.landed().is_empty());
}

#[test]
fn all_that_a_person_wrote_outlives_the_worktree() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("copy = ['.env']")
        .write(".gitignore", "*.log\n.env\nnode_modules\n")
        .write(".env", "A=1")
        .commit();
    let dir = take(&repo);
    repo.sh(&format!(
        "cd {dir} && test -f .env && echo draft >t1.txt && git add t1.txt && git commit -qm Draft \
         && echo 1 >t1.txt &&
         mkdir node_modules && touch node_modules/cache && echo thoughts >notes.log"
    ));
    repo.sdd("submit").exits(0).says(KEPT);
    assert_eq!(
        repo.sh(&format!("git ls-tree -r --name-only {KEPT} | xargs")),
        ".gitignore .sdd.toml README notes.log t1.txt"
    );
    assert_eq!(
        repo.sh(&format!("git show {KEPT}:notes.log {KEPT}^:t1.txt")),
        "thoughts\ndraft"
    );
    assert!(repo.file("notes.log").is_none());
}

#[test]
fn a_repository_in_the_worktree_is_moved_aside_and_not_deleted() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write(".gitignore", "scratch\n").commit();
    let dir = take(&repo);
    repo.sh(&format!(
        "cd {dir} && echo 1 >t1.txt && git init -q scratch && echo mine >scratch/idea"
    ));
    repo.sdd("submit").exits(0).says("another repository");
    assert_eq!(
        repo.sh(&format!("cat $(dirname {dir})/kept-*/scratch/idea")),
        "mine"
    );
}

#[test]
fn no_agent_takes_a_task_that_is_out_until_it_is_given_back() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), task(3)]));
    let dir = take(&repo);
    repo.sh(&format!("echo unfinished >{dir}/t1.txt"));
    repo.run()
        .exits(3)
        .says("Out with a person")
        .says(&dir)
        .says("--give-back");
    assert_eq!(
        (repo.landed(), repo.calls("implementer-1").len()),
        (vec!["2".into()], 0)
    );
    repo.sdd("next --give-back").exits(0).says(KEPT);
    assert_eq!(repo.sh(&format!("git show {KEPT}:t1.txt")), "unfinished");
    repo.sdd("submit").exits(2).says("no task is out");
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["2", "1", "3"]);
    assert_eq!(repo.sdd("next --json").exits(0).json()["state"], "done");
}

#[test]
fn with_no_reviewer_the_persons_verdicts_hold_for_one_tree() {
    let repo = without_agents(&plan([task(1)]));
    let dir = take(&repo);
    let write = |text: &str| repo.sh(&format!("echo {text} >{dir}/t1.txt"));
    write("first");
    repo.sdd(PASSED)
        .exits(3)
        .says("not taken")
        .says("Nothing is missing")
        .says("Security");
    repo.sdd("submit --spec NEEDS_REVISION")
        .exits(2)
        .says("FINDING");
    repo.sdd("submit --spec 'NEEDS_REVISION: t1.txt:1: wrong word'")
        .exits(3)
        .says("[major] t1.txt:1: wrong word");
    write("second");
    repo.sdd("submit -m 'A doubt' --status done-with-concerns")
        .exits(3);
    let due = repo.sdd("submit --spec PASS --json").exits(3).json()["verdicts_due"].clone();
    assert_eq!(
        (due.as_array().unwrap().len(), &due[0]["flag"]),
        (1, &"--quality".into())
    );
    write("third");
    repo.sdd("submit --quality PASS -m 'A doubt' --status DONE_WITH_CONCERNS")
        .exits(3)
        .says("Nothing is missing");
    assert!(repo.landed().is_empty());
    repo.sdd(PASSED).exits(0).says("self-review");
    assert_eq!(repo.file("t1.txt").unwrap(), "third\n");
    let marked = ["spec", "quality"]
        .map(|role| format!("{role}-reviewer PASS [self-review — confirmation bias risk]"));
    assert_eq!(
        (repo.trailers("Sdd-Review"), repo.trailers("Sdd-Concern")),
        (marked.into(), vec!["A doubt".into()])
    );
}

#[test]
fn reviewer_none_stays_none() {
    let repo = without_agents(&plan([task(1)]));
    repo.write(".sdd.toml", "reviewer = 'none'");
    repo.sh(&format!("echo 1 >{}/t1.txt && git sdd submit", take(&repo)));
    assert_eq!(repo.trailers("Sdd-Review"), ["none"]);
}

#[test]
fn an_extra_file_is_the_reviewers_to_grant_or_else_the_users() {
    for (repo, has_reviewer) in [
        (Repo::new(&plan([task(1)])), true),
        (without_agents(&plan([task(1)])), false),
    ] {
        repo.sh(&format!(
            "cd {} && echo 1 >t1.txt && echo x >more.txt",
            take(&repo)
        ));
        repo.sdd("submit --extra more.txt").exits(2).says("-m TEXT");
        let asked = repo.sdd("submit --extra ./more.txt -m 'It is needed'");
        if !has_reviewer {
            assert_eq!((asked.code, repo.questions()), (3, vec!["scope".into()]));
            repo.sdd("answer grant").exits(0).says("git sdd submit");
            repo.sdd("submit").exits(3).says("--spec VERDICT");
            repo.sdd(PASSED).exits(0);
        }
        assert_eq!(
            repo.trailers("Sdd-Concern"),
            ["granted paths outside its scope: more.txt (It is needed)"]
        );
    }
}

#[test]
fn a_person_has_the_statuses_of_an_agent() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    let dir = take(&repo);
    repo.script("explorer", &["answer FOUND 'port 8080'"]);
    repo.sdd("submit --status NEEDS_CONTEXT -m 'Which port?'")
        .exits(3)
        .says("port 8080");
    repo.sdd("submit --status BLOCKED -m 'No key'")
        .exits(3)
        .says("No key")
        .says("Whoever has the task goes on");
    assert_eq!(repo.statuses(), ["BLOCKED", "PENDING"]);
    repo.sh(&format!("echo 1 >{dir}/t1.txt && git sdd submit"));
    assert_eq!(
        (repo.statuses(), repo.questions().len()),
        (vec!["DONE".into(), "PENDING".into()], 0)
    );

    let dir = take(&repo);
    repo.try_sh(&format!(
        "echo half >{dir}/t2.txt && git sdd submit --status BLOCKED -m Stuck"
    ))
    .exits(3);
    repo.sh("git sdd answer skip && git sdd run");
    assert!(!Path::new(&dir).exists() && repo.calls("implementer").is_empty());
    assert_eq!(
        repo.sh("git show refs/sdd/plan/task-2/by-hand-1:t2.txt"),
        "half"
    );
}

#[test]
fn a_red_project_is_a_question_before_any_task_is_handed_out() {
    let repo = without_agents(&plan([task(1)]));
    repo.write(".sdd.toml", "check = 'false'");
    assert_eq!(
        repo.sdd("next plan.md --yes --json").exits(3).json()["questions"][0]["kind"],
        "red"
    );
    assert_eq!(repo.sh("git worktree list | wc -l"), "1");
    repo.sh("git sdd answer continue && git sdd next");
}

#[test]
fn a_person_goes_on_from_an_agent_that_was_rejected_or_ran_dry() {
    let checked = plan([task_with(1, "", &["t1.txt"], "Verify: `grep good t1.txt`")]);
    for (script, code) in [("work; finish", 3), ("work; exit 75", 4)] {
        let repo = Repo::new(&checked);
        repo.configure("revisions = 0")
            .script("implementer", &[script])
            .run()
            .exits(code);
        repo.sh(&format!(
            "echo good >>{}/t1.txt && git sdd submit",
            take(&repo)
        ));
        assert_eq!(
            (
                repo.file("t1.txt").unwrap(),
                repo.calls("implementer").len()
            ),
            ("1\ngood\n".into(), 1)
        );
        assert_eq!(repo.status()["state"], "done");
    }
}

#[test]
fn work_that_waited_for_a_reviewers_capacity_lands_on_the_next_submit() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("spec-reviewer", &["exit 75", "review PASS"]);
    repo.try_sh(&format!("echo 1 >{}/t1.txt && git sdd submit", take(&repo)))
        .exits(4);
    repo.sdd("submit").exits(0);
    assert_eq!(
        (
            repo.calls("spec-reviewer").len(),
            repo.calls("quality-reviewer").len()
        ),
        (2, 1)
    );
}

#[test]
fn a_conflict_is_mended_by_merging_the_run_branch_in() {
    let repo = Repo::new(&plan([task_with(1, "", &["README"], "")]));
    let dir = take(&repo);
    repo.sh(
        "git switch -q sdd/plan/main && echo theirs >README && touch other && git add other && \
         git commit -qam Theirs && git switch -q main",
    );
    repo.try_sh(&format!("echo ours >{dir}/README && git sdd submit"))
        .exits(3)
        .says("git merge sdd/plan/main");
    repo.try_sh(&format!(
        "cd {dir} && git commit -qam WIP && git merge sdd/plan/main"
    ))
    .exits(1);
    repo.sh(&format!("echo both >{dir}/README && git sdd submit"));
    assert_eq!(
        repo.sh("git show --format= --name-only sdd/plan/main"),
        "README"
    );
    assert_eq!(repo.file("README").unwrap(), "both\n");
}

#[test]
fn a_deleted_worktree_is_made_again_and_its_commits_are_kept() {
    let repo = Repo::new(&plan([task(1)]));
    let dir = take(&repo);
    repo.sh(&format!(
        "cd {dir} && echo mine >t1.txt && git add . && git commit -qm Mine && rm -rf {dir}"
    ));
    repo.sdd("submit").exits(2).says("git sdd next");
    assert_eq!(
        repo.sh(&format!(
            "cat {}/README; git show {KEPT}:t1.txt",
            take(&repo)
        )),
        "A sample.\nmine"
    );
}

#[test]
fn next_shows_nothing_of_later_tasks() {
    let shown = Repo::new(&plan([task(1), task(2)]))
        .sdd("next plan.md --yes")
        .exits(0);
    assert!(
        shown.stdout.starts_with("# Task 1") && !format!("{shown:?}").contains("t2.txt"),
        "{shown:?}"
    );
}

#[test]
fn clean_spares_a_worktree_with_ignored_notes_or_a_shell_in_it() {
    let repo = Repo::new(&plan([task(1)]));
    let dir = take(repo.write(".gitignore", "*.log").commit());
    repo.try_sh(&format!("cd {dir} && git sdd clean --force"))
        .exits(2)
        .says("your own checkout");
    repo.try_sh(&format!("echo thoughts >{dir}/notes.log && git sdd clean"))
        .exits(1)
        .says("your work on task 1");
}

#[test]
fn a_check_that_a_person_calls_wrong_can_be_waived() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `grep never t1.txt`",
    )]));
    repo.try_sh(&format!(
        "echo 1 >{}/t1.txt && git sdd submit --wrong-check 'A typo'",
        take(&repo)
    ))
    .exits(3)
    .says("A typo");
    repo.sh("git sdd answer waive && git sdd submit");
    assert_eq!(repo.trailers("Sdd-Waived"), ["check: grep never t1.txt"]);
}

#[test]
fn a_later_task_is_left_out_even_where_this_one_names_it() {
    let repo = Repo::new(&plan([
        task_with(1, "", &["t1.txt"], "Leave the rest to Task 2."),
        task(2),
    ]));
    assert!(
        !repo
            .sdd("next plan.md --yes --json")
            .exits(0)
            .stdout
            .contains("part-2")
    );
}
