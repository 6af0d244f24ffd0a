//! The work of `git sdd verify`: runs the checks that each checkpoint's trailers name, and ignores
//! any cached result.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::commit_checker::{CheckedCommit, CommitChecker};
use super::run_branch_commits;
use crate::error::Result;
use crate::run::Trailers;

/// Checks `jobs` commits at a time, and calls `on_checked` for each of them in the branch's order.
pub async fn verify(
    checker: &CommitChecker<'_>,
    jobs: usize,
    on_checked: &dyn Fn(&CheckedCommit),
) -> Result<Vec<CheckedCommit>> {
    let mut commits = run_branch_commits(checker.repo(), checker.state)?;
    commits.retain(|commit| commit.trailers != Trailers::Books);
    let requests: Vec<_> = commits
        .iter()
        .map(|commit| checker.request(commit))
        .collect::<Result<_>>()?;
    checker.ensure_approved(&requests)?;
    let checking = commits
        .iter()
        .zip(&requests)
        .map(|(commit, request)| checker.recheck(commit, request));
    stream::iter(checking)
        .buffered(jobs)
        .inspect_ok(on_checked)
        .try_collect()
        .await
}
