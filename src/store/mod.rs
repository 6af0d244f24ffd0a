//! What git-sdd keeps of a run outside its commits, and how a command finds a run.
//!
//! [`RunStore`] is the only writer of a journal. Git says what has landed, so the store reconciles
//! the journal with the run branch, and can rebuild a run from its checkpoints where there is no
//! journal.

mod activity;
mod answers;
pub mod branch;
mod files;
mod journal;
mod line;
mod locate;
pub mod naming;
pub mod outlines;
mod plan_file;
mod presence;
pub mod proposal;
mod reconcile;
mod run_commits;
mod run_store;
mod scan;
mod steering;
mod target;
pub mod trust;
mod unfinished;

pub use files::{RunFiles, write_whole};
pub use journal::JournalTail;
pub use locate::{kept_run, run_names, view_live_run, view_run};
pub use naming::is_replaced;
pub use plan_file::{PlanPath, load_text, plain_source};
pub use run_commits::{Comparison, Counterpart, Missing, RunCommits};
pub use run_store::RunStore;
pub use target::{Target, ensure_plan_is_current};
pub use unfinished::edits_so_far;
