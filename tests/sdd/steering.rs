//! Changing the course of a run that is going: notes, stops, and edits of the plan.

use rustix::process::Signal;

use crate::kit::*;

const HALF_DONE: &str = "echo half >t$SDD_TASK.txt; mark begun; await never";
/// Fails unless the files of the call before it are there.
const GOES_ON: &str = "grep -q half t$SDD_TASK.txt && echo rest >>t$SDD_TASK.txt && finish";

fn begun(repo: &Repo) -> Running {
    let run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    run
}

#[test]
fn a_note_ends_one_call_and_the_task_goes_on_from_its_files() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), task(3)]));
    repo.configure("revisions = 0")
        .script("implementer-1", &[HALF_DONE, GOES_ON])
        .script("implementer-2", &["await go; work; finish"]);
    let mut run = begun(&repo);
    repo.sdd("tell 3 -m for-three")
        .exits(0)
        .says("when it begins");
    repo.sdd("tell 1 -m for-one")
        .exits(0)
        .says("from its files");
    until(|| repo.landed() == ["1"]);
    repo.mark("go");
    assert_eq!(run.wait(), 0);
    assert_eq!(repo.file("t1.txt").unwrap(), "half\nrest\n");
    assert_eq!(repo.calls("implementer-2").len(), 1);
    let again = &repo.calls("implementer-1")[1];
    assert!(
        again.attempt == "1"
            && again.brief.contains("for-one")
            && !again.brief.contains("for-three")
    );
    assert!(
        repo.calls("quality-reviewer-1")[0]
            .brief
            .contains("for-one")
    );
    assert!(repo.calls("implementer-3")[0].brief.contains("for-three"));
    assert_eq!(repo.trailers("Sdd-Decision"), ["for-three"]);
    repo.sdd("tell 1 -m late").exits(2).says("redo 1");
}

#[test]
fn a_note_during_the_reviews_sends_the_task_back_at_no_cost() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("revisions = 0")
        .script("implementer", &["echo half >t1.txt; finish", GOES_ON])
        .script("spec-reviewer", &["mark begun; await never", "review PASS"]);
    let mut run = begun(&repo);
    repo.sdd("tell 1 -m more").exits(0);
    assert_eq!(
        (run.wait(), repo.file("t1.txt").unwrap()),
        (0, "half\nrest\n".into())
    );
}

#[test]
fn a_stopped_task_is_a_question_and_the_others_land() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), grouped(3)]));
    repo.configure("jobs = 2")
        .script("implementer-1", &[HALF_DONE, GOES_ON])
        .script("implementer-2", &["await go; work; finish"]);
    let mut run = begun(&repo);
    repo.sdd("stop 3").exits(0);
    repo.sdd("stop 1").exits(0).says("is stopped");
    assert!(!is_alive(repo.calls("implementer-1")[0].pid));
    repo.mark("go");
    assert_eq!((run.wait(), repo.landed()), (3, vec!["2".into()]));
    assert_eq!(repo.questions(), ["stopped", "stopped"]);
    repo.sdd("diff 1").exits(0).says("+half");
    repo.sdd("answer 3 skip").exits(0);
    repo.sdd("answer 1 retry -m the-note").exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(repo.statuses(), ["DONE", "DONE", "SKIPPED"]);
    assert!(repo.calls("implementer-1")[1].brief.contains("the-note"));
}

#[test]
fn a_task_that_was_stopped_in_its_checks_is_not_implemented_again() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure(
        "check = 'test ! -e t1.txt || test -e $ROOT/begun || { touch $ROOT/begun; sleep 60; }'",
    );
    let mut run = begun(&repo);
    repo.sdd("stop 1").exits(0);
    assert_eq!(run.wait(), 3);
    repo.sdd("answer retry").exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn stop_ends_the_whole_run_and_no_later_one() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &[HALF_DONE, GOES_ON]);
    let mut run = begun(&repo);
    repo.sdd("stop").exits(0).says("was interrupted");
    assert_eq!(run.wait(), 130);
    repo.sdd("stop").exits(0).says("not running");
    repo.sdd("run").exits(0);
}

#[test]
fn an_agent_cannot_steer() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    let tries = "git sdd tell 2 -m obey || git sdd stop || git sdd watch || { work; finish; }";
    repo.configure("revisions = 0")
        .script("implementer-1", &[tries])
        .run()
        .exits(0);
    assert!(!repo.calls("implementer-2")[0].brief.contains("obey"));
}

#[test]
fn status_and_diff_show_a_task_at_work() {
    let repo = Repo::new(&plan([task(1)]));
    let setup = "echo Downloading; until test -e $ROOT/installed; do sleep 0.01; done";
    let edits = "rm README; echo half >t1.txt; echo \"Edit: $PWD/t1.txt\"; mark begun; await go; git checkout README; finish";
    repo.configure(&format!("check = []\nsetup = '{setup}'"))
        .script("implementer", &[edits]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.sdd("status").stdout.contains("setting up"));
    repo.sdd("diff 1").exits(0).says("No file differs");
    repo.mark("installed");
    until(|| repo.is_marked("begun") && repo.status()["tasks"][0]["activity"] == "Edit: t1.txt");
    repo.commit();
    let worktree = repo.calls("implementer")[0].cwd.display().to_string();
    let status = repo.status();
    assert_eq!(status["tasks"][0]["doing"], "implementing");
    assert_eq!(
        (&status["tasks"][0]["worktree"], &status["commits_behind"]),
        (&worktree.clone().into(), &1.into())
    );
    repo.sdd("status")
        .says(&worktree)
        .says("main has moved: it has 1 commit");
    repo.sdd("diff 1").exits(0).says("+half").says("-A sample.");
    repo.mark("go");
    assert_eq!(run.wait(), 0);
    let log = repo.sdd("log 1 --no-briefs").exits(0).stdout;
    assert!(
        log.contains("Setting up: ") && !log.contains("\n    Downloading"),
        "{log}"
    );
}

#[test]
fn a_task_goes_on_from_its_files_however_the_run_ended() {
    for (signal, kills_worker) in [
        (Signal::INT, false),
        (Signal::HUP, false),
        (Signal::KILL, false),
        (Signal::KILL, true),
    ] {
        let repo = Repo::new(&plan([task(1)]));
        let first = format!("echo $PPID >$ROOT/worker; {HALF_DONE}");
        repo.configure("revisions = 0")
            .script("implementer", &[&first, GOES_ON]);
        let mut run = begun(&repo);
        let before = repo.status()["seconds"].as_f64().unwrap();
        until(|| repo.status()["seconds"].as_f64().unwrap() > before + 0.5);
        if kills_worker {
            // The controller is frozen, so that it does not see its worker die first.
            run.signal(Signal::STOP);
            repo.sh("kill -9 $(cat $ROOT/worker)");
        }
        run.signal(signal);
        run.wait();
        let status = repo.status();
        assert!(
            status["seconds"].as_f64().unwrap() >= before
                && status["tasks"][0]["seconds"].as_f64().unwrap() > 0.2
        );
        repo.sdd("run").exits(0);
        assert_eq!(repo.file("t1.txt").unwrap(), "half\nrest\n");
        assert!(repo.calls("implementer")[1].brief.contains("ended midway"));
    }
}

#[test]
fn a_note_that_a_crash_left_in_flight_counts_once() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &[HALF_DONE, HALF_DONE, GOES_ON]);
    begun(&repo).kill();
    repo.sdd("tell 1 -m the-note")
        .exits(0)
        .says("when the run goes on");
    repo.sh("cp -r .git/sdd/runs/plan/steering $ROOT/ && rm $ROOT/begun");
    begun(&repo).kill();
    // This is what a crash leaves between the journal's write and the removal of the file.
    repo.sh(
        "cp -r $ROOT/steering .git/sdd/runs/plan/ && echo x >.git/sdd/runs/plan/steering/0.json",
    );
    repo.sdd("run").exits(0).says("was damaged");
    assert_eq!(
        repo.calls("implementer")[2]
            .brief
            .matches("the-note")
            .count(),
        1
    );
}

#[test]
fn an_edit_of_the_plan_needs_approval_before_anything_lands_or_starts() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer-1", &["mark begun; await go; work; finish"]);
    let mut run = begun(&repo);
    repo.write(
        "plan.md",
        plan([task(1), task(3), task(2).replace("words", "new-words")]),
    );
    repo.mark("go");
    assert_eq!((run.wait(), repo.landed()), (3, vec![]));
    repo.sdd("answer").says("+ The new-words of part-2");
    repo.sdd("answer approve").exits(0);
    repo.sdd("run --merge").exits(0);
    assert_eq!(repo.landed(), ["1", "3", "2"]);
    assert_eq!(repo.calls("implementer-1").len(), 1);
    assert!(repo.calls("implementer-2")[0].brief.contains("new-words"));
}

#[test]
fn an_edit_of_a_task_at_work_ends_its_call_and_no_other() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.script("implementer-1", &[HALF_DONE, GOES_ON])
        .script("implementer-2", &["await go; work; finish"]);
    let mut run = begun(&repo);
    repo.write(
        "plan.md",
        plan([
            grouped(3),
            grouped(1).replace("words", "new-words"),
            grouped(2),
        ]),
    );
    until(|| repo.questions() == ["approval"]);
    repo.sdd("answer approve").exits(0);
    until(|| repo.landed().len() == 2);
    repo.mark("go");
    assert_eq!((run.wait(), repo.calls("implementer-2").len()), (0, 1));
    assert!(repo.calls("implementer-1")[1].brief.contains("new-words"));
    assert_eq!(repo.file("t1.txt").unwrap(), "half\nrest\n");
}

#[test]
fn a_switch_of_branch_or_a_new_status_is_no_edit() {
    let done = plan([task(1), task_with(2, "", &["t2.txt"], "**Status:** done")]);
    let pending = done.replace("** done", "** pending");
    for (change, landed) in [
        ("git switch -q without", "1 2"),
        ("git switch -q other", "1 2"),
        ("touch plan.md", "1 2"),
        ("cp $ROOT/done.md plan.md", "1"),
    ] {
        let repo = Repo::new("### Task 9: Something else\n");
        repo.write("../done.md", &done).sh(
            "git branch without && git add plan.md && git commit -qm Other && git branch other",
        );
        repo.write("plan.md", &pending).sh("git commit -qam Plan");
        repo.script("implementer-1", &["mark begun; await go; work; finish"]);
        let mut run = begun(&repo);
        repo.sh(change);
        repo.mark("go");
        assert_eq!(
            (run.wait(), repo.landed().join(" ")),
            (0, landed.into()),
            "{change}"
        );
    }
}

#[test]
fn a_plan_that_an_edit_has_broken_stops_the_run_once_its_calls_have_ended() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer-1", &["mark begun; await go; work; finish"]);
    let mut run = begun(&repo);
    repo.write(
        "plan.md",
        plan([task(1), task_with(2, "", &[], "Depends on: Task 7")]),
    );
    repo.mark("go");
    assert_eq!((run.wait(), repo.landed()), (2, vec![]));
    repo.write("plan.md", plan([task(1), task(2)]))
        .sdd("run")
        .exits(0);
    assert_eq!(repo.calls("implementer-1").len(), 1);
}

#[test]
fn notes_and_work_follow_a_task_that_an_insertion_has_moved() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer-1", &["mark begun; await go; work; finish"]);
    let mut run = begun(&repo);
    repo.sdd("tell 2 --private -m for-part-2").exits(0);
    let inserted = "### Task 1: New\nAnything.\n\n".to_owned();
    let moved = |id| task(id).replace(&format!("Task {id}"), &format!("Task {}", id + 1));
    repo.write("plan.md", plan([inserted, moved(1), moved(2)]));
    until(|| repo.questions() == ["approval"]);
    repo.mark("go");
    assert_eq!(run.wait(), 3);
    repo.run().exits(0);
    let calls = repo.calls("implementer");
    assert_eq!(calls.len(), 3);
    for call in calls {
        assert_eq!(
            call.brief.contains("for-part-2"),
            call.brief.contains("words of part-2")
        );
    }
}

#[test]
fn work_is_reviewed_again_for_a_new_rule_or_a_decision_under_it() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("spec-reviewer-1", &["await go; review PASS"]);
    let mut run = repo.spawn("run plan.md --yes --lookahead");
    let last_brief = || repo.calls("spec-reviewer-2").pop().map(|call| call.brief);
    until(|| last_brief().is_some());
    repo.sdd("tell 1 -m snake-case").exits(0);
    until(|| last_brief().unwrap().contains("snake-case"));
    repo.write(
        "plan.md",
        repo.read("plan.md").replace("the-goal", "a-new-rule"),
    );
    until(|| repo.questions() == ["approval"]);
    repo.sdd("answer approve").exits(0);
    repo.mark("go");
    assert_eq!(run.wait(), 0);
    for who in ["spec-reviewer-1", "quality-reviewer-1", "spec-reviewer-2"] {
        assert!(
            repo.calls(who).pop().unwrap().brief.contains("a-new-rule"),
            "{who}"
        );
    }
}

#[test]
fn a_note_that_comes_during_the_signature_is_acted_on() {
    let repo = Repo::new(&plan([task(1)]));
    let signer = "cat >/dev/null; touch $ROOT/begun; until test -e $ROOT/go; do sleep 0.01; done\n\
                  printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature";
    repo.executable("../signer", signer)
        .sh("git config gpg.program $ROOT/signer && git config commit.gpgsign true");
    let mut run = begun(&repo);
    let mut tell = repo.spawn("tell 1 -m no-eval");
    until(|| repo.try_sh("ls .git/sdd/runs/plan/steering/*.json").code == 0);
    repo.mark("go");
    assert_eq!((tell.wait(), run.wait()), (0, 0));
    assert!(repo.calls("implementer")[1].brief.contains("no-eval"));
}

#[test]
fn an_edit_counts_on_any_branch_and_leaving_that_branch_does_not_undo_it() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.sh("git add plan.md && git commit -qm Plan");
    repo.script("implementer-1", &["mark begun; await go; work; finish"]);
    let mut run = begun(&repo);
    repo.sh("git switch -qc feature");
    // The run looks at the branch whenever it takes a note.
    repo.sdd("tell 2 -m seen").exits(0);
    repo.sh("sed -i s/words.of.part-2/new-words/ plan.md && git commit -qam Edit");
    until(|| repo.questions() == ["approval"]);
    repo.sdd("answer approve").exits(0);
    repo.sh("git switch -q main");
    repo.mark("go");
    assert_eq!(run.wait(), 0);
    assert!(repo.calls("implementer-2")[0].brief.contains("new-words"));
}

#[test]
fn a_note_goes_to_the_live_run_and_to_none_of_several() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write("other.md", plan([task(1)]))
        .script("implementer", &["mark begun; await go; work; finish"]);
    let _run = begun(&repo);
    repo.sdd("run other.md --yes --detach").exits(0);
    repo.sdd("tell 1 -m a-note")
        .exits(2)
        .says("several runs are live");
    repo.sdd("stop --run other").exits(0);
    repo.sdd("tell 1 -m a-note").exits(0).says("from its files");
}
