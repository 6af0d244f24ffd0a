//! Moves a task's branch without losing a commit that the user has made on it.

use std::cell::LazyCell;

use super::reflog::is_agent;
use super::refs::REFLOG_MESSAGE;
use super::work::is_snapshot;
use super::{CommitInfo, Repo};
use crate::error::Result;
use crate::id::ObjectId;

impl Repo {
    /// Puts the branch at `commit`, or with `None` deletes it. A branch that the user has checked
    /// out stays as it is.
    pub fn set_task_branch(&self, branch: &str, commit: Option<&ObjectId>) -> Result<()> {
        if self.checked_out_at(branch)?.is_some() {
            return Ok(());
        }
        self.rescue_task_branch(branch, commit)?;
        let name = format!("refs/heads/{branch}");
        match commit {
            Some(commit) => self.set_ref(&name, commit),
            None => self.delete_ref(&name),
        }
    }

    /// Rescues the user's commits that would be lost if `branch` moved to `next`. The write lock
    /// must not be held.
    pub(super) fn rescue_task_branch(&self, branch: &str, next: Option<&ObjectId>) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let tip = match self.resolve(&name)? {
            Some(tip) if Some(&tip.commit) != next => tip.commit,
            _ => return Ok(()),
        };
        let mut users = self.commits_left_behind(branch, &tip, next)?;
        if users.is_empty() || self.checked_out_at(branch)?.is_some() {
            return Ok(());
        }
        // The refs of an agent's attempts are deleted with the run, so they do not count as keeping
        // a commit. The refs of manual work do count, because `clean` rescues them.
        let is_attempt =
            |other: &str| other.starts_with("refs/sdd/") && !other.contains("/by-hand-");
        let lost =
            self.commits_lost_without(&[&tip], |other| other == name || is_attempt(other))?;
        users.retain(|users| lost.iter().any(|it| it.rev == users.rev));
        if users.is_empty() {
            return Ok(());
        }
        self.rescue_with_notice(branch.trim_start_matches("sdd/"), &tip, |kept| {
            format!(
                "{branch} had commits of yours, and the run needs that branch. They are kept as \
                 {kept}."
            )
        })
    }

    /// The commits that may be the user's, and that `tip` reaches but neither `next` nor the run's
    /// branch does. There can be some even if git-sdd itself set the branch, since the tip may be
    /// built on a commit that the user has since rewritten.
    fn commits_left_behind(
        &self,
        branch: &str,
        tip: &ObjectId,
        next: Option<&ObjectId>,
    ) -> Result<Vec<CommitInfo>> {
        let run_branch = format!(
            "{}/main",
            branch.rsplit_once('/').map_or(branch, |(run, _)| run)
        );
        let run_tip = self
            .resolve(&format!("refs/heads/{run_branch}"))?
            .map(|tip| tip.commit);
        let mut commits = self.walk_commits(&[tip], next.into_iter().chain(&run_tip))?;
        if commits.is_empty() || self.was_moved_by_user(branch, tip)? {
            return Ok(commits);
        }
        let log = self.branch_reflog(branch);
        let by_hand = LazyCell::new(|| self.commits_made_on(&run_branch));
        commits.retain(|it| match self.find_commit(&it.rev.commit) {
            _ if it.sdd_commit.is_some() => by_hand.contains(&it.rev.commit),
            Ok(commit) => {
                !is_snapshot(&commit)
                    && !is_agent(&commit.committer())
                    && !log
                        .iter()
                        .any(|entry| entry.is_by_agent && entry.new == commit.id())
            }
            Err(_) => false,
        });
        Ok(commits)
    }

    /// Whether somebody other than git-sdd and its agents may have put `branch` at `tip`.
    pub fn was_moved_by_user(&self, branch: &str, tip: &ObjectId) -> Result<bool> {
        let commit = self.find_commit(tip)?;
        if is_snapshot(&commit) || is_agent(&commit.committer()) {
            return Ok(false);
        }
        Ok(!self.branch_reflog(branch).first().is_some_and(|last| {
            last.new == commit.id() && (last.message == REFLOG_MESSAGE || last.is_by_agent)
        }))
    }

    /// The commits that `tips` reach and that no ref would reach once the refs matching
    /// `is_deleted` are gone. git-sdd's snapshot commits are left out.
    pub fn commits_lost_without(
        &self,
        tips: &[&ObjectId],
        is_deleted: impl Fn(&str) -> bool,
    ) -> Result<Vec<CommitInfo>> {
        let refs = self.refs("refs/")?;
        let remaining = refs
            .iter()
            .filter(|(name, _)| !is_deleted(name))
            .map(|(_, target)| target);
        let mut commits = self.walk_commits(tips, remaining)?;
        commits.retain(|it| {
            !self
                .find_commit(&it.rev.commit)
                .is_ok_and(|commit| is_snapshot(&commit))
        });
        Ok(commits)
    }
}
