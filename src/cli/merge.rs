//! `git sdd merge`: bring a run's checkpoints to the branch that it started from.

use super::commit_checker::{context, with_checker};
use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::controller::StepContext;
use crate::error::Result;
use crate::git::Repo;
use crate::store::RunStore;
use crate::{ops, view};

/// Bring the checkpoints to the starting branch
///
/// The branch is fast-forwarded. If it has moved, each checkpoint is first replayed on it and
/// checked again. No uncommitted or ignored file is lost, and a merge that is refused changes
/// nothing.
#[derive(clap::Args, Default)]
#[command(after_help = "Example:\n  git sdd merge --run auth")]
pub(super) struct MergeArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Merge into this branch, in place of the one that the run started from
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Merge although checks fail, on the run branch or after replaying
    #[arg(short, long)]
    force: bool,
    /// Approve the commands that checking again would run
    #[arg(short, long)]
    yes: bool,
}

impl MergeArgs {
    /// The arguments for the `--merge` flag of `run` and `do`.
    pub fn approving(yes: bool) -> Self {
        Self {
            yes,
            ..Self::default()
        }
    }
}

pub(super) fn execute(args: MergeArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let mut store = RunStore::open_kept(&repo, args.which.name())?;
    let exit = merge(
        &context(repo, &store.state)?,
        &mut store,
        &args,
        view::print_stdout,
    )?;
    if exit == Exit::Done {
        view::print_stdout(&view::next_steps(&store.state));
    }
    Ok(exit)
}

pub(super) fn merge(
    context: &StepContext,
    store: &mut RunStore,
    args: &MergeArgs,
    show: impl Fn(&str),
) -> Result<Exit> {
    with_checker(context, &store.state.clone(), args.yes, async |checker| {
        let on_checked = |checked: &_| view::print_stderr(&view::checked(checked));
        let merged = ops::merge::merge(
            checker,
            store,
            args.into.as_deref(),
            args.force,
            &on_checked,
        )
        .await?;
        show(&view::merged(&store.state, &merged));
        Ok(Exit::Done)
    })
}
