//! Tasks side by side: groups, the line of candidates, lookahead and inference.

use crate::kit::*;

#[test]
fn a_group_runs_together_and_each_candidate_is_checked_once() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), grouped(3), task(4)]));
    repo.configure(
        "check = 'mkdir $ROOT/suite && git rev-parse HEAD^{tree} >>$ROOT/trees && rmdir \
         $ROOT/suite'",
    );
    repo.script(
        "implementer",
        &["mark at$SDD_TASK; await at1; await at2; await at3; work; finish"],
    );
    repo.script(
        "implementer-4",
        &["cat t1.txt t2.txt t3.txt >t4.txt; finish"],
    )
    .run()
    .exits(0);
    assert_eq!(repo.file("t4.txt").unwrap(), "1\n2\n3\n");
    assert_eq!(
        repo.sh("cat $ROOT/trees"),
        repo.sh("git log --reverse --format=%T sdd/plan/main")
    );
}

#[test]
fn a_free_slot_takes_the_next_task() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), grouped(3)]));
    repo.script("implementer-1", &["await last; work; finish"])
        .script("quality-reviewer-3", &["mark last; review PASS"]);
    repo.sdd("run plan.md --yes --jobs 2").exits(0);
    assert_eq!(repo.landed(), ["2", "3", "1"]);
}

#[test]
fn neighbours_that_can_overlap_run_in_order_with_a_notice() {
    let repo = Repo::new(&plan([
        task_with(1, GROUP, &["lib/*.txt"], ""),
        task_with(2, GROUP, &["lib/a.txt"], ""),
    ]));
    repo.script(
        "implementer",
        &["mkdir -p lib; echo $SDD_TASK >>lib/a.txt; finish"],
    )
    .run()
    .exits(0)
    .says("lib/a.txt");
    assert_eq!(
        (
            repo.file("lib/a.txt").unwrap(),
            repo.calls("implementer").len()
        ),
        ("1\n2\n".into(), 2)
    );
}

#[test]
fn tasks_that_fail_only_together_do_not_both_land() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.configure("check = '! test -f t1.txt -a -f t2.txt'")
        .run()
        .exits(3);
    assert_eq!(repo.landed().len(), 1);
}

#[test]
fn a_conflict_is_a_revision_on_the_new_tip() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.configure("allow = ['README']").script(
        "implementer-1",
        &["await begun; echo one >README; work; finish"],
    );
    repo.script("quality-reviewer-1", &["mark reviewed; review PASS"]);
    repo.script(
        "implementer-2",
        &[
            "mark begun; await reviewed; echo two >README; work; finish",
            "echo two >>README; work; finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!(repo.file("README").unwrap(), "one\ntwo\n");
    assert!(repo.calls("implementer-2")[1].brief.contains("+two"));
}

#[test]
fn a_failure_behind_a_candidate_that_drops_out_costs_no_revision() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.configure(
        "revisions = 0\ncheck = 'if [ -f t1.txt -a -f t2.txt ]; then touch $ROOT/clashed; exit 1; \
         fi'",
    );
    repo.script("implementer-2", &["await queued; work; finish"]);
    repo.script(
        "spec-reviewer-1",
        &["mark queued; await clashed; review NEEDS_REVISION '[major] no'"],
    )
    .run()
    .exits(3);
    assert_eq!(
        (repo.statuses(), repo.calls("implementer-2").len()),
        (vec!["REJECTED".into(), "DONE".into()], 1)
    );
}

#[test]
fn lookahead_starts_on_the_candidate_and_carries_the_work_when_it_is_revised() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer-1",
        &["echo old >t1.txt; finish", "echo new >t1.txt; finish"],
    );
    repo.script("implementer-2", &["cp t1.txt t2.txt; mark ahead; finish"]);
    repo.script(
        "spec-reviewer-1",
        &[
            "await ahead; review NEEDS_REVISION '[major] again'",
            "review PASS",
        ],
    );
    repo.sdd("run plan.md --yes --lookahead").exits(0);
    assert_eq!(
        (repo.landed(), repo.calls("implementer-2").len()),
        (vec!["1".into(), "2".into()], 1)
    );
    assert_eq!(
        (repo.file("t1.txt").unwrap(), repo.file("t2.txt").unwrap()),
        ("new\n".into(), "old\n".into())
    );
}

#[test]
fn lookahead_redoes_work_that_no_longer_passes_and_uses_no_revision() {
    let repo = Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Verify: `cmp t1.txt t2.txt`"),
    ]));
    repo.script(
        "implementer-1",
        &["echo old >t1.txt; finish", "echo new >t1.txt; finish"],
    );
    repo.script("implementer-2", &["cp t1.txt t2.txt; mark ahead; finish"]);
    repo.script(
        "spec-reviewer-1",
        &[
            "await ahead; review NEEDS_REVISION '[major] again'",
            "review PASS",
        ],
    );
    repo.sdd("run plan.md --yes --lookahead").exits(0);
    assert_eq!(repo.file("t2.txt").unwrap(), "new\n");
    assert_eq!(
        repo.calls("implementer-2")
            .iter()
            .map(|call| &call.attempt[..])
            .collect::<Vec<_>>(),
        ["1", "1"]
    );
}

#[test]
fn lookahead_never_lands_a_task_without_its_predecessor() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("revisions = 0")
        .script("quality-reviewer-2", &["mark ahead; review PASS"]);
    repo.script(
        "spec-reviewer-1",
        &["await ahead; review NEEDS_REVISION '[major] no'"],
    );
    repo.sdd("run plan.md --yes --lookahead").exits(3);
    assert_eq!(repo.statuses(), ["REJECTED", "PENDING"]);
    repo.sdd("answer skip").exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(
        (
            repo.landed(),
            repo.file("t1.txt"),
            repo.calls("implementer-2").len()
        ),
        (vec!["2".into()], None, 1)
    );
}

#[test]
fn a_task_that_inference_started_too_early_waits_and_runs_again_for_free() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("revisions = 0")
        .script("implementer-1", &["await tried; work; finish"]);
    repo.script(
        "implementer-2",
        &[
            "mark tried; report NEEDS_CONTEXT 'question: Where is it?'",
            "cp t1.txt t2.txt; finish",
        ],
    );
    repo.sdd("run plan.md --yes --parallel infer").exits(0);
    assert_eq!(
        (repo.file("t2.txt").unwrap(), repo.calls("explorer").len()),
        ("1\n".into(), 0)
    );
}

#[test]
fn a_part_of_a_plan_runs_only_once_its_dependencies_have_landed() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.sdd("run plan.md --yes --task 2")
        .exits(2)
        .says("task 1");
    assert!(!repo.dir.join(".git/sdd").exists());
    repo.sdd("run plan.md --yes --next").exits(0);
    assert_eq!(repo.status()["state"], "paused");
    repo.sdd("run 2").exits(0);
    assert_eq!(repo.landed(), ["1", "2"]);
    repo.sdd("continue").exits(0);
    assert_eq!(repo.status()["state"], "done");
}

#[test]
fn a_task_that_the_plan_marks_done_is_not_run_and_keeps_the_order() {
    let repo = Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Status: DONE"),
        task(3),
    ]));
    repo.script("implementer-3", &["cp t1.txt t3.txt; finish"])
        .run()
        .exits(0);
    assert_eq!(
        (repo.landed(), repo.statuses()),
        (vec!["1".into(), "3".into()], vec!["DONE".into(); 3])
    );
}

#[test]
fn the_slots_of_a_group_are_set_up_while_the_task_before_it_is_at_work() {
    let repo = Repo::new(&plan([task(1), grouped(2), grouped(3)]));
    repo.configure(
        "setup = 'pwd >>$ROOT/setups; sort -uo $ROOT/setups $ROOT/setups; [ $(wc -l \
         <$ROOT/setups) -lt 2 ] || touch $ROOT/both'",
    );
    repo.script(
        "implementer-1",
        &["await both; test -e $ROOT/both && work; finish"],
    )
    .run()
    .exits(0);
    assert_eq!(repo.sh("wc -l <$ROOT/setups"), "2");
}

#[test]
fn a_slow_review_does_not_idle_the_other_seats() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), grouped(3)]));
    repo.script("implementer-2", &["await first; work; finish"])
        .script("implementer-3", &["mark last; work; finish"]);
    repo.script(
        "spec-reviewer-1",
        &["mark first; await last; test -e $ROOT/last && review PASS"],
    );
    repo.sdd("run plan.md --yes --jobs 2").exits(0);
    assert_eq!(
        (repo.landed().len(), repo.calls("spec-reviewer-1").len()),
        (3, 1)
    );
}

#[test]
fn lookahead_asks_about_a_task_whose_named_dependency_was_skipped() {
    let repo = Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Depends on: Task 1"),
    ]));
    repo.configure("revisions = 0")
        .script("quality-reviewer-2", &["mark ahead; review PASS"]);
    repo.script(
        "spec-reviewer-1",
        &["await ahead; review NEEDS_REVISION '[major] no'"],
    );
    repo.sdd("run plan.md --yes --lookahead").exits(3);
    repo.sdd("answer skip").exits(0);
    repo.sdd("run --task 2").exits(2).says("depends on task 1");
    repo.sdd("run").exits(3);
    assert_eq!(repo.statuses(), ["SKIPPED", "BLOCKED"]);
}

#[test]
fn lookahead_lands_nothing_past_the_limit_of_concerns() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("concern_limit = 1").script(
        "implementer",
        &["work; report DONE_WITH_CONCERNS 'concerns:\n  - x'"],
    );
    repo.script("quality-reviewer-2", &["mark ahead; review PASS"])
        .script("spec-reviewer-1", &["await ahead; review PASS"]);
    repo.sdd("run plan.md --yes --lookahead").exits(3);
    assert_eq!(
        (repo.landed(), repo.questions()),
        (vec!["1".into()], vec!["concerns".into()])
    );
}

#[test]
fn a_blocker_for_the_user_stops_an_inferred_run_too() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.configure("jobs = 2\nnotify = 'touch $ROOT/asked'")
        .script("implementer-1", &["await asked; work; finish"]);
    repo.script(
        "implementer-2",
        &["report BLOCKED 'blocker: no key\nrequired_action: Add it'"],
    );
    repo.sdd("run plan.md --yes --parallel infer").exits(3);
    assert_eq!(repo.statuses(), ["DONE", "BLOCKED", "PENDING"]);
}
