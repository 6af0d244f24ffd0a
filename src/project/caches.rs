//! Recognises caches by name. Each ecosystem's file lists its own caches, and the table here lists
//! all others.

use super::ecosystem::CacheKind::{self, *};
use super::ecosystem::CacheTable;
use super::ecosystems::ECOSYSTEMS;

/// The caches that several ecosystems share, or that belong to no supported one.
const OTHER_CACHES: CacheTable = &[
    (Byproduct, &[".DS_Store"]),
    (Volatile, &[".cache", ".tmp"]),
    (BuildOutput, &["build", "_build"]),
    (Dependencies, &["Pods", "deps", "vendor"]),
    (KeptIfIgnored, &["_build"]),
];

impl CacheKind {
    /// Whether a file or a directory called `name` is of this kind.
    pub fn includes(self, name: &str) -> bool {
        self.names().any(|known| {
            known
                .strip_prefix('*')
                .map_or(*known == name, |ending| name.ends_with(ending))
        })
    }

    fn names(self) -> impl Iterator<Item = &'static &'static str> {
        let rows = ECOSYSTEMS
            .iter()
            .flat_map(|ecosystem| ecosystem.caches)
            .chain(OTHER_CACHES);
        rows.filter(move |(kind, _)| *kind == self)
            .flat_map(|(_, names)| *names)
    }
}

/// Whether a tool left the file behind as it ran, so that it is never part of anyone's work.
pub fn is_tool_byproduct(path: &str) -> bool {
    path.split('/').any(|name| Byproduct.includes(name))
}

/// The globs that a slot keeps between tasks, whichever projects are detected. `is_ignored` says
/// whether the repository ignores a directory, whose name it is given with a closing slash.
pub fn default_keep(is_ignored: impl Fn(&str) -> bool) -> Vec<String> {
    let ignored = KeptIfIgnored
        .names()
        .filter(|name| is_ignored(&format!("{name}/")))
        .map(ToString::to_string);
    AlwaysKept
        .names()
        .map(|name| format!("**/{name}"))
        .chain(ignored)
        .collect()
}
