//! `git sdd show`: show one task with its verdicts and evidence.

use super::flags::WhichRun;
use super::{Exit, status};
use crate::error::Result;
use crate::git::{FilePatch, Repo};
use crate::run::RunState;
use crate::store::edits_so_far;
use crate::view::{self, ObservedRun, TaskDetails, steps};

/// Show a task: its scope, files, checks, verdicts, attempts and cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd show 3")]
pub(super) struct ShowArgs {
    /// The task's id
    task: String,
    #[command(flatten)]
    which: WhichRun,
}

pub(super) fn execute(args: ShowArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let ObservedRun { state, live, .. } = status::read(&repo, args.which.name())?;
    let task = state.find(&args.task)?;
    let files = &files(&repo, &state, task)?.unwrap_or_default();
    view::page(
        &repo,
        &view::show(&TaskDetails {
            state: &state,
            task,
            live,
            files,
        }),
    );
    Ok(Exit::Done)
}

/// The files that the task has changed, with the edits that its agent is making now. `None` if the
/// task has not begun.
pub(super) fn files(repo: &Repo, state: &RunState, task: usize) -> Result<Option<Vec<FilePatch>>> {
    match edits_so_far(repo, state, task)? {
        Some((base, now)) => repo.patches(&base, &now).map(Some),
        None => saved_files(repo, state, task),
    }
}

/// As [`files`], as of the task's last snapshot.
pub(super) fn saved_files(
    repo: &Repo,
    state: &RunState,
    task: usize,
) -> Result<Option<Vec<FilePatch>>> {
    match steps::change(state, task) {
        Some((from, to)) => repo.patches(from, to).map(Some),
        None => Ok(state.tasks[task].is_active().then(Vec::new)),
    }
}
