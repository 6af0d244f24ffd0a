use crate::node_test;
use crate::sample::{Sample, SampleProject, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "jest",
    files: &[("package.json", r#"{"scripts": {"test": "jest"}}"#)],
    command: "jest",
    header: "const { test } = globalThis;\n",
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
        "cd test && npx jest sum",
        "npm exec -c 'NODE_OPTIONS=--no-warnings jest --coverage'",
        "jest --reporters=summary --json --outputFile=own.json; grep -c bad own.json",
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
          it.todo('todo');
          it.failing('failing', fail('as expected'));
        });
        describe('setup', () => { beforeAll(fail('no setup')); it('a', () => {}); });
        describe('teardown', () => { afterEach(fail('no teardown')); it('a', () => {}); });";
    let retried = "jest.retryTimes(1); let tries = 0; it('a', () => expect(++tries).toBe(2));";
    let project = SampleProject::new(&[
        ("package.json", "{}"),
        ("a.test.js", source),
        ("broken.test.js", "not JavaScript"),
        ("retried.test.js", retried),
    ]);
    for command in ["jest --runInBand", "jest --no-cache --maxWorkers=2"] {
        let run = project.run_once(command);
        let expected = [
            "Skipped a.test.js::group::failing",
            "Skipped a.test.js::group::skip",
            "Skipped a.test.js::group::todo",
            "Passed a.test.js::group::twin",
            "Failed a.test.js::group::twin #2",
            "Failed a.test.js::setup::a",
            "Failed a.test.js::teardown::a",
            "Broken broken.test.js",
            "Passed retried.test.js::a",
        ];
        assert_eq!(outcomes(&run), expected);
        assert!(!run.cut_short);
        assert_output(&run, "a.test.js::setup::a", "no setup");
        assert_output(&run, "broken.test.js", "SyntaxError");
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_or_finds_nothing_says_so() {
    SAMPLE.check_killed_run_is_cut_short();
    let project = SAMPLE.project();
    project.write("other.test.js", "it('a', () => expect(1).toBe(2));");
    assert!(project.run_once("jest --bail --runInBand").cut_short);
    project.assert_no_tests(&["jest absent", "jest --unknown"]);
    assert_eq!(project.run("jest --listTests; jest --version").runs, []);
}
