//! The settings of a run: flags over the repository's `.sdd.toml` over the user's file over the defaults.

mod choices;
mod file;
mod launchers;
mod team;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use choices::{Choices, Permit};
pub use file::{ConfigFile, Owner};
pub use launchers::{Launcher, Launchers};
pub use team::{Agent, Team};

use crate::agent::{Permissions, Program, ProjectSettings, Role};
use crate::plan::{Format, Parallel, Reason};
use file::{AgentTable, ScopeMode};

/// The repository's configuration file, at the top of the checkout.
pub const FILE_NAME: &str = ".sdd.toml";

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub agent: Option<String>,
    pub reviewer: Option<String>,
    /// The model of every role but the reviewers, whatever the tier.
    pub model: Option<String>,
    pub permissions: Permissions,
    /// The kinds of withheld step that agents may run after all.
    pub permit: Vec<Reason>,
    /// `None` goes by the manifests, for these three.
    pub check: Option<Vec<String>>,
    pub setup: Option<Vec<String>>,
    pub keep: Option<Vec<String>>,
    pub copy: Vec<String>,
    pub allow: Vec<String>,
    pub strict_scope: bool,
    pub jobs: usize,
    pub check_jobs: usize,
    pub revisions: u32,
    pub concern_limit: u32,
    pub agent_timeout: Duration,
    pub check_timeout: Duration,
    pub capacity_wait: Duration,
    pub parallel: Parallel,
    pub lookahead: bool,
    /// `None` goes by the plan's format.
    pub step: Option<bool>,
    pub budget: Option<f64>,
    pub token_budget: Option<u64>,
    pub final_review: bool,
    pub test_first: bool,
    pub literal_first: bool,
    pub notify: Option<String>,
    pub worktrees: Option<String>,
    /// Whether steps are kept from writing to the user's checkout, where the machine allows that.
    pub confine: bool,
    pub launchers: Launchers,
    /// What the repository's own files would have run, copied or set. Anyone can write those files.
    pub from_repository: Vec<Approvable>,
    /// The repository's own settings for each agent CLI.
    pub agent_settings: Vec<(Program, ProjectSettings)>,
    launcher_approvables: Vec<Approvable>,
    roles: BTreeMap<Role, String>,
    agents: BTreeMap<String, AgentTable>,
}

impl Config {
    pub fn new(user: ConfigFile, repository: ConfigFile, flags: &Choices) -> Self {
        let from_repository = repository.approvables();
        let file = repository.over(user);
        Self {
            launchers: Launchers::new(&file),
            launcher_approvables: file.launcher_approvables(),
            // A flag speaks for all the roles that it names, whatever the files give to single ones.
            roles: (file.roles.into_iter())
                .filter(|(role, _)| if role.reviews() { flags.reviewer.is_none() } else { flags.agent.is_none() })
                .collect(),
            agent: flags.agent.clone().or(file.agent),
            reviewer: flags.reviewer.clone().or(file.reviewer),
            model: flags.model.clone(),
            permissions: flags.permissions.or(file.permissions.map(toml::Spanned::into_inner)).unwrap_or_default(),
            permit: (flags.permit.clone().or(file.permit.map(toml::Spanned::into_inner)).into_iter().flatten())
                .map(Reason::from)
                .collect(),
            check: file.check.map(|commands| commands.0),
            setup: file.setup.map(|commands| commands.0),
            keep: file.keep.map(file::texts),
            copy: file.copy.map(file::texts).unwrap_or_default(),
            allow: file.allow.map(file::texts).unwrap_or_default(),
            strict_scope: file.scope == Some(ScopeMode::Strict),
            jobs: flags.jobs.or(file.jobs).map_or(4, usize::from),
            check_jobs: file.check_jobs.map_or(1, usize::from),
            revisions: file.revisions.unwrap_or(3),
            concern_limit: file.concern_limit.unwrap_or(5),
            agent_timeout: file.agent_timeout.map_or(Duration::from_secs(30 * 60), |time| time.0),
            check_timeout: file.check_timeout.map_or(Duration::from_secs(15 * 60), |time| time.0),
            capacity_wait: file.capacity_wait.map_or(Duration::from_secs(15), |time| time.0),
            parallel: flags.parallel.unwrap_or_default(),
            lookahead: flags.lookahead.unwrap_or(false),
            step: flags.step.or(file.step),
            budget: flags.budget,
            token_budget: flags.token_budget,
            final_review: file.final_review.unwrap_or(false),
            test_first: file.test_first.unwrap_or(true),
            literal_first: file.literal_first.unwrap_or(true),
            notify: file.notify.map(|command| command.0),
            worktrees: file.worktrees,
            confine: file.confine.is_none_or(toml::Spanned::into_inner),
            from_repository,
            agent_settings: Vec::new(),
            agents: file.agents,
        }
    }

    pub fn settings_for(&self, program: &Program) -> Box<ProjectSettings> {
        let found = self.agent_settings.iter().find(|(other, _)| other == program);
        found.map(|(_, settings)| Box::new(settings.clone())).unwrap_or_default()
    }

    /// Whether tasks run strictly one at a time, with a confirmation after each.
    pub fn is_stepwise(&self, format: Format) -> bool {
        self.step.unwrap_or(format == Format::Saved)
    }

    /// What the repository's file would have run or copied, and what of that kind the user's own adds.
    pub fn approvables(&self) -> impl Iterator<Item = Approvable> {
        (self.from_repository.iter().chain(&self.launcher_approvables).cloned())
            .chain(self.copy.iter().map(|path| Approvable::new(CommandUse::Copy, path)))
            .chain(self.notify.iter().map(|command| Approvable::new(CommandUse::Notify, command)))
    }
}

/// Something that will run, or be copied, once the user has approved it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Approvable {
    pub usage: CommandUse,
    pub text: String,
}

impl Approvable {
    pub fn new(usage: CommandUse, text: impl Into<String>) -> Self {
        Self { usage, text: text.into() }
    }

    pub fn argv(usage: CommandUse, argv: &[String]) -> Self {
        Self::new(usage, shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| format!("{argv:?}")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandUse {
    Agent,
    /// A repository's setting for an agent CLI, such as its gateway.
    Settings,
    Launcher,
    Copy,
    Setup,
    Check,
    /// A project's usual command, which agents may run.
    Allowed,
    Notify,
}

impl CommandUse {
    /// Whether an agent in edit mode may run such a command.
    pub fn is_for_agents(self) -> bool {
        matches!(self, Self::Check | Self::Allowed)
    }
}

impl fmt::Display for CommandUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Agent => "agent",
            Self::Settings => "settings",
            Self::Launcher => "launcher",
            Self::Copy => "copy",
            Self::Setup => "setup",
            Self::Check => "check",
            Self::Allowed => "may run",
            Self::Notify => "notify",
        })
    }
}
