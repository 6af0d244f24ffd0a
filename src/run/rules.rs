//! The settings that `decide` goes by. They are fixed while a controller runs, and never stored.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::agent::Role;
use crate::config::{Config, Team};
use crate::plan::{Check, Format, Parallel};
use crate::run::job::{CheckEnd, CheckResult};

#[derive(Clone, Debug)]
pub struct Rules {
    pub jobs: usize,
    pub check_jobs: usize,
    pub revisions: u32,
    /// Zero is no limit.
    pub concern_limit: u32,
    pub strict_scope: bool,
    pub literal: bool,
    pub literal_first: bool,
    pub reviewers: Reviewers,
    pub explorer: bool,
    pub simplifier: bool,
    pub final_review: bool,
    pub test_first: bool,
    pub lookahead: bool,
    pub infer: bool,
    pub step: bool,
    pub budget: Option<f64>,
    pub token_budget: Option<u64>,
    pub capacity_wait: Duration,
    pub check_timeout: Duration,
    /// The repository has commit hooks.
    pub hooks: bool,
    /// The tasks that were asked for, by their place in the plan; `None` is all of them.
    pub only: Option<BTreeSet<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reviewers {
    /// The roles that an agent fills: both, one or none.
    Agents(Vec<Role>),
    /// Whoever did the task gives both verdicts.
    Person,
}

impl Rules {
    pub fn new(config: &Config, team: &Team, format: Format) -> Self {
        let filled = |role| team.agent(role).is_some();
        let step = config.is_stepwise(format);
        Self {
            jobs: if step { 1 } else { config.jobs },
            check_jobs: config.check_jobs,
            revisions: config.revisions,
            concern_limit: config.concern_limit,
            strict_scope: config.strict_scope,
            literal: team.literal,
            literal_first: config.literal_first,
            reviewers: match team.self_review {
                true => Reviewers::Person,
                false => Reviewers::Agents(super::REVIEWERS.into_iter().filter(|role| filled(*role)).collect()),
            },
            explorer: filled(Role::Explorer),
            simplifier: filled(Role::Simplifier),
            final_review: config.final_review && filled(Role::FinalReviewer),
            test_first: config.test_first,
            lookahead: config.lookahead && !step,
            infer: config.parallel == Parallel::Infer,
            step,
            budget: config.budget,
            token_budget: config.token_budget,
            capacity_wait: config.capacity_wait,
            check_timeout: config.check_timeout,
            hooks: false,
            only: None,
        }
    }

    pub fn wants(&self, task: usize) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&task))
    }

    /// Whether the check timed out sooner than it now would.
    pub(super) fn has_more_time_for(&self, result: &CheckResult) -> bool {
        let has_own_limit = matches!(result.check, Check::Command { timeout_seconds: Some(_), .. });
        result.end == CheckEnd::TimedOut
            && !has_own_limit
            && u128::from(result.millis) + 1 < self.check_timeout.as_millis()
    }

    pub(super) fn reviewing(&self) -> &[Role] {
        match &self.reviewers {
            Reviewers::Agents(roles) => roles,
            Reviewers::Person => &super::REVIEWERS,
        }
    }
}
