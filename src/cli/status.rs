//! `git sdd status`: where a run stands.

use std::collections::HashMap;

use jiff::Timestamp;

use super::Exit;
use super::flags::WhichRun;
use crate::error::Result;
use crate::git::Repo;
use crate::store::{branch, run_names, view_run};
use crate::view::{self, Activities, ObservedRun};

/// Show where a run stands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd status --run auth")]
pub(super) struct StatusArgs {
    #[command(flatten)]
    which: WhichRun,
    /// List every run, the latest first
    #[arg(short, long, conflicts_with = "run")]
    all: bool,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn execute(args: StatusArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    view::print_stdout(&if args.all {
        let mut runs = Vec::new();
        for name in run_names(&repo)? {
            match read(&repo, Some(name.as_str())) {
                Ok(run) => runs.push(run),
                // One run that cannot be read must not hide the others.
                Err(error) => super::print_error(error),
            }
        }
        if args.json {
            view::runs_json(&runs)
        } else {
            view::runs(&runs)
        }
    } else {
        let run = read(&repo, args.which.name())?;
        if args.json {
            view::status_json(&run)
        } else {
            view::status(&run)
        }
    });
    Ok(Exit::Done)
}

/// Reads a run. Its time and its cost go past the last event, up to now or to when its controller was
/// killed.
pub(super) fn read(repo: &Repo, name: Option<&str>) -> Result<ObservedRun> {
    let (records, mut state) = view_run(repo, name)?;
    let live = records.is_live();
    let until = if live {
        Some(Timestamp::now())
    } else {
        records.last_alive()
    };
    if let Some(until) = until.filter(|until| state.ending.is_none() && *until > state.updated) {
        state.elapsed += until.duration_since(state.updated);
        state.updated = until;
    }
    let running = state.running.iter();
    let activities = Activities(
        running
            .map(|&step| (step, records.activity(step)))
            .collect(),
    );
    state.usage += activities.spent();
    let in_slots = if live {
        repo.slots_by_branch()
    } else {
        HashMap::new()
    };
    let worktree = |task: usize| {
        let by_hand = state.tasks[task]
            .manual
            .as_ref()
            .map(|it| it.dir.clone().into());
        Some((
            task,
            by_hand.or_else(|| in_slots.get(&state.task_branch(task)).cloned())?,
        ))
    };
    Ok(ObservedRun {
        worktrees: state.unsettled().filter_map(worktree).collect(),
        commits_behind: branch::commits_behind(repo, &state)?,
        activities,
        state,
        live,
    })
}
