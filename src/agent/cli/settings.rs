//! A repository's own settings for an agent CLI.
//!
//! git-sdd starts a CLI with flags that keep it from loading the worktree's settings, because those
//! could run commands that nobody approved. Two parts of the repository's settings are passed to
//! the CLI instead. The restrictions are always passed. The settings that choose a gateway or a
//! login are passed once the user has approved them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::agent::Failure;

/// Where one CLI keeps its settings, and how to read them.
pub struct SettingsSpec {
    /// The settings files of a repository, relative to its top. A later file outranks an earlier
    /// one.
    pub files: &'static [&'static str],
    /// The user's own settings file, relative to the home directory. git-sdd reads it only if
    /// `has_env_table` is set, to find the secrets in that table.
    pub user_file: &'static str,
    /// The variable with which a user moves the CLI's own directory. With `has_env_table` it names
    /// the directory that holds `user_file`, and with `env_files` it replaces the home directory.
    /// It must not be empty, because it is also matched as a prefix, like `location_variables`.
    pub home_variable: &'static str,
    /// The prefixes of any other variables that say where the user's settings or logins are.
    pub location_variables: &'static [&'static str],
    /// The names in the home directory that the CLI writes to, apart from directories whose names
    /// start with a dot.
    pub files_in_home: &'static [&'static str],
    /// Whether the CLI sets the variables in the `env` table of a settings file.
    pub has_env_table: bool,
    /// The directory in which a worktree can have rules about the commands that the CLI may run.
    pub command_rules_dir: Option<&'static str>,
    /// Set for a CLI that loads env files by itself.
    pub env_files: Option<EnvFileSpec>,
    /// Parses a settings file. An error must quote nothing from the file, which may hold a secret.
    pub parse: fn(&str) -> Result<Value, String>,
    /// Takes the restrictions from a parsed file. A task may have written that file, so nothing
    /// else may be taken.
    pub add_restrictions: fn(&mut ProjectSettings, &Value),
    /// Takes from a parsed file what only the user's checkout may supply, such as the settings
    /// that need approval.
    pub add_from_checkout: fn(&mut ProjectSettings, &Value, &SettingsFile),
    /// Rewrites the paths in the settings for a call in this worktree.
    pub fit_to_worktree: fn(&mut ProjectSettings, &Path),
}

/// Describes a CLI that loads the first env file that it finds on the way up from its working
/// directory, or else the one in the home directory. In each directory the CLI tries its own file
/// first, and then a plain `.env`.
pub struct EnvFileSpec {
    /// The CLI's own env file, relative to a directory.
    pub own_file: &'static str,
    /// The variables that the CLI takes from a plain `.env` even before it looks for its own file.
    pub read_early: &'static [&'static str],
    /// The variables that the CLI skips in a plain `.env`, where they are meant for other
    /// programs.
    pub skipped_in_plain_file: &'static [&'static str],
    /// The prefixes, separated by spaces, of the variables that say where requests go and with
    /// which credentials.
    pub login_variables: &'static str,
}

impl EnvFileSpec {
    /// The files that the CLI tries in `dir`, in order.
    pub fn candidates(&self, dir: &Path) -> [PathBuf; 2] {
        [dir.join(self.own_file), dir.join(".env")]
    }
}

/// Where a settings file of the user's checkout lies.
pub struct SettingsFile<'a> {
    /// The file's path, relative to `top`.
    pub name: &'a str,
    /// The top of the checkout.
    pub top: &'a Path,
    pub home: Option<&'a Path>,
}

/// The parts of a repository's settings that are passed to one CLI.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProjectSettings {
    /// The settings that can only take something away from an agent, in the format of the CLI's
    /// settings file.
    pub(super) restrictions: Map<String, Value>,
    /// The settings that need the user's approval, in the same format. Variables are under `env`.
    pub(super) approvable: Map<String, Value>,
    /// Whether the repository forbids the mode in which an agent may do anything.
    pub(super) forbids_full_permissions: bool,
    /// The user's checkout, if the settings name a credential helper. The helper has to run there.
    pub helper_dir: Option<PathBuf>,
    /// Whether the worktree has the CLI's `command_rules_dir`.
    pub has_command_rules: bool,
    /// If this is set, the CLI must not be started, and every call fails with it.
    pub(super) refusal: Option<Failure>,
}

impl ProjectSettings {
    /// Adds a settings file of the user's checkout. `text` is its content.
    pub fn add_file(&mut self, spec: &SettingsSpec, file: &SettingsFile, text: &str) {
        match (spec.parse)(text) {
            Ok(parsed) => {
                (spec.add_restrictions)(self, &parsed);
                (spec.add_from_checkout)(self, &parsed, file);
            }
            Err(error) => self.refuse_unreadable(file.name, &error),
        }
    }

    /// Adds a variable that needs approval, unless the settings already give it a value.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        if self.variables().all(|(known, _)| known != name) {
            set(&mut self.approvable, &["env", name], value);
        }
    }

    /// Prepares the settings for a call in `worktree`. `texts` are the contents of the worktree's
    /// own settings files, which can add restrictions but cannot lift any.
    pub fn move_to(
        &mut self,
        spec: &SettingsSpec,
        worktree: &Path,
        texts: impl IntoIterator<Item = String>,
    ) {
        for parsed in texts
            .into_iter()
            .filter_map(|text| (spec.parse)(&text).ok())
        {
            (spec.add_restrictions)(self, &parsed);
        }
        (spec.fit_to_worktree)(self, worktree);
    }

    /// Makes every call of the CLI fail. Only the first refusal is kept.
    pub fn refuse(&mut self, detail: String, hint: &str) {
        self.refusal.get_or_insert(Failure::unusable(detail, hint));
    }

    pub fn refuse_unreadable(&mut self, name: &str, why: &str) {
        let detail = format!("{name} cannot be read, so its restrictions would be lost: {why}");
        self.refuse(detail, &format!("mend {name}, then run the command again"));
    }

    /// The name and value of each setting that needs approval. A value may hold a secret.
    pub fn needing_approval(&self) -> Vec<(&str, String)> {
        let others = self.approvable.iter().filter(|(name, _)| *name != "env");
        self.variables()
            .chain(others.map(|(name, value)| (name.as_str(), as_text(value))))
            .collect()
    }

    /// The variables that the settings give the CLI.
    pub(super) fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let variables = self.approvable.get("env").into_iter().flat_map(members);
        variables.map(|(name, value)| (name.as_str(), as_text(value)))
    }

    /// All of the settings, with `overrides` merged over them.
    pub(super) fn merged_with(&self, overrides: Value) -> Value {
        let mut all = Value::Object(self.approvable.clone());
        merge(&mut all, Value::Object(self.restrictions.clone()));
        merge(&mut all, overrides);
        all
    }
}

/// Parses a JSON settings file, which may have comments.
pub fn parse_json(text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    serde_json::from_str(text)
        .or_else(|_| {
            let string_or_comment = regex::Regex::new(r#"("(?:\\.|[^"\\])*")|//.*|(?s:/\*.*?\*/)"#)
                .expect("the pattern is fixed");
            serde_json::from_str(&string_or_comment.replace_all(text, "$1"))
        })
        .map(Value::Object)
        .map_err(|error| format!("it is no JSON object, as line {} shows", error.line()))
}

/// The members of an object. Any other value has none.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A string without its quotes, or any other value as JSON.
pub fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Merges `value` over whatever `settings` has at `path`.
pub fn set(settings: &mut Map<String, Value>, path: &[&str], value: impl Into<Value>) {
    let nested = path[1..]
        .iter()
        .rfold(value.into(), |value, key| json!({*key: value}));
    merge(settings.entry(path[0]).or_insert(Value::Null), nested);
}

/// Merges two values as the CLIs merge their files. Tables are merged by key, lists are joined, and
/// otherwise the later value wins.
fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, value) in later {
                merge(earlier.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(earlier), Value::Array(later)) => {
            for item in later {
                if !earlier.contains(&item) {
                    earlier.push(item);
                }
            }
        }
        (earlier, later) => *earlier = later,
    }
}

/// The strings in the list at `path`. Items of other types are left out, because one of them can
/// make a CLI ignore the whole file.
pub fn strings_at<'a>(file: &'a Value, path: &[&str]) -> Vec<&'a str> {
    let list = path.iter().fold(file, |value, key| &value[key]).as_array();
    list.into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}

/// Copies the lists that `file` has at `paths` into `restrictions`.
pub fn add_lists(restrictions: &mut Map<String, Value>, file: &Value, paths: &[&[&str]]) {
    for path in paths {
        let items = strings_at(file, path);
        if !items.is_empty() {
            set(restrictions, path, items);
        }
    }
}
