//! The flags that several commands share.

use std::num::NonZeroUsize;

use crate::agent::{Permissions, cli};
use crate::config::{FlagSettings, Permit};
use crate::plan::Parallel;

#[derive(clap::Args, Default)]
pub(super) struct WhichRun {
    /// The run; default: the latest
    #[arg(long, value_name = "NAME")]
    pub run: Option<String>,
}

impl WhichRun {
    pub fn name(&self) -> Option<&str> {
        self.run.as_deref()
    }
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Agents")]
pub(super) struct AgentFlags {
    #[arg(long, value_name = "NAME", help = format!("{}, literal, or a name under [agents]", cli::names(", ")))]
    pub agent: Option<String>,
    /// The agent that reviews, or `none`
    #[arg(long, value_name = "NAME")]
    pub reviewer: Option<String>,
    /// One model for every task, in place of a model for each tier; reviewers keep theirs
    #[arg(long)]
    pub model: Option<String>,
    /// What the agent may do
    #[arg(long, value_name = "MODE")]
    pub permissions: Option<Permissions>,
    /// Let agents run the plan's steps of these kinds, which are otherwise left to you
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub permit: Option<Vec<Permit>>,
    /// Start no new work once the run has cost this much
    #[arg(long, value_name = "USD", value_parser = parse_dollars, conflicts_with = "token_budget")]
    pub budget: Option<f64>,
    /// The same in tokens, for an agent that reports no cost
    #[arg(long, value_name = "TOKENS")]
    pub token_budget: Option<u64>,
}

impl AgentFlags {
    pub fn choices(self) -> FlagSettings {
        let Self {
            agent,
            reviewer,
            model,
            permissions,
            permit,
            budget,
            token_budget,
        } = self;
        FlagSettings {
            agent,
            reviewer,
            model,
            permissions,
            permit,
            budget,
            token_budget,
            ..FlagSettings::default()
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Order")]
pub(super) struct OrderFlags {
    /// How many tasks may be at work at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Which tasks may run side by side
    #[arg(long, value_name = "MODE")]
    parallel: Option<Parallel>,
    /// Start each task on its predecessor's work while that is still checked and reviewed
    #[arg(long, overrides_with = "no_lookahead")]
    lookahead: bool,
    /// Turn --lookahead off again
    #[arg(long)]
    no_lookahead: bool,
    /// One task at a time, with a confirmation after each checkpoint
    #[arg(long, overrides_with = "no_step")]
    step: bool,
    /// Ask for no confirmation between tasks, also in a saved plan
    #[arg(long)]
    no_step: bool,
}

impl OrderFlags {
    pub fn choices(self, agents: AgentFlags) -> FlagSettings {
        let switch = |on: bool, off: bool| (on || off).then_some(on);
        FlagSettings {
            jobs: self.jobs,
            parallel: self.parallel,
            lookahead: switch(self.lookahead, self.no_lookahead),
            step: switch(self.step, self.no_step),
            ..agents.choices()
        }
    }
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Unattended")]
pub(super) struct UnattendedFlags {
    /// Once it is approved, go on in the background; `git sdd watch` follows it
    #[arg(short, long)]
    pub detach: bool,
    /// Answer questions of this kind in advance, once for each task; may be repeated
    #[arg(long = "answer", value_name = "KIND=OPTION", value_parser = parse_answer, value_delimiter = ',')]
    pub answers: Vec<(String, String)>,
}

fn parse_answer(text: &str) -> Result<(String, String), &'static str> {
    let (kind, option) = text
        .split_once('=')
        .ok_or("expected KIND=OPTION, such as revisions=skip")?;
    Ok((kind.trim().to_owned(), option.trim().to_owned()))
}

fn parse_dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount >= 0.0)
        .ok_or("expected an amount in dollars, such as 5 or 0.50")
}
