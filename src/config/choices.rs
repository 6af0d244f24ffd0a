//! The settings that come from flags. A run stores them, so a bare `git sdd run` resumes with the
//! flags that it began with.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::agent::Permissions;
use crate::plan::{Parallel, WithheldReason};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FlagSettings {
    pub agent: Option<String>,
    pub reviewer: Option<String>,
    pub model: Option<String>,
    pub permissions: Option<Permissions>,
    pub permit: Option<Vec<Permit>>,
    pub jobs: Option<NonZeroUsize>,
    pub parallel: Option<Parallel>,
    pub lookahead: Option<bool>,
    pub step: Option<bool>,
    pub budget: Option<f64>,
    pub token_budget: Option<u64>,
}

impl FlagSettings {
    /// Merges two sets of flags. A flag that is not given here keeps its value from `earlier`.
    #[must_use]
    pub fn over(self, earlier: Self) -> Self {
        // A model's name means nothing to another agent, so a change of agent drops the earlier
        // model.
        let same_agent = self.agent.is_none() || self.agent == earlier.agent;
        Self {
            model: self.model.or(earlier.model.filter(|_| same_agent)),
            agent: self.agent.or(earlier.agent),
            reviewer: self.reviewer.or(earlier.reviewer),
            permissions: self.permissions.or(earlier.permissions),
            permit: self.permit.or(earlier.permit),
            jobs: self.jobs.or(earlier.jobs),
            parallel: self.parallel.or(earlier.parallel),
            lookahead: self.lookahead.or(earlier.lookahead),
            step: self.step.or(earlier.step),
            // Giving one kind of budget drops the other kind. Otherwise a run with a budget in
            // dollars could never move to an agent that reports no cost.
            budget: self
                .budget
                .or(earlier.budget.filter(|_| self.token_budget.is_none())),
            token_budget: self
                .token_budget
                .or(earlier.token_budget.filter(|_| self.budget.is_none())),
        }
    }
}

/// A kind of step that is withheld from agents unless the user permits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Permit {
    Push,
    Deployment,
    Migration,
}

impl From<Permit> for WithheldReason {
    fn from(permit: Permit) -> Self {
        match permit {
            Permit::Push => Self::Push,
            Permit::Deployment => Self::Deployment,
            Permit::Migration => Self::Migration,
        }
    }
}
