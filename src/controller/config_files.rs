//! Reads the configuration from its files, and from what else the repository and the user have said.

use std::io::ErrorKind;
use std::path::Path;

use super::local_files;
use crate::config::{Config, ConfigFile, ConfigOwner, FILE_NAME, FlagSettings};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::slots::user_dirs::base_dir;
use crate::store;
use crate::worker::with_agent_settings;

/// Reads both files. The repository's is read from the user's checkout, never from a worktree.
pub fn read_config(repo: &Repo, flags: &FlagSettings) -> Result<Config> {
    let user = read_user_config()?;
    let mut config = Config::new(
        user,
        read_file(
            &repo.location().top.join(FILE_NAME),
            FILE_NAME,
            ConfigOwner::Repository,
        )?,
        flags,
    );
    config.also_copy(local_files::included(repo)?);
    if let Some(proposal) = store::proposal::remembered(repo.location())? {
        config.adopt(&proposal);
    }
    Ok(with_agent_settings(repo, config, &|program| {
        is_installed(repo, program)
    }))
}

pub fn read_user_config() -> Result<ConfigFile> {
    let path = base_dir("XDG_CONFIG_HOME", ".config")?.join("git-sdd/config.toml");
    read_file(&path, &path.display().to_string(), ConfigOwner::User)
}

fn read_file(path: &Path, name: &str, owner: ConfigOwner) -> Result<ConfigFile> {
    match std::fs::read(path) {
        Ok(bytes) => ConfigFile::parse(name, &bytes, owner),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(ConfigFile::default())
        }
        Err(error) => Err(Error::usage(format!("cannot read {name}: {error}"))
            .hint("Make it a readable file, or remove it.")),
    }
}

/// Whether an agent's program can be started. A relative path is the worktree's, so the checkout
/// stands in for it.
pub fn is_installed(repo: &Repo, program: &str) -> bool {
    which::which_in(program, std::env::var_os("PATH"), &repo.location().top).is_ok()
}
