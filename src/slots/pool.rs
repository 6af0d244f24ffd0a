//! Leases slots, so that no two tasks use the same one, even in different runs or processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::occupancy::{LEASE_LOCK, SlotLock};
use super::state::{Condition, SlotState};
use super::{Slot, disk};
use crate::error::{Doing, Result};
use crate::git::{Location, create_private_dir, dir_entries, dir_paths, real_path};
use crate::id::Digest;
use crate::process::wait_until;

/// How long dropping the pool waits for background deletions. The next run deletes what is left.
const LAST_DELETIONS: Duration = Duration::from_secs(1);

/// The slots of one repository.
#[derive(Clone)]
pub struct SlotPool(Arc<PoolInner>);

struct PoolInner {
    repo: Location,
    dir: PathBuf,
    deleting: Mutex<Vec<JoinHandle<()>>>,
}

/// The exclusive right to run steps in a slot. Dropping it unregisters the worktree, and leaves the
/// files for the next lease.
pub struct Lease {
    slot: Slot,
    pool: SlotPool,
    _lock: SlotLock,
}

impl SlotPool {
    /// Computes the pool's paths, and creates nothing on disk. `root` contains the slots of all
    /// repositories.
    pub fn new(repo: &Location, root: &Path) -> Self {
        // Every worktree of a repository shares its slots, so the name comes from what they have in
        // common.
        let name: String = repo
            .common_dir
            .ancestors()
            .filter_map(Path::file_name)
            .find(|name| *name != ".git")
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .take(40)
            .collect();
        // A colon would split the slot's directories on PATH.
        let name = name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        let hash = Digest::of([repo.common_dir.as_os_str().as_encoded_bytes()]);
        let dir = repo
            .top
            .join(root)
            .join(format!("{name}-{}", &hash.as_str()[..12]));
        Self(Arc::new(PoolInner {
            repo: repo.clone(),
            dir,
            deleting: Mutex::default(),
        }))
    }

    /// The directory that holds this repository's slots.
    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    /// Leases the lowest free slot that has files already. Failing that, it leases the lowest free
    /// slot or a new one.
    pub fn lease(&self) -> Result<Lease> {
        create_private_dir(self.dir())
            .map_err(|error| error.hint("set `worktrees` to a directory that you can write"))?;
        let mut free = self.free()?;
        if !free.is_empty() {
            let warm = free.iter().position(|lease| SlotState::exists(&lease.slot));
            return Ok(free.swap_remove(warm.unwrap_or(0)));
        }
        let mut number = 0;
        loop {
            number += 1;
            if let Some(lease) = self.try_lease(number)? {
                return Ok(lease);
            }
        }
    }

    /// Leases every slot that has files and is not in use.
    pub fn idle(&self) -> Result<Vec<Lease>> {
        let mut free = self.free()?;
        free.retain(|lease| lease.path().exists());
        Ok(free)
    }

    /// Deletes the idle slots that `may_go` accepts, and waits for the deletions to finish.
    pub fn clear(&self, may_go: impl Fn(&Lease) -> bool) -> Result<()> {
        self.idle()?
            .into_iter()
            .filter(may_go)
            .try_for_each(Lease::discard)?;
        for deletion in self.0.deletions().drain(..) {
            let _ = deletion.join();
        }
        if dir_paths(self.dir()).all(|path| path.is_symlink() || path == self.slot(0).trash()) {
            for link in dir_paths(self.dir()).filter(|path| path.is_symlink()) {
                let _ = fs::remove_file(link);
            }
        }
        // These two directories are removed only if they are empty.
        let _ = fs::remove_dir(self.slot(0).trash());
        if fs::remove_dir(self.dir()).is_ok() {
            // No slot is left for these hooks to point into. The next slot's `setup` installs them
            // again.
            let _ = disk::remove(&self.0.repo.setup_hooks_dir());
            let _ = disk::remove(&self.0.repo.test_results_dir());
        }
        Ok(())
    }

    /// Leases every known slot that is not in use, lowest first.
    fn free(&self) -> Result<Vec<Lease>> {
        self.empty_trash();
        let mut numbers: Vec<u32> = dir_entries(self.0.repo.slots_dir())
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .collect();
        numbers.sort_unstable();
        numbers
            .into_iter()
            .filter_map(|number| self.try_lease(number).transpose())
            .collect()
    }

    fn try_lease(&self, number: u32) -> Result<Option<Lease>> {
        let slot = self.slot(number);
        create_private_dir(&slot.private)?;
        let Some(lock) = slot.try_lock(LEASE_LOCK)? else {
            return Ok(None);
        };
        // A killed controller's worker may still be saving its work.
        Ok(slot.release(&self.0.repo)?.then(|| Lease {
            slot,
            pool: self.clone(),
            _lock: lock,
        }))
    }

    fn slot(&self, number: u32) -> Slot {
        let name = number.to_string();
        // Git and the programs in a slot see its real path, so we do too.
        let dir = real_path(self.dir()).join(&name);
        Slot {
            number,
            dir,
            private: self.0.repo.slots_dir().join(name),
        }
    }

    fn empty_trash(&self) {
        let mut deleting = self.0.deletions();
        deleting.retain(|deletion| !deletion.is_finished());
        if deleting.is_empty() {
            deleting.extend(dir_paths(self.slot(0).trash()).map(delete_in_background));
        }
    }
}

fn delete_in_background(dir: PathBuf) -> JoinHandle<()> {
    thread::spawn(move || {
        if let Err(error) = disk::remove(&dir) {
            tracing::debug!(%error, ?dir, "left for a later run to delete");
        }
    })
}

impl PoolInner {
    fn deletions(&self) -> MutexGuard<'_, Vec<JoinHandle<()>>> {
        self.deleting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for PoolInner {
    fn drop(&mut self) {
        wait_until(LAST_DELETIONS, Duration::from_millis(2), || {
            self.deletions().iter().all(JoinHandle::is_finished)
        });
    }
}

impl Lease {
    pub fn path(&self) -> &Path {
        self.slot.path()
    }

    pub fn slot(&self) -> Slot {
        self.slot.clone()
    }

    /// If the slot has work that a killed worker did not save, the ref under which the next step
    /// here will save it.
    pub fn unsaved_work(&self) -> Option<String> {
        match SlotState::load(&self.slot).condition {
            Condition::Editing(editing) => Some(editing.keep_as),
            Condition::Unknown | Condition::Clean | Condition::Used => None,
        }
    }

    /// Deletes the worktree and its directory. If a worker is still in the slot, nothing is
    /// deleted, and the next step restores the files instead.
    pub fn discard(self) -> Result<()> {
        if self.slot.release(&self.pool.0.repo)? {
            SlotState::forget(&self.slot).doing_to("discard", self.path())?;
            for dir in [self.path(), &self.slot.caches()] {
                let aside = disk::move_to_trash(dir, &self.slot.trash())?;
                self.pool.0.deletions().push(delete_in_background(aside));
            }
            self.pool
                .0
                .deletions()
                .push(delete_in_background(self.slot.temp_dir()));
        }
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Err(error) = self.slot.release(&self.pool.0.repo) {
            tracing::debug!(%error, "left for the slot's next lease to unregister");
        }
    }
}
