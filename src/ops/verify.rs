//! The work of `git sdd verify`: runs the checks that each checkpoint's trailers name, and ignores
//! any cached result.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::commit_checker::{CheckedCommit, CommitChecker};
use super::{run_branch_commits, run_paths};
use crate::error::Result;
use crate::plan::Check;
use crate::results::TestChange;
use crate::run::judge::Expectations;
use crate::run::{CheckEnd, CheckResult, Commit, Trailers, list_tests};

/// Checks `jobs` commits at a time, and calls `on_checked` for each of them in the branch's order.
/// The user has just typed the `further` commands, so they need no approval.
pub async fn verify(
    checker: &CommitChecker<'_>,
    further: &[Check],
    jobs: usize,
    on_checked: &dyn Fn(&CheckedCommit),
) -> Result<Vec<CheckedCommit>> {
    let mut commits = run_branch_commits(checker.repo(), checker.state)?;
    commits.retain(|commit| commit.trailers != Trailers::Bookkeeping);
    let requests: Vec<_> = commits
        .iter()
        .map(|commit| checker.request(commit))
        .collect::<Result<_>>()?;
    checker.ensure_approved(&requests)?;
    let all_paths = if further.is_empty() {
        Vec::new()
    } else {
        run_paths(checker.repo(), checker.state)?
    };
    let checking = commits
        .iter()
        .zip(&requests)
        .map(async |(commit, request)| {
            let known = checker.state.tests.listed_at(&commit.rev.commit);
            let mut checked = checker
                .recheck(commit, request, known.clone(), None)
                .await?;
            checked.differences = checked
                .results
                .iter()
                .flat_map(|result| differences(commit, result))
                .collect();
            let due = further
                .iter()
                .filter(|check| !request.checks.contains(check))
                .cloned()
                .collect();
            let expected = Expectations {
                known,
                ..Expectations::default()
            };
            let results = checker
                .run(request.at, &all_paths, due, Some(expected))
                .await?;
            checked
                .results
                .extend(results.into_iter().filter(|it| further.contains(&it.check)));
            Ok(checked)
        });
    stream::iter(checking)
        .buffered(jobs)
        .inspect_ok(on_checked)
        .try_collect()
        .await
}

/// What `result` shows that the trailers of `commit` do not say, apart from failures.
fn differences(commit: &Commit, result: &CheckResult) -> Vec<String> {
    let check = &result.check;
    let said = commit.trailers.tests().counts_of(check);
    let Some(said) = said.filter(|_| result.end != CheckEnd::Unjudged && !result.is_fault()) else {
        return Vec::new();
    };
    let now = result.tests.unwrap_or_default();
    let mended = result.changes.get(TestChange::Mended);
    let fewer = (now.ran() < said.ran())
        .then(|| format!("`{check}` has {now}, and the commit says {said}"));
    let passing = (!mended.is_empty()).then(|| {
        format!(
            "`{check}` passes what is listed as failing: {}",
            list_tests(mended, 10)
        )
    });
    fewer.into_iter().chain(passing).collect()
}
