//! What each runner's file provides, and the places that it is given.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::results::TestRun;

/// One test runner, or several that load the same hook.
pub struct Runner {
    pub name: &'static str,
    /// Writes the hook's files, and changes the command's variables so that the runner loads them.
    pub install: fn(&RunnerPaths<'_>, &mut Command) -> io::Result<()>,
    /// Reads what the hook left behind. What cannot be read is left out.
    pub read: fn(&RunnerPaths<'_>) -> Vec<TestRun>,
}

/// The places that are the same for every command in one worktree.
#[derive(Clone, Copy)]
pub struct CaptureSite<'a> {
    /// The top of the worktree.
    pub top: &'a Path,
    /// A directory for the shims, which lasts as long as the worktree and which no other worktree
    /// uses. It lies outside the worktree, on the same file system, and need not exist.
    pub shims: &'a Path,
    /// The user's `junit` globs, from the top.
    pub junit: &'a [String],
    /// A path by which any process can start this program.
    pub program: &'a Path,
}

/// The places that one runner's hook has to know.
pub struct RunnerPaths<'a> {
    pub site: CaptureSite<'a>,
    /// An empty directory outside the worktree, for this runner's hook and results alone. It is
    /// deleted when the results have been read.
    pub dir: PathBuf,
    /// The worktree's directories after the command, so that all runners share one search.
    pub searched: &'a OnceCell<Vec<PathBuf>>,
}
