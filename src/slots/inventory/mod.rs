//! A list of a slot's tracked files, with a hash of each file's metadata. One walk against the list
//! shows everything that another program changed. `git status` and `git clean` would take a walk
//! each, and can be misled by the index.
//!
//! Paths are relative to the top. A directory's path ends in a slash, so in byte order its contents
//! follow it directly.

use std::collections::BTreeMap;
use std::fs::{self, Metadata, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use bstr::{BString, ByteSlice};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::disk;

/// A hash of file metadata. A file's hash changes whenever the file does, because no program can
/// set a ctime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct MetadataHash(pub u64);

impl MetadataHash {
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }

    pub fn of_file(file: &Metadata) -> Self {
        Self::of([
            Self::of_linked(file).0.cast_signed(),
            file.ctime(),
            file.ctime_nsec(),
        ])
    }

    /// Leaves out the ctime. This is for a file with hard links, whose ctime changes whenever a
    /// link is added or removed.
    pub fn of_linked(file: &Metadata) -> Self {
        Self::of([
            file.mode().into(),
            file.size(),
            file.ino(),
            file.mtime().cast_unsigned(),
            file.mtime_nsec().cast_unsigned(),
        ])
    }

    /// For a directory the value is its mode, unhashed, so that the mode can be restored from it.
    fn of_entry(entry: &Metadata) -> Self {
        if entry.is_dir() {
            Self(entry.mode().into())
        } else {
            Self::of_file(entry)
        }
    }
}

struct InventoryEntry {
    path: BString,
    hash: MetadataHash,
}

/// The entries, sorted by path in byte order.
#[derive(Default)]
pub(super) struct Inventory(Vec<InventoryEntry>);

/// How the files differ from the inventory. Each list is in byte order.
#[derive(Debug, Default)]
pub struct FileChanges {
    pub modified: Vec<BString>,
    /// Includes directories. A nested `.git` is listed like a file, without its contents.
    pub added: Vec<BString>,
    /// Includes directories.
    pub deleted: Vec<BString>,
    /// The topmost untracked paths that the walk was told to skip.
    pub spared: Vec<BString>,
}

impl FileChanges {
    pub fn is_empty(&self) -> bool {
        self.modified.is_empty() && self.added.is_empty() && self.deleted.is_empty()
    }
}

#[derive(Default)]
struct WalkResult {
    modified: Vec<BString>,
    added: Vec<InventoryEntry>,
    deleted: Vec<BString>,
    spared: Vec<BString>,
}

impl WalkResult {
    fn and(mut self, other: Self) -> Self {
        self.modified.extend(other.modified);
        self.added.extend(other.added);
        self.deleted.extend(other.deleted);
        self.spared.extend(other.spared);
        self
    }
}

/// Decides which untracked paths a walk skips.
type IsSpared<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

impl Inventory {
    /// Lists everything under `root`.
    pub fn take(root: &Path) -> io::Result<Self> {
        let mut entries = walk(root, b"", &[], &|_| false)?.added;
        entries.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Self(entries))
    }

    /// Encodes each entry as its hash, its path and a zero byte, and appends a checksum.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.iter().map(|entry| entry.path.len() + 9).sum());
        for entry in &self.0 {
            bytes.extend_from_slice(&entry.hash.0.to_le_bytes());
            bytes.extend_from_slice(&entry.path);
            bytes.push(0);
        }
        let sum = MetadataHash::of(&bytes[..]);
        bytes.extend_from_slice(&sum.0.to_le_bytes());
        bytes
    }

    /// `None` if `encoded` is cut short or garbled.
    pub fn decode(encoded: &[u8]) -> Option<Self> {
        let (mut bytes, sum) = encoded.split_last_chunk()?;
        if MetadataHash::of(bytes).0 != u64::from_le_bytes(*sum) {
            return None;
        }
        let mut entries = Vec::new();
        while !bytes.is_empty() {
            let (hash, rest) = bytes.split_first_chunk()?;
            let (path, rest) = rest.split_once_str("\0")?;
            entries.push(InventoryEntry {
                path: path.into(),
                hash: MetadataHash(u64::from_le_bytes(*hash)),
            });
            bytes = rest;
        }
        Some(Self(entries))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        self.0.iter().map(|entry| &entry.path)
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.0
            .binary_search_by(|entry| entry.path.as_bytes().cmp(path))
            .is_ok()
    }

    /// Whether the directory `dir` looks like a submodule: it has a `.git`, or is empty as an
    /// uninitialised submodule is.
    pub fn is_repository_or_empty(&self, dir: &[u8]) -> bool {
        let next = self
            .0
            .get(self.0.partition_point(|entry| entry.path.as_bytes() <= dir));
        !next.is_some_and(|entry| entry.path.starts_with(dir))
            || self.contains(&[dir, b".git"].concat())
    }

    /// Compares the files under `root` with the inventory. The walk restores the modes of
    /// directories, so that they can be read and their files can be replaced.
    pub fn compare(&self, root: &Path, spare: IsSpared<'_>) -> io::Result<FileChanges> {
        let found = walk(root, b"", &self.0, spare)?;
        let sorted = |mut paths: Vec<BString>| {
            paths.sort_unstable();
            paths
        };
        Ok(FileChanges {
            modified: sorted(found.modified),
            added: sorted(found.added.into_iter().map(|entry| entry.path).collect()),
            deleted: sorted(found.deleted),
            spared: sorted(found.spared),
        })
    }

    /// Records `paths`, and the directories above them, as they are now.
    pub fn refresh<'a>(&mut self, root: &Path, paths: impl IntoIterator<Item = &'a [u8]>) {
        let mut now: BTreeMap<BString, Option<MetadataHash>> = BTreeMap::new();
        for path in paths {
            let path = path.strip_suffix(b"/").unwrap_or(path);
            // Nothing counts as existing below a file or a symbolic link, wherever the link leads.
            let mut is_reachable = true;
            for level in path
                .find_iter("/")
                .map(|slash| &path[..slash])
                .chain([path])
            {
                let as_dir = BString::from([level, b"/"].concat());
                if !now.contains_key(&as_dir) {
                    let found = is_reachable
                        .then(|| disk::join(root, level).symlink_metadata().ok())
                        .flatten();
                    let hash_if = |is_dir| {
                        found
                            .as_ref()
                            .filter(|it| it.is_dir() == is_dir)
                            .map(MetadataHash::of_entry)
                    };
                    now.insert(level.into(), hash_if(false));
                    now.insert(as_dir.clone(), hash_if(true));
                }
                is_reachable = now[&as_dir].is_some();
            }
        }
        let mut old = std::mem::take(&mut self.0).into_iter().peekable();
        self.0.reserve(old.len() + now.len());
        for (path, hash) in now {
            self.0.extend(std::iter::from_fn(|| {
                old.next_if(|entry| entry.path < path)
            }));
            old.next_if(|entry| entry.path == path);
            self.0
                .extend(hash.map(|hash| InventoryEntry { path, hash }));
        }
        self.0.extend(old);
    }
}

/// Compares the directory `dir` with `known`, the entries that were below it.
fn walk(
    root: &Path,
    dir: &[u8],
    mut known: &[InventoryEntry],
    spare: IsSpared<'_>,
) -> io::Result<WalkResult> {
    let mut found = WalkResult::default();
    let mut subdirectories = Vec::new();
    for entry in list(root, dir)? {
        let passed = known.iter().take_while(|it| it.path < entry.path).count();
        found
            .deleted
            .extend(known[..passed].iter().map(|it| it.path.clone()));
        known = &known[passed..];
        let was = known
            .first()
            .filter(|it| it.path == entry.path)
            .map(|it| it.hash);
        known = &known[usize::from(was.is_some())..];
        if was.is_none() && spare(&entry.path) {
            found.spared.push(entry.path);
            continue;
        }
        let is_dir = entry.path.ends_with(b"/");
        if is_dir {
            let mode = was.map_or(entry.hash.0 | 0o700, |was| was.0);
            if mode != entry.hash.0 {
                fs::set_permissions(
                    disk::join(root, &entry.path),
                    Permissions::from_mode(mode as u32),
                )?;
            }
            let (below, rest) =
                known.split_at(known.partition_point(|it| it.path.starts_with(&entry.path)));
            subdirectories.push((entry.path.clone(), below));
            known = rest;
        }
        match was {
            None => found.added.push(entry),
            Some(was) if was != entry.hash && !is_dir => found.modified.push(entry.path),
            Some(_) => {}
        }
    }
    found.deleted.extend(known.iter().map(|it| it.path.clone()));
    let below = subdirectories
        .into_par_iter()
        .map(|(dir, known)| walk(root, &dir, known, spare));
    Ok(found.and(below.try_reduce(WalkResult::default, |a, b| Ok(a.and(b)))?))
}

/// What `dir` holds, in byte order.
fn list(root: &Path, dir: &[u8]) -> io::Result<Vec<InventoryEntry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(disk::join(root, dir))? {
        let entry = entry?;
        let name = entry.file_name();
        if name != ".git" {
            // This looks the name up in the open directory, not by its whole path.
            let found = entry.metadata()?;
            let slash: &[u8] = if found.is_dir() { b"/" } else { b"" };
            entries.push(InventoryEntry {
                path: [dir, name.as_encoded_bytes(), slash].concat().into(),
                hash: MetadataHash::of_entry(&found),
            });
        } else if !dir.is_empty() {
            entries.push(InventoryEntry {
                path: [dir, b".git"].concat().into(),
                hash: MetadataHash::default(),
            });
        }
    }
    entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

#[cfg(test)]
mod tests;
