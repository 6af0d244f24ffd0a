//! Names the worktrees that git-sdd makes, and inspects the user's own. Nothing here changes a
//! worktree.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use git2::Repository;
use serde::{Deserialize, Serialize};

use super::refs::head_branch;
use super::{Git, Location, Repo};
use crate::error::Result;
use crate::id::Digest;

/// What the name of a slot's worktree starts with.
const SLOT_PREFIX: &str = "sdd-slot-";

/// The start of the lock reason of a worktree that git-sdd made, which `git worktree list` shows.
/// The name of the worktree's assigned branch follows it.
pub(super) const LOCK_REASON: &str = "git-sdd is working on ";

/// A worktree that git-sdd makes, registered or not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub dir: PathBuf,
    pub git_dir: PathBuf,
}

impl Worktree {
    pub fn of_slot(repo: &Location, number: u32, dir: &Path) -> Self {
        Self::named(repo, &format!("{SLOT_PREFIX}{number}"), dir)
    }

    /// A manual worktree, for a person to work in. Unlike a slot, it is treated as one of the
    /// user's checkouts.
    pub fn manual(repo: &Location, dir: &Path) -> Self {
        Self::named(
            repo,
            &format!("sdd-{}", Digest::of([dir.as_os_str().as_encoded_bytes()])),
            dir,
        )
    }

    /// The `git` binary in this worktree, with no hooks. It ignores the worktree's `.git` file,
    /// which an agent may have changed.
    pub fn git(&self) -> Git {
        Git::at(&self.dir)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.dir)
            .env("GIT_TERMINAL_PROMPT", "0")
            // A replacement ref would put other files on disk than the commit holds.
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .without_hooks()
            .setting("submodule.recurse=false")
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    fn named(repo: &Location, name: &str, dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            git_dir: repo.common_dir.join("worktrees").join(name),
        }
    }
}

impl Repo {
    /// The repository whose checkout has its top at `top`, if there is one.
    pub fn of_checkout(top: &Path) -> Option<Self> {
        let found = Repository::open(top).ok()?;
        let git_dir = found.path().canonicalize().ok()?;
        let common_dir = found.commondir().canonicalize().ok()?;
        Self::open(&Location {
            top: top.canonicalize().ok()?,
            git_dir,
            common_dir,
        })
        .ok()
    }

    /// This checkout, and every other worktree of the repository that is not a slot.
    pub fn users_checkouts(&self) -> Vec<Self> {
        let others = self
            .linked_git_dirs()
            .filter(|git_dir| !is_slot(git_dir))
            .chain([self.location.common_dir.clone()])
            .filter(|it| *it != self.location.git_dir);
        let locate = |git_dir: PathBuf| {
            let top = Repository::open(&git_dir)
                .ok()?
                .workdir()?
                .canonicalize()
                .ok()?;
            // For a git directory that lies apart from its checkout, libgit2 guesses the directory
            // above it.
            top.join(".git").exists().then(|| Location {
                top,
                git_dir,
                ..self.location.clone()
            })
        };
        others
            .filter_map(locate)
            .chain([self.location.clone()])
            .filter_map(|it| Self::open(&it).ok())
            .collect()
    }

    /// Whether the checkout's HEAD has `path`, as a file or a directory. The top counts as tracked.
    pub fn tracks(&self, path: &str) -> bool {
        let tree = self.inner.head().and_then(|head| head.peel_to_tree());
        path.is_empty() || tree.is_ok_and(|tree| tree.get_path(Path::new(path)).is_ok())
    }

    /// The worktree of the user's, if any, that has `branch` checked out, or is rebasing or
    /// bisecting it.
    pub fn checked_out_at(&self, branch: &str) -> Result<Option<PathBuf>> {
        let linked = self.linked_git_dirs().filter(|git_dir| !is_slot(git_dir));
        for git_dir in std::iter::once(self.location.common_dir.clone()).chain(linked) {
            // A worktree that cannot be opened is half made or half removed, so nobody is working
            // in it.
            let Ok(worktree) = Repository::open(&git_dir) else {
                continue;
            };
            let names_it = |file: &&str| {
                fs::read_to_string(git_dir.join(file))
                    .is_ok_and(|name| name.trim_end().trim_start_matches("refs/heads/") == branch)
            };
            let holds_it = head_branch(&worktree) == Ok(Some(branch.to_owned()))
                || [
                    "rebase-merge/head-name",
                    "rebase-apply/head-name",
                    "BISECT_START",
                ]
                .iter()
                .any(names_it);
            if holds_it && let Some(top) = worktree.workdir() {
                return Ok(Some(top.components().collect()));
            }
        }
        Ok(None)
    }

    /// The directory of each slot that is at work on a branch, by that branch.
    pub fn slots_by_branch(&self) -> HashMap<String, PathBuf> {
        let assignment = |git_dir: PathBuf| {
            let dot_git = fs::read_to_string(git_dir.join("gitdir")).ok()?;
            let dir = Path::new(dot_git.trim_end_matches('\n')).parent()?;
            Some((assigned_branch(&git_dir)?, dir.to_owned()))
        };
        self.slot_git_dirs().filter_map(assignment).collect()
    }

    pub(super) fn slot_git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.linked_git_dirs().filter(|git_dir| is_slot(git_dir))
    }
}

pub(super) fn is_slot(git_dir: &Path) -> bool {
    git_dir
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(SLOT_PREFIX.as_bytes()))
}

/// The branch that git-sdd assigned to the worktree, even if its HEAD has moved since.
pub(super) fn assigned_branch(git_dir: &Path) -> Option<String> {
    fs::read_to_string(git_dir.join("locked"))
        .ok()?
        .strip_prefix(LOCK_REASON)
        .map(str::to_owned)
}
