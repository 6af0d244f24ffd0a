//! One step in its slot: get the files ready, let the other program run, and see what it did.

use super::checkout_watch::CheckoutWatch;
use super::confine::Confinement;
use super::secrets::Secrets;
use super::shell::Shell;
use super::snapshot::{Change, Snapshot, Wanted};
use super::tamper::{HookSnapshot, Values};
use super::vigil::RepoGuard;
use super::{Halt, agent, checks, setup, trace};
use crate::agent::{Reply, Usage};
use crate::error::{Doing, Result};
use crate::git::{Head, Repo, Settings, TreeMerge};
use crate::id::{Digest, Rev};
use crate::plan::Check;
use crate::plan::scope::Scope;
use crate::process::Supervisor;
use crate::run::job::{CheckResult, Editor, Environment, Job, JobKind, Outcome, Take};
use crate::slots::{Copies, Editing, Occupancy, Slot, SlotCheckout};

pub(super) struct Step<'a> {
    pub repo: &'a Repo,
    pub job: &'a Job,
    pub slot: &'a Slot,
    pub checkout: SlotCheckout<'a>,
    pub shell: Shell<'a>,
    pub settings: Settings,
    copies: Copies,
    watch: HookSnapshot,
}

/// How far a step trusts the dependencies that it finds installed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dependencies {
    Trusted,
    Verified,
}

pub(super) fn perform(repo: &Repo, job: &Job, slot: &Slot, supervisor: &Supervisor) -> Result<Outcome, Halt> {
    let mut occupancy = Occupancy::enter(slot)?;
    // Only read-only steps let another in, so whoever is there has the same errand.
    let joins = matches!(job.kind, JobKind::Consult(_))
        && !occupancy.is_alone()?
        && *SlotCheckout::open(repo, slot, &job.environment)?.tree() == job.at.tree;
    if !joins {
        occupancy.wait_until_alone()?;
    }
    occupancy.sign_in(supervisor.token())?;
    let watch = CheckoutWatch::begin(repo, job);
    let done = Step::open(repo, job, slot, &job.environment, supervisor).map_err(Halt::from).and_then(|mut step| {
        if supervisor.is_stopping() {
            return Err(Halt::Stopped);
        }
        if !joins {
            if let Some(outcome) = step.resume_edit()? {
                return Ok(outcome);
            }
            step.salvage()?;
            step.prepare()?;
        }
        step.run(&occupancy, joins)
    });
    if let Some(watch) = watch {
        watch.end(done.as_ref().ok());
    }
    if let Err(error) = occupancy.leave(repo.location()) {
        tracing::debug!(%error, "left for the slot's next lease to unregister");
    }
    done
}

impl<'a> Step<'a> {
    fn open(
        repo: &'a Repo,
        job: &'a Job,
        slot: &'a Slot,
        environment: &'a Environment,
        supervisor: &'a Supervisor,
    ) -> Result<Self> {
        let top = &repo.location().top;
        let (watch, settings) = HookSnapshot::begin(repo, supervisor.token())?;
        let copies = Copies::read(top, &environment.copy)?;
        let shell = Shell {
            supervisor,
            dir: slot.path(),
            top,
            environment,
            confinement: Confinement::new(repo, environment, slot.path(), &slot.caches())?,
            secrets: Secrets::of_job(repo.location(), &copies, job)?,
            trace: trace::begin(repo.location(), supervisor.token())?,
        };
        let checkout = SlotCheckout::open(repo, slot, environment)?;
        Ok(Self { repo, job, slot, checkout, shell, settings, copies, watch })
    }

    pub fn head(&self) -> Head<'a> {
        Head { branch: self.job.branch.as_deref(), commit: &self.job.at.commit }
    }

    /// What an editor is asked in this step, and on which files.
    fn request(&self) -> Result<Digest> {
        let asked = serde_json::to_vec(&(&self.job.at, &self.job.kind)).doing(|| "encode a step")?;
        Ok(Digest::of([asked]))
    }

    /// Stores the files of an editor that has done this very step, so that its call is not paid for twice.
    fn resume_edit(&mut self) -> Result<Option<Outcome>> {
        let Some(Editing { base, scope, finished: Some((request, reply)), .. }) = self.checkout.unsaved().cloned()
        else {
            return Ok(None);
        };
        if request != self.request()? {
            return Ok(None);
        }
        // The earlier step's transcript has counted what the call spent.
        self.edited(Reply { usage: Usage::default(), ..reply }, &base, &scope).map(Some)
    }

    fn edited(&mut self, reply: Reply, base: &Rev, scope: &Scope) -> Result<Outcome> {
        let Snapshot { work, flaws, concerns, .. } = self.snapshot(&Wanted::all(base, scope))?;
        Ok(Outcome::Edited { reply: reply.with_concerns(concerns), work, flaws })
    }

    /// Saves the work of an editor whose worker was killed, or found tampering, before the slot is used again.
    fn salvage(&mut self) -> Result<()> {
        let Some(Editing { base, keep_as, scope, environment, .. }) = self.checkout.unsaved().cloned() else {
            return Ok(());
        };
        let is_taken = self.repo.resolve(&keep_as)?.is_some();
        let keep_as = if is_taken { format!("{keep_as}-salvaged") } else { keep_as };
        // The task's branch may be in use elsewhere by now.
        let job = Job { branch: None, keep_as, ..self.job.clone() };
        let earlier = Step::open(self.repo, &job, self.slot, &environment, self.shell.supervisor);
        match earlier.and_then(|mut earlier| earlier.snapshot(&Wanted::all(&base, &scope))) {
            Ok(_) => self.shell.note(&format!("The unfinished work of an earlier step is kept as {}.", job.keep_as)),
            Err(error) => {
                self.shell.note(&format!("The unfinished work of an earlier step could not be kept: {error}"))
            }
        }
        self.checkout = SlotCheckout::open(self.repo, self.slot, &self.job.environment)?;
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        self.checkout.prepare(&self.job.at.tree, self.head(), &self.settings)?;
        self.copies.write_to(self.shell.dir)
    }

    fn run(&mut self, occupancy: &Occupancy, joins: bool) -> Result<Outcome, Halt> {
        match &self.job.kind {
            JobKind::Warm => self.set_up_quietly(Dependencies::Trusted).map(|()| Outcome::Ready),
            JobKind::Consult(call) => {
                if !joins {
                    self.checkout.hand_over(None)?;
                }
                occupancy.share()?;
                // What it writes is wiped by the next step to find itself alone.
                self.watched(|step| agent::call(&step.shell, call, step.job.timeout)).map(Outcome::Consulted)
            }
            JobKind::Edit { editor, base, scope } => self.edit(editor, base, scope),
            JobKind::Check { own, project, take } => self.check(own, project, take.as_ref()),
            JobKind::Hooks { base, message } => self.run_hooks(base, message),
            JobKind::TryMessages(messages) => self.try_messages(messages),
            JobKind::Carry { from, to, onto } => {
                Ok(match self.repo.merge_trees(self.checkout.index(), from, to, onto)? {
                    TreeMerge::Clean(tree) => Outcome::Carried(self.repo.work(onto, &tree, &self.job.keep_as)?),
                    TreeMerge::Conflict(paths) => Outcome::Conflict(paths),
                })
            }
        }
    }

    fn edit(&mut self, editor: &Editor, base: &Rev, scope: &Scope) -> Result<Outcome, Halt> {
        self.set_up_quietly(Dependencies::Trusted)?;
        let Job { keep_as, environment, timeout, .. } = self.job;
        let editing = Editing {
            base: base.clone(),
            keep_as: keep_as.clone(),
            scope: scope.clone(),
            environment: environment.clone(),
            finished: None,
        };
        self.checkout.hand_over(Some(editing.clone()))?;
        let reply = match editor {
            Editor::Agent(call) => self.watched(|step| agent::call(&step.shell, call, *timeout)),
            Editor::Literal { text, files } => Ok(agent::apply_literally(&self.shell, text, files)?),
        };
        let reply = match reply {
            Err(Halt::Stopped) => {
                return self.snapshot(&Wanted::all(base, scope)).map_err(Halt::from).and(Err(Halt::Stopped));
            }
            reply => reply?,
        };
        let outcome = self.edited(reply.clone(), base, scope);
        if outcome.is_err() && self.checkout.unsaved().is_some() {
            self.checkout.leave_unsaved(Editing { finished: Some((self.request()?, reply)), ..editing })?;
        }
        Ok(outcome?)
    }

    fn check(&mut self, own: &[Check], project: &[Check], take: Option<&Take>) -> Result<Outcome, Halt> {
        let mut results = self.set_up(Dependencies::Verified)?.unwrap_or_default();
        self.checkout.hand_over(None)?;
        self.watched(|step| {
            let run = |checks: &[Check]| -> Result<Vec<_>, Halt> {
                checks.iter().map(|check| checks::run(&step.shell, &step.copies, check, step.job.timeout)).collect()
            };
            let own = run(own)?;
            let has_failed = own.iter().any(|result| result.end.is_failure());
            results.extend(own);
            results.extend(run(if has_failed { &[] } else { project })?);
            Ok(())
        })?;
        let matcher = take.map(|take| take.scope.matcher());
        let is_taken = |path: &str, change| match change {
            Change::Added => take.is_some_and(|take| take.scope.names(path)),
            Change::Modified | Change::Deleted => matcher.as_ref().is_some_and(|matcher| matcher.owns(path)),
        };
        let base = take.map_or(&self.job.at, |take| &take.base);
        let Snapshot { work, restored, .. } =
            self.snapshot(&Wanted::some(base, take.map(|take| &take.scope), &is_taken))?;
        Ok(self.unless_deleted(Outcome::Checked { results, work, restored }))
    }

    /// Runs the `setup` commands that are due, if any are, and gives those that failed.
    /// What they change in tracked files is still there afterwards.
    fn set_up(&mut self, dependencies: Dependencies) -> Result<Option<Vec<CheckResult>>, Halt> {
        let Environment { setup, setup_timeout, .. } = &self.job.environment;
        let due = self.checkout.setups_due(setup, dependencies == Dependencies::Verified)?;
        if due.is_empty() {
            return Ok(None);
        }
        // One may have gone with a directory that was cleared for the commands.
        self.copies.write_to(self.shell.dir)?;
        self.checkout.hand_over(None)?;
        let (mut results, settings) = setup::run(self.repo, &self.shell, &due, *setup_timeout)?;
        self.settings = settings;
        // A hook that another step has planted meanwhile must not run in this one.
        let is_stopping = || self.shell.supervisor.is_stopping();
        self.halt_if_any(self.watch.changes(self.repo, Some(&self.settings), Values::Shown, &is_stopping)?)?;
        let succeeded: Vec<_> =
            due.into_iter().zip(&results).filter(|(_, it)| !it.end.is_failure()).map(|(it, _)| it).collect();
        self.checkout.adopt(&succeeded, self.head())?;
        results.retain(|result| result.end.is_failure());
        Ok(Some(results))
    }

    /// As [`Self::set_up`], for a step that goes on whatever comes of it, and from the commit's files.
    pub fn set_up_quietly(&mut self, dependencies: Dependencies) -> Result<(), Halt> {
        if let Some(failures) = self.set_up(dependencies)? {
            for failure in failures {
                self.shell.note(&format!("The setup command `{}` failed. Going on without it.", failure.check));
            }
            self.prepare()?;
        }
        Ok(())
    }

    /// Lets `run` start other programs, then looks after what all worktrees share: branches, the stash, hooks and configuration.
    pub fn watched<T>(&self, run: impl FnOnce(&Self) -> Result<T, Halt>) -> Result<T, Halt> {
        let supervisor = self.shell.supervisor;
        let vigil = RepoGuard::begin(self.repo, &self.watch, &self.settings, self.checkout.worktree(), self.job)?;
        vigil.save(self.repo, supervisor.token())?;
        let done = run(self);
        let changes = vigil.end(self.repo, Values::Shown, &|| supervisor.is_stopping())?;
        self.halt_if_any(changes).and(done)
    }

    fn halt_if_any(&self, changes: Vec<String>) -> Result<(), Halt> {
        if changes.is_empty() {
            return Ok(());
        }
        Err(Halt::Tampered(changes.iter().map(|change| self.shell.secrets.mask(change).into_owned()).collect()))
    }

    /// A check or a hook that lost its files has judged nothing, whatever it said. The step is then tried again.
    pub fn unless_deleted(&self, outcome: Outcome) -> Outcome {
        if self.checkout.was_deleted() {
            return Outcome::Lost(format!("its worktree {} was deleted while it ran", self.shell.dir.display()));
        }
        outcome
    }
}
