//! Approval and signal handling for the commands that run checks on a run's commits.

use tokio_util::sync::CancellationToken;

use super::{Exit, block_on, print_error, trust};
use crate::controller::{Signals, StepContext, read_config};
use crate::error::Result;
use crate::git::Repo;
use crate::ops::commit_checker::CommitChecker;
use crate::plan::Tree;
use crate::run::RunState;
use crate::worker::redirect;

/// A step context with the settings that the run remembers.
pub(super) fn context(repo: Repo, state: &RunState) -> Result<StepContext> {
    let config = read_config(&repo, &state.choices)?;
    StepContext::new(repo, config)
}

pub(super) fn with_checker(
    context: &StepContext,
    state: &RunState,
    yes: bool,
    work: impl AsyncFnOnce(&CommitChecker<'_>) -> Result<Exit>,
) -> Result<Exit> {
    let approve = |commands: &[_]| trust::require(&context.repo, commands, yes);
    let checker = CommitChecker {
        context,
        state,
        approve: &approve,
        cancel: CancellationToken::new(),
    };
    until_signal(&checker.cancel, work(&checker))
}

/// Runs `work` to its end. A signal cancels it, and then decides the exit code.
pub(super) fn until_signal(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<Exit>>,
) -> Result<Exit> {
    block_on(async {
        let mut signals = Signals::listen()?;
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            signal = signals.next() => {
                cancel.cancel();
                // A second signal does not wait for the steps to end.
                tokio::select! {
                    _ = work => {}
                    _ = signals.next() => {}
                }
                Ok(Exit::Interrupted(signal))
            }
            exit = &mut work => {
                let Err(error) = exit else { return exit };
                let Some(signal) = signals.just_sent().await else { return Err(error) };
                // Ctrl-C also reaches the git commands that this process runs. Their error is
                // printed, because it says what was kept, but the signal decides the exit code.
                print_error(error);
                Ok(Exit::Interrupted(signal))
            }
        }
    })
}

/// Keeps the command's absolute paths to uncommitted files pointing into the user's checkout. Other
/// paths into the checkout are redirected to the slot, but a file that was written for this search
/// is in no checkpoint.
pub(super) fn with_users_files(repo: &Repo, state: &RunState, command: &str) -> Result<String> {
    let top = &repo.location().top;
    let trees = [repo.tree_files(&state.base)?, repo.tree_files(&state.tip)?];
    let is_uncommitted =
        |path: &str| !trees.iter().any(|tree| tree.exists(path)) && !repo.would_ignore(path);
    Ok(redirect::pin_to_checkout(top, command, |path| {
        top.join(path).is_file() && path.to_str().is_some_and(is_uncommitted)
    }))
}
