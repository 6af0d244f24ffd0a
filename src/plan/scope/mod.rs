//! A task's scope: the paths that it owns, and so may change.
//!
//! Everything here works on the spelling of paths, and never looks at the repository's files.

mod components;
mod index;
mod kind;
mod pattern;
#[cfg(test)]
mod tests;
use std::collections::HashSet;

use components::canonical;
pub use components::{ancestors, join, split};
use globset::{Glob, GlobSet};
pub use index::ScopeIndex;
pub use kind::{
    INSTRUCTION_FILES, dependency_files, holds_tests, is_configuration, is_dependency_file_like,
    is_instruction_file, is_lockfile, is_manifest, is_test_configuration, is_test_file,
    may_configure_tests,
};
use pattern::Pattern;
use serde::{Deserialize, Serialize};

const CONFIG_FILE: &str = ".sdd.toml";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// Paths, directories and globs, as the plan writes them.
    pub patterns: Vec<String>,
    /// Every lockfile that a manifest among `patterns` could have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lockfiles: Vec<String>,
    /// The task declares nothing, so it owns every path that is not guarded.
    pub everything: bool,
    /// Globs that every task owns. They do not count when two scopes are compared for overlap.
    pub shared: Vec<String>,
    /// Paths that are owned only when a pattern names them exactly: the plan and `.sdd.toml`.
    pub guarded: Vec<String>,
}

impl Scope {
    /// The scope of a task that declares the paths `declared`. `allow` has the globs that every
    /// task owns.
    pub fn new(declared: &[String], allow: &[String], plan_path: &str) -> Self {
        let mut seen = HashSet::new();
        let mut is_new = |pattern: &String| seen.insert(canonical(pattern));
        let patterns: Vec<_> = declared
            .iter()
            .filter(|pattern| is_new(pattern))
            .cloned()
            .collect();
        let lockfiles = patterns
            .iter()
            .flat_map(|pattern| kind::lockfiles(pattern))
            .filter(&mut is_new)
            .collect();
        Self {
            everything: patterns.is_empty(),
            patterns,
            lockfiles,
            shared: allow.to_vec(),
            guarded: [plan_path, CONFIG_FILE]
                .into_iter()
                .filter(|path| !path.is_empty())
                .map(canonical)
                .collect(),
        }
    }

    /// This scope, and the lockfiles of the manifests among the `changed` paths.
    pub fn with_lockfiles_of(&self, changed: &[String]) -> Self {
        let manifests = changed.iter().filter(|path| is_manifest(path));
        let mut scope = self.clone();
        scope
            .lockfiles
            .extend(manifests.flat_map(|path| kind::lockfiles(path)));
        scope
    }

    pub fn matcher(&self) -> ScopeMatcher {
        let snapshots: Vec<_> = self
            .patterns
            .iter()
            .flat_map(|it| kind::snapshots(it))
            .collect();
        let patterns: Vec<_> = self
            .written()
            .chain(&snapshots)
            .flat_map(|text| Pattern::parse(text))
            .collect();
        // A glob that `validate` refuses owns nothing.
        let globs: Vec<Glob> = patterns.iter().flat_map(Pattern::globs).flatten().collect();
        ScopeMatcher {
            everything: self.everything,
            plain: patterns.iter().filter_map(Pattern::plain).collect(),
            globs: GlobSet::new(globs).unwrap_or_default(),
            forbidden: self
                .guarded
                .iter()
                .filter(|path| !self.names_exactly(path))
                .map(|path| canonical(path))
                .collect(),
            guarded: self.guarded.iter().map(|path| canonical(path)).collect(),
        }
    }

    /// Whether one of the scope's patterns is exactly this path.
    pub fn names_exactly(&self, path: &str) -> bool {
        let path = canonical(path);
        self.written().any(|pattern| canonical(pattern) == path)
    }

    /// Whether `other` owns every path that this scope owns. When in doubt, the answer is no.
    pub fn is_within(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        let matcher = other.matcher();
        let is_owned = |pattern: &String| {
            // A plain path may be a directory, so `other` must also own whatever lies under it.
            let is_plain = is_one_file(pattern.trim_end_matches('/'));
            other.names_exactly(pattern)
                || is_plain && matcher.owns(pattern) && matcher.owns(&format!("{pattern}/a/b"))
        };
        (other.everything || !self.everything) && self.written().all(is_owned)
    }

    /// All the scope's patterns, as they are shown to people and in JSON.
    pub fn shown_patterns(&self) -> Vec<String> {
        if self.everything {
            vec!["**".to_owned()]
        } else {
            self.written().cloned().collect()
        }
    }

    /// The task's own patterns and their lockfiles, without the `shared` globs.
    pub fn own_patterns(&self) -> impl Iterator<Item = &String> + Clone {
        self.patterns.iter().chain(&self.lockfiles)
    }

    /// Whether some path could belong to both scopes, ignoring `shared`. When in doubt, the answer
    /// is yes.
    pub fn overlaps(&self, other: &Self) -> bool {
        let mut index = ScopeIndex::default();
        index.insert(self.own_patterns(), 0);
        self.everything || other.everything || !index.overlapping(other.own_patterns()).is_empty()
    }

    fn written(&self) -> impl Iterator<Item = &String> {
        self.own_patterns().chain(&self.shared)
    }
}

/// A compiled [`Scope`], for testing many paths.
#[derive(Clone, Debug)]
pub struct ScopeMatcher {
    everything: bool,
    /// The patterns with no wildcard. Most patterns are such, and looking them up avoids compiling
    /// a regex.
    plain: HashSet<String>,
    globs: GlobSet,
    guarded: Vec<String>,
    /// The guarded paths that the scope does not name.
    forbidden: Vec<String>,
}

impl ScopeMatcher {
    pub fn owns(&self, path: &str) -> bool {
        let path = canonical(path);
        !self.forbidden.contains(&path)
            && (self.everything
                || ancestors(&path).any(|above| self.plain.contains(above))
                || self.globs.is_match(&path))
    }

    /// Whether a scope can own this path only by naming it exactly.
    pub fn is_guarded(&self, path: &str) -> bool {
        self.guarded.contains(&canonical(path))
    }
}

/// Checks a pattern. The error is a clause that says what is wrong with it.
pub fn validate(glob: &str) -> Result<(), String> {
    if glob.trim().is_empty() {
        return Err("it is empty".to_owned());
    }
    if glob.starts_with('/') || glob.starts_with("~/") || glob.split('/').any(|name| name == "..") {
        return Err(
            "it leads outside the repository; write it from the top, as in `src/**`".to_owned(),
        );
    }
    if glob.starts_with('!') {
        return Err("a pattern cannot exclude; list what is owned".to_owned());
    }
    let patterns = Pattern::parse(glob);
    if patterns.is_empty() {
        return Err("its braces give too many paths; use `*`".to_owned());
    }
    patterns
        .iter()
        .flat_map(Pattern::globs)
        .try_for_each(|glob| glob.map(drop).map_err(|e| e.kind().to_string()))
}

/// Whether a pattern can only be one file, as far as its spelling shows.
pub fn is_one_file(pattern: &str) -> bool {
    !pattern.ends_with('/')
        && matches!(&Pattern::parse(pattern)[..], [one] if one.plain().is_some())
}
