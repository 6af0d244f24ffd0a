//! Reads reflogs to learn who moved a ref. Agents run with a special committer address, which git
//! writes in each of their commits and reflog entries. Checks and hooks have no such address, so
//! the only evidence of their moves is the HEAD reflog of their worktree.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use git2::{Oid, Repository, Signature};

use super::refs::REFLOG_MESSAGE;
use super::repo::{Repo, object_id};
use crate::id::ObjectId;

/// An agent's `GIT_COMMITTER_EMAIL`. It never appears in a checkpoint, because a checkpoint is a
/// new commit of the files.
pub const AGENT_EMAIL: &str = "agent@git-sdd.invalid";

pub(super) fn is_agent(committer: &Signature<'_>) -> bool {
    committer.email_bytes() == AGENT_EMAIL.as_bytes()
}

#[derive(PartialEq)]
pub(super) struct ReflogEntry {
    pub old: Oid,
    pub new: Oid,
    pub message: String,
    pub is_by_agent: bool,
    seconds: i64,
}

/// The reflog of `name`, newest first. A missing or damaged reflog is treated as empty.
pub(super) fn read_reflog(repository: &Repository, name: &str) -> Vec<ReflogEntry> {
    // git2 would create the log that it does not find.
    let log = match repository.reference_has_log(name) {
        Ok(true) => repository.reflog(name).ok(),
        _ => None,
    };
    log.iter()
        .flat_map(git2::Reflog::iter)
        .map(|entry| ReflogEntry {
            old: entry.id_old(),
            new: entry.id_new(),
            message: entry
                .message_bytes()
                .unwrap_or_default()
                .to_str_lossy()
                .into_owned(),
            is_by_agent: is_agent(&entry.committer()),
            seconds: entry.committer().when().seconds(),
        })
        .collect()
}

/// The entries in the HEAD reflogs of some worktrees, except for those that git-sdd itself wrote.
pub(super) struct HeadMoves(Vec<ReflogEntry>);

impl HeadMoves {
    pub fn of(git_dirs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let worktrees = git_dirs.into_iter().flat_map(Repository::open);
        let all = worktrees.flat_map(|worktree| read_reflog(&worktree, "HEAD"));
        Self(
            all.filter(|entry| entry.message != REFLOG_MESSAGE)
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of the worktrees switched to `branch`.
    pub fn visited(&self, branch: &str) -> bool {
        self.0.iter().any(|entry| {
            entry.message.starts_with("checkout: ")
                && entry.message.rsplit(' ').next() == Some(branch)
        })
    }

    pub fn was_at(&self, commit: Oid) -> bool {
        self.0.iter().any(|entry| entry.new == commit)
    }

    /// Whether an entry of a branch's reflog was made in one of the worktrees. Git logs a move of
    /// the checked-out branch twice: for the branch, and for that worktree's HEAD.
    pub fn has(&self, entry: &ReflogEntry) -> bool {
        self.0.contains(entry)
    }
}

impl Repo {
    pub(super) fn branch_reflog(&self, branch: &str) -> Vec<ReflogEntry> {
        read_reflog(&self.inner, &format!("refs/heads/{branch}"))
    }

    /// Every commit that `branch` has pointed to, as far as its reflog goes back.
    pub fn former_tips(&self, branch: &str) -> BTreeSet<ObjectId> {
        self.branch_reflog(branch)
            .iter()
            .flat_map(|entry| [entry.old, entry.new])
            .filter(|id| !id.is_zero())
            .map(object_id)
            .collect()
    }

    /// The commits that somebody made while they had `branch` checked out, as far as its reflog
    /// goes back.
    pub fn commits_made_on(&self, branch: &str) -> Vec<ObjectId> {
        let makes_a_commit = |entry: &&ReflogEntry| {
            ["commit", "cherry-pick", "revert", "am:"]
                .iter()
                .any(|command| entry.message.starts_with(command))
                || entry.message.contains(": Merge made by")
        };
        self.branch_reflog(branch)
            .iter()
            .filter(makes_a_commit)
            .map(|entry| object_id(entry.new))
            .collect()
    }
}
