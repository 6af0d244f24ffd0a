//! Packs of objects that travel between a repository and a worker's mirror of it. They carry no
//! history and no refs.

use std::fs::{self, File};
use std::io::Seek;

use super::{Git, Repo};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};

/// A pack below this size is stored as loose objects. Otherwise every step would leave another pack
/// for git to search.
const LOOSE_BYTES: u64 = 256 << 10;

/// A pack in a temporary file that has no name.
pub struct Pack(pub File);

impl Pack {
    pub fn empty() -> Result<Self> {
        tempfile::tempfile()
            .map(Self)
            .doing(|| "create a temporary file")
    }

    /// The file, to be read from its start.
    pub fn rewound(mut self) -> Result<File> {
        self.0.rewind().map(|()| self.0).doing(|| "read a pack")
    }

    /// Packs the objects that `revisions` selects, in the syntax of `git pack-objects --revs`.
    fn of(git: Git, revisions: String) -> Result<Self> {
        let pack = Self::empty()?;
        git.args([
            "pack-objects",
            "--revs",
            "--stdout",
            "--quiet",
            "--delta-base-offset",
        ])
        .input(revisions)
        .output_to(pack.0.try_clone().doing(|| "write a pack")?)
        .run()?;
        Ok(pack)
    }
}

impl Repo {
    /// Packs `commits` with their files and without their parents, leaving out what the receiver
    /// has in `known`. Returns `None` if the receiver has all of the commits.
    pub fn pack_commits(&self, commits: &[&Rev], known: &[Rev]) -> Result<Option<Pack>> {
        let lacking = commits.iter().filter(|rev| !known.contains(rev));
        let wanted: String = lacking
            .map(|rev| format!("--shallow {0}\n{0}\n", rev.commit))
            .collect();
        (!wanted.is_empty())
            .then(|| Pack::of(self.git(), wanted + &self.exclusions(known)))
            .transpose()
    }

    /// Packs `tree`, leaving out what the receiver has in `known`.
    pub fn pack_tree(&self, tree: &ObjectId, known: &Rev) -> Result<Pack> {
        Pack::of(self.git(), self.tree_revisions(tree, known)?)
    }

    /// Stores every object of a pack that is trusted.
    pub fn unpack(&self, pack: Pack) -> Result<()> {
        let is_small = pack.0.metadata().doing(|| "read a pack")?.len() < LOOSE_BYTES;
        let command = if is_small {
            ["unpack-objects", "-q"]
        } else {
            ["index-pack", "--stdin"]
        };
        self.git()
            .args(command)
            .input_from(pack.rewound()?)
            .run()
            .map(drop)
    }

    /// Stores `tree`, and nothing else, from an untrusted pack. Fails without storing anything if
    /// an object is malformed, or if a part of the tree is neither in the pack nor in this
    /// repository.
    pub fn import_untrusted_tree(&self, pack: Pack, tree: &ObjectId, known: &Rev) -> Result<()> {
        let creating = || "create a quarantine";
        let quarantine = tempfile::TempDir::with_prefix("git-sdd-").doing(creating)?;
        let info = quarantine.path().join("info");
        let objects = self.location.common_dir.join("objects");
        fs::create_dir(&info).doing(creating)?;
        fs::create_dir(quarantine.path().join("pack")).doing(creating)?;
        fs::write(
            info.join("alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )
        .doing(creating)?;
        let git = || self.git().env("GIT_OBJECT_DIRECTORY", quarantine.path());
        git()
            .args(["index-pack", "--strict", "--stdin"])
            .input_from(pack.rewound()?)
            .run()?;
        self.unpack(Pack::of(git(), self.tree_revisions(tree, known)?)?)
    }

    fn tree_revisions(&self, tree: &ObjectId, known: &Rev) -> Result<String> {
        Ok(format!(
            "{}^{{tree}}\n{}",
            self.oid(tree)?,
            self.exclusions([known])
        ))
    }

    /// The lines that exclude the files of `known` from a pack. They name trees, because git would
    /// take a commit to mean its history too.
    fn exclusions<'a>(&self, known: impl IntoIterator<Item = &'a Rev>) -> String {
        let trees = known
            .into_iter()
            .filter_map(|rev| self.find_tree(&rev.tree).ok());
        trees.map(|tree| format!("^{}\n", tree.id())).collect()
    }
}
