//! Questions as saved state: their kinds and options. Their wording is the view's.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::agent::{ExtraFile, Finding, Role};
use crate::error::{Error, Result};
use crate::id::{QuestionId, TaskId};
use crate::run::job::CheckResult;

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
    Held,
    /// The task depends by name on one that was skipped or reverted.
    Orphan {
        of: TaskId,
    },
    Tampered {
        changes: Vec<String>,
    },
    /// The step's worker keeps going away.
    Lost {
        detail: String,
    },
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
    RedAtStart {
        failed: Vec<CheckResult>,
    },
    RedAtEnd {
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

impl QuestionKind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Context { .. } => "context",
            Self::Blocked { .. }
            | Self::Denied { .. }
            | Self::Held
            | Self::Orphan { .. }
            | Self::Tampered { .. }
            | Self::Lost { .. } => "blocked",
            Self::Revisions { .. } => "revisions",
            Self::Check { .. } => "check",
            Self::Scope { .. } => "scope",
            Self::NoVerdict { .. } | Self::PlanFlaw { .. } => "review",
            Self::RedAtStart { .. } | Self::RedAtEnd { .. } => "red",
            Self::Capacity => "capacity",
            Self::Concerns { .. } => "concerns",
            Self::Step { .. } => "step",
            Self::Budget => "budget",
        }
    }

    /// Whether no new task starts while it is open.
    pub(super) fn stops_the_run(&self) -> bool {
        !matches!(
            self,
            Self::Context { .. }
                | Self::Held
                | Self::Orphan { .. }
                | Self::Revisions { .. }
                | Self::Check { .. }
                | Self::Scope { .. }
                | Self::NoVerdict { .. }
                | Self::PlanFlaw { .. }
        )
    }
}

impl Question {
    /// A `context` question also takes text alone.
    pub fn options(&self) -> &'static [Choice] {
        use Choice::*;
        match self.kind {
            QuestionKind::Approval => &[Approve],
            QuestionKind::Context { .. } => &[Skip],
            QuestionKind::Tampered { .. } | QuestionKind::Lost { .. } if self.task.is_none() => &[Retry],
            QuestionKind::Blocked { .. }
            | QuestionKind::Denied { .. }
            | QuestionKind::Held
            | QuestionKind::Orphan { .. }
            | QuestionKind::Tampered { .. }
            | QuestionKind::Lost { .. } => &[Retry, Skip],
            QuestionKind::Revisions { .. } | QuestionKind::NoVerdict { .. } | QuestionKind::PlanFlaw { .. } => {
                &[Retry, Accept, Skip]
            }
            QuestionKind::Check { .. } => &[Retry, Waive, Skip],
            QuestionKind::Scope { .. } => &[Grant, Deny],
            QuestionKind::RedAtStart { .. } | QuestionKind::RedAtEnd { .. } => &[Retry, Continue],
            QuestionKind::Capacity => &[Wait, SelfReview, Push],
            QuestionKind::Concerns { .. } | QuestionKind::Step { .. } => &[Continue],
            QuestionKind::Budget => &[],
        }
    }

    /// The response that `option` and `text` make, or why they do not answer this question.
    pub fn respond(&self, option: Option<&str>, text: Option<&str>) -> Result<Response> {
        let text = text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        let choice = option.and_then(|key| self.options().iter().find(|c| c.key().eq_ignore_ascii_case(key)).copied());
        let in_words = matches!(self.kind, QuestionKind::Context { .. });
        if choice.is_some() || (in_words && option.is_none() && text.is_some()) {
            return Ok(Response { question: self.id, choice, text });
        }
        let id = self.id;
        let keys = self.options().iter().map(|choice| choice.key()).collect::<Vec<_>>().join("|");
        let cure = match self.kind {
            QuestionKind::Budget => "Run again with a higher --budget or --token-budget.".to_owned(),
            _ if in_words => format!("Type `git sdd answer {id} -m TEXT`, or `git sdd answer {id} skip`."),
            _ => format!("Type `git sdd answer {id} {keys}`."),
        };
        Err(match option {
            Some(key) => Error::usage(format!("`{key}` is not an option of {id}, a {} question", self.kind.name())),
            None => Error::usage(format!("{id}, a {} question, needs an answer", self.kind.name())),
        }
        .hint(cure))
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
}
