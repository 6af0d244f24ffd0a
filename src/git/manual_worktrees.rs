//! Manual worktrees, in which a person does a task by hand. Each records the user's checkout from
//! which it was made. A git-sdd command typed in the worktree reads the plan and the configuration
//! from that checkout, because the task's own changes must not decide them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::worktree::assigned_branch;
use super::{Location, Repo, Worktree};
use crate::error::{Doing, Result};
use crate::id::Rev;

/// The file in a manual worktree's git directory that holds the [`Location`] of the user's
/// checkout.
const ORIGIN_FILE: &str = "sdd-lender";

impl Repo {
    /// Marks `worktree` as a manual worktree that was made from this checkout.
    pub fn mark_as_manual(&self, worktree: &Worktree) -> Result<()> {
        let doing = || format!("set up the worktree {}", worktree.dir.display());
        fs::write(
            worktree.git_dir.join(ORIGIN_FILE),
            serde_json::to_vec(&self.location).doing(doing)?,
        )
        .doing(doing)
    }

    /// The branch and the directory of each manual worktree, even if its files have been deleted.
    pub fn manual_worktrees(&self) -> Vec<(String, PathBuf)> {
        let describe = |git_dir: PathBuf| {
            let dot_git = fs::read(git_dir.join("gitdir")).ok()?;
            Some((
                assigned_branch(&git_dir)?,
                Path::new(OsStr::from_bytes(dot_git.trim_ascii_end()))
                    .parent()?
                    .to_owned(),
            ))
        };
        self.linked_git_dirs()
            .filter(|git_dir| git_dir.join(ORIGIN_FILE).exists())
            .filter_map(describe)
            .collect()
    }

    /// The commit that `name`, such as `HEAD` or `MERGE_HEAD`, means in `worktree`.
    pub fn resolve_in(&self, worktree: &Worktree, name: &str) -> Result<Option<Rev>> {
        if !worktree.git_dir.exists() {
            return Ok(None);
        }
        Self::open(&Location {
            git_dir: worktree.git_dir.clone(),
            ..self.location.clone()
        })?
        .resolve(name)
    }
}

/// The checkout from which the worktree at `git_dir` was made, or `None` if that is not a manual
/// worktree.
pub(super) fn origin_checkout(git_dir: &Path) -> Result<Option<Location>> {
    let Ok(written) = fs::read(git_dir.join(ORIGIN_FILE)) else {
        return Ok(None);
    };

    if let Ok(origin) = serde_json::from_slice::<Location>(&written)
        && origin.top.is_dir()
        && origin.git_dir.is_dir()
        && git_dir.starts_with(&origin.common_dir)
    {
        return Ok(Some(origin));
    }
    // The file is damaged. The repository's main checkout is the likely origin, and belongs to the
    // user in any case.
    let common_dir = git_dir.ancestors().nth(2).unwrap_or(git_dir).to_owned();
    let doing = || "find this worktree's checkout";
    let main = git2::Repository::open(&common_dir).doing(doing)?;
    let top = main
        .workdir()
        .ok_or("the record of it is damaged")
        .doing(doing)?;
    Ok(Some(Location {
        top: top.components().collect(),
        git_dir: common_dir.clone(),
        common_dir,
    }))
}
