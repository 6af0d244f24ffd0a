//! Reading a repository's settings for the agent CLIs, from the user's checkout, where no task can edit them.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::env_files;
use crate::agent::{Program, ProjectSettings, parse_json};
use crate::config::{Approvable, CommandUse, Config, Team};
use crate::git::{Location, Repo};
use crate::id::Digest;
use crate::project::Tree;
use crate::worker::secrets::{assignments, conceal};

/// Adds to `config` the repository's settings for each CLI, and puts those of the CLIs in use up for approval.
pub fn with_agent_settings(repo: &Repo, mut config: Config, is_installed: &dyn Fn(&str) -> bool) -> Config {
    for (name, program) in Program::BUILT_IN {
        let mut settings = read(repo.location(), &program);
        if program == Program::Gemini {
            add_untracked_env_files(repo, &config, &mut settings);
        }
        let shown: Vec<_> = settings.needing_approval().iter().map(|(key, value)| show(name, key, value)).collect();
        let has_secret = settings.needing_approval().iter().any(|(key, value)| conceal(key, value) != *value);
        if has_secret && config.launchers.agents.as_ref().is_some_and(|launcher| !launcher.send_copy) {
            settings.refuse(
                format!("the project's settings for {name} hold a secret, which is not sent through a launcher"),
                "set `send_copy = true`, or move the secret to the environment behind the launcher".to_owned(),
            );
        }
        let serves = |team: Team| team.members().iter().any(|agent| agent.program == program);
        let is_used = || {
            Team::new(&config, is_installed).is_ok_and(serves)
                || Team::available(&config, is_installed).is_ok_and(serves)
        };
        if shown.is_empty() || is_used() {
            config.from_repository.extend(shown);
            config.agent_settings.push((program, settings));
        }
    }
    config
}

/// The variables that settings files give to a CLI, and so to every command that it runs.
pub fn variables(repo: &Location) -> Vec<(String, String)> {
    let dir = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".claude")));
    let files = Program::Claude.settings_files().iter().map(|name| repo.top.join(name));
    let mut variables = Vec::new();
    for file in files.chain(dir.map(|dir| dir.join("settings.json"))) {
        let settings: Value = read_text(&file).ok().and_then(|text| parse_json(&text).ok()).unwrap_or_default();
        let given = settings["env"].as_object().into_iter().flatten();
        variables.extend(given.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))));
    }
    let env_files = env_files::users_files().into_iter().chain([repo.top.join(env_files::GEMINI_ENV)]);
    variables.extend(env_files.flat_map(|file| env_files::variables_in(&file)));
    variables
}

/// `settings` for a call in `worktree`.
pub(super) fn in_worktree(program: &Program, mut settings: ProjectSettings, worktree: &Path) -> ProjectSettings {
    let files = program.settings_files().iter().filter_map(|name| read_text(&worktree.join(name)).ok());
    settings.move_to(program, worktree, &files.collect::<Vec<_>>());
    settings.has_command_rules = *program == Program::Codex && worktree.join(".codex/rules").is_dir();
    if let Some(dir) = settings.helper_dir.clone().filter(|dir| !dir.is_dir()) {
        settings.refuse(
            format!("the project's login helper runs in {}, which is not there behind the launcher", dir.display()),
            "move the helper to ~/.claude/settings.json behind the launcher, or set `agent_launcher = []`".to_owned(),
        );
    }
    settings
}

fn read(repo: &Location, program: &Program) -> ProjectSettings {
    let mut settings = ProjectSettings::default();
    let home = env::home_dir();
    // In a linked worktree, the user's local settings are still those of the main checkout.
    let main = repo.common_dir.parent().filter(|main| repo.common_dir.ends_with(".git") && *main != repo.top);
    for name in program.settings_files() {
        for top in main.filter(|_| name.ends_with(".local.json")).into_iter().chain([repo.top.as_path()]) {
            match read_text(&top.join(name)) {
                Ok(text) => settings.add_file(program, name, &text, top, home.as_deref()),
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => settings.refuse_unreadable(name, &error.to_string()),
            }
        }
    }
    settings
}

/// A tracked env file is anyone's, and never chooses where the user's key goes. An untracked one is the user's own.
fn add_untracked_env_files(repo: &Repo, config: &Config, settings: &mut ProjectSettings) {
    let is_tracked =
        |name| repo.head().ok().flatten().is_some_and(|head| repo.files(&head).is_ok_and(|files| files.exists(name)));
    // A plain `.env` is the application's, unless the user has it copied to the agents.
    let copied = config.copy.iter().map(String::as_str).filter(|path| *path == ".env");
    for name in [env_files::GEMINI_ENV].into_iter().chain(copied) {
        if let Ok(text) = read_text(&repo.location().top.join(name))
            && !is_tracked(name)
        {
            let is_unset = |(name, _): &(&str, &str)| env::var_os(name).is_none();
            settings.add_gemini_variables(assignments(&text).filter(is_unset));
        }
    }
}

fn show(agent: &str, key: &str, value: &str) -> Approvable {
    let concealed = conceal(key, value);
    // A change to the hidden part needs approval too.
    let mark = if concealed == value { String::new() } else { format!(" ({})", &Digest::of([value]).as_str()[..8]) };
    Approvable::new(CommandUse::Settings, format!("{agent}: {key}={concealed}{mark}"))
}

/// Reading a pipe or a device would never end.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
