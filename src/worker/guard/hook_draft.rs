//! A copy of the hooks directory, which a confined `setup` sees in place of the real one. The
//! changes that `setup` makes are then known exactly, and a `setup` that is killed leaves none
//! behind.

use std::fs;
use std::path::{Path, PathBuf};

use super::code_sources::CodeSource;
use super::hook_files::{HookFiles, SlotHooks, read_all, write_all};
use super::setup_log;
use crate::error::{Doing, Result};
use crate::git::Repo;

/// An empty file in the draft. It disappears only if `setup` removes the whole directory.
const MARKER: &str = ".draft.sample";

pub struct HookDraft {
    pub dir: PathBuf,
    before: HookFiles,
}

impl HookDraft {
    /// Copies the hooks in `real` to `dir`.
    pub fn create(real: &Path, dir: PathBuf) -> Result<Self> {
        // This may fail: the directory can be a dangling link, or another `setup` can be replacing
        // it.
        let _ = fs::create_dir(real);
        fs::create_dir_all(&dir)
            .and_then(|()| fs::write(dir.join(MARKER), ""))
            .doing(|| "copy the hooks")?;
        let before = read_all(real);
        write_all(&before, &dir)?;
        Ok(Self { dir, before })
    }

    pub fn was_emptied(&self) -> bool {
        !self.dir.join(MARKER).exists()
    }

    /// Installs the hooks that a `setup` in `worktree` wrote, but never over one of the user's own.
    /// If any of them holds a path to the worktree, they are all kept for the slots only.
    pub fn install(&self, repo: &Repo, worktree: &Path) -> Result<()> {
        let real = repo.default_hooks_dir();
        let mut written = read_all(&self.dir);
        written.retain(|name, file| self.before.get(name) != Some(file));
        // A linked hooks directory may lie in the user's checkout, which we must not write to.
        if real.is_symlink() || written.values().any(|file| file.mentions(worktree)) {
            return SlotHooks(repo).keep(&written, worktree);
        }
        written.retain(|name, _| real.join(name).symlink_metadata().is_err());
        write_all(&written, &real)?;
        setup_log::credit(
            repo,
            written
                .keys()
                .map(|name| CodeSource::Hook(real.join(name)))
                .collect(),
        )
    }
}
