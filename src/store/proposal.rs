//! The proposed commands that the user has approved in this repository, for every later run and
//! every subcommand.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use super::write_whole;
use crate::agent::Proposal;
use crate::error::{Doing, Error, Result};
use crate::git::Location;

pub fn remembered(repo: &Location) -> Result<Option<Proposal>> {
    let file = file(repo);
    let text = match fs::read_to_string(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.doing_to("read", &file)?,
    };
    let damaged = |why| {
        Error::usage(format!("{} cannot be used: {why}", file.display()))
            .hint("Mend it, or delete it.")
    };
    Proposal::parse(&text).map(Some).map_err(damaged)
}

pub fn remember(repo: &Location, proposal: &Proposal) -> Result<()> {
    write_whole(
        &file(repo),
        &toml::to_string(proposal).doing(|| "remember the commands")?,
    )
}

fn file(repo: &Location) -> PathBuf {
    repo.sdd_dir().join("commands.toml")
}
