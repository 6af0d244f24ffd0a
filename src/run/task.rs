//! The facts of one task, and of its current attempt.

use std::collections::BTreeMap;

use super::{Implementer, Landing, Suite};
use crate::agent::{ExtraFile, Failure, Finding, Reply, ReplyBody, Report, Review, Role};
use crate::id::{Rev, StepId};
use crate::plan::Check;
use crate::run::job::Work;

/// One task, across its attempts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskState {
    /// The number of the current or last attempt; 0 before the first.
    pub attempt: u32,
    /// Begun, and not yet settled.
    pub active: bool,
    pub skipped: bool,
    /// The user asked for it again, so the plan's own mark no longer counts.
    pub(super) reopened: bool,
    /// What git says of it, while it is being done again.
    pub(super) earlier: Option<Landing>,
    pub steps: Vec<StepId>,
    pub current: Attempt,
    /// The change so far.
    pub work: Option<Work>,
    /// What the next implementer has to mend.
    pub findings: Vec<String>,
    /// Answers and instructions for every later brief.
    pub answers: Vec<String>,
    /// Earlier work that no longer merges with the tip.
    pub unmerged: Option<Work>,
    /// Earlier work, and the paths of it that were put back.
    pub restored: Option<(Work, Vec<String>)>,
    /// The last work that was reviewed, with each reviewer's findings.
    pub reviewed: Option<(Work, BTreeMap<Role, Vec<Finding>>)>,
    pub requests: Vec<ExtraFile>,
    pub waived: Vec<Check>,
    /// The worktree and base of a person who is doing the task.
    pub manual: Option<(String, Rev)>,
    /// It waits for an agent's capacity.
    pub awaiting_capacity: bool,

    pub granted: Vec<String>,
    pub(super) denied: Vec<String>,
    pub(super) revisions: u32,
    /// The user said to try again, which holds even if no revision is allowed.
    pub(super) retry_granted: bool,
    pub(super) explorations: u8,
    pub(super) escalated: bool,
    pub(super) deferred: bool,
    pub(super) literal_tried: bool,
    /// The user said to run it although what it depends on was skipped.
    pub(super) adopted: bool,
    /// The user has answered a question about it.
    pub(super) answered_for: bool,
    /// The checks that could not start on an earlier attempt.
    pub(super) unstartable: Vec<Check>,
    /// The attempt before this one was denied something, too.
    pub(super) denied_before: bool,
    pub(super) lost: Vec<String>,
}

/// One attempt on its way through the gates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    pub by: Implementer,
    pub agent: String,
    pub reply: Option<Reply>,
    /// The paths outside the scope that it asked for and changed; `None` until the scope is known to hold.
    pub extra: Option<Vec<String>>,
    /// The message as the hooks left it, once they have passed.
    pub message: Option<String>,
    /// The checks that have a result on the work's tree.
    pub checked: Option<Suite>,
    pub reviews: BTreeMap<Role, (Review, String)>,
    /// The user had it land whatever the gates say.
    pub accepted: bool,
    /// Checks have changed its files once, which is as often as they may.
    pub retaken: bool,

    /// The base that the implementer saw.
    pub(super) origin: Rev,
    pub(super) early: bool,
    pub(super) flaws: Vec<String>,
    /// The explorer found no answer.
    pub(super) unanswered: bool,
    /// Its place in the line of candidates.
    pub(super) ticket: Option<usize>,
    pub(super) refusal: Option<String>,
    pub(super) conflict: Option<(Rev, Vec<String>)>,
    /// Files outside the scope that the checks changed.
    pub(super) disturbed: Vec<String>,
    pub(super) base_checked: bool,
    /// The user has seen the check or the flaw in question, and wants a revision.
    pub(super) insisted: bool,
    pub(super) simplified: bool,
    /// The work before the simplifier, until the simpler one has passed its checks.
    pub(super) unsimplified: Option<Work>,
    /// Whether the test passed without the change, once that has been tried.
    pub(super) proves_nothing: Option<bool>,
    pub(super) misses: BTreeMap<Role, Vec<Failure>>,
    /// The controller's own gates stand in for the missing verdicts.
    pub(super) self_reviewed: bool,
    pub(super) review_waived: bool,
    pub(super) swept: bool,
}

impl Attempt {
    /// Its checks have run and it has verdicts, so with no step running it can only be waiting.
    pub(super) fn is_reviewed(&self) -> bool {
        self.checked.is_some() && !self.reviews.is_empty()
    }

    pub fn report(&self) -> Option<&Report> {
        match &self.reply.as_ref()?.body {
            ReplyBody::Report(report) => Some(report),
            _ => None,
        }
    }
}
