//! The controller: the process that has a run, and carries out what `run::decide` says. It holds no
//! policy.
//!
//! [`Session`] reads the plan and the configuration, and brings the run's state up to date with
//! them and with git. [`drive()`] then starts steps and lands their work until there is nothing
//! left to do.

mod adhoc;
mod briefs;
mod commit;
mod config_files;
mod documents;
mod drive;
mod jobs;
mod local_files;
mod manual;
mod observer;
mod plan_edits;
mod plan_file;
mod proposals;
mod session;
mod signals;
mod slot_leases;
mod step_context;
mod steps;
mod test_evidence;
mod warnings;
mod writeback;

pub use commit::NewCommit;
pub use config_files::{is_installed, read_config, read_user_config};
pub use drive::drive;
pub use manual::{ManualStart, ManualTask, SavedWorktree, is_here};
pub use observer::Observer;
pub use session::{Session, ensure_room};
pub use signals::Signals;
pub use step_context::{StepContext, call_variables};
pub use writeback::{progress_file_digests, task_records};
