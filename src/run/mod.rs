//! A run as a value. [`State::apply`] folds the journal's events into facts, and [`decide`] turns the
//! facts into the next actions. All policy is on the deciding side, so an old journal replays the same
//! under new rules.

mod apply;
mod checkpoint;
mod decide;
mod event;
mod gates;
mod identity;
pub(crate) mod job;
mod manual;
mod merge_queue;
mod question;
mod rules;
mod spec;
mod state;
mod summary;
mod task;
#[cfg(test)]
mod tests;

pub use checkpoint::{Checkpoint, Commit, PlanOrigin, SELF_REVIEW, SquashCommit, Trailers, red_concern, waiver};
pub use decide::{Action, decide};
pub use event::{Decision, Event, Implementer, JournalEntry, Purpose, RunEnd, Suite};
pub use identity::{EarlierPlan, Fingerprint};
pub use question::{Choice, Question, QuestionKind, Response};
pub use rules::{Reviewers, Rules};
pub use spec::{Dependency, RunSpec, TaskSpec};
pub use state::{Landing, REVIEWERS, RunState, Shortage, Step};
pub use summary::{RunStatus, TaskStatus};
pub use task::{Attempt, TaskState};
