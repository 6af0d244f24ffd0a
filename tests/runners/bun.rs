use crate::node_test;
use crate::sample::{Sample, SampleProject, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "bun",
    files: &[("package.json", r#"{"scripts": {"test": "bun test"}}"#)],
    command: "bun test",
    header: "import { test } from 'bun:test';\n",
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
        "bun run test",
        "cd test && bun test sum",
        "bun test --parallel=2",
        "bun test --reporter=dots",
        "bun test --reporter=junit --reporter-outfile own.xml; grep -c bad own.xml",
    ]);
    let project = SAMPLE.project();
    project.write("bunfig.toml", "[test.reporter]\njunit = 'own.xml'");
    let command = "bun test; grep -c bad own.xml; rm own.xml";
    assert_eq!(project.run_unchanged(command).runs, []);
}

#[test]
#[ignore = "needs .ci/runners"]
fn each_kind_of_outcome_is_told_apart() {
    let source = "import { beforeAll, describe, expect, it } from 'bun:test';
        const fail = (text) => () => { throw new Error(text); };
        describe('group', () => {
          it('twin', () => {});
          it('twin', fail('second twin'));
          it.skip('skip', () => {});
        });
        describe('setup', () => { beforeAll(fail('no setup')); it('a', () => {}); });
        let tries = 0;
        it('retried', () => expect(++tries).toBe(2), { retry: 1 });";
    let project = SampleProject::new(&[
        ("a.test.ts", source),
        ("absent.test.ts", "import 'absent';"),
        ("broken.test.ts", "import './broken';"),
        ("broken.ts", "not TypeScript ("),
        ("empty.test.ts", ""),
    ]);
    let run = project.run_once_unchanged("bun test");
    let expected = [
        "Skipped a.test.ts::group::skip",
        "Passed a.test.ts::group::twin",
        "Failed a.test.ts::group::twin #2",
        "Passed a.test.ts::retried",
        "Broken a.test.ts::setup",
        "Broken absent.test.ts",
        "Broken broken.test.ts",
    ];
    assert_eq!(outcomes(&run), expected);
    assert!(!run.cut_short);
    assert_output(&run, "a.test.ts::setup", "no setup");
    assert_output(&run, "broken.test.ts", "not TypeScript");
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_says_so() {
    let project = SAMPLE.project();
    assert!(project.run_once("bun test --bail").cut_short);
    assert!(project.run_once("bun test absent").tests.is_empty());
    assert_eq!(project.run_unchanged("bun -p 1; bun test -h").runs, []);

    let crash = "process.kill(process.pid, 'SIGKILL')";
    project.write(SAMPLE.test_file, &SAMPLE.source(&[("crashes", crash)]));
    assert!(project.run_once("bun test; exit $?").cut_short);
}
