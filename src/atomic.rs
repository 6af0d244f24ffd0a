//! The one way to replace a file: a reader, or the next process after a crash, finds the old content or the new.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// The mode of a file that only its owner can read.
pub const PRIVATE: u32 = 0o600;

pub fn write(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    draft(path, content, mode)?.persist(path)?;
    Ok(())
}

/// As [`write`], for a private file that nobody may find unlocked. The lock lasts as long as the handle.
pub fn write_locked(path: &Path, content: &[u8]) -> io::Result<File> {
    let draft = draft(path, content, PRIVATE)?;
    draft.as_file().lock()?;
    Ok(draft.persist(path)?)
}

fn draft(path: &Path, content: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content)?;
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
