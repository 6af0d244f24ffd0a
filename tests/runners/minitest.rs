use crate::sample::{Sample, assert_output, outcomes};

const RAKEFILE: &str = "require 'rake/testtask'
ENV['SEED'] = '1'
Rake::TestTask.new { |task| task.pattern = 'test/*_test.rb' }";

pub const SAMPLE: Sample = Sample {
    runner: "minitest",
    files: &[("Rakefile", RAKEFILE)],
    command: "rake test",
    test_file: "test/sum_test.rb",
    tells_file: true,
    header: "require 'minitest/autorun'\nclass SumTest < Minitest::Test\n",
    footer: "end\n",
    test: "def test_NAME\nassert((CONDITION), 'NAME went wrong')\nend\n",
    id: "test/sum_test.rb::SumTest::test_NAME",
    shell_succeeds: "system('COMMAND')",
};

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "cd test && RUBYOPT=-w ruby sum_test.rb --seed 1 --verbose",
        "ruby -rminitest/autorun -rminitest/hell test/sum_test.rb >/dev/null",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_and_other_programs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
    assert_eq!(
        SAMPLE.project().run_unchanged("ruby -w -e 'raise'").runs,
        []
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_killed_run_is_cut_short() {
    // Rake runs the tests in another process, which would outlive it.
    let direct = Sample {
        command: "ruby test/sum_test.rb",
        ..SAMPLE
    };
    direct.check_killed_run_is_cut_short();
}

#[test]
#[ignore = "needs .ci/runners"]
fn specs_have_no_position_and_a_file_that_does_not_load_is_broken() {
    let project = SAMPLE.project();
    let spec =
        "require 'minitest/autorun'\ndescribe('Sum') { it('adds') {}; it('waits') { skip } }";
    project.write(SAMPLE.test_file, spec);
    let expected = [
        "Passed test/sum_test.rb::Sum::adds",
        "Skipped test/sum_test.rb::Sum::waits",
    ];
    assert_eq!(outcomes(&project.run_once_unchanged("rake test")), expected);
    for (source, error) in [("def", "SyntaxError"), ("require 'missing'", "LoadError")] {
        project.write("test/z_test.rb", source);
        let run = project.run_once_unchanged("rake test");
        assert_eq!(
            (outcomes(&run), run.cut_short),
            (vec!["Broken test/z_test.rb".into()], true)
        );
        assert_output(&run, "test/z_test.rb", error);
    }
}
