//! No work is lost or landed twice: crashes, edits of the plan, and a user who works beside the
//! run.

use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;

use crate::kit::*;

const JOURNAL: &str = ".git/sdd/runs/plan/journal.jsonl";

/// Kills the controller at random instants until `kills` have hit, starting a new repository
/// whenever one is done.
fn survive_kills(kills: usize, seed: u8) {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut hits = 0;
    while hits < kills {
        let repo = Repo::new(&plan([
            task(1),
            grouped(2),
            grouped(3),
            grouped(4),
            task(5),
            task(6),
        ]));
        repo.configure("revisions = 0\ncheck = 'git rev-parse HEAD^{tree} >>$ROOT/checked'");
        let before = repo.checkout();
        let flags = if rng.random() { "--lookahead" } else { "" };
        let mut landed = Vec::new();
        let mut notes = Vec::new();
        while hits < kills {
            let mut run = repo.spawn(&format!("run plan.md --yes {flags}"));
            // The time is the subject here: it is what picks the instant.
            std::thread::sleep(Duration::from_micros(rng.random_range(0..250_000)));
            if let Some(status) = run.0.try_wait().unwrap() {
                assert!(status.success(), "{}", repo.sh("cat $ROOT/spawned.log"));
                break;
            }
            let note = format!("note-{hits}.");
            let mut tell = repo.spawn(&format!("tell {} -m {note}", landed.len() + 1));
            std::thread::sleep(Duration::from_micros(rng.random_range(0..40_000)));
            run.kill();
            notes.extend((tell.wait() == 0).then_some(note));
            hits += 1;
            assert!(repo.landed_so_far().starts_with(&landed));
            landed = repo.landed_so_far();
        }
        repo.run().exits(0);
        let mut landed = repo.landed();
        landed.sort();
        assert_eq!(landed, ["1", "2", "3", "4", "5", "6"]);
        assert_eq!(
            repo.sh("git show sdd/plan/main:t1.txt sdd/plan/main:t4.txt sdd/plan/main:t6.txt"),
            "1\n4\n6"
        );
        let said = repo.status()["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["decisions"].to_string())
            .collect::<String>();
        let journal = repo.read(JOURNAL);
        for note in notes {
            let taken = journal
                .lines()
                .filter(|it| it.contains("steered") && it.contains(&note));
            assert!(taken.count() == 1 && said.contains(&note), "{note}");
        }
        let checked = repo.sh("cat $ROOT/checked");
        assert!(
            repo.sh("git log --format=%T main..sdd/plan/main")
                .lines()
                .all(|tree| checked.contains(tree))
        );
        assert_eq!(repo.checkout(), before);
        assert_eq!(repo.sh("git worktree list | sed 1d"), "");
        repo.sh("git fsck --no-dangling");
    }
}

#[test]
fn a_run_survives_kills_at_random_instants() {
    survive_kills(25, 1);
}

#[test]
#[ignore = "takes minutes"]
fn a_run_survives_500_kills() {
    survive_kills(500, 2);
}

#[test]
fn an_interrupted_attempt_uses_no_revision_and_its_partial_work_is_kept() {
    for (signal, code) in [(Signal::KILL, -9), (Signal::INT, 130), (Signal::TERM, 143)] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.configure("revisions = 0").script(
            "implementer-2",
            &[
                "echo partial >t2.txt; mark begun; await never",
                "work; finish",
            ],
        );
        let mut run = repo.spawn("run plan.md --yes");
        until(|| repo.is_marked("begun"));
        run.signal(signal);
        assert_eq!(
            (run.wait(), &repo.status()["state"]),
            (code, &"interrupted".into())
        );
        repo.sdd("run").exits(0);
        assert_eq!(
            (repo.landed().len(), repo.calls("implementer-1").len()),
            (2, 1)
        );
        assert_eq!(repo.calls("implementer-2")[1].attempt, "1");
        let kept = repo.sh("for ref in $(git for-each-ref --format='%(refname)' \
                            refs/sdd/plan/task-2); do git show $ref:t2.txt; done");
        assert!(kept.contains("partial"), "{kept}");
    }
}

#[test]
fn a_call_that_finished_while_the_controller_was_dying_is_not_paid_for_again() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &["mark begun; await frozen; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    run.signal(Signal::STOP);
    repo.mark("frozen");
    until(|| {
        repo.try_sh("grep -qs edited .git/sdd/runs/plan/steps/*.json")
            .code
            == 0
    });
    run.kill();
    repo.sdd("run").exits(0);
    assert_eq!(
        (repo.landed().len(), repo.calls("implementer").len()),
        (1, 1)
    );
}

#[test]
fn a_journal_that_lost_its_tail_lands_nothing_twice() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.sdd("run plan.md --yes --next").exits(0);
    let journal = repo.read(JOURNAL);
    let torn = &journal[..journal.find(r#""event":"landed""#).unwrap()];
    repo.write(JOURNAL, [torn.as_bytes(), &[0; 64]].concat());
    assert_eq!(repo.statuses(), ["DONE", "PENDING"]);
    repo.sdd("run").exits(0);
    assert_eq!(
        (repo.landed(), repo.calls("implementer").len()),
        (vec!["1".into(), "2".into()], 2)
    );
}

#[test]
fn in_a_clone_the_checkpoints_say_what_is_done() {
    let mut repo = Repo::new(&plan([task(1), task(2)]));
    repo.sdd("run plan.md --yes --next").exits(0);
    repo.sh("git clone -q . ../clone && cp plan.md ../clone");
    repo.dir = repo.root.join("clone");
    assert_eq!(repo.statuses(), ["DONE", "PENDING"]);
    repo.run().exits(0);
    assert_eq!(
        (repo.landed(), repo.calls("implementer").len()),
        (vec!["1".into(), "2".into()], 2)
    );
}

#[test]
fn a_plan_that_was_merged_and_forgotten_is_still_done() {
    let repo = Repo::new(&plan([task(1)]));
    repo.run().exits(0);
    repo.sh("git merge -q sdd/plan/main && git branch -qD sdd/plan/main && rm -rf .git/sdd");
    repo.write("plan.md", plan([task(1), task(2)]))
        .run()
        .exits(0);
    assert_eq!(
        (repo.landed(), repo.calls("implementer").len()),
        (vec!["1".into(), "2".into()], 2)
    );
}

#[test]
fn an_edited_task_is_shown_asked_about_and_run_again_but_a_status_mark_is_no_edit() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer",
        &["echo $SDD_ATTEMPT$$ >>t$SDD_TASK.txt; finish"],
    )
    .run()
    .exits(0);
    repo.write(
        "plan.md",
        plan([
            task_with(1, "— DONE", &["t1.txt"], "Status: DONE"),
            task_with(2, "✅", &["t2.txt"], ""),
        ]),
    )
    .sdd("run plan.md")
    .exits(0);
    repo.write(
        "plan.md",
        plan([task(1), task_with(2, "", &["t2.txt"], "Also the-new-wish.")]),
    );
    repo.sdd("run plan.md").exits(3).says("the-new-wish");
    assert_eq!(repo.statuses(), ["DONE", "PENDING"]);
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1", "2", "2"]);
}

#[test]
fn a_second_controller_is_refused_and_another_run_is_not() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer-1", &["mark begun; await go; work; finish"])
        .write("other.md", plan([task(2)]));
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    assert_eq!(repo.status()["state"], "running");
    repo.run().exits(4).says("already live");
    repo.sdd("run other.md --yes").exits(0);
    repo.mark("go");
    assert_eq!(
        (run.wait(), repo.landed(), repo.landed_on("sdd/other/main")),
        (0, vec!["1".into()], vec!["2".into()])
    );
}

#[test]
fn the_users_commit_on_the_run_branch_becomes_the_tip_and_is_checked_with_the_task() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'ls >$ROOT/seen'")
        .commit()
        .script("implementer", &["mark begun; await go; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    repo.sh(
        "git switch -q sdd/plan/main && echo mine >mine && git add mine && git commit -qm Mine && \
         git switch -q main",
    );
    repo.mark("go");
    assert_eq!(run.wait(), 0);
    assert_eq!(
        repo.sh("git log --format=%s main..sdd/plan/main"),
        "Part 1\nMine"
    );
    assert_eq!(repo.sh("cat $ROOT/seen"), "README\nmine\nt1.txt");
}

#[test]
fn a_run_branch_that_is_checked_out_does_not_move() {
    let repo = Repo::new(&plan([task(1)]));
    repo.commit()
        .script("implementer", &["mark begun; await go; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    repo.sh("git switch -q sdd/plan/main");
    let before = repo.checkout();
    repo.mark("go");
    assert_eq!((run.wait(), repo.checkout()), (3, before));
    repo.sdd("run").exits(3).says("is checked out");
    repo.sh("git switch -q main");
    repo.sdd("run").exits(0);
    assert_eq!(repo.calls("").len(), 3);
}

#[test]
fn a_checkpoint_that_the_user_removed_is_run_again_but_a_deleted_branch_is_asked_about() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.run().exits(0);
    repo.sh("git branch -qf sdd/plan/main sdd/plan/main~");
    assert_eq!(repo.statuses(), ["DONE", "PENDING"]);
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1", "2"]);
    repo.sh("git branch -qD sdd/plan/main");
    repo.run().exits(3).says("git branch sdd/plan/main");
}

#[test]
fn a_journal_that_cannot_grow_stops_the_run_cleanly() {
    let repo = Repo::new(&plan((1..=8).map(task)));
    // A limit on the size of files is a full disk that needs no privileges.
    let stopped = repo
        .try_sh("trap '' XFSZ; ulimit -f 32; git-sdd run plan.md --yes")
        .exits(1)
        .says("Nothing is lost");
    assert!(!stopped.stderr.contains("panicked") && repo.landed().len() < 8);
    repo.sdd("run").exits(0);
    assert_eq!(repo.landed().len(), 8);
}

#[test]
fn the_records_are_the_owners_alone() {
    let repo = Repo::new(&plan([task(1)]));
    repo.run().exits(0);
    assert_eq!(
        repo.sh(
            "find .git/sdd .git/sdd/runs -prune -perm -004; find .git/sdd/runs -perm -004 -o \
             -perm -040"
        ),
        ""
    );
}

#[test]
fn a_journal_of_format_1_opens_whole() {
    let journal = include_str!("../../fixtures/journal/format-1.jsonl");
    let repo = Repo::new("");
    repo.write(JOURNAL, journal);
    let status = repo.status();
    assert_eq!(
        repo.statuses(),
        [
            "DONE_WITH_CONCERNS",
            "DONE",
            "DONE_WITH_CONCERNS",
            "SKIPPED",
            "REJECTED",
            "PENDING"
        ]
    );
    assert_eq!(
        (&status["state"], repo.questions()),
        (&"waiting".into(), vec!["revisions".into()])
    );
    assert_eq!(status["tasks"][1]["attempts"], 2);
    assert_eq!(status["tasks"][0]["concerns"][0], "a-worry");
    for line in journal.lines().skip(1) {
        serde_json::from_str::<git_sdd::run::JournalEntry>(line).unwrap();
    }
}

#[test]
fn a_landed_task_that_was_reworded_or_renumbered_may_need_no_change() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.run().exits(0);
    let edited = plan([
        task_with(1, "", &["t1.txt"], "A typo less."),
        task_with(2, "", &["t2.txt"], "A word more.").replace("Task 2", "Task 3"),
    ]);
    repo.write("plan.md", edited)
        .script("implementer", &["finish"])
        .run()
        .exits(0);
    assert!(
        repo.calls("implementer")[2..]
            .iter()
            .all(|call| call.brief.contains("has landed before"))
    );
    assert_eq!(repo.calls("implementer").len(), 4);
}

#[test]
fn a_commit_that_the_run_does_not_see_is_pointed_out() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.sdd("run plan.md --yes --next").exits(0);
    repo.write("fix", "")
        .commit()
        .sdd("run")
        .exits(0)
        .says("main has commits that the run does not see");
}
