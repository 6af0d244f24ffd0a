//! Empty files that stand in a worktree only while a CLI runs, and must not be taken for a task's work.

use std::fs;
use std::path::{Path, PathBuf};

use crate::slots::disk;

/// Paths that were free before a call. When this is dropped, those that hold an empty file or directory are freed again.
pub(super) struct Placeholders {
    worktree: PathBuf,
    /// From the top of the worktree, each before its parent.
    paths: Vec<PathBuf>,
}

impl Placeholders {
    pub fn expect<'a>(worktree: &Path, paths: impl IntoIterator<Item = &'a str>) -> Self {
        let is_free = |path: &&Path| worktree.join(path).symlink_metadata().is_err();
        let paths = paths.into_iter().flat_map(|path| Path::new(path).ancestors()).filter(is_free);
        Self { worktree: worktree.to_owned(), paths: paths.map(Path::to_owned).collect() }
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for path in self.paths.iter().filter_map(|path| disk::inside(&self.worktree, path).ok()) {
            let is_empty_file = path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
            let _ = if is_empty_file { fs::remove_file(path) } else { fs::remove_dir(path) };
        }
    }
}
