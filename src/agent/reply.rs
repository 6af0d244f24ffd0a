//! What an agent said. These types are stored in the journal: a new field needs a default.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    #[serde(rename = "said")]
    pub body: ReplyBody,
    #[serde(default)]
    pub usage: Usage,
    /// What its CLI refused to let it do, a line each: "Bash: npm install".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<String>,
}

impl Reply {
    /// With more concerns than the agent had, if it reported at all.
    pub fn with_concerns(mut self, concerns: Vec<String>) -> Self {
        if let ReplyBody::Report(report) = &mut self.body {
            if report.status == Status::Done && !concerns.is_empty() {
                report.status = Status::DoneWithConcerns;
            }
            report.concerns.extend(concerns);
        }
        self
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
    Answer(Answer),
    /// From a planner: the plan's Markdown.
    Plan(String),
    Failed(Failure),
}

/// Why a call gave nothing usable. Each text is one or a few lines of evidence for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    NoCapacity {
        detail: String,
        resets_at: Option<Timestamp>,
    },
    /// No try can succeed until the user acts: a bad login, an unknown model or flag, a missing program.
    Unusable {
        detail: String,
        cure: String,
    },
    BriefTooLong {
        detail: String,
    },
    TimedOut {
        seconds: u64,
    },
    Crashed {
        detail: String,
    },
    /// It ended well, without a readable block.
    Unreadable {
        detail: String,
    },
}

/// The cause alone: whoever reports an unusable agent adds its cure.
impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoCapacity { detail, .. } => write!(f, "no capacity: {detail}"),
            Self::Unusable { detail, .. } => write!(f, "{detail}"),
            Self::BriefTooLong { detail } => write!(f, "the brief is too long: {detail}"),
            Self::TimedOut { seconds } => {
                let limit = humantime::format_duration(std::time::Duration::from_secs(*seconds));
                write!(f, "the agent timed out after {limit}")
            }
            Self::Crashed { detail } => write!(f, "the agent crashed: {detail}"),
            Self::Unreadable { detail } => write!(f, "the agent gave no readable reply: {detail}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Cached input included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The CLI's own figure, or an estimate for a call that ended before it gave one.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        if let Some(cost) = other.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    #[default]
    Done,
    DoneWithConcerns,
    NeedsContext,
    Blocked,
    Failed,
}

/// The `TASK COMPLETION` block. Everything in it is a claim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub status: Status,
    pub concerns: Vec<String>,
    pub extra_files: Vec<ExtraFile>,
    pub wrong_check: Option<String>,
    pub question: Option<String>,
    pub blocker: Option<String>,
    pub required_action: Option<String>,
    pub simplification_requested: bool,
    /// The paths that it says it created, modified or deleted.
    pub files: Vec<String>,
    pub notes: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExtraFile {
    /// A path or a glob.
    pub pattern: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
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
    /// The plan itself dictates the flaw.
    #[serde(default)]
    pub plan: bool,
    pub text: String,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let severity = match self.severity {
            Severity::Minor => "minor",
            Severity::Major => "major",
            Severity::Critical => "critical",
        };
        write!(f, "[{severity}] {}{}", if self.plan { "[plan] " } else { "" }, self.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Minor,
    Major,
    Critical,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub found: bool,
    pub text: String,
}
