//! Reads the variables that the agent CLIs' settings files and env files define.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::agent::BuiltInCli;
use crate::agent::cli::{EnvFileSpec, SettingsSpec};
use crate::git::Location;
use crate::worker::secrets::assignments;

/// The variables that these files give to any CLI, and so to every command that the CLI runs. They
/// may hold secrets.
pub fn variables(repo: &Location) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for cli in BuiltInCli::all() {
        let spec = &cli.settings;
        if spec.has_env_table {
            let files = spec
                .files
                .iter()
                .map(|name| repo.top.join(name))
                .chain(user_settings_file(spec));
            for settings in files.filter_map(|file| (spec.parse)(&read_text(&file).ok()?).ok()) {
                let table = settings["env"].as_object().into_iter().flatten();
                variables.extend(
                    table.filter_map(|(name, value)| {
                        Some((name.clone(), value.as_str()?.to_owned()))
                    }),
                );
            }
        }
        if let Some(env_files) = &spec.env_files {
            let files = user_env_files(spec, env_files)
                .into_iter()
                .chain([repo.top.join(env_files.own_file)]);
            variables.extend(files.flat_map(|file| variables_in(env_files, &file)));
        }
    }
    variables
}

/// For a CLI with an `env` table, the home variable names the directory that holds the settings
/// file.
fn user_settings_file(spec: &SettingsSpec) -> Option<PathBuf> {
    Some(match env::var_os(spec.home_variable) {
        Some(dir) => Path::new(&dir).join(Path::new(spec.user_file).file_name()?),
        None => env::home_dir()?.join(spec.user_file),
    })
}

/// The user's own env files, in the order in which the CLI looks for them. For a CLI that loads env
/// files, the home variable replaces the home directory.
pub(super) fn user_env_files(spec: &SettingsSpec, env_files: &EnvFileSpec) -> Vec<PathBuf> {
    let home = env::var_os(spec.home_variable)
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
        .or_else(env::home_dir);
    match home.map(fs::canonicalize) {
        Some(Ok(home)) => env_files.candidates(&home).into(),
        _ => Vec::new(),
    }
}

/// The variables that the CLI would take from the env file `file`.
pub(super) fn variables_in(env_files: &EnvFileSpec, file: &Path) -> Vec<(String, String)> {
    let text = read_text(file).unwrap_or_default();
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    assignments(&text)
        .filter(|(name, value)| is_name(name) && !value.contains('\0'))
        .filter(|(name, _)| {
            file.ends_with(env_files.own_file) || !env_files.skipped_in_plain_file.contains(name)
        })
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// Reads a regular file. Anything else is an error, because reading a pipe or a device might never
/// end.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
