//! Reads commits into plain values, and answers how they are related: which commits one branch has
//! and another lacks, merge bases and ancestry.

use std::sync::LazyLock;

use git2::{Oid, Sort};
use jiff::Timestamp;

use super::repo::{Repo, optional, rev};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};
use crate::run::message::unfold_trailers;
use crate::run::{Commit, PlanOrigin, SquashCommit, Trailers};

/// Any commit, whether git-sdd made it or not, with everything that is needed to copy it.
#[derive(Clone, Debug)]
pub struct CommitInfo {
    pub rev: Rev,
    pub parents: Vec<Rev>,
    pub message: String,
    pub authorship: Authorship,
    /// Whether the committer's time differs from the author's, as it does after an amend or a
    /// rebase.
    pub is_rewritten: bool,
    /// The commit as its `Sdd-` trailers describe it, if it has them.
    pub sdd_commit: Option<Commit>,
}

/// A commit's author and author time. Both survive a rebase, an amend and a cherry-pick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorship {
    pub(super) name: String,
    pub(super) email: String,
    pub(super) seconds: i64,
    pub(super) zone: String,
}

impl CommitInfo {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The first parent. For a root commit this is the default `Rev`, whose ids are empty.
    pub fn parent(&self) -> &Rev {
        static NONE: LazyLock<Rev> = LazyLock::new(Rev::default);
        self.parents.first().unwrap_or(&NONE)
    }

    /// The message without our trailers, which a replay writes anew.
    pub fn message_without_trailers(&self) -> String {
        unfold_trailers(&self.message)
            .lines()
            .filter(|line| !line.starts_with("Sdd-"))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub(super) fn as_squash(&self) -> SquashCommit {
        SquashCommit {
            rev: self.rev.clone(),
            parent: self.parent().clone(),
        }
    }
}

impl Repo {
    /// The commits that `tip` reaches and none of `others` does, oldest first.
    pub fn commits_only_in(&self, tip: &Rev, others: &[&Rev]) -> Result<Vec<CommitInfo>> {
        self.walk_commits(&[&tip.commit], others.iter().map(|other| &other.commit))
    }

    /// The commits that any of `tips` reaches and none of `hidden` does, oldest first. An id in
    /// `hidden` is ignored if its object is gone or is not a commit.
    pub fn walk_commits<'a>(
        &self,
        tips: &[&ObjectId],
        hidden: impl IntoIterator<Item = &'a ObjectId>,
    ) -> Result<Vec<CommitInfo>> {
        let tips: Vec<_> = tips
            .iter()
            .map(|tip| self.oid(tip))
            .collect::<Result<_>>()?;
        let peeled = |id| {
            self.inner
                .find_object(self.oid(id).ok()?, None)
                .ok()?
                .peel_to_commit()
                .ok()
        };
        let hidden = hidden
            .into_iter()
            .filter_map(peeled)
            .map(|commit| commit.id());
        let read = |id| {
            self.inner
                .find_commit(id)
                .map(|commit| read_commit(&commit))
        };
        self.walk_ids(tips, hidden)
            .and_then(|ids| ids.into_iter().map(read).collect())
            .doing(|| "read the history")
    }

    /// The ids of the commits that any of `tips` reaches and none of `hidden` does, oldest first.
    pub(super) fn walk_ids(
        &self,
        tips: impl IntoIterator<Item = Oid>,
        hidden: impl IntoIterator<Item = Oid>,
    ) -> Result<Vec<Oid>, git2::Error> {
        let mut walk = self.inner.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        for tip in tips {
            walk.push(tip)?;
        }
        for other in hidden {
            walk.hide(other)?;
        }
        walk.collect()
    }

    /// `None` if git has pruned the commit.
    pub fn commit_info(&self, id: &ObjectId) -> Option<CommitInfo> {
        self.find_commit(id).ok().as_ref().map(read_commit)
    }

    /// Reads the commit `id`, if git-sdd made it.
    pub fn sdd_commit(&self, id: &ObjectId) -> Result<Option<Commit>> {
        Ok(read_sdd_commit(&self.find_commit(id)?))
    }

    pub fn merge_base(&self, a: &ObjectId, b: &ObjectId) -> Result<Option<Rev>> {
        let id = self.inner.merge_base(self.oid(a)?, self.oid(b)?);
        optional(id.and_then(|id| Ok(rev(&self.inner.find_commit(id)?))))
            .doing(|| format!("find the merge base of {} and {}", a.short(), b.short()))
    }

    /// A commit counts as its own ancestor. A commit that git has pruned is not an ancestor of any
    /// other.
    pub fn is_ancestor(&self, ancestor: &ObjectId, of: &ObjectId) -> Result<bool> {
        Ok(ancestor == of
            || self
                .merge_base(ancestor, of)?
                .is_some_and(|base| base.commit == *ancestor))
    }
}

pub(super) fn read_commit(commit: &git2::Commit<'_>) -> CommitInfo {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let author = commit.author();
    let when = author.when();
    let minutes = when.offset_minutes().abs();
    CommitInfo {
        rev: rev(commit),
        parents: commit.parents().map(|parent| rev(&parent)).collect(),
        message: text(commit.message_bytes()),
        authorship: Authorship {
            name: text(author.name_bytes()),
            email: text(author.email_bytes()),
            seconds: when.seconds(),
            zone: format!("{}{:02}{:02}", when.sign(), minutes / 60, minutes % 60),
        },
        is_rewritten: commit.time().seconds() != when.seconds(),
        sdd_commit: read_sdd_commit(commit),
    }
}

/// Reads the commit as one that git-sdd made. Returns `None` if its message lacks our trailers.
pub(super) fn read_sdd_commit(commit: &git2::Commit<'_>) -> Option<Commit> {
    Trailers::read(&String::from_utf8_lossy(commit.message_bytes()))
        .map(|trailers| with_trailers(commit, trailers))
}

pub(super) fn with_trailers(
    commit: &git2::Commit<'_>,
    (origin, trailers): (PlanOrigin, Trailers),
) -> Commit {
    Commit {
        rev: rev(commit),
        parent: commit
            .parent(0)
            .map(|parent| rev(&parent))
            .unwrap_or_default(),
        at: Timestamp::from_second(commit.time().seconds()).unwrap_or_default(),
        subject: String::from_utf8_lossy(commit.message_bytes())
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned(),
        origin,
        trailers,
        squash: None,
    }
}
