//! The work behind the commands other than `run`, and the helpers that several of them share. Facts
//! about checkpoints are read from git where possible, so these commands also work in a clone.

pub mod bisect;
pub mod clean;
pub mod commit_checker;
pub mod doctor;
pub mod init;
mod losses;
pub mod merge;
pub mod next;
pub mod outline;
pub mod plan;
pub mod pr;
mod project_check;
pub mod read_only_agents;
mod replay;
pub mod revert;
pub mod submit;
pub mod verify;
pub mod writeback;

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::plan::Check;
use crate::plan::commands::directory_of;
use crate::results::TestChange;
use crate::run::{CheckResult, Commit, RunState, Trailers, list_tests};
use crate::store::{RunStore, branch};

const RED_BRANCH_HINT: &str = "Nothing has changed. `git sdd bisect -- CMD` names the task; \
                               --force takes the branch as it is.";

/// The plan's commits on the run branch, oldest first.
fn run_branch_commits(repo: &Repo, state: &RunState) -> Result<Vec<Commit>> {
    branch::plan_commits(repo, state, &state.tip)
}

/// Moves the run branch to a commit that was made on its tip.
fn append(repo: &Repo, store: &mut RunStore, commit: &Commit) -> Result<()> {
    if !branch::advance(repo, &store.state, &commit.rev)? {
        return Err(
            Error::failure(format!("{} has moved meanwhile", store.state.name.branch()))
                .hint("Try again."),
        );
    }
    store.landed(commit.clone())?;
    store.sync()
}

/// The paths that decide which projects a commit works in: the paths that it changes, those that
/// its task owns, and the directories that its checks enter.
fn commit_paths(repo: &Repo, state: &RunState, commit: &Commit) -> Result<Vec<String>> {
    let mut paths = repo.changed_paths(&commit.parent, &commit.rev)?;
    if let Some(task) = commit.trailers.task().and_then(|id| state.index_of(id)) {
        paths.extend_from_slice(&state.task_spec(task).scope.patterns);
    }
    let (checks, _) = commit.trailers.checks();
    paths.extend(
        checks
            .iter()
            .filter_map(Check::shell_command)
            .filter_map(directory_of),
    );
    Ok(paths)
}

/// The [`commit_paths`] of all of the run's commits, sorted.
fn run_paths(repo: &Repo, state: &RunState) -> Result<Vec<String>> {
    let mut paths = BTreeSet::new();
    for commit in run_branch_commits(repo, state)? {
        paths.extend(commit_paths(repo, state, &commit)?);
    }
    Ok(Vec::from_iter(paths))
}

/// Whether the plan has the task end on a failing test.
fn ends_red(trailers: &Trailers) -> bool {
    let is_waived = matches!(trailers, Trailers::Task(checkpoint) if !checkpoint.waived.is_empty());
    trailers
        .checks()
        .1
        .iter()
        .any(|check| matches!(check, Check::Fails { .. }))
        || !is_waived && trailers.tests().total(TestChange::Failing) > 0
}

/// Whether the command fails on the run branch with no per-test results, so that to run it again
/// shows nothing.
fn is_blind(state: &RunState, check: &Check) -> bool {
    state.red.contains(check) && !state.tests.has_results(check)
}

fn ensure_begun(state: &RunState) -> Result<()> {
    if state.begun {
        return Ok(());
    }
    Err(
        Error::usage(format!("the run `{}` has not begun", state.name))
            .hint(format!("Start it with `git sdd run --run {}`.", state.name)),
    )
}

/// Refuses to merge or push a run that has not begun. Without `force`, it also refuses a run that
/// has turned the project check red.
fn ensure_deliverable(repo: &Repo, state: &RunState, force: bool) -> Result<()> {
    ensure_begun(state)?;
    let mut red = state.turned_red();
    if force || red.is_empty() {
        return Ok(());
    }
    // A clone has no record of the checks at the start. But a check that is red on the first
    // checkpoint was red before, unless the plan intends the failure or the user has waived it.
    if let Some(Commit {
        trailers: trailers @ Trailers::Task(first),
        ..
    }) = run_branch_commits(repo, state)?.first()
        && !ends_red(trailers)
        && first.waived.is_empty()
    {
        red.retain(|check| !first.red.contains(check) || state.tests.has_results(check));
    }
    let Some(check) = red.first() else {
        return Ok(());
    };
    let tests = list_tests(state.tests.left_failing(), 3);
    let which = if state.tests.has_results(check) {
        format!(", in {tests}")
    } else {
        String::new()
    };
    Err(Error::failure(format!(
        "the run has turned the project check red: `{check}` fails on {}{which}",
        state.name.branch()
    ))
    .hint(RED_BRANCH_HINT))
}

/// The results that are failures.
pub fn failures(results: &[CheckResult]) -> impl Iterator<Item = &CheckResult> {
    results.iter().filter(|result| result.end.is_failure())
}
