use crate::sample::{Sample, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "ctest",
    files: &[],
    command: "cmake -B build >/dev/null && ctest --test-dir build",
    test_file: "CMakeLists.txt",
    tells_file: false,
    header: "cmake_minimum_required(VERSION 3.20)\nproject(app NONE)\nenable_testing()\n",
    footer: "",
    test: "add_test(NAME bash -c [[((CONDITION)) || ! echo NAME went wrong]])\n",
    id: "NAME",
    shell_succeeds: "$(cd ..; COMMAND >&2; echo $?) == 0",
};

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "make -C build test",
        "cd build && ctest -j2 --output-junit own.xml --repeat until-pass:2 >/dev/null",
        "cd build && ctest --output-on-failure && true; ctest -N",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn skips_and_missing_programs_are_told_apart_and_old_logs_ignored() {
    let project = SAMPLE.project();
    let tests = "add_test(skips sh -c \"exit 7\")\nadd_test(off true)\nadd_test(missing nothing)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 7)
        set_tests_properties(off PROPERTIES DISABLED ON)";
    project.write(SAMPLE.test_file, &format!("{}{tests}", SAMPLE.header));
    let run = project.run_once_unchanged(SAMPLE.command);
    assert_eq!(
        outcomes(&run),
        ["Failed missing", "Skipped off", "Skipped skips"]
    );
    assert_output(&run, "missing", "Unable to find executable");
    assert_eq!(run.dir, "build");
    assert_eq!(project.run("true").runs, []);

    project.write(SAMPLE.test_file, &SAMPLE.source(&[("skips", "1")]));
    assert_eq!(
        outcomes(&project.run_once(SAMPLE.command)),
        ["Passed skips"]
    );
}
