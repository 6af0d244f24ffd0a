//! What an agent replied, and how that is read from its text.
//!
//! An agent ends its reply with a block between two marker lines, such as `--- REVIEW ---` and
//! `--- END REVIEW ---`. `scan` finds the block, `fields` splits it into keys and values, and
//! `block` turns those into the types of this file. These types are stored in the journal, so a new
//! field needs a default.

mod block;
mod excerpt;
mod fields;
mod proposal;
mod reset;
mod scan;
mod usage;

use std::fmt;
use std::time::Duration;

pub(super) use excerpt::{excerpt, last_lines};
use humantime::format_duration;
use jiff::Timestamp;
pub use proposal::Proposal;
use regex::Regex;
pub(super) use scan::Scanner;
use serde::{Deserialize, Serialize};
pub use usage::Usage;

use crate::plan::Outline;
use crate::plan::wording::Strings;

/// A shorter private text, such as "yes", is also a part of words that do not quote it.
const SHORTEST_PRIVATE_TEXT: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    #[serde(rename = "said")]
    pub body: ReplyBody,
    #[serde(default)]
    pub usage: Usage,
    /// The tool calls that the CLI refused, one line each, such as "Bash: npm install".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<String>,
}

impl Reply {
    /// A reply for which no model was called.
    pub fn without_usage(body: ReplyBody) -> Self {
        Self {
            body,
            usage: Usage::default(),
            denials: Vec::new(),
        }
    }

    /// Adds concerns of git-sdd's own to the agent's report. Any other kind of reply is returned
    /// unchanged.
    pub fn with_concerns(mut self, concerns: Vec<String>) -> Self {
        if let ReplyBody::Report(report) = &mut self.body {
            if report.status == ReportStatus::Done && !concerns.is_empty() {
                report.status = ReportStatus::DoneWithConcerns;
            }
            report.concerns.extend(concerns);
        }
        self
    }

    /// Replaces `private` wherever the agent has quoted it in words that may be published.
    pub fn mask_private(&mut self, private: &str) {
        let texts: Vec<&mut String> = match &mut self.body {
            ReplyBody::Report(report) => (report.concerns.iter_mut())
                .chain(&mut report.for_later)
                .chain([&mut report.notes])
                .chain(&mut report.wrong_check)
                .chain(&mut report.question)
                .chain(&mut report.blocker)
                .chain(&mut report.required_action)
                .chain(report.extra_files.iter_mut().map(|it| &mut it.reason))
                .collect(),
            ReplyBody::Review(review) => (review.findings.iter_mut().map(|it| &mut it.text))
                .chain(&mut review.for_later)
                .collect(),
            ReplyBody::Answer(answer) => vec![&mut answer.text],
            ReplyBody::Failed(Failure::Crashed { detail } | Failure::Unreadable { detail }) => {
                vec![detail]
            }
            _ => Vec::new(),
        };
        // A reply's lines are joined or split into items, so each line is also looked for by itself.
        let parts = std::iter::once(private).chain(private.lines().map(str::trim));
        let patterns: Vec<_> = parts
            .filter(|part| part.len() >= SHORTEST_PRIVATE_TEXT)
            .filter_map(|part| {
                let words = part.split_whitespace().map(regex::escape).joined(r"\s+");
                Regex::new(&format!("(?i){words}")).ok()
            })
            .collect();
        for text in texts {
            for pattern in &patterns {
                *text = pattern.replace_all(text, "[private]").into_owned();
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyBody {
    /// From an implementer or a simplifier.
    Report(Box<Report>),
    /// From a reviewer.
    Review(Review),
    /// From an explorer.
    Answer(ExplorerAnswer),
    /// From a planner: the plan's Markdown.
    Plan(String),
    Proposal(Proposal),
    Outline(Outline),
    Failed(Failure),
}

/// Why a call gave nothing usable. Each `detail` is one or a few lines of evidence for a person to
/// read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The service is overloaded or unreachable, or a quota is used up. A later call may succeed.
    #[error("no capacity: {detail}")]
    NoCapacity {
        detail: String,
        resets_at: Option<Timestamp>,
    },
    /// No call can succeed until the user acts. Examples are a bad login, an unknown model or flag,
    /// and a missing program.
    #[error("{detail}")]
    Unusable {
        detail: String,
        /// What the user should do. The code that reports the failure shows this as a hint.
        #[serde(rename = "cure")]
        hint: String,
    },
    #[error("the brief is too long: {detail}")]
    BriefTooLong { detail: String },
    #[error("the agent timed out after {}", format_duration(Duration::from_secs(*seconds)))]
    TimedOut { seconds: u64 },
    #[error("the agent crashed: {detail}")]
    Crashed { detail: String },
    /// The agent ended normally, but its reply has no readable block.
    #[error("the agent gave no readable reply: {detail}")]
    Unreadable { detail: String },
}

impl Failure {
    pub(super) fn too_long(message: &str) -> Self {
        Self::BriefTooLong {
            detail: excerpt(message),
        }
    }

    pub fn unusable(detail: impl Into<String>, hint: &str) -> Self {
        Self::Unusable {
            detail: detail.into(),
            hint: hint.to_owned(),
        }
    }
}

/// The `status` line of a [`Report`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReportStatus {
    #[default]
    Done,
    DoneWithConcerns,
    NeedsContext,
    Blocked,
    Failed,
}

/// The `TASK COMPLETION` block. Everything in it is a claim by the agent, which nothing has
/// verified.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub status: ReportStatus,
    pub concerns: Vec<String>,
    /// The files outside the task's scope that the agent asks to change.
    pub extra_files: Vec<ExtraFile>,
    /// Why the agent thinks that one of the task's checks is wrong.
    pub wrong_check: Option<String>,
    pub question: Option<String>,
    pub blocker: Option<String>,
    pub required_action: Option<String>,
    pub simplification_requested: bool,
    /// The paths that the agent says it created, modified or deleted.
    pub files: Vec<String>,
    pub notes: String,
    /// What later tasks should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub for_later: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExtraFile {
    /// A path or a glob.
    pub pattern: String,
    pub reason: String,
}

/// The `REVIEW` block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// What later tasks should know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_later: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Pass,
    PassWithNotes,
    NeedsRevision,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::PassWithNotes => "PASS_WITH_NOTES",
            Self::NeedsRevision => "NEEDS_REVISION",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    /// Whether the plan itself dictates the flaw.
    #[serde(default, rename = "plan")]
    pub dictated_by_plan: bool,
    pub text: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Minor => "minor",
            Severity::Major => "major",
            Severity::Critical => "critical",
        };
        write!(
            f,
            "[{severity}] {}{}",
            if self.dictated_by_plan { "[plan] " } else { "" },
            self.text
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Minor,
    Major,
    Critical,
}

/// The `ANSWER` block of an explorer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExplorerAnswer {
    pub found: bool,
    pub text: String,
}
