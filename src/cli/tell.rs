//! `git sdd tell`: send a note to one task.

use std::time::Duration;

use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::process::wait_until;
use crate::run::{Steering, UserNote};
use crate::store::view_live_run;
use crate::view;

/// How long to wait for a live controller to take the note. One that is busy takes it later.
const PATIENCE: Duration = Duration::from_secs(5);

/// Send a note to a task's agent and reviewers
///
/// A call at work is ended, and the task goes on from its files with the note. That uses no
/// revision, and disturbs no other task. A task that has not begun gets the note when it does. The
/// note also binds later tasks, and is kept in the task's commit.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd tell 3 -m \"Use the existing retry helper\"")]
pub(super) struct TellArgs {
    /// The task's id
    task: String,
    /// The note
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// Keep the note out of other tasks, commits, reports and pull requests
    #[arg(long)]
    private: bool,
    #[command(flatten)]
    which: WhichRun,
}

pub(super) fn execute(args: TellArgs) -> Result<Exit> {
    refuse_agents()?;
    let (files, state) = view_live_run(&Repo::discover()?, args.which.name())?;
    let task = state.find(&args.task)?;
    state.ensure_steerable(task)?;
    if args.message.trim().is_empty() {
        return Err(Error::usage("the note is empty").hint("Say what you want after -m."));
    }
    if files.plan().is_none() {
        return Err(Error::usage(format!(
            "the run `{}` has not been taken up in this clone",
            state.name
        ))
        .hint("Start it with `git sdd run --detach`, and then send the note."));
    }
    let note = UserNote {
        question: None,
        text: files.mask(&state, args.message.trim())?,
        is_private: args.private,
    };
    let id = &state.task_spec(task).id;
    let request = files.leave_request(id, Steering::Tell(note.clone()))?;
    wait_until(PATIENCE, Duration::from_millis(10), || {
        !files.is_waiting(&request) || !files.is_live()
    });
    view::print_stdout(&view::told(&files.read()?, id, &note, files.is_live()));
    Ok(Exit::Done)
}
