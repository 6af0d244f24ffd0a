//! The one way to replace a file. A reader, or the next process after a crash, finds either the old
//! content or the new content, and never a part of either.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// The mode of a file that only its owner can read.
pub const PRIVATE: u32 = 0o600;
/// The suffix of a temporary file. Among the hooks, the guard of a concurrent step would take a
/// file with any other suffix for a new hook.
const SUFFIX: &str = ".sample";

/// Creates or replaces the file at `path`. Its directory must exist.
pub fn write(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    write_temporary(path, content, mode)?.persist(path)?;
    Ok(())
}

/// Writes a private file like [`write()`], and locks it before it appears at `path`, so that no
/// other process can find it unlocked. The lock lasts as long as the returned handle.
pub fn write_locked(path: &Path, content: &[u8]) -> io::Result<File> {
    let temporary = write_temporary(path, content, PRIVATE)?;
    temporary.as_file().lock()?;
    Ok(temporary.persist(path)?)
}

/// Writes `content` through to the disk, in a temporary file beside `path`. A rename cannot cross
/// file systems.
fn write_temporary(path: &Path, content: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut temporary = NamedTempFile::with_suffix_in(SUFFIX, path.parent().unwrap_or(path))?;
    temporary.write_all(content)?;
    temporary
        .as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    temporary.as_file().sync_all()?;
    Ok(temporary)
}

/// As [`write()`], for a symbolic link to `target`.
pub fn symlink(path: &Path, target: &Path) -> io::Result<()> {
    let link = |temporary: &Path| std::os::unix::fs::symlink(target, temporary);
    Ok(Builder::new()
        .suffix(SUFFIX)
        .make_in(path.parent().unwrap_or(path), link)?
        .persist(path)?)
}
