//! Compares, merges and edits trees, and stores a task's work as a snapshot commit. A snapshot is
//! unsigned, runs no hook and has git-sdd as its author. Only a checkpoint is committed as the
//! user.

use std::collections::{BTreeMap, HashSet};

use bstr::ByteSlice;
use git2::{FileMode, ObjectType, Oid, Signature, Tree, TreeEntry};

use super::GitIndex;
use super::command::failure;
use super::repo::{Repo, object_id};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};
use crate::run::job::Work;

const SNAPSHOT_EMAIL: &str = "git-sdd@localhost";

/// Each path that differs between two trees, with the object that the second tree has there, if
/// any.
type Differences = BTreeMap<Vec<u8>, Option<Oid>>;

pub enum TreeMerge {
    Clean(ObjectId),
    /// The paths that conflict.
    Conflict(Vec<String>),
}

impl Repo {
    /// Every path that differs between two commits, in order. A rename gives both the old and the
    /// new path.
    pub fn changed_paths(&self, from: &Rev, to: &Rev) -> Result<Vec<String>> {
        let paths = self.differing_paths(&from.tree, &to.tree)?;
        Ok(paths
            .iter()
            .map(|path| path.to_str_lossy().into_owned())
            .collect())
    }

    /// Like [`Self::changed_paths`], for two trees and with each path as its exact bytes.
    pub fn differing_paths(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<Vec<u8>>> {
        Ok(self.differences(from, to)?.into_keys().collect())
    }

    /// The size in `to` of each file that is new or changed since `from`.
    pub fn new_sizes(&self, from: &ObjectId, to: &ObjectId) -> Result<BTreeMap<Vec<u8>, u64>> {
        let objects = self.inner.odb().doing(|| "open the object database")?;
        let size = |(path, blob): (_, Option<Oid>)| {
            Some((path, objects.read_header(blob?).ok()?.0 as u64))
        };
        Ok(self
            .differences(from, to)?
            .into_iter()
            .filter_map(size)
            .collect())
    }

    /// Commits `tree` on `base`, and keeps the commit under the ref `keep_as`.
    pub fn commit_work(&self, base: &Rev, tree: &ObjectId, keep_as: &str) -> Result<Work> {
        let rev = self.snapshot_commit(tree, Some(&base.commit))?;
        self.set_ref(keep_as, &rev.commit)?;
        Ok(Work {
            paths: self.changed_paths(base, &rev)?,
            base: base.clone(),
            rev,
        })
    }

    /// Commits a copy of `work` in which `paths` are restored from its base, and keeps that under
    /// the ref `keep_as`.
    pub fn work_without(&self, work: &Work, paths: &[String], keep_as: &str) -> Result<Work> {
        let tree = self.tree_with_paths_of(&work.rev.tree, &work.base.tree, paths)?;
        self.commit_work(&work.base, &tree, keep_as)
    }

    /// Writes a copy of `tree` in which each of `paths` is as `other` has it, or is absent as it is
    /// there.
    pub fn tree_with_paths_of(
        &self,
        tree: &ObjectId,
        other: &ObjectId,
        paths: &[String],
    ) -> Result<ObjectId> {
        let differing = self.differing_paths(other, tree)?;
        let wanted: HashSet<_> = paths.iter().map(String::as_str).collect();
        let wanted: Vec<_> = differing
            .iter()
            .filter(|path| wanted.contains(&*path.to_str_lossy()))
            .map(|path| &**path)
            .collect();
        self.restore_paths(
            Some(&self.find_tree(tree)?),
            Some(&self.find_tree(other)?),
            &wanted,
        )
        .map(object_id)
        .doing(|| "restore paths in a tree")
    }

    /// Applies the change between `from` and `to` to the tree of `onto`. Merge drivers apply
    /// according to the attributes in the worktree of `index`.
    pub fn merge_trees(
        &self,
        index: &GitIndex,
        from: &Rev,
        to: &Rev,
        onto: &Rev,
    ) -> Result<TreeMerge> {
        // Git 2.39 has no option for the merge base, so it is given a small history with only one
        // possible base.
        let base = self.snapshot_commit(&from.tree, None)?.commit;
        let ours = self.snapshot_commit(&onto.tree, Some(&base))?;
        let theirs = self.snapshot_commit(&to.tree, Some(&base))?;
        let output = index
            .git()
            .args([
                "merge-tree",
                "--write-tree",
                "-z",
                "--name-only",
                "--no-messages",
                ours.commit.as_str(),
                theirs.commit.as_str(),
            ])
            .output()?;
        let printed = output.stdout.to_str_lossy();
        let mut fields = printed.split('\0').filter(|field| !field.is_empty());
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(TreeMerge::Clean(tree.into())),
            (Some(1), Some(_)) => Ok(TreeMerge::Conflict(fields.map(str::to_owned).collect())),
            _ => Err(failure("merge-tree", &output)),
        }
    }

    /// Writes a snapshot commit, and moves no ref.
    pub fn snapshot_commit(&self, tree: &ObjectId, parent: Option<&ObjectId>) -> Result<Rev> {
        let parent = parent.map(|parent| self.find_commit(parent)).transpose()?;
        let files = self.find_tree(tree)?;
        let commit = Signature::now("git-sdd", SNAPSHOT_EMAIL)
            .and_then(|us| {
                self.inner.commit(
                    None,
                    &us,
                    &us,
                    "Snapshot\n",
                    &files,
                    &Vec::from_iter(&parent),
                )
            })
            .doing(|| "write a commit")?;
        Ok(Rev {
            commit: object_id(commit),
            tree: tree.clone(),
        })
    }

    pub(super) fn differences(&self, from: &ObjectId, to: &ObjectId) -> Result<Differences> {
        let mut found = Differences::new();
        self.compare(
            Some(&self.find_tree(from)?),
            Some(&self.find_tree(to)?),
            &[],
            &mut found,
        )
        .doing(|| format!("compare the trees {} and {}", from.short(), to.short()))?;
        Ok(found)
    }

    /// Adds the differences under `dir` to `found`. This opens only the subtrees that differ,
    /// whereas libgit2's own diff visits every file.
    fn compare(
        &self,
        old: Option<&Tree<'_>>,
        new: Option<&Tree<'_>>,
        dir: &[u8],
        found: &mut Differences,
    ) -> Result<(), git2::Error> {
        let mut pairs: BTreeMap<_, [_; 2]> = BTreeMap::new();
        for (side, tree) in [old, new].into_iter().enumerate() {
            for entry in tree.into_iter().flatten() {
                let pair = pairs.entry(entry.name_bytes().to_vec()).or_default();
                pair[side] = Some(entry);
            }
        }
        for (name, [old, new]) in pairs {
            let old = old.as_ref();
            let new = new.as_ref();
            if old.map(identity) == new.map(identity) {
                continue;
            }
            if old.iter().chain(&new).any(is_leaf) {
                found.insert(
                    [dir, &name].concat(),
                    new.filter(is_leaf).map(TreeEntry::id),
                );
            }
            self.compare(
                self.subtree(old)?.as_ref(),
                self.subtree(new)?.as_ref(),
                &[dir, &name, b"/"].concat(),
                found,
            )?;
        }
        Ok(())
    }

    /// Writes a copy of `tree` in which each of `paths` is as in `base`. If a file and a directory
    /// need the same name, the one from `base` wins.
    fn restore_paths(
        &self,
        tree: Option<&Tree<'_>>,
        base: Option<&Tree<'_>>,
        paths: &[&[u8]],
    ) -> Result<Oid, git2::Error> {
        let mut leaves = Vec::new();
        let mut below: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in paths {
            match path.split_once_str("/") {
                Some((dir, rest)) => below.entry(dir).or_default().push(rest),
                None => leaves.push(*path),
            }
        }
        let mut builder = self.inner.treebuilder(tree)?;
        for (name, paths) in below {
            let ours = self.subtree(tree.and_then(|tree| tree.get_name_bytes(name)).as_ref())?;
            let theirs = self.subtree(base.and_then(|base| base.get_name_bytes(name)).as_ref())?;
            let restored = self.restore_paths(ours.as_ref(), theirs.as_ref(), &paths)?;
            if !self.inner.find_tree(restored)?.is_empty() {
                builder.insert(name, restored, FileMode::Tree.into())?;
            } else if ours.is_some() {
                builder.remove(name)?;
            }
        }
        for name in leaves {
            if let Some(original) = base
                .and_then(|base| base.get_name_bytes(name))
                .filter(|entry| is_leaf(&entry))
            {
                builder.insert(name, original.id(), original.filemode())?;
            } else if builder.get(name)?.is_some_and(|entry| is_leaf(&&entry)) {
                builder.remove(name)?;
            }
        }
        builder.write()
    }

    fn subtree(&self, entry: Option<&TreeEntry<'_>>) -> Result<Option<Tree<'_>>, git2::Error> {
        entry
            .filter(|entry| !is_leaf(entry))
            .map(|entry| self.inner.find_tree(entry.id()))
            .transpose()
    }
}

pub(super) fn is_snapshot(commit: &git2::Commit<'_>) -> bool {
    commit.committer().email_bytes() == SNAPSHOT_EMAIL.as_bytes()
}

fn identity(entry: &TreeEntry<'_>) -> (Oid, i32) {
    (entry.id(), entry.filemode())
}

/// A file, a symbolic link or a submodule.
fn is_leaf(entry: &&TreeEntry<'_>) -> bool {
    entry.kind() != Some(ObjectType::Tree)
}
