//! A slot's files, as the worker in the slot manages them. In a step, the files are brought to a
//! tree (`prepare`), dependencies are installed (`setup`), and another program runs. Its changes
//! are then found in one walk, and are staged or undone (`reset`).

mod prepare;
mod reset;
mod setup;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use bstr::{BString, ByteSlice};

use super::inventory::{Inventory, MetadataHash};
use super::state::{Condition, SlotState};
use super::{FileChanges, KeptPaths, Slot, UnsavedWork, disk};
use crate::error::{Doing, Error, Result};
use crate::git::{GitIndex, Repo, Worktree};
use crate::id::{Digest, ObjectId};
use crate::plan::scope::Scope;
use crate::run::job::Environment;

/// The coarsest resolution of file times in use is two seconds.
const LONGEST_TICK: Duration = Duration::from_millis(2100);

pub struct SlotCheckout<'a> {
    repo: &'a Repo,
    slot: &'a Slot,
    pub worktree: Worktree,
    pub index: GitIndex,
    state: SlotState,
    keep: KeptPaths,
    /// A digest of the lists that `keep` was made from.
    spared: Digest,
    /// Read when it is first needed.
    inventory: Option<Inventory>,
    is_abandoned: bool,
}

impl<'a> SlotCheckout<'a> {
    /// Reads the slot's recorded state, and changes nothing.
    pub fn open(repo: &'a Repo, slot: &'a Slot, environment: &Environment) -> Result<Self> {
        let worktree = slot.worktree(repo.location());
        let state = SlotState::load(slot);
        let mut keep = KeptPaths::new(environment)?;
        keep.set_installed(state.installed.roots.keys());
        let copies = environment.copy.iter().map(String::as_str);
        let (given, absent): (Vec<_>, Vec<_>) =
            copies.partition(|path| repo.location().top.join(path).exists());
        keep.set_absent(&absent);
        let spared = Digest::of([environment.keep.join("\0"), given.join("\0")]);
        let index = GitIndex::new(&worktree, slot.private.join("index"));
        Ok(Self {
            repo,
            slot,
            worktree,
            index,
            state,
            keep,
            spared,
            inventory: None,
            is_abandoned: false,
        })
    }

    pub fn dir(&self) -> &'a Path {
        self.slot.path()
    }

    pub fn keep(&self) -> &KeptPaths {
        &self.keep
    }

    /// The tree that the files were last brought to, or staged as.
    pub fn tree(&self) -> &ObjectId {
        &self.state.tree
    }

    /// An agent's edits that have not been saved in a snapshot, if there are any.
    pub fn unsaved(&self) -> Option<&UnsavedWork> {
        match &self.state.condition {
            Condition::Editing(editing) => Some(editing),
            _ => None,
        }
    }

    /// Readies the slot for another program, and must be called before one runs here. Pass
    /// `editing` if the program's changes are work that has to be saved.
    pub fn before_program(&mut self, editing: Option<UnsavedWork>) -> Result<()> {
        let worktree_index = self.worktree.index_file();
        // A hard link keeps the index's modification time. A copy would be newer than the files,
        // and git would then miss an edit made in the same second as the checkout.
        disk::remove(&worktree_index)
            .and_then(|()| {
                fs::hard_link(&self.index.file, &worktree_index)
                    .or_else(|_| fs::copy(&self.index.file, &worktree_index).map(drop))
            })
            .doing_to("write", &worktree_index)?;
        self.save_condition(editing.map_or(Condition::Used, |editing| {
            Condition::Editing(Box::new(editing))
        }))?;
        // Until the file system's clock has ticked, an edit could leave a file's metadata unchanged
        // and go unnoticed.
        let started = Instant::now();
        while self.file_system_time()? == self.state.recorded_at && started.elapsed() < LONGEST_TICK
        {
            thread::sleep(Duration::from_micros(500));
        }
        Ok(())
    }

    /// Replaces the record of an agent's unsaved work.
    pub fn record_unsaved(&mut self, editing: UnsavedWork) -> Result<()> {
        self.save_condition(Condition::Editing(Box::new(editing)))
    }

    /// Finds, in one walk, what other programs have changed. Kept paths are skipped unless `scope`
    /// names them. Returns `None` if the worktree itself has been deleted or emptied.
    pub fn scan_changes(&mut self, scope: Option<&Scope>) -> Result<Option<FileChanges>> {
        let dir = self.dir();
        let Some(top) = dir.symlink_metadata().ok().filter(fs::Metadata::is_dir) else {
            return Ok(None);
        };

        if top.mode() & 0o700 != 0o700 {
            fs::set_permissions(dir, Permissions::from_mode(top.mode() | 0o700))
                .doing_to("read", dir)?;
        }
        let keep = self.keep.clone();
        let named = scope.map(|scope| self.keep.named_by(scope));
        let spare = |path: &[u8]| {
            keep.covers(path) && !named.as_ref().is_some_and(|named| named.includes(path))
        };
        let may_delete = self.unsaved().is_some();
        let inventory = self.inventory()?;
        let changes = inventory.compare(dir, &spare).doing_to("read", dir)?;
        let has_no_files = changes.deleted.len() == inventory.len();
        // `rm -r *` leaves the hidden files.
        let is_visible = |path: &&BString| !path.starts_with(b".");
        let lost = changes.deleted.iter().filter(is_visible).count();
        let looks_empty =
            has_no_files || lost > 0 && lost == inventory.paths().filter(is_visible).count();
        let is_unlinked = !dir.join(".git").exists();
        // Only an agent that edits has a reason to delete files. After any other program, a partial
        // deletion of the worktree counts as a full one.
        let is_gone = if may_delete {
            has_no_files && is_unlinked
        } else {
            looks_empty || is_unlinked
        };
        let was_emptied = is_gone && !changes.deleted.is_empty();
        Ok((!was_emptied).then_some(changes))
    }

    /// The directory of the submodule that is or contains `path`, with a trailing slash.
    pub fn submodule_at<'p>(&mut self, path: &'p [u8]) -> Result<Option<&'p [u8]>> {
        for dir in path.find_iter("/").map(|slash| &path[..=slash]) {
            if !self.inventory()?.contains(dir) {
                break;
            }
            if self.inventory()?.is_repository_or_empty(dir)
                && self
                    .repo
                    .is_submodule(&self.state.tree, &dir[..dir.len() - 1])?
            {
                return Ok(Some(dir));
            }
        }
        Ok(None)
    }

    /// Marks the files as unusable, so that the next step rebuilds the slot.
    pub fn abandon(&mut self) -> Result<()> {
        self.is_abandoned = true;
        self.save_condition(Condition::Unknown)
    }

    /// Whether this worker has called [`Self::abandon`].
    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned
    }

    /// Records `paths` in the inventory as tracked files, with their current metadata.
    fn refresh_inventory(&mut self, paths: &[impl AsRef<[u8]>]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let dir = self.dir();
        self.inventory()?
            .refresh(dir, paths.iter().map(AsRef::as_ref));
        // A lockfile that `setup` wrote may have been committed since.
        for path in paths {
            self.state
                .installed
                .roots
                .remove(&*path.as_ref().to_str_lossy());
        }
        self.keep_installed();
        self.save_inventory()
    }

    /// Makes the kept paths follow a change to the installed paths.
    fn keep_installed(&mut self) {
        self.keep.set_installed(self.state.installed.roots.keys());
    }

    fn inventory(&mut self) -> Result<&mut Inventory> {
        let file = self.slot.private.join("inventory");
        let inventory = match self.inventory.take() {
            Some(inventory) => inventory,
            None => Inventory::decode(&fs::read(&file).doing_to("read", &file)?)
                .ok_or_else(|| Error::failure(format!("{} is damaged", file.display())))?,
        };
        Ok(self.inventory.insert(inventory))
    }

    fn save_inventory(&mut self) -> Result<()> {
        self.state.recorded_at = self.file_system_time()?;
        let file = self.slot.private.join("inventory");
        let encoded = self.inventory()?.encode();
        // The slot's condition is `Unknown` during this write, so a half-written file is never
        // read.
        disk::replace(&file, &encoded, 0o600).doing_to("write", file)
    }

    fn save_condition(&mut self, condition: Condition) -> Result<()> {
        self.state.condition = condition;
        self.state.save(self.slot)
    }

    /// The time that the slot's file system would give a file now.
    fn file_system_time(&self) -> Result<(i64, i64)> {
        let read = || {
            let top = File::open(self.dir())?;
            top.set_modified(SystemTime::now())?;
            top.metadata()
        };
        read()
            .map(|top| (top.ctime(), top.ctime_nsec()))
            .doing_to("touch", self.dir())
    }

    fn index_hash(&self) -> MetadataHash {
        self.index
            .file
            .metadata()
            .map(|file| MetadataHash::of_linked(&file))
            .unwrap_or_default()
    }

    /// Whether our index is as git-sdd last left it.
    fn is_index_ours(&self) -> bool {
        self.index_hash() == self.state.index
    }
}

fn is_dir(path: &[u8]) -> bool {
    path.ends_with(b"/")
}

/// Whether a change to `path` can change how other files are written out.
fn affects_checkout(path: &[u8]) -> bool {
    matches!(
        path.rsplit_str("/").next(),
        Some(b".gitattributes" | b".gitmodules")
    )
}
