//! The settings of a run. Flags override the repository's `.sdd.toml`, which overrides the user's
//! own file, which overrides the defaults. docs/configuration.md describes every key. Nothing here
//! reads a file.

mod approvable;
mod choices;
mod file;
mod launchers;
mod team;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;
use std::time::Duration;

pub use approvable::{Approvable, CommandUse};
pub use choices::{FlagSettings, Permit};
use file::{AgentTable, ScopeMode};
pub use file::{ConfigFile, ConfigOwner};
pub use launchers::{Launcher, Launchers};
pub use team::{Agent, Team};

use crate::agent::{BuiltInCli, Permissions, Program, ProjectSettings, Proposal, Role};
use crate::distinct::distinct;
use crate::plan::{Format, Parallel, WithheldReason};

/// The repository's configuration file, at the top of the checkout.
pub const FILE_NAME: &str = ".sdd.toml";

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub agent: Option<String>,
    pub reviewer: Option<String>,
    /// The model from `--model`. It applies to every tier, and to every role except the reviewers.
    pub model: Option<String>,
    pub permissions: Permissions,
    /// The kinds of withheld step that agents may run after all.
    pub permit: Vec<WithheldReason>,
    /// `None` here, in `setup` or in `keep` means that the value is detected from the project's
    /// manifests.
    pub check: Option<Vec<String>>,
    pub setup: Option<Vec<String>>,
    pub keep: Option<Vec<String>>,
    pub copy: Vec<String>,
    /// Globs of the JUnit XML files that a check writes.
    pub junit: Vec<String>,
    pub allow: Vec<String>,
    pub strict_scope: bool,
    pub jobs: usize,
    pub check_jobs: usize,
    pub revisions: u32,
    pub concern_limit: u32,
    pub agent_timeout: Duration,
    pub silence_timeout: Duration,
    pub check_timeout: Duration,
    pub capacity_wait: Duration,
    pub parallel: Parallel,
    pub lookahead: bool,
    /// `None` lets the plan's format decide. See [`Self::is_stepwise`].
    pub step: Option<bool>,
    pub budget: Option<f64>,
    pub token_budget: Option<u64>,
    pub final_review: bool,
    pub test_first: bool,
    pub literal_first: bool,
    /// The kinds of question under `[answers]`, each with its option. Neither has been validated.
    pub answers: Vec<(String, String)>,
    pub notify: Option<String>,
    pub worktrees: Option<String>,
    /// Whether steps are kept from writing to the user's checkout, where the machine allows that.
    pub confine: bool,
    pub launchers: Launchers,
    /// What the repository's own files ask to run, copy or set. Anyone can write those files, so
    /// these need approval.
    pub repository_approvables: Vec<Approvable>,
    /// The repository's own settings for each agent CLI.
    pub agent_settings: BTreeMap<BuiltInCli, ProjectSettings>,
    /// What the two files together ask to run or copy.
    merged_approvables: Vec<Approvable>,
    /// What the files say of `check`, `setup` and `copy`, which no proposal overrides.
    own: OwnCommands,
    roles: BTreeMap<Role, String>,
    agents: BTreeMap<String, AgentTable>,
}

#[derive(Clone, Debug, PartialEq)]
struct OwnCommands {
    has_check: bool,
    setup: Vec<String>,
    copy: Vec<String>,
}

impl Config {
    pub fn new(user: ConfigFile, repository: ConfigFile, flags: &FlagSettings) -> Self {
        let from_repository = repository.approvables();
        let file = repository.over(user);
        let merged_approvables = file.approvables();
        let launchers = Launchers::new(&file);
        let copy = file.copy.map(values::glob_patterns).unwrap_or_default();
        Self {
            own: OwnCommands {
                has_check: file.check.is_some(),
                setup: file.setup.iter().flat_map(|it| it.0.clone()).collect(),
                copy: copy.clone(),
            },
            launchers,
            merged_approvables,
            // `--reviewer` overrides what the files say under [roles] for every role that reviews,
            // and `--agent` does the same for the other roles.
            roles: (file.roles.into_iter())
                .filter(|(role, _)| {
                    if role.reviews() {
                        flags.reviewer.is_none()
                    } else {
                        flags.agent.is_none()
                    }
                })
                .collect(),
            agent: flags.agent.clone().or(file.agent),
            reviewer: flags.reviewer.clone().or(file.reviewer),
            model: flags.model.clone(),
            permissions: flags
                .permissions
                .or(file.permissions.map(toml::Spanned::into_inner))
                .unwrap_or_default(),
            permit: (flags
                .permit
                .clone()
                .or(file.permit.map(toml::Spanned::into_inner))
                .into_iter()
                .flatten())
            .map(WithheldReason::from)
            .collect(),
            check: file.check.map(|commands| commands.0),
            setup: file.setup.map(|commands| commands.0),
            keep: file.keep.map(values::glob_patterns),
            junit: file.junit.map(values::glob_patterns).unwrap_or_default(),
            copy,
            allow: file.allow.map(values::glob_patterns).unwrap_or_default(),
            strict_scope: file.scope == Some(ScopeMode::Strict),
            jobs: flags.jobs.or(file.jobs).map_or(4, usize::from),
            check_jobs: file.check_jobs.map_or(1, usize::from),
            revisions: file.revisions.unwrap_or(3),
            concern_limit: file.concern_limit.unwrap_or(5),
            agent_timeout: file
                .agent_timeout
                .map_or(Duration::from_mins(30), |time| time.0),
            silence_timeout: file
                .silence_timeout
                .map_or(Duration::from_mins(10), |time| time.0),
            check_timeout: file
                .check_timeout
                .map_or(Duration::from_mins(15), |time| time.0),
            capacity_wait: file
                .capacity_wait
                .map_or(Duration::from_secs(15), |time| time.0),
            parallel: flags.parallel.unwrap_or_default(),
            lookahead: flags.lookahead.unwrap_or(false),
            step: flags.step.or(file.step),
            budget: flags.budget,
            token_budget: flags.token_budget,
            final_review: file.final_review.unwrap_or(false),
            test_first: file.test_first.unwrap_or(true),
            literal_first: file.literal_first.unwrap_or(true),
            answers: file
                .answers
                .into_iter()
                .flat_map(toml::Spanned::into_inner)
                .collect(),
            notify: file.notify.map(|command| command.0),
            worktrees: file.worktrees,
            confine: file.confine.is_none_or(toml::Spanned::into_inner),
            repository_approvables: from_repository,
            agent_settings: BTreeMap::new(),
            agents: file.agents,
        }
    }

    /// Whether a configuration file has the key `check`.
    pub fn sets_check(&self) -> bool {
        self.own.has_check
    }

    /// Adds `proposal` to what the files say. A `check` of the user's own sets all of it
    /// aside.
    pub fn adopt(&mut self, proposal: &Proposal) {
        if !self.own.has_check {
            self.check = Some(proposal.check.clone());
            self.copy = distinct([&self.own.copy[..], &proposal.copy].concat());
            self.setup = Some(distinct([&self.own.setup[..], &proposal.setup].concat()));
        }
    }

    /// Adds files to `copy` that the repository asks for in another place.
    pub fn also_copy(&mut self, mut paths: Vec<String>) {
        paths.retain(|path| !self.own.copy.contains(path));
        self.repository_approvables.extend(
            paths
                .iter()
                .map(|path| Approvable::new(CommandUse::Copy, path)),
        );
        self.own.copy.extend_from_slice(&paths);
        self.copy.extend(paths);
    }

    /// The repository's own settings for `program`. A custom command has none.
    pub fn settings_for(&self, program: &Program) -> Box<ProjectSettings> {
        Box::new(
            program
                .cli()
                .and_then(|cli| self.agent_settings.get(&cli))
                .cloned()
                .unwrap_or_default(),
        )
    }

    /// Whether tasks run strictly one at a time, with a confirmation after each.
    pub fn is_stepwise(&self, format: Format) -> bool {
        self.step.unwrap_or(format == Format::Saved)
    }

    /// Everything in `repository_approvables`, and also the launchers, copied files and notify
    /// command from the user's own file or from a proposal.
    pub fn approvables(&self) -> impl Iterator<Item = Approvable> {
        let own = self.merged_approvables.iter().filter(|it| {
            matches!(
                it.usage,
                CommandUse::Launcher | CommandUse::Copy | CommandUse::Notify
            )
        });
        let proposed = self
            .copy
            .iter()
            .filter(|path| !self.own.copy.contains(path));
        let proposed = proposed.map(|path| Approvable::new(CommandUse::Copy, path));
        self.repository_approvables
            .iter()
            .chain(own)
            .cloned()
            .chain(proposed)
    }
}
