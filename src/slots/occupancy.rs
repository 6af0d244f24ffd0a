//! Which workers are in a slot. Read-only steps may be there together; any other is alone.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use super::{Slot, disk};
use crate::error::{Doing, Result};
use crate::git::{Location, Repo};
use crate::process::{StepToken, sweep};

/// The lock file that a controller holds for as long as it has leased the slot.
pub(super) const LEASE: &str = "lease";

/// Held by a worker for as long as it is there.
const PRESENCE: &str = "presence";

/// Held by a worker for as long as no other may come in.
const DOOR: &str = "door";

/// Holds an empty file named by the token of each step whose processes may be alive.
const TOKENS: &str = "tokens";

/// A worker's stay in a slot.
pub struct Occupancy {
    slot: Slot,
    presence: File,
    door: File,
    token: Option<PathBuf>,
}

impl Occupancy {
    /// Waits for the door. Then [`Self::is_alone`] and [`Self::wait_until_alone`] say who else is there.
    pub fn enter(slot: &Slot) -> Result<Self> {
        let door = disk::lock_file(&slot.private.join(DOOR))?;
        door.lock().doing(|| "lock a slot")?;
        Ok(Self { slot: slot.clone(), presence: disk::lock_file(&slot.private.join(PRESENCE))?, door, token: None })
    }

    pub fn is_alone(&self) -> Result<bool> {
        is_taken(self.presence.try_lock())
    }

    /// Also ends whatever a killed worker left running.
    pub fn wait_until_alone(&self) -> Result<()> {
        self.presence.lock().doing(|| "lock a slot")?;
        self.slot.end_leftovers();
        Ok(())
    }

    /// Notes that processes marked with `token` are about to run here.
    pub fn sign_in(&mut self, token: &StepToken) -> Result<()> {
        let file = self.token.insert(self.slot.private.join(TOKENS).join(&token.0));
        fs::create_dir_all(self.slot.private.join(TOKENS))
            .and_then(|()| File::create(&*file).map(drop))
            .doing(|| format!("write {}", file.display()))
    }

    /// Lets other read-only steps in.
    pub fn share(&self) -> Result<()> {
        self.presence.lock_shared().and_then(|()| self.door.unlock()).doing(|| "share a slot")
    }

    /// Leaves once its processes have ended. If the controller has died, this does what dropping its lease would have.
    pub fn leave(self, repo: &Location) -> Result<()> {
        let Self { slot, presence, door, token } = self;
        if let Some(token) = token {
            let _ = fs::remove_file(token);
        }
        drop((presence, door));
        match slot.try_lock(LEASE)? {
            Some(_lease) => slot.vacate(repo).map(drop),
            None => Ok(()),
        }
    }
}

impl Slot {
    /// Ends any process left in the slot and unregisters its worktree, unless a worker is there. Says whether it did.
    pub(super) fn vacate(&self, repo: &Location) -> Result<bool> {
        let Some(_presence) = self.try_lock(PRESENCE)? else { return Ok(false) };
        self.end_leftovers();
        let worktree = self.worktree(repo);
        if worktree.git_dir.exists() {
            Repo::open(repo)?.unregister(&worktree)?;
        }
        Ok(true)
    }

    pub(super) fn try_lock(&self, name: &str) -> Result<Option<Held>> {
        let file = disk::lock_file(&self.private.join(name))?;
        Ok(is_taken(file.try_lock())?.then(|| Held(file)))
    }

    fn end_leftovers(&self) {
        for entry in fs::read_dir(self.private.join(TOKENS)).into_iter().flatten().flatten() {
            sweep(&StepToken(entry.file_name().to_string_lossy().into_owned()));
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A lock that is given up when dropped, even if a child that is being started still shares its file.
pub(super) struct Held(File);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn is_taken(attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Err(TryLockError::WouldBlock) => Ok(false),
        attempt => attempt.map(|()| true).doing(|| "lock a slot"),
    }
}
