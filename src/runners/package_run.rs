//! Collects a run whose ids begin with a package or a class, since its runner names no file.

use std::collections::HashMap;
use std::path::Path;

use super::records::{RecordedRun, TestRecord};
use crate::results::{TestId, TestOutcome, TestRun};

pub struct PackageRun {
    pub cut_short: bool,
    recorded: RecordedRun,
    files: HashMap<TestId, String>,
}

impl PackageRun {
    /// Returns nothing for a run that started outside the worktree.
    pub fn new(top: &Path, runner: &str, dir: &Path) -> Option<Self> {
        Some(Self {
            cut_short: false,
            recorded: RecordedRun::new(top, runner.to_owned(), dir)?,
            files: HashMap::new(),
        })
    }

    /// `file` is the test's file from the top, where that can be worked out. It is not in the id.
    pub fn add(
        &mut self,
        names: &[&str],
        outcome: TestOutcome,
        file: Option<String>,
        output: &str,
    ) {
        if let Some(file) = file {
            self.files
                .insert(names.join(TestId::SEPARATOR).into(), file);
        }
        let names = names.iter().map(|name| (*name).to_owned()).collect();
        self.recorded
            .add(TestRecord::new("", names, outcome, output.to_owned()));
    }

    pub fn finish(self) -> TestRun {
        let mut run = self.recorded.finish(self.cut_short);
        for (id, result) in &mut run.tests {
            let first = || self.files.get(&id.as_str().rsplit_once(" #")?.0.into());
            result.file = self.files.get(id).or_else(first).cloned();
        }
        run
    }
}
