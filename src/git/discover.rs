//! Finds the repository that a command was typed in.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Git, Location, Repo, manual_worktrees};
use crate::error::{Error, Result};

impl Repo {
    /// Finds the repository as git does, from the current directory and the `GIT_*` variables.
    /// Inside a manual worktree, this opens the user's checkout from which that worktree was made.
    pub fn discover() -> Result<Self> {
        let found = Git::with_inherited_env()
            .args([
                "rev-parse",
                "--path-format=absolute",
                "--show-toplevel",
                "--git-dir",
                "--git-common-dir",
            ])
            .output()?;
        let mut paths = found
            .stdout
            .split(|&byte| byte == b'\n')
            .map(|line| PathBuf::from(OsStr::from_bytes(line)));
        match (paths.next(), paths.next(), paths.next()) {
            (Some(top), Some(git_dir), Some(common_dir)) if found.status.success() => Self::open(
                &manual_worktrees::origin_checkout(&git_dir)?.unwrap_or(Location {
                    top,
                    git_dir,
                    common_dir,
                }),
            ),
            _ => {
                let stderr = String::from_utf8_lossy(&found.stderr);
                let stderr = stderr.trim().trim_start_matches("fatal: ");
                // For a repository that another user owns, git's own message says what to do.
                if stderr.contains("safe.directory") {
                    return Err(Error::usage(format!(
                        "git refuses this repository: {stderr}"
                    )));
                }
                Err(Error::usage(format!(
                    "this is not a checkout of a git repository: {stderr}"
                ))
                .hint("go to your project's directory, or make it a repository with `git init`"))
            }
        }
    }
}
