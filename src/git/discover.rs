//! Finds the repository that a command was typed in.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Git, Location, Repo, manual_worktrees};
use crate::error::{Error, Result};

impl Repo {
    /// Finds the repository as git does: from the current directory and the `GIT_*` variables.
    /// In a worktree that was lent to a person, it is the checkout that lent it.
    pub fn discover() -> Result<Self> {
        let found = Git::as_invoked()
            .args(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"])
            .output()?;
        let mut paths = found.stdout.split(|&byte| byte == b'\n').map(|line| PathBuf::from(OsStr::from_bytes(line)));
        match (paths.next(), paths.next(), paths.next()) {
            (Some(top), Some(git_dir), Some(common_dir)) if found.status.success() => {
                Self::open(&manual_worktrees::lender(&git_dir)?.unwrap_or(Location { top, git_dir, common_dir }))
            }
            _ => {
                let said = String::from_utf8_lossy(&found.stderr);
                let said = said.trim().trim_start_matches("fatal: ");
                // Git's own words hold the cure for a repository that somebody else owns.
                if said.contains("safe.directory") {
                    return Err(Error::usage(format!("git refuses this repository: {said}")));
                }
                Err(Error::usage(format!("this is not a checkout of a git repository: {said}"))
                    .hint("go to your project's directory, or make it a repository with `git init`"))
            }
        }
    }
}
