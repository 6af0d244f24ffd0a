//! Taking back what an agent did to branches and tags, which all worktrees share. What the user
//! did stays. Where nothing says who it was, as after a deletion, the old value is rescued.

use std::collections::{BTreeMap, BTreeSet};

use git2::{Oid, Repository};
use serde::{Deserialize, Serialize};

use super::Worktree;
use super::reflog::{Trail, is_agent, moves};
use super::refs::head_branch;
use super::repo::{Repo, object_id};
use super::worktree::own_branch;
use crate::error::Result;
use crate::id::ObjectId;

const BRANCHES: &str = "refs/heads/";
const OUR_BRANCHES: &str = "refs/heads/sdd/";

/// The branches and tags at one moment, by their full names.
#[derive(Serialize, Deserialize)]
pub struct Tips(BTreeMap<String, ObjectId>);

fn is_run_branch(name: &str) -> bool {
    name.starts_with(OUR_BRANCHES) && name.ends_with("/main")
}

impl Repo {
    /// As they would be without the agents that are at work.
    pub fn tips(&self) -> Result<Tips> {
        let mut tips = self.branches_and_tags()?;
        let run_branches: Vec<_> = tips.keys().filter(|name| is_run_branch(name)).cloned().collect();
        for name in &run_branches {
            // Git adds to a log that exists, whatever `core.logAllRefUpdates` says.
            if !self.inner.reference_has_log(name).unwrap_or(true) {
                let _ = self.inner.reference_ensure_log(name);
            }
        }
        let trail = Trail::of(self.slot_git_dirs());
        for name in self.branches_in_slots(None).into_iter().chain(run_branches) {
            if let Some(tip) = tips.remove(&name) {
                tips.extend(self.rightful(&name, &tip, None, &trail)?.map(|tip| (name, tip)));
            }
        }
        Ok(Tips(tips))
    }

    /// Sets right the branches and tags that have changed since `before`, once the programs in `worktree` have ended.
    pub fn tidy_tips(&self, before: &Tips, worktree: &Worktree) -> Result<()> {
        let now = self.branches_and_tags()?;
        if now == before.0 {
            return Ok(());
        }
        let trail = Trail::of([&worktree.git_dir]);
        let neighbours = self.branches_in_slots(Some(worktree));
        let names: BTreeSet<_> = before.0.keys().chain(now.keys()).collect();
        for name in names {
            let old = before.0.get(name);
            let tip = now.get(name);
            // A neighbour's turn comes when its own step ends.
            if old == tip || neighbours.contains(name) && !is_run_branch(name) {
                continue;
            }
            let tip = match tip {
                Some(tip) if name.starts_with(BRANCHES) => self.rewind(name, tip, old, &trail)?,
                tip => tip.cloned(),
            };
            if let Some(old) = old.filter(|old| Some(*old) != tip.as_ref()) {
                self.account_for(name, old, tip.as_ref())?;
            }
        }
        Ok(())
    }

    /// Rewinds what agents have done to the branches of runs, even while they are at work.
    pub fn undo_agent_commits(&self) -> Result<()> {
        let trail = Trail::of(self.slot_git_dirs());
        let mut branches = self.refs(OUR_BRANCHES)?.into_iter().filter(|(name, _)| is_run_branch(name));
        branches.try_for_each(|(name, tip)| self.rewind(&name, &tip, None, &trail).map(drop))
    }

    /// Rewinds the branches that were moved while `worktree` had them checked out.
    pub(super) fn undo_commits_of(&self, worktree: &Worktree) -> Result<()> {
        let trail = Trail::of([&worktree.git_dir]);
        if trail.is_empty() {
            return Ok(());
        }
        let neighbours = self.branches_in_slots(Some(worktree));
        for (name, tip) in self.refs(BRANCHES)? {
            // Only `tidy_tips` knows whether a branch that an agent made has replaced one of the user's.
            if trail.was_at(self.oid(&tip)?)
                && !neighbours.contains(&name)
                && let Some(target) = self.rightful(&name, &tip, None, &trail)?.filter(|target| *target != tip)
            {
                self.swap_ref(&name, Some(&tip), &target)?;
            }
        }
        Ok(())
    }

    fn branches_and_tags(&self) -> Result<BTreeMap<String, ObjectId>> {
        Ok(self.refs(BRANCHES)?.into_iter().chain(self.refs("refs/tags/")?).collect())
    }

    /// Those that slots were given, or are on.
    fn branches_in_slots(&self, except: Option<&Worktree>) -> BTreeSet<String> {
        let git_dirs = self.slot_git_dirs().filter(|git_dir| except.is_none_or(|it| it.git_dir != *git_dir));
        let branches = git_dirs.flat_map(|git_dir| {
            [own_branch(&git_dir), Repository::open(&git_dir).and_then(|slot| head_branch(&slot)).ok().flatten()]
        });
        branches.flatten().map(|branch| format!("{BRANCHES}{branch}")).collect()
    }

    /// Puts the branch in its rightful place, and gives that.
    fn rewind(&self, name: &str, tip: &ObjectId, old: Option<&ObjectId>, trail: &Trail) -> Result<Option<ObjectId>> {
        let target = self.rightful(name, tip, old, trail)?;
        let branch = name.trim_start_matches(BRANCHES);
        match &target {
            None if self.checked_out_at(branch)?.is_some() => return Ok(Some(tip.clone())),
            None => self.delete_ref(name)?,
            Some(target) if target == tip => {}
            Some(target) => {
                if self.swap_ref(name, Some(tip), target)? && (is_run_branch(name) || !name.starts_with(OUR_BRANCHES)) {
                    self.notify(&format!(
                        "An agent moved {branch} to {}. It is back at {}.",
                        tip.short(),
                        target.short()
                    ))?;
                }
            }
        }
        Ok(target)
    }

    /// Where the branch would be without the latest moves, as far as agents made them. `None` if one made the branch.
    /// `old` is where it was before the step, if that is known.
    fn rightful(&self, name: &str, tip: &ObjectId, old: Option<&ObjectId>, trail: &Trail) -> Result<Option<ObjectId>> {
        let mut target = self.oid(tip)?;
        for step in moves(&self.inner, name) {
            if step.new != target {
                break;
            }
            // The files of the user's checkout have followed a move that was made there.
            let is_stray = trail.has(&step) || step.is_agents && !moves(&self.inner, "HEAD").contains(&step);
            if !is_stray {
                return Ok(Some(object_id(target)));
            }
            // A renamed branch brings along the log of another.
            if step.old.is_zero() || step.message.starts_with("Branch: renamed") {
                return Ok(old.cloned());
            }
            target = step.old;
        }
        // The log says no more, so only the commits can.
        let below = self.below_agents_commits(target).map(object_id);
        Ok(match (below, old) {
            (Some(below), _) if below == object_id(target) => Some(below),
            (Some(below), Some(old)) if is_run_branch(name) && self.is_ancestor(old, &below)? => Some(below),
            (below, old) => old.cloned().or(below),
        })
    }

    fn below_agents_commits(&self, mut tip: Oid) -> Option<Oid> {
        while let Some(commit) = self.inner.find_commit(tip).ok().filter(|commit| is_agent(&commit.committer())) {
            tip = commit.parent_id(0).ok()?;
        }
        Some(tip)
    }

    /// Sees to it that `old`, which `name` no longer points to, is not lost in silence.
    fn account_for(&self, name: &str, old: &ObjectId, tip: Option<&ObjectId>) -> Result<()> {
        if name.starts_with(OUR_BRANCHES) {
            // The journal knows where a run's branch was, and git-sdd deletes the branches of tasks that have not landed.
            return if tip.is_none() && self.is_landed_on(name, old)? {
                self.swap_ref(name, None, old).map(drop)
            } else {
                Ok(())
            };
        }
        let short = name.trim_start_matches("refs/");
        let oid = self.oid(old)?;
        let (kind, own_name, option) = match name.strip_prefix(BRANCHES) {
            Some(branch) => ("branch", branch, "branch -f"),
            None => ("tag", short.trim_start_matches("tags/"), "tag -f"),
        };
        let log = moves(&self.inner, name);
        let what = match (tip, log.iter().position(|step| step.old == oid)) {
            (None, _) => "was deleted during a step",
            (Some(_), Some(since)) => {
                let is_undone = |place: usize| log[..place].iter().any(|later| later.new == log[place].old);
                if !(0..=since).any(|place| log[place].is_agents && !is_undone(place)) {
                    return Ok(());
                }
                "was moved by an agent, in a way that is not safe to undo"
            }
            (Some(tip), None) if kind == "branch" && self.is_ancestor(old, tip)? => return Ok(()),
            (Some(_), None) => "was moved during a step",
        };
        self.rescue_and_tell(short, old, |kept| {
            format!("The {kind} {own_name} {what}. If you want it back: `git {option} {own_name} {kept}`.")
        })
    }

    /// Whether `name` is the branch of the task that `commit` landed, in a run that is still there.
    fn is_landed_on(&self, name: &str, commit: &ObjectId) -> Result<bool> {
        let Some(commit) = self.stamped_commit(commit).ok().flatten() else { return Ok(false) };
        let is_its_own =
            commit.trailers.task().is_some_and(|task| name.ends_with(&commit.origin.run.task_branch(task)));
        match self.resolve(&format!("{BRANCHES}{}", commit.origin.run.branch()))? {
            Some(run) if is_its_own => self.is_ancestor(&commit.rev.commit, &run.commit),
            _ => Ok(false),
        }
    }
}
