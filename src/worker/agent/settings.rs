//! Reads a repository's settings for the agent CLIs. They are taken from the user's checkout, where
//! no task can edit them.

use std::env;
use std::io::ErrorKind;
use std::path::Path;

use super::cli_files::read_text;
use crate::agent::cli::{EnvFileSpec, SettingsFile, SettingsSpec};
use crate::agent::{BuiltInCli, ProjectSettings};
use crate::config::{Approvable, CommandUse, Config, Team};
use crate::git::{Location, Repo};
use crate::id::Digest;
use crate::worker::secrets::{assignments, conceal};

/// Adds the repository's settings for each CLI to `config`.
///
/// Settings that need approval are added, and listed for approval, only if some role uses that CLI.
pub fn with_agent_settings(
    repo: &Repo,
    mut config: Config,
    is_installed: &dyn Fn(&str) -> bool,
) -> Config {
    for cli in BuiltInCli::all() {
        let name = cli.name;
        let mut settings = read(repo.location(), &cli.settings);
        if let Some(env_files) = &cli.settings.env_files {
            add_untracked_env_files(repo, &config, env_files, &mut settings);
        }
        let unapproved = settings.needing_approval();
        let approvables: Vec<_> = unapproved
            .iter()
            .map(|(key, value)| approvable(name, key, value))
            .collect();
        let has_secret = unapproved
            .iter()
            .any(|(key, value)| conceal(key, value) != *value);
        if has_secret
            && let Some(launcher) = &config.launchers.agents
            && !launcher.send_copy
        {
            settings.refuse(
                format!(
                    "the project's settings for {name} hold a secret, which is not sent through a \
                     launcher"
                ),
                "set `send_copy = true`, or move the secret to the environment behind the launcher",
            );
        }
        let uses_cli = |team: Team| team.uses(cli);
        let is_used = || {
            Team::new(&config, is_installed).is_ok_and(uses_cli)
                || Team::without_implementer(&config, is_installed).is_ok_and(uses_cli)
        };
        if approvables.is_empty() || is_used() {
            config.repository_approvables.extend(approvables);
            config.agent_settings.insert(cli, settings);
        }
    }
    config
}

/// Prepares `settings`, which were read from the user's checkout, for a call of `cli` in
/// `worktree`.
pub(super) fn fit_to_worktree(cli: BuiltInCli, settings: &mut ProjectSettings, worktree: &Path) {
    let spec = &cli.settings;
    settings.move_to(
        spec,
        worktree,
        spec.files
            .iter()
            .filter_map(|name| read_text(&worktree.join(name)).ok()),
    );
    settings.has_command_rules = spec
        .command_rules_dir
        .is_some_and(|dir| worktree.join(dir).is_dir());
    if let Some(dir) = &settings.helper_dir
        && !dir.is_dir()
    {
        settings.refuse(
            format!(
                "the project's login helper runs in {}, which is not there behind the launcher",
                dir.display()
            ),
            &format!(
                "move the helper to ~/{} behind the launcher, or set `agent_launcher = []`",
                spec.user_file
            ),
        );
    }
}

fn read(repo: &Location, spec: &SettingsSpec) -> ProjectSettings {
    let mut settings = ProjectSettings::default();
    let home = env::home_dir();
    // In a linked worktree, the user's local settings are still those of the main checkout.
    let main = repo
        .common_dir
        .parent()
        .filter(|main| repo.common_dir.ends_with(".git") && *main != repo.top);
    for name in spec.files {
        for top in main
            .filter(|_| name.ends_with(".local.json"))
            .into_iter()
            .chain([repo.top.as_path()])
        {
            match read_text(&top.join(name)) {
                Ok(text) => settings.add_file(
                    spec,
                    &SettingsFile {
                        name,
                        top,
                        home: home.as_deref(),
                    },
                    &text,
                ),
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => settings.refuse_unreadable(name, &error.to_string()),
            }
        }
    }
    settings
}

/// Takes the login variables from the checkout's untracked env files, which are the user's own.
/// Anyone can have written a tracked file, so a tracked file never gets to choose where the user's
/// key is sent.
fn add_untracked_env_files(
    repo: &Repo,
    config: &Config,
    env_files: &EnvFileSpec,
    settings: &mut ProjectSettings,
) {
    // A plain `.env` belongs to the application, and counts only if the user has it copied into the
    // agents' worktrees.
    let copied = config
        .copy
        .iter()
        .map(String::as_str)
        .filter(|path| *path == ".env");
    for name in [env_files.own_file].into_iter().chain(copied) {
        if let Ok(text) = read_text(&repo.location().top.join(name))
            && !repo.tracks(name)
        {
            for (name, value) in assignments(&text) {
                let is_login = env_files
                    .login_variables
                    .split(' ')
                    .any(|prefix| name.starts_with(prefix));
                if is_login && env::var_os(name).is_none() {
                    settings.add_variable(name, value);
                }
            }
        }
    }
}

/// Shows one setting for approval, with any secret in its value hidden.
fn approvable(agent: &str, key: &str, value: &str) -> Approvable {
    let concealed = conceal(key, value);
    // The digest makes a change to the hidden part need a new approval.
    let digest = if concealed == value {
        String::new()
    } else {
        format!(" ({})", &Digest::of([value]).as_str()[..8])
    };
    Approvable::new(
        CommandUse::Settings,
        format!("{agent}: {key}={concealed}{digest}"),
    )
}
