//! The commands, files and settings that the user has to approve before a run uses them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::agent::Proposal;

/// A command to run, a file to copy or a setting to pass on, in the form in which the user sees and
/// approves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Approvable {
    pub usage: CommandUse,
    pub text: String,
}

impl Approvable {
    pub fn new(usage: CommandUse, text: impl Into<String>) -> Self {
        Self {
            usage,
            text: text.into(),
        }
    }

    /// All that a proposal asks to run or to copy.
    pub fn all_in(proposal: &Proposal) -> impl Iterator<Item = Self> {
        let lists = [
            (CommandUse::Copy, &proposal.copy),
            (CommandUse::Setup, &proposal.setup),
            (CommandUse::Check, &proposal.check),
        ];
        lists
            .into_iter()
            .flat_map(|(usage, texts)| texts.iter().map(move |text| Self::new(usage, text)))
    }

    /// An approvable for a program and its arguments, quoted as a shell command.
    pub fn argv(usage: CommandUse, argv: &[String]) -> Self {
        Self::new(usage, shell_words(argv))
    }
}

/// Quotes a program and its arguments as one shell command.
pub fn shell_words(argv: &[String]) -> String {
    shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| format!("{argv:?}"))
}

/// What an [`Approvable`] is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandUse {
    Agent,
    /// A repository's setting for an agent CLI, such as its gateway.
    Settings,
    Launcher,
    Copy,
    Setup,
    /// It brings a lockfile up to date, after a task has changed its manifest.
    Lock,
    Check,
    /// A project's usual command, which agents may run.
    Allowed,
    Notify,
}

impl CommandUse {
    /// Whether an agent in edit mode may run such a command.
    pub fn is_for_agents(self) -> bool {
        matches!(self, Self::Check | Self::Allowed)
    }
}

impl fmt::Display for CommandUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Agent => "agent",
            Self::Settings => "settings",
            Self::Launcher => "launcher",
            Self::Copy => "copy",
            Self::Setup => "setup",
            Self::Lock => "lock",
            Self::Check => "check",
            Self::Allowed => "may run",
            Self::Notify => "notify",
        })
    }
}
