//! The roles in which an agent is called, and how much an agent that writes may do.

use std::fmt;

use serde::{Deserialize, Serialize};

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
    Proposer,
    Outliner,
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
            Self::Proposer => "proposer",
            Self::Outliner => "outliner",
        }
    }

    /// Whether an agent in this role changes files. Every other role is read-only.
    pub fn writes(self) -> bool {
        matches!(self, Self::Implementer | Self::Simplifier)
    }

    pub fn reviews(self) -> bool {
        matches!(
            self,
            Self::SpecReviewer | Self::QualityReviewer | Self::FinalReviewer
        )
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What an agent may do in a role that writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Permissions {
    /// Edit the worktree and run the approved commands
    #[default]
    Edit,
    /// Do anything, unasked
    Full,
}
