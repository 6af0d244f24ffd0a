//! The program behind an agent, and what is known about that program without starting it.

use serde::{Deserialize, Serialize};

use super::{BuiltInCli, Permissions};
use crate::plan::Tier;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Program {
    BuiltIn(BuiltInCli),
    /// A command from the configuration. `{model}` in an argument is replaced with the model's
    /// name.
    Custom(Vec<String>),
}

impl Program {
    /// Returns `None` for a custom command.
    pub fn cli(&self) -> Option<BuiltInCli> {
        match self {
            Self::BuiltIn(cli) => Some(*cli),
            Self::Custom(_) => None,
        }
    }

    pub fn executable(&self) -> &str {
        match self {
            Self::BuiltIn(cli) => cli.name,
            Self::Custom(command) => command.first().map_or("", String::as_str),
        }
    }

    /// The model for `tier` when none is configured. `None` leaves the choice to the program.
    pub fn default_model(&self, tier: Tier) -> Option<&'static str> {
        self.cli()?.models[tier as usize]
    }

    pub fn reports_cost(&self) -> bool {
        self.cli().is_some_and(|cli| cli.estimate_cost.is_some())
    }

    pub fn reports_tokens(&self) -> bool {
        self.cli().is_some()
    }

    /// If the program cannot edit `path` with these permissions, says why not and what to do about
    /// it.
    pub fn cannot_edit(&self, permissions: Permissions, path: &str) -> Option<String> {
        (self.cli()?.cannot_edit)(permissions, path)
    }
}
