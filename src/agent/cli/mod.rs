//! The agent CLIs that git-sdd knows how to drive.
//!
//! Each CLI has one file or folder here, which fills in a [`CliSpec`]. Messages, help texts,
//! `doctor` and the worker all read the table of them, `CLIS`.
//!
//! # Adding a CLI
//!
//! 1. Write its file (`codex.rs` is the shortest example), declare it below, and add it at the end
//!    of `CLIS`. The compiler asks for nothing more.
//! 2. Update what the tests expect: accept the new snapshot of its command lines in
//!    `agent/snapshots/`, add it to the skill files in the test in `ops/init/mod.rs`, and rewrite
//!    `docs/commands.md` with `UPDATE_MANUAL=1 cargo test --test sdd command_reference`.
//! 3. Test it, since no test fails for the lack of this step. Put recordings of its output in
//!    `fixtures/transcripts/`, and list them in `agent/reader/tests.rs`. To run the real program,
//!    add it to `.ci/agents`, and to `Cli` and `for_each_cli!` in `tests/clis/`.
//! 4. Describe it in `docs/agents.md`, and name it in `docs/configuration.md`, `docs/modes.md` and
//!    the README.

mod claude;
mod codex;
mod gemini;

mod invocation;
mod meter;
mod settings;
mod spec;
mod stream;

pub(super) use invocation::CliCall;
pub use invocation::Invocation;
pub(super) use meter::Meter;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
pub use settings::{EnvFileSpec, ProjectSettings, SettingsFile, SettingsSpec};
pub use spec::CliSpec;
pub(super) use stream::StreamState;

/// Every built-in CLI. When no agent is configured, the first one that is installed is used.
const CLIS: &[CliSpec] = &[claude::CLI, codex::CLI, gemini::CLI];

/// One of the built-in CLIs. It dereferences to that CLI's [`CliSpec`], and is serialized as its
/// name. The default is the first CLI in the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BuiltInCli(usize);

impl BuiltInCli {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CLIS.len()).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|cli| cli.name == name)
    }

    /// The CLI to use when no agent is configured.
    pub fn first_installed(is_installed: &dyn Fn(&str) -> bool) -> Option<Self> {
        Self::all().find(|cli| is_installed(cli.name))
    }
}

impl std::ops::Deref for BuiltInCli {
    type Target = CliSpec;

    fn deref(&self) -> &CliSpec {
        &CLIS[self.0]
    }
}

impl Serialize for BuiltInCli {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for BuiltInCli {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("unknown agent CLI"))
    }
}

/// The names of all CLIs for a message, with `last_separator` before the last one: "claude, codex
/// or gemini".
pub fn names(last_separator: &str) -> String {
    join(CLIS.iter().map(|cli| cli.name).collect(), last_separator)
}

/// The product names of the CLIs that are `wanted`, for a message: "Codex and Gemini CLI".
pub fn titles(wanted: impl Fn(&CliSpec) -> bool) -> String {
    join(
        CLIS.iter()
            .filter(|cli| wanted(cli))
            .map(|cli| cli.title)
            .collect(),
        " and ",
    )
}

fn join(words: Vec<&str>, last_separator: &str) -> String {
    match &words[..] {
        [others @ .., last] if !others.is_empty() => others.join(", ") + last_separator + last,
        _ => words.concat(),
    }
}

/// Tells the user how to allow what a CLI refused. `denials` are those of a
/// [`Reply`](super::Reply).
pub fn denial_hint(denials: &[String]) -> &'static str {
    let is_command = |denial: &String| {
        CLIS.iter()
            .any(|cli| denial.starts_with(&format!("{}:", cli.shell_tool)))
    };
    if denials.iter().all(is_command) {
        "add the command to the task as a `Run:` step, or run again with `--permissions full`"
    } else {
        "make that change yourself, or run again with another `--agent` or with `--permissions \
         full`"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_joined_as_in_a_sentence() {
        assert_eq!(join(vec!["a"], " or "), "a");
        assert_eq!(join(vec!["a", "b"], " and "), "a and b");
        assert_eq!(join(vec!["a", "b", "c"], " or "), "a, b or c");
    }

    #[test]
    fn only_denied_commands_can_be_allowed_in_the_plan() {
        let denials = ["Bash: make", "run_shell_command: make", "Edit: a.rs"].map(String::from);
        assert!(denial_hint(&denials[..2]).contains("`Run:` step"));
        assert!(!denial_hint(&denials).contains("`Run:` step"));
    }
}
