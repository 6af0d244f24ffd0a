//! `git sdd redo`: run one task again.

use super::flags::{AgentFlags, UnattendedFlags, WhichRun};
use super::launch::{Launch, Wanted};
use super::{Exit, refuse_agents};
use crate::controller::Session;
use crate::error::Result;
use crate::git::Repo;
use crate::store::{RunStore, Target, view_run};

/// Run a task again, on today's tip
///
/// It passes the same gates and lands as a further checkpoint; history is not rewritten. The agent
/// finds the task's earlier work in place. For a fresh start, `git sdd revert` the task first.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd redo 3 -m \"Use the existing retry helper\"")]
pub(super) struct RedoArgs {
    /// The task's id
    task: String,
    /// A note for the agent and the reviewers; it binds later tasks, and is kept in the commit
    #[arg(short, long, value_name = "NOTE")]
    message: Option<String>,
    #[command(flatten)]
    which: WhichRun,
    /// Approve the plan and its commands, if they have changed
    #[arg(short, long)]
    yes: bool,
    /// Print one event a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    pub(super) unattended: UnattendedFlags,
}

pub(super) fn execute(args: RedoArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let target = Target::of(&view_run(&repo, args.which.name())?.1);
    let session = || {
        Session::of_file(
            Repo::open(repo.location())?,
            target.clone(),
            args.agents.clone().choices(),
        )
    };

    // The task is reopened only if it could then run, so the agents and git's identity are checked
    // first.
    let mut preview = session()?;
    preview.resolve_team()?;
    repo.author()?;
    let id = preview
        .state()
        .task_spec(preview.state().find(&args.task)?)
        .id
        .to_string();
    let mut store = RunStore::open(&repo, Some(target.name.as_str()))?;
    // If the task was added to the plan since the last run, it has never run and there is nothing
    // to reopen.
    if let Ok(task) = store.state.find(&id)
        && let Some(decision) = store.state.reopening(task, args.message.as_deref())?
    {
        store.decide(task, decision)?;
    }
    store.sync()?;
    drop(store);
    Launch {
        yes: args.yes,
        json: args.json,
        wanted: Wanted::Tasks(vec![id]),
        unattended: args.unattended.clone(),
    }
    .run(session()?, None)
}
