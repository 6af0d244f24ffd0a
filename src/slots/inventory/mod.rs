//! A list of a slot's tracked files with a stamp of each. One walk against it shows all that another
//! program did, where `git status` and `git clean` take a walk each and can be misled by the index.
//!
//! Paths are from the top, and a directory's ends in a slash, so that all below it follows it in byte order.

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

/// Changes whenever a file does: no program can set a ctime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp(pub u64);

impl Stamp {
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }

    pub fn of_file(file: &Metadata) -> Self {
        Self::of([Self::of_linked(file).0.cast_signed(), file.ctime(), file.ctime_nsec()])
    }

    /// For a file with other names, whose ctime changes when those come and go.
    pub fn of_linked(file: &Metadata) -> Self {
        Self::of([
            file.mode().into(),
            file.size(),
            file.ino(),
            file.mtime().cast_unsigned(),
            file.mtime_nsec().cast_unsigned(),
        ])
    }

    /// A directory's is its mode, which can be set again from it.
    fn of_entry(entry: &Metadata) -> Self {
        if entry.is_dir() { Self(entry.mode().into()) } else { Self::of_file(entry) }
    }
}

struct Entry {
    path: BString,
    stamp: Stamp,
}

/// In byte order.
#[derive(Default)]
pub(super) struct Inventory(Vec<Entry>);

/// How the files differ from the inventory. Each list is in byte order.
#[derive(Debug, Default)]
pub struct Changes {
    pub modified: Vec<BString>,
    /// With directories. A nested `.git` is listed as a file is.
    pub added: Vec<BString>,
    /// With directories.
    pub deleted: Vec<BString>,
    /// The topmost untracked paths that were not looked into.
    pub spared: Vec<BString>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.modified.is_empty() && self.added.is_empty() && self.deleted.is_empty()
    }
}

/// What a walk finds.
#[derive(Default)]
struct Found {
    modified: Vec<Entry>,
    added: Vec<Entry>,
    deleted: Vec<BString>,
    spared: Vec<BString>,
}

impl Found {
    fn and(mut self, mut other: Self) -> Self {
        self.modified.append(&mut other.modified);
        self.added.append(&mut other.added);
        self.deleted.append(&mut other.deleted);
        self.spared.append(&mut other.spared);
        self
    }
}

/// Says which untracked paths a walk leaves alone.
type Spare<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

impl Inventory {
    /// Everything under `root`.
    pub fn take(root: &Path) -> io::Result<Self> {
        let mut entries = walk(root, b"", &[], &|_| false)?.added;
        entries.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Self(entries))
    }

    /// Each entry is its stamp, its path and a zero byte.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.iter().map(|entry| entry.path.len() + 9).sum());
        for entry in &self.0 {
            bytes.extend_from_slice(&entry.stamp.0.to_le_bytes());
            bytes.extend_from_slice(&entry.path);
            bytes.push(0);
        }
        let sum = Stamp::of(&bytes[..]);
        bytes.extend_from_slice(&sum.0.to_le_bytes());
        bytes
    }

    /// `None` if `encoded` is cut short or garbled.
    pub fn decode(encoded: &[u8]) -> Option<Self> {
        let is_sound = |(bytes, sum): &(&[u8], &[u8; 8])| Stamp::of(*bytes).0 == u64::from_le_bytes(**sum);
        let (mut bytes, _) = encoded.split_last_chunk().filter(is_sound)?;
        let mut entries = Vec::new();
        while !bytes.is_empty() {
            let (stamp, rest) = bytes.split_first_chunk()?;
            let end = rest.find_byte(0)?;
            entries.push(Entry { path: rest[..end].into(), stamp: Stamp(u64::from_le_bytes(*stamp)) });
            bytes = &rest[end + 1..];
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
        self.0.binary_search_by(|entry| entry.path.as_bytes().cmp(path)).is_ok()
    }

    /// Whether the directory `dir` looks as a submodule does, checked out or not.
    pub fn is_repository_or_empty(&self, dir: &[u8]) -> bool {
        let next = self.0.get(self.0.partition_point(|entry| entry.path.as_bytes() <= dir));
        !next.is_some_and(|entry| entry.path.starts_with(dir)) || self.contains(&[dir, b".git"].concat())
    }

    /// Walks `root`. Directories get their modes back on the way, so that they can be read and mended.
    pub fn compare(&self, root: &Path, spare: Spare<'_>) -> io::Result<Changes> {
        let Found { modified, added, deleted, spared } = walk(root, b"", &self.0, spare)?;
        let paths = |entries: Vec<Entry>| entries.into_iter().map(|entry| entry.path).collect();
        let mut changes = Changes { modified: paths(modified), added: paths(added), deleted, spared };
        for list in [&mut changes.modified, &mut changes.added, &mut changes.deleted, &mut changes.spared] {
            list.sort_unstable();
        }
        Ok(changes)
    }

    /// Records `paths`, and the directories above them, as they are now.
    pub fn refresh<'a>(&mut self, root: &Path, paths: impl IntoIterator<Item = &'a [u8]>) {
        let mut now: BTreeMap<BString, Option<Stamp>> = BTreeMap::new();
        for path in paths {
            let path = path.strip_suffix(b"/").unwrap_or(path);
            // Below anything but a real directory there is nothing, wherever a link may lead.
            let mut is_reachable = true;
            for level in path.find_iter("/").map(|slash| &path[..slash]).chain([path]) {
                let as_dir = BString::from([level, b"/"].concat());
                if !now.contains_key(&as_dir) {
                    let found = is_reachable.then(|| disk::join(root, level).symlink_metadata().ok()).flatten();
                    let stamp_if = |is_dir| found.as_ref().filter(|it| it.is_dir() == is_dir).map(Stamp::of_entry);
                    now.insert(level.into(), stamp_if(false));
                    now.insert(as_dir.clone(), stamp_if(true));
                }
                is_reachable = now[&as_dir].is_some();
            }
        }
        let mut old = std::mem::take(&mut self.0).into_iter().peekable();
        self.0.reserve(old.len() + now.len());
        for (path, stamp) in now {
            self.0.extend(std::iter::from_fn(|| old.next_if(|entry| entry.path < path)));
            old.next_if(|entry| entry.path == path);
            self.0.extend(stamp.map(|stamp| Entry { path, stamp }));
        }
        self.0.extend(old);
    }
}

/// Compares the directory `dir` with `known`, the entries that were below it.
fn walk(root: &Path, dir: &[u8], mut known: &[Entry], spare: Spare<'_>) -> io::Result<Found> {
    let mut found = Found::default();
    let mut subdirectories = Vec::new();
    for entry in list(root, dir)? {
        let passed = known.iter().take_while(|it| it.path < entry.path).count();
        found.deleted.extend(known[..passed].iter().map(|it| it.path.clone()));
        known = &known[passed..];
        let was = known.first().filter(|it| it.path == entry.path).map(|it| it.stamp);
        known = &known[usize::from(was.is_some())..];
        if was.is_none() && spare(&entry.path) {
            found.spared.push(entry.path);
            continue;
        }
        let is_dir = entry.path.ends_with(b"/");
        if is_dir {
            let mode = was.map_or(entry.stamp.0 | 0o700, |was| was.0);
            if mode != entry.stamp.0 {
                fs::set_permissions(disk::join(root, &entry.path), Permissions::from_mode(mode as u32))?;
            }
            let (below, rest) = known.split_at(known.partition_point(|it| it.path.starts_with(&entry.path)));
            subdirectories.push((entry.path.clone(), below));
            known = rest;
        }
        match was {
            None => found.added.push(entry),
            Some(was) if was != entry.stamp && !is_dir => found.modified.push(entry),
            Some(_) => {}
        }
    }
    found.deleted.extend(known.iter().map(|it| it.path.clone()));
    let below = subdirectories.into_par_iter().map(|(dir, known)| walk(root, &dir, known, spare));
    Ok(found.and(below.try_reduce(Found::default, |a, b| Ok(a.and(b)))?))
}

/// What `dir` holds, in byte order.
fn list(root: &Path, dir: &[u8]) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(disk::join(root, dir))? {
        let entry = entry?;
        let name = entry.file_name();
        if name != ".git" {
            // This looks the name up in the open directory, not by its whole path.
            let found = entry.metadata()?;
            let slash: &[u8] = if found.is_dir() { b"/" } else { b"" };
            entries.push(Entry {
                path: [dir, name.as_encoded_bytes(), slash].concat().into(),
                stamp: Stamp::of_entry(&found),
            });
        } else if !dir.is_empty() {
            entries.push(Entry { path: [dir, b".git"].concat().into(), stamp: Stamp::default() });
        }
    }
    entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

#[cfg(test)]
mod tests;
