//! Restores the directory `.git/hooks` itself, which a `setup` may empty, or replace with a link or
//! another directory.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::hook_files::{HookFile, HookFiles, SlotHooks, read_all, remove};
use crate::error::{Doing, Result};
use crate::git::Repo;

/// The hooks directory as it was before a `setup`.
#[derive(Serialize, Deserialize)]
pub struct HooksDir {
    pub identity: DirIdentity,
    /// Empty if the directory is a link, since we must not write to the link's target.
    files: HookFiles,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum DirIdentity {
    Missing,
    Link(PathBuf),
    /// The time of creation is needed because a new directory often gets the inode of one that was
    /// just removed.
    Directory {
        inode: u64,
        created: Option<SystemTime>,
    },
}

impl DirIdentity {
    fn of(dir: &Path) -> Self {
        match (dir.read_link(), dir.metadata()) {
            (Ok(target), _) => Self::Link(target),
            (_, Ok(found)) => Self::Directory {
                inode: found.ino(),
                created: found.created().ok(),
            },
            _ => Self::Missing,
        }
    }
}

impl HooksDir {
    pub fn read(repo: &Repo) -> Self {
        let dir = repo.default_hooks_dir();
        let files = if dir.is_symlink() {
            HookFiles::default()
        } else {
            read_all(&dir)
        };
        Self {
            identity: DirIdentity::of(&dir),
            files,
        }
    }

    /// Whether the directory has been replaced, or has lost a hook.
    pub fn is_disturbed(&self, repo: &Repo) -> bool {
        let dir = repo.default_hooks_dir();
        let is_lost = |name: &PathBuf| dir.join(name).symlink_metadata().is_err();
        DirIdentity::of(&dir) != self.identity || self.files.keys().any(is_lost)
    }

    /// Puts the user's hooks back after a `setup` in `worktree`. Returns the paths of the hooks
    /// that this added, replaced or removed.
    pub fn restore(&self, repo: &Repo, worktree: &Path) -> Result<Vec<PathBuf>> {
        let dir = repo.default_hooks_dir();
        let now = DirIdentity::of(&dir);
        let is_replaced = now != self.identity;
        let mut touched = Vec::new();
        if is_replaced
            && (matches!(now, DirIdentity::Link(_))
                || matches!(self.identity, DirIdentity::Link(_)))
        {
            touched.extend(read_all(&dir).into_keys());
            keep_for_slots(repo, worktree)?;
            remove(&dir)?;
            match &self.identity {
                DirIdentity::Link(target) => HookFile::Link(target.clone()).write(&dir)?,
                _ => fs::create_dir_all(&dir).doing_to("create", &dir)?,
            }
            touched.extend(read_all(&dir).into_keys());
        }
        for (name, file) in &self.files {
            let found = HookFile::read(&dir.join(name));
            // A hook that holds a path to the worktree is left alone here. `setup_record` stores it
            // for the slots, and then puts the user's hook back.
            if found.is_none_or(|found| is_replaced && found != *file && !found.mentions(worktree))
            {
                file.write(&dir.join(name))?;
                touched.push(name.clone());
            }
        }
        Ok(touched.iter().map(|name| dir.join(name)).collect())
    }
}

/// Stores for the slots the hooks that have replaced the user's, so that they still check the
/// tasks. Only the project's own hooks are stored, since any others may have come from an agent.
fn keep_for_slots(repo: &Repo, worktree: &Path) -> Result<()> {
    let dir = repo.default_hooks_dir();
    let Ok(target) = dir.canonicalize() else {
        return Ok(());
    };
    if !dir.is_symlink() {
        let mut hooks = read_all(&dir);
        hooks.retain(|_, file| file.mentions(worktree));
        return SlotHooks(repo).keep(&hooks, worktree);
    }
    // The link may have been made by a `setup` in another slot.
    let in_slot = || {
        let slots = worktree.parent()?.canonicalize().ok()?;
        Some(target.strip_prefix(slots).ok()?.iter().skip(1).collect())
    };
    match in_slot().or(target
        .strip_prefix(&repo.location().top)
        .ok()
        .map(Path::to_owned))
    {
        Some(within) => SlotHooks(repo).keep_path(&worktree.join(within), worktree),
        None => repo.leave_notice(&format!(
            "{} was made a link to {} while `setup` ran. It is as it was before.",
            dir.display(),
            target.display()
        )),
    }
}
