//! `bun test`, which loads no hook from a variable. A shim has it write a JUnit report.
//!
//! The shim leaves a directory for each run. It holds `dir`, `report.xml`, `bailed` if Bun stopped
//! at a failure, and a `*.broken` file with the name and the error of each file that did not parse.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use super::fresh_files::sorted_entries;
use super::junit_xml::{self, JunitCase};
use super::records::{RecordedRun, TestRecord};
use super::runner::{Runner, RunnerPaths};
use super::shim::Shims;
use crate::results::{TestOutcome, TestRun};

pub const RUNNER: Runner = Runner {
    name: "bun",
    install,
    read,
};

/// The names under which Bun reports an error in a hook, and one outside any test.
const NOT_TESTS: [&str; 2] = ["(unnamed)", "(unhandled error)"];

fn install(paths: &RunnerPaths<'_>, command: &mut Command) -> io::Result<()> {
    let shims = Shims {
        programs: &["bun"],
        settings: &[],
        script: include_str!("hooks/bun_shim.sh"),
    };
    shims.install(paths, command)
}

fn read(paths: &RunnerPaths<'_>) -> Vec<TestRun> {
    let runs = sorted_entries(&paths.dir, "run");
    let runs = runs.iter().filter_map(|run| read_run(paths.site.top, run));
    runs.collect()
}

fn read_run(top: &Path, results: &Path) -> Option<TestRun> {
    let dir = fs::read_to_string(results.join("dir")).ok()?;
    let mut run = RecordedRun::new(top, RUNNER.name.into(), Path::new(dir.strip_suffix('\n')?))?;
    let Some(report) = junit_xml::read(&results.join("report.xml")) else {
        return Some(run.finish(true));
    };
    for case in report.cases {
        run.add(record(case));
    }
    let errors = sorted_entries(results, "broken");
    for error in errors.iter().flat_map(fs::read_to_string) {
        let (file, output) = error.split_once('\n').unwrap_or((&error, ""));
        run.add(TestRecord::new(
            file,
            Vec::new(),
            TestOutcome::Broken,
            output.to_owned(),
        ));
    }
    Some(run.finish(report.cut_short || results.join("bailed").exists()))
}

fn record(case: JunitCase) -> TestRecord {
    // The outermost suite is the file.
    let mut names: Vec<_> = case.suites.into_iter().skip(1).collect();
    let mut outcome = case.outcome;
    if outcome == TestOutcome::Failed && NOT_TESTS.contains(&&*case.name) {
        outcome = TestOutcome::Broken;
    } else {
        names.push(case.name);
    }
    TestRecord::new(case.file, names, outcome, case.output)
}
