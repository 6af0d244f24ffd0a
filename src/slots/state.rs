//! What is known about a slot's files between steps. If it is missing or unreadable, the slot is rebuilt.

use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::installed::Installed;
use super::inventory::Stamp;
use super::{Slot, disk};
use crate::agent::Reply;
use crate::error::{Doing, Result};
use crate::id::{Digest, ObjectId, Rev};
use crate::plan::scope::Scope;
use crate::run::job::Environment;

const FILE: &str = "state.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// Where the files are. The `worktrees` key may have changed since.
    pub dir: PathBuf,
    pub condition: Condition,
    /// What the index and the inventory describe.
    pub tree: ObjectId,
    /// Of the settings that decide how a tree is written out. `None` if the files must be written afresh.
    pub layout: Option<Digest>,
    /// Of the `keep` and `copy` lists that the last clean-up spared.
    pub spared: Digest,
    /// Of our index, which shares its file with the agent's until git replaces that one.
    pub index: Stamp,
    /// Of the worktree's git directory, as we left it.
    pub registration: Stamp,
    /// The file system's time when files were last stamped.
    pub stamped_at: (i64, i64),
    pub installed: Installed,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Condition {
    /// Nothing is known: it is new, or we died while changing it.
    #[default]
    Unknown,
    /// The files are the tree's.
    Clean,
    /// Other programs have run. The inventory shows what they changed.
    Used,
    /// As `Used`, and the changes are work that no ref keeps yet.
    Editing(Box<Editing>),
}

/// What it takes to snapshot an editor's work, should its own worker not live to.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Editing {
    pub base: Rev,
    pub keep_as: String,
    pub scope: Scope,
    pub environment: Environment,
    /// The editor had finished, and git could not store its files. With the digest of what it was asked.
    #[serde(default)]
    pub finished: Option<(Digest, Reply)>,
}

impl State {
    pub fn exists(slot: &Slot) -> bool {
        slot.private.join(FILE).exists() && slot.dir.exists()
    }

    pub fn load(slot: &Slot) -> Self {
        let saved =
            fs::read(slot.private.join(FILE)).ok().and_then(|saved| serde_json::from_slice::<Self>(&saved).ok());
        saved.filter(|state| state.dir == slot.dir).unwrap_or_else(|| Self { dir: slot.dir.clone(), ..Self::default() })
    }

    pub fn save(&self, slot: &Slot) -> Result<()> {
        disk::write_whole(&slot.private.join(FILE), &serde_json::to_vec(self).doing(|| "record a slot's state")?)
    }

    /// Deletes all that describes the slot's files.
    pub fn forget(slot: &Slot) -> io::Result<()> {
        [FILE, "index", "inventory"].into_iter().try_for_each(|name| disk::remove(&slot.private.join(name)))
    }
}
