//! Turns the files that a program left in a slot into a commit, and reports what was wrong with
//! them.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;

use bstr::{BString, ByteSlice};

use super::slot_step::SlotStep;
use crate::error::Result;
use crate::git::IgnoreRule;
use crate::plan::Tree;
use crate::plan::scope::Scope;
use crate::run::job::Work;
use crate::slots::FileChanges;
use crate::worker::selection::{FoundChanges, PathChange, Selection, SnapshotRules};

const WORKTREE_GONE: &str = "The worktree itself was deleted, and the work with it. Change files \
                             inside it, and leave the directory in place.";

#[derive(Default)]
pub struct Snapshot {
    pub work: Option<Work>,
    /// Findings that the next attempt has to mend.
    pub flaws: Vec<String>,
    /// What a person should know about, but another attempt need not mend.
    pub concerns: Vec<String>,
    /// The tracked files whose changes were not taken.
    pub restored: Vec<String>,
}

impl SlotStep<'_> {
    /// Commits the changes in the slot that `rules` take, and wipes the rest.
    pub fn snapshot(&mut self, rules: &SnapshotRules<'_>) -> Result<Snapshot> {
        let Some(changes) = self.checkout.scan_changes(rules.scope)? else {
            self.checkout.abandon()?;
            return Ok(Snapshot {
                flaws: vec![WORKTREE_GONE.to_owned()],
                ..Snapshot::default()
            });
        };
        self.checkout.attach(self.head())?;
        let keep = self.checkout.keep().clone();
        let mut added = changes.added.clone();
        added.retain(|path| !path.ends_with(b"/") && rules.takes(&keep, path, PathChange::Added));
        let concerns = self.drop_ignored(&mut added, rules)?;
        let found = self.sort_out_repositories(&added, &changes)?;
        let stage = |present: &_, gone: &_| {
            self.checkout
                .stage(present, gone, self.job.environment.setup_timeout)
        };
        let Selection {
            tree,
            paths: staged,
            flaws,
        } = rules.select(found, self.shell.dir, &keep, &self.shell.secrets, stage)?;
        let is_new = rules.filter.is_none() || tree != *self.checkout.tree();
        let work = is_new
            .then(|| self.repo.commit_work(rules.base, &tree, &self.job.keep_as))
            .transpose()?;
        if rules.filter.is_some() {
            self.checkout.record_dependencies(&changes.spared);
        }
        self.checkout.reset_unstaged(&changes, &staged, tree)?;
        for flaw in &flaws {
            self.shell.note(flaw);
        }
        let is_restored = |path: &&BString| {
            !path.ends_with(b"/") && !staged.contains(*path) && !keep.is_copy(path)
        };
        let restored = changes
            .modified
            .iter()
            .chain(&changes.deleted)
            .filter(is_restored)
            .map(ToString::to_string)
            .collect();
        Ok(Snapshot {
            work,
            flaws,
            concerns,
            restored,
        })
    }

    /// Removes from `added` the files that git ignores. A file stays if the scope names it and only
    /// this machine's ignore rules hide it.
    ///
    /// Returns a concern for each ignore rule that kept one of the task's files out of the commit,
    /// unless the base commit already had that rule.
    fn drop_ignored(
        &self,
        added: &mut Vec<BString>,
        rules: &SnapshotRules<'_>,
    ) -> Result<Vec<String>> {
        let mut ignored = self.checkout.index.ignored(added)?;
        ignored.retain(|path, rule| rule.is_in_tree() || !rules.names(path));
        added.retain(|path| !ignored.contains_key(path));
        let declared = rules
            .scope
            .filter(|scope| !ignored.is_empty() && scope.own_patterns().next().is_some());
        let Some(owned) = declared.map(Scope::matcher) else {
            return Ok(Vec::new());
        };
        let base = self.repo.tree_files(rules.base)?;
        let mut first_lost_by_rule = BTreeMap::new();
        for (path, rule) in &ignored {
            let is_in_base = || {
                base.read(&rule.source)
                    .is_some_and(|ignore_file| rule.is_listed_in(&ignore_file))
            };
            let is_concern = if rule.is_in_tree() {
                rules.names(path) && !is_in_base()
            } else {
                owned.owns(&path.to_str_lossy())
            };
            if is_concern {
                first_lost_by_rule.entry(rule).or_insert(path);
            }
        }
        let concern = |(IgnoreRule { source, pattern }, path): (&IgnoreRule, _)| {
            self.shell.secrets.mask(&format!(
                "`{path}` is not in the commit, nor any other new file that `{pattern}` in \
                 {source} ignores."
            ))
        };
        Ok(first_lost_by_rule.into_iter().map(concern).collect())
    }

    /// Lists the changes to files. A change inside a submodule, or a new `.git`, becomes a finding
    /// instead.
    fn sort_out_repositories(
        &mut self,
        added: &[BString],
        changes: &FileChanges,
    ) -> Result<FoundChanges> {
        let mut found = FoundChanges::default();
        let lists = [
            (added, PathChange::Added),
            (&changes.modified, PathChange::Modified),
            (&changes.deleted, PathChange::Deleted),
        ];
        let mut changed_submodules = BTreeSet::new();
        for (path, change) in lists
            .into_iter()
            .flat_map(|(paths, change)| paths.iter().zip(repeat(change)))
        {
            if let Some(submodule) = self.checkout.submodule_at(path)? {
                let name = BString::from(submodule.trim_end_with(|c| c == '/'));
                if changes.deleted.binary_search(&submodule.into()).is_err() {
                    changed_submodules.insert(name);
                } else if path == submodule {
                    found.paths.push((name, change));
                }
            } else if let Some(dir) = path.strip_suffix(b"/.git") {
                found.flaws.push(format!(
                    "`{}` was made a git repository of its own. Its files were taken without its \
                     `.git`; do not run `git init` or `git clone` in the worktree.",
                    dir.as_bstr()
                ));
            } else if !path.ends_with(b"/") {
                found.paths.push((path.clone(), change));
            }
        }
        found.flaws.extend(changed_submodules.iter().map(|name| {
            format!(
                "Files in the submodule `{name}` were changed. It is another repository, so those \
                 changes were left out."
            )
        }));
        Ok(found)
    }
}
