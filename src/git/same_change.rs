//! Recognises a commit's change on another branch by its content, as after a rebase or a
//! cherry-pick.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{MergeFileInput, ObjectType, Oid, Tree};

use super::{CommitInfo, Repo};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};

/// What a tree has at one path: a file, a symbolic link or a submodule.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct PathVersion {
    pub id: Oid,
    pub mode: i32,
}

/// A commit's change to one path.
pub(super) struct FileEdit {
    pub path: Vec<u8>,
    /// What the commit's parent has at the path.
    pub before: Option<PathVersion>,
}

impl Repo {
    /// Whether the two commits make the same change, each to its own parent.
    pub fn is_same_change(&self, a: &CommitInfo, b: &CommitInfo) -> Result<bool> {
        if a.rev.tree == b.rev.tree && a.parent().tree == b.parent().tree {
            return Ok(true);
        }
        Ok(self.contains_changes(&a.rev, &[b])? && self.contains_changes(&b.rev, &[a])?)
    }

    /// Whether the files of `holder` contain every change that `commits` made. `commits` are oldest
    /// first.
    pub fn contains_changes(&self, holder: &Rev, commits: &[&CommitInfo]) -> Result<bool> {
        let Some(last) = commits.last() else {
            return Ok(true);
        };
        let edits: Vec<_> = commits
            .iter()
            .map(|commit| self.edits(commit))
            .collect::<Result<_>>()?;
        self.has_edits(holder, &edits, &last.rev)
    }

    /// The paths that the commit changes. A merge changes only those in which it differs from every
    /// parent.
    pub fn paths_changed_by(&self, commit: &CommitInfo) -> Result<Vec<Vec<u8>>> {
        let differences = |parent| self.differences(&self.tree_or_empty(parent)?, &commit.rev.tree);
        let mut changed = differences(commit.parent())?;
        for other in commit.parents.iter().skip(1) {
            let differing = differences(other)?;
            changed.retain(|path, _| differing.contains_key(path));
        }
        Ok(changed.into_keys().collect())
    }

    pub(super) fn edits(&self, commit: &CommitInfo) -> Result<Vec<FileEdit>> {
        let before = self.find_tree(&self.tree_or_empty(commit.parent())?)?;
        let edit = |path: Vec<u8>| FileEdit {
            before: version(&before, &path),
            path,
        };
        Ok(self
            .paths_changed_by(commit)?
            .into_iter()
            .map(edit)
            .collect())
    }

    /// The tree of `rev`, or the empty tree for the missing parent of a root commit.
    fn tree_or_empty(&self, rev: &Rev) -> Result<ObjectId> {
        if *rev != Rev::default() {
            return Ok(rev.tree.clone());
        }
        self.empty_tree().doing(|| "write an empty tree")
    }

    /// Whether `holder` contains, for each edit, the change from the file before that edit to the
    /// file in `last`. Comparing only the net change of all the commits would hide a revert, which
    /// `holder` may lack.
    pub(super) fn has_edits(
        &self,
        holder: &Rev,
        edits: &[Vec<FileEdit>],
        last: &Rev,
    ) -> Result<bool> {
        let theirs = self.find_tree(&holder.tree)?;
        let ours = self.find_tree(&last.tree)?;
        for FileEdit { path, before } in edits.iter().rev().flatten() {
            let has_edit = self.has_edit(version(&theirs, path), *before, version(&ours, path));
            if !has_edit
                .doing(|| format!("compare the versions of {}", String::from_utf8_lossy(path)))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether merging the edit from `before` to `after` into `theirs` would change nothing.
    fn has_edit(
        &self,
        theirs: Option<PathVersion>,
        before: Option<PathVersion>,
        after: Option<PathVersion>,
    ) -> Result<bool, git2::Error> {
        if theirs == after || before == after {
            return Ok(true);
        }
        let (Some(theirs), Some(before), Some(after)) = (theirs, before, after) else {
            return Ok(false);
        };
        if after.mode != before.mode && after.mode != theirs.mode {
            return Ok(false);
        }
        if after.id == before.id || after.id == theirs.id {
            return Ok(true);
        }
        // A submodule has no blob, and a partial clone may lack one.
        let [Ok(theirs), Ok(before), Ok(after)] =
            [theirs, before, after].map(|file| self.inner.find_blob(file.id))
        else {
            return Ok(false);
        };
        if theirs.is_binary() || before.is_binary() || after.is_binary() {
            return Ok(false);
        }
        let merged = git2::merge_file(
            MergeFileInput::new().content(before.content()),
            MergeFileInput::new().content(theirs.content()),
            MergeFileInput::new().content(after.content()),
            None,
        )?;
        Ok(merged.is_automergeable() && merged.content() == theirs.content())
    }
}

/// What `tree` has at `path`. A directory counts as nothing, because its files have paths of their
/// own.
pub(super) fn version(tree: &Tree<'_>, path: &[u8]) -> Option<PathVersion> {
    let entry = tree.get_path(Path::new(OsStr::from_bytes(path))).ok()?;
    (entry.kind() != Some(ObjectType::Tree)).then(|| PathVersion {
        id: entry.id(),
        mode: entry.filemode(),
    })
}
