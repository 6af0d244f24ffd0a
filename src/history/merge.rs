//! Bringing a run to its starting branch. All is prepared as commits that no ref keeps, and that branch
//! is the first thing to move, so a refusal changes nothing.

use super::bench::{Bench, Checked};
use super::books::{self, Book, Books};
use super::project_check::ProjectCheck;
use super::replay::Replay;
use super::{commits, ensure_presentable};
use crate::controller::{Comparison, Ledger, RunCommits};
use crate::error::{Error, Kind, Result};
use crate::git::{Original, Repo};
use crate::id::Rev;
use crate::plan::Check;
use crate::run::{Event, State};
use crate::{journal, land};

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
    pub left_out: Vec<Original>,
    /// The ref that keeps the old run branch, if that had commits of the user's which nothing else keeps.
    pub rescued: Option<String>,
    /// The commands of today's project check that fail with the run and without it.
    pub red_before: Vec<Check>,
    /// What went wrong in `git merge` after the branch had moved.
    pub trouble: Option<String>,
}

/// `tell` hears of each commit that is replayed.
pub async fn merge(
    bench: &Bench<'_>,
    ledger: &mut Ledger,
    into: Option<&str>,
    force: bool,
    tell: &dyn Fn(&Checked),
) -> Result<Merged> {
    let repo = bench.repo();
    repo.undo_broken_fast_forward()?;
    let state = &ledger.state.clone();
    ensure_presentable(repo, state, force)?;
    let (branch, old) = destination(repo, state, into)?;
    let busy = if is_here(repo, &branch)? { repo.uncommitted()? } else { Vec::new() };
    let comparison = RunCommits::new(repo, state).compare(&state.tip, &old)?;
    // The records only say what has happened already, so a merge that is refused may leave them.
    comparison.squashes.iter().try_for_each(|(squash, last)| repo.record_squash(&state.name, squash, last))?;
    let replayed = !comparison.foreign.is_empty() || !repo.is_ancestor(&old.commit, &state.tip.commit)?;
    let is_rewritten = replayed && !repo.is_ancestor(&state.tip.commit, &old.commit)?;
    if is_rewritten {
        land::ensure_free(repo, &state.name.branch())?;
    }
    let mut after = state.clone();
    let mut project = ProjectCheck::new(bench, state, &old);
    if replayed {
        let replay = Replay { bench, state, branch: &branch, comparison: &comparison, force, tell };
        after.tip = replay.run(&old, &mut project).await?;
    } else if !force {
        check_tip(bench, state, &old, &comparison, &mut project).await?;
    }
    let red_before = project.red_before();
    let news = if is_rewritten { rewriting(repo, state, &after, &old)? } else { Vec::new() };
    news.iter().for_each(|event| after.apply(&journal::now(event.clone())));
    let books = Books::commit(repo, &after, &busy)?;
    let tip = books.commit.as_ref().map_or(&after.tip, |commit| &commit.rev).clone();
    let follows = tip != state.tip && (tip != old || is_rewritten);
    if follows {
        land::ensure_free(repo, &state.name.branch())?;
    }

    // The user may have switched branches or committed while the checks ran.
    let is_here = is_here(repo, &branch)?;
    let moved = || Error::failure(format!("{branch} moved during the merge")).help("Run `git sdd merge` again.");
    let name = format!("refs/heads/{branch}");
    let trouble = match is_here {
        _ if repo.resolve(&name)?.as_ref() != Some(&old) => return Err(moved()),
        _ if tip == old => None,
        true => repo.fast_forward(&old, &tip)?.trouble,
        false => repo.swap_ref(&name, Some(&old.commit), &tip.commit)?.then_some(None).ok_or_else(moved)?,
    };
    let mut rescued = None;
    if follows && replayed {
        rescued = RunCommits::new(repo, state).rescue(&[(state.name.branch(), state.tip.commit.clone())])?.pop();
        ledger.record(Event::Followed { commit: old.commit.clone() })?;
        ledger.sync()?;
    }
    if follows && land::advance(repo, state, &tip)? {
        move_task_branches(repo, state, &after)?;
        news.into_iter().try_for_each(|event| ledger.record(event).map(drop))?;
        // Where the branch had all of the run and more, the journal has yet to learn of what lies between.
        if let Some(commit) = books.commit.clone().filter(|commit| commit.parent == ledger.state.tip) {
            ledger.record(Event::Landed { commit: Box::new(commit) })?;
        }
    }
    ledger.reconcile(repo)?;
    let books = books.write(ledger)?;
    let written = books::written(repo, &ledger.state)?;
    if ledger.state.merged_into() != Some(&branch) || !written.iter().all(|path| ledger.state.has_written(path)) {
        ledger.record(Event::Merged { into: branch.clone(), books: written })?;
    }
    ledger.sync()?;
    let Comparison { missing, squashes, left_out, .. } = comparison;
    let squashes = squashes.into_iter().map(|(squash, _)| squash.rev).collect();
    let commits = missing.len();
    Ok(Merged { branch, tip, commits, replayed, is_here, books, squashes, left_out, rescued, red_before, trouble })
}

/// Before a fast-forward: runs what today's project check asks and nothing has shown of the run branch's tip.
async fn check_tip(
    bench: &Bench<'_>,
    state: &State,
    old: &Rev,
    comparison: &Comparison,
    project: &mut ProjectCheck<'_>,
) -> Result<()> {
    let Some(last) = comparison.missing.last().map(|missing| &missing.commit) else { return Ok(()) };
    // Where no journal has seen the commits made, as in a clone, their trailers are all that there is to go by.
    let is_as_checked = last.stamped.is_some() && (state.made.is_empty() || state.made.contains(&last.rev.commit));
    let stamps: Vec<_> = comparison.missing.iter().filter_map(|it| Some(&it.commit.stamped.as_ref()?.stamp)).collect();
    let is_judged = |check: &Check| {
        state.red.contains(check) || (is_as_checked && stamps.iter().any(|stamp| stamp.has_judged(check)))
    };
    let paths = bench.repo().changed_paths(old, &state.tip)?;
    let results = project.run(&state.tip, &paths, is_judged).await?;
    let Some(failure) = results.iter().find(|result| result.end.is_failure()) else { return Ok(()) };
    let message = format!("today's project check fails on {}: {}", state.name.branch(), failure.summary());
    Err(Error::failure(format!("{message}\n{}", failure.output).trim_end())
        .help("Nothing has changed. `git sdd bisect -- CMD` names the task; --force takes the branch as it is."))
}

fn destination(repo: &Repo, state: &State, into: Option<&str>) -> Result<(String, Rev)> {
    let cure = "Name the branch that is to get the run: `git sdd merge --into BRANCH`.";
    let branch = into.map(str::to_owned).or(state.from.clone()).or(repo.current_branch()?);
    let branch = branch.filter(|branch| !branch.starts_with("sdd/"));
    let branch = branch.ok_or_else(|| Error::usage("there is no starting branch to merge into").help(cure))?;
    match repo.resolve(&format!("refs/heads/{branch}"))? {
        Some(tip) => Ok((branch, tip)),
        None => Err(Error::usage(format!("there is no branch {branch} to merge into")).help(cure)),
    }
}

/// Refuses a branch that another checkout has, or that is being rebased or bisected.
fn is_here(repo: &Repo, branch: &str) -> Result<bool> {
    if repo.current_branch()?.as_deref() == Some(branch) {
        return Ok(true);
    }
    let Some(top) = repo.checked_out_at(branch)? else { return Ok(false) };
    Err(Error::new(Kind::NeedsPerson, format!("{branch} is in use in {}", top.display()))
        .help("Nothing has changed. Finish any rebase or bisection there, and run `git sdd merge` in that checkout."))
}

/// What the journal has to learn when the run branch is replaced by its copy on `old`, the tip of `after`.
fn rewriting(repo: &Repo, state: &State, after: &State, old: &Rev) -> Result<Vec<Event>> {
    let copies = commits(repo, after)?;
    let earlier = repo.stamped(&state.base.commit, None)?.iter().filter(|commit| state.owns(commit)).count();
    // The run begins under its first checkpoint if the branch had that already, and else with the first copy.
    let base = match copies.get(earlier).map(|first| first.on_branch().1) {
        Some(parent) if repo.is_ancestor(&parent.commit, &old.commit)? => parent.clone(),
        _ => old.clone(),
    };
    Ok(vec![
        Event::Began { base, from: state.from.clone() },
        Event::Reconciled { tip: after.tip.clone(), commits: copies, complete: true },
    ])
}

/// A task's own branch goes with its checkpoint, unless the user has taken it up.
fn move_task_branches(repo: &Repo, before: &State, after: &State) -> Result<()> {
    for task in 0..before.tasks.len() {
        let branch = before.name.task_branch(&before.card(task).id);
        if let (Some((old, _)), Some((new, _))) = (before.checkpoint(task), after.checkpoint(task))
            && old.rev != new.rev
            && repo.checked_out_at(&branch)?.is_none()
        {
            repo.swap_ref(&format!("refs/heads/{branch}"), Some(&old.rev.commit), &new.rev.commit)?;
        }
    }
    Ok(())
}
