//! Listing the commits that one branch has and another lacks, and writing copies of them.

use std::sync::LazyLock;

use super::history::stamped;
use super::{Author, Repo, rev};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};
use crate::run::{Commit, SquashCommit};

/// Any commit, ours or not, with what a copy of it keeps.
#[derive(Clone, Debug)]
pub struct Original {
    pub rev: Rev,
    pub parents: Vec<Rev>,
    pub message: String,
    pub authorship: Authorship,
    /// Its committer's time is not its author's, as after an amend or a rebase.
    pub is_rewritten: bool,
    /// What its trailers say, if it has ours.
    pub stamped: Option<Commit>,
}

/// It survives a rebase, an amend and a cherry-pick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorship {
    name: String,
    email: String,
    pub(super) seconds: i64,
    zone: String,
}

impl Original {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The first parent. That of a first commit has no id.
    pub fn parent(&self) -> &Rev {
        static NONE: LazyLock<Rev> = LazyLock::new(Rev::default);
        self.parents.first().unwrap_or(&NONE)
    }

    /// The message without our trailers, which a replay writes anew.
    pub fn words(&self) -> String {
        self.message.lines().filter(|line| !line.starts_with("Sdd-")).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn as_squash(&self) -> SquashCommit {
        SquashCommit { rev: self.rev.clone(), parent: self.parent().clone() }
    }
}

impl Repo {
    /// The commits that `tip` reaches and none of `others` does, oldest first.
    pub fn only_in(&self, tip: &Rev, others: &[&Rev]) -> Result<Vec<Original>> {
        self.walk(&[&tip.commit], others.iter().map(|other| &other.commit))
    }

    /// As [`Self::only_in`], for several tips. Of `hidden`, those that are gone or are no commits are passed over.
    pub fn walk<'a>(
        &self,
        tips: &[&ObjectId],
        hidden: impl IntoIterator<Item = &'a ObjectId>,
    ) -> Result<Vec<Original>> {
        let tips: Vec<_> = tips.iter().map(|tip| self.oid(tip)).collect::<Result<_>>()?;
        let peeled = |id| self.inner.find_object(self.oid(id).ok()?, None).ok()?.peel_to_commit().ok();
        let list = || {
            let mut walk = self.inner.revwalk()?;
            walk.set_sorting(git2::Sort::TOPOLOGICAL | git2::Sort::REVERSE)?;
            tips.into_iter().try_for_each(|tip| walk.push(tip))?;
            hidden.into_iter().filter_map(peeled).try_for_each(|other| walk.hide(other.id()))?;
            walk.map(|id| Ok(original(&self.inner.find_commit(id?)?))).collect::<Result<_, git2::Error>>()
        };
        list().doing(|| "read the history")
    }

    /// `None` if git has pruned the commit.
    pub fn original(&self, id: &ObjectId) -> Option<Original> {
        self.find_commit(id).ok().as_ref().map(original)
    }

    /// As [`Self::commit`], with the user as the committer only.
    pub fn copy(&self, by: &Author, of: &Authorship, tree: &ObjectId, parent: &ObjectId, message: &str) -> Result<Rev> {
        let git = (self.commit_tree(by, tree, parent))
            .env("GIT_AUTHOR_NAME", &of.name)
            .env("GIT_AUTHOR_EMAIL", &of.email)
            .env("GIT_AUTHOR_DATE", format!("@{} {}", of.seconds, of.zone));
        Ok(Rev { commit: git.input(message).run()?.into(), tree: tree.clone() })
    }
}

pub(super) fn original(commit: &git2::Commit<'_>) -> Original {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let author = commit.author();
    let when = author.when();
    let minutes = when.offset_minutes().abs();
    Original {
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
        stamped: stamped(commit),
    }
}
