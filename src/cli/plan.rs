//! `git sdd plan`: from a goal or a specification to a plan that `run` can read.

use std::path::PathBuf;

use super::Exit;
use super::commit_checker::until_signal;
use super::read_only_agents::ReadOnlyAgentFlags;
use crate::agent::Role;
use crate::agent::brief::Planning;
use crate::error::Result;
use crate::git::Repo;
use crate::ops::plan::{PlanRequest, SavedPlan};
use crate::view;
use crate::view::text::sanitize;

/// Write a plan for a goal, or for a specification in a file
///
/// Read-only explorers study the repository side by side, and one planner writes the plan. Nothing
/// runs until you have read it and typed `git sdd run`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git sdd plan \"Let users sign in with a passkey\" -o \
                  docs/plans/passkeys.md\n  git sdd plan --revise docs/plans/passkeys.md \"Keep \
                  passwords working too\""
)]
pub(super) struct PlanArgs {
    /// What is to be built, or a file that says so
    #[arg(required = true, value_name = "GOAL|FILE")]
    goal: Vec<String>,
    /// Change this plan as GOAL says, in place of writing a new one
    #[arg(long, value_name = "PLAN")]
    revise: Option<PathBuf>,
    /// Where to write it; default: the revised plan, or a new file in docs/plans
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite that file if it exists
    #[arg(short, long)]
    force: bool,
    /// Print the plan's path and its tasks as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    agents: ReadOnlyAgentFlags,
}

pub(super) fn execute(args: PlanArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let request = PlanRequest::new(
        &repo,
        &args.goal.join(" "),
        args.revise,
        args.output,
        args.force,
    )?;
    let path = request.display_path();
    let agents = args.agents.prepare(repo, Role::Planner)?;
    let report_progress = |line: &str| view::print_stderr(&sanitize(line));
    until_signal(&agents.cancel, async {
        // A plan that exists already holds what explorers would find.
        let mut findings = Vec::new();
        if let (None, Ok(explorer)) = (&request.earlier, agents.label(Role::Explorer)) {
            report_progress(&format!("Exploring the repository ({explorer})"));
            findings = agents.research(&request.goal).await?;
        }
        report_progress(&format!(
            "Writing the plan ({})",
            agents.label(Role::Planner)?
        ));
        let refused = |why: &str| report_progress(&format!("The planner is asked again: {why}"));
        let planning = Planning {
            goal: &request.goal,
            earlier: request.earlier.as_deref(),
            findings: &findings,
            checks: &agents.project_checks()?,
        };
        let drafted = agents.draft(&planning, &path, &refused).await?;
        let SavedPlan { plan, replaced } = request.save(&agents.context.repo, drafted)?;
        if let Some(replaced) = replaced {
            report_progress(&format!(
                "The plan as it was is kept as {}",
                replaced.display()
            ));
        }
        let show = if args.json {
            view::planned_json
        } else {
            view::planned
        };
        view::print_stdout(&show(&plan, &path, agents.usage()));
        Ok(Exit::Done)
    })
}
