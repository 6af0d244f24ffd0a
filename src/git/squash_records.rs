//! Records squash merges, so that their tasks still count as done once the run's branch is gone.
//!
//! A record is one ref, `refs/sdd-merged/<run>/<author time>-<squash commit>`, which points to the
//! last commit that was squashed. That keeps the checkpoints reachable, with each task's hash and
//! change.

use super::squashes::FoundSquash;
use super::{CommitInfo, Repo, SquashMember};
use crate::error::Result;
use crate::id::{ObjectId, Rev, RunName};
use crate::run::{Commit, Trailers};

const MERGED: &str = "refs/sdd-merged/";

pub(super) struct SquashRecord {
    run: RunName,
    /// The squash commit's author time, which survives a rebase and an amend.
    pub authored: i64,
    squash: ObjectId,
    last: ObjectId,
}

impl Repo {
    /// Records that `squash` contains the run's commits up to `last`.
    pub fn record_squash(&self, run: &RunName, squash: &CommitInfo, last: &Rev) -> Result<()> {
        self.set_ref(
            &format!(
                "{MERGED}{run}/{}-{}",
                squash.authorship.seconds, squash.rev.commit
            ),
            &last.commit,
        )
    }

    /// The last squashed commit of each of the run's recorded squashes.
    pub fn recorded_as_squashed(&self, run: &RunName) -> Result<Vec<ObjectId>> {
        Ok(self
            .squash_records()?
            .into_iter()
            .filter(|record| record.run == *run)
            .map(|record| record.last)
            .collect())
    }

    pub(super) fn squash_records(&self) -> Result<Vec<SquashRecord>> {
        let parse = |(name, last): (String, ObjectId)| {
            let (run, rest) = name.strip_prefix(MERGED)?.split_once('/')?;
            let (authored, squash) = rest.rsplit_once('-')?;
            Some(SquashRecord {
                run: run.into(),
                authored: authored.parse().ok()?,
                squash: squash.into(),
                last,
            })
        };
        Ok(self.refs(MERGED)?.into_iter().filter_map(parse).collect())
    }

    /// The checkpoints that were squashed into `commit`, if it is the record's squash commit or a
    /// rebased copy of that.
    pub(super) fn checkpoints_in(
        &self,
        commit: &CommitInfo,
        record: &SquashRecord,
    ) -> Result<Vec<Commit>> {
        let Some(last) = self.resolve(record.last.as_str())? else {
            return Ok(Vec::new());
        };
        let mut commits = self.commits_only_in(&last, &[&commit.rev])?;
        commits.retain(|it| {
            it.sdd_commit.as_ref().is_some_and(|it| {
                it.origin.run == record.run && it.trailers != Trailers::Bookkeeping
            })
        });
        let held = Vec::from_iter(commits.iter().map(|commit| SquashMember {
            commit,
            may_differ: true,
        }));
        // Every later commit contains the change too, so a copy of the squash must be the commit
        // that introduces it.
        let holds_all = |found: &FoundSquash<'_>| found.count == held.len();
        if commit.rev.commit != record.squash
            && !self.find_squashes(&held, &[commit])?.iter().any(holds_all)
        {
            return Ok(Vec::new());
        }
        let checkpoints = commits.into_iter().filter_map(|commit| commit.sdd_commit);
        Ok(checkpoints
            .map(|checkpoint| Commit {
                squash: Some(commit.as_squash()),
                ..checkpoint
            })
            .collect())
    }
}
