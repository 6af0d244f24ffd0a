use crate::sample::{Sample, SampleProject, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "pytest",
    files: &[],
    command: "pytest",
    test_file: "tests/test_sum.py",
    tells_file: true,
    header: "import os\n",
    footer: "",
    test: "\ndef test_NAME():\n    assert CONDITION, 'NAME went wrong'\n",
    id: "tests/test_sum.py::test_NAME",
    shell_succeeds: "os.system('COMMAND') == 0",
};

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "python -W error -m pytest -q",
        "cd tests && pytest test_sum.py",
        "mkdir -p empty && pytest -q --rootdir=empty tests",
        "pytest -q -n 2 --no-header --tb=line | grep -v '^[.F]'",
        "PYTHONPATH=src pytest --junitxml=own.xml && exit 9; grep -c test_bad own.xml",
        "PYTHONPATH=src PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest",
        "coverage run -m pytest -q; coverage report",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
    let source = "def test_outer(pytester):
    pytester.makepyfile('def test_inner(): assert False')
    pytester.runpytest().assert_outcomes(failed=1)
    pytester.runpytest_subprocess().assert_outcomes(failed=1)
";
    let project = SampleProject::new(&[("test_a.py", source)]);
    let run = project.run_once("pytest test_a.py -p pytester --basetemp=scratch");
    assert_eq!(outcomes(&run), ["Passed test_a.py::test_outer"]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn each_kind_of_outcome_is_told_apart() {
    let source = r#"import pytest
@pytest.fixture
def bad_setup(): raise OSError("no setup")
@pytest.fixture
def bad_teardown():
    yield
    raise OSError("no teardown")
def test_setup(bad_setup): pass
def test_teardown(bad_teardown): pass
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail(strict=True)
def test_strict(): pass
tries = []
@pytest.mark.flaky(reruns=2)
def test_retried():
    tries.append(1)
    assert len(tries) == 2
def test_sub(subtests):
    with subtests.test(): assert False, "in a subtest"
@pytest.mark.xdist_group("one")
class TestGroup:
    @pytest.mark.parametrize("path", [__file__])
    def test_path(self, path):
        print("x" * 50000, "last words \udc80")
        assert False
"#;
    let project = SampleProject::new(&[("test_a.py", source), ("test_0.py", "import absent")]);
    for command in ["pytest", "pytest -n 2 --dist loadgroup"] {
        let run = project.run_once(command);
        let expected = [
            "Broken test_0.py",
            "Failed test_a.py::TestGroup::test_path[test_a.py]",
            "Passed test_a.py::test_retried",
            "Failed test_a.py::test_setup",
            "Skipped test_a.py::test_skip",
            "Failed test_a.py::test_strict",
            "Failed test_a.py::test_sub",
            "Failed test_a.py::test_teardown",
            "Skipped test_a.py::test_xfail",
        ];
        assert_eq!(outcomes(&run), expected);
        assert!(!run.cut_short);
        assert_output(&run, "test_0.py", "No module named 'absent'");
        assert_output(&run, "test_a.py::test_teardown", "no teardown");
        assert_output(&run, &expected[1]["Failed ".len()..], "last words");
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_says_so() {
    SAMPLE.check_killed_run_is_cut_short();
    let project = SAMPLE.project();
    project.write("tests/test_z.py", "import os\ndef test_z(): os._exit(0)");

    assert!(project.run_once("pytest").cut_short);
    let run = project.run_once("pytest -n 1");
    assert_output(&run, "tests/test_z.py::test_z", "crashed");

    project.write("tests/conftest.py", "import absent");
    let run = project.run_once_unchanged("pytest");
    assert!(run.cut_short);
    assert_output(&run, "tests/conftest.py", "No module named 'absent'");
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_without_tests_is_empty() {
    let project = SAMPLE.project();
    project.assert_no_tests(&["pytest absent.py", "pytest --no-such-option"]);
    let run = project.run_once("cd tests && pytest -k good");
    assert_eq!(outcomes(&run)[0], "Skipped tests/test_sum.py::test_bad");
    assert_eq!(run.dir, "tests");
    assert_eq!(project.run("pytest --collect-only; pytest -h").runs, []);
}

#[test]
#[ignore = "needs .ci/runners"]
fn other_programs_are_left_alone() {
    let project = SampleProject::new(&[
        ("own/sitecustomize.py", "print('customised')"),
        ("show.py", "import sys, unittest\nprint(sys.path)\n1 / 0"),
    ]);
    let script = "python show.py; /usr/bin/python3 show.py; PYTHONPATH=own python show.py
        env odd-name=kept python -c 'import os; print(os.environ[\"odd-name\"])'";
    assert_eq!(project.run_unchanged(script).runs, []);
}

#[test]
#[ignore = "needs .ci/runners"]
fn it_goes_on_past_the_first_failure() {
    let project = SAMPLE.project();
    project.write(
        "tests/test_0.py",
        "def test_a(): assert False\ndef test_b(): pass",
    );
    let run = project.run_once("pytest -x tests/test_0.py");
    assert_eq!((run.tests.len(), run.cut_short), (2, false));
}
