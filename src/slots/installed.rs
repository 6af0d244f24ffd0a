//! What `setup` has put in a slot, with fingerprints: an agent must not make a check pass by patching it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::inventory::Stamp;
use crate::plan::scope::split;
use crate::project::Setup;

/// Caches that tools write among the dependencies as they run.
const CACHES: [&str; 15] = [
    "__pycache__",
    ".cache",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".tmp",
    ".turbo",
    ".vite",
    ".vite-temp",
    ".vitest",
];

/// Cargo's, which rewrites whatever an earlier build left. Inside a dependency, this name is its code.
const TARGET: &str = "target";

/// Build directories: every build adds to them, and only what `setup` put there is installed.
const BUILDS: [&str; 2] = ["build", "_build"];

const DEPENDENCIES: [&str; 7] = [".venv", "Pods", "bower_components", "deps", "node_modules", "vendor", "venv"];

/// Seconds and nanoseconds, by the file system's clock.
type Time = (i64, i64);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Installed {
    /// The commands that have succeeded.
    pub done: Vec<Setup>,
    /// The topmost paths that they made. A cache has no fingerprint.
    pub roots: BTreeMap<String, Option<Stamp>>,
    /// When the last of them ended.
    pub at: Time,
}

impl Installed {
    /// Adds `roots`, and takes all that is under any root as it is `now`.
    pub fn record(&mut self, top: &Path, roots: impl Iterator<Item = String>, now: Time) {
        self.at = now;
        let all = std::mem::take(&mut self.roots).into_keys().chain(roots).collect::<BTreeSet<_>>();
        for root in all.into_iter().filter(|root| top.join(root).symlink_metadata().is_ok()) {
            self.insert(top, root);
        }
    }

    /// Adds those of `roots` that are new dependencies, unless installing is a command's job.
    pub fn admit(&mut self, top: &Path, roots: Vec<String>) {
        for root in roots {
            if self.done.is_empty() && self.is_impostor(&root) {
                self.insert(top, root);
            }
        }
    }

    /// Whether `root` holds dependencies that nothing but an agent vouches for.
    pub fn is_impostor(&self, root: &str) -> bool {
        DEPENDENCIES.contains(&split(root).1) && !self.roots.contains_key(root)
    }

    pub fn is_intact(&self, top: &Path) -> bool {
        self.roots.iter().all(|(root, stamp)| stamp.is_none_or(|stamp| stamp == self.fingerprint(top, root)))
    }

    fn insert(&mut self, top: &Path, root: String) {
        let stamp = (!is_cache(&root)).then(|| self.fingerprint(top, &root));
        self.roots.insert(root, stamp);
    }

    fn fingerprint(&self, top: &Path, root: &str) -> Stamp {
        let path = top.join(root);
        let until = BUILDS.contains(&split(root).1).then_some(self.at);
        path.symlink_metadata().ok().and_then(|found| fingerprint(&path, &found, until)).unwrap_or_default()
    }
}

pub(super) fn is_cache(root: &str) -> bool {
    let name = split(root).1;
    CACHES.contains(&name) || name == TARGET || name.ends_with(".tsbuildinfo")
}

/// With `until`, of the files written by then: a new one does not count, and one that is patched goes missing.
fn fingerprint(path: &Path, found: &Metadata, until: Option<Time>) -> Option<Stamp> {
    if !found.is_dir() {
        // pnpm and uv link one stored file into every slot.
        let stamp = if found.nlink() > 1 { Stamp::of_linked(found) } else { Stamp::of_file(found) };
        return until.is_none_or(|until| (found.mtime(), found.mtime_nsec()) <= until).then_some(stamp);
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let entries: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)))
        .filter(|(name, _)| !CACHES.iter().any(|cache| name == cache))
        .collect();
    let stamps = entries
        .into_par_iter()
        .filter_map(|(name, found)| Some(Stamp::of((&name, fingerprint(&path.join(&name), &found, until)?)).0));
    // A sum does not depend on the order of the listing. The one tells an empty directory from none.
    stamps.reduce_with(u64::wrapping_add).or(until.is_none().then_some(1)).map(Stamp)
}
