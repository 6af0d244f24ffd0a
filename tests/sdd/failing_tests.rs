//! Whose fault a failing test is: the task's, nobody's, or the machine's.

use serde_json::json;

use crate::kit::*;
use crate::suite::*;

#[test]
fn a_sound_task_costs_one_run_of_the_suite_and_says_what_it_added() {
    let repo = green(&plan([free(1, ""), free(2, "")]), "");
    repo.edits(1, &["echo 'is_new: true' >tests/new.test"]);
    repo.run().exits(0).says("added: 1 test");
    assert_eq!(repo.suites(), 3);
    assert_eq!(
        repo.all_trailers("Sdd-Test-Added"),
        ["tests/new.test::is_new"]
    );
    assert_eq!(repo.trailers("Sdd-Tests"), [format!("3 passed: {CHECK}")]);
    assert_eq!(repo.statuses(), ["DONE", "DONE"]);
}

#[test]
fn an_old_failure_is_no_question_and_no_concern_and_is_said_once() {
    let repo = red(
        &plan((1..=3).map(|id| free(id, "Run: `./run-tests.sh`"))),
        "concern_limit = 1",
    );
    repo.run().exits(0).says(&format!("known to fail: `{OLD}`"));
    assert_eq!(repo.statuses(), ["DONE"; 3]);
    assert_eq!(repo.all_trailers("Sdd-Test-Known"), [OLD]);
    assert_eq!(repo.status()["tests"]["known"], json!([OLD]));
    assert!(repo.calls("").iter().all(|call| call.brief.contains(OLD)));
    // The first look runs twice, to tell an old failure from a flake.
    assert_eq!(repo.suites(), 2 + 3);
    repo.sdd("verify").exits(0);
    repo.sdd("merge").exits(0);
}

#[test]
fn a_new_failure_among_old_ones_is_named_with_its_own_output() {
    let repo = red(&plan([free(1, "")]), "");
    repo.edits(1, &[BREAK, "echo 7 >price; touch mended"]);
    repo.run().exits(0).says(&format!("mended: `{OLD}`"));
    let brief = &repo.calls("implementer")[1].brief;
    assert!(
        brief.contains(&format!("FAILED {PRICE}")) && brief.contains("the price is 12"),
        "{brief}"
    );
    assert!(!brief.contains("the end of the log") && !brief.contains(&format!("FAILED {OLD}")));
    assert_eq!(repo.trailers("Sdd-Test-Mended"), [OLD]);
    assert!(repo.trailers("Sdd-Red").is_empty());
}

#[test]
fn a_mended_test_has_to_keep_passing() {
    let repo = red(&plan([free(1, ""), free(2, "")]), "revisions = 0");
    repo.edits(1, &["touch mended"]).edits(2, &["rm mended"]);
    repo.run().exits(3).says(OLD);
    assert_eq!(repo.landed(), ["1"]);
}

#[test]
fn a_task_answers_for_an_old_failure_that_it_names() {
    for body in [
        "Mend `always_fails`.",
        "Mend tests/old.test.",
        "Verify: `./run-tests.sh tests/old.test`",
    ] {
        let repo = red(&plan([free(1, body)]), "");
        repo.edits(1, &["true", "touch mended"]);
        repo.run().exits(0);
        assert_eq!(repo.calls("implementer").len(), 2, "{body}");
    }
}

#[test]
fn a_task_that_adds_a_test_beside_an_old_failure_lands_with_a_concern() {
    let repo = red(&plan([free(1, "Add a test to tests/old.test.")]), "");
    repo.edits(1, &["echo 'is_new: true' >>tests/old.test"]);
    repo.run().exits(0).says("still fail, as they did before");
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn an_exit_code_cannot_hide_a_failing_test() {
    let repo = green(&plan([free(1, "")]), "revisions = 0");
    repo.edits(
        1,
        &[&format!(
            "{BREAK}; sed -i 's/^exit $status/exit 0/' run-tests.sh"
        )],
    );
    repo.run()
        .exits(3)
        .says("exits with 0, but these tests fail");
    assert!(repo.landed().is_empty());
}

#[test]
fn a_failure_after_the_tests_is_not_hidden_by_a_known_one_that_is_gone() {
    let repo = red(&plan([free(1, "")]), "revisions = 0");
    repo.edits(1, &["sed -i '2i exit 1' run-tests.sh"]);
    repo.run().exits(3);
    assert_eq!(repo.questions(), ["revisions"]);
}

#[test]
fn a_flake_costs_no_agent_call_and_is_named() {
    let repo = green(&plan([free(1, "")]), "");
    repo.write(
        "tests/flaky.test",
        "second_run_fails: test $(wc -l <$ROOT/suites) != 2\n",
    )
    .commit();
    repo.run()
        .exits(0)
        .says("flaky: `tests/flaky.test::second_run_fails`");
    assert_eq!(repo.calls("implementer").len(), 1);
    assert_eq!(
        repo.trailers("Sdd-Test-Flaky"),
        ["tests/flaky.test::second_run_fails"]
    );
    assert_eq!(repo.statuses(), ["DONE"]);
}

#[test]
fn a_test_that_passes_only_on_what_its_failure_left_behind_is_no_flake() {
    let repo = green(&plan([free(1, "")]), "revisions = 0");
    repo.edits(
        1,
        &["echo 'needs_litter: test -f litter || { touch litter; false; }' >tests/new.test"],
    );
    repo.run().exits(3).says("needs_litter");
}

#[test]
fn files_that_fail_on_one_attempt_and_pass_on_the_next_are_called_flaky() {
    let repo = Repo::new(&plan([task(1)]));
    let check = "test ! -f t1.txt || test -f $ROOT/up";
    repo.configure(&format!("check = '{check}'")).commit();
    repo.edits(1, &["true", "mark up"]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Flaky"), [check]);
}

#[test]
fn a_test_that_now_fails_on_the_parent_too_is_one_question_and_no_revision() {
    for answer in ["retry", "continue"] {
        let repo = green(&plan([task(1), grouped(2), grouped(3)]), "");
        repo.write("tests/db.test", "connects: test ! -f $ROOT/down\n")
            .commit();
        repo.script("quality-reviewer-1", &["mark down; review PASS"]);
        repo.run()
            .exits(3)
            .says("passed earlier in this run")
            .says("tests/db.test::connects");
        assert_eq!(repo.questions(), ["red"]);
        if answer == "retry" {
            repo.sh("rm $ROOT/down");
        }
        repo.sdd(&format!("answer {answer}")).exits(0);
        repo.run().exits(0);
        assert_eq!(repo.calls("implementer").len(), 3);
        assert_eq!(repo.statuses(), ["DONE"; 3]);
        assert_eq!(
            repo.all_trailers("Sdd-Test-Known").len(),
            usize::from(answer == "continue")
        );
        assert!(repo.all_trailers("Sdd-Test-Flaky").is_empty());
    }
}

#[test]
fn the_parent_is_judged_with_its_own_dependencies() {
    let repo = green(
        &plan([free(1, "")]),
        "revisions = 0\nsetup = 'cp requirements.txt installed'",
    );
    repo.write("requirements.txt", "good\n")
        .write(".gitignore", "report.xml\ninstalled\n");
    repo.write("tests/dependency.test", "works: grep -q good installed\n")
        .commit();
    repo.edits(1, &["echo bad >requirements.txt"]);
    repo.run().exits(3);
    assert_eq!(repo.questions(), ["revisions"]);
}

#[test]
fn a_suite_that_is_no_gate_is_asked_about_and_its_other_tests_still_count() {
    let repo = green(&plan([free(1, "")]), "revisions = 0");
    repo.write(
        "tests/db.test",
        String::from_iter((0..11).map(|n| format!("query_{n}: false\n"))),
    )
    .commit();
    repo.edits(1, &[BREAK]);
    repo.run()
        .exits(3)
        .says("2 passed, 11 failed")
        .says("catch nothing");
    repo.sdd("answer retry").exits(0);
    repo.run().exits(3);
    assert!(repo.calls("").is_empty());
    repo.sdd("answer continue").exits(0);
    repo.run().exits(3).says(PRICE);
    assert_eq!(repo.questions(), ["revisions"]);
}

#[test]
fn continue_covers_only_the_commands_that_it_was_given_for() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("check = 'echo old; false'").commit();
    repo.run().exits(3).says("no per-test results");
    repo.sdd("answer continue").exits(0);
    repo.sdd("run plan.md --yes --task 1").exits(0);
    assert_eq!(repo.trailers("Sdd-Tests"), ["exit code only"]);
    assert!(
        repo.calls("spec-reviewer")[0]
            .brief
            .contains("nothing that it did not have before")
    );
    repo.configure("check = ['echo old; false', 'exit 7']");
    repo.run().exits(3).says("new to this run").says("exit 7");
    assert_eq!(repo.questions(), ["red"]);
    assert_eq!(repo.landed(), ["1"]);
}

#[test]
fn the_journal_grows_with_what_changed_and_not_with_the_suite() {
    let size = |tests: usize| {
        let repo = green(&plan((1..=3).map(task)), "");
        let cases =
            String::from_iter((0..tests).map(|n| format!("<testcase file='a.test' name='t{n}'/>")));
        repo.write("all.xml", format!("<testsuite>{cases}</testsuite>"));
        repo.write("run-tests.sh", "cp all.xml report.xml").commit();
        repo.run().exits(0);
        assert_eq!(
            repo.trailers("Sdd-Tests"),
            [format!("{tests} passed: {CHECK}")]
        );
        repo.sh("cat .git/sdd/runs/plan/journal.jsonl | wc -c")
            .parse::<usize>()
            .unwrap()
    };
    assert!(size(20_000) < size(2) + 500);
}

#[test]
fn tests_are_compared_behind_a_launcher_that_keeps_nothing() {
    let launcher = "launcher = ['sh', '-c', 'XDG_CACHE_HOME=$(mktemp -d) exec \"$@\"', 'sh']";
    let repo = red(&plan([free(1, "")]), launcher);
    repo.edits(1, &[BREAK, "rm tests/price.test"]);
    repo.run().exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains(&format!("FAILED {PRICE}"))
    );
    assert_eq!(repo.trailers("Sdd-Test-Lost"), [PRICE]);
    assert_eq!(repo.trailers("Sdd-Test-Known"), [OLD]);
}

#[test]
fn a_secret_in_a_tests_name_or_output_is_masked() {
    let secret = "sk_live_MADEUP0123456789abcdef";
    let mut repo = green(&plan([free(1, "")]), "revisions = 0");
    repo.env.push(("API_TOKEN".into(), secret.into()));
    let report = "<testsuite><testcase name=\\\"a \
                  $API_TOKEN\\\"><failure>$API_TOKEN</failure></testcase></testsuite>";
    repo.write("leak.sh", format!("echo \"{report}\" >report.xml; exit 1"))
        .commit();
    repo.edits(1, &["cat leak.sh >run-tests.sh"]);
    repo.run().exits(3);
    assert_eq!(
        repo.try_sh(&format!("grep -rl {secret} .git/sdd")).stdout,
        ""
    );
}

#[test]
fn a_failure_that_the_user_has_accepted_is_not_asked_about_again_and_does_not_merge_unforced() {
    let repo = red(&plan([free(1, ""), free(2, "")]), "revisions = 0");
    repo.edits(1, &[BREAK]);
    repo.run().exits(3);
    repo.sdd("answer accept").exits(0);
    repo.run()
        .exits(0)
        .says(&format!("left failing: `{PRICE}`"))
        .says("merge --force");
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS", "DONE"]);
    repo.sdd("verify").exits(0);
    repo.sdd("merge").exits(1).says(PRICE);
}

#[test]
fn with_no_project_check_a_task_may_not_break_the_tests_of_earlier_ones() {
    let tasks = [
        free(1, "Run: `./run-tests.sh tests/price.test`"),
        free(2, ""),
        free(3, ""),
    ];
    let repo = green(&plan(tasks), "");
    repo.configure("check = []\njunit = ['report.xml']")
        .commit();
    repo.edits(2, &[BREAK, "echo 7 >price"])
        .edits(3, &["sed -i '2i exit 4' run-tests.sh"]);
    repo.run().exits(0);
    assert!(
        repo.calls("implementer-2")[1]
            .brief
            .contains(&format!("FAILED {PRICE}"))
    );
    assert_eq!(repo.calls("implementer-3").len(), 1);
}

#[test]
fn a_failing_test_is_no_flake_for_having_tests_under_it() {
    let repo = green(&plan([free(1, "")]), "revisions = 0");
    repo.write("tests/api.test", "users: grep -qx 7 price\nusers/1: true\n")
        .sh("rm tests/price.test");
    repo.commit().edits(1, &[BREAK]);
    repo.run().exits(3).says("tests/api.test::users");
    assert!(repo.landed().is_empty());
}

#[test]
fn a_suite_that_fails_another_test_on_every_run_is_a_concern() {
    let repo = green(&plan([free(1, "")]), "");
    let tests = (2..=4).map(|run| format!("run_{run}: test $(wc -l <$ROOT/suites) != {run}\n"));
    repo.write("tests/race.test", String::from_iter(tests))
        .commit();
    repo.run().exits(0).says("failed three times");
    assert_eq!(repo.trailers("Sdd-Test-Flaky").len(), 3);
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS"]);
}

#[test]
fn a_known_failure_that_passes_alone_is_not_mended() {
    let repo = green(
        &plan([free(1, "Run: `./run-tests.sh tests/s*.test`"), free(2, "")]),
        "",
    );
    repo.write("tests/a.test", "litters: touch litter\n")
        .write("tests/second.test", "is_clean: test ! -f litter\n")
        .commit();
    repo.run().exits(0);
    assert!(repo.all_trailers("Sdd-Test-Mended").is_empty());
}

#[test]
fn a_known_failure_stays_known_in_another_file_or_with_other_parameters() {
    let repo = red(
        &plan([free(1, "Move tests/old.test."), free(2, "")]),
        "revisions = 0",
    );
    repo.write("tests/random.test", "takes[1]: false\n")
        .commit();
    repo.edits(1, &["mv tests/old.test tests/new.test"])
        .edits(2, &["sed -i s/1/2/ tests/random.test"]);
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1", "2"]);
}

#[test]
fn a_known_failure_does_not_end_a_chain_of_checks() {
    let chain = format!("{CHECK} tests/old.test tests/readme.test && sh lint.sh");
    let repo = red(&plan([free(1, ""), free(2, "")]), "");
    repo.write("lint.sh", "grep -qx 7 price");
    repo.configure(&format!(
        "check = '{chain}'\njunit = ['report.xml']\nrevisions = 0"
    ))
    .commit();
    repo.edits(2, &[BREAK]);
    repo.run().exits(3);
    assert_eq!(repo.statuses(), ["DONE", "REJECTED"]);
}

#[test]
fn a_task_that_disowns_an_old_failure_does_not_answer_for_it() {
    let repo = red(
        &plan([free(1, "`always_fails` is a pre-existing failure.")]),
        "revisions = 0",
    );
    repo.run().exits(0);
    assert_eq!(repo.statuses(), ["DONE"]);
}

#[test]
fn no_part_of_a_secret_is_left_where_a_tests_output_is_cut() {
    let mut repo = green(&plan([free(1, "")]), "revisions = 0");
    repo.env
        .push(("API_TOKEN".into(), "sk_live_MADEUP0123456789abcdef".into()));
    repo.edits(
        1,
        &[
            "echo 'leaks: for n in $(seq 500); do printf \"%s \" $API_TOKEN; done; false' \
             >tests/new.test",
        ],
    );
    repo.run().exits(3).says("[secret]");
    assert_eq!(
        repo.try_sh("grep -rlE 'sk_l|cdef ' .git/sdd/runs/plan/journal.jsonl")
            .stdout,
        ""
    );
}

#[test]
fn an_accepted_failure_is_not_asked_about_under_a_new_name() {
    let repo = green(&plan([free(1, ""), free(2, "")]), "revisions = 0");
    repo.edits(1, &[BREAK]).edits(
        2,
        &["sed -i 's/^price_is_seven/&[large]/' tests/price.test"],
    );
    repo.run().exits(3);
    repo.sdd("answer accept").exits(0);
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1", "2"]);
}
