//! Bringing a run to its starting branch. All is prepared as commits that no ref keeps, and that
//! branch is the first thing to move, so a refusal changes nothing.

use super::commit_checker::{CheckedCommit, CommitChecker};
use super::project_check::ProjectCheck;
use super::replay::Replay;
use super::writeback::{Book, Books};
use super::{ensure_presentable, tasks};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitInfo, Repo};
use crate::id::Rev;
use crate::plan::Check;
use crate::run::{Commit, RunState};
use crate::store::{Comparison, RunCommits, RunStore, branch};
use crate::worker;

pub struct Merged {
    pub branch: String,
    pub tip: Rev,
    /// How many commits the branch lacked, bookkeeping aside.
    pub commits: usize,
    pub replayed: bool,
    /// The branch is the one that is checked out here.
    pub is_here: bool,
    pub books: Vec<Book>,
    /// The branch's commits that hold some of the run's as a squash.
    pub squashes: Vec<Rev>,
    /// The commits that the run was built on, and that the branch does not get.
    pub left_out: Vec<CommitInfo>,
    /// The ref that keeps the old run branch, if that had commits of the user's which nothing else
    /// keeps.
    pub rescued: Option<String>,
    /// The commands of today's project check that fail with the run and without it.
    pub red_before: Vec<Check>,
    /// What went wrong in `git merge` after the branch had moved.
    pub trouble: Option<String>,
}

/// How the run's commits get to the branch.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    FastForward,
    /// The branch reaches all of the run branch already, and may lack only the books.
    Contained,
    /// As copies, to which the run branch then moves.
    Replay,
    /// As copies, on another branch than the starting one. The run branch stays on the commits that
    /// it was built on, since its later tasks and its own merge need them.
    ReplayAside,
}

/// `tell` hears of each commit that is replayed.
pub async fn merge(
    bench: &CommitChecker<'_>,
    store: &mut RunStore,
    into: Option<&str>,
    force: bool,
    tell: &dyn Fn(&CheckedCommit),
) -> Result<Merged> {
    let repo = bench.repo();
    repo.undo_broken_fast_forward()?;
    let state = &store.state.clone();
    ensure_presentable(repo, state, force)?;
    let (branch, old) = destination(repo, state, into)?;
    let busy = if is_here(repo, &branch)? {
        repo.uncommitted()?
    } else {
        Vec::new()
    };
    let run_commits = RunCommits::new(repo, state);
    let comparison = run_commits.compare(&state.tip, &old)?;
    // The records only say what has happened already, so a merge that is refused may leave them.
    run_commits.record(&comparison.squashes)?;
    let way = way(repo, state, &branch, &old, &comparison)?;
    if way == Way::Replay {
        branch::ensure_free(repo, &state.name.branch())?;
    }

    let mut rehearsal = store.rehearsal();
    let after = &mut rehearsal.state;
    let mut project = ProjectCheck::new(bench, state, &old);
    let replay = Replay {
        bench,
        state,
        branch: &branch,
        comparison: &comparison,
        force,
        tell,
    };
    match way {
        Way::FastForward if force => {}
        Way::FastForward => check_in_place(&replay, &old, &mut project).await?,
        Way::Contained => after.tip = old.clone(),
        Way::Replay | Way::ReplayAside => after.tip = replay.run(&old, &mut project).await?,
    }
    let red_before = project.red_before();
    let replayed = matches!(way, Way::Replay | Way::ReplayAside);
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
    let books = Books::commit(repo, &after, &busy)?;
    let tip = books
        .commit
        .as_ref()
        .map_or(&after.tip, |commit| &commit.rev)
        .clone();
    let moves_run_branch = match way {
        Way::FastForward | Way::Contained => books.commit.is_some(),
        Way::Replay => true,
        Way::ReplayAside => false,
    };
    if moves_run_branch {
        branch::ensure_free(repo, &state.name.branch())?;
    }

    // The user may have switched branches while the checks ran.
    let is_here = is_here(repo, &branch)?;
    let trouble = move_branch(repo, &branch, is_here, &old, &tip)?;
    let trouble = worker::mask_secrets_in(repo.location(), &bench.context.config.copy, trouble)?;
    let mut rescued = None;
    if moves_run_branch && way != Way::FastForward {
        rescued = run_commits
            .rescue(&[(state.name.branch(), state.tip.commit.clone())])?
            .pop();
        store.follow(&old)?;
    }
    if moves_run_branch && branch::advance(repo, state, &tip)? {
        move_task_branches(repo, state, &after)?;
        take_copies(store)?;
        // Where the branch had all of the run and more, the journal has yet to learn of what lies
        // between.
        if let Some(commit) = books
            .commit
            .clone()
            .filter(|commit| commit.parent == store.state.tip)
        {
            store.landed(commit)?;
        }
    }
    store.reconcile(repo)?;
    let (books, written) = books.write(store)?;
    store.merged(branch.clone(), written)?;
    store.sync()?;
    let Comparison {
        missing,
        squashes,
        left_out,
        ..
    } = comparison;
    let squashes = squashes.into_iter().map(|(squash, _)| squash.rev).collect();
    let commits = missing.len();
    Ok(Merged {
        branch,
        tip,
        commits,
        replayed,
        is_here,
        books,
        squashes,
        left_out,
        rescued,
        red_before,
        trouble,
    })
}

fn way(
    repo: &Repo,
    state: &RunState,
    branch: &str,
    old: &Rev,
    comparison: &Comparison,
) -> Result<Way> {
    Ok(
        if comparison.foreign.is_empty() && repo.is_ancestor(&old.commit, &state.tip.commit)? {
            Way::FastForward
        } else if repo.is_ancestor(&state.tip.commit, &old.commit)? {
            Way::Contained
        } else if state.from.as_deref() != Some(branch) && !comparison.left_out.is_empty() {
            Way::ReplayAside
        } else {
            Way::Replay
        },
    )
}

/// Gives what went wrong after the branch had moved, if anything did.
fn move_branch(
    repo: &Repo,
    branch: &str,
    is_here: bool,
    old: &Rev,
    new: &Rev,
) -> Result<Option<String>> {
    let name = format!("refs/heads/{branch}");
    let moved = || {
        Error::failure(format!("{branch} moved during the merge"))
            .hint("Run `git sdd merge` again.")
    };
    if repo.resolve(&name)?.as_ref() != Some(old) {
        Err(moved())
    } else if new == old {
        Ok(None)
    } else if is_here {
        Ok(repo.fast_forward(old, new)?.warning)
    } else if repo.swap_ref(&name, Some(&old.commit), &new.commit)? {
        Ok(None)
    } else {
        Err(moved())
    }
}

/// Before a fast-forward: runs the checks of the checkpoints that the user has rewritten, and what
/// today's project check asks and nothing has shown of the tip.
async fn check_in_place(
    replay: &Replay<'_>,
    old: &Rev,
    project: &mut ProjectCheck<'_>,
) -> Result<()> {
    let Replay {
        bench,
        state,
        comparison,
        tell,
        ..
    } = *replay;
    let Some(last) = comparison.missing.last().map(|missing| &missing.commit) else {
        return Ok(());
    };
    // Where no journal has seen the commits made, as in a clone, their trailers are all that there
    // is to go by.
    let is_rewritten =
        |commit: &Commit| !state.made.is_empty() && !state.made.contains(&commit.rev.commit);
    let hint = "Nothing has changed. `git sdd bisect -- CMD` names the task; --force takes the \
                branch as it is.";
    for commit in comparison
        .missing
        .iter()
        .filter_map(|it| it.commit.sdd_commit.as_ref())
        .filter(|it| is_rewritten(it))
    {
        let trial = bench.trial(state, commit)?;
        bench.admit(state, [&trial])?;
        let checked = CheckedCommit {
            results: bench.check(state, &trial).await?,
            commit: commit.clone(),
        };
        tell(&checked);
        if let Some(failure) = checked.surprises().next() {
            let message = format!(
                "{} does not hold as you have rewritten it",
                tasks(commit.trailers.task())
            );
            return Err(Error::failure(format!("{message}: {}", failure.summary())).hint(hint));
        }
    }
    let is_as_checked = last
        .sdd_commit
        .as_ref()
        .is_some_and(|commit| commit.trailers.task().is_some());
    let stamps: Vec<_> = comparison
        .missing
        .iter()
        .filter_map(|it| Some(&it.commit.sdd_commit.as_ref()?.trailers))
        .collect();
    let is_judged = |check: &Check| {
        state.red.contains(check)
            || (is_as_checked && stamps.iter().any(|stamp| stamp.has_judged(check)))
    };
    let paths = bench.repo().changed_paths(old, &state.tip)?;
    let results = project.run(&state.tip, &paths, is_judged).await?;
    let Some(failure) = results.iter().find(|result| result.end.is_failure()) else {
        return Ok(());
    };
    let message = format!(
        "today's project check fails on {}: {}",
        state.name.branch(),
        failure.summary()
    );
    Err(Error::failure(format!("{message}\n{}", failure.output).trim_end()).hint(hint))
}

fn destination(repo: &Repo, state: &RunState, into: Option<&str>) -> Result<(String, Rev)> {
    let cure = "Name the branch that is to get the run: `git sdd merge --into BRANCH`.";
    let branch = into
        .map(str::to_owned)
        .or(state.from.clone())
        .or(repo.current_branch()?);
    let branch = branch.filter(|branch| !branch.starts_with("sdd/"));
    let branch = branch
        .ok_or_else(|| Error::usage("there is no starting branch to merge into").hint(cure))?;
    match repo.resolve(&format!("refs/heads/{branch}"))? {
        Some(tip) => Ok((branch, tip)),
        None => Err(Error::usage(format!("there is no branch {branch} to merge into")).hint(cure)),
    }
}

/// Refuses a branch that another checkout has, or that is being rebased or bisected.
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

/// A task's own branch goes with its checkpoint, unless the user has taken it up.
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
