//! What a command's tests did, and the words for how that differs between two trees. Nothing here
//! runs a program or judges a task.

mod changes;
pub mod complaints;
mod known;
mod naming;
mod report;
mod set;

pub use changes::{TestChange, TestChanges};
pub use known::{FailureCause, KnownFailures};
pub use naming::{is_path_of, names_file, paths_in};
pub use report::{TestId, TestOutcome, TestReport, TestResult, TestRun};
pub use set::{TestCounts, TestSet};
