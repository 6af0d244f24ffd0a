//! Records what `setup` has installed in a slot, with fingerprints. The fingerprints show when an
//! agent has patched a dependency, which could make a check pass that should fail.
//!
//! `project` knows which names are caches and which are dependencies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::inventory::MetadataHash;
use crate::git::dir_entries;
use crate::id::ObjectId;
use crate::plan::scope::split;
use crate::project::{CacheKind, Setup};

/// Seconds and nanoseconds, by the file system's clock.
type Time = (i64, i64);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Installed {
    /// The `setup` commands that have succeeded.
    pub done: Vec<Setup>,
    /// The tree for which those of them were run that run for each tree.
    #[serde(default)]
    pub tree: ObjectId,
    /// The topmost paths that those commands made, each with its fingerprint. A cache has no
    /// fingerprint.
    pub roots: BTreeMap<String, Option<MetadataHash>>,
    /// Those of `roots` that the commands made which run for each tree.
    #[serde(default)]
    pub generated: BTreeSet<String>,
    /// When the last of those commands ended.
    #[serde(rename = "at")]
    finished_at: Time,
}

impl Installed {
    /// Adds `roots`, and fingerprints every root afresh, the earlier ones included. Roots that are
    /// gone are forgotten. Files of a build that are newer than `finished_at` are not fingerprinted.
    pub fn record(&mut self, top: &Path, roots: Vec<String>, finished_at: Option<Time>) {
        self.finished_at = finished_at.unwrap_or(self.finished_at);
        let all = std::mem::take(&mut self.roots)
            .into_keys()
            .chain(roots)
            .collect::<BTreeSet<_>>();
        for root in all {
            if top.join(&root).symlink_metadata().is_ok() {
                self.insert(top, root);
            }
        }
    }

    pub fn is_new(&self) -> bool {
        self.finished_at == Time::default()
    }

    /// Adds those of `roots` that are new directories of dependencies. It adds nothing if a `setup`
    /// command has run, because then only such a command may install dependencies.
    pub fn add_dependencies(&mut self, top: &Path, roots: Vec<String>) {
        for root in roots {
            if self.done.is_empty() && self.is_unrecorded_dependency(&root) {
                self.insert(top, root);
            }
        }
    }

    /// Whether `root` is a directory of dependencies that is not recorded here, so that an agent
    /// may have written it.
    pub fn is_unrecorded_dependency(&self, root: &str) -> bool {
        CacheKind::Dependencies.includes(split(root).1) && !self.roots.contains_key(root)
    }

    /// The roots that no longer have the fingerprint that was recorded.
    pub fn altered(&self, top: &Path) -> Vec<&String> {
        let is_altered = |(root, hash): &(&String, &Option<MetadataHash>)| {
            hash.is_some_and(|hash| hash != self.fingerprint(top, root))
        };
        self.roots
            .iter()
            .filter(is_altered)
            .map(|(root, _)| root)
            .collect()
    }

    fn insert(&mut self, top: &Path, root: String) {
        let hash = (!is_cache(&root)).then(|| self.fingerprint(top, &root));
        self.roots.insert(root, hash);
    }

    fn fingerprint(&self, top: &Path, root: &str) -> MetadataHash {
        let path = top.join(root);
        let until = CacheKind::BuildOutput
            .includes(split(root).1)
            .then_some(self.finished_at);
        path.symlink_metadata()
            .ok()
            .and_then(|metadata| fingerprint(&path, &metadata, until))
            .unwrap_or_default()
    }
}

/// Whether tools rewrite `root` as they run, so that it cannot have a fingerprint.
pub(super) fn is_cache(root: &str) -> bool {
    let name = split(root).1;
    CacheKind::Volatile.includes(name) || CacheKind::Rebuilt.includes(name)
}

/// Whether `root` takes too long to make for it to be deleted with what is generated.
pub(super) fn is_costly(root: &str) -> bool {
    let name = split(root).1;
    is_cache(root)
        || CacheKind::Dependencies.includes(name)
        || CacheKind::BuildOutput.includes(name)
}

/// Fingerprints a file, or a directory with all that is in it. With `until`, only the files written
/// by that time count. A newer file then leaves the fingerprint as it was, while a patched file
/// drops out and so changes it.
fn fingerprint(path: &Path, metadata: &Metadata, until: Option<Time>) -> Option<MetadataHash> {
    if !metadata.is_dir() {
        // pnpm and uv hard-link one stored file into every slot, and each new link changes that
        // file's ctime.
        let hash = if metadata.nlink() > 1 {
            MetadataHash::of_linked(metadata)
        } else {
            MetadataHash::of_file(metadata)
        };
        return until
            .is_none_or(|until| (metadata.mtime(), metadata.mtime_nsec()) <= until)
            .then_some(hash);
    }
    let entries: Vec<_> = dir_entries(path)
        .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)))
        .filter(|(name, _)| !CacheKind::Volatile.includes(&name.to_string_lossy()))
        .collect();
    let hashs = entries.into_par_iter().filter_map(|(name, metadata)| {
        Some(MetadataHash::of((&name, fingerprint(&path.join(&name), &metadata, until)?)).0)
    });
    // A sum does not depend on the order of the listing. An empty directory counts as 1, so that it
    // differs from a missing one. With `until` it counts for nothing, because a build may have
    // added it.
    hashs
        .reduce_with(u64::wrapping_add)
        .or(until.is_none().then_some(1))
        .map(MetadataHash)
}
