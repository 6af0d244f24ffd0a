//! CTest. An id is the test's name, and a run's directory is the build directory.
//!
//! The outcomes come from the logs that CTest always leaves there, since `make test` starts it by
//! its full path. The stand-in reads them after each start, before the next one overwrites them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::fresh_files::{self, is_fresh, is_named, search};
use super::package_run::PackageRun;
use super::records::real_path;
use super::runner::{Runner, RunnerPaths};
use super::stand_in::{self, ToolCall};
use super::tee;
use crate::results::{TestOutcome, TestRun};

pub const RUNNER: Runner = Runner {
    name: "ctest",
    install: |paths, command| stand_in::install(paths, command, "ctest"),
    read,
};

const LOG: &str = "Testing/Temporary/LastTest.log";
/// CTest writes these two only if it has a test to list, so they may be left from an earlier run.
const FAILED: &str = "Testing/Temporary/LastTestsFailed.log";
const SKIPPED: &str = "Testing/Temporary/LastTestsDisabled.log";

fn read(paths: &RunnerPaths<'_>) -> Vec<TestRun> {
    let top = real_path(paths.site.top);
    let dirs = paths.searched.get_or_init(|| search(&top));
    let unread = new_runs(&top, dirs, paths.site.shims, &paths.dir);
    let mut runs = stand_in::read(paths);
    runs.extend(unread.into_iter().map(PackageRun::finish));
    runs
}

pub fn run(call: &ToolCall) -> ExitCode {
    let take_runs = || new_runs(&call.top, &search(&call.top), &call.shims, &call.dir);
    if call.has_option(&["--version", "--help"]) {
        return call.stand_aside();
    }
    // These queries overwrite the log, which must not be read as a run afterwards.
    let is_query = call.has_option(&["-N", "--show-only", "--print-labels"]);
    let is_reported = !is_query && call.begin(RUNNER.name).is_some();
    if is_reported {
        call.save_all("earlier", take_runs());
    }
    let mut command = call.test_command();
    command.args(&call.exact_args);
    let ending = tee::run(command, |own, stream, line| own.print(stream, line));
    let mut runs = take_runs();
    let code = ending.as_ref().ok().and_then(|status| status.code());
    if is_reported && code.is_some() {
        let has_stopped = code != Some(0) && call.has_option(&["--stop-on-failure", "--stop-time"]);
        runs.iter_mut().for_each(|run| run.cut_short |= has_stopped);
        call.save(None);
        call.save_all("own", runs);
    }
    call.exit_as(ending)
}

/// The runs whose logs the command has written since the last call.
fn new_runs(top: &Path, searched: &[PathBuf], shims: &Path, own_dir: &Path) -> Vec<PackageRun> {
    // A build directory within another is that of a project which a test builds.
    let is_build = |dir: &&Path| dir.starts_with(top) && dir.join("CMakeCache.txt").exists();
    let testing = searched.iter().filter(|dir| is_named(dir, &["Testing"]));
    let mut dirs: Vec<_> = testing.filter_map(|dir| dir.parent()).collect();
    dirs.retain(|dir| dir.ancestors().filter(is_build).count() < 2);
    let logs = dirs
        .iter()
        .flat_map(|dir| [LOG, FAILED, SKIPPED].map(|log| dir.join(log)))
        .filter(|log| is_fresh(shims, log));
    let fresh = fresh_files::since_last_call(&own_dir.join("seen"), logs);
    dirs.iter()
        .filter_map(|dir| read_logs(top, dir, &fresh))
        .collect()
}

fn read_logs(top: &Path, dir: &Path, fresh: &[PathBuf]) -> Option<PackageRun> {
    let read = |name| {
        let bytes = fs::read(fresh.iter().find(|it| **it == dir.join(name))?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let log = read(LOG)?;
    let [failed, skipped] = [FAILED, SKIPPED].map(|name| -> BTreeSet<usize> {
        let list = read(name).unwrap_or_default();
        list.lines()
            .filter_map(|line| line.split_once(':')?.0.parse().ok())
            .collect()
    });
    let mut run = PackageRun::new(top, RUNNER.name, dir)?;
    // A test that is repeated has several entries under its number, and the last one counts.
    let mut tests = BTreeMap::new();
    let mut rest = log.as_str();
    while let Some((entry, after)) = next_entry(rest) {
        tests.insert(entry.number, entry);
        rest = after;
    }
    for (number, entry) in tests {
        // A test that could not be started is logged as a pass, as is one that was skipped.
        let (outcome, output) = if entry.verdict.contains("\nTest Fail") {
            (
                TestOutcome::Failed,
                format!("{}{}", entry.output, entry.verdict),
            )
        } else if !entry.has_started && failed.contains(&number) {
            (
                TestOutcome::Failed,
                format!("CTest could not start the test.\n{}", entry.before),
            )
        } else if skipped.contains(&number) {
            (TestOutcome::Skipped, String::new())
        } else {
            (TestOutcome::Passed, String::new())
        };
        run.add(&[entry.name], outcome, None, &output);
    }
    Some(run)
}

struct CtestEntry<'a> {
    number: usize,
    name: &'a str,
    /// What CTest logged ahead of the entry, such as that the executable is missing.
    before: &'a str,
    has_started: bool,
    output: &'a str,
    verdict: &'a str,
}

/// Returns the first entry of the log, and the text after it.
fn next_entry(log: &str) -> Option<(CtestEntry<'_>, &str)> {
    let (start, rest) = log.split_once(" Testing: ")?;
    let (before, position) = start.rsplit_once('\n')?;
    let (name, rest) = rest.split_once('\n')?;
    let (heading, rest) = rest.split_once("\nOutput:\n")?;
    let (body, rest) = rest.split_once(&format!("\"{name}\" end time: "))?;
    let (output, verdict) = body.rsplit_once("<end of output>\n")?;
    let entry = CtestEntry {
        number: position.split_once('/')?.0.parse().ok()?,
        name,
        before: before.rsplit_once("--\n").map_or("", |(_, last)| last),
        has_started: !heading.contains("\nCommand: \"\"\n"),
        output: output.split_once('\n')?.1,
        verdict,
    };
    Some((entry, rest))
}
