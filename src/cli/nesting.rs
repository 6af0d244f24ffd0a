//! Keeps the agents of a run from calling the commands that start or steer a run.

use crate::error::{Error, Result};
use crate::process::STEP_VARIABLE;

/// Fails if an agent that git-sdd started is the caller.
///
/// Every command that starts agents, answers for the user or moves the user's branches calls this
/// first. An agent could otherwise use such a command to get around its gates.
pub(super) fn refuse_agents() -> Result<()> {
    if std::env::var_os(STEP_VARIABLE).is_some() && std::env::var_os("SDD_ROLE").is_some() {
        return Err(Error::usage(
            "an agent that git-sdd started cannot start a nested run, or steer this one",
        )
        .hint(
            "Do your own task in this worktree, and end with the reply that your brief asks for.",
        ));
    }
    Ok(())
}
