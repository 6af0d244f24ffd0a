use crate::sample::{Sample, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "rspec",
    files: &[("Gemfile", "gem 'rspec'\n")],
    command: "rspec",
    test_file: "spec/sum_spec.rb",
    tells_file: true,
    header: "RSpec.describe 'Sum' do\n",
    footer: "end\n",
    test: "it('NAME') { expect(CONDITION).to be(true), 'NAME went wrong' }\n",
    id: "spec/sum_spec.rb::Sum::NAME",
    shell_succeeds: "system('COMMAND')",
};

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "bundle exec rspec --format documentation",
        "cd spec && RUBYOPT=-w rspec sum_spec.rb --order rand:1",
        "SPEC_OPTS='--format json --out own.json' rspec; grep -c went own.json",
        "ruby -rrspec/autorun spec/sum_spec.rb",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_run_that_ends_early_is_cut_short() {
    SAMPLE.check_killed_run_is_cut_short();
    let command = "rspec --fail-fast --order defined spec spec/z_spec.rb";
    let project = SAMPLE.project();
    project.write("spec/z_spec.rb", &SAMPLE.source(&[("last", "true")]));
    assert!(project.run_once_unchanged(command).cut_short);
}

#[test]
#[ignore = "needs .ci/runners"]
fn names_hold_in_any_order_and_a_file_that_does_not_load_is_broken() {
    let project = SAMPLE.project();
    let source = r#"RSpec.describe 'Sum' do
          it('twice') {}
          it('twice') { raise "not \xff text" }
          it { expect(1).to eq 1 }
          xit('later') {}
          context('set up') { before(:all) { raise 'no database' }; it('a') {} }
        end"#;
    project.write(SAMPLE.test_file, source);
    let expected = [
        ("Passed", "example"),
        ("Skipped", "later"),
        ("Failed", "set up::a"),
        ("Passed", "twice"),
        ("Failed", "twice #2"),
    ];
    let expected = expected.map(|(outcome, name)| format!("{outcome} {}", SAMPLE.id_of(name)));
    for seed in 1..4 {
        assert_eq!(
            outcomes(&project.run_once(&format!("rspec --seed {seed}"))),
            expected
        );
    }
    for (source, error) in [
        ("def", "SyntaxError"),
        ("Missing", "uninitialized constant"),
    ] {
        project.write("spec/z_spec.rb", source);
        let run = project.run_once_unchanged("rspec");
        assert_eq!(
            (outcomes(&run), run.cut_short),
            (vec!["Broken spec/z_spec.rb".into()], true)
        );
        assert_output(&run, "spec/z_spec.rb", error);
    }
}
