//! Creates and lists directories. These functions know nothing of git, and the slots and the worker
//! use them too.

use std::fs::{self, DirBuilder, DirEntry};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Result};

/// Makes a directory, and any missing parents, that only its owner can read.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .doing_to("create", dir)
}

/// The entries of `dir`. A directory that is missing or unreadable has none.
pub fn dir_entries(dir: impl AsRef<Path>) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

/// The paths of the [`dir_entries`].
pub fn dir_paths(dir: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    dir_entries(dir).map(|entry| entry.path())
}

/// Every path under `dir` that is not a directory. Symbolic links are not followed.
pub fn files_under(dir: &Path) -> Vec<PathBuf> {
    let expand = |entry: DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_under(&entry.path()),
        _ => vec![entry.path()],
    };
    dir_entries(dir).flat_map(expand).collect()
}

/// `path` with its symbolic links resolved, or `path` itself if it does not exist.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
