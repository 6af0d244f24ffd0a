//! Keeps the per-test results of recently checked trees, so that a candidate can be compared with
//! its parent without running the parent's suite again. A missing or damaged entry only costs that
//! run.

use std::fs;
use std::path::PathBuf;

use crate::git::{Location, create_private_dir};
use crate::id::{Digest, ObjectId};
use crate::plan::Check;
use crate::results::TestSet;
use crate::slots::disk;

/// How many entries stay. Only those of the tip and of the candidates in the merge queue are
/// needed.
const KEPT: usize = 64;

pub struct ResultCache(PathBuf);

impl ResultCache {
    pub fn of(repo: &Location) -> Self {
        Self(repo.test_results_dir())
    }

    pub fn read(&self, tree: &ObjectId, check: &Check) -> Option<TestSet> {
        serde_json::from_slice(&fs::read(self.path(tree, check)).ok()?).ok()
    }

    pub fn write(&self, tree: &ObjectId, check: &Check, tests: &TestSet) {
        let content = serde_json::to_vec(tests).expect("test results are plain data");
        let written = create_private_dir(&self.0)
            .and_then(|()| disk::write_atomically(&self.path(tree, check), &content));
        if let Err(error) = written {
            tracing::debug!(%error, "the test results are not kept");
        }
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries
            .filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path())))
            .collect();
        entries.sort();
        for (_, old) in entries.iter().rev().skip(KEPT) {
            let _ = fs::remove_file(old);
        }
    }

    fn path(&self, tree: &ObjectId, check: &Check) -> PathBuf {
        self.0
            .join(Digest::of([tree.as_str(), &check.encode()]).as_str())
    }
}
