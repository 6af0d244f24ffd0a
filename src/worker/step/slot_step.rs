//! The state of a step in its slot, and the operations that several kinds of job share.

use crate::error::Result;
use crate::git::{GitSettings, HeadTarget, Repo};
use crate::id::ObjectId;
use crate::process::Supervisor;
use crate::run::job::{Environment, Job, Outcome};
use crate::slots::{CopiedFiles, Slot, SlotCheckout, link_neighbours};
use crate::worker::guard::{HookSnapshot, RepoGuard};
use crate::worker::shell::StepShell;
use crate::worker::{EarlyExit, secret_sources};

/// A step that is in progress in a slot.
pub struct SlotStep<'a> {
    pub repo: &'a Repo,
    pub job: &'a Job,
    pub slot: &'a Slot,
    pub checkout: SlotCheckout<'a>,
    pub shell: StepShell<'a>,
    /// Git's settings as of the start of the step, or of its latest `setup`.
    pub settings: GitSettings,
    pub copies: CopiedFiles,
    hooks: HookSnapshot,
}

/// How far a step trusts the dependencies that it finds installed.
#[derive(Clone, Copy, PartialEq)]
pub enum DependencyTrust {
    Trusted,
    /// Installed files that have changed are deleted, and `setup` runs again.
    Verified,
}

impl<'a> SlotStep<'a> {
    pub fn open(
        repo: &'a Repo,
        job: &'a Job,
        slot: &'a Slot,
        environment: &'a Environment,
        supervisor: &'a Supervisor,
    ) -> Result<Self> {
        let (hooks, settings) = HookSnapshot::begin(repo, supervisor.token())?;
        let copies = CopiedFiles::read(&repo.location().top, &environment.copy)?;
        let secrets = secret_sources::for_job(repo.location(), &copies, job)?;
        let shell = StepShell::new(
            repo,
            environment,
            slot.path(),
            &slot.caches(),
            secrets,
            supervisor,
        )?
        .with_variables(slot.variables(&repo.location().top));
        link_neighbours(&repo.location().top, slot.path(), &environment.neighbours)?;
        let checkout = SlotCheckout::open(repo, slot, environment)?;
        Ok(Self {
            repo,
            job,
            slot,
            checkout,
            shell,
            settings,
            copies,
            hooks,
        })
    }

    pub fn head(&self) -> HeadTarget<'a> {
        HeadTarget {
            branch: self.job.branch.as_deref(),
            commit: &self.job.at.commit,
        }
    }

    /// Makes the slot hold the job's commit and the `copy` files.
    pub fn prepare(&mut self) -> Result<()> {
        self.prepare_at(&self.job.at.tree, self.head())
    }

    pub fn prepare_at(&mut self, tree: &ObjectId, head: HeadTarget<'_>) -> Result<()> {
        self.checkout.prepare(tree, head, &self.settings)?;
        self.copies.write_to(self.shell.dir)
    }

    /// Calls `run`, which starts other programs, under a [`RepoGuard`]. Tampering that the guard
    /// finds outranks the result of `run`.
    pub fn guarded<T>(
        &self,
        run: impl FnOnce(&Self) -> Result<T, EarlyExit>,
    ) -> Result<T, EarlyExit> {
        let supervisor = self.shell.supervisor;
        let guard = RepoGuard::begin(
            self.repo,
            supervisor.token(),
            &self.hooks,
            &self.settings,
            &self.checkout.worktree,
            self.job,
        )?;

        let done = run(self);
        let changes = guard.end(self.repo, Some(supervisor))?;
        self.halt_if_tampered(changes).and(done)
    }

    pub fn halt_if_hooks_changed(&self) -> Result<(), EarlyExit> {
        self.halt_if_tampered(self.hooks.changes(
            self.repo,
            Some(&self.settings),
            Some(self.shell.supervisor),
        )?)
    }

    fn halt_if_tampered(&self, changes: Vec<String>) -> Result<(), EarlyExit> {
        if changes.is_empty() {
            return Ok(());
        }
        Err(EarlyExit::Tampered(
            changes
                .iter()
                .map(|change| self.shell.secrets.mask(change))
                .collect(),
        ))
    }

    /// Returns `outcome`, unless the worktree was deleted during the step. The result of a check or
    /// hook that had no files means nothing, so the step then counts as lost and is tried again.
    pub fn unless_deleted(&self, outcome: Outcome) -> Outcome {
        if self.checkout.is_abandoned() {
            return Outcome::Lost(format!(
                "its worktree {} was deleted while it ran",
                self.shell.dir.display()
            ));
        }
        outcome
    }
}
