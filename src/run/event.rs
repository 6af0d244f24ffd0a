//! What the journal records. These types are the stored format: a new field needs a default.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::job::{Outcome, Work};
use super::{Commit, Question, Response, RunSpec, UserNote};
use crate::agent::{Review, Role, Usage};
use crate::config::FlagSettings;
use crate::id::{AgentLabel, Digest, ObjectId, PlanId, QuestionId, Rev, RunName, StepId, TaskId};
use crate::plan::{Check, Tier, TypedTask};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The first event. `plan` is what `Sdd-Plan` says, and `source` is where the plan is read
    /// from.
    Opened {
        run: RunName,
        plan: String,
        #[serde(default)]
        plan_id: PlanId,
        source: String,
        head: Rev,
    },
    /// The tasks of a run that has no plan file.
    Requested {
        requests: Vec<TypedTask>,
    },
    /// A controller took the run.
    Resumed,
    Chose {
        choices: FlagSettings,
    },
    Planned {
        #[serde(rename = "agenda")]
        spec: Box<RunSpec>,
    },
    /// Digests of the plan and its progress files in the user's checkout, as the run last read or
    /// wrote them.
    Read {
        #[serde(rename = "books")]
        progress_files: BTreeMap<String, Digest>,
    },
    Approved,
    /// The run branch starts at `base`. `from` is the branch that the user was on.
    Began {
        base: Rev,
        from: Option<String>,
    },
    /// Git holds something that the journal did not know. `commits` are this plan's, oldest first;
    /// if `complete`, they are all that there are.
    Reconciled {
        tip: Rev,
        commits: Vec<Commit>,
        complete: bool,
    },
    /// The run branch now builds on this commit of another branch, whose history is not the run's
    /// own.
    Followed {
        commit: ObjectId,
    },
    Started {
        step: StepId,
        task: Option<TaskId>,
        purpose: Purpose,
        /// The agent and its model, where there is one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        agent: Option<AgentLabel>,
        #[serde(default, skip_serializing_if = "Suite::is_empty")]
        suite: Suite,
    },
    Finished {
        step: StepId,
        outcome: Outcome,
    },
    #[serde(rename = "ruled")]
    Decided {
        task: TaskId,
        #[serde(rename = "ruling")]
        decision: Decision,
    },
    /// The run branch moved to this commit, which git-sdd made.
    Landed {
        commit: Box<Commit>,
    },
    Asked {
        question: Question,
    },
    Answered(Response),
    Steered {
        request: SteeringRequest,
    },
    /// The question no longer arises.
    Withdrawn {
        question: QuestionId,
    },
    /// What an agent had spent in a step that ends without its reply.
    Spent {
        step: StepId,
        usage: Usage,
    },
    /// The pause for capacity is over.
    Waited,
    /// Something happened to the repository that the user should know of.
    Noticed {
        text: String,
    },
    /// The journal had lost lines before this one. No step may have an id up to `last_step` again.
    Repaired {
        last_step: u32,
    },
    Pushed {
        remote: String,
    },
    /// That branch now has all of the run branch.
    Merged {
        into: String,
        /// The progress files that were up to date once the merge had written them.
        #[serde(default, rename = "books")]
        progress_files: Vec<String>,
    },
    Stopped {
        ending: RunEnd,
    },
}

/// What a step is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Show every subject to the `commit-msg` hook.
    TryMessages,
    /// Ask how the repository is installed and tested.
    Propose,
    /// Run the project check on the run branch's tip.
    Baseline {
        on: Rev,
    },
    Implement {
        by: Implementer,
        tier: Tier,
        base: Rev,
        /// Only an inferred order let the attempt start: the plan lists tasks before this one that
        /// `base` lacks.
        early: bool,
    },
    Explore {
        question: String,
    },
    /// Put these paths back as the base has them.
    #[serde(rename = "trim")]
    Restore {
        paths: Vec<String>,
    },
    /// Merge the task's change onto another base.
    #[serde(rename = "carry")]
    Rebase {
        onto: Rev,
    },
    Hooks,
    Check,
    /// Only a journal of 0.1.0 has this. `Check` runs the base where that is needed.
    CheckBase,
    Simplify,
    /// Only a journal of 0.1.0 has this. `Check` includes the proof of test first.
    Prove,
    Review {
        role: Role,
    },
    /// Ask what `CONTEXT.md` should gain.
    #[serde(rename = "sweep")]
    UpdateContext,
    FinalReview,
}

impl Purpose {
    /// Test suites share ports and databases, so `check_jobs` limits how many such steps run at
    /// once.
    pub fn runs_checks(&self) -> bool {
        matches!(
            self,
            Self::Baseline { .. } | Self::Check | Self::CheckBase | Self::Prove
        )
    }

    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Implement { .. } => Some(Role::Implementer),
            Self::Explore { .. } | Self::UpdateContext => Some(Role::Explorer),
            Self::Propose => Some(Role::Proposer),
            Self::Simplify => Some(Role::Simplifier),
            Self::Review { role } => Some(*role),
            Self::FinalReview => Some(Role::FinalReviewer),
            _ => None,
        }
    }
}

/// Who makes an attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Implementer {
    #[default]
    Agent,
    /// `literal`, as the configured agent.
    Literal,
    /// `literal`, before the agent is paid for. Its failure costs nothing.
    LiteralFirst,
    Person,
}

/// The checks that a step answers for, whether it ran them or knew that they pass on its tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suite {
    pub own: Vec<Check>,
    pub project: Vec<Check>,
    /// For a task that is done again: the checks of the tasks that landed after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<Check>,
    /// Where the project has no check: the test commands of the tasks that landed before this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Check>,
}

impl Suite {
    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    pub fn all(&self) -> impl Iterator<Item = &Check> {
        self.own
            .iter()
            .chain(&self.project)
            .chain(&self.later)
            .chain(&self.earlier)
    }
}

/// A judgment about one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The scope holds, if the spec reviewer passes the `extra` paths.
    Admitted { extra: Vec<String> },
    /// A fresh agent goes on from this attempt. This uses up a revision.
    Revise { findings: Vec<String> },
    /// As `Revise`, when the fault may not be the attempt's own. This uses up no revision.
    Redo { findings: Vec<String> },
    /// As `Redo`, once every earlier task has landed.
    Defer { findings: Vec<String> },
    /// The user has sent a note since the attempt began, so an agent goes on from it. This uses up
    /// no revision.
    Steer,
    /// The implementer's call ended midway, and the next one starts from the files that it left.
    KeepUnfinished { work: Work },
    /// Try once more, a model tier up.
    Escalate { blocker: String },
    /// The agent starts afresh, at no cost: `literal` did not manage, or the attempt's commit is
    /// gone.
    TakeOver,
    /// The failure was on a base that will never land, so the checks run again on another.
    #[serde(rename = "void")]
    Recheck,
    /// The simplifier's change is dropped.
    Unsimplify,
    /// Run a settled task again on the current tip.
    Reopen { note: Option<String> },
    /// A person does the task in this worktree, or has given it back.
    #[serde(rename = "hand")]
    Manual { worktree: Option<String>, base: Rev },
    /// The person who did the task gives a verdict on it.
    SelfReview { role: Role, review: Review },
}

/// What `tell` or `stop` asks of one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SteeringRequest {
    /// No two requests have the same, so that one which is read again after a crash counts once.
    pub id: String,
    pub task: TaskId,
    pub steering: Steering,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steering {
    Tell(UserNote),
    Stop,
}

/// Why a controller stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEnd {
    Done,
    /// The tasks that were asked for are settled, and others are left.
    Paused,
    /// A person is needed.
    Waiting,
    NoCapacity,
    /// Nothing can succeed until the user mends the `cause`.  The `hint` says how.
    Unusable {
        cause: String,
        #[serde(rename = "cure")]
        hint: String,
    },
    Interrupted {
        signal: i32,
    },
}
