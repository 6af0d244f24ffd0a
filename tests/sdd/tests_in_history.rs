//! `verify`, `bisect`, `merge`, `revert` and `redo` go by each test, also in a suite that is red.

use crate::kit::*;
use crate::suite::*;

fn landed(tasks: u32) -> Repo {
    let repo = red(&plan((1..=tasks).map(|id| free(id, ""))), "revisions = 0");
    repo.edits(1, &["echo 'has_one: test -f t1.txt' >tests/one.test"]);
    repo.run().exits(0);
    repo
}

fn amend(repo: &Repo, edit: &str) {
    repo.sh(&format!(
        "git switch -q {BRANCH} && {edit} && git commit -qa --amend --no-edit && git switch -q \
         main"
    ));
}

#[test]
fn verify_finds_a_failure_or_a_missing_test_that_the_trailers_do_not_list() {
    for (edit, said) in [
        (BREAK, PRICE),
        (
            "touch mended && git add mended",
            "passes what is listed as failing",
        ),
        ("rm tests/price.test", "the commit says 3 passed, 1 failed"),
    ] {
        let repo = landed(2);
        repo.sh("git clone -q . ../clone && cd ../clone && git sdd verify --yes");
        amend(&repo, edit);
        repo.sdd("verify")
            .exits(1)
            .says(said)
            .says("failures at task 2");
    }
}

#[test]
fn verify_runs_a_further_command_on_every_checkpoint() {
    let repo = landed(3);
    repo.sdd(
        "verify --check 'test -f t1.txt' --check './run-tests.sh tests/old.test tests/one.test'",
    )
    .exits(0);
    repo.sdd("verify --check 'test ! -f t3.txt'")
        .exits(1)
        .says("failures at task 3.");
}

#[test]
fn merge_refuses_a_new_failure_among_old_ones() {
    let repo = landed(2);
    amend(&repo, BREAK);
    repo.sdd("merge").exits(1).says(PRICE);

    let repo = landed(2);
    repo.sh(&format!(
        "git switch -q {BRANCH} && {BREAK} && git commit -qam Mine && git switch -q main"
    ));
    repo.sdd("merge").exits(1).says(PRICE);

    let repo = landed(2);
    repo.write("tests/main.test", "lacks_two: test ! -f t2.txt\n")
        .commit();
    repo.sdd("merge")
        .exits(1)
        .says("task 2 does not hold")
        .says("lacks_two");
    repo.sdd("merge --force").exits(0);
    assert_eq!(
        repo.trailers("Sdd-Test-Failing"),
        ["tests/main.test::lacks_two"]
    );
}

#[test]
fn merge_lets_be_what_fails_on_the_moved_branch_too_and_lists_it_once() {
    let repo = landed(2);
    repo.write("tests/main.test", "is_red: false\n").commit();
    repo.sdd("merge").exits(0);
    assert_eq!(
        repo.all_trailers("Sdd-Test-Known"),
        ["tests/main.test::is_red", OLD]
    );
    repo.sdd("verify").exits(0);
}

#[test]
fn merge_holds_a_task_to_the_test_that_it_mended() {
    let repo = red(&plan([free(1, "")]), "");
    repo.edits(1, &["touch mended"]);
    repo.run().exits(0);
    repo.write("tests/old.test", "always_fails: false\n")
        .commit();
    repo.sdd("merge").exits(1).says("task 1 does not hold");
}

#[test]
fn revert_is_refused_for_a_test_that_needs_the_task() {
    let repo = red(&plan((1..=3).map(|id| free(id, ""))), "");
    repo.edits(2, &["echo 'needs_one: test -f t1.txt' >tests/two.test"]);
    repo.run().exits(0);
    repo.sdd("revert 1")
        .exits(1)
        .says("task 2")
        .says("needs_one");
    repo.sdd("revert 3").exits(0);
    repo.sdd("verify").exits(0);
    repo.sdd("merge").exits(0);
}

#[test]
fn redo_is_held_to_each_test() {
    let repo = landed(2);
    repo.edits(2, &["rm t1.txt"]);
    repo.sdd("redo 2 --yes").exits(3).says("has_one");
}

#[test]
fn bisect_follows_one_test_in_a_suite_that_is_red_throughout() {
    let repo = red(&plan((1..=4).map(|id| free(id, ""))), "");
    repo.edits(
        2,
        &["echo 'lacks_three: test ! -f $ROOT/later -o ! -f t3.txt' >tests/two.test"],
    );
    repo.run().exits(0);
    repo.mark("later");
    for args in [
        "--test lacks_three",
        "--test tests/two.test::lacks_three -- ./run-tests.sh",
    ] {
        assert_eq!(
            repo.sdd(&format!("bisect --json {args}")).exits(0).json()["task"],
            "3"
        );
    }
    assert_eq!(
        repo.sdd("bisect --json --test has_readme").exits(1).json()["reason"],
        "tip_passes"
    );
    repo.sdd("bisect --test lacks_thre")
        .exits(2)
        .says("no test called `lacks_thre`");
}

#[test]
fn merge_does_not_break_a_known_failure_that_the_branch_has_mended() {
    let repo = landed(1);
    repo.write("tests/old.test", "always_fails: test ! -f t1.txt\n")
        .commit();
    repo.sdd("merge").exits(1).says(OLD);
}
