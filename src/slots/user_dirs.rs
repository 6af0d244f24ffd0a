//! The user's directories, according to the XDG convention.

use std::path::PathBuf;

use crate::error::{Error, Result};

/// git-sdd's cache directory. The slots are in it, unless the `worktrees` key names another
/// directory.
pub fn cache() -> Result<PathBuf> {
    Ok(base_dir("XDG_CACHE_HOME", ".cache")?.join("git-sdd"))
}

/// The directory that the environment `variable` names, if that is absolute, or else `under_home`
/// in the home directory.
pub fn base_dir(variable: &str, under_home: &str) -> Result<PathBuf> {
    match std::env::var_os(variable).map(PathBuf::from) {
        Some(dir) if dir.is_absolute() => Ok(dir),
        _ => Ok(home()?.join(under_home)),
    }
}

pub fn home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Error::usage("there is no home directory").hint("Set HOME."))
}
