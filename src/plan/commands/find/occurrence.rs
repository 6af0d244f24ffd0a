//! A script that was found in a task's text, with what the text says about it.

use crate::plan::commands::expectation::Expectation;

/// One fence or code span of commands.
pub struct Occurrence {
    pub script: String,
    pub role: CommandRole,
    pub expectation: Option<Expectation>,
    /// The directory to run the script in, if the surrounding words name one.
    pub directory: Option<String>,
    /// The index, among the task's blocks, of the block that holds the script.
    pub block_index: usize,
}

/// Why a task's text gives a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandRole {
    /// The command is in a `Verify:` field that holds nothing but commands. It is a check, whatever
    /// it does.
    VerifyField,
    /// The command is under a label such as `Verify:` or `GREEN:`, together with other text.
    Acceptance,
    /// The command is an ordinary step of the task.
    Step,
    /// The command is optional, or records how things were before the work.
    Provisional,
    /// The prose mentions the command, and does not say to run it.
    Mentioned,
}
