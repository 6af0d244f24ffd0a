//! Running each checkpoint's checks again, as its own trailers name them. No earlier result counts.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::commit_checker::{CheckedCommit, CommitChecker};
use super::commits;
use crate::error::Result;
use crate::run::{RunState, Trailers};

/// Checks `jobs` commits at a time. `tell` hears of each in the branch's order.
pub async fn verify(
    bench: &CommitChecker<'_>,
    state: &RunState,
    jobs: usize,
    tell: &dyn Fn(&CheckedCommit),
) -> Result<Vec<CheckedCommit>> {
    let mut commits = commits(bench.repo(), state)?;
    commits.retain(|commit| commit.trailers != Trailers::Books);
    let trials: Vec<_> = commits.iter().map(|commit| bench.trial(state, commit)).collect::<Result<_>>()?;
    bench.admit(state, &trials)?;
    let checking = commits.iter().zip(&trials).map(async |(commit, trial)| {
        Ok(CheckedCommit { commit: commit.clone(), results: bench.check(state, trial).await? })
    });
    stream::iter(checking).buffered(jobs).inspect_ok(tell).try_collect().await
}
