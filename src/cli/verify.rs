//! `git sdd verify`: run each checkpoint's checks again.

use std::num::NonZeroUsize;

use super::Exit;
use super::commit_checker::{context, with_checker, with_users_files};
use super::flags::WhichRun;
use crate::distinct::distinct;
use crate::error::Result;
use crate::git::Repo;
use crate::ops::verify::verify;
use crate::plan::Check;
use crate::store::view_run;
use crate::view;

/// Run each checkpoint's checks again
///
/// The checks are those that the commit's own trailers name. They run in clean worktrees, and no
/// earlier result counts. It exits 1 if the tests differ from what the trailers say, or if a
/// command without per-test results fails that they do not list as red.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd verify --jobs 4")]
pub(super) struct VerifyArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Also run this command on every checkpoint; may be repeated
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    check: Vec<String>,
    /// How many checkpoints to check at once; default: `check_jobs`, as suites may share ports
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Approve the commands that the commits name
    #[arg(short, long)]
    yes: bool,
}

pub(super) fn execute(args: VerifyArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let (_, state) = view_run(&repo, args.which.name())?;
    let further = args
        .check
        .iter()
        .map(|command| with_users_files(&repo, &state, command).map(Check::command));
    let further = distinct(further.collect::<Result<Vec<_>>>()?);
    let context = context(repo, &state)?;
    let jobs = args.jobs.map_or(context.config.check_jobs, usize::from);
    with_checker(&context, &state, args.yes, async |checker| {
        let all = verify(checker, &further, jobs, &|checked| {
            view::print_stdout(&view::checked(checked))
        })
        .await?;
        view::print_stdout(&view::verified(&state, &all));
        Ok(Exit::failure_unless(
            all.iter().all(|commit| commit.holds()),
        ))
    })
}
