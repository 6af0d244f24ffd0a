//! `git sdd revert`: undo a task.

use super::commit_checker::{context, with_checker};
use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::error::{ErrorKind, Result};
use crate::git::Repo;
use crate::ops::revert::{Reverted, revert};
use crate::store::{RunStore, ensure_plan_is_current, view_run};
use crate::view;

/// Undo a task with a checked commit on the run branch
///
/// It is refused if a later task needs this one: by the plan's word, by a conflict, or because a
/// check then fails. History is not rewritten, and `git sdd redo` brings the task back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd revert 3")]
pub(super) struct RevertArgs {
    /// The task's id
    task: String,
    #[command(flatten)]
    which: WhichRun,
    /// Approve the commands that checking the result would run
    #[arg(short, long)]
    yes: bool,
}

pub(super) fn execute(args: RevertArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    if args.which.name().is_none() {
        ensure_plan_is_current(&repo, &view_run(&repo, None)?.1)?;
    }
    let mut store = RunStore::open(&repo, args.which.name())?;
    let state = store.state.clone();
    let task = state.find(&args.task)?;
    with_checker(&context(repo, &state)?, &state, args.yes, async |checker| {
        Ok(match revert(checker, &mut store, task).await? {
            Reverted::By(commit) => {
                view::print_stdout(&view::reverted(&state, task, &commit));
                Exit::Done
            }
            Reverted::Refused(refusal) => {
                view::print_stderr(&view::revert_refused(&state, task, &refusal));
                Exit::With(ErrorKind::Failure)
            }
        })
    })
}
