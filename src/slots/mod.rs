//! Slots are the directories in which steps run. Each has a stable path and keeps its files from
//! one task to the next, so that only the difference is checked out and builds stay incremental.
//!
//! The controller holds a [`Lease`] for a task's life, and each step's worker holds an
//! [`Occupancy`]. Both are file locks, so neither outlives its process. The worker changes the
//! slot's files through a [`SlotCheckout`].

mod checkout;
mod copies;
pub mod disk;
mod edits;
mod installed;
mod inventory;
mod keep;
mod occupancy;
mod pool;
mod state;
mod surroundings;
pub mod user_dirs;

use std::path::{Path, PathBuf};

pub use checkout::SlotCheckout;
pub use copies::CopiedFiles;
pub use edits::EditsInSlot;
pub use inventory::FileChanges;
pub use keep::KeptPaths;
pub use occupancy::Occupancy;
pub use pool::{Lease, SlotPool};
use serde::{Deserialize, Serialize};
pub use state::UnsavedWork;
pub use surroundings::link_neighbours;

use crate::git::{Location, Worktree};

/// Where one slot is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    number: u32,
    /// The directory of the checked-out files.
    dir: PathBuf,
    /// The directory of the slot's state, index, inventory and locks. It is in the git directory,
    /// away from agents.
    private: PathBuf,
}

impl Slot {
    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// The directory that receives what the slot's programs write to caches that they expect in the
    /// user's checkout. It may not exist.
    pub fn caches(&self) -> PathBuf {
        self.dir.with_extension("caches")
    }

    fn worktree(&self, repo: &Location) -> Worktree {
        Worktree::of_slot(repo, self.number, &self.dir)
    }

    /// Where directories wait to be deleted. It is beside the slots, so that moving one there is a
    /// rename.
    fn trash(&self) -> PathBuf {
        self.dir.with_file_name("trash")
    }
}
