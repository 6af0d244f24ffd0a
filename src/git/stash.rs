//! Guards the stash, which all worktrees share. An agent's entries are moved off it, and the user's
//! entries are restored or rescued if they disappear.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Worktree;
use super::reflog::{HeadMoves, ReflogEntry, read_reflog};
use super::repo::{Repo, object_id};
use super::worktree::assigned_branch;
use crate::error::Result;
use crate::id::ObjectId;

/// The stash entries that no agent made, with their messages, oldest first.
#[derive(Serialize, Deserialize)]
pub struct StashSnapshot(Vec<(ObjectId, String)>);

impl Repo {
    pub fn stash_snapshot(&self) -> StashSnapshot {
        let entries = self
            .stash_entries()
            .into_iter()
            .rev()
            .filter(|entry| !entry.is_by_agent);
        StashSnapshot(
            entries
                .map(|entry| (object_id(entry.new), entry.message))
                .collect(),
        )
    }

    /// Moves the entries that were stashed in `worktree` since `before` to refs under `prefix`.
    ///
    /// An entry that has disappeared goes back on the stash if it was popped in `worktree`, whose
    /// files started as `tree`. Otherwise the user may have dropped it on purpose, so it only gets
    /// a rescue ref.
    pub fn restore_stash(
        &self,
        before: &StashSnapshot,
        worktree: &Worktree,
        tree: &ObjectId,
        prefix: &str,
    ) -> Result<()> {
        let ids = self
            .stash_entries()
            .into_iter()
            .rev()
            .map(|entry| object_id(entry.new));
        if ids.eq(before.0.iter().map(|(id, _)| id.clone())) {
            return Ok(());
        }
        let head_moves = HeadMoves::of([&worktree.git_dir]);
        // Entries are dropped by index, so the lock keeps another step from shifting the indices
        // meanwhile.
        let write_lock = self.write_lock()?;
        let now = self.stash_entries();
        for (index, entry) in now.iter().enumerate().rev() {
            let id = object_id(entry.new);
            if before.0.iter().all(|(old, _)| *old != id)
                && self.was_stashed_in(worktree, &head_moves, entry)?
            {
                self.put_ref(
                    &write_lock,
                    &format!("{prefix}stash-{}", id.short()),
                    entry.new,
                )?;
                self.git()
                    .without_hooks()
                    .args(["stash", "drop", "--quiet", &format!("stash@{{{index}}}")])
                    .run()?;
            }
        }
        drop(write_lock);
        for (id, message) in before
            .0
            .iter()
            .filter(|(id, _)| now.iter().all(|entry| object_id(entry.new) != *id))
        {
            if self.was_applied_in(worktree, tree, id).unwrap_or(false) {
                self.git()
                    .without_hooks()
                    .args(["stash", "store", "--quiet", "-m", message, id.as_str()])
                    .run()?;
                self.leave_notice(&format!(
                    "An agent popped your stash entry `{message}`. It is back on the stash."
                ))?;
            } else {
                self.rescue_with_notice("stash", id, |kept| {
                    format!(
                        "The stash lost `{message}` during a step. If you want it back: `git \
                         stash store {kept}`."
                    )
                })?;
            }
        }
        Ok(())
    }

    /// Whether some file in `worktree` now has exactly the content that the stash entry gives it,
    /// and did not have that in `tree`.
    fn was_applied_in(
        &self,
        worktree: &Worktree,
        tree: &ObjectId,
        entry: &ObjectId,
    ) -> Option<bool> {
        let start = self.find_tree(tree).ok()?;
        let stash = self.find_commit(entry).ok()?;
        let base = stash.parent(0).ok()?.tree().ok()?;
        let stashed = stash.tree().ok()?;
        let changes = self
            .inner
            .diff_tree_to_tree(Some(&base), Some(&stashed), None)
            .ok()?;
        let has_arrived = |file: git2::DiffFile<'_>| {
            let path = Path::new(OsStr::from_bytes(file.path_bytes()?));
            let blob = self.inner.find_blob(file.id()).ok()?;
            let is_new = !start.get_path(path).is_ok_and(|old| old.id() == file.id());
            let on_disk = Some(worktree.dir.join(path)).filter(|it| it.is_file())?;
            Some(is_new && fs::read(on_disk).ok()? == blob.content())
        };
        Some(
            changes
                .deltas()
                .any(|delta| has_arrived(delta.new_file()) == Some(true)),
        )
    }

    fn stash_entries(&self) -> Vec<ReflogEntry> {
        read_reflog(&self.inner, "refs/stash")
    }

    /// Whether the entry was made in `worktree`. Git names the branch in each entry: "WIP on main:
    /// ..." or "On main: ...".
    fn was_stashed_in(
        &self,
        worktree: &Worktree,
        head_moves: &HeadMoves,
        entry: &ReflogEntry,
    ) -> Result<bool> {
        let rest = entry
            .message
            .strip_prefix("WIP on ")
            .or_else(|| entry.message.strip_prefix("On "));
        Ok(match rest.and_then(|rest| rest.split_once(':')) {
            Some(("(no branch)", _)) => {
                let parent = self
                    .inner
                    .find_commit(entry.new)
                    .and_then(|stash| stash.parent_id(0));
                parent.is_ok_and(|parent| head_moves.was_at(parent))
            }
            Some((branch, _)) => {
                let was_there = assigned_branch(&worktree.git_dir).as_deref() == Some(branch)
                    || head_moves.visited(branch);
                was_there && (entry.is_by_agent || self.checked_out_at(branch)?.is_none())
            }
            None => false,
        })
    }
}
