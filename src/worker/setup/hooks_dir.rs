//! The directory `.git/hooks` itself, which a `setup` may empty, or replace by a link or by another directory.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::hook_files::{HookFile, HookFiles, SlotHooks};
use crate::error::{Doing, Result};
use crate::git::Repo;
use crate::slots::disk;

#[derive(Serialize, Deserialize)]
pub(super) struct HooksDir {
    identity: Identity,
    /// None for a link, whose target is not ours to write.
    files: HookFiles,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Identity {
    Missing,
    Link(PathBuf),
    /// A new directory often gets the inode of the one that was just removed.
    Directory {
        inode: u64,
        created: Option<SystemTime>,
    },
}

impl Identity {
    fn of(dir: &Path) -> Self {
        match (dir.read_link(), dir.metadata()) {
            (Ok(target), _) => Self::Link(target),
            (_, Ok(found)) => Self::Directory { inode: found.ino(), created: found.created().ok() },
            _ => Self::Missing,
        }
    }
}

impl HooksDir {
    pub fn read(repo: &Repo) -> Self {
        let dir = repo.default_hooks_dir();
        let files = if dir.is_symlink() { HookFiles::default() } else { HookFiles::read_all(&dir) };
        Self { identity: Identity::of(&dir), files }
    }

    pub fn is_same_directory(&self, other: &Self) -> bool {
        self.identity == other.identity
    }

    /// Puts the user's hooks back after a `setup` in `worktree`. Gives the paths of the hooks that came or went.
    pub fn restore(&self, repo: &Repo, worktree: &Path) -> Result<Vec<PathBuf>> {
        let dir = repo.default_hooks_dir();
        let now = Identity::of(&dir);
        let is_replaced = now != self.identity;
        let mut touched = Vec::new();
        if is_replaced && [&now, &self.identity].iter().any(|it| matches!(it, Identity::Link(_))) {
            touched.extend(HookFiles::read_all(&dir).0.into_keys());
            keep_for_slots(repo, worktree)?;
            disk::remove(&dir).doing(|| format!("remove {}", dir.display()))?;
            match &self.identity {
                Identity::Link(target) => HookFile::Link(target.clone()).write(&dir)?,
                _ => fs::create_dir_all(&dir).doing(|| format!("create {}", dir.display()))?,
            }
            touched.extend(HookFiles::read_all(&dir).0.into_keys());
        }
        for (name, file) in &self.files.0 {
            let found = HookFile::read(&dir.join(name));
            // A hook that names the worktree is first kept for the slots, and then put back with all others of its kind.
            if found.is_none_or(|found| is_replaced && found != *file && !found.names(worktree)) {
                file.write(&dir.join(name))?;
                touched.push(name.clone());
            }
        }
        Ok(touched.iter().map(|name| dir.join(name)).collect())
    }
}

/// Lets the hooks that stand in place of the user's gate the tasks, as far as they are the project's own. Any others may
/// be an agent's.
fn keep_for_slots(repo: &Repo, worktree: &Path) -> Result<()> {
    let dir = repo.default_hooks_dir();
    let Ok(target) = dir.canonicalize() else { return Ok(()) };
    if !dir.is_symlink() {
        let mut hooks = HookFiles::read_all(&dir);
        hooks.0.retain(|_, file| file.names(worktree));
        return SlotHooks::of(repo).keep(&hooks, worktree);
    }
    // The link may be that of a `setup` in another slot.
    let slots = worktree.parent().and_then(|slots| slots.canonicalize().ok());
    let in_slot = slots.and_then(|slots| Some(target.strip_prefix(slots).ok()?.iter().skip(1).collect()));
    match in_slot.or_else(|| target.strip_prefix(&repo.location().top).ok().map(Path::to_owned)) {
        Some(within) => SlotHooks::of(repo).keep_path(&worktree.join(within), worktree),
        None => repo.notify(&format!(
            "{} was made a link to {} while `setup` ran. It is as it was before.",
            dir.display(),
            target.display()
        )),
    }
}
