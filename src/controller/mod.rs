//! The controller: the only writer of a run's journal and of its branch.
//!
//! [`Session`] finds the run and brings its state up to date with the plan and with git. [`drive`]
//! then does what `decide` says, until there is nothing left to do.

mod adhoc;
mod briefs;
mod documents;
mod drive;
mod jobs;
pub mod land;
mod manual;
mod observer;
mod session;
mod signals;
mod slot_leases;
mod step_context;
mod writeback;

pub use drive::drive;
pub use manual::{ManualStart, ManualTask, SavedWorktree, is_here};
pub use observer::Observer;
pub use session::{Session, ensure_room};
pub use signals::Signals;
pub use step_context::{StepContext, is_installed, read_config, read_user_config};
pub use writeback::{book_digests, book_entries};
