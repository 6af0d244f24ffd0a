//! Where the run branch has to be before a run goes on: there at all, and not behind what has been merged.

use super::{Comparison, RunCommits, RunStore, locate, reconcile};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::id::Rev;
use crate::run::{Event, RunState, Trailers};

/// Makes the run branch if it is missing and that undoes nothing of the user's.
pub fn ensure_exists(repo: &Repo, state: &RunState) -> Result<()> {
    if reconcile::local_tip(repo, &state.name)?.is_some() {
        return Ok(());
    }
    let branch = state.name.branch();
    let head = locate::head(repo)?;
    let elsewhere = reconcile::branch_tip(repo, &state.name)?;
    let tip = match elsewhere {
        Some(tip) if repo.is_ancestor(&state.tip.commit, &tip.commit)? => tip,
        _ if state.tip == state.base || repo.is_ancestor(&state.tip.commit, &head.commit)? => state.tip.clone(),
        // A forge deletes the branch that it has merged, as a squash or otherwise.
        _ if RunCommits::new(repo, state).is_merged()? => state.tip.clone(),
        _ => {
            return Err(Error::new(
                ErrorKind::NeedsPerson,
                format!("the branch {branch} was deleted, with checkpoints that HEAD lacks"),
            )
            .hint(format!(
                "To go on, restore it: `git branch {branch} {}`. To start over: `git sdd clean --force --run {}`.",
                state.tip.commit, state.name
            )));
        }
    };
    repo.swap_ref(&format!("refs/heads/{branch}"), None, &tip.commit).map(drop)
}

/// If the starting branch has all of the run branch and more, the run goes on from there: the user has merged it,
/// perhaps as a squash, or has committed what the run was waiting for.
pub fn follow_head(repo: &Repo, store: &mut RunStore) -> Result<()> {
    let state = &store.state;
    let head = locate::head(repo)?;
    if head == state.tip || state.from.is_none() || repo.current_branch()? != state.from {
        return Ok(());
    }
    let is_ahead = repo.is_ancestor(&state.tip.commit, &head.commit)?;
    if !is_ahead {
        let commits = RunCommits::new(repo, state);
        let Comparison { missing, squashes, .. } = commits.compare(&state.tip, &head)?;
        if !missing.is_empty() || squashes.is_empty() {
            return Ok(());
        }
        commits.record(&squashes)?;
        commits.rescue(&[(state.name.branch(), state.tip.commit.clone())])?;
    }
    store.record(Event::Followed { commit: head.commit.clone() })?;
    store.sync()?;
    let state = &store.state;
    if !advance(repo, state, &head)? {
        return Ok(());
    }
    if state.tip == state.base {
        let from = state.from.clone();
        let news = reconcile::news(repo, state)?;
        store.record(Event::Began { base: head, from })?;
        news.map(|event| store.record(event)).transpose()?;
    } else if !is_ahead {
        // The run would otherwise tell of this move as of a reset by the user.
        store.reconcile(repo)?;
    }
    Ok(())
}

/// Refuses to begin a run whose tasks the current branch's upstream has already, since they would be done twice.
pub fn ensure_pulled(repo: &Repo, state: &RunState) -> Result<()> {
    let Some(current) = repo.current_branch()?.filter(|_| !state.begun) else { return Ok(()) };
    let Some(upstream) = repo.upstream_of(&current) else { return Ok(()) };
    let theirs = repo.stamped(&upstream.commit, Some(&state.tip.commit))?;
    let mut ours = theirs.iter().filter(|commit| commit.origin.run == state.name && commit.origin.plan == state.plan);
    let done_there = ours.find_map(|commit| {
        let Trailers::Task(checkpoint) = &commit.trailers else { return None };
        let task = state.index_of(&checkpoint.task)?;
        (state.task_spec(task).hash == checkpoint.hash && !state.is_settled(task)).then_some(&checkpoint.task)
    });
    let Some(task) = done_there else { return Ok(()) };
    Err(Error::new(
        ErrorKind::NeedsPerson,
        format!("the upstream of {current} has task {task} already, and {current} lacks it"),
    )
    .hint("Use `git pull` first. To do the plan a second time all the same, give the run another --name."))
}

/// Moves the run branch from the state's tip to `to`. False if it is no longer at that tip.
pub fn advance(repo: &Repo, state: &RunState, to: &Rev) -> Result<bool> {
    let branch = state.name.branch();
    ensure_free(repo, &branch)?;
    repo.swap_ref(&format!("refs/heads/{branch}"), Some(&state.tip.commit), &to.commit)
}

/// Refuses a branch that the user has checked out: moving it would change their checkout's meaning.
pub fn ensure_free(repo: &Repo, branch: &str) -> Result<()> {
    match repo.checked_out_at(branch)? {
        None => Ok(()),
        Some(top) => {
            let message = format!("{branch} is checked out in {}, so it cannot move", top.display());
            Err(Error::new(ErrorKind::NeedsPerson, message)
                .hint("Nothing is lost. Switch to another branch there, or use `git switch --detach`, and run the command again."))
        }
    }
}
