//! What can be known of an agent's program without starting it, and what each built-in CLI must tell us.

use std::path::Path;

use serde_json::Value;

use super::event::{StreamState, excerpt};
use super::{Call, Failure, Invocation, Permissions, Program, claude, codex, gemini};
use crate::plan::Tier;

pub(super) struct Facts {
    pub executable: &'static str,
    pub package: &'static str,
    /// By tier, the cheapest first. `None` leaves the choice to the CLI.
    pub models: [Option<&'static str>; 3],
    pub reports_cost: bool,
    pub max_brief_bytes: usize,
    pub help: &'static [&'static str],
    /// The flags that we pass and that its help lists.
    pub flags: &'static [&'static str],
    /// The cure for a bad login.
    pub login: &'static str,
}

pub(super) trait Cli: Sync {
    fn facts(&self) -> &'static Facts;

    /// Adds its arguments, variables and files.
    fn prepare(&self, call: &Call, scratch: &Path, invocation: &mut Invocation);

    /// Takes in one event of its output, and gives what the transcript should say of it.
    fn hear(&self, event: &Value, heard: &mut StreamState) -> Option<String>;

    /// Takes in one line of its stderr.
    fn overhear(&self, _line: &str, _heard: &mut StreamState) {}

    /// Names the cause of an exit that no event explained.
    fn diagnose(&self, code: i32, stderr: &str) -> Option<Failure>;

    /// Why it cannot edit `path`, with the cure.
    fn cannot_edit(&self, permissions: Permissions, path: &str) -> Option<String>;
}

impl Facts {
    pub fn http_failure(&self, status: u64, detail: &str) -> Failure {
        match status {
            401 | 403 => self.bad_login(detail),
            404 => self.unknown_model(detail),
            413 => Failure::BriefTooLong { detail: excerpt(detail) },
            402 | 429 | 500.. => self.no_capacity(detail),
            _ => Failure::Crashed { detail: excerpt(detail) },
        }
    }

    pub fn no_capacity(&self, detail: &str) -> Failure {
        Failure::NoCapacity { detail: format!("{}: {}", self.executable, excerpt(detail)), resets_at: None }
    }

    pub fn bad_login(&self, detail: &str) -> Failure {
        self.unusable("has no valid login", detail, self.login.to_owned())
    }

    pub fn unknown_model(&self, detail: &str) -> Failure {
        let cure = "choose a model that your account has, with --model or under `models` in the configuration";
        self.unusable("cannot use the model", detail, cure.to_owned())
    }

    pub fn unknown_flag(&self, detail: &str) -> Failure {
        let cure = format!("update it with `npm install -g {}`, then run `git sdd doctor`", self.package);
        self.unusable("refused its command line", detail, cure)
    }

    pub fn unusable(&self, what: &str, detail: &str, cure: String) -> Failure {
        Failure::Unusable { detail: format!("{} {what}: {}", self.executable, excerpt(detail)), cure }
    }
}

impl Program {
    /// In the order in which a default is looked for.
    pub const BUILT_IN: [(&str, Program); 3] =
        [("claude", Self::Claude), ("codex", Self::Codex), ("gemini", Self::Gemini)];

    /// The name of the default agent.
    pub fn first_installed(installed: &dyn Fn(&str) -> bool) -> Option<&'static str> {
        Self::BUILT_IN.into_iter().find(|(_, program)| installed(program.executable())).map(|(name, _)| name)
    }

    pub(super) fn cli(&self) -> Option<&'static dyn Cli> {
        match self {
            Self::Claude => Some(&claude::Claude),
            Self::Codex => Some(&codex::Codex),
            Self::Gemini => Some(&gemini::Gemini),
            Self::Custom(_) => None,
        }
    }

    fn facts(&self) -> Option<&'static Facts> {
        self.cli().map(Cli::facts)
    }

    pub fn executable(&self) -> &str {
        match self {
            Self::Custom(command) => command.first().map_or("", String::as_str),
            _ => self.facts().map_or("", |facts| facts.executable),
        }
    }

    /// An alias, which does not go stale; `None` leaves the choice to the program.
    pub fn default_model(&self, tier: Tier) -> Option<&'static str> {
        self.facts()?.models[tier as usize]
    }

    pub fn reports_cost(&self) -> bool {
        self.facts().is_some_and(|facts| facts.reports_cost)
    }

    pub fn reports_tokens(&self) -> bool {
        self.cli().is_some()
    }

    pub fn max_brief_bytes(&self) -> usize {
        self.facts().map_or(usize::MAX, |facts| facts.max_brief_bytes)
    }

    /// Why it cannot edit `path` in this mode, with the cure.
    pub fn cannot_edit(&self, permissions: Permissions, path: &str) -> Option<String> {
        self.cli()?.cannot_edit(permissions, path)
    }

    /// What to do when `denials` stopped a task.
    pub fn denial_cure(&self, denials: &[String]) -> String {
        let is_command = |denial: &String| ["Bash:", "run_shell_command:"].iter().any(|tool| denial.starts_with(tool));
        if denials.iter().all(is_command) {
            "add the command to the task as a `Run:` step, or run again with `--permissions full`".to_owned()
        } else {
            "make that change yourself, or run again with another `--agent` or with `--permissions full`".to_owned()
        }
    }

    /// The arguments that print its help, and the flags that the help must list.
    pub fn help_probe(&self) -> Option<(Vec<&'static str>, Vec<&'static str>)> {
        self.facts().map(|facts| (facts.help.to_vec(), facts.flags.to_vec()))
    }

    /// What to do when it lacks a flag that we pass.
    pub fn update_cure(&self) -> Option<String> {
        self.facts().map(|facts| format!("Update it with `npm install -g {}`.", facts.package))
    }

    /// What to do when it cannot be started.
    pub fn install_cure(&self) -> String {
        match self.facts() {
            Some(facts) => {
                format!("install it with `npm install -g {}`, or choose another with --agent", facts.package)
            }
            None => "mend its `command` under [agents] in the configuration; it runs in the task's worktree".to_owned(),
        }
    }
}
