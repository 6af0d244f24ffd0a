//! PHPUnit. An extra ini file makes PHP run a hook before every script, which asks PHPUnit for a
//! JUnit report.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use serde::Deserialize;

use super::fresh_files::sorted_entries;
use super::junit_xml::{self, JunitCase};
use super::records::{self, RecordedRun, TestRecord};
use super::runner::{Runner, RunnerPaths};
use crate::process::variable_of;
use crate::results::{TestOutcome, TestRun};

pub const RUNNER: Runner = Runner {
    name: "phpunit",
    install,
    read,
};

const SCAN_DIRS: &str = "PHP_INI_SCAN_DIR";

/// What the hook says of one start of PHPUnit.
#[derive(Deserialize)]
struct PhpunitStart {
    dir: PathBuf,
    /// Whether the user has asked to stop at a failure.
    stops_early: bool,
    /// The file and the message of the error that ended PHP.
    fatal: Option<(PathBuf, String)>,
}

fn install(paths: &RunnerPaths<'_>, command: &mut Command) -> io::Result<()> {
    let hook = paths.dir.join("phpunit_hook.php");
    let Some(path) = hook.to_str().filter(|it| !it.contains(['\'', ':'])) else {
        return Ok(());
    };
    records::prepare(paths)?;
    fs::write(path, include_str!("hooks/phpunit_hook.php"))?;
    fs::write(
        paths.dir.join("git-sdd.ini"),
        format!("auto_prepend_file='{path}'\n"),
    )?;
    // An empty entry stands for PHP's own directory, and an empty list for none.
    let mut dirs = match variable_of(command, SCAN_DIRS) {
        Some(dirs) if dirs.is_empty() => dirs,
        dirs => OsString::from_iter([dirs.unwrap_or_default(), ":".into()]),
    };
    dirs.push(&paths.dir);
    command.env(SCAN_DIRS, dirs);
    Ok(())
}

fn read(paths: &RunnerPaths<'_>) -> Vec<TestRun> {
    let starts = sorted_entries(&paths.dir.join("runs"), "json");
    starts
        .iter()
        .filter_map(|file| read_run(paths.site.top, file))
        .collect()
}

fn read_run(top: &Path, file: &Path) -> Option<TestRun> {
    let start: PhpunitStart = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    let mut run = RecordedRun::new(top, RUNNER.name.to_owned(), &start.dir)?;
    if let Some((file, output)) = start.fatal {
        run.add(TestRecord::new(
            file,
            Vec::new(),
            TestOutcome::Broken,
            output,
        ));
    }
    // PHPUnit writes the whole report at its end.
    let Some(report) = junit_xml::read(&file.with_extension("xml")) else {
        return Some(run.finish(true));
    };
    let has_failure = report
        .cases
        .iter()
        .any(|it| it.outcome == TestOutcome::Failed);
    report
        .cases
        .into_iter()
        .for_each(|case| run.add(record(case)));
    Some(run.finish(report.cut_short || (start.stops_early && has_failure)))
}

fn record(case: JunitCase) -> TestRecord {
    let (names, outcome) = match case.suites.last() {
        // A data provider that fails takes the place of its tests, in a suite of their name.
        Some(suite) if case.class.is_empty() && case.name == "Error" => {
            (vec![suite.clone()], TestOutcome::Broken)
        }
        // PHPUnit 9 reports a test that asserts nothing as an error, and yet exits 0.
        _ if case.error_type.contains("Risky") || case.error_type.ends_with("OutputError") => (
            vec![case.class.replace('.', "\\"), case.name],
            TestOutcome::Passed,
        ),
        _ => (vec![case.class.replace('.', "\\"), case.name], case.outcome),
    };
    let names = names.into_iter().filter(|name| !name.is_empty()).collect();
    TestRecord::new(case.file, names, outcome, case.output)
}
