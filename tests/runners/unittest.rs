use crate::sample::{Sample, SampleProject, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "unittest",
    files: &[("tests/__init__.py", "")],
    command: "python -m unittest",
    test_file: "tests/test_sum.py",
    tells_file: true,
    header: "import os, unittest\n\nclass Sum(unittest.TestCase):\n    pass\n",
    footer: "",
    test: "\n    def test_NAME(self):\n        self.assertTrue(CONDITION, 'NAME went wrong')\n",
    id: "tests/test_sum.py::Sum::test_NAME",
    shell_succeeds: "os.system('COMMAND') == 0",
};

const SETTINGS: &str = "SECRET_KEY = 'sample'
DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}}
";

const MANAGE: &str = "import os
from django.core.management import execute_from_command_line
if __name__ == '__main__':
    os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'
    execute_from_command_line()
";

pub const DJANGO_SAMPLE: Sample = Sample {
    files: &[
        ("tests/__init__.py", ""),
        ("settings.py", SETTINGS),
        ("manage.py", MANAGE),
    ],
    command: "python manage.py test",
    header: "import os\nfrom django.test import TestCase\n\nclass Sum(TestCase):\n    pass\n",
    ..SAMPLE
};

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "/usr/bin/python3 -W error -m unittest -v tests.test_sum",
        "cd tests && python -m unittest discover --buffer",
        "PYTHONPATH=tests python -m unittest test_sum",
        "(cat tests/test_sum.py; echo 'unittest.main()') >s && mv s tests/test_sum.py
        python tests/test_sum.py; sed -i '$d' tests/test_sum.py",
        "coverage run -m unittest; coverage report",
    ]);
    DJANGO_SAMPLE.check_ways_to_start(&["python manage.py test --debug-sql --reverse"]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
}

#[test]
#[ignore = "needs .ci/runners"]
fn each_kind_of_outcome_is_told_apart() {
    let source = r#"import unittest
class Kinds(unittest.TestCase):
    @unittest.skip("later")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    @unittest.expectedFailure
    def test_unexpected(self): pass
    def test_sub(self):
        with self.subTest(n=1): self.fail("in a subtest")
    def test_nested(self):
        unittest.TextTestRunner().run(unittest.FunctionTestCase(lambda: 1 / 0))
class Setup(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no setup")
    def test_a(self): pass
class Teardown(unittest.TestCase):
    def tearDown(self): raise OSError("no teardown")
    def test_a(self): pass
"#;
    let project = SampleProject::new(DJANGO_SAMPLE.files);
    project.write("test_a.py", source);
    project.write("tests/test_broken.py", "import absent");
    for command in ["python -m unittest", "python manage.py test --parallel 2"] {
        let run = project.run_once(command);
        let expected = [
            "Skipped test_a.py::Kinds::test_expected",
            "Passed test_a.py::Kinds::test_nested",
            "Skipped test_a.py::Kinds::test_skip",
            "Failed test_a.py::Kinds::test_sub",
            "Failed test_a.py::Kinds::test_unexpected",
            "Broken test_a.py::Setup",
            "Failed test_a.py::Teardown::test_a",
            "Broken tests/test_broken.py",
        ];
        assert_eq!(outcomes(&run), expected, "{command}");
        assert!(!run.cut_short);
        assert_output(&run, "test_a.py::Kinds::test_sub", "in a subtest");
        assert_output(&run, "test_a.py::Setup", "no setup");
        assert_output(&run, "tests/test_broken.py", "No module named 'absent'");
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_or_finds_nothing_says_so() {
    SAMPLE.check_killed_run_is_cut_short();
    let project = SAMPLE.project();
    assert!(project.run_once("python -m unittest --failfast").cut_short);
    project.assert_no_tests(&["python -m unittest absent", "python -m unittest -k absent"]);

    project.write("tests/test_broken.py", "this is not Python (");
    let run = project.run_once_unchanged("python -m unittest tests.test_broken");
    assert!(run.cut_short);
    assert_output(&run, "tests/test_broken.py", "SyntaxError");
}
