//! Reads what our own hooks write: one file for each start of a runner, one JSON object a line.
//!
//! ```text
//! {"event":"start","runner":"pytest","dir":"/top/app"}
//! {"event":"test","file":"/top/app/a.py","names":["Sum","adds"],"outcome":"failed","output":"..."}
//! {"event":"end","cut_short":false}
//! ```
//!
//! A hook lies in its runner's directory. It finds the worktree's real path in the file `top`
//! there, and writes to `runs/`, in files whose names sort by the time of the start. It writes each
//! line at once, so a run that is killed leaves its results so far and no `end`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::fresh_files::sorted_entries;
use super::runner::RunnerPaths;
use crate::results::{TestId, TestOutcome, TestResult, TestRun};

/// A hook sets this variable for the processes that its runner starts, and every hook does nothing
/// where it is set. So a runner that a test starts is not reported, whatever its language.
pub const INSIDE_RUN: &str = "GIT_SDD_INSIDE_TEST_RUN";

const OUTPUT_LIMIT: usize = 4000;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum HookRecord {
    Start { runner: String, dir: PathBuf },
    Test(TestRecord),
    End { cut_short: bool },
}

/// What a runner says of one test, or of a file or group that is broken.
#[derive(Deserialize)]
pub struct TestRecord {
    /// The test's file, absolute or from the directory in which the runner started.
    pub file: Option<PathBuf>,
    /// The parts of the id after the file.
    pub names: Vec<String>,
    pub outcome: TestOutcome,
    #[serde(default)]
    pub output: String,
    /// Whether this is a later word on the last test of the same name, such as a retry.
    #[serde(default)]
    pub replaces: bool,
}

impl TestRecord {
    /// An empty `file` stands for none.
    pub fn new(
        file: impl Into<PathBuf>,
        names: Vec<String>,
        outcome: TestOutcome,
        output: String,
    ) -> Self {
        Self {
            file: Some(file.into()).filter(|file| !file.as_os_str().is_empty()),
            names,
            outcome,
            output,
            replaces: false,
        }
    }
}

/// Makes the files that a hook expects next to it.
pub fn prepare(paths: &RunnerPaths<'_>) -> io::Result<()> {
    let top = paths.site.top.canonicalize()?;
    fs::write(paths.dir.join("top"), top.as_os_str().as_bytes())?;
    fs::create_dir(paths.dir.join("runs"))
}

/// Returns the runs in the order in which they started.
pub fn read(paths: &RunnerPaths<'_>) -> Vec<TestRun> {
    let files = sorted_entries(&paths.dir.join("runs"), "");
    let runs = files
        .iter()
        .filter_map(|file| read_run(paths.site.top, file));
    runs.collect()
}

fn read_run(top: &Path, file: &Path) -> Option<TestRun> {
    let lines = BufReader::new(File::open(file).ok()?).split(b'\n');
    let mut records = lines
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_str(&String::from_utf8_lossy(&line)).ok());
    let HookRecord::Start { runner, dir } = records.next()? else {
        return None;
    };
    let mut builder = RecordedRun::new(top, runner, &dir)?;
    for record in records {
        match record {
            HookRecord::Test(test) => builder.add(test),
            HookRecord::End { cut_short } => return Some(builder.finish(cut_short)),
            HookRecord::Start { .. } => {}
        }
    }
    Some(builder.finish(true))
}

/// Gives the tests of one run their ids.
pub struct RecordedRun {
    top: PathBuf,
    dir: PathBuf,
    /// Each file as the runner spells it, and its path from the top.
    files: HashMap<PathBuf, String>,
    /// How many tests have each name that is not unique.
    duplicates: HashMap<TestId, usize>,
    run: TestRun,
}

impl RecordedRun {
    /// Returns nothing for a run that started outside the worktree.
    pub fn new(top: &Path, runner: String, dir: &Path) -> Option<Self> {
        let top = top.canonicalize().ok()?;
        let dir = real_path(dir);
        let run = TestRun {
            runner,
            dir: dir.strip_prefix(&top).ok()?.to_string_lossy().into_owned(),
            ..TestRun::default()
        };
        Some(Self {
            top,
            dir,
            files: HashMap::new(),
            duplicates: HashMap::new(),
            run,
        })
    }

    pub fn add(&mut self, test: TestRecord) {
        let file = test.file.map(|file| self.file_from_top(file));
        let names = test.names.iter().map(|name| self.without_top(name));
        let parts: Vec<_> = file.iter().cloned().chain(names).collect();
        let mut id = TestId::from(parts.join(TestId::SEPARATOR));
        let is_broken = test.outcome == TestOutcome::Broken;
        if let Some(earlier) = self.run.tests.get(&id) {
            // A file can break in several ways, and the first is the likeliest cause.
            if is_broken && earlier.outcome == TestOutcome::Broken {
                return;
            }
            let count = self.duplicates.entry(id.clone()).or_insert(1);
            *count += usize::from(!test.replaces);
            if *count > 1 {
                id = TestId::from(format!("{id} #{count}"));
            }
        }
        let output = if is_broken || test.outcome == TestOutcome::Failed {
            shorten(&self.without_top(&console::strip_ansi_codes(&test.output)))
        } else {
            String::new()
        };
        let result = TestResult {
            outcome: test.outcome,
            file: file.filter(|file| !file.is_empty()),
            output,
        };
        self.run.tests.insert(id, result);
    }

    pub fn finish(mut self, cut_short: bool) -> TestRun {
        self.run.cut_short = cut_short;
        self.run
    }

    /// A file outside the worktree, such as an installed package's, is known by its name alone.
    fn file_from_top(&mut self, file: PathBuf) -> String {
        let known = self.files.entry(file).or_insert_with_key(|file| {
            let file = real_path(&self.dir.join(file));
            let name = Path::new(file.file_name().unwrap_or_default());
            let path = file.strip_prefix(&self.top).unwrap_or(name);
            path.to_string_lossy().into_owned()
        });
        known.clone()
    }

    /// A test's parameters may be paths, which would differ from one worktree to the next.
    fn without_top(&self, text: &str) -> String {
        let top = self.top.to_string_lossy();
        text.replace(&format!("{top}/"), "").replace(&*top, ".")
    }
}

pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Keeps both ends, since some runners put the error first and others last.
fn shorten(output: &str) -> String {
    const GAP: &str = "\n[...]\n";
    let output = output.trim();
    if output.len() <= OUTPUT_LIMIT {
        return output.to_owned();
    }
    let half = (OUTPUT_LIMIT - GAP.len()) / 2;
    let head = &output[..output.floor_char_boundary(half)];
    let tail = &output[output.ceil_char_boundary(output.len() - half)..];
    // Secrets are masked later, and half of one would not be recognised.
    let head = head
        .rsplit_once('\n')
        .or_else(|| head.rsplit_once(' '))
        .map_or("", |(whole, _)| whole);
    let tail = tail
        .split_once('\n')
        .or_else(|| tail.split_once(' '))
        .map_or("", |(_, whole)| whole);
    format!("{head}{GAP}{tail}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_that_ends_early_keeps_its_whole_records() {
        let top = tempfile::tempdir().unwrap();
        let test = |outcome: &str, replaces: bool| {
            json!({"event": "test", "file": "a.rb", "names": ["adds"], "outcome": outcome,
                "output": "éé ".repeat(9000), "replaces": replaces})
        };
        let start =
            json!({"event": "start", "runner": "rspec", "dir": top.path().canonicalize().unwrap()});
        let records = [
            start,
            test("failed", false),
            test("failed", false),
            test("passed", true),
        ];
        let text = records.map(|record| format!("{record}\n")).concat();
        let file = top.path().join("run");
        fs::write(&file, text + r#"{"event":"end","cut_sh"#).unwrap();

        let run = read_run(top.path(), &file).unwrap();
        assert!(run.cut_short);
        assert_eq!(run.tests.len(), 2);
        let first = &run.tests[&"a.rb::adds".into()];
        assert_eq!(first.outcome, TestOutcome::Failed);
        assert!((3900..=OUTPUT_LIMIT).contains(&first.output.len()));
        assert!(
            first
                .output
                .split_whitespace()
                .all(|word| ["éé", "[...]"].contains(&word))
        );
        let second = &run.tests[&"a.rb::adds #2".into()];
        assert_eq!((second.outcome, &*second.output), (TestOutcome::Passed, ""));
    }
}
