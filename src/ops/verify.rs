//! Running each checkpoint's checks again, as its own trailers name them. No earlier result counts.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::commit_checker::{Bench, Checked};
use super::commits;
use crate::error::Result;
use crate::run::{Stamp, State};

/// Checks `jobs` commits at a time. `tell` hears of each in the branch's order.
pub async fn verify(bench: &Bench<'_>, state: &State, jobs: usize, tell: &dyn Fn(&Checked)) -> Result<Vec<Checked>> {
    let mut commits = commits(bench.repo(), state)?;
    commits.retain(|commit| commit.stamp != Stamp::Books);
    let trials: Vec<_> = commits.iter().map(|commit| bench.trial(state, commit)).collect::<Result<_>>()?;
    bench.admit(state, &trials)?;
    let checking = commits
        .iter()
        .zip(&trials)
        .map(async |(commit, trial)| Ok(Checked { commit: commit.clone(), results: bench.check(state, trial).await? }));
    stream::iter(checking).buffered(jobs).inspect_ok(tell).try_collect().await
}
