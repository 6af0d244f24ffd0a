//! The step in which an editor changes the files, and the rescue of an earlier editor's work that
//! was never committed.

use super::slot_step::{DependencyTrust, SlotStep};
use super::snapshot::Snapshot;
use crate::agent::{Reply, ReplyBody, Usage};
use crate::error::{Doing, Result};
use crate::id::{Digest, Rev};
use crate::plan::scope::Scope;
use crate::run::job::{Editor, Job, Outcome};
use crate::slots::{SlotCheckout, UnsavedWork};
use crate::worker::selection::SnapshotRules;
use crate::worker::{EarlyExit, agent};

impl SlotStep<'_> {
    /// Runs the editor and snapshots its work. The work is also saved if the step is stopped
    /// midway.
    pub fn edit(
        &mut self,
        editor: &Editor,
        base: &Rev,
        scope: &Scope,
    ) -> Result<Outcome, EarlyExit> {
        self.set_up_ignoring_failures(DependencyTrust::Trusted)?;

        let editing = UnsavedWork {
            base: base.clone(),
            keep_as: self.job.keep_as.clone(),
            scope: scope.clone(),
            environment: self.job.environment.clone(),
            finished: None,
        };
        self.checkout.before_program(Some(editing.clone()))?;
        let reply = match editor {
            Editor::Agent(call) => {
                self.guarded(|step| agent::call(&step.shell, call, step.job.timeout))
            }
            Editor::Literal { text, files } => Ok(agent::literal::apply(&self.shell, text, files)),
        };
        let reply = match reply {
            Err(EarlyExit::Stopped) => {
                self.snapshot(&SnapshotRules::all(base, scope))?;
                return Err(EarlyExit::Stopped);
            }
            reply => reply?,
        };
        // If git cannot store the files, the reply is saved with the slot so that `resume_edit` can
        // use it.
        let outcome = self.snapshot_edit(reply.clone(), base, scope);
        if outcome.is_err() && self.checkout.unsaved().is_some() {
            self.checkout.record_unsaved(UnsavedWork {
                finished: Some((self.request_digest()?, reply)),
                ..editing
            })?;
        }
        Ok(outcome?)
    }

    /// A digest of the editor's request and of the files that it starts from.
    fn request_digest(&self) -> Result<Digest> {
        let encoded =
            serde_json::to_vec(&(&self.job.at, &self.job.kind)).doing(|| "encode a step")?;
        Ok(Digest::of([encoded]))
    }

    /// If an editor already finished this very job in the slot, but its files could not be stored,
    /// stores them now. That avoids paying for the call twice.
    pub fn resume_edit(&mut self) -> Result<Option<Outcome>> {
        let Some(UnsavedWork {
            base,
            scope,
            finished: Some((request, reply)),
            ..
        }) = self.checkout.unsaved().cloned()
        else {
            return Ok(None);
        };
        if request != self.request_digest()? {
            return Ok(None);
        }
        // The call's usage was already counted, from the earlier step's transcript.
        self.snapshot_edit(
            Reply {
                usage: Usage::default(),
                ..reply
            },
            &base,
            &scope,
        )
        .map(Some)
    }

    fn snapshot_edit(&mut self, reply: Reply, base: &Rev, scope: &Scope) -> Result<Outcome> {
        let requested = match &reply.body {
            ReplyBody::Report(report) => report
                .extra_files
                .iter()
                .map(|it| it.pattern.clone())
                .collect(),
            _ => Vec::new(),
        };
        let rules = SnapshotRules {
            requested: Some(requested),
            ..SnapshotRules::all(base, scope)
        };
        let Snapshot {
            work,
            flaws,
            concerns,
            ..
        } = self.snapshot(&rules)?;
        Ok(Outcome::Edited {
            reply: reply.with_concerns(concerns),
            work,
            flaws,
        })
    }

    /// Saves the work that an earlier editor left in the slot, before the slot is reused. Work is
    /// left when a worker is killed or finds tampering.
    pub fn salvage(&mut self) -> Result<()> {
        let Some(UnsavedWork {
            base,
            mut keep_as,
            scope,
            environment,
            ..
        }) = self.checkout.unsaved().cloned()
        else {
            return Ok(());
        };
        if self.repo.resolve(&keep_as)?.is_some() {
            keep_as += "-salvaged";
        }
        // The task's branch may be in use elsewhere by now.
        let job = Job {
            branch: None,
            keep_as,
            ..self.job.clone()
        };
        let earlier = SlotStep::open(
            self.repo,
            &job,
            self.slot,
            &environment,
            self.shell.supervisor,
        );
        let saved =
            earlier.and_then(|mut earlier| earlier.snapshot(&SnapshotRules::all(&base, &scope)));
        let result = match saved {
            Ok(_) => format!("is kept as {}.", job.keep_as),
            Err(error) => format!("could not be kept: {error}"),
        };
        self.shell
            .note(&format!("The unfinished work of an earlier step {result}"));
        self.checkout = SlotCheckout::open(self.repo, self.slot, &self.job.environment)?;
        Ok(())
    }
}
