//! Keeping Gemini CLI from loading the env files in and above a worktree, and giving it the user's own.
//!
//! It loads the first `.gemini/.env` or `.env` that it finds on the way up from its directory, and no flag stops that.
//! But it never replaces a variable that is set, even to nothing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io, iter};

use regex::Regex;

use super::placeholders::Placeholders;
use super::settings::read_text;
use crate::slots::disk;
use crate::worker::secrets::assignments;

pub(super) const GEMINI_ENV: &str = ".gemini/.env";

/// It takes these from a plain `.env` before it looks for `.gemini/.env`.
const READ_EARLY: [&str; 4] = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"];

/// Prepares `command`, which starts Gemini in `worktree`. The result has to live as long as the call.
pub(super) fn shut_out(command: &mut Command, worktree: &Path, runs_commands: bool) -> Placeholders {
    let own = users_files();
    let worktree = worktree.canonicalize().unwrap_or_else(|_| worktree.to_owned());
    let files = worktree.ancestors().flat_map(|dir| [dir.join(GEMINI_ENV), dir.join(".env")]);
    let texts: Vec<_> = files.filter(|file| !own.contains(file)).filter_map(|file| read_text(&file).ok()).collect();
    // The project's own tests would take an empty variable over the one in their `.env`. So where commands run, an empty
    // `.gemini/.env` ends the search instead.
    let placeholders = Placeholders::expect(&worktree, runs_commands.then_some(GEMINI_ENV));
    if runs_commands && !texts.is_empty() {
        // If it cannot be made, all of the variables are emptied below.
        let _ = create_empty(&worktree);
    }
    let mut names: Vec<_> = texts.iter().flat_map(|text| names_in(text)).collect();
    if runs_commands && worktree.join(GEMINI_ENV).is_file() {
        names.retain(|name| READ_EARLY.contains(&name.as_str()));
        names.extend(read_text(&worktree.join(GEMINI_ENV)).iter().flat_map(|text| names_in(text)));
    }
    // Gemini loads only the first file that it finds.
    let users = own.iter().find(|file| file.exists()).map(|file| variables_in(file)).unwrap_or_default();
    for (name, value) in users.into_iter().chain(names.into_iter().zip(iter::repeat(String::new()))) {
        let given = command.get_envs().find(|(given, _)| *given == name.as_str()).map(|(_, value)| value.is_some());
        if !given.unwrap_or_else(|| env::var_os(&name).is_some()) {
            command.env(name, value);
        }
    }
    placeholders
}

fn create_empty(worktree: &Path) -> io::Result<File> {
    let file = disk::inside(worktree, Path::new(GEMINI_ENV))?;
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(file)
}

/// Every name that any reader of env files could find in `text`.
fn names_in(text: &str) -> Vec<String> {
    let assigned = Regex::new(r"([A-Za-z0-9_.-]+)[\s\x{feff}]*[=:]").expect("the pattern is fixed");
    assigned.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

pub(super) fn variables_in(file: &Path) -> Vec<(String, String)> {
    let text = read_text(file).unwrap_or_default();
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let variables = assignments(&text).filter(|(name, value)| is_name(name) && !value.contains('\0'));
    // Gemini leaves these out of a plain `.env`, where they are meant for other programs.
    let variables = variables.filter(|(name, _)| file.ends_with(GEMINI_ENV) || !["DEBUG", "DEBUG_MODE"].contains(name));
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// In the order in which Gemini looks for them.
pub(super) fn users_files() -> Vec<PathBuf> {
    let home = env::var_os("GEMINI_CLI_HOME").filter(|home| !home.is_empty()).map(PathBuf::from).or_else(env::home_dir);
    let home = home.and_then(|home| home.canonicalize().ok());
    home.iter().flat_map(|home| [home.join(GEMINI_ENV), home.join(".env")]).collect()
}
