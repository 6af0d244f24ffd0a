//! `git sdd diff`: a task's own change, an attempt's, or what changed between two attempts.

use std::str::FromStr;

use super::flags::WhichRun;
use super::{Exit, show};
use crate::error::{Error, Result};
use crate::git::{FilePatch, Repo};
use crate::run::RunState;
use crate::run::job::Work;
use crate::store::view_run;
use crate::view::{self, steps, words};

/// Show a task's own change
///
/// That is its checkpoint, or else its work so far, with the edits that its agent is making now.
/// Sent to a pipe or a file, it is a patch for `git apply`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd diff 3 --attempt 1..2")]
pub(super) struct DiffArgs {
    /// The task's id
    task: String,
    /// The change that attempt N left, or what changed from attempt N to attempt M
    #[arg(long, value_name = "N|N..M")]
    attempt: Option<AttemptRange>,
    /// Only the files, and how much each changed
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    which: WhichRun,
}

#[derive(Clone, Copy)]
enum AttemptRange {
    One(u32),
    Between(u32, u32),
}

impl FromStr for AttemptRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| {
            text.parse()
                .map_err(|_| "give an attempt's number, as in 2, or two, as in 1..2")
        };
        match text.split_once("..") {
            Some((from, to)) => Ok(Self::Between(number(from)?, number(to)?)),
            None => number(text).map(Self::One),
        }
    }
}

pub(super) fn execute(args: DiffArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let (_, state) = view_run(&repo, args.which.name())?;
    let task = state.find(&args.task)?;
    let files = match args.attempt {
        None => show::files(&repo, &state, task)?.ok_or_else(|| {
            Error::usage(format!(
                "task {} has no change: nothing has run for it here",
                state.task_spec(task).id
            ))
            .hint("`git sdd status` shows which tasks have one.")
        })?,
        Some(AttemptRange::One(number)) => {
            let work = attempt(&state, task, number)?;
            repo.patches(&work.base, &work.rev)?
        }
        Some(AttemptRange::Between(from, to)) => between(
            &repo,
            attempt(&state, task, from)?,
            attempt(&state, task, to)?,
        )?,
    };
    if files.is_empty() {
        view::print_stderr("No file differs.");
    } else if args.stat {
        view::page(&repo, &view::stat(&files));
    } else if view::is_piped() {
        files.iter().for_each(|file| view::pipe(&file.text));
    } else {
        view::page(&repo, &view::diff(&files));
    }
    Ok(Exit::Done)
}

fn attempt(state: &RunState, task: usize, wanted: u32) -> Result<&Work> {
    let mut known = Vec::new();
    for (number, work) in steps::snapshots(state, task) {
        if number == wanted {
            return Ok(work);
        }
        known.push(number);
    }
    known.dedup();
    let id = &state.task_spec(task).id;
    Err(
        Error::usage(format!("task {id} has no attempt {wanted} with a change")).hint(
            match known[..] {
                [] => "Attempts are kept in the repository that ran them, until `git sdd clean`."
                    .to_owned(),
                _ => format!("It has {}.", words::list(known.iter().rev())),
            },
        ),
    )
}

/// The difference between two attempts. Other tasks may have landed in between, so only the files
/// that one of the attempts changed are included.
fn between(repo: &Repo, from: &Work, to: &Work) -> Result<Vec<FilePatch>> {
    let mut files = repo.patches(&from.rev, &to.rev)?;
    files.retain(|file| {
        file.paths()
            .any(|path| from.paths.contains(path) || to.paths.contains(path))
    });
    Ok(files)
}
