//! Steps: a [`Job`](crate::run::job::Job) goes in and an [`Outcome`](crate::run::job::Outcome) comes out.
//!
//! Each step runs in a process of its own, the [`worker`], which is the parent of all that the step
//! starts. It outlives a killed controller just long enough to end them and to save their work.

mod agent;
mod checkout_git;
mod checkout_watch;
mod checks;
mod code_settings;
mod confine;
mod directory;
mod errand;
mod hooks;
pub mod launch;
mod protocol;
mod receipt;
pub mod redirect;
mod runner;
mod secrets;
pub mod serve;
mod setup;
mod shell;
mod snapshot;
mod tamper;
mod trace;
mod transcript;
mod vigil;

use std::path::PathBuf;

pub use agent::settings::with_agent_settings;
pub use confine::obstacle as confinement_obstacle;
pub use directory::{close_directory, is_open_directory, open_directory, snapshot_directory};
pub use receipt::recover;
pub use runner::WorkerClient;
pub use secrets::{mask, mask_all};

use crate::error::Error;

/// Where a step leaves its traces. Missing directories are created.
#[derive(Clone, Debug)]
pub struct StepFiles {
    /// What its programs printed, secrets masked.
    pub transcript: PathBuf,
    /// Its outcome, for [`recover`].
    pub receipt: PathBuf,
}

/// Why a step ends before its errand is done.
enum Halt {
    Stopped,
    Tampered(Vec<String>),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
