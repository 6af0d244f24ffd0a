//! `git sdd clean`: remove what a run has left.

use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::config::FlagSettings;
use crate::controller::{StepContext, read_config};
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ops::clean::Leftovers;
use crate::store::{kept_run, view_run};
use crate::view;

/// Remove a run's branches, refs and records, and the worktrees that are not in use
///
/// It refuses to drop checkpoints that are not merged, commits of yours, or unfinished work. A
/// branch that is checked out always stays, and so does everything on a remote.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd clean --run auth --dry-run")]
pub(super) struct CleanArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Show what would go, and remove nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Also drop what is not merged, and unfinished work
    #[arg(short, long)]
    force: bool,
}

pub(super) fn execute(args: CleanArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let config = read_config(&repo, &FlagSettings::default())?;
    let context = StepContext::new(repo, config)?;
    let StepContext { repo, pool, .. } = &context;
    let name = kept_run(repo, args.which.name())?;
    let read_run = || {
        name.as_ref()
            .map(|name| view_run(repo, Some(name.as_str())))
            .transpose()
    };
    let _lock = read_run()?
        .filter(|_| !args.dry_run)
        .map(|(records, _)| records.lock())
        .transpose()?;
    // The run is read again, because it could still change until the lock was taken.
    let run = read_run()?;
    let mut leftovers = Leftovers::find(repo, pool, run.as_ref())?;
    if !args.dry_run {
        if let Some((_, state)) = &run
            && !leftovers.losses.is_empty()
            && !args.force
        {
            let losses = view::text::join(&leftovers.losses, ", and ");
            let remedies = distinct(
                leftovers
                    .losses
                    .iter()
                    .map(|loss| format!("`{}`", loss.remedy(&state.name))),
            );
            return Err(
                Error::failure(format!("this would lose {losses}")).hint(format!(
                    "Nothing was removed. Keep it with {}, or drop it with --force.",
                    remedies.join(" and ")
                )),
            );
        }
        leftovers.remove(&context, run.as_ref(), args.force)?;
    }
    view::print_stdout(&view::cleaned(&leftovers, args.dry_run));
    Ok(Exit::Done)
}
