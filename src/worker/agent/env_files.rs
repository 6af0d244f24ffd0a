//! Keeps a CLI from using the env files in and above a worktree, and gives it the variables of the
//! user's own env file.
//!
//! A CLI with an `EnvFileSpec` loads the first env file that it finds on the way up from its
//! directory, and no flag stops that. But it never replaces a variable that is already set, even to
//! the empty string. So the variables of those files are set to the empty string before the CLI
//! starts.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::{io, iter};

use regex::Regex;

use super::cli_files::{read_text, user_env_files, variables_in};
use super::placeholders::Placeholders;
use crate::agent::cli::SettingsSpec;
use crate::git::real_path;
use crate::process::variable_of;
use crate::slots::disk;

/// Sets variables on `command`, which starts the CLI in `worktree`, so that only the user's own env
/// file has an effect.
///
/// The result has to live as long as the call. It is `None` for a CLI that loads no env files.
pub(super) fn neutralize(
    spec: &SettingsSpec,
    command: &mut Command,
    worktree: &Path,
    runs_commands: bool,
) -> Option<Placeholders> {
    let env_files = spec.env_files.as_ref()?;
    let user_files = user_env_files(spec, env_files);
    let worktree = real_path(worktree);
    let files = worktree
        .ancestors()
        .flat_map(|dir| env_files.candidates(dir));
    let texts: Vec<_> = files
        .filter(|file| !user_files.contains(file))
        .flat_map(|file| read_text(&file))
        .collect();
    // The project's tests would inherit an empty variable, and prefer it to the value in their
    // `.env`. So when the agent runs commands, an empty env file of the CLI's own at the top of the
    // worktree ends the CLI's search instead.
    let placeholders = Placeholders::expect(&worktree, runs_commands.then_some(env_files.own_file));
    if runs_commands && !texts.is_empty() {
        // If the file cannot be created, all of the variables are emptied below.
        let _ = create_empty(&worktree, env_files.own_file);
    }
    let mut names: Vec<_> = texts.iter().flat_map(|text| names_in(text)).collect();
    let own_file = worktree.join(env_files.own_file);
    if runs_commands && own_file.is_file() {
        names.retain(|name| env_files.read_early.contains(&name.as_str()));
        names.extend(read_text(&own_file).iter().flat_map(|text| names_in(text)));
    }
    // The CLI loads only the first file that it finds, so it may never reach the user's. Those
    // variables are set here.
    let user_variables = user_files
        .iter()
        .find(|file| file.exists())
        .map(|file| variables_in(env_files, file))
        .unwrap_or_default();
    for (name, value) in user_variables
        .into_iter()
        .chain(names.into_iter().zip(iter::repeat(String::new())))
    {
        if variable_of(command, &name).is_none() {
            command.env(name, value);
        }
    }
    Some(placeholders)
}

fn create_empty(worktree: &Path, name: &str) -> io::Result<File> {
    let file = disk::join_inside(worktree, Path::new(name))?;
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(file)
}

/// Every name that any reader of env files could find in `text`.
fn names_in(text: &str) -> Vec<String> {
    let assigned = Regex::new(r"([A-Za-z0-9_.-]+)[\s\x{feff}]*[=:]").expect("the pattern is fixed");
    assigned
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}
