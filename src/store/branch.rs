//! The run branch: where it is, where a new one starts, and how it moves. It moves by
//! compare-and-swap, and never while the user has it checked out.

use std::path::Path;

use super::{Comparison, RunCommits};
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::{Repo, Worktree};
use crate::id::{Rev, RunName};
use crate::run::{Commit, RunState, Trailers};

pub fn head(repo: &Repo) -> Result<Rev> {
    repo.head().doing(|| "read HEAD")?.ok_or_else(|| {
        Error::usage("this repository has no commit to start from")
            .hint("Make one: `git commit --allow-empty -m \"Start\"`.")
    })
}

/// The branch that the user is on, unless it is one of git-sdd's own.
pub fn starting_branch(repo: &Repo) -> Result<Option<String>> {
    Ok(repo
        .current_branch()?
        .filter(|branch| !branch.starts_with("sdd/")))
}

/// The run branch's tip: the local one, or in a clone a remote's.
pub fn tip(repo: &Repo, name: &RunName) -> Result<Option<Rev>> {
    if let Some(tip) = local_tip(repo, name)? {
        return Ok(Some(tip));
    }
    let suffix = format!("/{}", name.branch());
    let remote = repo
        .refs("refs/remotes/")?
        .into_iter()
        .find(|(name, _)| name.ends_with(&suffix));
    remote.map_or(Ok(None), |(name, _)| repo.resolve(&name))
}

pub fn local_tip(repo: &Repo, name: &RunName) -> Result<Option<Rev>> {
    repo.resolve(&format!("refs/heads/{}", name.branch()))
}

/// Where a run that has not begun here will start: from its branch if that holds anything which
/// HEAD lacks even as a copy, else from HEAD.
pub(super) fn first_tip(repo: &Repo, state: &RunState) -> Result<Rev> {
    let head = repo.head()?.unwrap_or_else(|| state.tip.clone());
    let Some(tip) = self::tip(repo, &state.name)? else {
        return Ok(head);
    };
    if local_tip(repo, &state.name)?.is_some() {
        return Ok(tip);
    }
    let Comparison {
        missing, squashes, ..
    } = RunCommits::new(repo, state).compare(&tip, &head)?;
    let recorded = repo.recorded_as_squashed(&state.name)?;
    // Without its record, a squash on HEAD may not say which tasks it holds.
    let is_recorded = squashes
        .last()
        .is_none_or(|(_, last)| recorded.contains(&last.commit));
    Ok(if missing.is_empty() && is_recorded {
        head
    } else {
        tip
    })
}

/// The base of a run that has not begun here: the commit under the first checkpoint of its branch,
/// or else HEAD.
pub fn first_base(repo: &Repo, state: &RunState) -> Result<Rev> {
    let tip = &first_tip(repo, state)?;
    if self::tip(repo, &state.name)?.as_ref() != Some(tip) {
        return Ok(tip.clone());
    }
    let first = plan_commits(repo, state, tip)?
        .into_iter()
        .find(|commit| commit.origin.run == state.name);
    Ok(first
        .as_ref()
        .map_or(tip, |commit| commit.on_branch().1)
        .clone())
}

/// The latest commit that the run's tip shares with the ref `name` of the manual worktree `dir`.
pub fn fork_point(repo: &Repo, state: &RunState, dir: &Path, name: &str) -> Result<Option<Rev>> {
    repo.resolve_in(&Worktree::manual(repo.location(), dir), name)?
        .map_or(Ok(None), |head| {
            repo.merge_base(&head.commit, &state.tip.commit)
        })
}

/// The commits on the run branch that name the run, oldest first.
pub fn commits_of(repo: &Repo, name: &RunName) -> Result<Vec<Commit>> {
    let Some(tip) = self::tip(repo, name)? else {
        return Ok(Vec::new());
    };
    Ok(repo
        .sdd_commits(&tip.commit, None)?
        .into_iter()
        .filter(|commit| commit.origin.run == *name)
        .collect())
}

/// Our commits in HEAD's history, oldest first: all that is left of a run that was merged and
/// cleaned.
pub fn merged_commits(repo: &Repo) -> Result<Vec<Commit>> {
    repo.head()?
        .map_or(Ok(Vec::new()), |head| repo.sdd_commits(&head.commit, None))
}

/// The commits of the run's plan that `tip` reaches, oldest first.
pub fn plan_commits(repo: &Repo, state: &RunState, tip: &Rev) -> Result<Vec<Commit>> {
    let mut commits = repo.sdd_commits(&tip.commit, None)?;
    commits.retain(|commit| state.owns(commit));
    Ok(commits)
}

/// Makes the run branch if it is missing and that undoes nothing of the user's.
pub fn ensure_exists(repo: &Repo, state: &RunState) -> Result<()> {
    if local_tip(repo, &state.name)?.is_some() {
        return Ok(());
    }
    let branch = state.name.branch();
    let head = head(repo)?;
    let tip = match self::tip(repo, &state.name)? {
        Some(tip) if repo.is_ancestor(&state.tip.commit, &tip.commit)? => tip,
        _ if state.tip == state.base || repo.is_ancestor(&state.tip.commit, &head.commit)? => {
            state.tip.clone()
        }
        // A forge deletes the branch that it has merged, as a squash or otherwise.
        _ if RunCommits::new(repo, state).is_merged()? => state.tip.clone(),
        _ => {
            return Err(Error::new(
                ErrorKind::NeedsPerson,
                format!("the branch {branch} was deleted, with checkpoints that HEAD lacks"),
            )
            .hint(format!(
                "To go on, restore it: `git branch {branch} {}`. To start over: `git sdd clean \
                 --force --run {}`.",
                state.tip.commit, state.name
            )));
        }
    };
    repo.swap_ref(&format!("refs/heads/{branch}"), None, &tip.commit)
        .map(drop)
}

/// Refuses to begin a run whose tasks the current branch's upstream has already, since they would
/// be done twice.
pub fn ensure_pulled(repo: &Repo, state: &RunState) -> Result<()> {
    let Some(current) = repo.current_branch()?.filter(|_| !state.begun) else {
        return Ok(());
    };
    let Some(upstream) = repo.upstream_of(&current) else {
        return Ok(());
    };
    let theirs = repo.sdd_commits(&upstream.commit, Some(&state.tip.commit))?;
    let done_upstream = theirs.iter().find_map(|commit| {
        let Trailers::Task(checkpoint) = &commit.trailers else {
            return None;
        };
        let task = state.index_of(&checkpoint.task)?;
        let is_ours = commit.origin.run == state.name && commit.origin.plan == state.plan;
        (is_ours && state.task_spec(task).hash == checkpoint.hash && !state.is_settled(task))
            .then_some(&checkpoint.task)
    });
    let Some(task) = done_upstream else {
        return Ok(());
    };
    Err(Error::new(
        ErrorKind::NeedsPerson,
        format!("the upstream of {current} has task {task} already, and {current} lacks it"),
    )
    .hint(
        "Use `git pull` first. To do the plan a second time all the same, give the run another \
         --name.",
    ))
}

/// Moves the run branch from the state's tip to `to`. False if it is no longer at that tip.
pub fn advance(repo: &Repo, state: &RunState, to: &Rev) -> Result<bool> {
    let branch = state.name.branch();
    ensure_free(repo, &branch)?;
    repo.swap_ref(
        &format!("refs/heads/{branch}"),
        Some(&state.tip.commit),
        &to.commit,
    )
}

/// Refuses a branch that the user has checked out: moving it would change their checkout's meaning.
pub fn ensure_free(repo: &Repo, branch: &str) -> Result<()> {
    match repo.checked_out_at(branch)? {
        None => Ok(()),
        Some(top) => {
            let message = format!(
                "{branch} is checked out in {}, so it cannot move",
                top.display()
            );
            Err(Error::new(ErrorKind::NeedsPerson, message).hint(
                "Nothing is lost. Switch to another branch there, or use `git switch --detach`, \
                 and run the command again.",
            ))
        }
    }
}

/// How many commits the starting branch has that the run lacks. A merged run lacks none that matter.
pub fn commits_behind(repo: &Repo, state: &RunState) -> Result<usize> {
    let is_open = state.begun && !state.is_cleaned && state.merged_into().is_none();
    let Some(from) = state.from.as_ref().filter(|_| is_open) else {
        return Ok(0);
    };
    match repo.resolve(&format!("refs/heads/{from}"))? {
        Some(theirs) if theirs != state.base => Ok(repo
            .walk_commits(&[&theirs.commit], [&state.tip.commit])?
            .len()),
        _ => Ok(0),
    }
}
