//! Brings a slot's files to a tree in the cheapest safe way: by leaving them as they are, by
//! checking out the difference, or by a fresh checkout.

use std::collections::HashSet;
use std::fs;

use bstr::BString;

use super::{SlotCheckout, affects_checkout};
use crate::error::{Doing, Error, Result};
use crate::git::{GitSettings, HeadTarget, SPARSE_PATTERNS, dir_paths};
use crate::id::{Digest, ObjectId};
use crate::slots::disk;
use crate::slots::installed::Installed;
use crate::slots::inventory::{Inventory, MetadataHash};
use crate::slots::state::Condition;

/// The prefixes of the git configuration keys that affect how a tree is checked out.
const CHECKOUT_KEYS: [&str; 7] = [
    "core.autocrlf",
    "core.eol",
    "core.sparsecheckout",
    "core.symlinks",
    "core.attributesfile",
    "filter.",
    "submodule.",
];

impl SlotCheckout<'_> {
    /// Makes the files match `tree`, apart from the kept paths, and puts HEAD at `head`.
    pub fn prepare(
        &mut self,
        tree: &ObjectId,
        head: HeadTarget<'_>,
        settings: &GitSettings,
    ) -> Result<()> {
        let layout = self.layout(settings);
        let kept = match self.update(tree, head, &layout, settings.is_on("core.sparsecheckout")) {
            Ok(None) => return Ok(()),
            Ok(Some(kept)) => kept,
            Err(error) => {
                tracing::debug!(%error, "rebuilding the slot");
                self.state.installed = Installed::default();
                Vec::new()
            }
        };
        self.rebuild(tree, head, &kept)?;
        self.state.layout = Some(layout);
        self.state.spared = self.spared.clone();
        self.save_condition(Condition::Clean)
    }

    /// Puts HEAD at `head`. If another program has changed the worktree's git directory, the
    /// worktree is registered afresh.
    pub fn attach(&mut self, head: HeadTarget<'_>) -> Result<()> {
        if self.is_attached() {
            self.repo.move_head(&self.worktree, head)?;
        } else {
            disk::remove(&self.dir().join(".git")).doing_to("restore", self.dir())?;
            self.repo.register_worktree(&self.worktree, head)?;
            self.link_modules_dir().doing_to("set up", self.dir())?;
        }
        self.state.registration = self.registration();
        Ok(())
    }

    /// Makes `modules` in the worktree's git directory a link to a directory beside the slot. `git
    /// rm` and `git mv` rename a submodule's git directory into `modules`. A rename cannot cross
    /// mounts, and a confined program has the git directory on a different mount from the slot.
    fn link_modules_dir(&self) -> std::io::Result<()> {
        if !self.repo.location().top.join(".gitmodules").exists() {
            return Ok(());
        }
        let modules = self.slot.caches().join(".git-modules");
        disk::remove(&modules)?;
        fs::create_dir_all(&modules)?;
        std::os::unix::fs::symlink(modules, self.worktree.git_dir.join("modules"))
    }

    /// Whether the worktree is registered, and no other program has touched its HEAD or begun an
    /// operation in it.
    fn is_attached(&self) -> bool {
        self.registration() == self.state.registration
    }

    /// Checks out only what differs, and returns `None`. If a fresh checkout is needed instead,
    /// returns the kept paths to move into it. An error means that nothing in the slot can be
    /// reused.
    fn update(
        &mut self,
        tree: &ObjectId,
        head: HeadTarget<'_>,
        layout: &Digest,
        is_sparse: bool,
    ) -> Result<Option<Vec<BString>>> {
        let gone = || Error::failure("the slot is new, or its files are lost");
        if self.state.condition == Condition::Unknown
            || !self.dir().symlink_metadata().is_ok_and(|top| top.is_dir())
        {
            return Err(gone());
        }
        // Anything may have touched the files between two leases, such as a program that deletes
        // old cache files. A new lease finds the worktree unregistered, so it always scans them.
        let is_clean = self.state.condition == Condition::Clean
            && self.state.spared == self.spared
            && self.is_attached();
        let changes = if is_clean {
            None
        } else {
            Some(self.scan_changes(None)?.ok_or_else(gone)?)
        };
        self.attach(head)?;
        if let Some(changes) = changes {
            self.reset_unstaged(&changes, &HashSet::new(), self.state.tree.clone())?;
            if self.state.condition != Condition::Clean {
                return Err(gone());
            }
        }
        let differing = self.repo.differing_paths(&self.state.tree, tree)?;
        let mut is_afresh = self.state.layout.as_ref() != Some(layout) || !self.is_index_ours();
        for path in &differing {
            is_afresh = is_afresh
                || affects_checkout(path)
                || self.submodule_at(&[path, &b"/"[..]].concat())?.is_some();
        }
        if is_afresh {
            return Ok(Some(self.scan_changes(None)?.ok_or_else(gone)?.spared));
        }
        if !differing.is_empty() {
            self.save_condition(Condition::Unknown)?;
            self.index.check_out(Some(&self.state.tree), tree)?;
            self.refresh_inventory(&differing)?;
            if is_sparse {
                // Git has also removed the files that an earlier task added outside the cone.
                let changes = self.scan_changes(None)?.ok_or_else(gone)?;
                self.refresh_inventory(&changes.deleted)?;
            }
            self.state.tree = tree.clone();
            self.state.index = self.index_hash();
            self.state.condition = Condition::Clean;
        }
        self.state.save(self.slot).map(|()| None)
    }

    /// Checks out `tree` into a new directory, and moves the `kept` paths over from the old one.
    fn rebuild(&mut self, tree: &ObjectId, head: HeadTarget<'_>, kept: &[BString]) -> Result<()> {
        let dir = self.dir();
        self.save_condition(Condition::Unknown)?;
        let old = disk::move_to_trash(dir, &self.slot.trash())?;
        fs::create_dir_all(dir).doing_to("create", dir)?;
        self.attach(head)?;

        self.index.check_out(None, tree)?;
        self.repo.fill_submodules(&self.worktree, tree)?;
        self.inventory = Some(Inventory::take(dir).doing_to("read", dir)?);
        for path in kept {
            // A failed move does no harm: a cache fills again, and a missing installation is
            // detected later.
            if let Ok(target) = disk::join_inside(dir, &disk::join("".as_ref(), path))
                && target.symlink_metadata().is_err()
            {
                let _ = target.parent().map(fs::create_dir_all);
                let _ = fs::rename(disk::join(&old, path), target);
            }
        }
        self.state.tree = tree.clone();
        self.state.index = self.index_hash();
        self.keep_installed();
        self.save_inventory()
    }

    /// A digest of everything outside the tree that affects how it is checked out.
    fn layout(&self, settings: &GitSettings) -> Digest {
        let location = self.repo.location();
        let keys = settings
            .iter()
            .filter(|(key, _)| CHECKOUT_KEYS.iter().any(|start| key.starts_with(start)));
        let files = [
            location.git_dir.join(SPARSE_PATTERNS),
            location.common_dir.join("info/attributes"),
        ]
        .map(|file| fs::read(file).unwrap_or_default());
        Digest::of(
            keys.map(|(key, values)| format!("{key}={values:?}").into_bytes())
                .chain(files),
        )
    }

    /// A hash of the metadata of the worktree's git directory and of its `.git` file.
    fn registration(&self) -> MetadataHash {
        let git_dir = &self.worktree.git_dir;
        let mut paths: Vec<_> = dir_paths(git_dir).collect();
        // Each step gets new copies of these two files.
        paths.retain(|path| !path.ends_with("index") && !path.ends_with("COMMIT_EDITMSG"));
        paths.sort();
        paths.extend([
            git_dir.join("logs/HEAD"),
            git_dir.join(SPARSE_PATTERNS),
            self.dir().join(".git"),
        ]);
        let hashed = paths.iter().map(|path| {
            (
                path,
                path.symlink_metadata()
                    .ok()
                    .as_ref()
                    .map(MetadataHash::of_file),
            )
        });
        MetadataHash::of(Vec::from_iter(hashed))
    }
}
