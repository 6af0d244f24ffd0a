use crate::cargo;
use crate::sample::{Sample, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "nextest",
    command: "cargo nextest run -j1",
    tells_file: false,
    ..cargo::SAMPLE
};

#[test]
#[ignore = "needs .ci/runners"]
fn it_goes_on_past_a_failure_and_keeps_the_projects_report() {
    let project = SAMPLE.project();
    project.write("tests/api.rs", "#[test] fn same() {}");
    project.write(
        ".config/nextest.toml",
        "[profile.ci]\nretries = 1\njunit.path = 'own.xml'",
    );
    let expected = [
        "Failed my-app::lib::bad",
        "Passed my-app::lib::good",
        "Passed my-app::test/api::same",
    ];
    for command in [SAMPLE.command, "cd src && cargo nextest r -j1 --profile ci"] {
        let run = project.run_once(command);
        assert_eq!(outcomes(&run), expected);
        assert_eq!((&*run.runner, run.cut_short), (SAMPLE.runner, false));
        assert_output(&run, &SAMPLE.id_of("bad"), "bad went wrong");
    }
    assert!(project.top.join("target/nextest/ci/own.xml").exists());
    assert!(
        project
            .run_once("cargo nextest run -j1 --fail-fast")
            .cut_short
    );
    assert_eq!(project.run("cargo nextest list").runs, []);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_compile_error_breaks_the_package() {
    let project = SAMPLE.project();
    project.write("src/lib.rs", "#[test] fn a() { missing() }");
    let run = project.run_once("cargo nextest run");
    assert_eq!(outcomes(&run), ["Broken my-app"]);
    assert_output(&run, "my-app", "cannot find function `missing`");
}
