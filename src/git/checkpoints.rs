//! Finds the commits that git-sdd made in a branch's history, by their trailers and through squash
//! merges.

use std::collections::{BinaryHeap, HashSet};

use super::Repo;
use super::history::{read_commit, read_sdd_commit, with_trailers};
use crate::error::{Doing, Result};
use crate::id::ObjectId;
use crate::run::{Commit, Trailers};

/// How many commits are searched when the caller gives no commit to stop at.
const SEARCH_DEPTH: usize = 20_000;

impl Repo {
    /// The commits made by git-sdd that `tip` reaches and `since` does not, oldest first. A squash
    /// commit is replaced by the commits that were squashed into it.
    pub fn sdd_commits(&self, tip: &ObjectId, since: Option<&ObjectId>) -> Result<Vec<Commit>> {
        let tip = self.oid(tip)?;
        let since = since.map(|since| self.oid(since)).transpose()?;
        let ids = match since {
            Some(_) => self.walk_ids([tip], since),
            None => self.latest_commits(tip),
        };
        let records = self.squash_records()?;
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        for id in ids.doing(|| "read the history")? {
            let commit = self.inner.find_commit(id).doing(|| "read the history")?;
            let mut recorded = Vec::new();
            for record in &records {
                if record.authored == commit.author().when().seconds() {
                    recorded.extend(self.checkpoints_in(&read_commit(&commit), record)?);
                }
            }
            if recorded.is_empty() {
                match read_sdd_commit(&commit) {
                    Some(commit) => found.push(commit),
                    None => found.extend(squashed(&commit)),
                }
            }
            // The record of a run's second squash reaches the checkpoints of its first, too.
            found.extend(
                recorded
                    .into_iter()
                    .filter(|checkpoint| seen.insert(checkpoint.rev.commit.clone())),
            );
        }
        Ok(found)
    }

    /// The latest [`SEARCH_DEPTH`] commits from `tip`, oldest first. libgit2's own sorted walk
    /// would read all of history before it returned the first commit.
    fn latest_commits(&self, tip: git2::Oid) -> Result<Vec<git2::Oid>, git2::Error> {
        let mut queue = BinaryHeap::from([(0, tip)]);
        let mut seen = HashSet::new();
        let mut ids = Vec::new();
        while let Some((_, id)) = queue.pop().filter(|_| ids.len() < SEARCH_DEPTH) {
            ids.push(id);
            for parent in self
                .inner
                .find_commit(id)?
                .parents()
                .filter(|parent| seen.insert(parent.id()))
            {
                queue.push((parent.time().seconds(), parent.id()));
            }
        }
        ids.reverse();
        Ok(ids)
    }
}

/// One commit for each set of our trailers that a squash has kept in its message.
fn squashed(commit: &git2::Commit<'_>) -> Vec<Commit> {
    let kept = Trailers::read_squashed(&String::from_utf8_lossy(commit.message_bytes()));
    let squashed = |trailers| Commit {
        squash: Some(read_commit(commit).as_squash()),
        ..with_trailers(commit, trailers)
    };
    kept.into_iter().map(squashed).collect()
}
