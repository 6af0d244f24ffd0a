//! What a slot has around its files: resources that no other slot uses, and links to the
//! directories beside the user's checkout.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::Slot;
use crate::atomic;
use crate::error::{Doing, Result};
use crate::id::Digest;

/// The ports that are shared out lie below those that systems give to outgoing connections.
const FIRST_PORT: u32 = 20_000;
const PORTS_EACH: u32 = 100;
const PORT_RANGES: u32 = 120;

impl Slot {
    /// The variables by which tests that run side by side can keep out of each other's way. It
    /// makes the slot's temporary directory.
    pub fn variables(&self, checkout: &Path) -> Vec<(&'static str, OsString)> {
        // Other repositories' slots have the same numbers, so each pool starts at its own range.
        let start = u32::from_str_radix(&self.pool_id()[..4], 16).unwrap_or(0);
        let port = FIRST_PORT + (start + self.number) % PORT_RANGES * PORTS_EACH;
        let mut variables = vec![
            ("SDD_SLOT", self.number.to_string().into()),
            ("SDD_PORT", port.to_string().into()),
            ("SDD_PORT_LAST", (port + PORTS_EACH - 1).to_string().into()),
            ("COMPOSE_PROJECT_NAME", self.unique_name().into()),
        ];
        let dir = self.temp_dir();
        // Anyone can guess the name, so a directory that is there already has to be our own.
        let is_ours = || {
            let _ = fs::DirBuilder::new().mode(0o700).create(&dir);
            let found = dir.symlink_metadata();
            found.is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw())
        };
        if !dir.starts_with(checkout) && is_ours() {
            variables.push(("TMPDIR", dir.into()));
        }
        variables
    }

    /// It is not beside the slot, because the path of a socket has to be short.
    pub(super) fn temp_dir(&self) -> PathBuf {
        std::env::temp_dir().join(self.unique_name())
    }

    fn unique_name(&self) -> String {
        format!("sdd-{}-{}", self.pool_id(), self.number)
    }

    fn pool_id(&self) -> String {
        let pool = self.dir.parent().unwrap_or(&self.dir);
        Digest::of([pool.as_os_str().as_encoded_bytes()]).as_str()[..8].to_owned()
    }
}

/// Makes each of `paths`, such as `../shared`, lead from the `worktree` to where it leads from the
/// `checkout`. Only the directory that holds the worktree is ours to write, so a path that goes
/// further up is passed over.
pub fn link_neighbours(checkout: &Path, worktree: &Path, paths: &[String]) -> Result<()> {
    let names = paths
        .iter()
        .filter_map(|path| path.strip_prefix("../")?.split('/').next());
    for name in names.filter(|name| *name != ".." && !name.starts_with(char::is_numeric)) {
        let target = checkout.with_file_name(name);
        let link = worktree.with_file_name(name);
        let is_free = link.is_symlink() || !link.exists();
        let is_linked = fs::read_link(&link).is_ok_and(|it| it == target);
        // A path that comes back into the checkout would have the task tested on the user's files.
        if target != checkout && target.exists() && is_free && !is_linked {
            atomic::symlink(&link, &target).doing_to("link", &link)?;
        }
    }
    Ok(())
}
