//! Which untracked paths stay in a worktree: caches, copied files and installed dependencies.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};
use globset::{Candidate, GlobBuilder, GlobSet};

use crate::error::{Error, Result};
use crate::plan::scope::{Scope, ScopeMatcher};
use crate::run::job::Environment;

#[derive(Clone)]
pub struct Keep {
    globs: GlobSet,
    copies: HashSet<BString>,
    /// The `copy` paths that the user has no file for. What turns up there is not theirs, and does not stay.
    absent: HashSet<BString>,
    installed: HashSet<BString>,
}

/// The kept paths that a task names, and so may add to its commit.
pub struct Named {
    /// Each pattern up to its first wildcard.
    stems: Vec<String>,
    matcher: ScopeMatcher,
}

impl Keep {
    pub fn new(environment: &Environment) -> Result<Self> {
        let glob = |pattern: &String| {
            let pattern = plain(pattern.trim_end_matches("/**")).trim_start_matches('/');
            GlobBuilder::new(pattern).literal_separator(true).build()
        };
        let globs = environment.keep.iter().map(glob).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        Ok(Self {
            globs: globs.map_err(|error| Error::usage(format!("`keep` is not valid: {error}")))?,
            copies: environment.copy.iter().map(|path| plain(path).into()).collect(),
            absent: HashSet::new(),
            installed: HashSet::new(),
        })
    }

    pub(super) fn set_absent(&mut self, copies: &[&str]) {
        self.absent = copies.iter().map(|path| plain(path).into()).collect();
    }

    pub(super) fn set_installed<'a>(&mut self, roots: impl Iterator<Item = &'a String>) {
        self.installed = roots.map(|root| root.as_str().into()).collect();
    }

    pub fn is_copy(&self, path: &[u8]) -> bool {
        self.copies.contains(path.as_bstr())
    }

    /// Whether `path` is a `copy` file that the user has.
    pub(super) fn is_given(&self, path: &[u8]) -> bool {
        self.is_copy(path) && !self.absent.contains(path.as_bstr())
    }

    /// Whether `path`, or a directory above it, is kept.
    pub fn covers(&self, path: &[u8]) -> bool {
        let path = path.strip_suffix(b"/").unwrap_or(path);
        let mut levels = path.find_iter("/").map(|slash| &path[..slash]).chain([path]);
        self.is_given(path)
            || levels.any(|level| {
                self.installed.contains(level.as_bstr()) || self.globs.is_match_candidate(&Candidate::from_bytes(level))
            })
    }

    /// A pattern names a kept path only if it lies in one itself: `src/**` does not name `src/node_modules`.
    pub fn named_by(&self, scope: &Scope) -> Named {
        let stem = |pattern: &str| pattern.split(['*', '?', '[', '{']).next().unwrap_or_default().to_owned();
        let patterns: Vec<_> = scope.own().filter(|pattern| self.covers(stem(pattern).as_bytes())).cloned().collect();
        let stems = patterns.iter().map(|pattern| stem(pattern)).collect();
        Named { stems, matcher: Scope { patterns, ..Scope::default() }.matcher() }
    }
}

impl Named {
    /// For a directory, which ends in a slash: whether it may hold a named file.
    pub fn includes(&self, path: &[u8]) -> bool {
        if path.ends_with(b"/") {
            self.stems.iter().any(|stem| stem.as_bytes().starts_with(path) || path.starts_with(stem.as_bytes()))
        } else {
            self.matcher.owns(&path.to_str_lossy())
        }
    }
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./").trim_end_matches('/')
}
