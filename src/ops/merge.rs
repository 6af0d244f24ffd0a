//! The work of `git sdd merge`: brings a run to its starting branch. Everything is first prepared
//! as commits that no ref points to. The starting branch is the first ref to move, so a merge that
//! is refused changes nothing.

use super::commit_checker::{CheckedCommit, CommitChecker};
use super::project_check::ProjectCheck;
use super::replay::Replay;
use super::writeback::{FileOutcome, Writeback};
use super::{RED_BRANCH_HINT, ensure_deliverable, failures, is_blind};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::id::Rev;
use crate::plan::Check;
use crate::run::{Commit, RunState, name_tasks};
use crate::store::{Comparison, RunCommits, RunStore, branch};
use crate::worker;

pub struct Merged {
    pub branch: String,
    pub tip: Rev,
    /// What the branch had of the run before the merge.
    pub comparison: Comparison,
    pub replayed: bool,
    /// Whether the branch is the one that is checked out here.
    pub is_here: bool,
    pub writebacks: Vec<FileOutcome>,
    /// The ref that keeps the old run branch, if that had commits of the user's which nothing else
    /// keeps.
    pub rescued: Option<String>,
    /// The commands of today's project check that fail with the run and without it.
    pub red_before: Vec<Check>,
    /// What went wrong in `git merge` after the branch had moved.
    pub warning: Option<String>,
}

/// How the run's commits get to the branch.
#[derive(Clone, Copy, PartialEq)]
enum MergeMethod {
    FastForward,
    /// The branch already contains the run branch, and may lack only the writeback commit.
    Contained,
    /// The commits are copied, and the run branch then moves to the copies.
    Replay,
    /// The commits are copied to a branch other than the starting one. The run branch stays on the
    /// commits that it was built on, because its later tasks and its own merge need them.
    ReplayAside,
}

/// Merges the run, and calls `on_checked` for each commit that is checked again.
pub async fn merge(
    checker: &CommitChecker<'_>,
    store: &mut RunStore,
    into: Option<&str>,
    force: bool,
    on_checked: &dyn Fn(&CheckedCommit),
) -> Result<Merged> {
    let repo = checker.repo();
    repo.undo_broken_fast_forward()?;
    let state = checker.state;
    ensure_deliverable(repo, state, force)?;
    let (branch, old) = destination(repo, state, into)?;
    let uncommitted = if is_here(repo, &branch)? {
        repo.uncommitted()?
    } else {
        Vec::new()
    };
    let run_commits = RunCommits::new(repo, state);
    let comparison = run_commits.compare(&state.tip, &old)?;
    // Recording the squashes only notes what has happened already, so it does no harm if the merge
    // is then refused.
    run_commits.record(&comparison.squashes)?;
    let method = merge_method(repo, state, &branch, &old, &comparison)?;
    if method == MergeMethod::Replay {
        branch::ensure_free(repo, &state.name.branch())?;
    }

    let mut rehearsal = store.rehearsal();
    let after = &mut rehearsal.state;
    let mut project = ProjectCheck::new(checker, &old);
    let replay = Replay {
        checker,
        branch: &branch,
        comparison: &comparison,
        force,
        on_checked,
    };
    match method {
        MergeMethod::FastForward if force => {}
        MergeMethod::FastForward => check_in_place(&replay, &old, &mut project).await?,
        MergeMethod::Contained => after.tip = old.clone(),
        MergeMethod::Replay | MergeMethod::ReplayAside => {
            after.tip = replay.run(&old, &mut project).await?
        }
    }
    let red_before = project.red_before();
    let replayed = matches!(method, MergeMethod::Replay | MergeMethod::ReplayAside);
    let new_base = replayed
        .then(|| base_after_replay(repo, state, &after.tip, &old))
        .transpose()?;
    let new_tip = after.tip.clone();
    let take_copies = |store: &mut RunStore| {
        let Some(base) = new_base.clone() else {
            return Ok(());
        };
        store.begin(base, state.from.clone())?;
        store.take_whole_history(repo, &new_tip)
    };
    take_copies(&mut rehearsal)?;
    let after = rehearsal.state;
    let writeback = Writeback::commit(repo, &after, &uncommitted)?;
    let tip = writeback.tip(&after).clone();
    let moves_run_branch = match method {
        MergeMethod::FastForward | MergeMethod::Contained => writeback.commit.is_some(),
        MergeMethod::Replay => true,
        MergeMethod::ReplayAside => false,
    };
    if moves_run_branch {
        branch::ensure_free(repo, &state.name.branch())?;
    }

    // The user may have switched branches while the checks ran.
    let is_here = is_here(repo, &branch)?;
    let warning = move_branch(repo, &branch, is_here, &old, &tip)?;
    let warning = worker::mask_secrets_in(repo.location(), &checker.context.config.copy, warning)?;
    let mut rescued = None;
    if moves_run_branch && method != MergeMethod::FastForward {
        rescued = run_commits
            .rescue(&[(state.name.branch(), state.tip.commit.clone())])?
            .pop();
        store.follow(&old)?;
    }
    if moves_run_branch && branch::advance(repo, state, &tip)? {
        move_task_branches(repo, state, &after)?;
        take_copies(store)?;
        // If the branch had all of the run and more, the journal does not know the commits in
        // between yet, and `reconcile` below finds them.
        if let Some(commit) = writeback.commit.clone()
            && commit.parent == store.state.tip
        {
            store.landed(commit)?;
        }
    }
    store.reconcile(repo)?;
    let (writebacks, written) = writeback.write(store)?;
    store.merged(branch.clone(), written)?;
    store.sync()?;
    Ok(Merged {
        branch,
        tip,
        comparison,
        replayed,
        is_here,
        writebacks,
        rescued,
        red_before,
        warning,
    })
}

fn merge_method(
    repo: &Repo,
    state: &RunState,
    branch: &str,
    old: &Rev,
    comparison: &Comparison,
) -> Result<MergeMethod> {
    Ok(
        if comparison.foreign.is_empty() && repo.is_ancestor(&old.commit, &state.tip.commit)? {
            MergeMethod::FastForward
        } else if repo.is_ancestor(&state.tip.commit, &old.commit)? {
            MergeMethod::Contained
        } else if state.from.as_deref() != Some(branch) && !comparison.left_out.is_empty() {
            MergeMethod::ReplayAside
        } else {
            MergeMethod::Replay
        },
    )
}

/// Moves `branch` from `old` to `new`. Returns a warning if something failed after the branch had
/// moved.
fn move_branch(
    repo: &Repo,
    branch: &str,
    is_here: bool,
    old: &Rev,
    new: &Rev,
) -> Result<Option<String>> {
    let name = format!("refs/heads/{branch}");
    if repo.resolve(&name)?.as_ref() == Some(old) {
        if new != old && is_here {
            return Ok(repo.fast_forward(old, new)?.warning);
        }
        if new == old || repo.swap_ref(&name, Some(&old.commit), &new.commit)? {
            return Ok(None);
        }
    }
    Err(Error::failure(format!("{branch} moved during the merge"))
        .hint("Run `git sdd merge` again."))
}

/// Checks a run before a fast-forward. It runs the checks of the checkpoints that the user has
/// rewritten, and those commands of today's project check that have no result for the tip.
async fn check_in_place(
    replay: &Replay<'_>,
    old: &Rev,
    project: &mut ProjectCheck<'_>,
) -> Result<()> {
    let Replay {
        checker,
        comparison,
        on_checked,
        ..
    } = *replay;
    let state = checker.state;
    let Some(last) = comparison.missing.last().map(|missing| &missing.commit) else {
        return Ok(());
    };
    // If no journal has recorded the commits, as in a clone, their trailers have to be trusted.
    let is_rewritten =
        |commit: &Commit| !state.made.is_empty() && !state.made.contains(&commit.rev.commit);
    let sdd_commits = || {
        comparison
            .missing
            .iter()
            .filter_map(|it| it.commit.sdd_commit.as_ref())
    };
    for commit in sdd_commits().filter(|it| is_rewritten(it)) {
        let request = checker.request(commit)?;
        checker.ensure_approved([&request])?;
        let checked = checker
            .recheck(
                commit,
                &request,
                state.tests.listed_at(&commit.rev.commit).left_by_tasks(),
                Some(old),
            )
            .await?;
        on_checked(&checked);
        if let Some(failure) = checked.unexpected_failures().next() {
            let message = format!(
                "{} does not hold as you have rewritten it",
                name_tasks(commit.trailers.task())
            );
            return Err(
                Error::failure(format!("{message}: {}", failure.summary())).hint(RED_BRANCH_HINT)
            );
        }
    }
    let is_as_checked = last
        .sdd_commit
        .as_ref()
        .is_some_and(|commit| commit.trailers.task().is_some());
    let is_judged = |check: &Check| {
        is_blind(state, check)
            || (is_as_checked && sdd_commits().any(|it| it.trailers.has_judged(check)))
    };
    let paths = checker.repo().changed_paths(old, &state.tip)?;
    let results = project.run(&state.tip, &paths, is_judged).await?;
    let Some(failure) = failures(&results).next() else {
        return Ok(());
    };
    let message = format!(
        "today's project check fails on {}: {}",
        state.name.branch(),
        failure.summary()
    );
    Err(
        Error::failure(format!("{message}\n{}", failure.evidence()).trim_end())
            .hint(RED_BRANCH_HINT),
    )
}

fn destination(repo: &Repo, state: &RunState, into: Option<&str>) -> Result<(String, Rev)> {
    let hint = "Name the branch that is to get the run: `git sdd merge --into BRANCH`.";
    let branch = into
        .map(str::to_owned)
        .or(state.from.clone())
        .or(repo.current_branch()?);
    let branch = branch.filter(|branch| !branch.starts_with("sdd/"));
    let branch = branch
        .ok_or_else(|| Error::usage("there is no starting branch to merge into").hint(hint))?;
    match repo.resolve(&format!("refs/heads/{branch}"))? {
        Some(tip) => Ok((branch, tip)),
        None => Err(Error::usage(format!("there is no branch {branch} to merge into")).hint(hint)),
    }
}

/// Whether `branch` is checked out here. Fails if another checkout has it, or if it is being
/// rebased or bisected.
fn is_here(repo: &Repo, branch: &str) -> Result<bool> {
    if repo.current_branch()?.as_deref() == Some(branch) {
        return Ok(true);
    }
    let Some(top) = repo.checked_out_at(branch)? else {
        return Ok(false);
    };
    Err(Error::new(
        ErrorKind::NeedsPerson,
        format!("{branch} is in use in {}", top.display()),
    )
    .hint(
        "Nothing has changed. Finish any rebase or bisection there, and run `git sdd merge` in \
         that checkout.",
    ))
}

/// The run's base once its branch is replaced by copies that lie on `old` and end at `tip`.
fn base_after_replay(repo: &Repo, state: &RunState, tip: &Rev, old: &Rev) -> Result<Rev> {
    let copies = branch::plan_commits(repo, state, tip)?;
    let earlier = branch::plan_commits(repo, state, &state.base)?.len();
    // The run begins under its first checkpoint if the branch had that already, and else under the
    // first copy.
    Ok(match copies.get(earlier).map(|first| first.on_branch().1) {
        Some(parent) if repo.is_ancestor(&parent.commit, &old.commit)? => parent.clone(),
        _ => old.clone(),
    })
}

/// Moves each task's branch to the copy of its checkpoint, unless the user has checked it out or
/// moved it.
fn move_task_branches(repo: &Repo, before: &RunState, after: &RunState) -> Result<()> {
    for task in 0..before.tasks.len() {
        let branch = before.task_branch(task);
        if let (Some((old, _)), Some((new, _))) = (before.checkpoint(task), after.checkpoint(task))
            && old.rev != new.rev
            && repo.checked_out_at(&branch)?.is_none()
        {
            repo.swap_ref(
                &format!("refs/heads/{branch}"),
                Some(&old.rev.commit),
                &new.rev.commit,
            )?;
        }
    }
    Ok(())
}
