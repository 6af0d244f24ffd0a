//! The work of `git sdd verify`: runs the checks that each checkpoint's trailers name, and ignores
//! any cached result.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::commit_checker::{CheckedCommit, CommitChecker};
use super::commits;
use crate::error::Result;
use crate::run::{RunState, Trailers};

/// Checks `jobs` commits at a time, and calls `on_checked` for each of them in the branch's order.
pub async fn verify(
    checker: &CommitChecker<'_>,
    state: &RunState,
    jobs: usize,
    on_checked: &dyn Fn(&CheckedCommit),
) -> Result<Vec<CheckedCommit>> {
    let mut commits = commits(checker.repo(), state)?;
    commits.retain(|commit| commit.trailers != Trailers::Books);
    let trials: Vec<_> = commits
        .iter()
        .map(|commit| checker.trial(state, commit))
        .collect::<Result<_>>()?;
    checker.admit(state, &trials)?;
    let checking = commits.iter().zip(&trials).map(async |(commit, trial)| {
        Ok(CheckedCommit {
            commit: commit.clone(),
            results: checker.check(state, trial).await?,
        })
    });
    stream::iter(checking)
        .buffered(jobs)
        .inspect_ok(on_checked)
        .try_collect()
        .await
}
