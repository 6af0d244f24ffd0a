//! Decides which `setup` commands a slot still needs, and records the files that they create as
//! installed dependencies.

use bstr::{BString, ByteSlice};

use super::{SlotCheckout, is_dir};
use crate::error::{Error, Result};
use crate::git::HeadTarget;
use crate::project::{Setup, SetupRole, is_tool_byproduct};
use crate::slots::installed::{Installed, is_cache, is_costly};
use crate::slots::state::Condition;
use crate::slots::{FileChanges, disk};

pub struct DueSetups<'s> {
    pub commands: Vec<&'s Setup>,
    /// The slot is installed, and the commands only follow its files. That happens for every task,
    /// so it must leave the caches warm.
    pub is_refresh: bool,
}

impl SlotCheckout<'_> {
    /// Returns the commands in `wanted` that have to run, and deletes unrecorded dependencies that
    /// would be in their way.
    ///
    /// The installed files are verified if `verify` is set or any command is due. If they have
    /// changed, they are deleted, and every command has to run.
    pub fn setups_due<'s>(&mut self, wanted: &'s [Setup], verify: bool) -> Result<DueSetups<'s>> {
        let is_new_tree = self.state.installed.tree != self.state.tree;
        if is_new_tree {
            self.state.installed.done.retain(|it| it.inputs.is_some());
        }
        // A generator overwrites its output, but leaves behind that of a source which is gone.
        let has_stale_output =
            is_new_tree && !self.state.installed.generated.is_empty() && self.has_lost_files()?;
        let due = |installed: &Installed| {
            wanted
                .iter()
                .filter(|it| !installed.done.contains(it))
                .collect::<Vec<_>>()
        };
        // After a command has run, everything present is recorded as installed, so the files are
        // always verified before that.
        let installed = &self.state.installed;
        let altered = if verify || !due(installed).is_empty() {
            installed.altered(self.dir())
        } else {
            Vec::new()
        };
        // Agents run generators too, and that must not cost an install.
        if altered
            .iter()
            .any(|root| !installed.generated.contains(*root))
        {
            let mut roots = std::mem::take(&mut self.state.installed).roots;
            self.state.installed.roots = roots.extract_if(.., |root, _| is_cache(root)).collect();
            self.delete_untracked(roots.into_keys())?;
        } else if !altered.is_empty()
            || has_stale_output
            || due(installed)
                .iter()
                .any(|it| it.role == SetupRole::Generate)
        {
            self.delete_generated()?;
        }
        let due = due(&self.state.installed);
        let installs = |it: &&Setup| it.role == SetupRole::Project && it.inputs.is_some();
        let is_refresh = !self.state.installed.is_new() && !due.iter().any(installs);
        if !due.is_empty() {
            // An agent may have created `node_modules` before any `setup` command existed for it.
            let spared = self.scan_changes(None)?.unwrap_or_default().spared;
            let mut unknown = self.roots(&spared);
            let installed = &self.state.installed;
            unknown.retain(|root| match is_refresh {
                true => installed.is_unrecorded_dependency(root),
                false => !is_cache(root) && !installed.roots.contains_key(root),
            });
            self.delete_untracked(unknown)?;
        }
        // If a command fails to finish, what an earlier run of it installed can no longer be
        // trusted.
        self.state
            .installed
            .done
            .retain(|old| due.iter().all(|new| new.command != old.command));
        Ok(DueSetups {
            commands: due,
            is_refresh,
        })
    }

    /// Records the files that a `group` of commands has made as installed, and those of them in
    /// `succeeded` as done. All of a group have one role, and all or none run for each tree.
    pub fn record_installed(
        &mut self,
        group: &[&Setup],
        succeeded: &[&Setup],
        is_refresh: bool,
        head: HeadTarget<'_>,
    ) -> Result<()> {
        let gone = || {
            Error::failure("a `setup` command deleted its worktree")
                .hint("mend `setup` in the configuration")
        };
        let role = group[0].role;
        let is_for_each_tree = group[0].inputs.is_none();
        let FileChanges {
            mut added,
            spared,
            modified,
            deleted,
            ..
        } = self.scan_changes(None)?.ok_or_else(gone)?;
        self.attach(head)?;
        // Bytecode is not kept, because Python would reuse it for any source file with the same
        // size and modification second.
        added.retain(|path| !path.contains_str("__pycache__/"));
        let ignored = self.index.ignored(&added)?;
        let mut roots = Vec::<BString>::new();
        let mut open_dirs = Vec::new();
        for path in added {
            if roots
                .last()
                .is_some_and(|root| is_dir(root) && path.starts_with(root))
            {
                continue;
            }
            // A task may add files of its own to a directory that git does not ignore.
            match (ignored.contains_key(&path), role) {
                (false, SetupRole::Project) if is_dir(&path) => open_dirs.push(path),
                (false, SetupRole::Install | SetupRole::Generate) => {}
                _ => roots.push(path),
            }
        }
        if is_for_each_tree {
            let rewritten = self
                .state
                .installed
                .altered(self.dir())
                .into_iter()
                .cloned();
            let mut made: Vec<_> = rewritten.chain(self.roots(&roots)).collect();
            made.retain(|root| !is_costly(root) && !self.keep.matches_a_pattern(root.as_bytes()));
            self.state.installed.generated.extend(made);
        }
        let is_installed = |path: &BString| {
            let root = path.to_str_lossy();
            !is_refresh
                || self
                    .state
                    .installed
                    .is_unrecorded_dependency(root.trim_end_matches('/'))
        };
        roots.extend(spared.into_iter().filter(is_installed));
        self.save_condition(Condition::Unknown)?;
        self.refresh_inventory(&open_dirs)?;
        let roots = self.roots(&roots);
        self.state.recorded_at = self.file_system_time()?;
        let installed = &mut self.state.installed;
        installed.record(
            self.slot.path(),
            roots,
            (!is_refresh).then_some(self.state.recorded_at),
        );
        installed.tree = self.state.tree.clone();
        // What a generator does to tracked files is undone before the next run of the checks, so it
        // then has to run again.
        if !is_for_each_tree || modified.is_empty() && deleted.is_empty() {
            installed.done.extend(succeeded.iter().copied().cloned());
        }
        self.keep_installed();
        self.save_condition(Condition::Used)
    }

    /// Records as installed the dependencies that a check or a hook has put among the `kept` paths.
    /// This applies only if no `setup` command has run.
    pub fn record_dependencies(&mut self, kept: &[BString]) {
        self.state
            .installed
            .add_dependencies(self.slot.path(), self.roots(kept));
    }

    /// Converts `paths` to the form in which installed paths are recorded, leaving out the `copy`
    /// files.
    fn roots(&self, paths: &[BString]) -> Vec<String> {
        let paths = paths.iter().filter(|path| !self.keep.is_copied_in(path));
        paths
            .map(|path| path.to_str_lossy().trim_end_matches('/').to_owned())
            .collect()
    }

    /// Whether the tree lacks a file that it had when the generators last ran.
    fn has_lost_files(&mut self) -> Result<bool> {
        let Ok(differing) = self
            .repo
            .differing_paths(&self.state.installed.tree, &self.state.tree)
        else {
            return Ok(true);
        };
        let inventory = self.inventory()?;
        Ok(differing.iter().any(|path| !inventory.contains(path)))
    }

    fn delete_generated(&mut self) -> Result<()> {
        let installed = &mut self.state.installed;
        let mut generated = std::mem::take(&mut installed.generated);
        // An incremental build would trust its notes, and not write the deleted files again.
        generated.extend(
            installed
                .roots
                .keys()
                .filter(|root| is_cache(root) && is_tool_byproduct(root))
                .cloned(),
        );
        installed.roots.retain(|root, _| !generated.contains(root));
        installed.done.retain(|it| it.inputs.is_some());
        self.delete_untracked(generated)
    }

    fn delete_untracked(&mut self, roots: impl IntoIterator<Item = String>) -> Result<()> {
        let dir = self.dir();
        for root in roots {
            let inventory = self.inventory()?;
            // The path may have been committed since it was installed.
            if !inventory.contains(root.as_bytes())
                && !inventory.contains(format!("{root}/").as_bytes())
                && disk::join_inside(dir, root.as_ref()).is_ok()
            {
                self.remove(root.as_bytes())?;
            }
        }
        self.keep_installed();
        Ok(())
    }
}
