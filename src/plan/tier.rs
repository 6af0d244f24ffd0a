//! The tiers of models, from the cheapest to the most capable.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How capable a model a task needs.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Mechanical,
    #[default]
    Integration,
    Architecture,
}

impl Tier {
    /// The next higher tier. The highest tier stays as it is.
    #[must_use]
    pub fn next_higher(self) -> Self {
        match self {
            Self::Mechanical => Self::Integration,
            Self::Integration | Self::Architecture => Self::Architecture,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mechanical => "mechanical",
            Self::Integration => "integration",
            Self::Architecture => "architecture",
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
