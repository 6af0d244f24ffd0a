//! The questions that a run can ask: their kinds, their options, and what each answer does.
//!
//! To add a kind, add a variant to [`QuestionKind`], and raise it in `gates/` if it is about a
//! task or in `decide/whole_run.rs` if it is about the run. The compiler then asks for its row in
//! `QuestionKind::properties` and [`Question::answers`], for its wording in
//! `view/question/kinds.rs`, and for what each new [`Effect`] does and says. It does not ask for
//! the rest:
//!
//! - Every call of `decide` raises its questions anew. So each effect has to change a fact that the
//!   raising condition reads, or the question is asked again at once.
//! - A question about the whole run has no task, so it never offers [`Choice::Skip`].
//! - Add the kind to `view/question/tests.rs` and to `docs/questions.md`. If a note from the user
//!   reaches an agent, add the effect to `takes_note` in `view/question/outcomes.rs`.

#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CheckResult, TaskStatus};
use crate::agent::{ExtraFile, Finding, Proposal, Role};
use crate::error::{Error, Result};
use crate::id::{QuestionId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    pub task: Option<TaskId>,
    #[serde(rename = "ask")]
    pub kind: QuestionKind,
}

/// What a question is about, with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    Approval,
    /// `explored` says whether an explorer has looked for the answer.
    Context {
        question: String,
        explored: bool,
    },
    Blocked {
        blocker: String,
        required_action: Option<String>,
    },
    /// The agent's CLI refused something that the task needs.
    Denied {
        denials: Vec<String>,
    },
    /// The plan itself marks the task blocked.
    #[serde(rename = "held")]
    MarkedBlocked,
    /// The task depends by name on one that was skipped or reverted.
    #[serde(rename = "orphan")]
    DependencyGone {
        of: TaskId,
    },
    Tampered {
        changes: Vec<String>,
    },
    /// The step's worker keeps going away.
    Lost {
        detail: String,
    },
    /// The user has stopped the task.
    Stopped,
    Revisions {
        findings: Vec<String>,
    },
    /// `claim` is the implementer's, if it called the check wrong.
    Check {
        failed: Vec<CheckResult>,
        claim: Option<String>,
    },
    Scope {
        paths: Vec<String>,
        requests: Vec<ExtraFile>,
    },
    NoVerdict {
        role: Role,
        detail: String,
    },
    PlanFlaw {
        findings: Vec<Finding>,
    },
    /// A hook refuses a commit with the task's change and without it.
    Hook {
        output: String,
    },
    /// No check runs the repository's tests. `files` are some of them, and `count` is how many
    /// there are.
    Untested {
        files: Vec<String>,
        count: usize,
        may_propose: bool,
    },
    Proposal {
        proposal: Proposal,
        may_propose: bool,
    },
    RedAtStart {
        failed: Vec<CheckResult>,
        #[serde(default)]
        may_propose: bool,
    },
    RedAtEnd {
        failed: Vec<CheckResult>,
    },
    /// A check fails on a task's parent too, and the run did not know that.
    RedOnParent {
        failed: Vec<CheckResult>,
    },
    Capacity,
    Concerns {
        tasks: Vec<TaskId>,
    },
    Step {
        landed: TaskId,
    },
    Budget,
}

/// Who has to wait while a question is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blocks {
    /// Only the question's task waits. A person may take that task over, which settles the
    /// question.
    Task,
    /// Only the question's task waits, and a person may not take it over either.
    TaskEvenManually,
    /// No agent starts a new task. A person needs no capacity and no budget, and may take any.
    Agents,
    /// No new task starts. A person may take over the question's own task, and no other.
    Run,
    Everything,
}

/// What an answer does. `apply/answers.rs` carries it out, and `view/question/outcomes.rs` tells
/// the user of it.
#[derive(Clone, Copy, Debug)]
pub enum Effect<'a> {
    Approve,
    Skip,
    /// The task goes to an implementer, with any work so far.
    Requeue,
    /// The task runs although the plan marks it as blocked.
    RunAnyway,
    RunWithoutDependency(&'a TaskId),
    AcknowledgeTampering {
        skip: bool,
    },
    ForgetLostWorkers,
    /// A stopped task goes on where it was, or with a note goes to an implementer.
    Resume,
    GrantRevision,
    AcceptWork,
    /// The check runs again, and if it still fails the task is revised.
    InsistOnCheck,
    WaiveChecks(&'a [CheckResult]),
    GrantPaths(&'a [String]),
    DenyPaths(&'a [String]),
    ReviewAgain,
    /// The implementer is told to mend what a reviewer called a flaw in the plan.
    InsistOnRevision,
    AcceptWithoutReview,
    AcceptPlanFlaw,
    /// The hooks run again, or with a note the task is revised.
    RerunHooks,
    WaiveRefusingHook,
    Propose,
    AdoptProposal(&'a Proposal),
    DeclineProposal,
    AcceptUntested,
    RecheckStart,
    RecheckEnd,
    RecheckParent,
    AcceptRedStart(&'a [CheckResult]),
    AcceptRedEnd,
    AcceptRedParent(&'a [CheckResult]),
    WaitForCapacity,
    SelfReview,
    Push,
    ClearConcerns,
    ConfirmStep,
}

impl QuestionKind {
    /// The name that users and scripts see, who has to wait, and the status of the question's task.
    fn properties(&self) -> (&'static str, Blocks, TaskStatus) {
        use TaskStatus::{Blocked, NeedsContext, Rejected};
        match self {
            Self::Approval => ("approval", Blocks::Run, Blocked),
            Self::Context { .. } => ("context", Blocks::Task, NeedsContext),
            Self::Blocked { .. } | Self::Denied { .. } | Self::Lost { .. } => {
                ("blocked", Blocks::Run, Blocked)
            }
            Self::MarkedBlocked => ("blocked", Blocks::Task, Blocked),
            Self::DependencyGone { .. } => ("blocked", Blocks::TaskEvenManually, Blocked),
            Self::Tampered { .. } => ("blocked", Blocks::Everything, Blocked),
            Self::Stopped => ("stopped", Blocks::Task, Blocked),
            Self::Revisions { .. } => ("revisions", Blocks::Task, Rejected),
            Self::Check { .. } => ("check", Blocks::Task, Blocked),
            Self::Scope { .. } => ("scope", Blocks::Task, Blocked),
            Self::NoVerdict { .. } | Self::PlanFlaw { .. } => ("review", Blocks::Task, Blocked),
            Self::RedAtStart { .. } | Self::RedAtEnd { .. } | Self::RedOnParent { .. } => {
                ("red", Blocks::Run, Blocked)
            }
            Self::Hook { .. } => ("hook", Blocks::Run, Blocked),
            Self::Untested { .. } => ("untested", Blocks::Run, Blocked),
            Self::Proposal { .. } => ("proposal", Blocks::Run, Blocked),
            Self::Capacity => ("capacity", Blocks::Agents, Blocked),
            Self::Concerns { .. } => ("concerns", Blocks::Run, Blocked),
            Self::Step { .. } => ("step", Blocks::Run, Blocked),
            Self::Budget => ("budget", Blocks::Agents, Blocked),
        }
    }

    pub fn name(&self) -> &'static str {
        self.properties().0
    }

    /// What an agent has asked in its own words.
    pub(super) fn agents_question(&self) -> Option<&str> {
        if let Self::Context { question, .. } = self {
            Some(question)
        } else {
            None
        }
    }

    pub(super) fn blocks(&self) -> Blocks {
        self.properties().1
    }

    pub(super) fn task_status(&self) -> TaskStatus {
        self.properties().2
    }

    /// Whether no agent starts a new task while the question is open.
    pub(super) fn stops_the_run(&self) -> bool {
        !matches!(self.blocks(), Blocks::Task | Blocks::TaskEvenManually)
    }
}

impl Question {
    /// Every answer that the question takes, with its effect. `None` stands for an answer in words
    /// alone.
    pub fn answers(&self) -> Vec<(Option<Choice>, Effect<'_>)> {
        use Effect::*;
        let option = |choice, effect| (Some(choice), effect);
        let retry = |effect| option(Choice::Retry, effect);
        let skip = option(Choice::Skip, Skip);
        let or_propose = |mut answers: Vec<_>, may_propose: &bool| {
            answers.extend(may_propose.then(|| option(Choice::Propose, Propose)));
            answers
        };
        let mut answers = match &self.kind {
            QuestionKind::Approval => vec![option(Choice::Approve, Approve)],
            QuestionKind::Context { .. } => vec![(None, Requeue), skip],
            QuestionKind::Blocked { .. } | QuestionKind::Denied { .. } => {
                vec![retry(Requeue), skip]
            }
            QuestionKind::MarkedBlocked => vec![retry(RunAnyway), skip],
            QuestionKind::DependencyGone { of } => vec![retry(RunWithoutDependency(of)), skip],
            QuestionKind::Tampered { .. } => vec![
                retry(AcknowledgeTampering { skip: false }),
                option(Choice::Skip, AcknowledgeTampering { skip: true }),
            ],
            QuestionKind::Lost { .. } => vec![retry(ForgetLostWorkers), skip],
            QuestionKind::Stopped => vec![retry(Resume), skip],
            QuestionKind::Revisions { .. } => vec![
                retry(GrantRevision),
                option(Choice::Accept, AcceptWork),
                skip,
            ],
            QuestionKind::Check { failed, .. } => {
                vec![
                    retry(InsistOnCheck),
                    option(Choice::Waive, WaiveChecks(failed)),
                    skip,
                ]
            }
            QuestionKind::Scope { paths, .. } => {
                vec![
                    option(Choice::Grant, GrantPaths(paths)),
                    option(Choice::Deny, DenyPaths(paths)),
                ]
            }
            QuestionKind::NoVerdict { .. } => {
                vec![
                    retry(ReviewAgain),
                    option(Choice::Accept, AcceptWithoutReview),
                    skip,
                ]
            }
            QuestionKind::PlanFlaw { .. } => {
                vec![
                    retry(InsistOnRevision),
                    option(Choice::Accept, AcceptPlanFlaw),
                    skip,
                ]
            }
            QuestionKind::RedOnParent { failed } => vec![
                retry(RecheckParent),
                option(Choice::Continue, AcceptRedParent(failed)),
            ],
            QuestionKind::Hook { .. } => vec![
                retry(RerunHooks),
                option(Choice::Continue, WaiveRefusingHook),
                skip,
            ],
            QuestionKind::Untested { may_propose, .. } => {
                or_propose(vec![option(Choice::Continue, AcceptUntested)], may_propose)
            }
            QuestionKind::Proposal {
                proposal,
                may_propose,
            } => or_propose(
                vec![
                    option(Choice::Approve, AdoptProposal(proposal)),
                    option(Choice::Deny, DeclineProposal),
                ],
                may_propose,
            ),
            QuestionKind::RedAtStart {
                failed,
                may_propose,
            } => or_propose(
                vec![
                    retry(RecheckStart),
                    option(Choice::Continue, AcceptRedStart(failed)),
                ],
                may_propose,
            ),
            QuestionKind::RedAtEnd { .. } => {
                vec![retry(RecheckEnd), option(Choice::Continue, AcceptRedEnd)]
            }
            QuestionKind::Capacity => vec![
                option(Choice::Wait, WaitForCapacity),
                option(Choice::SelfReview, SelfReview),
                option(Choice::Push, Push),
            ],
            QuestionKind::Concerns { .. } => vec![option(Choice::Continue, ClearConcerns)],
            QuestionKind::Step { .. } => vec![option(Choice::Continue, ConfirmStep)],
            // Only a higher budget settles it.
            QuestionKind::Budget => Vec::new(),
        };
        // A question about the run as a whole has no task to skip.
        answers.retain(|(choice, _)| self.task.is_some() || *choice != Some(Choice::Skip));
        answers
    }

    pub fn options(&self) -> Vec<Choice> {
        self.answers()
            .into_iter()
            .filter_map(|(choice, _)| choice)
            .collect()
    }

    /// The response that `option` and `text` make, or an error that says why they do not answer
    /// this question.
    pub fn respond(&self, option: Option<&str>, text: Option<&str>) -> Result<Response> {
        let id = self.id;
        let options = self.options();
        let text = text
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(str::to_owned);
        let choice = option.and_then(|key| {
            options
                .iter()
                .find(|it| it.key().eq_ignore_ascii_case(key))
                .copied()
        });
        let takes_words = self.answers().iter().any(|(choice, _)| choice.is_none());
        if choice.is_some() || (takes_words && option.is_none() && text.is_some()) {
            return Ok(Response {
                question: id,
                choice,
                text,
                is_private: false,
                in_advance: false,
            });
        }
        let keys = options
            .iter()
            .map(|choice| choice.key())
            .collect::<Vec<_>>()
            .join("|");
        let hint = if self.kind == QuestionKind::Budget {
            "Run again with a higher --budget or --token-budget.".to_owned()
        } else if takes_words {
            format!("Type `git sdd answer {id} -m TEXT`, or `git sdd answer {id} {keys}`.")
        } else {
            format!("Type `git sdd answer {id} {keys}`.")
        };
        let kind = self.kind.name();
        let message = match option {
            Some(key) => format!("`{key}` is not an option of {id}, a {kind} question"),
            None => format!("{id}, a {kind} question, needs an answer"),
        };
        Err(Error::usage(message).hint(hint))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    Approve,
    Retry,
    Skip,
    Accept,
    Waive,
    Grant,
    Deny,
    Continue,
    Propose,
    Wait,
    SelfReview,
    Push,
}

impl Choice {
    pub fn key(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Retry => "retry",
            Self::Skip => "skip",
            Self::Accept => "accept",
            Self::Waive => "waive",
            Self::Grant => "grant",
            Self::Deny => "deny",
            Self::Continue => "continue",
            Self::Propose => "propose",
            Self::Wait => "wait",
            Self::SelfReview => "self-review",
            Self::Push => "push",
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.key())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub question: QuestionId,
    /// `None` for an answer in words alone.
    pub choice: Option<Choice>,
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_advance: bool,
}

impl Response {
    pub fn choosing(question: QuestionId, choice: Choice) -> Self {
        Self {
            question,
            choice: Some(choice),
            text: None,
            is_private: false,
            in_advance: false,
        }
    }
}

/// An answer that was given in advance, and has been used.
#[derive(Clone, Debug, PartialEq)]
pub struct UsedAnswer {
    pub task: Option<TaskId>,
    pub kind: &'static str,
    pub choice: Choice,
}

impl fmt::Display for UsedAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.kind, self.choice)
    }
}
