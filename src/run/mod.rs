//! A run as a value, and all of its policy. Nothing here has an effect.
//!
//! [`RunState::apply`] folds the journal's events into facts, and [`decide()`] turns the facts into
//! the next actions. `apply` judges nothing, so an old journal replays the same under new rules.
//!
//! - What is stored: `event`, `spec`, `job`, `check_result`, `question`, `checkpoint`,
//!   `test_trailers`, `message` and `fingerprint`.
//! - The facts: `state`, `task`, `attempt`, `guidance`, `test_history`, `proposals` and `landing`. Only `apply` changes
//!   them.
//! - The policy: `decide`, with `gates`, `merge_queue`, `ownership`, `checks`, `task_facts`,
//!   `judge`, `agents`, `capacity`, `slot_use`, `approval`, `selection`, `manual`, `identity`,
//!   `steering`, `advance_answers`, `user_decisions`, `handover` and `draft`. `rules` holds the settings that it goes by.

mod advance_answers;
mod agents;
mod apply;
mod approval;
mod attempt;
mod capacity;
mod check_result;
mod checkpoint;
mod checks;
mod decide;
mod draft;
mod event;
mod fingerprint;
mod gates;
mod guidance;
mod handover;
mod identity;
pub(crate) mod job;
pub(crate) mod judge;
mod landing;
mod manual;
mod merge_queue;
pub(crate) mod message;
mod ownership;
mod proposals;
mod question;
mod rules;
mod selection;
mod slot_use;
mod spec;
mod state;
mod status;
mod steering;
mod summary;
mod task;
mod task_facts;
mod test_history;
mod test_trailers;
#[cfg(test)]
mod tests;
mod user_decisions;

pub use advance_answers::AdvanceAnswers;
pub use attempt::{Attempt, Candidate, Submission};
pub use check_result::{CheckEnd, CheckResult, FailedTest, Standing, list_tests};
pub use checkpoint::{
    CheckSummary, Checkpoint, Commit, PlanOrigin, SELF_REVIEW, SquashCommit, Trailers, red_concern,
    waiver,
};
pub use checks::{CheckInputs, CheckPlan};
pub use decide::{Action, decide};
pub use draft::CheckpointDraft;
pub use event::{
    Decision, Event, Implementer, JournalEntry, Purpose, RunEnd, Steering, SteeringRequest, Suite,
};
pub use fingerprint::Fingerprint;
pub use guidance::{Guidance, UserNote};
pub use identity::EarlierPlan;
pub use landing::Landing;
pub use question::{Choice, Effect, Question, QuestionKind, Response, UsedAnswer};
pub use rules::{Reviewers, Rules};
pub use selection::name_tasks;
pub use spec::{Dependency, RunSpec, TaskSpec};
pub use state::{REVIEWERS, RunState, Shortage, Step};
pub use status::{RunStatus, TaskStatus};
pub use task::{ManualWorktree, TaskState};
pub use task_facts::Trees;
pub use test_trailers::TestTrailers;
