//! Which commits of a run's branch are the run's own, and which of those another branch lacks.
//!
//! The branch also holds the history that it was built on. That history belongs to the starting
//! branch, so it is never merged with the run. This module only reads, except for the refs that
//! record squashes and keep the user's commits.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};

use crate::error::{Error, Result};
use crate::git::{CommitInfo, Repo, SquashMember, rescue_ref_name};
use crate::id::{ObjectId, Rev};
use crate::plan::{Format, writeback};
use crate::run::{RunState, Trailers};

pub struct RunCommits<'a> {
    repo: &'a Repo,
    state: &'a RunState,
    /// The commits that git-sdd made, read only when a commit has to be compared with them.
    made: OnceCell<Vec<CommitInfo>>,
}

/// What another branch has of a run.
#[derive(Default)]
pub struct Comparison {
    /// The run's own commits that the branch has in no form, oldest first. A commit that only
    /// updates progress files is written anew, and is not listed.
    pub missing: Vec<Missing>,
    /// The branch's commits that hold several of the run's, each with the last one that it holds.
    pub squashes: Vec<(CommitInfo, Rev)>,
    /// The commits under the run that are not its own, and that the branch does not reach.
    pub foreign: Vec<CommitInfo>,
    /// Those of `foreign` whose change the branch does not have either.
    pub left_out: Vec<CommitInfo>,
}

pub struct Missing {
    pub commit: CommitInfo,
    /// Whether git-sdd made the commit, or one with the same message and the same change.
    pub is_unchanged: bool,
    pub counterpart: Option<Counterpart>,
}

/// A checkpoint of the same task that the branch has, with another content.
pub enum Counterpart {
    /// The counterpart is as git-sdd made it, so the difference is the user's amendment on the run
    /// branch.
    Unchanged(Box<CommitInfo>),
    /// Nothing says which of the two is the later one.
    Changed,
}

impl<'a> RunCommits<'a> {
    pub fn new(repo: &'a Repo, state: &'a RunState) -> Self {
        Self {
            repo,
            state,
            made: OnceCell::new(),
        }
    }

    /// The branches that the run may have been merged into.
    pub fn destinations(&self) -> Result<Vec<Rev>> {
        let current = self
            .repo
            .current_branch()?
            .filter(|branch| !branch.starts_with("sdd/"));
        let local = [
            self.state.from.as_deref(),
            self.state.last_merged_into(),
            current.as_deref(),
        ];
        let mut tips = Vec::from_iter(self.upstream());
        for branch in local.into_iter().flatten() {
            let tip = self.repo.resolve(&format!("refs/heads/{branch}"))?;
            tips.extend(tip.filter(|tip| !tips.contains(tip)));
        }
        Ok(tips)
    }

    /// The tip of the starting branch's upstream.
    pub fn upstream(&self) -> Option<Rev> {
        self.repo.upstream_of(self.state.from.as_deref()?)
    }

    /// Whether some destination has all of the run's own commits.
    pub fn is_merged(&self) -> Result<bool> {
        for branch in self
            .destinations()?
            .iter()
            .filter(|_| self.repo.has_commit(&self.state.tip))
        {
            if self.compare(&self.state.tip, branch)?.missing.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Remembers the squashes of a comparison, so that their tasks stay done without the run's
    /// branch.
    pub fn record(&self, squashes: &[(CommitInfo, Rev)]) -> Result<()> {
        squashes
            .iter()
            .try_for_each(|(squash, last)| self.repo.record_squash(&self.state.name, squash, last))
    }

    /// Compares `branch` with the run as far as `tip`.
    pub fn compare(&self, tip: &Rev, branch: &Rev) -> Result<Comparison> {
        let (own, foreign) = self.split_own(tip, branch)?;
        if own.is_empty() && foreign.is_empty() {
            return Ok(Comparison::default());
        }
        let mut theirs = self.repo.commits_only_in(branch, &[tip])?;
        let mut left_out = self.without_copies(foreign.clone(), &mut theirs)?;
        let sought = Vec::from_iter(left_out.iter().map(|commit| SquashMember {
            commit,
            may_differ: false,
        }));
        let squashed: usize = self
            .repo
            .find_squashes(&sought, &Vec::from_iter(&theirs))?
            .iter()
            .map(|it| it.count)
            .sum();
        left_out.drain(..squashed);
        left_out.retain(|commit| {
            !self
                .repo
                .contains_changes(branch, &[commit])
                .unwrap_or(false)
        });
        let mut missing = Vec::new();
        for commit in self.without_copies(own, &mut theirs)? {
            missing.extend(self.against_counterpart(commit, &mut theirs)?);
        }
        // After `clean` no journal says which commits git-sdd made, but a record says which were
        // found in a squash.
        let recorded = self.repo.recorded_as_squashed(&self.state.name)?;
        let last_recorded = missing
            .iter()
            .rposition(|it| recorded.contains(&it.commit.rev.commit));
        // An amendment may remove something, and a squash of the older version would then seem to
        // include the amended one.
        let plain = missing
            .iter()
            .take_while(|it| it.counterpart.is_none())
            .enumerate()
            .map(|(index, it)| SquashMember {
                commit: &it.commit,
                may_differ: it.is_unchanged || Some(index) <= last_recorded,
            });
        let mut squashes = Vec::new();
        let mut covered = 0;
        for squash in self
            .repo
            .find_squashes(&Vec::from_iter(plain), &Vec::from_iter(&theirs))?
        {
            covered += squash.count;
            squashes.push((
                squash.commit.clone(),
                missing[covered - 1].commit.rev.clone(),
            ));
        }
        missing.drain(..covered);
        Ok(Comparison {
            missing,
            squashes,
            foreign,
            left_out,
        })
    }

    /// Splits the commits that `branch` does not reach into the run's own and the others. Commits
    /// that only update progress files are left out.
    fn split_own(&self, tip: &Rev, branch: &Rev) -> Result<(Vec<CommitInfo>, Vec<CommitInfo>)> {
        let Self { repo, state, .. } = *self;
        let all = repo.commits_only_in(tip, &[branch])?;
        if all.is_empty() {
            return Ok(Default::default());
        }
        // The reflog covers a run branch that the user has rebased on the starting branch, or
        // merged that into.
        let mut under = BTreeSet::new();
        let mut from = None;
        if let Some(name) = &state.from {
            under = repo.former_tips(name);
            from = repo.resolve(&format!("refs/heads/{name}"))?;
        }
        // What the user has pulled into the run branch may go to the starting branch, and to no
        // other.
        under.extend(
            self.upstream()
                .filter(|_| from.as_ref() != Some(branch))
                .map(|upstream| upstream.commit),
        );
        under.extend(from.map(|from| from.commit));
        under.extend(
            state
                .built_on
                .iter()
                .chain([&state.base.commit, &branch.commit])
                .cloned(),
        );
        let ids = |commits: Vec<CommitInfo>| {
            commits
                .into_iter()
                .map(|it| it.rev.commit)
                .collect::<HashSet<_>>()
        };
        let above = ids(repo.walk_commits(&[&tip.commit], &under)?);
        let after_base = ids(repo.commits_only_in(tip, &[branch, &state.base])?);
        let made_by_user: Vec<_> = repo
            .commits_made_on(&state.name.branch())
            .iter()
            .filter_map(|id| repo.commit_info(id))
            .collect();
        let mut own = Vec::new();
        let mut foreign = Vec::new();
        for commit in all {
            // Once a part of the run has been merged, the starting branch reaches that part too.
            let is_own = above.contains(&commit.rev.commit)
                || (after_base.contains(&commit.rev.commit)
                    && commit.sdd_commit.as_ref().is_some_and(|it| state.owns(it)))
                || self.position_of_copy(&commit, &made_by_user)?.is_some();
            if !is_own {
                foreign.push(commit);
            } else if !self.is_writeback(&commit)? {
                own.push(commit);
            }
        }
        Ok((own, foreign))
    }

    /// Takes each copy out of `theirs`, since a copy stands for one commit only.
    fn without_copies(
        &self,
        commits: Vec<CommitInfo>,
        theirs: &mut Vec<CommitInfo>,
    ) -> Result<Vec<CommitInfo>> {
        let mut rest = Vec::new();
        for commit in commits {
            match self.position_of_copy(&commit, theirs)? {
                Some(copy) => drop(theirs.remove(copy)),
                None => rest.push(commit),
            }
        }
        Ok(rest)
    }

    fn position_of_copy(&self, commit: &CommitInfo, among: &[CommitInfo]) -> Result<Option<usize>> {
        for (position, other) in among.iter().enumerate() {
            let is_alike = is_same_task(commit, other)
                || (commit.authorship == other.authorship && commit.subject() == other.subject());
            if is_alike && self.repo.is_same_change(commit, other)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// `None` if the user has taken the checkpoint to their branch and adapted it there, as for a
    /// conflict.
    fn against_counterpart(
        &self,
        commit: CommitInfo,
        theirs: &mut Vec<CommitInfo>,
    ) -> Result<Option<Missing>> {
        let is_adapted = |other: &CommitInfo| {
            is_same_task(&commit, other) && commit.authorship == other.authorship
        };
        if self.is_unchanged(&commit)? {
            let adapted = theirs
                .iter()
                .position(is_adapted)
                .map(|position| theirs.remove(position));
            return Ok(adapted.is_none().then_some(Missing {
                commit,
                is_unchanged: true,
                counterpart: None,
            }));
        }
        let position = theirs.iter().position(|other| is_same_task(&commit, other));
        let counterpart = match position.map(|position| theirs.remove(position)) {
            Some(other) if self.is_unchanged(&other)? => {
                Some(Counterpart::Unchanged(Box::new(other)))
            }
            Some(_) => Some(Counterpart::Changed),
            None => None,
        };
        Ok(Some(Missing {
            commit,
            is_unchanged: false,
            counterpart,
        }))
    }

    /// Whether git-sdd made the commit, or one with the same words and the same change.
    fn is_unchanged(&self, commit: &CommitInfo) -> Result<bool> {
        if commit.sdd_commit.is_none() || self.state.made.contains(&commit.rev.commit) {
            return Ok(commit.sdd_commit.is_some());
        }
        let made = self.made.get_or_init(|| {
            self.state
                .made
                .iter()
                .filter_map(|id| self.repo.commit_info(id))
                .collect()
        });
        for earlier in made.iter().filter(|it| {
            it.authorship == commit.authorship
                && it.message_without_trailers() == commit.message_without_trailers()
        }) {
            if self.repo.is_same_change(commit, earlier)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether this is git-sdd's commit of the progress files, and the user has added nothing to
    /// it.
    fn is_writeback(&self, commit: &CommitInfo) -> Result<bool> {
        let Some(ours) = commit
            .sdd_commit
            .as_ref()
            .filter(|it| it.trailers == Trailers::Bookkeeping)
        else {
            return Ok(false);
        };
        if self.is_unchanged(commit)? {
            return Ok(true);
        }
        // No journal here has seen it made, as in a clone.
        let progress_files = writeback::paths(Format::Project, &ours.origin.plan);
        let is_progress_file =
            |path: &Vec<u8>| progress_files.iter().any(|file| file.as_bytes() == path);
        Ok(!commit.is_rewritten
            && self
                .repo
                .paths_changed_by(commit)?
                .iter()
                .all(is_progress_file))
    }

    /// The commits under `tips` that may be the user's, and that only the run's branches and
    /// attempts keep.
    pub fn only_kept_by_run(&self, tips: &[&ObjectId]) -> Result<Vec<CommitInfo>> {
        let prefixes = [
            format!("refs/heads/sdd/{}/", self.state.name),
            self.state.name.refs(),
        ];
        let mut users = Vec::new();
        for commit in self.repo.commits_lost_without(tips, |name| {
            prefixes.iter().any(|prefix| name.starts_with(prefix))
        })? {
            if !self.is_unchanged(&commit)? && !self.is_writeback(&commit)? {
                users.push(commit);
            }
        }
        Ok(users)
    }

    /// Keeps refs to as many of these tips as it takes to keep every commit of the user's, before
    /// the branches move or are deleted. Gives the refs that it has made.
    pub fn rescue(&self, branches: &[(String, ObjectId)]) -> Result<Vec<String>> {
        let mut users =
            self.only_kept_by_run(&Vec::from_iter(branches.iter().map(|(_, tip)| tip)))?;
        let mut rescued = Vec::new();
        for (branch, tip) in branches {
            let mut others = Vec::new();
            for commit in &users {
                if !self.repo.is_ancestor(&commit.rev.commit, tip)? {
                    others.push(commit.clone());
                }
            }
            if others.len() < users.len() {
                let kept = rescue_ref_name(branch.trim_start_matches("sdd/"), tip);
                self.repo.set_ref(&kept, tip)?;
                rescued.push(kept);
            }
            users = others;
        }
        Ok(rescued)
    }

    /// Refuses a push that would publish a commit which the user has since dropped from the
    /// starting branch.
    pub fn ensure_publishable(repo: &Repo, state: &RunState) -> Result<()> {
        let Some(from) = &state.from else {
            return Ok(());
        };
        let Some(from_tip) = repo.resolve(&format!("refs/heads/{from}"))? else {
            return Ok(());
        };
        let Comparison {
            foreign,
            mut left_out,
            ..
        } = RunCommits::new(repo, state).compare(&state.tip, &from_tip)?;
        let Some(last_foreign) = foreign.last().filter(|_| !left_out.is_empty()) else {
            return Ok(());
        };
        let unpublished = repo.commits_lost_without(&[&state.tip.commit], |name| {
            !name.starts_with("refs/remotes/")
        })?;
        left_out.retain(|commit| unpublished.iter().any(|it| it.rev == commit.rev));
        let Some(dropped) = left_out.first() else {
            return Ok(());
        };
        let branch = state.name.branch();
        let message = format!(
            "{branch} is built on {} \"{}\", which {from} no longer has, and a push would publish \
             it",
            dropped.rev.commit.short(),
            dropped.subject()
        );
        Err(Error::failure(message).hint(format!(
            "Nothing was pushed. `git rebase --onto {from} {} {branch}` leaves it out; `git sdd \
             pr --force` pushes it.",
            last_foreign.rev.commit.short()
        )))
    }
}

/// Whether both are checkpoints of one task of one plan, or both are its reverts.
fn is_same_task(a: &CommitInfo, b: &CommitInfo) -> bool {
    let (Some(a), Some(b)) = (&a.sdd_commit, &b.sdd_commit) else {
        return false;
    };
    a.origin.plan == b.origin.plan
        && a.origin.plan_id == b.origin.plan_id
        && a.trailers.does_the_same(&b.trailers)
}
