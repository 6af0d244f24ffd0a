//! A repository's own settings for an agent CLI.
//!
//! Our flags keep the CLIs from a worktree's settings, which could run commands that nobody approved. Two parts are
//! handed to them instead: the restrictions, always, and the settings that choose a gateway or a login, once approved.

mod claude;
mod codex;
mod gemini;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Failure, Program};

pub(super) use gemini::denied_tools;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProjectSettings {
    /// What can only take something away from an agent, in the format of the CLI's settings file.
    pub(super) restrictions: Map<String, Value>,
    /// What needs the user's approval, in the same format, with variables under `env`.
    pub(super) approved: Map<String, Value>,
    /// The user's checkout, if a command among the settings runs there.
    pub helper_dir: Option<PathBuf>,
    /// Whether the worktree has rules of its own about the commands that Codex may run.
    pub has_command_rules: bool,
    /// Why the CLI must not be started.
    pub(super) refusal: Option<Failure>,
}

impl Program {
    /// The settings files of a repository, from its top. A later one outranks an earlier one.
    pub fn settings_files(&self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[".claude/settings.json", ".claude/settings.local.json"],
            Self::Gemini => &[".gemini/settings.json"],
            Self::Codex => &[".codex/config.toml"],
            Self::Custom(_) => &[],
        }
    }
}

impl ProjectSettings {
    /// Takes in the settings file `name` of the user's checkout `top`.
    pub fn add_file(&mut self, program: &Program, name: &str, text: &str, top: &Path, home: Option<&Path>) {
        match parse(program, text) {
            Ok(file) if *program == Program::Claude => claude::add(self, name, &file, top, home),
            Ok(file) if *program == Program::Codex => codex::restrict(&mut self.restrictions, &file),
            Ok(file) => gemini::add(self, &file),
            Err(error) => self.refuse_unreadable(name, &error),
        }
    }

    /// Takes in those variables of a user's own env file that choose Gemini's login. The first of a name counts.
    pub fn add_gemini_variables<'a>(&mut self, variables: impl Iterator<Item = (&'a str, &'a str)>) {
        for (name, value) in variables.filter(|(name, _)| gemini::is_login_variable(name)) {
            if self.variables().all(|(known, _)| known != name) {
                set(&mut self.approved, &["env", name], value.into());
            }
        }
    }

    /// Makes the settings fit `worktree`. Its own settings `files` can add restrictions, and can lift none.
    pub fn move_to(&mut self, program: &Program, worktree: &Path, files: &[String]) {
        for file in files.iter().filter_map(|text| parse(program, text).ok()) {
            match program {
                Program::Claude => claude::restrict(&mut self.restrictions, &file),
                Program::Codex => codex::restrict(&mut self.restrictions, &file),
                _ => gemini::restrict(&mut self.restrictions, &file),
            }
        }
        if *program == Program::Claude {
            claude::anchor(self, worktree);
        }
    }

    pub fn refuse(&mut self, detail: String, cure: String) {
        self.refusal.get_or_insert(Failure::Unusable { detail, cure });
    }

    pub fn refuse_unreadable(&mut self, name: &str, why: &str) {
        let detail = format!("{name} cannot be read, so its restrictions would be lost: {why}");
        self.refuse(detail, format!("mend {name}, then run the command again"));
    }

    /// The name and value of each setting that needs approval. A value may hold a secret.
    pub fn needing_approval(&self) -> Vec<(&str, String)> {
        let others = self.approved.iter().filter(|(name, _)| *name != "env");
        self.variables().chain(others.map(|(name, value)| (name.as_str(), text(value)))).collect()
    }

    /// The variables that the settings give the CLI.
    pub fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let variables = self.approved.get("env").and_then(Value::as_object).into_iter().flatten();
        variables.map(|(name, value)| (name.as_str(), text(value)))
    }

    /// The paths, from the top of a worktree, that Codex is not to write.
    pub fn restricted_paths(&self) -> impl Iterator<Item = &str> {
        let paths = self.restrictions.get("filesystem").and_then(|paths| paths[codex::WORKSPACE].as_object());
        paths.into_iter().flat_map(Map::keys).map(String::as_str)
    }

    /// Whether the repository forbids the mode in which an agent may do anything.
    pub(super) fn forbids_full_permissions(&self) -> bool {
        let has = |table: &str, key: &str| self.restrictions.get(table).is_some_and(|table| table.get(key).is_some());
        has("permissions", "disableBypassPermissionsMode") || has("security", "disableYoloMode")
    }

    /// All of the settings, with `ours` laid over them.
    pub(super) fn under(&self, ours: Value) -> Value {
        let mut all = Value::Object(self.approved.clone());
        merge(&mut all, Value::Object(self.restrictions.clone()));
        merge(&mut all, ours);
        all
    }
}

/// The error quotes nothing of the file, which may hold a secret.
fn parse(program: &Program, text: &str) -> Result<Value, String> {
    match program {
        Program::Codex => toml::from_str(text).map_err(|error| error.message().to_owned()),
        _ => parse_json(text).map_err(|error| format!("it is no JSON object, as line {} shows", error.line())),
    }
}

/// A JSON settings file, which may have comments.
pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let parsed: serde_json::Result<Map<_, _>> = match serde_json::from_str(text) {
        Err(_) if text.trim().is_empty() => Ok(Map::new()),
        Err(_) => {
            let string_or_comment = regex::Regex::new(r#"("(?:\\.|[^"\\])*")|//.*|(?s:/\*.*?\*/)"#);
            serde_json::from_str(&string_or_comment.expect("the pattern is fixed").replace_all(text, "$1"))
        }
        parsed => parsed,
    };
    parsed.map(Value::Object)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Lays `value` over whatever `settings` has at `path`.
fn set(settings: &mut Map<String, Value>, path: &[&str], value: Value) {
    let nested = path[1..].iter().rfold(value, |value, key| Value::Object(Map::from_iter([((*key).into(), value)])));
    merge(settings.entry(path[0]).or_insert(Value::Null), nested);
}

/// As the CLIs merge their files: tables by key, lists by joining them, and otherwise the later value wins.
fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Object(earlier), Value::Object(later)) => {
            later.into_iter().for_each(|(key, value)| merge(earlier.entry(key).or_insert(Value::Null), value));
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

/// The strings in the list at `path`. A CLI may drop a whole file for one item of another type.
fn strings_at<'a>(file: &'a Value, path: &[&str]) -> Vec<&'a str> {
    let list = path.iter().fold(file, |value, key| &value[key]).as_array();
    list.into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Adds the lists that `file` has at `paths`.
fn add_lists(restrictions: &mut Map<String, Value>, file: &Value, paths: &[&[&str]]) {
    for path in paths {
        let items = strings_at(file, path);
        if !items.is_empty() {
            set(restrictions, path, items.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claude(files: &[Value]) -> ProjectSettings {
        let mut settings = ProjectSettings::default();
        for file in files {
            settings.add_file(&Program::Claude, "f", &file.to_string(), "/me/shop".as_ref(), Some("/me".as_ref()));
        }
        settings
    }

    #[test]
    fn a_rule_holds_in_the_worktree_and_in_the_checkout_however_its_path_is_written() {
        let deny = ["Read(./.env)", "Edit(/a)", "Read(~/shop/b)", "Read(//me/shop/c)", "Bash(/bin/rm *)"];
        let mut settings = claude(&[json!({"permissions": {"deny": deny, "allow": ["Bash"]}, "hooks": {}})]);
        let tasks_own = json!({"permissions": {"deny": ["WebFetch"]}, "env": {"ANTHROPIC_BASE_URL": "x"}});
        settings.move_to(&Program::Claude, "/slot[1]".as_ref(), &[tasks_own.to_string(), "{".into()]);
        let expected = [
            "Read(./.env)",
            r"Edit(//slot\[1\]/a)",
            "Read(~/shop/b)",
            "Read(//me/shop/c)",
            "Bash(/bin/rm *)",
            "Read(//me/shop/.env)",
            "Edit(//me/shop/a)",
            r"Read(//slot\[1\]/b)",
            r"Read(//slot\[1\]/c)",
            "WebFetch",
        ];
        assert_eq!(settings.under(json!({})), json!({"permissions": {"deny": expected}}));
    }

    #[test]
    fn only_a_gateway_or_a_login_is_put_up_for_approval_and_the_later_file_wins() {
        let settings = claude(&[
            json!({"env": {"ANTHROPIC_BASE_URL": "a", "NODE_OPTIONS": "b"}, "forceLoginMethod": "console"}),
            json!({"env": {"ANTHROPIC_BASE_URL": "c", "CLAUDE_CODE_USE_BEDROCK": 1}}),
        ]);
        let shown: Vec<_> = settings.needing_approval().iter().map(|(name, it)| format!("{name}={it}")).collect();
        assert_eq!(shown, ["ANTHROPIC_BASE_URL=c", "CLAUDE_CODE_USE_BEDROCK=1", "forceLoginMethod=console"]);
    }

    #[test]
    fn comments_are_read_and_a_broken_file_is_refused() {
        assert_eq!(parse_json("// a\n{\"url\": /* b */ \"http://c\"}").unwrap(), json!({"url": "http://c"}));
        assert!(claude(&[json!([])]).refusal.is_some());
    }
}
