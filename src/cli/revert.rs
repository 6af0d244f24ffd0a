//! `git sdd revert`: undo a task.

use super::commit_checker::{with_bench, workshop};
use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::error::{Kind, Result};
use crate::git::Repo;
use crate::ops::{self, Reverted};
use crate::store::{Ledger, ensure_plan_is_current, view_run};
use crate::view;

/// Undo a task with a checked commit on the run branch
///
/// It is refused if a later task needs this one: by the plan's word, by a conflict, or because a check
/// then fails. History is not rewritten, and `git sdd redo` brings the task back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd revert 3")]
pub(super) struct Args {
    /// The task's id
    task: String,
    #[command(flatten)]
    which: WhichRun,
    /// Approve the commands that checking the result would run
    #[arg(short, long)]
    yes: bool,
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    if args.which.name().is_none() {
        ensure_plan_is_current(&repo, &view_run(&repo, None)?.1)?;
    }
    let mut ledger = Ledger::open(&repo, args.which.name())?;
    let task = ledger.state.find(&args.task)?;
    with_bench(&workshop(repo, &ledger.state)?, args.yes, async |bench| {
        Ok(match ops::revert(bench, &mut ledger, task).await? {
            Reverted::By(commit) => {
                view::say(&view::reverted(&ledger.state, task, &commit));
                Exit::Done
            }
            Reverted::Refused(refusal) => {
                view::narrate(&view::revert_refused(&ledger.state, task, &refusal));
                Exit::With(Kind::Failure)
            }
        })
    })
}
