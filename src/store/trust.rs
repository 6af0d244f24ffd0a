//! The commands that the user has approved in this repository, for every run and every subcommand.

use std::collections::HashSet;
use std::fs;
use std::io::Write;

use crate::config::{Approvable, CommandUse};
use crate::error::{Doing, Result};
use crate::git::{Location, create_private_dir};
use crate::id::Digest;

const FILE: &str = "approved";

/// Those of `commands` that have never been approved here.
pub fn unapproved<'a>(
    repo: &Location,
    commands: impl IntoIterator<Item = &'a Approvable>,
) -> Vec<&'a Approvable> {
    // A list that cannot be read approves nothing.
    let bytes = fs::read(repo.sdd_dir().join(FILE)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let approved: HashSet<_> = text.lines().collect();
    commands
        .into_iter()
        .filter(|command| !approved.contains(key(command).as_str()))
        .collect()
}

pub fn approve<'a>(
    repo: &Location,
    commands: impl IntoIterator<Item = &'a Approvable>,
) -> Result<()> {
    let lines: String = unapproved(repo, commands)
        .into_iter()
        .map(|command| format!("{}\n", key(command)))
        .collect();
    if lines.is_empty() {
        return Ok(());
    }
    create_private_dir(&repo.sdd_dir())?;
    let file = super::files::private()
        .append(true)
        .open(repo.sdd_dir().join(FILE));
    // The first newline ends a line that was cut short.
    file.and_then(|mut file| file.write_all(format!("\n{lines}").as_bytes()))
        .doing(|| "remember the approval")
}

/// A shell command that was approved for one use in a slot is approved for the others.
fn key(command: &Approvable) -> Digest {
    let usage = if matches!(
        command.usage,
        CommandUse::Setup | CommandUse::Lock | CommandUse::Allowed
    ) {
        CommandUse::Check
    } else {
        command.usage
    };
    Digest::of([&usage.to_string(), &command.text])
}
