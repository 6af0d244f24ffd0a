//! The user's directories, as the XDG convention has them.

use std::path::PathBuf;

use crate::error::{Error, Result};

/// Where slots are, unless `worktrees` says otherwise.
pub fn cache() -> Result<PathBuf> {
    Ok(base_dir("XDG_CACHE_HOME", ".cache")?.join("git-sdd"))
}

pub fn base_dir(variable: &str, under_home: &str) -> Result<PathBuf> {
    match std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute()) {
        Some(dir) => Ok(dir),
        None => Ok(home()?.join(under_home)),
    }
}

pub fn home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Error::usage("there is no home directory").hint("Set HOME."))
}
