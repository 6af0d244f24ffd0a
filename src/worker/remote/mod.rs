//! Runs steps behind a launcher: a command such as `ssh` or `srun` that starts a program in a
//! sandbox or on another machine.
//!
//! ```text
//! controller ─ relay ─ launcher ┄┄ host ─ worker ─ agent or check
//! ```
//!
//! The [`relay`] is a worker on this machine whose job is to run the launcher. Like any worker, it
//! outlives a killed controller, so that it can withdraw the job from the launcher and save what
//! came back. The [`host`] is the process that the launcher starts. It has a repository and slots
//! of its own, and starts an ordinary worker there, as the controller would.

mod connection;
pub mod host;
pub(super) mod relay;
mod validate;
mod wire;

use std::path::{Path, PathBuf};

use crate::config::Launcher;
use crate::error::{Error, Result};

/// The hidden subcommand that a launcher is given to run.
pub const HOST_COMMAND: &str = "worker-host";

/// Finds the launcher's program. A relative path starts from `top`, the user's checkout.
pub fn find_launcher(launcher: &Launcher, top: &Path) -> Result<PathBuf> {
    which::which_in(&launcher.program, std::env::var_os("PATH"), top).map_err(|_| {
        Error::usage(format!(
            "the launcher cannot start: `{}` was not found",
            launcher.program
        ))
        .hint(
            "Install it and put it on PATH. A launcher is a list of words, as in [\"srun\", \
             \"--quiet\"].",
        )
    })
}
