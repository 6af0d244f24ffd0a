//! What the commands share that run checks on a run's commits: approval, and an orderly stop on a signal.

use tokio_util::sync::CancellationToken;

use super::{Exit, block_on, print_error, trust};
use crate::controller::{Signals, Workshop, read_config};
use crate::error::Result;
use crate::git::Repo;
use crate::ops::Bench;
use crate::run::State;

pub(super) fn workshop(repo: Repo, state: &State) -> Result<Workshop> {
    let config = read_config(&repo, &state.choices)?;
    Workshop::new(repo, config)
}

pub(super) fn with_bench(
    workshop: &Workshop,
    yes: bool,
    work: impl AsyncFnOnce(&Bench<'_>) -> Result<Exit>,
) -> Result<Exit> {
    let approve = |commands: &[_]| trust::require(&workshop.repo, commands, yes);
    let bench = Bench { workshop, approve: &approve, cancel: CancellationToken::new() };
    until_signal(&bench.cancel, work(&bench))
}

/// A signal cancels `work`, and is then the ending.
pub(super) fn until_signal(cancel: &CancellationToken, work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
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
