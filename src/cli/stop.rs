//! `git sdd stop`: end one task's step, or the whole run.

use std::time::Duration;

use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::process::wait_until;
use crate::run::{RunState, Steering};
use crate::store::{RunFiles, view_live_run};
use crate::view;

/// Longer than a worker may take to end its programs and save their work.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);

/// Stop one task, or the whole run
///
/// The work so far is kept. A stopped task is a question, and the other tasks go on. With no TASK,
/// the run ends as it does at Ctrl-C, and `git sdd run` resumes it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd stop 3")]
pub(super) struct StopArgs {
    /// The task's id
    task: Option<String>,
    #[command(flatten)]
    which: WhichRun,
}

pub(super) fn execute(args: StopArgs) -> Result<Exit> {
    refuse_agents()?;
    let (files, state) = view_live_run(&Repo::discover()?, args.which.name())?;
    let task = args.task.map(|name| state.find(&name)).transpose()?;
    task.map_or(Ok(()), |task| state.ensure_steerable(task))?;
    view::print_stdout(&match task {
        _ if !files.is_live() => view::nothing_to_stop(&state),
        Some(task) => stop_task(&files, &state, task)?,
        None => stop_run(&files)?,
    });
    Ok(Exit::Done)
}

fn stop_task(files: &RunFiles, state: &RunState, task: usize) -> Result<String> {
    let id = &state.task_spec(task).id;
    if let Some(worktree) = &state.tasks[task].manual {
        return Err(Error::usage(format!(
            "task {id} is being done by hand, in {}",
            worktree.dir
        ))
        .hint("No agent is at work on it."));
    }
    files.leave_request(id, Steering::Stop)?;
    let has_stopped = |state: RunState| {
        let task = state.index_of(id);
        task.is_none_or(|task| state.is_settled(task) || state.is_asked_about_stop(task))
    };
    wait_for(|| !files.is_live() || files.read().is_ok_and(has_stopped))?;
    Ok(view::stopped_task(&files.read()?, id))
}

fn stop_run(files: &RunFiles) -> Result<String> {
    files.ask_to_stop()?;
    wait_for(|| !files.is_live())?;
    Ok(view::summary(&files.read()?))
}

fn wait_for(has_stopped: impl FnMut() -> bool) -> Result<()> {
    if wait_until(PATIENCE, POLL, has_stopped) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TryLater, "the run has not taken the request yet").hint(
        "It may be suspended, or be waiting for an approval, a signature or a push at its terminal, and stops after that.",
    ))
}
