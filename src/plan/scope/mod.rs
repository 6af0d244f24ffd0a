//! The paths that a task owns.

mod index;
mod kind;
mod pattern;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

pub use index::ScopeIndex;
pub use kind::{dependency_files, is_configuration, is_lockfile, is_manifest, is_test_file};
use pattern::{Pattern, normal};

const CONFIGURATION: &str = ".sdd.toml";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// Paths, directories and globs, as the plan writes them.
    pub patterns: Vec<String>,
    /// Every lockfile that a manifest among `patterns` could have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lockfiles: Vec<String>,
    /// The task declares nothing, so it owns every path that is not guarded.
    pub everything: bool,
    /// Globs that every task owns. They make no two tasks overlap.
    pub shared: Vec<String>,
    /// Paths that are owned only when a pattern names them exactly: the plan and `.sdd.toml`.
    pub guarded: Vec<String>,
}

impl Scope {
    pub fn new(declared: &[String], allow: &[String], plan_path: &str) -> Self {
        let mut seen = HashSet::new();
        let mut is_new = |pattern: &String| seen.insert(normal(pattern));
        let patterns: Vec<_> = declared.iter().filter(|pattern| is_new(pattern)).cloned().collect();
        let lockfiles = patterns.iter().flat_map(|pattern| kind::lockfiles(pattern)).filter(&mut is_new).collect();
        Self {
            everything: patterns.is_empty(),
            patterns,
            lockfiles,
            shared: allow.to_vec(),
            guarded: [plan_path, CONFIGURATION].into_iter().filter(|path| !path.is_empty()).map(normal).collect(),
        }
    }

    pub fn matcher(&self) -> ScopeMatcher {
        let patterns: Vec<_> = self.written().flat_map(|text| Pattern::parse(text)).collect();
        // A glob that `validate` refuses owns nothing.
        let globs: Vec<Glob> = patterns.iter().flat_map(Pattern::globs).flatten().collect();
        ScopeMatcher {
            everything: self.everything,
            plain: patterns.iter().filter_map(Pattern::plain).collect(),
            globs: GlobSet::new(globs).unwrap_or_default(),
            barred: self.guarded.iter().filter(|path| !self.names(path)).map(|path| normal(path)).collect(),
            guarded: self.guarded.iter().map(|path| normal(path)).collect(),
        }
    }

    /// Whether a pattern is exactly this path.
    pub fn names(&self, path: &str) -> bool {
        let path = normal(path);
        self.written().any(|pattern| normal(pattern) == path)
    }

    /// Whether some path could belong to both, `shared` aside. It errs toward yes.
    pub fn overlaps(&self, other: &Self) -> bool {
        let mut index = ScopeIndex::default();
        index.insert(self.own(), 0);
        self.everything || other.everything || !index.overlapping(other.own()).is_empty()
    }

    /// Whether `other` owns all that this does. It errs toward no.
    pub fn is_within(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        let matcher = other.matcher();
        let is_owned = |pattern: &String| {
            // A plain path is owned with all that lies under it.
            let is_plain = is_one_file(pattern.trim_end_matches('/'));
            other.names(pattern) || is_plain && matcher.owns(pattern) && matcher.owns(&format!("{pattern}/a/b"))
        };
        (other.everything || !self.everything) && self.written().all(is_owned)
    }

    /// All that it owns, for people and JSON.
    pub fn listed(&self) -> Vec<String> {
        if self.everything { vec!["**".to_owned()] } else { self.written().cloned().collect() }
    }

    /// The patterns that are the task's alone.
    pub fn own(&self) -> impl Iterator<Item = &String> + Clone {
        self.patterns.iter().chain(&self.lockfiles)
    }

    fn written(&self) -> impl Iterator<Item = &String> {
        self.own().chain(&self.shared)
    }
}

/// A scope compiled, to ask about many paths.
#[derive(Clone, Debug)]
pub struct ScopeMatcher {
    everything: bool,
    /// Most patterns are plain paths, and a lookup spares them the compiling of a regex.
    plain: HashSet<String>,
    globs: GlobSet,
    guarded: Vec<String>,
    /// The guarded paths that the scope does not name.
    barred: Vec<String>,
}

impl ScopeMatcher {
    pub fn owns(&self, path: &str) -> bool {
        let path = normal(path);
        !self.barred.contains(&path)
            && (self.everything || lineage(&path).any(|above| self.plain.contains(above)) || self.globs.is_match(&path))
    }

    /// Whether the path is one that only its exact name can own.
    pub fn guards(&self, path: &str) -> bool {
        self.guarded.contains(&normal(path))
    }
}

/// Says what is wrong with a pattern, if anything is.
pub fn validate(glob: &str) -> Result<(), String> {
    if glob.trim().is_empty() {
        return Err("it is empty".to_owned());
    }
    if glob.starts_with('/') || glob.starts_with("~/") || glob.split('/').any(|name| name == "..") {
        return Err("it leads outside the repository; write it from the top, as in `src/**`".to_owned());
    }
    if glob.starts_with('!') {
        return Err("a pattern cannot exclude; list what is owned".to_owned());
    }
    let patterns = Pattern::parse(glob);
    if patterns.is_empty() {
        return Err("its braces give too many paths; use `*`".to_owned());
    }
    patterns.iter().flat_map(Pattern::globs).try_for_each(|glob| glob.map(drop).map_err(|e| e.kind().to_string()))
}

/// Whether a pattern can only be one file, as far as its spelling shows.
pub fn is_one_file(pattern: &str) -> bool {
    !pattern.ends_with('/') && matches!(&Pattern::parse(pattern)[..], [one] if one.plain().is_some())
}

/// The path, then each directory above it, down to `""` for the top.
pub fn lineage(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| split(path).0))
}

/// A path's directory, `""` at the top, and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The inverse of [`split`].
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}
