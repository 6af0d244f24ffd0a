//! The repository. This is the only module that uses git2, and it gives out owned values.
//!
//! git2 does worktrees, refs, trees and diffs. The `git` binary does what libgit2 gets silently
//! wrong: checkout and staging, merge drivers, hooks, configuration, and anything in the user's checkout.

mod command;
mod content;
mod conventions;
mod copies;
mod diff;
mod fast_forward;
mod history;
mod hooks;
mod ignore;
mod index;
mod manual_worktrees;
mod mirror;
mod patch;
mod publish;
mod ref_guard;
mod reflog;
mod refs;
mod replay;
mod rescue;
mod settings;
mod squash_records;
mod squashes;
mod stash;
mod submodules;
mod task_branches;
mod transfer;
mod trees;
mod work;
mod worktree;
mod writing;

use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use git2::{ErrorCode, Oid, Repository};
use serde::{Deserialize, Serialize};

pub use command::{Git, forget_repository};
pub use content::Content;
pub use conventions::Conventions;
pub use hooks::{COMMIT_HOOKS, HOOKS_PATH, SETUP_HOOKS_PATH, is_hook};
pub use ignore::Ignore;
pub use index::{GitIndex, Staged};
pub use mirror::Mirror;
pub use patch::FilePatch;
pub use publish::Author;
pub use ref_guard::Tips;
pub use reflog::AGENT_EMAIL;
pub use replay::Original;
pub use rescue::{RESCUED, rescued_as};
pub use settings::{ConfigEntry, Settings};
pub use squashes::Sought;
pub use stash::Stash;
pub use transfer::Pack;
pub use work::TreeMerge;
pub use worktree::{Head, SPARSE_PATTERNS, Worktree};

use crate::error::{Doing, Error, Result};
use crate::id::{ObjectId, Rev};

/// Where a checkout and its repository are. Every path is absolute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The top of the user's checkout.
    pub top: PathBuf,
    /// That checkout's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
}

impl Location {
    /// Where git-sdd keeps its own files. It may not exist yet.
    pub fn sdd_dir(&self) -> PathBuf {
        self.common_dir.join("sdd")
    }

    /// Holds a directory for each slot, with what is known about its files.
    pub fn slots_dir(&self) -> PathBuf {
        self.sdd_dir().join("slots")
    }

    /// Holds the hooks that `setup` installed with paths into a slot. They gate tasks, and the user's git never runs them.
    pub fn setup_hooks_dir(&self) -> PathBuf {
        self.sdd_dir().join("setup-hooks")
    }

    /// The `git` binary, in the user's checkout.
    pub fn git(&self) -> Git {
        let git = Git::at(&self.top);
        let dot_git = self.top.join(".git");
        // Git hands these two on to hooks, so they are set only where it could not find its way without them.
        if dot_git == self.git_dir || dot_git.is_file() {
            git
        } else {
            git.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.top)
        }
    }
}

/// Makes a directory, and any missing parents, that only its owner can read.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).doing(|| format!("create {}", dir.display()))
}

pub struct Repo {
    inner: Repository,
    location: Location,
}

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

    pub fn open(location: &Location) -> Result<Self> {
        let open = || {
            let inner = Repository::open(&location.git_dir)?;
            // git2 would load the user's index for every diff, which is slow, and fails on a split or a sparse one.
            inner.set_index(&mut git2::Index::new_ext(inner.object_format())?)?;
            Ok::<_, git2::Error>(inner)
        };
        let inner = open().doing(|| format!("open the repository {}", location.git_dir.display()))?;
        Ok(Self { inner, location: location.clone() })
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Where git-sdd keeps its own files. It may not exist yet.
    pub fn sdd_dir(&self) -> PathBuf {
        self.location.sdd_dir()
    }

    /// The `git` binary, in the user's checkout.
    pub fn git(&self) -> Git {
        self.location.git()
    }

    fn oid(&self, id: &ObjectId) -> Result<Oid> {
        Oid::from_str_ext(id.as_str(), self.inner.object_format()).doing(|| format!("read the object id `{id}`"))
    }

    fn find_commit(&self, id: &ObjectId) -> Result<git2::Commit<'_>> {
        self.inner.find_commit(self.oid(id)?).doing(|| format!("read the commit {id}"))
    }

    fn find_tree(&self, id: &ObjectId) -> Result<git2::Tree<'_>> {
        self.inner.find_tree(self.oid(id)?).doing(|| format!("read the tree {id}"))
    }
}

fn object_id(oid: Oid) -> ObjectId {
    oid.to_string().into()
}

fn rev(commit: &git2::Commit<'_>) -> Rev {
    Rev { commit: object_id(commit.id()), tree: object_id(commit.tree_id()) }
}

/// Turns "there is no such thing" from an error into `None`.
fn optional<T>(found: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match found {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch) => Ok(None),
        found => found.map(Some),
    }
}

#[cfg(test)]
mod tests;
