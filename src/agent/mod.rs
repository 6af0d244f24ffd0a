//! Agents as values: what is asked of one, and what it said. Nothing here starts a process.

mod allow;
mod block;
pub mod brief;
mod claude;
mod codex;
mod event;
mod fields;
mod gemini;
mod invocation;
pub mod literal;
mod meter;
mod program;
mod project;
mod reader;
mod reply;
mod reset;
mod scan;
pub mod survey;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use invocation::{Invocation, invocation};
pub use project::{ProjectSettings, parse_json};
pub use reader::{AgentExit, ReplyReader};
pub use reply::{
    Answer, ExtraFile, Failure, Finding, Reply, ReplyBody, Report, Review, Severity, Status, Usage, Verdict,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Implementer,
    SpecReviewer,
    QualityReviewer,
    Explorer,
    Simplifier,
    FinalReviewer,
    Planner,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Implementer => "implementer",
            Self::SpecReviewer => "spec-reviewer",
            Self::QualityReviewer => "quality-reviewer",
            Self::Explorer => "explorer",
            Self::Simplifier => "simplifier",
            Self::FinalReviewer => "final-reviewer",
            Self::Planner => "planner",
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Implementer | Self::Simplifier)
    }

    pub fn reviews(self) -> bool {
        matches!(self, Self::SpecReviewer | Self::QualityReviewer | Self::FinalReviewer)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Permissions {
    /// Edit the worktree and run the approved commands
    #[default]
    Edit,
    /// Do anything, unasked
    Full,
}

/// The program behind an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Claude,
    Codex,
    Gemini,
    /// Any command; `{model}` in an argument stands for the model.
    Custom(Vec<String>),
}

/// One call of one agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub program: Program,
    pub role: Role,
    /// `None` leaves the choice to the program.
    pub model: Option<String>,
    /// Applies to roles that write; the others are always read-only.
    pub permissions: Permissions,
    /// The shell commands that it may run under [`Permissions::Edit`].
    pub commands: Vec<String>,
    pub brief: String,
    /// `SDD_RUN`, `SDD_TASK` and `SDD_ATTEMPT`.
    pub env: BTreeMap<String, String>,
    /// The repository's own settings for the program.
    #[serde(default)]
    pub project: Box<ProjectSettings>,
}

impl Call {
    /// What it may change; `None` if it may only read.
    fn access(&self) -> Option<Permissions> {
        self.role.writes().then_some(self.permissions)
    }
}

#[cfg(test)]
impl Call {
    fn sample(program: Program, role: Role) -> Self {
        let model = None;
        let commands = Vec::new();
        let brief = "The brief.".to_owned();
        Self {
            program,
            role,
            model,
            permissions: Permissions::Edit,
            commands,
            brief,
            env: BTreeMap::new(),
            project: Box::default(),
        }
    }
}
