//! The kinds of thing that a command does.

use crate::plan::WithheldReason;

/// What a simple command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandEffect {
    /// Runs tests.
    Test,
    /// Builds, lints or checks types.
    Check,
    /// Only answers yes or no, as `test -f` does. Such a command is a check only where the plan
    /// says so.
    Assertion,
    /// Installs, generates, formats or reads, by a program that we know.
    Harmless,
    Unknown,
    /// Does something that neither an agent nor a check may do unasked.
    Withheld(WithheldReason),
}

impl CommandEffect {
    /// The reason, if the command is withheld.
    pub fn withheld(self) -> Option<WithheldReason> {
        match self {
            Self::Withheld(reason) => Some(reason),
            _ => None,
        }
    }

    /// Whether the command's exit status says if the code is good.
    pub fn gives_verdict(self) -> bool {
        matches!(self, Self::Test | Self::Check | Self::Assertion)
    }
}
