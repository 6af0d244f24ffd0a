//! The stash, which all worktrees share: an agent's entries are taken off it, and the user's are not lost.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Worktree;
use super::reflog::{Move, Trail, moves};
use super::repo::{Repo, object_id};
use super::worktree::own_branch;
use crate::error::Result;
use crate::id::ObjectId;

/// The entries that no agent made, with their messages, oldest first.
#[derive(Serialize, Deserialize)]
pub struct Stash(Vec<(ObjectId, String)>);

impl Repo {
    pub fn stash(&self) -> Stash {
        let entries = self.stash_entries().into_iter().rev().filter(|entry| !entry.is_agents);
        Stash(entries.map(|entry| (object_id(entry.new), entry.message)).collect())
    }

    /// Moves what was stashed in `worktree` since `before` to refs under `prefix`. An entry that has
    /// vanished goes back if it was popped there, onto the files of `tree`. Else the user may have dropped it.
    pub fn tidy_stash(&self, before: &Stash, worktree: &Worktree, tree: &ObjectId, prefix: &str) -> Result<()> {
        let is_as_before = |entries: &[Move]| {
            entries.iter().rev().map(|entry| object_id(entry.new)).eq(before.0.iter().map(|(id, _)| id.clone()))
        };
        if is_as_before(&self.stash_entries()) {
            return Ok(());
        }
        let trail = Trail::of([&worktree.git_dir]);
        // Entries are dropped by their place, which a neighbour that does the same would shift.
        let writing = self.writing()?;
        let now = self.stash_entries();
        for (place, entry) in now.iter().enumerate().rev() {
            let id = object_id(entry.new);
            if before.0.iter().all(|(old, _)| *old != id) && self.was_stashed_in(worktree, &trail, entry)? {
                self.put_ref(&writing, &format!("{prefix}stash-{}", id.short()), entry.new)?;
                self.git().unhooked().args(["stash", "drop", "--quiet", &format!("stash@{{{place}}}")]).run()?;
            }
        }
        drop(writing);
        for (id, message) in before.0.iter().filter(|(id, _)| now.iter().all(|entry| object_id(entry.new) != *id)) {
            if self.was_applied_in(worktree, tree, id).unwrap_or(false) {
                self.git().unhooked().args(["stash", "store", "--quiet", "-m", message, id.as_str()]).run()?;
                self.notify(&format!("An agent popped your stash entry `{message}`. It is back on the stash."))?;
            } else {
                self.rescue_and_tell("stash", id, |kept| {
                    format!("The stash lost `{message}` during a step. If you want it back: `git stash store {kept}`.")
                })?;
            }
        }
        Ok(())
    }

    /// Whether a file in `worktree` has become just what the entry made of it.
    fn was_applied_in(&self, worktree: &Worktree, tree: &ObjectId, entry: &ObjectId) -> Option<bool> {
        let start = self.find_tree(tree).ok()?;
        let stash = self.find_commit(entry).ok()?;
        let base = stash.parent(0).ok()?.tree().ok()?;
        let stashed = stash.tree().ok()?;
        let changes = self.inner.diff_tree_to_tree(Some(&base), Some(&stashed), None).ok()?;
        let has_arrived = |file: git2::DiffFile<'_>| {
            let path = Path::new(OsStr::from_bytes(file.path_bytes()?));
            let blob = self.inner.find_blob(file.id()).ok()?;
            let is_new = !start.get_path(path).is_ok_and(|old| old.id() == file.id());
            let on_disk = Some(worktree.dir.join(path)).filter(|it| it.is_file())?;
            Some(is_new && fs::read(on_disk).ok()? == blob.content())
        };
        Some(changes.deltas().any(|delta| has_arrived(delta.new_file()) == Some(true)))
    }

    fn stash_entries(&self) -> Vec<Move> {
        moves(&self.inner, "refs/stash")
    }

    /// Git names the branch in each entry: "WIP on main: ..." or "On main: ...".
    fn was_stashed_in(&self, worktree: &Worktree, trail: &Trail, entry: &Move) -> Result<bool> {
        let place = entry.message.strip_prefix("WIP on ").or_else(|| entry.message.strip_prefix("On "));
        Ok(match place.and_then(|place| place.split_once(':')) {
            Some(("(no branch)", _)) => {
                let parent = self.inner.find_commit(entry.new).and_then(|stash| stash.parent_id(0));
                parent.is_ok_and(|parent| trail.was_at(parent))
            }
            Some((branch, _)) => {
                let was_there = own_branch(&worktree.git_dir).as_deref() == Some(branch) || trail.visited(branch);
                was_there && (entry.is_agents || self.checked_out_at(branch)?.is_none())
            }
            None => false,
        })
    }
}
