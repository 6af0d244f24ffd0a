//! The git commands that a step's programs ran, as git itself logs them. Nothing else records who changed a setting.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::error::Result;
use crate::git::{Location, create_private_dir};
use crate::process::Token;

/// Names the file to which every git appends its arguments.
pub(super) const VARIABLE: &str = "GIT_TRACE2";

/// The value for [`VARIABLE`].
pub(super) fn begin(repo: &Location, token: &Token) -> Result<PathBuf> {
    let path = path(repo, token);
    path.parent().map_or(Ok(()), create_private_dir).map(|()| path)
}

/// Whether a program of the step ran `git config` on `key`, which is in lower case but for its subsection.
pub(super) fn has_configured(repo: &Location, token: &Token, key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let lines = File::open(path(repo, token)).into_iter().flat_map(|log| BufReader::new(log).split(b'\n'));
    lines
        .map_while(|line| line.ok())
        .any(|line| line.contains_str(" config ") && line.to_ascii_lowercase().contains_str(&key))
}

pub(super) fn forget(repo: &Location, token: &Token) {
    let _ = fs::remove_file(path(repo, token));
}

fn path(repo: &Location, token: &Token) -> PathBuf {
    repo.sdd_dir().join("traces").join(&token.0)
}
