//! `git sdd pr`: push the run branch and open a pull request.

use super::commit_checker::context;
use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::controller::StepContext;
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::ops::pr::{PullRequestOutcome, PullRequestPlan};
use crate::store::RunStore;
use crate::{view, worker};

/// Push the run branch and open a pull request
///
/// It asks before it pushes, and never forces. The pull request is opened through `gh`, with the
/// run's summary as its body. Without `gh`, the branch is pushed and the body is printed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd pr --draft")]
pub(super) struct PrArgs {
    #[command(flatten)]
    which: WhichRun,
    /// The branch that is to get it; default: the one that the run started from
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Open it as a draft
    #[arg(long)]
    draft: bool,
    /// Go on although the run has turned the project check red, or is built on a commit that you
    /// dropped
    #[arg(short, long)]
    force: bool,
    /// Confirm the push
    #[arg(short, long)]
    yes: bool,
}

pub(super) fn execute(args: PrArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let mut store = RunStore::open_kept(&repo, args.which.name())?;
    // Making the context also sets `check_timeout` as the time limit for git and `gh`.
    let StepContext { repo, config, .. } = context(repo, &store.state)?;
    let proposal = PullRequestPlan::new(&repo, &store.state, args.base.as_deref(), args.force)?;
    view::print_stderr(&view::proposal(&store.state, &proposal));
    if !args.yes && !view::confirm("Push it?") {
        return Err(Error::new(
            ErrorKind::NeedsPerson,
            "nothing was pushed: that needs your confirmation",
        )
        .hint("To give it, run this again with --yes."));
    }
    proposal.push(&repo, &mut store)?;
    let title = view::pull_request_title(&store.state);
    let body = view::pull_request_body(&store.state);
    let mut opened = proposal.open(&repo, &store.state, &title, &body, args.draft)?;
    if let PullRequestOutcome::At(output) | PullRequestOutcome::Refused(output) = &mut opened {
        *output = worker::mask_secrets_in(repo.location(), &config.copy, std::mem::take(output))?;
    }
    view::print_stderr(&view::pushed(&store.state, &proposal, &opened));
    view::print_stdout(&view::text::sanitize(match &opened {
        PullRequestOutcome::At(address) => address,
        _ => &body,
    }));
    Ok(Exit::failure_unless(!matches!(
        opened,
        PullRequestOutcome::Refused(_)
    )))
}
