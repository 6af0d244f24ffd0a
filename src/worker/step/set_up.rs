//! Runs, in a step's slot, the `setup` commands that are due and those that update lockfiles.

use super::slot_step::{DependencyTrust, SlotStep};
use crate::plan::scope;
use crate::project::{Setup, SetupRole};
use crate::run::job::{Take, Work};
use crate::run::{CheckEnd, CheckResult};
use crate::worker::selection::{PathChange, SnapshotRules};
use crate::worker::{EarlyExit, setup};

impl SlotStep<'_> {
    /// Runs the `setup` commands that are due and returns those of the project that failed, or
    /// `None` if none was due. Their changes to tracked files are not undone.
    pub fn set_up(
        &mut self,
        commands: &[Setup],
        trust: DependencyTrust,
    ) -> Result<Option<Vec<CheckResult>>, EarlyExit> {
        let tree = self.checkout.tree().clone();
        let due = self
            .checkout
            .setups_due(commands, trust == DependencyTrust::Verified)?;
        if due.commands.is_empty() {
            return Ok(None);
        }
        let mut failures = Vec::new();
        for group in due
            .commands
            .chunk_by(|a, b| a.role == b.role && a.inputs.is_none() == b.inputs.is_none())
        {
            let role = group[0].role;
            let results = self.run_setups(group)?;
            let ended = group.iter().zip(&results);
            let succeeded: Vec<_> = ended
                .filter(|(_, it)| !it.end.is_failure())
                .map(|(it, _)| *it)
                .collect();
            self.checkout
                .record_installed(group, &succeeded, due.is_refresh, self.head())?;
            match role {
                SetupRole::Project => {
                    failures.extend(results.into_iter().filter(|it| it.end.is_failure()))
                }
                // What git would commit has to come from the commit, or the checks would pass on
                // files that do not land.
                SetupRole::Install | SetupRole::Generate => self.prepare_at(&tree, self.head())?,
            }
        }
        Ok(Some(failures))
    }

    /// Like [`Self::set_up`], but only notes a failure in the transcript, and then restores the
    /// commit's files.
    pub fn set_up_ignoring_failures(&mut self, trust: DependencyTrust) -> Result<(), EarlyExit> {
        if let Some(failures) = self.set_up(&self.job.environment.setup, trust)? {
            for failure in failures {
                self.shell.note(&format!(
                    "The setup command `{}` failed. Going on without it.",
                    failure.check
                ));
            }
            self.prepare()?;
        }
        Ok(())
    }

    /// Runs the commands that bring lockfiles up to date. Gives the new snapshot if a lockfile
    /// lagged, and the commands that failed.
    pub fn update_locks(
        &mut self,
        commands: &[String],
        take: &Take,
    ) -> Result<(Option<Work>, Vec<CheckResult>), EarlyExit> {
        let results = self.run_locks(commands)?;
        let is_taken =
            |path: &str, change| change == PathChange::Modified && scope::is_lockfile(path);
        let snapshot = self.snapshot(&SnapshotRules::filtered(&take.base, None, &is_taken))?;
        Ok((snapshot.work, results))
    }

    /// Gives the commands that failed.
    pub fn run_locks(&mut self, commands: &[String]) -> Result<Vec<CheckResult>, EarlyExit> {
        let setups: Vec<_> = commands
            .iter()
            .map(|it| Setup::new(it.clone(), None))
            .collect();
        let mut results = self.run_setups(&Vec::from_iter(&setups))?;
        // A program that is missing is not the task's fault, and the install will report it.
        results.retain(|it| it.end.is_failure() && it.end != CheckEnd::CouldNotStart);
        Ok(results)
    }

    fn run_setups(&mut self, setups: &[&Setup]) -> Result<Vec<CheckResult>, EarlyExit> {
        // A `copy` file may have been deleted with a directory that was cleared for the commands.
        self.copies.write_to(self.shell.dir)?;
        self.checkout.before_program(None)?;
        let (results, settings) = setup::run(
            self.repo,
            &self.shell,
            setups,
            self.job.environment.setup_timeout,
        )?;
        self.settings = settings;
        // If another step has planted a hook in the meantime, this step must end before it runs
        // that hook.
        self.halt_if_hooks_changed()?;
        Ok(results
            .into_iter()
            .map(|it| self.with_unset_variables(it, ""))
            .collect())
    }
}
