//! What is done with a run's checkpoints once they have landed: merging, searching, checking again,
//! undoing and clearing away. It goes by git wherever git knows, so it also works in a clone.

mod bisect;
mod clean;
mod commit_checker;
pub mod doctor;
pub mod init;
mod losses;
mod merge;
pub mod next;
mod plan;
mod pr;
mod project_check;
mod read_only_agents;
mod replay;
mod revert;
pub mod submit;
mod verify;
mod writeback;

use std::collections::BTreeSet;

pub use bisect::{BisectPoint, BisectResult, BisectVerdict, bisect};
pub use clean::{Leftovers, SizedDir};
pub use commit_checker::{CheckedCommit, CommitChecker};
pub use merge::{Merged, merge};
pub use plan::PlanRequest;
pub use pr::{PullRequestOutcome, PullRequestPlan};
pub use read_only_agents::{Drafted, ReadOnlyAgents};
pub use revert::{Cause, Refusal, Reverted, revert};
pub use verify::verify;
pub use writeback::Book;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::plan::Check;
use crate::plan::commands::directory_of;
use crate::run::{Commit, RunState, Trailers, name_tasks as tasks};
use crate::store::{RunStore, branch};

/// The plan's commits on the run branch, oldest first.
fn commits(repo: &Repo, state: &RunState) -> Result<Vec<Commit>> {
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

/// The paths whose projects a commit works in: those it changes, its task owns, or its checks
/// enter.
fn paths(repo: &Repo, state: &RunState, commit: &Commit) -> Result<Vec<String>> {
    let task = commit.trailers.task().and_then(|id| state.index_of(id));
    let owned = task
        .into_iter()
        .flat_map(|task| state.task_spec(task).scope.patterns.clone());
    let entered = commit
        .trailers
        .checks()
        .0
        .iter()
        .filter_map(Check::shell_command)
        .filter_map(directory_of);
    Ok(repo
        .changed_paths(&commit.parent, &commit.rev)?
        .into_iter()
        .chain(owned)
        .chain(entered)
        .collect())
}

/// The same for the run as a whole.
fn run_paths(repo: &Repo, state: &RunState) -> Result<Vec<String>> {
    let each: Vec<_> = commits(repo, state)?
        .iter()
        .map(|commit| paths(repo, state, commit))
        .collect::<Result<_>>()?;
    Ok(BTreeSet::from_iter(each.concat()).into_iter().collect())
}

/// Whether the plan has the task end on a failing test.
fn ends_red(stamp: &Trailers) -> bool {
    stamp
        .checks()
        .1
        .iter()
        .any(|check| matches!(check, Check::Fails { .. }))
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

/// Refuses a run that has nothing to hand on, or, without `force`, that has turned the project
/// check red.
fn ensure_presentable(repo: &Repo, state: &RunState, force: bool) -> Result<()> {
    ensure_begun(state)?;
    let mut red = state.turned_red();
    if force || red.is_empty() {
        return Ok(());
    }
    // A clone has no record of the start. But without the plan's or the user's leave, a check is
    // red on the first checkpoint only if it was red before.
    if let Some(Commit {
        trailers: stamp @ Trailers::Task(first),
        ..
    }) = commits(repo, state)?.first()
        && !ends_red(stamp)
        && first.waived.is_empty()
    {
        red.retain(|check| !first.red.contains(check));
    }
    let Some(check) = red.first() else {
        return Ok(());
    };
    Err(Error::failure(format!(
        "the run has turned the project check red: `{check}` fails on {}",
        state.name.branch()
    ))
    .hint(
        "Nothing has changed. `git sdd bisect -- CMD` names the task; --force takes the branch as \
         it is.",
    ))
}
