//! Stages some of a program's changes and undoes the rest, so that the files again match a fresh
//! checkout.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use bstr::{BString, ByteSlice};

use super::{SlotCheckout, affects_checkout, is_dir};
use crate::error::{Doing, Result};
use crate::git::Staged;
use crate::id::ObjectId;
use crate::slots::state::Condition;
use crate::slots::{FileChanges, disk};

impl SlotCheckout<'_> {
    /// Stages the files in `present`, removes those in `gone` from the index, and writes the tree.
    /// The caller must then reset the other changes.
    pub fn stage(
        &mut self,
        present: &[BString],
        gone: &[BString],
        time: Duration,
    ) -> Result<Staged> {
        if present.is_empty() && gone.is_empty() {
            return Ok(Staged {
                tree: self.state.tree.clone(),
                refused: BTreeMap::new(),
            });
        }
        self.index.unlock()?;
        if !self.is_index_ours() {
            self.state.layout = None;
            self.index.read(&self.state.tree)?;
        }
        for path in present {
            normalize(&disk::join(self.dir(), path)).doing(|| format!("read `{path}`"))?;
        }
        let staged = self.index.stage(present, gone, time)?;
        self.state.index = self.index_hash();
        Ok(staged)
    }

    /// Undoes all of `changes` except for the paths in `staged`, and records `tree`, which staging
    /// them gave. If undoing fails, the next step rebuilds the slot.
    pub fn reset_unstaged(
        &mut self,
        changes: &FileChanges,
        staged: &HashSet<BString>,
        tree: ObjectId,
    ) -> Result<()> {
        for root in &changes.spared {
            let root = root.trim_end_with(|c| c == '/');
            if self
                .state
                .installed
                .is_unrecorded_dependency(&root.to_str_lossy())
            {
                self.remove(root)?;
            }
        }
        if !changes.is_empty() {
            self.save_condition(Condition::Unknown)?;
            if let Err(error) = self.undo_unstaged(changes, staged, &tree) {
                tracing::debug!(%error, "the slot will be rebuilt");
                return Ok(());
            }
        }
        self.state.tree = tree;
        self.state.spared = self.spared.clone();
        self.save_condition(Condition::Clean)
    }

    fn undo_unstaged(
        &mut self,
        changes: &FileChanges,
        staged: &HashSet<BString>,
        tree: &ObjectId,
    ) -> Result<()> {
        self.delete_unstaged(changes, staged)?;
        let tracked = || changes.modified.iter().chain(&changes.deleted);
        let mut needs_rebuild =
            !self.is_index_ours() || staged.iter().any(|path| affects_checkout(path));
        for path in tracked() {
            needs_rebuild = needs_rebuild || self.submodule_at(path)?.is_some();
        }
        if needs_rebuild {
            self.state.layout = None;
        } else {
            self.rewrite(changes, staged, tree)?;
        }
        let added = changes.added.iter().filter(|path| staged.contains(*path));
        self.refresh_inventory(&tracked().chain(added).collect::<Vec<_>>())
    }

    /// Deletes the new paths that are neither staged nor kept. It also deletes the directories that
    /// become empty through this or through a staged deletion.
    fn delete_unstaged(&self, changes: &FileChanges, staged: &HashSet<BString>) -> Result<()> {
        for path in changes
            .added
            .iter()
            .rev()
            .filter(|path| !staged.contains(*path) && !self.keep.covers(path))
        {
            if is_dir(path) {
                let _ = fs::remove_dir(disk::join(self.dir(), path));
            } else {
                self.remove(path)?;
            }
        }
        for path in changes.deleted.iter().filter(|path| staged.contains(*path)) {
            for slash in path.rfind_iter("/") {
                let _ = disk::join_inside(self.dir(), &path[..slash].to_path_lossy())
                    .and_then(fs::remove_dir);
            }
        }
        Ok(())
    }

    /// Checks out again the tracked files whose changes were not staged, and the staged files that
    /// git converted while storing them.
    fn rewrite(
        &mut self,
        changes: &FileChanges,
        staged: &HashSet<BString>,
        tree: &ObjectId,
    ) -> Result<()> {
        let sizes = self.repo.new_sizes(&self.state.tree, tree)?;
        let is_as_stored = |path: &BString| {
            let size = disk::join(self.dir(), path)
                .symlink_metadata()
                .ok()
                .map(|file| file.len());
            staged.contains(path) && size.as_ref() == sizes.get(path.as_bytes())
        };
        let present = changes
            .modified
            .iter()
            .chain(changes.added.iter().filter(|path| staged.contains(*path)));
        let mut paths: Vec<_> = present
            .filter(|path| !is_as_stored(path))
            .cloned()
            .collect();
        // The files are removed first, because git skips a file that its index says is up to date.
        for path in &paths {
            self.remove(path)?;
        }
        paths.extend(
            changes
                .deleted
                .iter()
                .filter(|path| !is_dir(path) && !staged.contains(*path))
                .cloned(),
        );
        self.index.restore(&paths)?;
        self.state.index = self.index_hash();
        Ok(())
    }

    pub(super) fn remove(&self, path: &[u8]) -> Result<()> {
        let path = disk::join(self.dir(), path);
        disk::remove(&path).doing_to("remove", path)
    }
}

/// Resets two properties of a file that git does not record, and that would mislead a later step.
/// One is a read-only mode. The other is the old modification time of a file that was moved into
/// place, which makes an incremental build treat the file as already compiled.
fn normalize(path: &Path) -> io::Result<()> {
    let file = path.symlink_metadata()?;
    if !file.is_file() {
        return Ok(());
    }
    if file.mode() & 0o600 != 0o600 {
        fs::set_permissions(path, Permissions::from_mode(file.mode() | 0o600))?;
    }
    let changed = UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
    if file.modified()? != changed {
        File::open(path)?.set_modified(changed)?;
    }
    Ok(())
}
