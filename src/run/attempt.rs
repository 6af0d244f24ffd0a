//! The facts of one attempt at a task: who makes it, what they reply, and what each gate has found.
//!
//! These types only hold facts. `gates` reads them to say what the attempt needs next.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::job::Work;
use super::{CheckResult, Implementer, SELF_REVIEW, Suite};
use crate::agent::{Failure, Reply, ReplyBody, Report, ReportStatus, Review, Role};
use crate::id::{AgentLabel, Rev};
use crate::results::{KnownFailures, TestChanges, TestId};

/// What is known of an attempt from the moment when its implementer starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub by: Implementer,
    pub agent: AgentLabel,
    /// The commit that the implementer started from. The work may be rebased onto another base
    /// later.
    pub(super) started_on: Rev,
    /// Only an inferred order let the attempt start: the plan lists tasks before it that had not
    /// landed.
    pub(super) early: bool,
}

/// An attempt whose implementer has replied.
#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    pub attempt: Attempt,
    pub reply: Reply,
    /// What is wrong with the files that the implementer left, such as a secret or a nested
    /// repository.
    pub(super) flaws: Vec<String>,
    /// The implementer asked a question, and an explorer found no answer to it.
    pub(super) explorer_failed: bool,
    /// The user has said to land the work whatever the gates find.
    pub(super) accepted: bool,
    /// `None` if the implementer destroyed its worktree and there was no earlier work.
    pub candidate: Option<Candidate>,
}

impl Reply {
    pub(super) fn report(&self) -> Option<&Report> {
        match &self.body {
            ReplyBody::Report(report) => Some(report),
            _ => None,
        }
    }
}

impl Report {
    pub(super) fn is_done(&self) -> bool {
        matches!(
            self.status,
            ReportStatus::Done | ReportStatus::DoneWithConcerns
        )
    }
}

impl Submission {
    /// The completion block, if the reply is one.
    pub fn report(&self) -> Option<&Report> {
        self.reply.report()
    }
}

/// A change that wants to land, with what each gate has found, in the order of the gates.
///
/// The gates are fields and not variants because they expire separately: checks belong to a tree,
/// the scope to the changed paths, and verdicts to the patch. A candidate that is rebased onto a new
/// base keeps only its verdicts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidate {
    pub work: Work,
    pub scope: ScopeGate,
    pub(super) hooks: HookGate,
    pub(super) queue: QueueEntry,
    pub checks: CheckGate,
    pub(super) simplifier: Simplifier,

    pub reviews: ReviewGate,
    /// An explorer has been asked what the project's `CONTEXT.md` should gain from the change.
    pub(super) context_updated: bool,
    /// The user has seen the disputed check or the flaw in the plan, and wants a revision all the
    /// same.
    pub(super) insisted: bool,
}

impl Candidate {
    /// What the candidate does to the tests of its base.
    pub fn test_changes(&self) -> TestChanges {
        let compared = self
            .checks
            .results()
            .iter()
            .filter(|it| it.parent.as_ref() == Some(&self.work.base.tree));
        compared.map(|result| &result.changes).collect()
    }

    pub(super) fn replace_work(&mut self, work: Work) {
        self.work = work;
        self.forget_scope_and_checks();
    }

    pub(super) fn forget_scope_and_checks(&mut self) {
        self.scope = ScopeGate::Unchecked;
        self.checks.run = None;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ScopeGate {
    #[default]
    Unchecked,
    /// The scope holds, provided that the spec reviewer or the user passes the `extra` paths.
    Admitted { extra: Vec<String> },
}

impl ScopeGate {
    /// The paths outside the scope that the implementer asked for and changed.
    pub fn extra(&self) -> &[String] {
        match self {
            Self::Unchecked => &[],
            Self::Admitted { extra } => extra,
        }
    }
}

/// The repository's commit hooks. `message` is the commit message as the hooks left it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum HookGate {
    #[default]
    NotRun,
    Passed {
        message: String,
    },
    /// A repair of the journal keeps the refusal and forgets the message.
    Refused {
        output: String,
        message: Option<String>,
        /// The hook refuses alike when there is no change, or lacks a program.
        is_blameless: bool,
    },
}

impl HookGate {
    pub fn forget_pass(&mut self) {
        match self {
            Self::NotRun | Self::Passed { .. } => *self = Self::NotRun,
            Self::Refused { message, .. } => *message = None,
        }
    }

    pub fn message(&self) -> Option<&str> {
        match self {
            Self::NotRun => None,
            Self::Passed { message } => Some(message),
            Self::Refused { message, .. } => message.as_deref(),
        }
    }
}

/// Where the candidate stands in the merge queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct QueueEntry {
    /// How many steps the run had made when the candidate joined the queue. The lowest ticket
    /// lands first.
    pub ticket: Option<usize>,
    pub conflict: Option<Conflict>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Conflict {
    pub onto: Rev,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckGate {
    /// `None` until the checks have run on the candidate's present tree.
    pub(super) run: Option<CheckRun>,
    /// The checks have changed the task's files on this base. They may do so only once.
    pub(super) changed_files: bool,
    /// git-sdd has brought a lockfile up to date on this base. It does so only once.
    pub(super) updated_locks: bool,
    /// What was known to fail on the base when the checks last started. The base's own checks may
    /// have ended since.
    pub(super) known_on_base: KnownFailures,
}

impl CheckGate {
    /// The checks that have run on the candidate's tree.
    pub fn suite(&self) -> Option<&Suite> {
        self.run.as_ref().map(|run| &run.suite)
    }

    /// The results of the suite, in its order. A check that a fault kept from running has none.
    pub fn results(&self) -> &[CheckResult] {
        self.run.as_ref().map_or(&[], |run| &run.results)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct CheckRun {
    pub suite: Suite,
    pub results: Vec<CheckResult>,
    /// The files outside the scope that the checks changed, and that were put back.
    pub restored: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Simplifier {
    #[default]
    NotRun,
    /// The simpler work has yet to pass its checks. If it fails, the `original` comes back.
    OnTrial {
        original: Work,
    },
    Done,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReviewGate {
    /// Each reviewer's verdict, and who gave it.
    pub verdicts: BTreeMap<Role, (Review, Reviewer)>,
    /// The calls of each reviewer that gave no verdict.
    pub(super) failures: BTreeMap<Role, Vec<Failure>>,
    /// A reviewer had no capacity, and the user let the other gates stand in for the missing
    /// verdicts.
    pub(super) self_reviewed: bool,
    /// The user has said to land the work without a pass from both reviewers.
    pub(super) waived: bool,
    /// A review with this id or a lower one had a brief that is out of date.
    pub(super) outdated_until: u32,
    /// The tests and commands that the spec reviewer is asked about by name.
    pub(super) asked_about: BTreeSet<TestId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reviewer {
    Agent(AgentLabel),
    /// The person who did the task.
    Implementer,
}

impl fmt::Display for Reviewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(agent) => agent.fmt(f),
            Self::Implementer => f.pad(SELF_REVIEW),
        }
    }
}
