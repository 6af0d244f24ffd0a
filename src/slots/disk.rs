//! Writes and deletes files in a directory where an agent has run, and may have left symbolic links
//! and odd permissions. It also reads and writes git-sdd's own private files.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::atomic;
use crate::error::{Doing, Result};
use crate::process::StepToken;

/// Joins `path`, in git's bytes, to `root`. A directory's trailing slash is dropped, because with
/// it the system would follow a symbolic link.
pub fn join(root: &Path, path: &[u8]) -> PathBuf {
    root.join(OsStr::from_bytes(path.strip_suffix(b"/").unwrap_or(path)))
}

/// Joins `path` to `root`. Fails if the path is absolute, contains `..` or `.git`, or passes
/// through a symbolic link.
pub fn join_inside(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut full = root.to_owned();
    for component in path.components() {
        let is_plain = matches!(component, Component::CurDir)
            || matches!(component, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        if !is_plain || (full != root && full.is_symlink()) {
            return Err(io::Error::other("the path leads out of the worktree"));
        }
        full.push(component);
    }
    Ok(full)
}

/// Deletes whatever is at `path`, and creates a new file there with any missing parents. This is
/// not atomic.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    remove(path)?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?
        .write_all(content)
}

/// Deletes whatever is at `path`, including read-only directories. It is not an error if nothing is
/// there.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = path.symlink_metadata().and_then(|found| {
        if found.is_dir() {
            fs::remove_dir_all(path)
                .or_else(|_| make_writable(path).and_then(|()| fs::remove_dir_all(path)))
        } else {
            fs::remove_file(path)
        }
    });
    match removed {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        removed => removed,
    }
}

fn make_writable(dir: &Path) -> io::Result<()> {
    fs::set_permissions(dir, Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Moves `dir` into `trash`, if it exists, and returns its new path.
pub(super) fn move_to_trash(dir: &Path, trash: &Path) -> Result<PathBuf> {
    let aside = trash.join(StepToken::unique().0);
    if dir.symlink_metadata().is_ok() {
        fs::create_dir_all(trash)
            .and_then(|()| fs::rename(dir, &aside))
            .doing(|| format!("move {} aside", dir.display()))?;
    }
    Ok(aside)
}

/// Replaces one of git-sdd's private files atomically.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    atomic::write(path, content, atomic::PRIVATE).doing_to("write", path)
}

/// Like [`write_atomically`], with `value` as JSON.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, &serde_json::to_vec(value).doing_to("write", path)?)
}

/// Reads what [`write_json`] wrote. Returns `None` if the file is missing or damaged.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Opens or creates one of git-sdd's lock files, without locking it.
pub fn lock_file(path: &Path) -> Result<File> {
    let opened = File::options()
        .create(true)
        .read(true)
        .append(true)
        .mode(0o600)
        .open(path);
    opened.doing_to("open", path)
}
