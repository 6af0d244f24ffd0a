//! Removes the empty files that exist in a worktree only for the sake of a CLI, so that they are
//! not taken for a task's work.

use std::fs;
use std::path::{Path, PathBuf};

use crate::slots::disk;

/// Paths that did not exist before a call. When this is dropped, any that now is an empty file or
/// directory is removed.
pub(super) struct Placeholders {
    worktree: PathBuf,
    /// Relative to the worktree. Each path comes before its parent directory.
    paths: Vec<PathBuf>,
}

impl Placeholders {
    /// Remembers which of `paths`, and of their parent directories, do not exist yet.
    pub fn expect<'a>(worktree: &Path, paths: impl IntoIterator<Item = &'a str>) -> Self {
        let is_free = |path: &&Path| worktree.join(path).symlink_metadata().is_err();
        let paths = paths
            .into_iter()
            .flat_map(|path| Path::new(path).ancestors())
            .filter(is_free);
        Self {
            worktree: worktree.to_owned(),
            paths: paths.map(Path::to_owned).collect(),
        }
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for path in self
            .paths
            .iter()
            .flat_map(|path| disk::join_inside(&self.worktree, path))
        {
            let is_empty_file = path
                .symlink_metadata()
                .is_ok_and(|file| file.is_file() && file.len() == 0);
            let _ = if is_empty_file {
                fs::remove_file(path)
            } else {
                fs::remove_dir(path)
            };
        }
    }
}
