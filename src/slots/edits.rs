//! Finds the slots that hold an agent's edits which no snapshot has yet, from outside the step.

use std::path::PathBuf;

use super::state::{Condition, FILE, SlotState};
use super::{UnsavedWork, disk};
use crate::git::{Location, dir_paths};

/// The edits of an agent that is at work, or whose worker was killed.
pub struct EditsInSlot {
    pub dir: PathBuf,
    /// The index of the files as they were before the edits.
    pub index: PathBuf,
    pub unsaved: UnsavedWork,
}

impl EditsInSlot {
    /// The edits of the step that would keep its snapshot under the ref `keep_as`.
    pub fn find(repo: &Location, keep_as: &str) -> Option<Self> {
        dir_paths(repo.slots_dir()).find_map(|private| {
            let SlotState { dir, condition, .. } = disk::read_json(&private.join(FILE))?;
            match condition {
                Condition::Editing(unsaved) if unsaved.keep_as == keep_as && dir.is_dir() => {
                    Some(Self {
                        dir,
                        index: private.join("index"),
                        unsaved: *unsaved,
                    })
                }
                _ => None,
            }
        })
    }
}
