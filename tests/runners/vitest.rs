use crate::node_test;
use crate::sample::{Sample, SampleProject, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "vitest",
    files: &[("package.json", r#"{"scripts": {"test": "vitest run"}}"#)],
    command: "vitest run",
    header: "import { test } from 'vitest';\n",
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
        "cd test && npx vitest run sum --pool=threads",
        "npm exec -c 'NODE_OPTIONS=--no-warnings vitest --reporter=dot'",
    ]);
    let project = SAMPLE.project();
    let config = "export default { test: { reporters: ['junit'], outputFile: 'own.xml' } };";
    project.write("vitest.config.mjs", config);
    SAMPLE.assert_same_results(&project, &["vitest run; grep -c bad own.xml; rm own.xml"]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn each_kind_of_outcome_is_told_apart() {
    let source = "import { afterAll, beforeAll, describe, expect, it } from 'vitest';
        const fail = (text) => () => { console.log('printed'); throw new Error(text); };
        describe('group', () => {
          it('twin', () => {});
          it('twin', fail('second twin'));
          it.skip('skip', () => {});
          it.todo('todo');
          it.fails('failing', fail('as expected'));
        });
        describe('setup', () => { beforeAll(fail('no setup')); it('a', () => {}); });
        describe('teardown', () => { afterAll(fail('no teardown')); it('a', () => {}); });
        let tries = 0;
        it('retried', { retry: 1 }, () => expect(++tries).toBe(2));";
    let late = "import { it } from 'vitest';
        it('a', () => { Promise.reject(new Error('late')); return new Promise(setImmediate); });";
    let project = SampleProject::new(&[
        ("a.test.js", source),
        ("broken.test.js", "import 'absent';"),
        ("late.test.js", late),
    ]);
    let run = project.run_once("vitest run");
    let expected = [
        "Skipped a.test.js::group::failing",
        "Skipped a.test.js::group::skip",
        "Skipped a.test.js::group::todo",
        "Passed a.test.js::group::twin",
        "Failed a.test.js::group::twin #2",
        "Passed a.test.js::retried",
        "Failed a.test.js::setup::a",
        "Failed a.test.js::teardown::a",
        "Broken broken.test.js",
        "Broken late.test.js",
        "Passed late.test.js::a",
    ];
    assert_eq!(outcomes(&run), expected);
    assert!(!run.cut_short);
    assert_output(&run, "a.test.js::group::twin #2", "printed");
    assert_output(&run, "a.test.js::setup::a", "no setup");
    assert_output(&run, "broken.test.js", "absent");

    let run = project.run_once("vitest run a.test --bail=1");
    assert!(run.cut_short);
    assert!(!run.tests.contains_key(&"a.test.js::retried".into()));
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_or_finds_nothing_says_so() {
    SAMPLE.check_killed_run_is_cut_short();
    let project = SAMPLE.project();
    project.assert_no_tests(&["vitest run absent"]);
    assert_eq!(project.run("vitest list; vitest --version").runs, []);

    let crash = "process.kill(process.pid, 'SIGKILL')";
    project.write(SAMPLE.test_file, &SAMPLE.source(&[("crashes", crash)]));
    let run = project.run_once("vitest run");
    assert_eq!(outcomes(&run), ["Broken test/sum.test.js"]);
}
