use crate::sample::{Sample, assert_output, outcomes};

const LOGGING: &str = r#"<phpunit><logging><junit outputFile="logged.xml"/></logging></phpunit>"#;

pub const SAMPLE: Sample = Sample {
    runner: "phpunit",
    files: &[("config/phpunit.xml", LOGGING)],
    command: "phpunit --do-not-cache-result tests",
    test_file: "tests/SumTest.php",
    tells_file: true,
    header: "<?php\nnamespace App;\nclass SumTest extends \\PHPUnit\\Framework\\TestCase {\n",
    footer: "}\n",
    test: "function test_NAME() { $this->assertTrue(CONDITION, 'NAME went wrong'); }\n",
    id: r"tests/SumTest.php::App\SumTest::test_NAME",
    shell_succeeds: "exec('COMMAND >&2 && echo yes') === 'yes'",
};

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "cd tests && php /usr/bin/phpunit --testdox SumTest.php",
        "rm -f own.xml; phpunit --log-junit own.xml tests; grep -c '<testcase' own.xml",
        "rm -f config/logged.xml; phpunit -c config tests; grep -c '<testcase' config/logged.xml",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_killed_run_is_cut_short() {
    SAMPLE.check_killed_run_is_cut_short();
}

#[test]
#[ignore = "needs .ci/runners"]
fn the_users_own_prepended_file_still_runs() {
    let project = SAMPLE.project();
    project.write("own.php", "<?php $greeting = 'hello';");
    project.write("php.ini", "auto_prepend_file = \"own.php\"");
    project.write("main.php", "<?php exit($greeting === 'hello' ? 0 : 1);");
    assert_eq!(project.run_unchanged("php -c php.ini main.php").runs, []);
}

#[test]
#[ignore = "needs .ci/runners"]
fn risky_tests_pass_and_a_file_that_does_not_load_is_broken() {
    let project = SAMPLE.project();
    let tests = "function test_risky() {} function test_later() { $this->markTestIncomplete(); }
        /** @dataProvider rows */ function test_rows($row) { $this->assertTrue($row); }
        static function rows() { return ['named' => [true]]; }";
    project.write(SAMPLE.test_file, &format!("{}{tests}}}", SAMPLE.header));
    let expected = [
        ("Skipped", "later"),
        ("Passed", "risky"),
        ("Passed", "rows with data set \"named\""),
    ];
    let expected = expected.map(|(outcome, name)| format!("{outcome} {}", SAMPLE.id_of(name)));
    assert_eq!(
        outcomes(&project.run_once_unchanged(SAMPLE.command)),
        expected
    );

    let tests = tests.replace("return", "throw new \\Error('no rows');");
    project.write(SAMPLE.test_file, &format!("{}{tests}}}", SAMPLE.header));
    assert_output(
        &project.run_once(SAMPLE.command),
        &SAMPLE.id_of("rows"),
        "no rows",
    );

    project.write("tests/TypoTest.php", "<?php class {");
    let run = project.run_once_unchanged(SAMPLE.command);
    assert_eq!(
        (outcomes(&run), run.cut_short),
        (vec!["Broken tests/TypoTest.php".into()], true)
    );
    assert_output(&run, "tests/TypoTest.php", "syntax error");
}
