//! What becomes of a shim whose path a command has stored.

use crate::kit::plan;
use crate::sample::{PASSES, Sample, SampleProject, outcomes, text};
use crate::suite::free;
use crate::{cargo, plans, pytest};

#[test]
#[ignore = "needs .ci/runners"]
fn a_stored_path_starts_the_program_during_and_after_any_later_capture() {
    let project = SampleProject::new(&[]);
    let store = "PYTHONPATH=; which bun cargo ctest go node pytest python ruby >stored";
    assert!(project.capture(store).1.status.success());
    let shims = project
        .command("grep -c '[.]shims/' stored")
        .output()
        .unwrap();
    assert_eq!(text(&shims), "8\n");

    let versions = "set -e; while read -r program; do
        flag=--version; [[ $program != */go ]] || flag=version
        \"$program\" $flag; env -i \"$program\" $flag
        mkdir -p links; ln -sf \"$program\" links; PATH=$PWD/links:$PATH \"${program##*/}\" $flag
        done <stored";
    let after = project.command(versions).output().unwrap();
    assert!(after.status.success(), "{}", text(&after));
    assert_eq!(text(&after).matches("Python 3").count(), 3);
    assert_eq!(project.capture(versions).1, after);
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_stored_path_gives_results_only_under_a_capture() {
    for (sample, program) in [(cargo::SAMPLE, "cargo"), (pytest::SAMPLE, "pytest")] {
        let project = sample.project();
        project.capture(&format!("which {program} >stored"));
        let stored = sample.command.replace(program, "\"$(cat stored)\"");
        assert_eq!(outcomes(&project.run_once(&stored)).len(), 2);

        let inside = sample
            .shell_succeeds
            .replace("COMMAND", "! env | grep -q GIT_SDD");
        project.write(sample.test_file, &sample.source(&[("plain", &inside)]));
        let output = project.command(&stored).output().unwrap();
        assert!(output.status.success(), "{}", text(&output));
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_program_that_cmake_found_in_one_check_serves_the_agent_and_the_next_check() {
    let sample = Sample {
        command: "cmake -B build && cmake --build build",
        ..cargo::SAMPLE
    };
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(app NONE)\nfind_program(CARGO \
                 cargo)
        add_custom_target(check ALL ${CARGO} test WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})";
    let plan = plan([free(1, ""), free(2, "")]);
    let repo = plans::repo(&sample, &plan, &[("good", PASSES)], "keep = ['build']");
    repo.write("CMakeLists.txt", lists).commit();
    let build = "grep -q shims build/CMakeCache.txt && cmake --build build >&2 && mark built";
    repo.edits(2, &[build]);
    repo.run().exits(0);
    assert!(repo.is_marked("built"));
    let passed = format!("1 passed: {}", sample.command);
    assert_eq!(repo.all_trailers("Sdd-Tests"), [&*passed; 2]);
}
