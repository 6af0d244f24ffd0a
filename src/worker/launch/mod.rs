//! Steps behind a launcher.
//!
//! ```text
//! controller ─ relay ─ launcher ┄┄ host ─ worker ─ agent or check
//! ```
//!
//! The [`relay`] is a worker on this machine whose errand is to run the launcher. It outlives a
//! killed controller as any worker does, to take the job out of the engine and to save what came back.
//! The [`host`] is what the launcher starts. It plays the controller to an ordinary worker, with a
//! repository and slots of its own.

mod connection;
pub mod host;
pub(super) mod relay;
mod vet;
mod wire;

use std::path::{Path, PathBuf};

use crate::config::Launcher;
use crate::error::{Error, Result};

/// The hidden subcommand that a launcher is given to run.
pub const HOST_COMMAND: &str = "worker-host";

/// The launcher's program. A relative path is from `top`, the user's checkout.
pub fn locate(launcher: &Launcher, top: &Path) -> Result<PathBuf> {
    which::which_in(&launcher.program, std::env::var_os("PATH"), top).map_err(|_| {
        Error::usage(format!("the launcher cannot start: `{}` was not found", launcher.program))
            .hint("Install it and put it on PATH. A launcher is a list of words, as in [\"srun\", \"--quiet\"].")
    })
}
