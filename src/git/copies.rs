//! Recognising a commit's change on another branch, by its content.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{MergeFileInput, ObjectType, Oid, Tree};

use super::{Original, Repo};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};

/// What a tree has at one path: an object and its mode, or nothing.
pub(super) type Version = Option<(Oid, i32)>;

/// Each path that a commit changes, with what the path held before.
pub(super) struct Edits(pub Vec<(Vec<u8>, Version)>);

impl Repo {
    /// Whether the two commits make the same change, each to its own parent.
    pub fn is_same_change(&self, a: &Original, b: &Original) -> Result<bool> {
        if a.rev.tree == b.rev.tree && a.parent().tree == b.parent().tree {
            return Ok(true);
        }
        Ok(self.holds(&a.rev, &[b])? && self.holds(&b.rev, &[a])?)
    }

    /// Whether the files of `holder` have all that `commits` changed.
    pub fn holds(&self, holder: &Rev, commits: &[&Original]) -> Result<bool> {
        let Some(last) = commits.last() else { return Ok(true) };
        let edits: Vec<_> = commits.iter().map(|commit| self.edits(commit)).collect::<Result<_>>()?;
        self.has_edits(holder, &edits, &last.rev)
    }

    /// The paths that the commit changes. A merge changes only those in which it differs from every parent.
    pub fn paths_of(&self, commit: &Original) -> Result<Vec<Vec<u8>>> {
        let mut paths = self.changed_by(commit, commit.parent())?;
        for other in commit.parents.iter().skip(1) {
            let differing: BTreeSet<_> = self.changed_by(commit, other)?.into_iter().collect();
            paths.retain(|path| differing.contains(path));
        }
        Ok(paths)
    }

    fn changed_by(&self, commit: &Original, parent: &Rev) -> Result<Vec<Vec<u8>>> {
        self.differing_paths(&self.tree_or_empty(parent)?, &commit.rev.tree)
    }

    pub(super) fn edits(&self, commit: &Original) -> Result<Edits> {
        let before = self.find_tree(&self.tree_or_empty(commit.parent())?)?;
        let with_version = |path: Vec<u8>| {
            let version = version(&before, &path);
            (path, version)
        };
        Ok(Edits(self.paths_of(commit)?.into_iter().map(with_version).collect()))
    }

    /// A first commit has no parent, and adds all of its files.
    fn tree_or_empty(&self, rev: &Rev) -> Result<ObjectId> {
        if *rev != Rev::default() {
            return Ok(rev.tree.clone());
        }
        let empty = self.inner.treebuilder(None).and_then(|tree| tree.write());
        empty.map(super::object_id).doing(|| "write an empty tree")
    }

    /// Every edit is followed through to `last`. The net change alone would not show a revert, which `holder` may lack.
    pub(super) fn has_edits(&self, holder: &Rev, edits: &[Edits], last: &Rev) -> Result<bool> {
        let theirs = self.find_tree(&holder.tree)?;
        let ours = self.find_tree(&last.tree)?;
        for (path, before) in edits.iter().rev().flat_map(|edits| &edits.0) {
            let has_edit = self.has_edit(version(&theirs, path), *before, version(&ours, path));
            if !has_edit.doing(|| format!("compare the versions of {}", String::from_utf8_lossy(path)))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether merging the edit from `before` to `after` into `theirs` would change nothing.
    fn has_edit(&self, theirs: Version, before: Version, after: Version) -> Result<bool, git2::Error> {
        if theirs == after || before == after {
            return Ok(true);
        }
        let (Some(theirs), Some(before), Some(after)) = (theirs, before, after) else { return Ok(false) };
        if after.1 != before.1 && after.1 != theirs.1 {
            return Ok(false);
        }
        if after.0 == before.0 || after.0 == theirs.0 {
            return Ok(true);
        }
        // A submodule has no blob, and a partial clone may lack one.
        let [Ok(theirs), Ok(before), Ok(after)] = [theirs, before, after].map(|(id, _)| self.inner.find_blob(id))
        else {
            return Ok(false);
        };
        if [&theirs, &before, &after].iter().any(|blob| blob.is_binary()) {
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

/// A directory at the path counts as nothing: its files have paths of their own.
pub(super) fn version(tree: &Tree<'_>, path: &[u8]) -> Version {
    let entry = tree.get_path(Path::new(OsStr::from_bytes(path))).ok()?;
    (entry.kind() != Some(ObjectType::Tree)).then(|| (entry.id(), entry.filemode()))
}
