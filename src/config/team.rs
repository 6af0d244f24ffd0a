//! Which agent, and which of its models, serves in each role.

use std::collections::BTreeMap;

use super::Config;
use super::file::ModelKey;
use crate::agent::{BuiltInCli, Program, Role, cli};
use crate::error::{Error, Result};
use crate::id::AgentLabel;
use crate::plan::Tier;

const LITERAL: &str = "literal";
const NONE: &str = "none";

const ROLES: [Role; 9] = [
    Role::Implementer,
    Role::SpecReviewer,
    Role::QualityReviewer,
    Role::Explorer,
    Role::Simplifier,
    Role::FinalReviewer,
    Role::Planner,
    Role::Proposer,
    Role::Outliner,
];

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub name: String,
    pub program: Program,
    models: BTreeMap<ModelKey, String>,
}

impl Agent {
    /// A model that is configured for the role outranks one for the tier, which outranks the
    /// program's default.
    pub fn model(&self, role: Role, tier: Tier) -> Option<String> {
        let configured = self
            .models
            .get(&ModelKey::Role(role))
            .or(self.models.get(&ModelKey::Tier(tier)));
        configured
            .cloned()
            .or(self.program.default_model(tier).map(str::to_owned))
    }

    /// The agent's name together with the model that it uses for this role and tier.
    pub fn label(&self, role: Role, tier: Tier) -> AgentLabel {
        self.model(role, tier)
            .map_or_else(
                || self.name.clone(),
                |model| format!("{} {model}", self.name),
            )
            .into()
    }
}

/// The agent for each role. A role may have none, in which case nobody reviews, for example, or
/// nobody explores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Team {
    agents: BTreeMap<Role, Agent>,
    /// Whether the implementer is `literal`. That is not a program, so it has no entry in `agents`
    /// and fills no other role.
    pub literal: bool,
    /// Whether a reviewer is configured but cannot be started, so that whoever did the task gives
    /// the verdicts.
    pub self_review: bool,
}

impl Team {
    /// The team for a run. It is an error if the agent of any role cannot be started.
    pub fn new(config: &Config, is_installed: &dyn Fn(&str) -> bool) -> Result<Self> {
        // Whether a program is installed behind a launcher shows only when it is started there.
        let can_start = |program: &str| config.launchers.agents.is_some() || is_installed(program);
        let default_cli = || {
            BuiltInCli::first_installed(is_installed)
                .or_else(|| BuiltInCli::first_installed(&can_start))
        };
        Self::assign_roles(config, &default_cli, &can_start)
    }

    /// The team for a command that needs no implementer. It has only read-only roles, and a role
    /// whose agent cannot be started stays empty.
    pub fn without_implementer(
        config: &Config,
        is_installed: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let default_cli = BuiltInCli::first_installed(is_installed).unwrap_or_default();
        let mut agents = Self::assign_roles(config, &|| Some(default_cli), &|_| true)?.agents;
        agents.retain(|role, _| !role.writes());
        let (agents, absent): (BTreeMap<_, _>, _) = agents.into_iter().partition(|(_, agent)| {
            config.launchers.agents.is_some() || is_installed(agent.program.executable())
        });
        let self_review =
            absent.contains_key(&Role::SpecReviewer) || absent.contains_key(&Role::QualityReviewer);
        Ok(Self {
            agents,
            literal: false,
            self_review,
        })
    }

    /// `default_cli` gives the agent for the roles that the configuration leaves open.
    fn assign_roles(
        config: &Config,
        default_cli: &dyn Fn() -> Option<BuiltInCli>,
        is_installed: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let default_name = || Some(default_cli()?.name);
        let named = config
            .roles
            .get(&Role::Implementer)
            .or(config.agent.as_ref())
            .map(String::as_str);
        let implementer = named.or_else(default_name).ok_or_else(|| {
            let names = cli::names(" and ");
            Error::usage(format!(
                "no agent: none of {names} is installed, and no other is configured"
            ))
            .hint(
                "Install one of them, or name any command under [agents] in .sdd.toml. `git sdd \
                 demo` needs none.",
            )
        })?;
        let literal = implementer == LITERAL;
        let general = config
            .agent
            .as_deref()
            .or(Some(implementer))
            .filter(|name| *name != LITERAL);
        let reviewer = config
            .reviewer
            .as_deref()
            .or(general)
            .or_else(default_name)
            .ok_or_else(|| {
                Error::usage("no reviewer: `literal` uses no model, so it cannot review")
                    .hint("Name one with --reviewer, or pass --reviewer none.")
            })?;

        let mut agents = BTreeMap::new();
        for role in ROLES {
            let name = match (role, config.roles.get(&role)) {
                (Role::Implementer, _) => Some(implementer).filter(|_| !literal),
                (_, Some(name)) => Some(name.as_str()),
                _ if role.reviews() => Some(reviewer),
                _ => general,
            };
            if let Some(name) = name.filter(|name| *name != NONE || role == Role::Implementer) {
                agents.insert(role, resolve_agent(config, name, role, is_installed)?);
            }
        }
        Ok(Self {
            agents,
            literal,
            self_review: false,
        })
    }

    pub fn agent(&self, role: Role) -> Option<&Agent> {
        self.agents.get(&role)
    }

    /// The agents of all roles, without duplicates.
    pub fn members(&self) -> Vec<&Agent> {
        let by_name: BTreeMap<_, _> = self
            .agents
            .values()
            .map(|agent| (&agent.name, agent))
            .collect();
        by_name.into_values().collect()
    }

    /// Whether `cli` fills any role.
    pub fn uses(&self, cli: BuiltInCli) -> bool {
        self.agents
            .values()
            .any(|agent| agent.program.cli() == Some(cli))
    }

    /// Refuses a budget that some agent does not report its spending against, because that budget
    /// would limit nothing.
    pub fn check_budget(&self, config: &Config) -> Result<()> {
        for Agent { name, program, .. } in self.members() {
            if config.budget.is_some() && !program.reports_cost() {
                let hint = if program.reports_tokens() {
                    "Use --token-budget instead."
                } else {
                    "Leave out --budget."
                };
                return Err(Error::usage(format!(
                    "--budget cannot be kept: {name} reports no cost"
                ))
                .hint(hint));
            }
            if config.token_budget.is_some() && !program.reports_tokens() {
                return Err(Error::usage(format!(
                    "--token-budget cannot be kept: {name} reports no tokens"
                ))
                .hint("Leave out --token-budget."));
            }
        }
        Ok(())
    }
}

/// Looks up the agent called `name`. A `command` under `[agents]` outranks a built-in CLI of the
/// same name.
fn resolve_agent(
    config: &Config,
    name: &str,
    role: Role,
    is_installed: &dyn Fn(&str) -> bool,
) -> Result<Agent> {
    if name == LITERAL {
        return Err(Error::usage(format!(
            "`literal` uses no model, so it cannot be the {role}"
        ))
        .hint("Name another agent, or `none`."));
    }
    let table = config.agents.get(name).cloned().unwrap_or_default();
    let built_in = || BuiltInCli::named(name).map(Program::BuiltIn);
    let program = table
        .command
        .map(|argv| Program::Custom(argv.0))
        .or_else(built_in)
        .ok_or_else(|| {
            Error::usage(format!("unknown agent `{name}`")).hint(format!(
                "Use {} or literal, or give it a `command` under [agents.{name}].",
                cli::names(", ")
            ))
        })?;
    if !is_installed(program.executable()) {
        return Err(Error::usage(format!(
            "the agent `{name}` cannot start: `{}` was not found",
            program.executable()
        ))
        .hint("Install it and put it on PATH, or choose another with --agent or --reviewer."));
    }
    let mut models = table.models;
    if let Some(model) = config.model.as_ref().filter(|_| !role.reviews()) {
        models.insert(ModelKey::Role(role), model.clone());
    }
    Ok(Agent {
        name: name.to_owned(),
        program,
        models,
    })
}
