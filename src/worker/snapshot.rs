//! From the files that a program left to a commit: which of them count, and what is wrong with them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::errand::Step;
use super::secrets::Secrets;
use crate::error::Result;
use crate::git::{Ignore, Staged};
use crate::id::{ObjectId, Rev};
use crate::plan::scope::Scope;
use crate::project::{Tree, is_litter};
use crate::run::job::Work;
use crate::slots::{Changes, Keep, disk};

const WORKTREE_GONE: &str =
    "The worktree itself was deleted, and the work with it. Change files inside it, and leave the directory in place.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    Added,
    Modified,
    Deleted,
}

/// What a snapshot is to take, as a child of `base`.
pub(super) struct Wanted<'a> {
    base: &'a Rev,
    /// It may name kept paths and litter, which are otherwise passed over.
    scope: Option<&'a Scope>,
    /// With a filter, there is a commit only if something passed it.
    filter: Option<Filter<'a>>,
}

type Filter<'a> = &'a dyn Fn(&str, Change) -> bool;

impl<'a> Wanted<'a> {
    pub fn all(base: &'a Rev, scope: &'a Scope) -> Self {
        Self { base, scope: Some(scope), filter: None }
    }

    pub fn some(base: &'a Rev, scope: Option<&'a Scope>, filter: Filter<'a>) -> Self {
        Self { base, scope, filter: Some(filter) }
    }

    pub fn takes(&self, keep: &Keep, path: &BString, change: Change) -> bool {
        let name = path.to_str_lossy();
        let is_named = || self.scope.is_some_and(|scope| scope.names(&name));
        !keep.is_copy(path)
            && (change == Change::Deleted || !is_litter(&name) || is_named())
            && self.filter.is_none_or(|filter| filter(&name, change))
    }
}

#[derive(Default)]
pub(super) struct Snapshot {
    pub work: Option<Work>,
    pub flaws: Vec<String>,
    /// What a person should know, and another attempt need not mend.
    pub concerns: Vec<String>,
    /// The tracked files whose changes were not taken.
    pub restored: Vec<String>,
}

/// The paths to stage.
#[derive(Default)]
pub(super) struct Selection {
    pub present: Vec<BString>,
    pub gone: Vec<BString>,
    pub flaws: Vec<String>,
    concerns: Vec<String>,
}

impl Step<'_> {
    /// Commits what is `wanted` of the changes in the slot, and wipes the rest.
    pub fn snapshot(&mut self, wanted: &Wanted<'_>) -> Result<Snapshot> {
        let Some(changes) = self.checkout.survey(wanted.scope)? else {
            self.checkout.abandon()?;
            return Ok(Snapshot { flaws: vec![WORKTREE_GONE.to_owned()], ..Snapshot::default() });
        };
        self.checkout.attach(self.head())?;
        let mut selection = self.select(&changes, wanted)?;
        selection.drop_leaks(self.shell.dir, &self.shell.secrets);
        let staged = self.checkout.stage(&selection.present, &selection.gone, self.job.environment.setup_timeout)?;
        let tree = selection.accept(staged, &self.shell.secrets);
        let Selection { present, gone, flaws, concerns } = selection;
        let is_new = wanted.filter.is_none() || tree != *self.checkout.tree();
        let work = is_new.then(|| self.repo.work(wanted.base, &tree, &self.job.keep_as)).transpose()?;
        let staged: HashSet<BString> = present.into_iter().chain(gone).collect();
        if wanted.filter.is_some() {
            self.checkout.adopt_dependencies(&changes.spared);
        }
        self.checkout.settle(&changes, &staged, tree)?;
        for flaw in &flaws {
            self.shell.note(flaw);
        }
        let is_restored =
            |path: &&BString| !path.ends_with(b"/") && !staged.contains(*path) && !self.checkout.keep().is_copy(path);
        let restored =
            changes.modified.iter().chain(&changes.deleted).filter(is_restored).map(ToString::to_string).collect();
        Ok(Snapshot { work, flaws, concerns, restored })
    }

    /// Leaves out the new files that git ignores, but for one that the scope names and only this machine's rules hide.
    /// Gives a concern for each rule that cost the task a declared file, unless it is the repository's own.
    fn drop_ignored(&self, added: &mut Vec<BString>, wanted: &Wanted<'_>) -> Result<Vec<String>> {
        let is_named = |path: &BString| wanted.scope.is_some_and(|scope| scope.names(&path.to_str_lossy()));
        let mut ignored = self.checkout.index().ignored(added)?;
        ignored.retain(|path, rule| rule.is_in_tree() || !is_named(path));
        added.retain(|path| !ignored.contains_key(path));
        let declared = wanted.scope.filter(|scope| !ignored.is_empty() && scope.own().next().is_some());
        let Some(owned) = declared.map(Scope::matcher) else { return Ok(Vec::new()) };
        let base = self.repo.files(wanted.base)?;
        let mut lost = BTreeMap::new();
        for (path, rule) in &ignored {
            let is_old = || base.read(&rule.source).is_some_and(|rules| rule.is_among(&rules));
            let is_news =
                if rule.is_in_tree() { is_named(path) && !is_old() } else { owned.owns(&path.to_str_lossy()) };
            if is_news {
                lost.entry(rule).or_insert(path);
            }
        }
        let concern = |(Ignore { source, pattern }, path): (&Ignore, _)| {
            let concern =
                format!("`{path}` is not in the commit, nor any other new file that `{pattern}` in {source} ignores.");
            self.shell.secrets.mask(&concern).into_owned()
        };
        Ok(lost.into_iter().map(concern).collect())
    }

    fn select(&mut self, changes: &Changes, wanted: &Wanted<'_>) -> Result<Selection> {
        let mut selection = Selection::default();
        let keep = self.checkout.keep().clone();
        let mut added: Vec<BString> = changes.added.iter().filter(|path| !path.ends_with(b"/")).cloned().collect();
        added.retain(|path| wanted.takes(&keep, path, Change::Added));
        selection.concerns = self.drop_ignored(&mut added, wanted)?;
        let added = added.iter().map(|path| (path, Change::Added));
        let modified = changes.modified.iter().map(|path| (path, Change::Modified));
        let deleted = changes.deleted.iter().map(|path| (path, Change::Deleted));
        let mut changed_submodules = BTreeSet::new();
        for (path, change) in added.chain(modified).chain(deleted) {
            if let Some(submodule) = self.checkout.submodule_at(path)? {
                let name = BString::from(submodule.trim_end_with(|c| c == '/'));
                if changes.deleted.binary_search_by(|it| it.as_bytes().cmp(submodule)).is_err() {
                    changed_submodules.insert(name);
                } else if path == submodule && wanted.takes(&keep, &name, change) {
                    selection.gone.push(name);
                }
            } else if let Some(dir) = path.strip_suffix(b"/.git") {
                selection.flaws.push(format!(
                    "`{}` was made a git repository of its own. Its files were taken without its `.git`; do not run `git init` or `git clone` in the worktree.",
                    dir.as_bstr()
                ));
            } else if !path.ends_with(b"/") && (change == Change::Added || wanted.takes(&keep, path, change)) {
                selection.add(self.shell.dir, path, change);
            }
        }
        selection.flaws.extend(changed_submodules.iter().map(|name| {
            format!("Files in the submodule `{name}` were changed. It is another repository, so those changes were left out.")
        }));
        Ok(selection)
    }
}

impl Selection {
    pub fn add(&mut self, dir: &Path, path: &BString, change: Change) {
        // Git cannot store a socket or a pipe.
        let is_storable =
            || disk::join(dir, path).symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink() || it.is_dir());
        if change == Change::Deleted {
            self.gone.push(path.clone());
        } else if is_storable() {
            self.present.push(path.clone());
        }
    }

    /// Leaves out each file that holds a secret.
    pub fn drop_leaks(&mut self, dir: &Path, secrets: &Secrets) {
        self.present.retain(|path| {
            let key = secrets.key_in(dir, path);
            self.flaws.extend(key.map(|key| leak(secrets, &path.to_str_lossy(), key)));
            key.is_none()
        });
    }

    /// Leaves out the files that git refused, and gives the tree of the others.
    pub fn accept(&mut self, staged: Staged, secrets: &Secrets) -> ObjectId {
        self.present.retain(|path| !staged.refused.contains_key(path));
        self.flaws.extend(staged.refused.iter().map(|(path, why)| {
            format!("Git refuses to stage `{path}`, so its change was left out. Write it as git requires: {why}")
        }));
        self.flaws.iter_mut().for_each(|flaw| *flaw = secrets.mask(flaw).into_owned());
        staged.tree
    }
}

/// The finding about a file that was left out for the secret under `key`.
pub(super) fn leak(secrets: &Secrets, path: &str, key: &str) -> String {
    let which = if key.is_empty() { String::new() } else { format!(" (`{key}`)") };
    let finding =
        format!("`{path}` held a secret value{which}, so its change was left out. Read the value at run time instead.");
    secrets.mask(&finding).into_owned()
}
