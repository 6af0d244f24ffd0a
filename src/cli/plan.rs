//! `git sdd plan`: from a goal or a specification to a plan that `run` can read.

use std::path::PathBuf;

use super::commit_checker::until_signal;
use super::{Exit, read_only_agents};
use crate::agent::Role;
use crate::error::Result;
use crate::git::Repo;
use crate::ops::PlanRequest;
use crate::view::{self, text::clean};

/// Write a plan for a goal, or for a specification in a file
///
/// Read-only explorers study the repository side by side, and one planner writes the plan. Nothing runs
/// until you have read it and typed `git sdd run`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd plan \"Let users sign in with a passkey\" -o docs/plans/passkeys.md")]
pub(super) struct Args {
    /// What is to be built, or a file that says so
    #[arg(required = true, value_name = "GOAL|FILE")]
    goal: Vec<String>,
    /// Where to write it; default: a new file in docs/plans
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite that file if it exists
    #[arg(short, long)]
    force: bool,
    /// Print the plan's path and its tasks as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    panel: read_only_agents::Flags,
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    let repo = Repo::discover()?;
    let commission = PlanRequest::new(&repo, &args.goal.join(" "), args.output, args.force)?;
    let panel = args.panel.convene(repo, Role::Planner)?;
    let tell = |line: &str| view::narrate(&clean(line));
    until_signal(&panel.cancel, async {
        if let Ok(explorer) = panel.label(Role::Explorer) {
            tell(&format!("Exploring the repository ({explorer})"));
        }
        let findings = panel.research(&commission.goal).await?;
        tell(&format!("Writing the plan ({})", panel.label(Role::Planner)?));
        let refused = |why: &str| tell(&format!("The planner is asked again: {why}"));
        let drafted = panel.draft(&commission.goal, &findings, &commission.shown(), &refused).await?;
        let plan = commission.deliver(&panel.context.repo, drafted)?;
        let show = if args.json { view::planned_json } else { view::planned };
        view::say(&show(&plan, &commission.shown(), panel.usage()));
        Ok(Exit::Done)
    })
}
