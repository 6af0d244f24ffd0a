//! Every kind of question, and what each of its options does.

use crate::kit::*;

fn answer(repo: &Repo, kind: &str, answer: &str) -> Output {
    assert_eq!(repo.questions(), [kind]);
    repo.sdd(&format!("answer {answer}")).exits(0);
    repo.sdd("run")
}

const NEEDS_CONTEXT: &str = "report NEEDS_CONTEXT 'question: Which port?'";
const BLOCKED: &str = "report BLOCKED 'blocker: no key\nrequired_action: Add the key'";
const WORKS: &str = "work; finish";

#[test]
fn the_explorer_looks_twice_and_then_the_user_is_asked() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.script(
        "implementer-1",
        &[NEEDS_CONTEXT, NEEDS_CONTEXT, NEEDS_CONTEXT, WORKS],
    )
    .script("explorer", &["answer FOUND maybe-80"]);
    repo.run().exits(3).says("Which port?");
    assert_eq!(
        (repo.statuses(), repo.calls("explorer").len()),
        (vec!["NEEDS_CONTEXT".into(), "DONE".into()], 2)
    );
    answer(&repo, "context", "-m use-8080").exits(0);
    let last = repo.calls("implementer-1").pop().unwrap();
    assert!(
        last.brief.contains("maybe-80") && last.brief.contains("use-8080") && last.attempt == "1"
    );
}

#[test]
fn a_blocker_with_no_action_gets_one_try_a_tier_up() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &["report BLOCKED 'blocker: too hard'"])
        .run()
        .exits(3)
        .says("too hard");
    assert_eq!(
        repo.calls("")
            .iter()
            .map(|call| &call.model[..])
            .collect::<Vec<_>>(),
        ["medium", "large"]
    );
}

#[test]
fn blocked_lets_work_in_flight_land_and_starts_nothing() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), grouped(3)]));
    repo.configure("jobs = 2\nnotify = 'cat >>$ROOT/told; touch $ROOT/asked'");
    repo.script("implementer-1", &[BLOCKED, WORKS])
        .script("implementer-2", &["await asked; work; finish"])
        .run()
        .exits(3);
    assert_eq!(repo.statuses(), ["BLOCKED", "DONE", "PENDING"]);
    assert_eq!(
        repo.sh("cat $ROOT/told").matches("Add the key").count(),
        2,
        "once as the question, once at the end"
    );
    answer(&repo, "blocked", "retry -m it-is-there").exits(0);
    assert!(repo.calls("implementer-1")[1].brief.contains("it-is-there"));
}

#[test]
fn a_live_run_takes_an_answer_from_elsewhere() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.script(
        "implementer-1",
        &[NEEDS_CONTEXT, "mark answered; work; finish"],
    )
    .script("implementer-2", &["await answered; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| !repo.calls("explorer").is_empty() && !repo.questions().is_empty());
    repo.sdd("answer -m 8080").exits(0);
    assert_eq!((run.wait(), repo.landed().len()), (0, 2));
}

#[test]
fn skip_frees_a_follower_and_asks_about_a_dependent() {
    let repo = Repo::new(&plan([
        task(1),
        task(2),
        task_with(3, "", &["t3.txt"], "Depends on: Task 1"),
    ]));
    repo.script("implementer-1", &[BLOCKED]).run().exits(3);
    answer(&repo, "blocked", "skip").exits(3);
    assert_eq!(repo.statuses(), ["SKIPPED", "DONE", "BLOCKED"]);
    answer(&repo, "blocked", "retry").exits(0);
    assert_eq!(repo.landed(), ["2", "3"]);
}

#[test]
fn retry_goes_on_from_the_last_attempt_with_fresh_revisions() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `test $(wc -l <t1.txt) = 3`",
    )]));
    repo.configure("revisions = 1")
        .script("implementer", &["echo line >>t1.txt; finish"])
        .run()
        .exits(3);
    answer(&repo, "revisions", "retry -m one-more").exits(0);
    assert!(repo.calls("implementer")[2].brief.contains("one-more"));
    assert_eq!(repo.status()["tasks"][0]["attempts"], 3);
}

#[test]
fn accept_lands_what_is_in_scope_and_says_what_fails() {
    let repo = Repo::new(&plan([
        task_with(1, "", &["t1.txt"], "Verify: `false`"),
        task(2),
    ]));
    repo.configure("revisions = 0\ncheck = '[ ! -f t1.txt -o -f t2.txt ]'")
        .script("implementer-1", &["work; echo x >stray; finish"]);
    repo.run().exits(3);
    answer(&repo, "revisions", "accept").exits(0);
    let message = repo.sh("git log -1 --format=%B sdd/plan/main~");
    assert!(
        message.contains("Sdd-Waived: check: false") && message.contains("Sdd-Red: [ ! -f t1.txt"),
        "{message}"
    );
    assert_eq!(
        (repo.statuses(), repo.file("stray")),
        (vec!["DONE_WITH_CONCERNS".into(), "DONE".into()], None)
    );
}

#[test]
fn a_check_that_cannot_start_twice_is_a_question_and_can_be_waived() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `no-such-tool`",
    )]));
    repo.run().exits(3);
    answer(&repo, "check", "waive").exits(0);
    assert_eq!(
        (
            repo.calls("implementer").len(),
            repo.calls("spec-reviewer").len()
        ),
        (2, 1)
    );
    assert_eq!(
        (repo.trailers("Sdd-Waived"), repo.trailers("Sdd-Check")),
        (vec!["check: no-such-tool".into()], vec!["true".into()])
    );
}

#[test]
fn a_check_reported_as_wrong_is_run_again_on_retry_before_any_agent_is() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `test -f $ROOT/tool`",
    )]));
    repo.script(
        "implementer",
        &["work; report DONE 'wrong_check: the tool is missing'"],
    )
    .run()
    .exits(3)
    .says("the tool is missing");
    repo.mark("tool");
    answer(&repo, "check", "retry").exits(0);
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn with_no_reviewer_a_request_for_more_paths_is_a_question() {
    for (option, lands) in [("grant", true), ("deny", false)] {
        let repo = Repo::new(&plan([task(1)]));
        repo.configure("reviewer = 'none'");
        repo.script(
            "implementer",
            &[
                "work; echo x >more; report DONE 'extra_files:\n  - more: needed'",
                WORKS,
            ],
        )
        .run()
        .exits(3);
        answer(&repo, "scope", option).exits(0);
        assert_eq!(repo.file("more").is_some(), lands);
    }
}

#[test]
fn no_verdict_is_no_pass() {
    for (silence, option, waived) in [
        ("cat $call/brief", "retry", 0),
        ("review PASS; exit 1", "accept", 1),
    ] {
        let repo = Repo::new(&plan([task(1)]));
        repo.script("spec-reviewer", &[silence, silence, "review PASS"])
            .run()
            .exits(3);
        assert_eq!(
            (repo.landed().len(), repo.calls("spec-reviewer").len()),
            (0, 2)
        );
        answer(&repo, "review", option).exits(0);
        assert_eq!(
            (
                repo.calls("quality-reviewer").len(),
                repo.trailers("Sdd-Waived").len()
            ),
            (1, waived)
        );
    }
}

#[test]
fn a_critical_flaw_in_the_plan_is_a_question() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "quality-reviewer",
        &[
            "review NEEDS_REVISION '[critical] [plan] it logs the password'",
            "review PASS",
        ],
    );
    repo.run().exits(3).says("it logs the password");
    answer(&repo, "review", "retry -m do-not-log").exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains("it logs the password")
    );
}

#[test]
fn a_project_check_that_is_red_at_the_start_is_asked_about_first() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'test -f mended'").run().exits(3);
    assert!(repo.calls("").is_empty());
    answer(&repo, "red", "continue").exits(0);
    assert_eq!(
        (repo.statuses(), repo.trailers("Sdd-Red")),
        (
            vec!["DONE_WITH_CONCERNS".into()],
            vec!["test -f mended".into()]
        )
    );
}

#[test]
fn a_commit_that_mends_the_project_check_is_where_the_run_then_starts() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'test -f mended'").run().exits(3);
    repo.write("mended", "").commit();
    answer(&repo, "red", "retry").exits(0);
    assert_eq!(repo.statuses(), ["DONE"]);
}

#[test]
fn a_task_may_end_red_and_a_run_may_not() {
    let red = "Run: `sh tests/t.sh`\nExpected: FAIL";
    let repo = Repo::new(&plan([task_with(1, "", &["tests/t.sh"], red), task(2)]));
    repo.configure("check = '[ ! -f tests/t.sh ] || sh tests/t.sh'");
    repo.script(
        "implementer-1",
        &[
            "mkdir -p tests; echo true >tests/t.sh; finish",
            "echo false >tests/t.sh; finish",
        ],
    )
    .run()
    .exits(3);
    assert_eq!(
        (repo.landed().len(), repo.calls("implementer-1").len()),
        (2, 2)
    );
    assert_eq!(repo.trailers("Sdd-Red").len(), 1);
    answer(&repo, "red", "continue").exits(0);
    assert_eq!(repo.status()["state"], "done");
}

#[test]
fn a_question_that_an_edit_has_settled_goes_away() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("revisions = 0")
        .script("implementer", &["work; echo x >more; finish"])
        .run()
        .exits(3);
    repo.configure("revisions = 0\nallow = ['more']")
        .sdd("run")
        .exits(3)
        .says("q1 no longer needs an answer");
    repo.sdd("run --yes").exits(0);
    assert_eq!(
        (repo.calls("implementer").len(), repo.file("more").is_some()),
        (1, true)
    );
}

#[test]
fn waiting_for_capacity_repeats_no_finished_step() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("capacity_wait = '20ms'")
        .script("quality-reviewer", &["exit 75", "exit 75", "review PASS"])
        .run()
        .exits(4);
    answer(&repo, "capacity", "wait").exits(0);
    assert_eq!(
        ["implementer", "spec-reviewer", "quality-reviewer"].map(|who| repo.calls(who).len()),
        [1, 1, 3]
    );
}

#[test]
fn waiting_for_capacity_is_bounded() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("capacity_wait = '1us'")
        .script("implementer", &["exit 75"])
        .run()
        .exits(4);
    answer(&repo, "capacity", "wait").exits(4);
    assert_eq!(
        (repo.questions(), repo.calls("").len()),
        (vec!["capacity".into()], 9)
    );
    assert!(repo.calls("").iter().all(|call| call.attempt == "1"));
}

#[test]
fn self_review_stands_in_only_for_work_that_is_waiting() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("quality-reviewer", &["exit 75"]).run().exits(4);
    answer(&repo, "capacity", "self-review")
        .exits(4)
        .says("[self-review — confirmation bias risk]");
    assert_eq!(repo.landed(), ["1"]);
    assert!(
        repo.trailers("Sdd-Review")[1].contains("[self-review — confirmation bias risk] no model")
    );
}

#[test]
fn push_sends_the_branch_as_it_is_and_one_that_fails_is_no_dead_end() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer-2", &["exit 75"]).run().exits(4);
    answer(&repo, "capacity", "push").exits(2).says("no remote");
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote");
    repo.sdd("run").exits(4);
    answer(&repo, "capacity", "push").exits(4);
    assert_eq!(
        repo.sh("git -C ../remote rev-parse sdd/plan/main"),
        repo.sh("git rev-parse sdd/plan/main")
    );
}

#[test]
fn concerns_pause_the_run_and_minor_notes_do_not() {
    let repo = Repo::new(&plan([task(1), task(2), task(3), task(4)]));
    repo.configure("concern_limit = 2").script(
        "implementer",
        &["work; report DONE_WITH_CONCERNS 'concerns:\n  - a-worry'"],
    );
    repo.script("implementer-1", &[WORKS])
        .script(
            "spec-reviewer-1",
            &["review PASS_WITH_NOTES '[minor] a-note'"],
        )
        .run()
        .exits(3);
    assert_eq!(repo.landed(), ["1", "2", "3"]);
    answer(&repo, "concerns", "continue")
        .exits(0)
        .says("a-worry")
        .says("a-note");
}

#[test]
fn step_confirms_each_checkpoint_even_in_a_group_and_is_remembered() {
    let repo = Repo::new(&plan([grouped(1), grouped(2), grouped(3)]));
    repo.sdd("run plan.md --yes --step").exits(3).says("t1.txt");
    repo.run().exits(3);
    answer(&repo, "step", "continue").exits(3);
    assert_eq!(repo.landed(), ["1", "2"]);
    repo.sdd("run --no-step").exits(0);
}

#[test]
fn the_final_reviews_findings_are_concerns() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("final_review = true").script(
        "final-reviewer",
        &["review NEEDS_REVISION '[major] they-disagree'"],
    );
    repo.run().exits(0).says("they-disagree");
    let brief = &repo.calls("final-reviewer")[0].brief;
    assert!(
        ["part-1", "part-2", "b/t1.txt", "b/t2.txt"]
            .iter()
            .all(|text| brief.contains(text))
    );
}

#[test]
fn a_budget_is_refused_for_an_agent_whose_cost_is_unknown() {
    Repo::new(&plan([task(1)]))
        .sdd("run plan.md --yes --budget 5")
        .exits(2)
        .says("reports no cost");
}

#[test]
fn a_budget_stops_new_work_until_it_is_raised() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    let result = r#"{"type":"result","subtype":"success","is_error":false,"total_cost_usd":0.6,"usage":{"input_tokens":7,"output_tokens":3},"result":"--- TASK COMPLETION ---\nstatus: DONE\n--- END COMPLETION ---"}"#;
    repo.write(
        "../bin/claude",
        format!("#!/bin/sh\ncat >/dev/null; echo x >t$SDD_TASK.txt; printf '%s\\n' '{result}'\n"),
    );
    repo.configure("agent = 'claude'\nreviewer = 'none'")
        .sh("chmod +x ../bin/claude");
    repo.sdd("run plan.md --yes --budget 0.5")
        .exits(3)
        .says("$0.60");
    assert_eq!(
        (repo.landed(), repo.questions()),
        (vec!["1".into()], vec!["budget".into()])
    );
    repo.sdd("run").exits(3);
    repo.sdd("run --budget 2").exits(0).says("$1.20");
}

#[test]
fn edits_of_every_kind_settle_their_questions() {
    let asks_for_more = "work; echo x >more; report DONE 'extra_files:\n  - more: needed'";
    let hangs = "check = '[ ! -f t1.txt -o -f $ROOT/seen ] || { touch $ROOT/seen; sleep 60; \
                 }'\nrevisions = 0\ncheck_timeout =";
    let cases = [
        (
            "",
            "quality-reviewer",
            "exit 75",
            "capacity",
            "reviewer = 'none'".to_owned(),
        ),
        (
            "reviewer = 'none'",
            "implementer",
            asks_for_more,
            "scope",
            "reviewer = 'none'\nscope = 'strict'".to_owned(),
        ),
        (
            &format!("{hangs} '2s'"),
            "implementer",
            WORKS,
            "revisions",
            format!("{hangs} '1m'"),
        ),
    ];
    for (before, who, does, kind, after) in cases {
        let repo = Repo::new(&plan([task(1)]));
        repo.configure(before).script(who, &[does, WORKS]).run();
        assert_eq!(repo.questions(), [kind]);
        repo.configure(&after).sdd("run").exits(0);
        assert_eq!(repo.sh("git diff --name-only main sdd/plan/main"), "t1.txt");
    }
}

#[test]
fn an_answer_written_into_the_preamble_reaches_the_task() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &[NEEDS_CONTEXT, WORKS])
        .run()
        .exits(3);
    repo.write(
        "plan.md",
        plan([task(1)]).replace("the-goal", "Use port 8080."),
    )
    .run()
    .exits(0);
    assert!(repo.calls("implementer")[1].brief.contains("8080"));
}

#[test]
fn a_check_that_began_red_and_was_green_may_not_end_red() {
    let repo = Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Run: `sh tests/t.sh`\nExpected: FAIL"),
    ]));
    repo.write("tests/t.sh", "test -f t1.txt -a ! -f t2.txt")
        .configure("check = 'sh tests/t.sh'")
        .commit()
        .run()
        .exits(3);
    answer(&repo, "red", "continue").exits(3);
    assert_eq!(repo.questions(), ["red"]);
    assert_eq!(
        repo.trailers("Sdd-Red"),
        ["sh tests/t.sh  # must fail", "sh tests/t.sh"]
    );
}

#[test]
fn waiving_a_check_that_is_also_the_projects_lands_the_work_as_red() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        "Verify: `test ! -f t1.txt`",
    )]));
    repo.configure("check = 'test ! -f t1.txt'")
        .script("implementer", &["work; report DONE 'wrong_check: it is'"])
        .run()
        .exits(3);
    answer(&repo, "check", "waive").exits(3);
    assert_eq!(
        (
            repo.landed().len(),
            repo.calls("implementer").len(),
            repo.trailers("Sdd-Red").len()
        ),
        (1, 1, 1)
    );
}

#[test]
fn step_confirms_between_tasks_that_were_named_together() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.sdd("run plan.md --yes --step --task 1 --task 2")
        .exits(3);
    assert_eq!(
        (repo.landed().len(), repo.questions()),
        (1, vec!["step".into()])
    );
}

fn marked_blocked() -> Repo {
    Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Status: blocked on the-key"),
        task(3),
    ]))
}

#[test]
fn a_task_that_the_plan_marks_blocked_waits_for_the_user() {
    for (way_on, landed) in [
        ("git sdd answer q1 retry", "1 2 3"),
        ("git sdd answer q1 skip", "1 3"),
        (
            "sed 's/blocked on/pending on/' plan.md >edited && mv edited plan.md",
            "1 2 3",
        ),
    ] {
        let repo = marked_blocked();
        repo.sdd("run plan.md --dry-run").exits(0).says("the-key");
        repo.sdd("run plan.md --yes --lookahead")
            .exits(3)
            .says("marked blocked");
        assert_eq!(repo.statuses(), ["DONE", "BLOCKED", "PENDING"]);
        assert_eq!(
            (repo.questions(), repo.calls("implementer").len()),
            (vec!["blocked".to_owned()], 1)
        );
        repo.sdd("next").exits(3);
        repo.sh(way_on);
        repo.sdd("run").exits(0);
        assert_eq!(repo.landed().join(" "), landed);
    }
}

#[test]
fn json_plans_mark_a_task_blocked_too() {
    for own in [
        r#""name": "Part", "output_files": ["t1.txt"]"#,
        r#""title": "Part", "dependencies": []"#,
    ] {
        let repo = Repo::new("");
        let task =
            format!(r#"{{"id": "1", {own}, "status": "blocked", "blocked_reason": "the-key"}}"#);
        repo.write("plan.json", format!(r#"{{"tasks": [{task}]}}"#));
        assert_eq!(
            repo.sdd("run plan.json --dry-run --json").json()["tasks"][0]["status"],
            "BLOCKED"
        );
        repo.sdd("next plan.json --yes").exits(3).says("the-key");
        answer(&repo, "blocked", "q1 retry").exits(0);
    }
}

#[test]
fn the_mark_that_merge_writes_is_not_asked_about() {
    let repo = Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Status: pending"),
    ]));
    repo.script("implementer-2", &[BLOCKED, "work; finish"])
        .run()
        .exits(3);
    repo.sdd("merge").exits(0);
    assert!(repo.read("plan.md").contains("Status: blocked"));
    answer(&repo, "blocked", "q1 retry").exits(0);
}
