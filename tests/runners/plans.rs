//! Runs whole plans with the `git-sdd` binary, on each runner's sample.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::kit::{Repo, plan};
use crate::sample::{FAILS, PASSES, Sample, tool_variables, tools};
use crate::suite::free;

const IGNORED: &str = "target\nbuild\nnode_modules\n__pycache__\n";

/// A repository with the sample's files and these tests, whose check is the sample's command.
pub fn repo(sample: &Sample, plan: &str, tests: &[(&str, &str)], settings: &str) -> Repo {
    let mut repo = Repo::new(plan);
    repo.env
        .extend(tool_variables().map(|(name, value)| match &*name {
            "PATH" => (name, format!("{}/bin:{value}", repo.root.display())),
            _ => (name, value),
        }));
    // Every worktree lies under this directory, so Node finds the packages from each.
    symlink(tools().join("node_modules"), repo.root.join("node_modules")).unwrap();
    for (path, text) in sample.files {
        repo.write(path, text);
    }
    let command = sample.command;
    repo.write(".gitignore", IGNORED)
        .write(sample.test_file, sample.source(tests))
        .configure(&format!(
            "check = '''{command}'''\nsetup = 'true'\n{settings}"
        ))
        .commit();
    repo
}

/// A shell command that writes a file.
fn write(path: &str, text: &str) -> String {
    format!("printf %s {} >{path}", shlex::try_quote(text).unwrap())
}

/// One test fails from the start. The first task breaks another and is sent back, the second
/// deletes one, and under the third one fails once.
fn check_each_test_is_judged(sample: &Sample, settings: &str) {
    let shell = |command| sample.shell_succeeds.replace("COMMAND", command);
    let price = shell("grep -qx 7 price");
    let flake = shell("sh flake.sh");
    let tests = [
        ("old", FAILS),
        ("price", &price),
        ("flake", &flake),
        ("spare", PASSES),
    ];
    let repo = repo(
        sample,
        &plan((1..=3).map(|id| free(id, ""))),
        &tests,
        settings,
    );
    repo.write("price", "7\n")
        .write(
            "flake.sh",
            "! { test -f t3.txt && mkdir \"$ROOT/flaked\" 2>/dev/null; }",
        )
        .commit();
    repo.edits(1, &["echo 12 >price", "echo 7 >price"])
        .edits(2, &[&write(sample.test_file, &sample.source(&tests[..3]))]);

    repo.run().exits(0);
    let id = |name| sample.id_of(name);
    assert_eq!(repo.statuses(), ["DONE", "DONE_WITH_CONCERNS", "DONE"]);
    assert_eq!(repo.status()["tests"]["known"], json!([id("old")]));
    let calls = repo.calls("implementer");
    assert_eq!(
        Vec::from_iter(calls.iter().map(|call| &call.task)),
        ["1", "1", "2", "3"]
    );
    let brief = &calls[1].brief;
    for (text, is_said) in [
        (format!("FAILED {}", id("price")), true),
        ("price went wrong".into(), true),
        (format!("FAILED {}", id("old")), false),
        ("the end of the log".into(), false),
    ] {
        assert_eq!(brief.contains(&text), is_said, "{text}: {brief}");
    }
    assert_eq!(repo.all_trailers("Sdd-Test-Known"), [id("old")]);
    assert_eq!(repo.all_trailers("Sdd-Test-Lost"), [id("spare")]);
    assert_eq!(repo.all_trailers("Sdd-Test-Flaky"), [id("flake")]);
}

macro_rules! each_test_is_judged {
    ($($name:ident: $sample:expr,)*) => {$(
        #[test]
        #[ignore = "needs .ci/runners"]
        fn $name() {
            check_each_test_is_judged(&$sample, "");
        }
    )*};
}

each_test_is_judged! {
    each_test_of_bun_is_judged: crate::bun::SAMPLE,
    each_test_of_cargo_is_judged: crate::cargo::SAMPLE,
    each_test_of_ctest_is_judged: crate::ctest::SAMPLE,
    each_test_of_django_is_judged: crate::unittest::DJANGO_SAMPLE,
    each_test_of_go_is_judged: crate::go::SAMPLE,
    each_test_of_gradle_is_judged: crate::junit::GRADLE,
    each_test_of_jest_is_judged: crate::jest::SAMPLE,
    each_test_of_maven_is_judged: crate::junit::MAVEN,
    each_test_of_minitest_is_judged: crate::minitest::SAMPLE,
    each_test_of_mocha_is_judged: crate::mocha::SAMPLE,
    each_test_of_nextest_is_judged: crate::nextest::SAMPLE,
    each_test_of_node_is_judged: crate::node_test::SAMPLE,
    each_test_of_phpunit_is_judged: crate::phpunit::SAMPLE,
    each_test_of_pytest_is_judged: crate::pytest::SAMPLE,
    each_test_of_rspec_is_judged: crate::rspec::SAMPLE,
    each_test_of_unittest_is_judged: crate::unittest::SAMPLE,
    each_test_of_vitest_is_judged: crate::vitest::SAMPLE,
}

#[test]
#[ignore = "needs .ci/runners"]
fn hooks_and_stand_ins_work_behind_a_launcher() {
    for sample in [crate::pytest::SAMPLE, crate::cargo::SAMPLE] {
        check_each_test_is_judged(&sample, "launcher = ['env']");
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn tests_that_a_build_tool_finds_up_to_date_are_not_lost() {
    // Go replays the results that it has cached. Gradle writes no report, so it gives none.
    for (sample, tests) in [
        (crate::go::SAMPLE, "1 passed: go test ./..."),
        (crate::junit::GRADLE, "exit code only"),
    ] {
        let keep = "keep = ['app/build']";
        let repo = repo(&sample, &plan([free(1, "")]), &[("good", PASSES)], keep);
        repo.edits(1, &[&format!("({}) >&2", sample.command)]);
        repo.run().exits(0);
        assert_eq!(repo.statuses(), ["DONE"]);
        assert_eq!(repo.trailers("Sdd-Tests"), [tests]);
    }
}

/// The first task of a spec-kit plan writes `test`, which does not load until the second has
/// written `code`. Each is a path and a text.
fn check_test_comes_first(sample: &Sample, test: (&str, &str), code: (&str, &str)) {
    let plan = format!(
        "# Tasks: Post\n\n## Phase 1: Express\n\n### Tests for User Story 1\n\n> **NOTE: Write \
         these tests FIRST, ensure they FAIL before implementation**\n\n- [ ] T001 Test for \
         express post in {}\n\n### Implementation\n\n- [ ] T002 Implement it in {}\n",
        test.0, code.0
    );
    let repo = repo(sample, &plan, &[("good", PASSES)], "revisions = 0");
    for (task, (path, text)) in [("T001", test), ("T002", code)] {
        let script = format!("mkdir -p $(dirname {path}); {}; finish", write(path, text));
        repo.script(&format!("implementer-{task}"), &[&script]);
    }
    repo.run().exits(0);
    assert_eq!(repo.statuses(), ["DONE"; 2]);
    let failing = repo.all_trailers("Sdd-Test-Failing");
    assert!(!failing.is_empty());
    assert_eq!(repo.trailers("Sdd-Test-Mended"), failing);
    assert_eq!(repo.all_trailers("Sdd-Test-Lost"), [""; 0]);
    assert_eq!(
        repo.trailers("Sdd-Tests"),
        [format!("2 passed: {}", sample.command)]
    );
    repo.sdd("verify").exits(0);
    repo.sdd("merge").exits(0);
    assert_eq!([repo.read(test.0), repo.read(code.0)], [test.1, code.1]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_pytest_file_that_does_not_load_yet_lands() {
    let test = "from express import cost\n\ndef test_cost():\n    assert cost() == 9\n";
    let sample = Sample {
        command: "python -m pytest",
        ..crate::pytest::SAMPLE
    };
    let code = "def cost():\n    return 9\n";
    check_test_comes_first(
        &sample,
        ("tests/test_express.py", test),
        ("express.py", code),
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_vitest_file_that_does_not_load_yet_lands() {
    let test = "import { expect, test } from 'vitest';\nimport { cost } from \
                '../src/express.js';\ntest('cost', () => expect(cost()).toBe(9));\n";
    let code = "export const cost = () => 9;\n";
    let sample = crate::vitest::SAMPLE;
    check_test_comes_first(
        &sample,
        ("test/express.test.js", test),
        ("src/express.js", code),
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_cargo_test_that_does_not_compile_yet_lands() {
    let sample = Sample {
        command: "cargo test",
        ..crate::cargo::SAMPLE
    };
    let test = "#[test]\nfn cost() { assert_eq!(my_app::cost(), 9); }\n";
    let code = sample.source(&[("good", PASSES)]) + "pub fn cost() -> u8 { 9 }\n";
    check_test_comes_first(&sample, ("tests/express.rs", test), ("src/lib.rs", &code));
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_go_test_that_does_not_compile_yet_lands() {
    let test = "package sum\nimport \"testing\"\nfunc TestCost(t *testing.T) { if Cost() != 9 { \
                t.Fail() } }\n";
    let code = "package sum\nfunc Cost() int { return 9 }\n";
    let sample = crate::go::SAMPLE;
    check_test_comes_first(
        &sample,
        ("sum/express_test.go", test),
        ("sum/express.go", code),
    );
}
