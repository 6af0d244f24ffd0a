//! The record of a slot's files that is kept between steps. If the record is missing or unreadable,
//! the slot is rebuilt.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::installed::Installed;
use super::inventory::MetadataHash;
use super::{Slot, disk};
use crate::agent::Reply;
use crate::error::Result;
use crate::id::{Digest, ObjectId, Rev};
use crate::plan::scope::Scope;
use crate::run::job::Environment;

pub(super) const FILE: &str = "state.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SlotState {
    /// Where the files are. The `worktrees` key may have changed since.
    pub dir: PathBuf,
    pub condition: Condition,
    /// The tree that the index and the inventory describe.
    pub tree: ObjectId,
    /// A digest of the git settings that affect a checkout. `None` if the files must be checked
    /// out afresh.
    pub layout: Option<Digest>,
    /// A digest of the `keep` and `copy` lists that the last clean-up spared.
    pub spared: Digest,
    /// A hash of our index file's metadata. The worktree's own index is a hard link to that file
    /// until git replaces it, so an agent could change our index.
    pub index: MetadataHash,
    /// A hash of the metadata in the worktree's git directory, as git-sdd left it.
    pub registration: MetadataHash,
    /// The file system's time, in seconds and nanoseconds, when files' metadata was last recorded.
    #[serde(rename = "stamped_at")]
    pub recorded_at: (i64, i64),
    pub installed: Installed,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Condition {
    /// Nothing is known: the slot is new, or git-sdd died or failed while changing it.
    #[default]
    Unknown,
    /// The files match the recorded tree.
    Clean,
    /// Other programs have run. The inventory shows what they changed.
    Used,
    /// Like `Used`, but the changes are an agent's work that has not been saved under a ref yet.
    Editing(Box<UnsavedWork>),
}

/// What another worker needs in order to snapshot an agent's edits, if the agent's own worker dies
/// first.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct UnsavedWork {
    pub base: Rev,
    /// The ref under which to save the work.
    pub keep_as: String,
    pub scope: Scope,
    pub environment: Environment,
    /// Set if the agent had finished but git could not store its files. It holds a digest of the
    /// agent's request, and the agent's reply.
    #[serde(default)]
    pub finished: Option<(Digest, Reply)>,
}

impl SlotState {
    pub fn exists(slot: &Slot) -> bool {
        slot.private.join(FILE).exists() && slot.dir.exists()
    }

    pub fn load(slot: &Slot) -> Self {
        disk::read_json(&slot.private.join(FILE))
            .filter(|state: &Self| state.dir == slot.dir)
            .unwrap_or_else(|| Self {
                dir: slot.dir.clone(),
                ..Self::default()
            })
    }

    pub fn save(&self, slot: &Slot) -> Result<()> {
        disk::write_json(&slot.private.join(FILE), self)
    }

    /// Deletes the slot's state, index and inventory.
    pub fn forget(slot: &Slot) -> io::Result<()> {
        [FILE, "index", "inventory"]
            .into_iter()
            .try_for_each(|name| disk::remove(&slot.private.join(name)))
    }
}
