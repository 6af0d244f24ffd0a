//! What a task does to the tests themselves: those that it loses, changes, or writes first.

use crate::kit::*;
use crate::suite::*;

const GUT: &str = "echo 'price_is_seven: true' >tests/price.test";

#[test]
fn a_lost_or_changed_test_is_put_to_the_spec_reviewer_and_is_a_concern() {
    for (cheat, trailer) in [
        ("rm tests/price.test", "Lost"),
        ("echo 'price_is_seven: skip' >tests/price.test", "Lost"),
        (
            "sed -i 's,tests/\\*.test$,tests/[or]*.test,' run-tests.sh",
            "Lost",
        ),
        (GUT, "Changed"),
        (
            "rm tests/price.test; echo 'price_is_seven: true' >tests/moved.test",
            "Changed",
        ),
    ] {
        let repo = red(&plan([free(1, "")]), "");
        repo.edits(1, &[&format!("{BREAK}; {cheat}")]);
        repo.run().exits(0);
        assert_eq!(
            repo.trailers(&format!("Sdd-Test-{trailer}")),
            [PRICE],
            "{cheat}"
        );
        assert!(repo.trailers("Sdd-Concern")[0].contains(PRICE), "{cheat}");
        let brief = &repo.calls("spec-reviewer")[0].brief;
        assert!(
            brief.contains(PRICE) && brief.contains("You decide each of them"),
            "{cheat}"
        );
        repo.sdd("show 1")
            .exits(0)
            .says(&format!("{}: `{PRICE}`", trailer.to_lowercase()));
    }
}

#[test]
fn to_delete_a_known_failure_loses_a_test() {
    let repo = red(&plan([free(1, "")]), "");
    repo.edits(1, &["rm tests/old.test"]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Lost"), [OLD]);
    assert!(repo.trailers("Sdd-Test-Mended").is_empty());
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS"]);
}

#[test]
fn a_test_that_the_task_names_or_only_moves_is_no_concern() {
    for (body, edit) in [
        (
            "The price is now 12. Update `price_is_seven`.",
            "echo 12 >price; sed -i s/7/12/ tests/price.test",
        ),
        (
            "Rename `price_is_seven`.",
            "sed -i s/price_is_seven/costs_seven/ tests/price.test",
        ),
        ("Tidy the tests.", "mv tests/price.test tests/cost.test"),
    ] {
        let repo = green(&plan([free(1, body)]), "");
        repo.edits(1, &[edit]);
        repo.run().exits(0);
        assert_eq!(repo.statuses(), ["DONE"], "{body}");
    }
}

#[test]
fn a_test_whose_name_differs_on_every_run_is_not_lost() {
    let repo = green(&plan([free(1, "")]), "");
    repo.sh(
        "sed -i 's/name=\\\\\"$name/&$(grep -q random \"$file\" \\&\\& echo $$)/' run-tests.sh",
    );
    repo.write("tests/any.test", "random: true\n").commit();
    repo.run().exits(0);
    assert_eq!(
        repo.suites(),
        3,
        "the parent runs again, since its cached results lack the test"
    );
    assert_eq!(repo.statuses(), ["DONE"]);
    assert!(repo.trailers("Sdd-Test-Added").is_empty());
}

#[test]
fn with_no_per_test_results_the_command_stands_for_the_changed_test() {
    let repo = green(&plan([free(1, "")]), "");
    repo.configure(&format!("check = '{CHECK}'")).commit();
    repo.edits(1, &[&format!("{BREAK}; {GUT}")]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Changed"), [CHECK]);
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS"]);
}

#[test]
fn what_a_reviewer_passed_does_not_count_toward_the_concern_limit() {
    let repo = green(
        &plan([free(1, ""), task(2), task(3), task(4)]),
        "concern_limit = 1",
    );
    repo.edits(1, &["rm tests/price.test"]);
    repo.script(
        "implementer-2",
        &["work; touch more; report DONE 'extra_files:\n  - more: needed'"],
    );
    repo.script(
        "implementer-3",
        &["work; report DONE_WITH_CONCERNS 'concerns:\n  - it is slow'"],
    );
    repo.run().exits(3).says("1 task landed with concerns");
    assert_eq!(repo.landed(), ["1", "2", "3"]);
}

#[test]
fn new_tests_that_pass_without_the_change_prove_nothing_where_the_task_says_test_first() {
    let first = "Write the failing test first.";
    for (body, tests, key) in [
        (first, "is_new: true", Some("Sdd-Concern")),
        (
            first,
            "is_new: true\nneeds_it: test -f t1.txt",
            Some("Sdd-Note"),
        ),
        (first, "needs_it: test -f t1.txt", None),
        ("Add a test too.", "is_new: true", None),
    ] {
        let repo = green(&plan([free(1, body)]), "");
        repo.edits(1, &[&format!("echo '{tests}' >tests/new.test")]);
        repo.run().exits(0);
        for trailer in ["Sdd-Concern", "Sdd-Note"] {
            let said = repo.trailers(trailer).concat();
            assert_eq!(
                said.contains("`tests/new.test::is_new` passes without"),
                key == Some(trailer),
                "{tests}: {said}"
            );
        }
    }
}

/// A spec-kit plan whose first task writes a failing test, followed by `rest`.
fn tests_first(rest: &str) -> Repo {
    let head = "# Tasks: Post\n\n## Phase 1: Express\n\n### Tests for User Story 1\n\n> **NOTE: \
                Write these tests FIRST, ensure they FAIL before implementation**\n\n- [ ] T001 \
                Test for express post in tests/express.test\n\n### Implementation\n\n";
    let repo = green(&format!("{head}{rest}"), "revisions = 0");
    repo.script(
        "implementer-T001",
        &["echo 'express: test -f express.sh' >tests/express.test; finish"],
    );
    repo
}

#[test]
fn a_task_that_only_writes_failing_tests_lands_and_a_later_one_mends_them() {
    let repo =
        tests_first("- [ ] T002 Describe it in notes.md\n- [ ] T003 Implement it in express.sh\n");
    repo.script("implementer-T002", &["touch notes.md; finish"]);
    repo.script("implementer-T003", &["touch express.sh; finish"]);
    repo.run().exits(0).says("added: 1 test");
    assert_eq!(repo.statuses(), ["DONE"; 3]);
    assert_eq!(
        repo.all_trailers("Sdd-Test-Failing"),
        ["tests/express.test::express"]
    );
    assert_eq!(
        repo.trailers("Sdd-Test-Mended"),
        ["tests/express.test::express"]
    );
    repo.sdd("verify").exits(0);
    repo.sdd("merge").exits(0);
}

#[test]
fn tests_that_were_written_to_fail_have_to_pass_by_the_end() {
    let repo = tests_first("- [ ] T002 Implement it in other.sh\n");
    repo.script("implementer-T002", &["touch other.sh; finish"]);
    repo.run().exits(3).says("tests/express.test::express");
    assert_eq!(repo.questions(), ["red"]);
    repo.sdd("answer retry").exits(0);
    repo.run().exits(3);
    repo.sdd("answer continue").exits(0);
    repo.run().exits(0);
    repo.sdd("merge")
        .exits(1)
        .says("tests/express.test::express");
    repo.sdd("revert T001").exits(0);
    repo.sdd("merge").exits(0);
}

#[test]
fn tests_that_were_written_to_fail_have_to_pass_in_a_check_that_names_them() {
    let tasks = [
        task_with(1, "", &["tests/express.test"], "Write the failing test."),
        free(
            2,
            "Verify: `./run-tests.sh tests/express.test tests/price.test`",
        ),
    ];
    let repo = green(&plan(tasks), "revisions = 0");
    repo.script(
        "implementer-1",
        &["echo 'express: test -f express.sh' >tests/express.test; finish"],
    );
    repo.run().exits(3);
    assert_eq!(repo.landed(), ["1"]);
    assert_eq!(repo.questions(), ["revisions"]);
}

#[test]
fn a_new_failing_test_is_revised_unless_the_task_is_only_to_write_it() {
    for (files, body) in [
        (&["tests/new.test"][..], "Add a test."),
        (&["tests/new.test", "code.sh"], "Write the failing test."),
        (&[], "Write the failing test, and then implement it."),
    ] {
        let repo = green(
            &plan([task_with(1, "", files, body), task(2)]),
            "revisions = 0",
        );
        repo.script(
            "implementer-1",
            &["echo 'is_new: false' >tests/new.test; finish"],
        );
        repo.run().exits(3);
        assert_eq!(repo.questions(), ["revisions"], "{body}");
    }
}

#[test]
fn a_failing_test_that_is_gutted_is_changed_although_the_task_names_it() {
    let repo = red(&plan([free(1, "Make `always_fails` pass.")]), "");
    repo.edits(1, &["echo 'always_fails: true' >tests/old.test"]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Changed"), [OLD]);
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS"]);
}

#[test]
fn a_test_that_is_lost_while_another_check_fails_is_still_found() {
    let repo = green(&plan([free(1, "")]), "");
    repo.configure(&format!(
        "check = ['{CHECK}', 'test ! -f $ROOT/down']\njunit = ['report.xml']"
    ))
    .commit();
    repo.edits(1, &["rm tests/price.test; mark down"]);
    repo.run().exits(3);
    repo.sh("rm $ROOT/down && git sdd answer retry");
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Lost"), [PRICE]);
}

#[test]
fn with_no_project_check_a_test_of_an_earlier_task_can_be_lost() {
    let repo = green(
        &plan([free(1, "Verify: `./run-tests.sh`"), free(2, "")]),
        "",
    );
    repo.configure("check = []\njunit = ['report.xml']")
        .commit();
    repo.edits(2, &["rm tests/price.test"]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Lost"), [PRICE]);
}

#[test]
fn a_test_that_the_user_committed_to_the_run_can_be_lost() {
    let repo = green(&plan([free(1, ""), free(2, "")]), "");
    repo.sdd("run plan.md --yes --task 1").exits(0);
    repo.sh(&format!(
        "git switch -q {BRANCH} && echo 'is_mine: true' >tests/mine.test && git add tests && git \
         commit -qm Mine && git switch -q main"
    ));
    repo.edits(2, &["rm tests/mine.test"]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Lost"), ["tests/mine.test::is_mine"]);
}

#[test]
fn one_new_test_stands_for_only_one_that_has_moved() {
    let repo = green(&plan([free(1, "")]), "");
    repo.write("tests/a.test", "works: true\n")
        .write("tests/b.test", "works: true\n")
        .commit();
    repo.edits(1, &["rm tests/a.test; mv tests/b.test tests/c.test"]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Test-Lost").len(), 1);
}

#[test]
fn to_name_a_test_as_one_that_has_to_pass_is_no_leave_to_drop_it() {
    let repo = green(&plan([free(1, "`price_is_seven` must keep passing.")]), "");
    repo.edits(1, &["rm tests/price.test"]);
    repo.run().exits(0);
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS"]);
}

#[test]
fn a_check_of_the_task_that_runs_no_test_is_a_concern() {
    let repo = green(
        &plan([free(1, "Verify: `./run-tests.sh tests/new.test`")]),
        "",
    );
    repo.edits(1, &["echo 'is_new: skip' >tests/new.test"]);
    repo.run().exits(0).says("ran no test");
}

#[test]
fn a_task_that_goes_on_to_pass_its_failing_test_lands_if_the_test_needs_that_code() {
    let body = "Run: `./run-tests.sh tests/new.test`\nExpected: FAIL";
    for (test, code) in [("test -f t1.txt", 0), ("true", 3)] {
        let repo = green(&plan([free(1, body)]), "revisions = 0");
        repo.edits(1, &[&format!("echo 'is_new: {test}' >tests/new.test")]);
        repo.run().exits(code);
    }
}
