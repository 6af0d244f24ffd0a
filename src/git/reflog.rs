//! Who moved a ref. Agents run with a committer's address of ours, which git writes in each of their
//! commits and reflog entries. For checks and hooks there is only their worktree's own HEAD reflog.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use git2::{Oid, Repository, Signature};

use super::refs::REFLOG_MESSAGE;
use super::repo::{Repo, object_id};
use crate::id::ObjectId;

/// An agent's `GIT_COMMITTER_EMAIL`. It is in no checkpoint, since those are made anew from the files.
pub const AGENT_EMAIL: &str = "agent@git-sdd.invalid";

pub(super) fn is_agent(committer: &Signature<'_>) -> bool {
    committer.email_bytes() == AGENT_EMAIL.as_bytes()
}

/// An entry of a reflog.
#[derive(PartialEq)]
pub(super) struct Move {
    pub old: Oid,
    pub new: Oid,
    pub message: String,
    pub is_agents: bool,
    seconds: i64,
}

/// The reflog of `name`, newest first. One that is missing or damaged is evidence of nothing.
pub(super) fn moves(repository: &Repository, name: &str) -> Vec<Move> {
    // git2 would create the log that it does not find.
    let log = repository.reference_has_log(name).unwrap_or(false).then(|| repository.reflog(name).ok()).flatten();
    let entries = log.iter().flat_map(git2::Reflog::iter).map(|entry| Move {
        old: entry.id_old(),
        new: entry.id_new(),
        message: entry.message_bytes().unwrap_or_default().to_str_lossy().into_owned(),
        is_agents: is_agent(&entry.committer()),
        seconds: entry.committer().when().seconds(),
    });
    entries.collect()
}

/// What others than git-sdd have done to the HEAD of some worktrees.
pub(super) struct Trail(Vec<Move>);

impl Trail {
    pub fn of(git_dirs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let worktrees = git_dirs.into_iter().flat_map(Repository::open);
        let all = worktrees.flat_map(|worktree| moves(&worktree, "HEAD"));
        Self(all.filter(|step| step.message != REFLOG_MESSAGE).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn visited(&self, branch: &str) -> bool {
        self.0
            .iter()
            .any(|step| step.message.starts_with("checkout: ") && step.message.rsplit(' ').next() == Some(branch))
    }

    pub fn was_at(&self, commit: Oid) -> bool {
        self.0.iter().any(|step| step.new == commit)
    }

    /// Git logs a move of the checked-out branch twice: for the branch, and for that worktree's HEAD.
    pub fn has(&self, step: &Move) -> bool {
        self.0.contains(step)
    }
}

impl Repo {
    /// Every commit that `branch` has pointed to, as far as its reflog goes back.
    pub fn former_tips(&self, branch: &str) -> BTreeSet<ObjectId> {
        let moves = moves(&self.inner, &format!("refs/heads/{branch}"));
        moves.iter().flat_map(|step| [step.old, step.new]).filter(|id| !id.is_zero()).map(object_id).collect()
    }

    /// The commits that somebody made while they had `branch` checked out, as far as its reflog goes back.
    pub fn commits_made_on(&self, branch: &str) -> Vec<ObjectId> {
        let makes_a_commit = |step: &&Move| {
            ["commit", "cherry-pick", "revert", "am:"].iter().any(|command| step.message.starts_with(command))
                || step.message.contains(": Merge made by")
        };
        let moves = moves(&self.inner, &format!("refs/heads/{branch}"));
        moves.iter().filter(makes_a_commit).map(|step| object_id(step.new)).collect()
    }
}
