//! The controller: the only writer of a run's journal and of its branch.
//!
//! [`Session`] finds the run and brings its state up to date with the plan and with git. [`drive`]
//! then does what `decide` says, until there is nothing left to do.

mod adhoc;
mod books;
mod branch;
mod briefs;
mod commission;
pub mod doctor;
mod documents;
mod drive;
mod hand;
mod jobs;
mod ledger;
mod locate;
mod naming;
mod observer;
mod panel;
mod reconcile;
mod run_commits;
mod seats;
mod session;
pub mod setup;
mod signals;
mod workshop;

pub use books::{book_digests, book_entries};
pub use commission::Commission;
pub use drive::drive;
pub use hand::{Handout, Keepsake, Out, is_here};
pub use ledger::Ledger;
pub use locate::{Target, ensure_plan_is_current, kept_run, read_plan, run_names, view_run};
pub use naming::is_replaced;
pub use observer::Observer;
pub use panel::{Drafted, Panel};
pub use run_commits::{Comparison, Counterpart, Missing, RunCommits};
pub use session::Session;
pub use signals::Signals;
pub use workshop::{Workshop, is_installed, read_config};
