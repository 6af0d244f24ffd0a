//! Which agent, and which of its models, serves in each role.

use std::collections::BTreeMap;

use super::Config;
use super::file::ModelKey;
use crate::agent::{Program, Role};
use crate::error::{Error, Result};
use crate::plan::Tier;

const LITERAL: &str = "literal";
const NONE: &str = "none";

const ROLES: [Role; 7] = [
    Role::Implementer,
    Role::SpecReviewer,
    Role::QualityReviewer,
    Role::Explorer,
    Role::Simplifier,
    Role::FinalReviewer,
    Role::Planner,
];

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub name: String,
    pub program: Program,
    models: BTreeMap<ModelKey, String>,
}

impl Agent {
    pub fn model(&self, role: Role, tier: Tier) -> Option<String> {
        let configured = self.models.get(&ModelKey::Role(role)).or(self.models.get(&ModelKey::Tier(tier)));
        configured.cloned().or(self.program.default_model(tier).map(str::to_owned))
    }

    /// Its name and its model, for people: "claude sonnet".
    pub fn label(&self, role: Role, tier: Tier) -> String {
        self.model(role, tier).map_or_else(|| self.name.clone(), |model| format!("{} {model}", self.name))
    }
}

/// A role with no agent is not filled: nobody reviews, or nobody explores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Team {
    agents: BTreeMap<Role, Agent>,
    /// The implementer is `literal`, which is no program and fills no other role.
    pub literal: bool,
    /// A reviewer is wanted and cannot be started, so whoever did the task gives the verdicts.
    pub self_review: bool,
}

impl Team {
    /// `installed` says whether a program can be started.
    pub fn new(config: &Config, installed: &dyn Fn(&str) -> bool) -> Result<Self> {
        // What is installed behind a launcher shows only when it is started there.
        let can_start = |program: &str| config.launchers.agents.is_some() || installed(program);
        let usual = || Program::first_installed(installed).or_else(|| Program::first_installed(&can_start));
        Self::cast(config, &|| usual().map(str::to_owned), &can_start)
    }

    /// For a command that needs no implementer: a role whose agent cannot be started stays empty.
    pub fn available(config: &Config, installed: &dyn Fn(&str) -> bool) -> Result<Self> {
        let usual = Program::first_installed(installed).unwrap_or(Program::BUILT_IN[0].0);
        let mut agents = Self::cast(config, &|| Some(usual.to_owned()), &|_| true)?.agents;
        agents.retain(|role, _| !role.writes());
        let can_start = |agent: &Agent| config.launchers.agents.is_some() || installed(agent.program.executable());
        let (agents, absent): (BTreeMap<_, _>, _) = agents.into_iter().partition(|(_, agent)| can_start(agent));
        let self_review = absent.contains_key(&Role::SpecReviewer) || absent.contains_key(&Role::QualityReviewer);
        Ok(Self { agents, literal: false, self_review })
    }

    /// `usual` names the agent for a role that the configuration leaves open.
    fn cast(config: &Config, usual: &dyn Fn() -> Option<String>, installed: &dyn Fn(&str) -> bool) -> Result<Self> {
        let named = config.roles.get(&Role::Implementer).or(config.agent.as_ref()).cloned();
        let implementer = named.or_else(usual).ok_or_else(|| {
            Error::usage("no agent: none of claude, codex and gemini is installed, and no other is configured").hint(
                "Install one of them, or name any command under [agents] in .sdd.toml. \
                 `git sdd demo` needs none.",
            )
        })?;
        let literal = implementer == LITERAL;
        let general = config.agent.clone().or(Some(implementer.clone())).filter(|name| name != LITERAL);
        let reviewer = config.reviewer.clone().or(general.clone()).or_else(usual).ok_or_else(|| {
            Error::usage("no reviewer: `literal` uses no model, so it cannot review")
                .hint("Name one with --reviewer, or pass --reviewer none.")
        })?;

        let mut agents = BTreeMap::new();
        for role in ROLES {
            let name = match (role, config.roles.get(&role)) {
                (Role::Implementer, _) => Some(&implementer).filter(|_| !literal),
                (_, Some(name)) => Some(name),
                _ if role.reviews() => Some(&reviewer),
                _ => general.as_ref(),
            };
            if let Some(name) = name.filter(|name| *name != NONE || role == Role::Implementer) {
                agents.insert(role, agent(config, name, role, installed)?);
            }
        }
        Ok(Self { agents, literal, self_review: false })
    }

    pub fn agent(&self, role: Role) -> Option<&Agent> {
        self.agents.get(&role)
    }

    /// Each agent once.
    pub fn members(&self) -> Vec<&Agent> {
        let by_name: BTreeMap<_, _> = self.agents.values().map(|agent| (&agent.name, agent)).collect();
        by_name.into_values().collect()
    }

    /// A budget that cannot be measured would be no limit at all.
    pub fn check_budget(&self, config: &Config) -> Result<()> {
        for Agent { name, program, .. } in self.members() {
            if config.budget.is_some() && !program.reports_cost() {
                let cure = if program.reports_tokens() { "Use --token-budget instead." } else { "Leave out --budget." };
                return Err(Error::usage(format!("--budget cannot be kept: {name} reports no cost")).hint(cure));
            }
            if config.token_budget.is_some() && !program.reports_tokens() {
                return Err(Error::usage(format!("--token-budget cannot be kept: {name} reports no tokens"))
                    .hint("Leave out --token-budget."));
            }
        }
        Ok(())
    }
}

fn agent(config: &Config, name: &str, role: Role, installed: &dyn Fn(&str) -> bool) -> Result<Agent> {
    if name == LITERAL {
        return Err(Error::usage(format!("`literal` uses no model, so it cannot be the {role}"))
            .hint("Name another agent, or `none`."));
    }
    let table = config.agents.get(name).cloned().unwrap_or_default();
    let built_in = || Program::BUILT_IN.into_iter().find(|(known, _)| *known == name).map(|(_, program)| program);
    let program = table.command.map(|argv| Program::Custom(argv.0)).or_else(built_in).ok_or_else(|| {
        Error::usage(format!("unknown agent `{name}`"))
            .hint(format!("Use claude, codex, gemini or literal, or give it a `command` under [agents.{name}]."))
    })?;
    if !installed(program.executable()) {
        return Err(Error::usage(format!("the agent `{name}` cannot start: `{}` was not found", program.executable()))
            .hint("Install it and put it on PATH, or choose another with --agent or --reviewer."));
    }
    let mut models = table.models;
    if let Some(model) = config.model.as_ref().filter(|_| !role.reviews()) {
        models.insert(ModelKey::Role(role), model.clone());
    }
    Ok(Agent { name: name.to_owned(), program, models })
}
