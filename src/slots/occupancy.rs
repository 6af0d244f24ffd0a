//! The file locks that say which workers are in a slot. Read-only steps may share a slot, and any
//! other step has it alone.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use super::{Slot, disk};
use crate::error::{Doing, Result};
use crate::git::{Location, Repo, dir_entries};
use crate::process::{StepToken, end_step_processes};

/// The lock file that a controller holds for as long as it has leased the slot.
pub(super) const LEASE_LOCK: &str = "lease";

/// The lock file that a worker holds while it is in the slot. Read-only steps hold it shared.
const PRESENCE_LOCK: &str = "presence";

/// The lock file that a worker holds for as long as no other worker may enter the slot.
const ENTRY_LOCK: &str = "door";

/// The directory with an empty file for each step whose processes may be alive. Each file is named
/// by the step's token.
const TOKENS: &str = "tokens";

/// The locks that a worker holds while it is in a slot.
pub struct Occupancy {
    slot: Slot,
    presence_lock: File,
    entry_lock: File,
    token: Option<PathBuf>,
}

impl Occupancy {
    /// Waits for the entry lock. Other workers may still be in the slot: see [`Self::is_alone`] and
    /// [`Self::wait_until_alone`].
    pub fn enter(slot: &Slot) -> Result<Self> {
        let entry_lock = disk::lock_file(&slot.private.join(ENTRY_LOCK))?;
        entry_lock.lock().doing(|| "lock a worktree")?;
        Ok(Self {
            slot: slot.clone(),
            presence_lock: disk::lock_file(&slot.private.join(PRESENCE_LOCK))?,
            entry_lock,
            token: None,
        })
    }

    /// Takes the slot exclusively if no other worker is in it, and returns whether that succeeded.
    pub fn is_alone(&self) -> Result<bool> {
        is_acquired(self.presence_lock.try_lock())
    }

    /// Waits until no other worker is in the slot, then ends any process that a killed worker left
    /// running.
    pub fn wait_until_alone(&self) -> Result<()> {
        self.presence_lock.lock().doing(|| "lock a worktree")?;
        self.slot.end_leftover_processes();
        Ok(())
    }

    /// Records that processes marked with `token` are about to run here, so that they can be ended
    /// if this worker is killed.
    pub fn record_token(&mut self, token: &StepToken) -> Result<()> {
        let dir = self.slot.private.join(TOKENS);
        let file = self.token.insert(dir.join(&token.0));
        fs::create_dir_all(dir)
            .and_then(|()| fs::write(&file, ""))
            .doing_to("write", file)
    }

    /// Lets other read-only steps in.
    pub fn share(&self) -> Result<()> {
        self.presence_lock
            .lock_shared()
            .and_then(|()| self.entry_lock.unlock())
            .doing(|| "share a worktree")
    }

    /// Leaves the slot. Call it once the step's processes have ended. If the controller has died,
    /// this also releases the slot, as dropping the controller's lease would have done.
    pub fn leave(self, repo: &Location) -> Result<()> {
        if let Some(token) = self.token {
            let _ = fs::remove_file(token);
        }
        drop((self.presence_lock, self.entry_lock));
        match self.slot.try_lock(LEASE_LOCK)? {
            Some(_lease) => self.slot.release(repo).map(drop),
            None => Ok(()),
        }
    }
}

impl Slot {
    /// Ends any process left in the slot and unregisters its worktree. If a worker is still in the
    /// slot, this does nothing and returns `false`.
    pub(super) fn release(&self, repo: &Location) -> Result<bool> {
        let Some(_presence_lock) = self.try_lock(PRESENCE_LOCK)? else {
            return Ok(false);
        };
        self.end_leftover_processes();
        let worktree = self.worktree(repo);
        if worktree.git_dir.exists() {
            Repo::open(repo)?.unregister_worktree(&worktree)?;
        }
        Ok(true)
    }

    pub(super) fn try_lock(&self, name: &str) -> Result<Option<SlotLock>> {
        let file = disk::lock_file(&self.private.join(name))?;
        Ok(is_acquired(file.try_lock())?.then(|| SlotLock(file)))
    }

    fn end_leftover_processes(&self) {
        for entry in dir_entries(self.private.join(TOKENS)) {
            end_step_processes(&StepToken(entry.file_name().to_string_lossy().into_owned()));
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A file lock that is unlocked explicitly when dropped. Closing the file would not be enough,
/// because a child that is being started may still share its descriptor.
pub(super) struct SlotLock(File);

impl Drop for SlotLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn is_acquired(attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Err(TryLockError::WouldBlock) => Ok(false),
        attempt => attempt.map(|()| true).doing(|| "lock a worktree"),
    }
}
