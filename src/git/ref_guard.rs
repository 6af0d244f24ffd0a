//! Undoes what an agent did to branches and tags, which all worktrees share. The user's own changes
//! stay. When there is no evidence of who made a change, as after a deletion, the old value is kept
//! under a rescue ref.

use std::collections::{BTreeMap, BTreeSet};

use git2::{Oid, Repository};
use serde::{Deserialize, Serialize};

use super::Worktree;
use super::reflog::{HeadMoves, is_agent, read_reflog};
use super::refs::head_branch;
use super::repo::{Repo, object_id};
use super::worktree::assigned_branch;
use crate::error::Result;
use crate::id::ObjectId;

const BRANCHES: &str = "refs/heads/";
const OUR_BRANCHES: &str = "refs/heads/sdd/";

/// The branches and tags at one moment, by their full names.
#[derive(Serialize, Deserialize)]
pub struct RefSnapshot(BTreeMap<String, ObjectId>);

fn is_run_branch(name: &str) -> bool {
    name.starts_with(OUR_BRANCHES) && name.ends_with("/main")
}

impl Repo {
    /// The branches and tags as they would be without the moves of the agents that are running now.
    pub fn ref_snapshot(&self) -> Result<RefSnapshot> {
        let mut tips = self.branches_and_tags()?;
        let run_branches: Vec<_> = tips
            .keys()
            .filter(|name| is_run_branch(name))
            .cloned()
            .collect();
        for name in &run_branches {
            // Git appends to a reflog that exists, whatever `core.logAllRefUpdates` says.
            if !self.inner.reference_has_log(name).unwrap_or(true) {
                let _ = self.inner.reference_ensure_log(name);
            }
        }
        let head_moves = HeadMoves::of(self.slot_git_dirs());
        for name in self.branches_in_slots(None).into_iter().chain(run_branches) {
            if let Some(tip) = tips.remove(&name) {
                tips.extend(
                    self.tip_without_agents(&name, &tip, None, &head_moves)?
                        .map(|tip| (name, tip)),
                );
            }
        }
        Ok(RefSnapshot(tips))
    }

    /// Undoes a step's changes to branches and tags since `before`, or rescues their old values.
    /// Call it once the programs in `worktree` have ended.
    pub fn restore_refs(&self, before: &RefSnapshot, worktree: &Worktree) -> Result<()> {
        let now = self.branches_and_tags()?;
        if now == before.0 {
            return Ok(());
        }
        let head_moves = HeadMoves::of([&worktree.git_dir]);
        let in_other_slots = self.branches_in_slots(Some(worktree));
        let names: BTreeSet<_> = before.0.keys().chain(now.keys()).collect();
        for name in names {
            let old = before.0.get(name);
            let tip = now.get(name);
            // A branch that another slot is using is checked when that slot's step ends.
            if old == tip || in_other_slots.contains(name) && !is_run_branch(name) {
                continue;
            }
            let tip = match tip {
                Some(tip) if name.starts_with(BRANCHES) => {
                    self.rewind(name, tip, old, &head_moves)?
                }
                tip => tip.cloned(),
            };
            if let Some(old) = old
                && Some(old) != tip.as_ref()
            {
                self.rescue_old_tip(name, old, tip.as_ref())?;
            }
        }
        Ok(())
    }

    /// Undoes agents' moves of the runs' branches. It is safe to call while agents are running.
    pub fn undo_agent_commits(&self) -> Result<()> {
        let head_moves = HeadMoves::of(self.slot_git_dirs());
        for (name, tip) in self.refs(OUR_BRANCHES)? {
            if is_run_branch(&name) {
                self.rewind(&name, &tip, None, &head_moves)?;
            }
        }
        Ok(())
    }

    /// Rewinds the branches that were moved while `worktree` had them checked out.
    pub(super) fn undo_commits_of(&self, worktree: &Worktree) -> Result<()> {
        let head_moves = HeadMoves::of([&worktree.git_dir]);
        if head_moves.is_empty() {
            return Ok(());
        }
        let in_other_slots = self.branches_in_slots(Some(worktree));
        for (name, tip) in self.refs(BRANCHES)? {
            // A branch that an agent created is left alone here. Only a snapshot from before the
            // step can show whether it replaced a branch of the user's.
            if head_moves.was_at(self.oid(&tip)?)
                && !in_other_slots.contains(&name)
                && let Some(target) = self.tip_without_agents(&name, &tip, None, &head_moves)?
                && target != tip
            {
                self.swap_ref(&name, Some(&tip), &target)?;
            }
        }
        Ok(())
    }

    fn branches_and_tags(&self) -> Result<BTreeMap<String, ObjectId>> {
        Ok(self
            .refs(BRANCHES)?
            .into_iter()
            .chain(self.refs("refs/tags/")?)
            .collect())
    }

    /// The full names of the branches that slots were assigned or have checked out, leaving out the
    /// slot `except`.
    fn branches_in_slots(&self, except: Option<&Worktree>) -> BTreeSet<String> {
        let git_dirs = self
            .slot_git_dirs()
            .filter(|git_dir| except.is_none_or(|it| it.git_dir != *git_dir));
        let branches = git_dirs.flat_map(|git_dir| {
            [
                assigned_branch(&git_dir),
                Repository::open(&git_dir)
                    .and_then(|slot| head_branch(&slot))
                    .ok()
                    .flatten(),
            ]
        });
        branches
            .flatten()
            .map(|branch| format!("{BRANCHES}{branch}"))
            .collect()
    }

    /// Moves the branch to where it would be without agents, or deletes it if an agent created it.
    /// Returns its new tip.
    fn rewind(
        &self,
        name: &str,
        tip: &ObjectId,
        old: Option<&ObjectId>,
        head_moves: &HeadMoves,
    ) -> Result<Option<ObjectId>> {
        let target = self.tip_without_agents(name, tip, old, head_moves)?;
        let branch = name.trim_start_matches(BRANCHES);
        match &target {
            None if self.checked_out_at(branch)?.is_some() => return Ok(Some(tip.clone())),
            None => self.delete_ref(name)?,
            Some(target) if target == tip => {}
            Some(target) => {
                if self.swap_ref(name, Some(tip), target)?
                    && (is_run_branch(name) || !name.starts_with(OUR_BRANCHES))
                {
                    self.leave_notice(&format!(
                        "An agent moved {branch} to {}. It is back at {}.",
                        tip.short(),
                        target.short()
                    ))?;
                }
            }
        }
        Ok(target)
    }

    /// Where the branch would be if its latest moves were undone, back to the last one that did not
    /// come from a step. Returns `None` if an agent created the branch. `old` is the tip before the
    /// step, if that is known.
    fn tip_without_agents(
        &self,
        name: &str,
        tip: &ObjectId,
        old: Option<&ObjectId>,
        head_moves: &HeadMoves,
    ) -> Result<Option<ObjectId>> {
        let mut target = self.oid(tip)?;
        for entry in read_reflog(&self.inner, name) {
            if entry.new != target {
                break;
            }
            // An agent's move that was made in the user's checkout is not undone, because the files
            // there have followed it.
            let is_from_step = head_moves.has(&entry)
                || entry.is_by_agent && !read_reflog(&self.inner, "HEAD").contains(&entry);
            if !is_from_step {
                return Ok(Some(object_id(target)));
            }
            // A renamed branch brings along the log of another.
            if entry.old.is_zero() || entry.message.starts_with("Branch: renamed") {
                return Ok(old.cloned());
            }
            target = entry.old;
        }
        // The reflog has no more evidence, so the commits' committers have to decide.
        let below = self.skip_agent_commits(target).map(object_id);
        Ok(match (below, old) {
            (Some(below), _) if below == object_id(target) => Some(below),
            (Some(below), Some(old)) if is_run_branch(name) && self.is_ancestor(old, &below)? => {
                Some(below)
            }
            (below, old) => old.cloned().or(below),
        })
    }

    /// The first commit from `tip`, following first parents, that no agent committed.
    fn skip_agent_commits(&self, mut tip: Oid) -> Option<Oid> {
        while let Ok(commit) = self.inner.find_commit(tip)
            && is_agent(&commit.committer())
        {
            tip = commit.parent_id(0).ok()?;
        }
        Some(tip)
    }

    /// Deals with `old`, which the ref `name` no longer points to. If an agent may have caused
    /// that, the commit is kept under a rescue ref and the user gets a notice.
    fn rescue_old_tip(&self, name: &str, old: &ObjectId, tip: Option<&ObjectId>) -> Result<()> {
        if name.starts_with(OUR_BRANCHES) {
            // Of our own branches, only the deleted branch of a landed task is restored. The
            // journal records where a run's branch was, and git-sdd itself deletes the branches of
            // tasks that have not landed.
            if tip.is_none() && self.is_landed_on(name, old)? {
                self.swap_ref(name, None, old)?;
            }
            return Ok(());
        }
        let short = name.trim_start_matches("refs/");
        let oid = self.oid(old)?;
        let (kind, own_name, option) = match name.strip_prefix(BRANCHES) {
            Some(branch) => ("branch", branch, "branch -f"),
            None => ("tag", short.trim_start_matches("tags/"), "tag -f"),
        };
        let log = read_reflog(&self.inner, name);
        let what = match (tip, log.iter().position(|entry| entry.old == oid)) {
            (None, _) => "was deleted during a step",
            (Some(_), Some(since)) => {
                let is_undone =
                    |index: usize| log[..index].iter().any(|later| later.new == log[index].old);
                if !(0..=since).any(|index| log[index].is_by_agent && !is_undone(index)) {
                    return Ok(());
                }
                "was moved by an agent, in a way that is not safe to undo"
            }
            (Some(tip), None) if name.starts_with(BRANCHES) && self.is_ancestor(old, tip)? => {
                return Ok(());
            }
            (Some(_), None) => "was moved during a step",
        };
        self.rescue_with_notice(short, old, |kept| {
            format!(
                "The {kind} {own_name} {what}. If you want it back: `git {option} {own_name} \
                 {kept}`."
            )
        })
    }

    /// Whether `commit` is the checkpoint of the task whose branch is `name`, and is still on its
    /// run's branch.
    fn is_landed_on(&self, name: &str, commit: &ObjectId) -> Result<bool> {
        let Ok(Some(commit)) = self.sdd_commit(commit) else {
            return Ok(false);
        };
        let is_its_own = commit
            .trailers
            .task()
            .is_some_and(|task| name.ends_with(&commit.origin.run.task_branch(task)));
        match self.resolve(&format!("{BRANCHES}{}", commit.origin.run.branch()))? {
            Some(run) if is_its_own => self.is_ancestor(&commit.rev.commit, &run.commit),
            _ => Ok(false),
        }
    }
}
