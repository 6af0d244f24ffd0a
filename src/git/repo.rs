//! The handle on a repository, and the conversions between git2's values and ours. The other files
//! of this folder add their own methods to [`Repo`].

use std::path::PathBuf;

use git2::{ErrorCode, Oid, Repository};
use serde::{Deserialize, Serialize};

use super::{Git, dir_paths};
use crate::error::{Doing, Result};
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

    /// The directory that has a subdirectory for each slot, with the slot's locks and recorded
    /// state.
    pub fn slots_dir(&self) -> PathBuf {
        self.sdd_dir().join("slots")
    }

    /// The directory of the per-test results of recently checked trees.
    pub fn test_results_dir(&self) -> PathBuf {
        self.sdd_dir().join("test-results")
    }

    /// The directory of the hooks that `setup` installed with paths into a slot. They run on tasks'
    /// commits, and the user's git never runs them.
    pub fn setup_hooks_dir(&self) -> PathBuf {
        self.sdd_dir().join("setup-hooks")
    }

    /// The `git` binary, in the user's checkout.
    pub fn git(&self) -> Git {
        let git = Git::at(&self.top);
        let dot_git = self.top.join(".git");
        // Git passes these two variables on to hooks, so they are set only if git could not find
        // the repository without them.
        if dot_git == self.git_dir || dot_git.is_file() {
            git
        } else {
            git.env("GIT_DIR", &self.git_dir)
                .env("GIT_WORK_TREE", &self.top)
        }
    }
}

/// An open repository. Another thread opens one of its own from the [`Location`].
pub struct Repo {
    pub(super) inner: Repository,
    pub(super) location: Location,
}

impl Repo {
    pub fn open(location: &Location) -> Result<Self> {
        let open = || {
            let inner = Repository::open(&location.git_dir)?;
            // git2 would load the user's index for every diff, which is slow, and fails on a split
            // or a sparse one.
            inner.set_index(&mut git2::Index::new_ext(inner.object_format())?)?;
            Ok::<_, git2::Error>(inner)
        };
        let inner = open().doing_to("open the repository", &location.git_dir)?;
        Ok(Self {
            inner,
            location: location.clone(),
        })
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

    /// The git directories of all worktrees except the main one.
    pub(super) fn linked_git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        dir_paths(self.location.common_dir.join("worktrees"))
    }

    /// Writes the tree that has no files.
    pub(super) fn empty_tree(&self) -> Result<ObjectId, git2::Error> {
        self.inner.treebuilder(None)?.write().map(object_id)
    }

    pub(super) fn oid(&self, id: &ObjectId) -> Result<Oid> {
        Oid::from_str_ext(id.as_str(), self.inner.object_format())
            .doing(|| format!("read the object id `{id}`"))
    }

    pub(super) fn find_commit(&self, id: &ObjectId) -> Result<git2::Commit<'_>> {
        self.inner
            .find_commit(self.oid(id)?)
            .doing(|| format!("read the commit {id}"))
    }

    pub(super) fn find_tree(&self, id: &ObjectId) -> Result<git2::Tree<'_>> {
        self.inner
            .find_tree(self.oid(id)?)
            .doing(|| format!("read the tree {id}"))
    }
}

pub(super) fn object_id(oid: Oid) -> ObjectId {
    oid.to_string().into()
}

pub(super) fn rev(commit: &git2::Commit<'_>) -> Rev {
    Rev {
        commit: object_id(commit.id()),
        tree: object_id(commit.tree_id()),
    }
}

/// Turns "there is no such thing" from an error into `None`.
pub(super) fn optional<T>(found: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match found {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch) => {
            Ok(None)
        }
        found => found.map(Some),
    }
}
