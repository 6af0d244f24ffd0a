use crate::sample::{Sample, SampleProject, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "node",
    files: &[("package.json", r#"{"scripts": {"test": "node --test"}}"#)],
    command: "node --test",
    test_file: "test/sum.test.js",
    tells_file: true,
    header: "const { test } = require('node:test');\n",
    footer: "",
    test: "test('NAME', () => { if (!(CONDITION)) throw new Error('NAME went wrong'); });\n",
    id: "test/sum.test.js::NAME",
    shell_succeeds: "require('child_process').spawnSync('COMMAND', { shell: true }).status === 0",
};

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "npm test",
        "cd test && node --test sum.test.js",
        "node test/sum.test.js",
        "node --test --test-reporter=dot --experimental-test-coverage",
        "node --test --test-reporter=spec --experimental-test-coverage",
        "node --test --test-reporter=junit --test-reporter-destination=own.xml; grep -c bad \
         own.xml",
        "npm exec -c 'NODE_OPTIONS=--no-warnings node --test'",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
}

#[test]
#[ignore = "needs .ci/runners"]
fn each_kind_of_outcome_is_told_apart() {
    let source = "import { after, before, describe, it } from 'node:test';
        const fail = (text) => () => { throw new Error(text); };
        describe('group', () => {
          it('twin', () => {});
          it('twin', fail('second twin'));
          it.skip('skip', () => {});
          it.todo('todo', fail('later'));
        });
        describe('setup', () => { before(fail('no setup')); it('a', () => {}); });
        describe('teardown', () => { after(fail('no teardown')); it('a', () => {}); });
        describe('throws', fail('no suite'));
        it('parent', (t) => t.test('child \\ud800', () => {}));";
    let project = SampleProject::new(&[
        ("test/a.mjs", source),
        ("test/broken.js", "not JavaScript"),
        ("test/empty.js", "require('node:test');"),
        ("test/script.js", "require('assert').ok(true);"),
    ]);
    let run = project.run_once_unchanged("node --test");
    let expected = [
        "Skipped test/a.mjs::group::skip",
        "Skipped test/a.mjs::group::todo",
        "Passed test/a.mjs::group::twin",
        "Failed test/a.mjs::group::twin #2",
        "Passed test/a.mjs::parent",
        "Passed test/a.mjs::parent::child \u{fffd}",
        "Failed test/a.mjs::setup::a",
        "Failed test/a.mjs::teardown::a",
        "Broken test/a.mjs::throws",
        "Broken test/broken.js",
        "Passed test/script.js",
    ];
    assert_eq!(outcomes(&run), expected);
    assert!(!run.cut_short);
    assert_output(&run, "test/a.mjs::setup::a", "no setup");
    assert_output(&run, "test/broken.js", "SyntaxError");
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_or_finds_nothing_says_so() {
    SAMPLE.check_killed_run_is_cut_short();
    let source = "process.kill(process.ppid); setTimeout(() => {}, 5000);";
    let project = SampleProject::new(&[("stops.js", source)]);
    let run = project.run_once("node --test stops.js");
    assert_eq!((run.tests.len(), run.cut_short), (0, true));
    project.assert_no_tests(&["node --test", "node --test absent.js"]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn other_programs_are_left_alone() {
    let project = SampleProject::new(&[("throws.js", "throw new Error('own')")]);
    let script = "node throws.js; node -p 1; echo 'console.log(2)' | node
        flag=$(node --help | grep -o -m 1 -E -e '--(experimental-)?permission' | head -n 1)
        node --no-warnings $flag -p 'process.permission.has(\"fs\")'";
    assert_eq!(project.run_unchanged(script).runs, []);
}
