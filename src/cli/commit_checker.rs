//! What the commands share that run checks on a run's commits: approval, and an orderly stop on a
//! signal.

use tokio_util::sync::CancellationToken;

use super::{Exit, block_on, print_error, trust};
use crate::controller::{Signals, StepContext, read_config};
use crate::error::Result;
use crate::git::Repo;
use crate::ops::CommitChecker;
use crate::run::RunState;

pub(super) fn context(repo: Repo, state: &RunState) -> Result<StepContext> {
    let config = read_config(&repo, &state.choices)?;
    StepContext::new(repo, config)
}

pub(super) fn with_bench(
    context: &StepContext,
    yes: bool,
    work: impl AsyncFnOnce(&CommitChecker<'_>) -> Result<Exit>,
) -> Result<Exit> {
    let approve = |commands: &[_]| trust::require(&context.repo, commands, yes);
    let bench = CommitChecker {
        context,
        approve: &approve,
        cancel: CancellationToken::new(),
    };
    until_signal(&bench.cancel, work(&bench))
}

/// A signal cancels `work`, and is then the ending.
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
                // Ctrl-C reaches our own git commands too. Their error says what was kept, and the signal is the ending.
                print_error(error);
                Ok(Exit::Interrupted(signal))
            }
        }
    })
}
