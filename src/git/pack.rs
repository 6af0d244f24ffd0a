//! Packs of objects between a repository and a worker's mirror of it. No history travels, and no ref.

use std::fs::{self, File};
use std::io::Seek;

use super::{Git, Repo};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};

/// A smaller pack is kept as loose objects, or every step would leave a pack for git to search.
const LOOSE_BYTES: u64 = 256 << 10;

/// A pack in a temporary file that has no name.
pub struct Pack(pub File);

impl Pack {
    pub fn empty() -> Result<Self> {
        tempfile::tempfile().map(Self).doing(|| "create a temporary file")
    }

    /// The file, to be read from its start.
    pub fn rewound(mut self) -> Result<File> {
        self.0.rewind().map(|()| self.0).doing(|| "read a pack")
    }

    /// What `revisions` selects, in the words of `git pack-objects --revs`.
    fn of(git: Git, revisions: String) -> Result<Self> {
        let pack = Self::empty()?;
        let git = git.args(["pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"]);
        git.input(revisions).output_to(pack.0.try_clone().doing(|| "write a pack")?).run()?;
        Ok(pack)
    }
}

impl Repo {
    /// `commits` with their files and without their parents, less all that is in `held`.
    /// `None` if that leaves nothing.
    pub fn pack_commits(&self, commits: &[&Rev], held: &[Rev]) -> Result<Option<Pack>> {
        let lacking = commits.iter().filter(|rev| !held.contains(rev));
        let wanted: String = lacking.map(|rev| format!("--shallow {0}\n{0}\n", rev.commit)).collect();
        (!wanted.is_empty()).then(|| Pack::of(self.git(), wanted + &self.except(held))).transpose()
    }

    /// `tree`, less all that is in `held`.
    pub fn pack_tree(&self, tree: &ObjectId, held: &Rev) -> Result<Pack> {
        Pack::of(self.git(), self.only(tree, held)?)
    }

    /// Stores every object of a pack that is trusted.
    pub fn unpack(&self, pack: Pack) -> Result<()> {
        let is_small = pack.0.metadata().doing(|| "read a pack")?.len() < LOOSE_BYTES;
        let command = if is_small { ["unpack-objects", "-q"] } else { ["index-pack", "--stdin"] };
        self.git().args(command).input_from(pack.rewound()?).run().map(drop)
    }

    /// Stores `tree`, and nothing else, from a pack that may hold anything. It fails, with nothing
    /// stored, if an object is malformed or a part of the tree is neither in the pack nor here.
    pub fn admit_tree(&self, pack: Pack, tree: &ObjectId, held: &Rev) -> Result<()> {
        let quarantine = tempfile::Builder::new().prefix("git-sdd-").tempdir().doing(|| "create a quarantine")?;
        let info = quarantine.path().join("info");
        let objects = self.location.common_dir.join("objects");
        fs::create_dir(&info)
            .and_then(|()| fs::create_dir(quarantine.path().join("pack")))
            .and_then(|()| fs::write(info.join("alternates"), objects.as_os_str().as_encoded_bytes()))
            .doing(|| "create a quarantine")?;
        let git = || self.git().env("GIT_OBJECT_DIRECTORY", quarantine.path());
        git().args(["index-pack", "--strict", "--stdin"]).input_from(pack.rewound()?).run()?;
        self.unpack(Pack::of(git(), self.only(tree, held)?)?)
    }

    fn only(&self, tree: &ObjectId, held: &Rev) -> Result<String> {
        Ok(format!("{}^{{tree}}\n{}", self.oid(tree)?, self.except([held])))
    }

    /// Trees stand for their commits: git would take a commit to mean its history, too.
    fn except<'a>(&self, held: impl IntoIterator<Item = &'a Rev>) -> String {
        let known = held.into_iter().filter_map(|rev| self.find_tree(&rev.tree).ok());
        known.map(|tree| format!("^{}\n", tree.id())).collect()
    }
}
