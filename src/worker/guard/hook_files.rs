//! Reads and writes hooks, and stores the hooks that `setup` installed but that work only inside a
//! slot.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use regex::bytes::{NoExpand, Regex};
use serde::{Deserialize, Serialize};

use super::code_sources::is_sample;
use crate::atomic;
use crate::error::{Doing, Result};
use crate::git::{Repo, SETUP_HOOKS_PATH, files_under};
use crate::slots::{Slot, disk};

/// Stands for the slot's number in a hook that is kept for all slots.
const ANY_SLOT: &str = "any-slot";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum HookFile {
    File { content: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

/// Hooks, by their paths.
pub type HookFiles = BTreeMap<PathBuf, HookFile>;

impl HookFile {
    /// Returns `None` for a directory, or for a file that cannot be read.
    pub fn read(path: &Path) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        if found.is_symlink() {
            return path.read_link().ok().map(Self::Link);
        }
        let content = found.is_file().then(|| fs::read(path).ok())??;
        Some(Self::File {
            content,
            mode: found.mode() & 0o777,
        })
    }

    /// Replaces the hook atomically, so that a git command that is running finds either the old
    /// hook or the new.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            match self {
                Self::Link(target) => atomic::symlink(path, target),
                Self::File { content, mode } => atomic::write(path, content, *mode),
            }
        };
        write().doing_to("write the hook", path)
    }

    /// Whether the hook's content, or its target if it is a link, holds a path to the worktree
    /// `dir`.
    pub fn mentions(&self, dir: &Path) -> bool {
        mentions(self.text(), dir)
    }

    /// Returns the hook with each path to the worktree `from` changed to lead to its sibling `to`.
    fn relocated(&self, from: &Path, to: &Path) -> Self {
        let text = mention_pattern(from).replace_all(
            self.text(),
            NoExpand(identifying_suffix(to).as_os_str().as_bytes()),
        );
        match self {
            Self::File { mode, .. } => Self::File {
                content: text.into_owned(),
                mode: *mode,
            },
            Self::Link(_) => Self::Link(OsStr::from_bytes(&text).into()),
        }
    }

    /// Makes a link that leads out of `dir` absolute, so that it still works once the hook is moved
    /// out of `dir`.
    pub fn anchored(self, dir: &Path) -> Self {
        match self {
            Self::Link(target) if target.starts_with("..") => Self::Link(dir.join(target)),
            other => other,
        }
    }

    fn text(&self) -> &[u8] {
        match self {
            Self::File { content, .. } => content,
            Self::Link(target) => target.as_os_str().as_bytes(),
        }
    }
}

/// Reads every file under `dir` except for git's samples, with its path from `dir`.
pub fn read_all(dir: &Path) -> HookFiles {
    let read = |path: PathBuf| Some((path.strip_prefix(dir).ok()?.into(), HookFile::read(&path)?));
    files_under(dir)
        .into_iter()
        .filter(|path| !is_sample(path))
        .filter_map(read)
        .collect()
}

pub fn write_all(hooks: &HookFiles, dir: &Path) -> Result<()> {
    hooks
        .iter()
        .try_for_each(|(name, file)| file.write(&dir.join(name)))
}

/// The store for hooks that `setup` installed with paths into its own slot. These hooks check the
/// tasks in every slot, but the user's git never runs them.
pub struct SlotHooks<'a>(pub &'a Repo);

impl SlotHooks<'_> {
    /// Stores the `hooks` that were installed from `worktree`. Hooks from a manual worktree are not
    /// stored, since they would work in no slot.
    pub fn keep(&self, hooks: &HookFiles, worktree: &Path) -> Result<()> {
        let location = self.0.location();
        if !worktree
            .file_name()
            .is_some_and(|number| location.slots_dir().join(number).exists())
        {
            return Ok(());
        }
        let any_slot = worktree.with_file_name(ANY_SLOT);
        for (name, file) in hooks {
            file.relocated(worktree, &any_slot)
                .anchored(&self.0.default_hooks_dir())
                .write(&location.setup_hooks_dir().join(name))?;
        }
        Ok(())
    }

    /// Records that `setup` made `path`, which lies in `worktree`, the hooks directory.
    pub fn keep_path(&self, path: &Path, worktree: &Path) -> Result<()> {
        self.keep(
            &[(SETUP_HOOKS_PATH.into(), HookFile::Link(path.into()))].into(),
            worktree,
        )
    }

    /// Returns a directory that holds these hooks, with their paths changed to lead into `slot`.
    pub fn install_in(&self, slot: &Slot) -> Result<PathBuf> {
        let mut hooks = read_all(&self.0.location().setup_hooks_dir());
        let any_slot = slot.path().with_file_name(ANY_SLOT);
        for file in hooks.values_mut() {
            *file = file.relocated(&any_slot, slot.path());
        }
        if let Some(HookFile::Link(path)) = hooks.get(Path::new(SETUP_HOOKS_PATH)) {
            return Ok(path.clone());
        }
        let dir = slot.caches().join(".git-hooks");
        remove(&dir)?;
        write_all(&hooks, &dir).map(|()| dir)
    }
}

/// Removes a hook, or a directory with all that it holds.
pub fn remove(path: &Path) -> Result<()> {
    disk::remove(path).doing_to("remove", path)
}

/// Whether `text` holds a path to the worktree `dir`, whether that path starts from `/`, `$HOME` or
/// `..`.
pub fn mentions(text: &[u8], dir: &Path) -> bool {
    text.contains_str(identifying_suffix(dir).as_os_str().as_bytes())
        && mention_pattern(dir).is_match(text)
}

fn mention_pattern(dir: &Path) -> Regex {
    let pattern = format!(
        r"{}(?-u:\b)",
        regex::escape(&identifying_suffix(dir).to_string_lossy())
    );
    Regex::new(&pattern).expect("an escaped path is a valid pattern")
}

/// The last two components of `dir`. They tell a worktree from all others, since the first of them
/// holds a hash of the repository's path.
fn identifying_suffix(dir: &Path) -> &Path {
    dir.ancestors()
        .nth(2)
        .and_then(|above| dir.strip_prefix(above).ok())
        .unwrap_or(dir)
}
