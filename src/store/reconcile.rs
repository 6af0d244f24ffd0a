//! Git says what has landed. This compares it with what the journal knows, and changes neither.

use super::{Comparison, RunCommits};
use crate::error::Result;
use crate::git::Repo;
use crate::id::{Rev, RunName};
use crate::run::{Commit, Decision, Event, RunState};

/// The run branch's tip: the local one, or in a clone a remote's.
pub fn branch_tip(repo: &Repo, name: &RunName) -> Result<Option<Rev>> {
    if let Some(tip) = local_tip(repo, name)? {
        return Ok(Some(tip));
    }
    let suffix = format!("/{}", name.branch());
    let remote = repo.refs("refs/remotes/")?.into_iter().find(|(name, _)| name.ends_with(&suffix));
    remote.map_or(Ok(None), |(name, _)| repo.resolve(&name))
}

pub fn local_tip(repo: &Repo, name: &RunName) -> Result<Option<Rev>> {
    repo.resolve(&format!("refs/heads/{}", name.branch()))
}

/// Where a run that has not begun here will start: from its branch if that holds anything which HEAD
/// lacks even as a copy, else from HEAD.
pub fn first_tip(repo: &Repo, state: &RunState) -> Result<Rev> {
    let head = repo.head()?.unwrap_or_else(|| state.tip.clone());
    let Some(tip) = branch_tip(repo, &state.name)? else { return Ok(head) };
    if local_tip(repo, &state.name)?.is_some() {
        return Ok(tip);
    }
    let Comparison { missing, squashes, .. } = RunCommits::new(repo, state).compare(&tip, &head)?;
    let recorded = repo.recorded_as_squashed(&state.name)?;
    // Without its record, a squash on HEAD may not say which tasks it holds.
    let is_recorded = squashes.last().is_none_or(|(_, last)| recorded.contains(&last.commit));
    Ok(if missing.is_empty() && is_recorded { head } else { tip })
}

/// The commit under the first checkpoint of the run branch, or `tip` itself if that is not the branch.
pub fn base_of(repo: &Repo, state: &RunState, tip: &Rev) -> Result<Rev> {
    if branch_tip(repo, &state.name)?.as_ref() != Some(tip) {
        return Ok(tip.clone());
    }
    let is_its_own = |commit: &Commit| commit.origin.run == state.name && state.owns(commit);
    let first = repo.stamped(&tip.commit, None)?.into_iter().find(is_its_own);
    Ok(first.as_ref().map_or(tip, |commit| commit.on_branch().1).clone())
}

pub fn news(repo: &Repo, state: &RunState) -> Result<Option<Event>> {
    let tip = if state.begun { local_tip(repo, &state.name)? } else { Some(first_tip(repo, state)?) };
    let Some(tip) = tip.filter(|tip| !state.begun || *tip != state.tip) else { return Ok(None) };
    let complete = !state.begun || !repo.is_ancestor(&state.tip.commit, &tip.commit)?;
    let mut commits: Vec<Commit> = repo.stamped(&tip.commit, (!complete).then_some(&state.tip.commit))?;
    commits.retain(|commit| state.owns(commit));
    let known = tip == state.tip && commits.is_empty() && state.landings.is_empty();
    Ok((!known).then_some(Event::Reconciled { tip, commits, complete }))
}

/// Leaves a notice if somebody else has moved the run branch from `earlier` to the state's tip.
pub fn tell_of_adoption(repo: &Repo, state: &RunState, earlier: &Rev) -> Result<()> {
    let branch = state.name.branch();
    let old = earlier.commit.short();
    let new = state.tip.commit.short();
    if !repo.has(earlier) || !repo.is_ancestor(&earlier.commit, &state.tip.commit)? {
        return repo
            .notify(&format!("{branch} was reset from {old} to {new}. The tasks that it no longer has run again."));
    }
    let range = format!("{}..{}", earlier.commit, state.tip.commit);
    let foreign = repo.git().args(["rev-list", "--count", "--invert-grep", "--grep=^Sdd-Run: ", &range]).run()?;
    let commits = match foreign.as_str() {
        "0" => return Ok(()),
        "1" => "a commit".to_owned(),
        count => format!("{count} commits"),
    };
    repo.notify(&format!("The run goes on from {commits} on {branch} that it did not make or review: {old}..{new}."))
}

/// The attempts whose commits are gone, as after a power cut or a `git gc` without their refs.
pub fn lost_work(repo: &Repo, state: &RunState) -> Vec<Event> {
    let tasks = state.task_specs().iter().zip(&state.tasks);
    let lost = tasks.filter(|(_, task)| task.work.as_ref().is_some_and(|work| !repo.has(&work.rev)));
    lost.map(|(card, _)| Event::Ruled { task: card.id.clone(), ruling: Decision::TakeOver }).collect()
}
