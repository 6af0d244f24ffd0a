//! Decides which changed files go into a snapshot, and stages them. Slots and manual worktrees find
//! their changes in different ways, and both then apply the rules here.

use std::collections::HashSet;
use std::iter::repeat;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::secrets::Secrets;
use crate::error::Result;
use crate::git::Staged;
use crate::id::{ObjectId, Rev};
use crate::plan::scope::{self, Scope};
use crate::project::is_tool_byproduct;
use crate::slots::{KeptPaths, disk};

#[derive(Clone, Copy, PartialEq)]
pub enum PathChange {
    Added,
    Modified,
    Deleted,
}

/// The changes that were found in a worktree, before the rules of a snapshot are applied to them.
#[derive(Default)]
pub struct FoundChanges {
    pub paths: Vec<(BString, PathChange)>,
    /// New files to take even if the rules would pass them over. They are still searched for
    /// secrets.
    pub forced: Vec<BString>,
    /// Findings about changes that no commit can hold, such as a nested repository.
    pub flaws: Vec<String>,
}

/// Which changes a snapshot takes.
pub struct SnapshotRules<'a> {
    /// The parent of the snapshot's commit.
    pub base: &'a Rev,
    /// Caches and litter are passed over unless this scope names them.
    pub scope: Option<&'a Scope>,
    /// With a filter, only the changes that pass it are taken, and a commit is made only if there
    /// are some.
    pub filter: Option<ChangeFilter<'a>>,
    /// For an agent's finished work: the paths that it has asked for. A lockfile that is neither
    /// among them nor in the scope is then passed over.
    pub requested: Option<Vec<String>>,
}

type ChangeFilter<'a> = &'a dyn Fn(&str, PathChange) -> bool;

/// What was staged for a snapshot.
pub struct Selection {
    pub tree: ObjectId,
    /// The paths whose changes are in `tree`.
    pub paths: HashSet<BString>,
    /// Findings about the changes that were left out, with secrets masked.
    pub flaws: Vec<String>,
}

impl<'a> SnapshotRules<'a> {
    pub fn all(base: &'a Rev, scope: &'a Scope) -> Self {
        Self {
            base,
            scope: Some(scope),
            filter: None,
            requested: None,
        }
    }

    pub fn filtered(base: &'a Rev, scope: Option<&'a Scope>, filter: ChangeFilter<'a>) -> Self {
        Self {
            base,
            scope,
            filter: Some(filter),
            requested: None,
        }
    }

    /// Whether the scope names exactly this path.
    pub fn names(&self, path: &BString) -> bool {
        self.scope
            .is_some_and(|scope| scope.names_exactly(&path.to_str_lossy()))
    }

    pub fn takes(&self, keep: &KeptPaths, path: &BString, change: PathChange) -> bool {
        let name = path.to_str_lossy();
        !keep.is_copy(path)
            && (change == PathChange::Deleted || !is_tool_byproduct(&name) || self.names(path))
            && self.filter.is_none_or(|filter| filter(&name, change))
    }

    /// Tells the lockfiles that a tool has only rewritten as it ran: the task neither owns them nor
    /// has changed a manifest that they belong to.
    fn stray_locks(&self, changes: &[(BString, PathChange)]) -> impl Fn(&BString) -> bool + use<> {
        let mut paths: Vec<_> = changes.iter().map(|(path, _)| path.to_string()).collect();
        let rules = self
            .scope
            .zip(self.requested.clone())
            .filter(|_| paths.iter().any(|it| scope::is_lockfile(it)));
        paths.retain(|path| scope::is_manifest(path));
        let owned = rules.map(|(scope, requested)| {
            Scope {
                shared: [&scope.shared[..], &requested].concat(),
                ..scope.with_lockfiles_of(&paths)
            }
            .matcher()
        });
        move |path| {
            let path = path.to_str_lossy();
            scope::is_lockfile(&path) && owned.as_ref().is_some_and(|it| !it.owns(&path))
        }
    }

    /// Selects among the changes that were `found` in the worktree `dir`, and calls `stage` with
    /// the paths to add and the paths to remove. A file that holds a secret or that git refuses is
    /// left out, with a finding.
    pub fn select(
        &self,
        found: FoundChanges,
        dir: &Path,
        keep: &KeptPaths,
        secrets: &Secrets,
        stage: impl FnOnce(&[BString], &[BString]) -> Result<Staged>,
    ) -> Result<Selection> {
        let mut flaws = found.flaws;
        let mut present = Vec::new();
        let mut gone = Vec::new();
        let is_stray_lock = self.stray_locks(&found.paths);
        let taken = found
            .paths
            .into_iter()
            .filter(|(path, change)| self.takes(keep, path, *change) && !is_stray_lock(path));
        for (path, change) in taken.chain(found.forced.into_iter().zip(repeat(PathChange::Added))) {
            if change == PathChange::Deleted {
                gone.push(path);
            } else if is_storable(&disk::join(dir, &path)) {
                match secrets.key_in_file(dir, &path) {
                    Some(key) => flaws.push(secrets.leak_finding(&path.to_str_lossy(), key)),
                    None => present.push(path),
                }
            }
        }
        let Staged { tree, refused } = stage(&present, &gone)?;
        present.retain(|path| !refused.contains_key(path));
        flaws.extend(refused.iter().map(|(path, why)| {
            format!(
                "Git refuses to stage `{path}`, so its change was left out. Write it as git \
                 requires: {why}"
            )
        }));

        Ok(Selection {
            tree,
            paths: present.into_iter().chain(gone).collect(),
            flaws: flaws.iter().map(|flaw| secrets.mask(flaw)).collect(),
        })
    }
}

/// Git cannot store a socket or a pipe.
fn is_storable(file: &Path) -> bool {
    file.symlink_metadata()
        .is_ok_and(|it| it.is_file() || it.is_symlink() || it.is_dir())
}
