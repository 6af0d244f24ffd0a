//! What `decide` goes by beside the journal: the settings, what the command asks for, and what the
//! controller has seen in the repository. None of it is stored.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::{AdvanceAnswers, CheckEnd, CheckResult};
use crate::agent::Role;
use crate::config::{Config, Team};
use crate::error::{Error, Result};
use crate::id::ObjectId;
use crate::plan::{Check, Format, Parallel};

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
    /// An agent can propose commands, and the user has not set `check`.
    pub may_propose: bool,

    pub lookahead: bool,
    pub infer: bool,
    pub step: bool,
    pub budget: Option<f64>,
    pub token_budget: Option<u64>,
    pub advance_answers: AdvanceAnswers,
    pub capacity_wait: Duration,
    pub check_timeout: Duration,
    /// The repository has commit hooks.
    pub has_hooks: bool,
    /// The test files that call for a check, where none would run them.
    pub untested: Vec<String>,
    /// Whether `literal` can apply a task to a tree without doubt, for each pair that `decide` has
    /// asked about.
    pub spelled_out: HashMap<(usize, ObjectId), bool>,
    /// The indices of the tasks that were asked for; `None` is all of them.
    pub only: Option<BTreeSet<usize>>,
    /// A person is going to implement the task, so the run goes only as far as it can without an
    /// implementer.
    pub(super) is_for_person: bool,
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
                false => Reviewers::Agents(
                    super::REVIEWERS
                        .into_iter()
                        .filter(|role| filled(*role))
                        .collect(),
                ),
            },
            explorer: filled(Role::Explorer),
            simplifier: filled(Role::Simplifier),
            final_review: config.final_review && filled(Role::FinalReviewer),

            lookahead: config.lookahead && !step,
            infer: config.parallel == Parallel::Infer,
            step,
            budget: config.budget,
            token_budget: config.token_budget,
            capacity_wait: config.capacity_wait,
            check_timeout: config.check_timeout,
            advance_answers: AdvanceAnswers::default(),
            has_hooks: false,
            untested: Vec::new(),
            may_propose: filled(Role::Proposer) && !config.sets_check(),
            spelled_out: HashMap::new(),
            is_for_person: false,
            only: None,
        }
    }

    /// The configuration with an order of tasks that fits the plan's format and `--step`.
    pub fn fit_order(mut config: Config, format: Format) -> Result<Config> {
        if format == Format::Saved && (config.lookahead || config.parallel == Parallel::Infer) {
            return Err(
                Error::usage("a saved plan (Section 4) runs strictly in sequence")
                    .hint("Leave out --lookahead and --parallel infer."),
            );
        }
        if config.step == Some(true) {
            config.parallel = Parallel::Off;
        }
        Ok(config)
    }

    /// These rules, for a run that is only made ready for a person to do `task`, or that takes in
    /// their work.
    pub fn for_person(&self, task: Option<usize>) -> Self {
        Self {
            only: Some(BTreeSet::from_iter(task)),
            is_for_person: true,
            advance_answers: AdvanceAnswers::default(),
            ..self.clone()
        }
    }

    pub fn wants(&self, task: usize) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&task))
    }

    /// Whether the check timed out under a shorter limit than the one that holds now.
    pub(super) fn has_more_time_for(&self, result: &CheckResult) -> bool {
        let has_own_limit = matches!(
            result.check,
            Check::Command {
                timeout_seconds: Some(_),
                ..
            }
        );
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
