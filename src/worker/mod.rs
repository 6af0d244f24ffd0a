//! Runs steps: a [`Job`](crate::run::job::Job) goes in and an [`Outcome`](crate::run::job::Outcome)
//! comes out. Nothing here decides which step comes next or what an outcome means for a task.
//!
//! Each step runs in one slot and in a process of its own, the *worker*. The worker is the parent
//! of every program that the step starts. If the controller is killed, the worker lives just long
//! enough to end those programs and to save their work.
//!
//! | Process | Code that it runs |
//! |---|---|
//! | the controller, or any other command that the user types | [`client`] |
//! | `git-sdd worker` | [`serve`], then [`step`], [`setup`], [`agent`], [`checks`], [`shell`] |
//! | `git-sdd worker confine`, which becomes one of a step's programs | [`confine`] |
//! | the two ends of a launcher | [`remote`]; the far end starts its worker through [`client`] |
//!
//! The client and the worker talk through [`protocol`] and [`receipt`]. Both use [`guard`],
//! [`redirect`], [`secrets`] and [`selection`], because the client cleans up after a dead worker
//! and takes the snapshots of manual worktrees.

mod agent;
mod checks;
mod client;
mod confine;
mod guard;
mod protocol;
mod receipt;
pub mod redirect;
pub mod remote;
mod result_cache;
mod secret_sources;
mod secrets;
mod selection;
pub mod serve;
mod setup;
mod shell;
mod step;
mod tail;

use std::path::PathBuf;

pub use agent::settings::with_agent_settings;
pub use client::WorkerClient;
pub use client::manual_worktree::{
    close_manual_worktree, is_manual_worktree_open, open_manual_worktree, snapshot_manual_worktree,
};
pub use client::recover::recover_outcome;
pub use client::staging::tree_of_edits;
pub use confine::obstacle as confinement_obstacle;
pub use secret_sources::{mask_secrets, mask_secrets_in};

use crate::error::Error;

/// The files that a step leaves behind. Their directories are created if they are missing.
#[derive(Clone, Debug)]
pub struct StepFiles {
    /// What the step's programs printed, with secrets masked.
    pub transcript: PathBuf,
    /// The step's outcome, which the client reads after a crash.
    pub receipt: PathBuf,
}

/// Why a step ends before its job is done.
enum EarlyExit {
    /// The worker was asked to stop.
    Stopped,
    /// A hook, or a git setting that runs code, has changed. Each string describes one change.
    Tampered(Vec<String>),
    Failed(Error),
}

impl From<Error> for EarlyExit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
