use crate::node_test;
use crate::sample::{Sample, SampleProject, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "mocha",
    files: &[("package.json", r#"{"scripts": {"test": "mocha"}}"#)],
    command: "mocha",
    header: "const test = it;\n",
    ..node_test::SAMPLE
};

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
}

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "npm test",
        "cd test && npx mocha sum.test.js",
        "mocha --parallel --jobs 2",
        "mocha --no-warnings --expose-gc --exit",
        "npm exec -c 'NODE_OPTIONS=--no-warnings mocha -R dot'",
        "mocha -R json -O output=own.json; grep -c bad own.json",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn each_kind_of_outcome_is_told_apart() {
    let source = "const fail = (text) => () => { throw new Error(text); };
        describe('group', () => {
          it('twin', () => {});
          it('twin', fail('second twin'));
          it.skip('skip', () => {});
        });
        describe('setup', () => { before(fail('no setup')); it('a', () => {}); });
        describe('teardown', () => { after(fail('no teardown')); it('a', () => {}); });
        let tries = 0;
        it('retried', function () { this.retries(1); if (++tries < 2) fail('first')(); });";
    let project = SampleProject::new(&[("test/a.js", source)]);
    let run = project.run_once_unchanged("mocha");
    let expected = [
        "Skipped test/a.js::group::skip",
        "Passed test/a.js::group::twin",
        "Failed test/a.js::group::twin #2",
        "Passed test/a.js::retried",
        "Failed test/a.js::setup::a",
        "Failed test/a.js::teardown::a",
    ];
    assert_eq!(outcomes(&run), expected);
    assert!(!run.cut_short);
    assert_output(&run, "test/a.js::setup::a", "no setup");
    let run = project.run_once("mocha --parallel --jobs 2");
    assert_output(&run, "test/a.js::setup", "no setup");
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_or_finds_nothing_says_so() {
    SAMPLE.check_killed_run_is_cut_short();
    let project = SAMPLE.project();
    assert!(project.run_once("mocha --bail").cut_short);
    project.assert_no_tests(&["mocha absent.js", "mocha --grep absent"]);
    assert_eq!(project.run("mocha --version").runs, []);

    project.write("test/broken.js", "not JavaScript");
    let run = project.run_once_unchanged("mocha");
    assert!(run.cut_short);
    assert_output(&run, "test/broken.js", "SyntaxError");
    assert!(project.run_once("mocha --parallel --jobs 2").cut_short);
}
