//! Decides which untracked paths stay in a worktree between steps: caches, copied files and
//! installed dependencies.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};
use globset::{Candidate, GlobBuilder, GlobSet};

use crate::error::{Error, Result};
use crate::plan::scope::{Scope, ScopeMatcher};
use crate::run::job::Environment;

#[derive(Clone)]
pub struct KeptPaths {
    /// The `keep` patterns.
    globs: GlobSet,
    /// The `copy` paths.
    copies: HashSet<BString>,
    /// The `copy` paths for which the user has no file. A file that appears at one is not the
    /// user's, so it is not kept.
    absent: HashSet<BString>,
    /// The topmost paths that `setup` has installed.
    installed: HashSet<BString>,
}

/// The kept paths that a task's scope names explicitly, which the task may therefore add to its
/// commit.
pub struct NamedKeptPaths {
    /// Each pattern up to its first wildcard.
    stems: Vec<String>,
    matcher: ScopeMatcher,
}

impl KeptPaths {
    pub fn new(environment: &Environment) -> Result<Self> {
        let glob = |pattern: &String| {
            let pattern = normalize(pattern.trim_end_matches("/**")).trim_start_matches('/');
            GlobBuilder::new(pattern).literal_separator(true).build()
        };
        let globs = environment
            .keep
            .iter()
            .map(glob)
            .collect::<Result<Vec<_>, _>>()
            .and_then(GlobSet::new);
        Ok(Self {
            globs: globs.map_err(|error| Error::usage(format!("`keep` is not valid: {error}")))?,
            copies: environment
                .copy
                .iter()
                .map(|path| normalize(path).into())
                .collect(),
            absent: HashSet::new(),
            installed: HashSet::new(),
        })
    }

    pub(super) fn set_absent(&mut self, copies: &[&str]) {
        self.absent = copies.iter().map(|path| normalize(path).into()).collect();
    }

    pub(super) fn set_installed<'a>(&mut self, roots: impl Iterator<Item = &'a String>) {
        self.installed = roots.map(|root| root.as_str().into()).collect();
    }

    pub fn is_copy(&self, path: &[u8]) -> bool {
        self.copies.contains(path.as_bstr())
    }

    /// Whether `path` is a `copy` file that the user has.
    pub(super) fn is_copied_in(&self, path: &[u8]) -> bool {
        self.is_copy(path) && !self.absent.contains(path.as_bstr())
    }

    /// Whether `path`, or a directory above it, is kept.
    pub fn covers(&self, path: &[u8]) -> bool {
        let path = path.strip_suffix(b"/").unwrap_or(path);
        let mut levels = path
            .find_iter("/")
            .map(|slash| &path[..slash])
            .chain([path]);
        self.is_copied_in(path)
            || levels.any(|level| {
                self.installed.contains(level.as_bstr()) || self.matches_a_pattern(level)
            })
    }

    /// Whether a `keep` pattern matches `path` itself.
    pub(super) fn matches_a_pattern(&self, path: &[u8]) -> bool {
        self.globs.is_match_candidate(&Candidate::from_bytes(path))
    }

    /// The kept paths that `scope` names. A pattern counts only if it lies inside a kept path
    /// itself, so `src/**` does not name `src/node_modules`.
    pub fn named_by(&self, scope: &Scope) -> NamedKeptPaths {
        let stem = |pattern: &str| {
            pattern
                .split(['*', '?', '[', '{'])
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let patterns: Vec<_> = scope
            .own_patterns()
            .filter(|pattern| self.covers(stem(pattern).as_bytes()))
            .cloned()
            .collect();
        let stems = patterns.iter().map(|pattern| stem(pattern)).collect();
        NamedKeptPaths {
            stems,
            matcher: Scope {
                patterns,
                ..Scope::default()
            }
            .matcher(),
        }
    }
}

impl NamedKeptPaths {
    /// Whether the file at `path` is named. For a directory, which ends in a slash, whether it may
    /// contain a named file.
    pub fn includes(&self, path: &[u8]) -> bool {
        if path.ends_with(b"/") {
            self.stems
                .iter()
                .any(|stem| stem.as_bytes().starts_with(path) || path.starts_with(stem.as_bytes()))
        } else {
            self.matcher.owns(&path.to_str_lossy())
        }
    }
}

fn normalize(path: &str) -> &str {
    path.trim_start_matches("./").trim_end_matches('/')
}
