//! The facts of one task: its [`Stage`], and what it keeps from one attempt to the next.
//!
//! Whether a task has landed is not among these facts. Git says that, and `RunState::landings` has
//! git's answer.

use std::collections::BTreeMap;
use std::mem::take;

use super::job::Work;
use super::{Attempt, Candidate, CheckResult, Guidance, Landing, Submission, Suite};
use crate::agent::{ExtraFile, Finding, Reply, Report, Role};
use crate::id::{Rev, StepId};
use crate::plan::Check;

/// How far a task has come. Only [`TaskState::advance`] changes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stage {
    /// Nothing is under way: the task has not begun, or it has landed.
    #[default]
    Idle,
    /// The task has begun and needs an implementer, who will go on from the `work` of the earlier
    /// attempts.
    Queued {
        work: Option<Work>,
    },
    /// An implementer has started, and has not replied.
    Implementing {
        attempt: Attempt,
        work: Option<Work>,
    },
    /// The implementer has replied, and the gates judge the result.
    InGates(Box<Submission>),
    Skipped,
}

pub(super) enum Transition {
    /// A step of any kind starts.
    Begin,
    Implement(Attempt),
    /// `work` is `None` if the implementer left no files to take.
    Submit {
        reply: Reply,
        work: Option<Work>,
        flaws: Vec<String>,
    },
    ReplaceWork(Work),
    /// The attempt is over, and the next implementer goes on from its work.
    Requeue,
    /// The attempt is over, and the next implementer starts with no work.
    Restart,
    Settle,
    Skip,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskState {
    stage: Stage,
    /// The number of the current or last attempt; 0 before the first.
    pub attempt: u32,
    pub steps: Vec<StepId>,
    pub guidance: Vec<Guidance>,
    /// The user has sent a note since an implementer last started.
    pub has_unread_note: bool,
    /// The user has stopped the task, and has yet to say what becomes of it.
    pub(super) is_stopped: bool,
    /// The user asked for the task again, so the plan's own mark no longer counts.
    pub(super) reopened: bool,
    /// What git said of the task before it was reopened.
    pub(super) earlier_landing: Option<Landing>,
    pub manual: Option<ManualWorktree>,
    pub awaiting_capacity: bool,
    /// The user has answered a question about the task.
    pub(super) was_answered: bool,
    pub feedback: Feedback,
    pub exceptions: Exceptions,
    pub(super) retries: Retries,
}

/// Where a person does a task, and the commit that they were given.
#[derive(Clone, Debug, PartialEq)]
pub struct ManualWorktree {
    pub dir: String,
    pub base: Rev,
}

/// What the earlier attempts leave for the next one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Feedback {
    /// What the next implementer has to mend.
    pub findings: Vec<String>,
    /// What the last implementer that replied has said.
    pub last_report: Option<Report>,
    /// The work comes from a call that ended midway.
    pub is_unfinished: bool,
    /// Earlier work that no longer merges with the tip.
    pub unmerged: Option<Work>,
    /// Earlier work, and those of its paths that were put back because they lie outside the scope.
    pub restored: Option<(Work, Vec<String>)>,
    /// The last work that was reviewed, with each reviewer's findings.
    pub reviewed: Option<(Work, BTreeMap<Role, Vec<Finding>>)>,
    /// The checks that could not start on the last attempt.
    pub(super) unstartable: Vec<Check>,
    /// The last attempt's CLI refused something that its agent tried to do.
    pub(super) had_denials: bool,
}

/// The departures from the plan that an implementer has asked for, and that the user has allowed or
/// refused.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exceptions {
    pub requested_paths: Vec<ExtraFile>,
    pub granted_paths: Vec<String>,
    pub(super) denied_paths: Vec<String>,
    pub waived_checks: Vec<Check>,
    /// The task may run although a task that it depends on was skipped or reverted.
    pub(super) without_dependency: bool,
}

/// How much of each kind of second chance the task has used.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Retries {
    pub revisions: u32,
    /// The user said to try again, which holds even if no revision is allowed.
    pub retry_granted: bool,
    pub explorations: u8,
    /// A stronger model has been given the task.
    pub escalated: bool,
    /// The task has to wait for every task that the plan lists before it.
    pub deferred: bool,
    pub literal_tried: bool,
    /// Why each of the last steps in a row lost its worker.
    pub lost_workers: Vec<String>,
}

impl TaskState {
    pub(super) fn advance(&mut self, transition: Transition) {
        let work = self.work().cloned();
        if let (Transition::Requeue, Some(report)) = (&transition, self.report()) {
            self.feedback.last_report = Some(report.clone());
        }
        self.stage = match (take(&mut self.stage), transition) {
            (_, Transition::Settle) => Stage::Idle,
            (Stage::Skipped, _) | (_, Transition::Skip) => Stage::Skipped,
            (_, Transition::Implement(attempt)) => Stage::Implementing { attempt, work },
            (Stage::Idle, Transition::Begin) => Stage::Queued { work: None },
            // Git has settled the task meanwhile, or no step of it has started yet.
            (Stage::Idle, _) => Stage::Idle,
            (_, Transition::Requeue) => Stage::Queued { work },
            (_, Transition::Restart) => Stage::Queued { work: None },
            (
                Stage::Implementing { attempt, .. },
                Transition::Submit {
                    reply,
                    work: new,
                    flaws,
                },
            ) => {
                let candidate = new.or(work).map(|work| Candidate {
                    work,
                    ..Candidate::default()
                });
                Stage::InGates(Box::new(Submission {
                    attempt,
                    reply,
                    flaws,
                    explorer_failed: false,
                    accepted: false,
                    candidate,
                }))
            }
            (Stage::Queued { .. }, Transition::ReplaceWork(work)) => {
                Stage::Queued { work: Some(work) }
            }
            (Stage::Implementing { attempt, .. }, Transition::ReplaceWork(work)) => {
                Stage::Implementing {
                    attempt,
                    work: Some(work),
                }
            }
            (Stage::InGates(mut submission), Transition::ReplaceWork(work)) => {
                submission
                    .candidate
                    .get_or_insert_default()
                    .replace_work(work);
                Stage::InGates(submission)
            }
            (stage, Transition::Begin | Transition::Submit { .. }) => stage,
        };
    }

    /// Forgets all that was judged or granted, and keeps the task's history. Gives the state as it
    /// was.
    pub(super) fn reset(&mut self, transition: Transition) -> Self {
        let mut old = take(self);
        self.stage = take(&mut old.stage);
        self.attempt = old.attempt;
        self.steps = take(&mut old.steps);
        self.guidance = take(&mut old.guidance);
        self.advance(transition);
        old
    }

    /// As [`Self::reset`], for a task that has landed or is skipped. The plan's mark stays
    /// overruled.
    pub(super) fn settle(&mut self, transition: Transition) -> Self {
        let old = self.reset(transition);
        self.reopened = old.reopened;
        old
    }

    /// Whether the task has begun, and has neither landed nor been skipped.
    pub fn is_active(&self) -> bool {
        !matches!(self.stage, Stage::Idle | Stage::Skipped)
    }

    /// Whether any work, note or answer belongs to the task.
    pub fn has_history(&self) -> bool {
        self.stage != Stage::Idle
            || !self.guidance.is_empty()
            || self.is_stopped
            || self.manual.is_some()
    }

    pub fn is_skipped(&self) -> bool {
        self.stage == Stage::Skipped
    }

    /// The change so far.
    pub fn work(&self) -> Option<&Work> {
        match &self.stage {
            Stage::Idle | Stage::Skipped => None,
            Stage::Queued { work } | Stage::Implementing { work, .. } => work.as_ref(),
            Stage::InGates(submission) => Some(&submission.candidate.as_ref()?.work),
        }
    }

    pub fn current_attempt(&self) -> Option<&Attempt> {
        match &self.stage {
            Stage::Idle | Stage::Skipped | Stage::Queued { .. } => None,
            Stage::Implementing { attempt, .. } => Some(attempt),
            Stage::InGates(submission) => Some(&submission.attempt),
        }
    }

    pub fn submission(&self) -> Option<&Submission> {
        if let Stage::InGates(submission) = &self.stage {
            Some(submission)
        } else {
            None
        }
    }

    pub(super) fn submission_mut(&mut self) -> Option<&mut Submission> {
        if let Stage::InGates(submission) = &mut self.stage {
            Some(submission)
        } else {
            None
        }
    }

    pub(super) fn is_accepted(&self) -> bool {
        self.submission()
            .is_some_and(|submission| submission.accepted)
    }

    pub fn report(&self) -> Option<&Report> {
        self.submission()?.report()
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        self.submission()?.candidate.as_ref()
    }

    /// Whether the checks have run and a reviewer has answered. With no step running, such a task
    /// only waits.
    pub(super) fn is_reviewed(&self) -> bool {
        self.candidate()
            .is_some_and(|it| it.checks.run.is_some() && !it.reviews.verdicts.is_empty())
    }

    /// The checks that have run on the task's present work.
    pub fn suite(&self) -> Option<&Suite> {
        self.candidate()?.checks.suite()
    }

    pub fn check_results(&self) -> &[CheckResult] {
        self.candidate()
            .map_or(&[], |candidate| candidate.checks.results())
    }

    /// Has the work reviewed again, since the briefs of the steps up to `last_step` lack something that
    /// binds it.
    pub(super) fn forget_reviews(&mut self, last_step: u32) {
        self.update_gates(|it| {
            it.reviews.verdicts.clear();
            it.reviews.outdated_until = last_step;
        });
    }

    /// Changes what the gates have found. A task with no candidate has no such facts, and stays as
    /// it is.
    pub(super) fn update_gates(&mut self, change: impl FnOnce(&mut Candidate)) {
        if let Stage::InGates(submission) = &mut self.stage
            && let Some(candidate) = &mut submission.candidate
        {
            change(candidate);
        }
    }
}
