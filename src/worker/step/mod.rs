//! Performs one step in one slot: gets the files ready, runs the job's programs, and looks at what
//! they did.

mod check;
mod commit_hooks;
mod edit;
mod set_up;
mod slot_step;
mod snapshot;
mod unset_variables;

pub use commit_hooks::MOST_HOOK_RUNS;

use self::slot_step::{DependencyTrust, SlotStep};
use super::guard::CheckoutMonitor;
use super::{EarlyExit, agent};
use crate::git::{Repo, TreeMerge};
use crate::process::Supervisor;
use crate::run::job::{Job, JobKind, Outcome};
use crate::slots::{Occupancy, Slot, SlotCheckout};

pub fn perform(
    repo: &Repo,
    job: &Job,
    slot: &Slot,
    supervisor: &Supervisor,
) -> Result<Outcome, EarlyExit> {
    let mut occupancy = Occupancy::enter(slot)?;
    // Only a read-only step lets another step into its slot. So if the slot is occupied and has the
    // right files, this read-only step can use them as they are.
    let shares_slot = matches!(job.kind, JobKind::Consult(_))
        && !occupancy.is_alone()?
        && *SlotCheckout::open(repo, slot, &job.environment)?.tree() == job.at.tree;
    if !shares_slot {
        occupancy.wait_until_alone()?;
    }
    occupancy.record_token(supervisor.token())?;
    let monitor = CheckoutMonitor::begin(repo, job);
    let run = || {
        let mut step = SlotStep::open(repo, job, slot, &job.environment, supervisor)?;
        if supervisor.is_stopping() {
            return Err(EarlyExit::Stopped);
        }
        if !shares_slot {
            if let Some(outcome) = step.resume_edit()? {
                return Ok(outcome);
            }
            step.salvage()?;
            step.prepare()?;
        }
        step.run(&occupancy, shares_slot)
    };
    let done = run();
    if let Some(monitor) = monitor {
        monitor.end(done.as_ref().ok());
    }
    if let Err(error) = occupancy.leave(repo.location()) {
        tracing::debug!(%error, "left for the slot's next lease to unregister");
    }
    done
}

impl SlotStep<'_> {
    fn run(&mut self, occupancy: &Occupancy, shares_slot: bool) -> Result<Outcome, EarlyExit> {
        match &self.job.kind {
            JobKind::Warm => self
                .set_up_ignoring_failures(DependencyTrust::Trusted)
                .map(|()| Outcome::Ready),
            JobKind::Consult(call) => {
                if !shares_slot {
                    self.checkout.before_program(None)?;
                }
                occupancy.share()?;
                // If the agent writes any files, the next step that has the slot to itself wipes
                // them.
                self.guarded(|step| agent::call(&step.shell, call, step.job.timeout))
                    .map(Outcome::Consulted)
            }
            JobKind::Edit {
                editor,
                base,
                scope,
            } => self.edit(editor, base, scope),
            JobKind::Check(job) => self.check(job),
            JobKind::Hooks {
                base,
                message,
                from,
            } => self.run_hooks(base, message, from.as_deref()),
            JobKind::TryMessages { messages, from } => self.try_messages(messages, from.as_deref()),
            JobKind::Rebase { from, to, onto } => Ok(
                match self
                    .repo
                    .merge_trees(&self.checkout.index, from, to, onto)?
                {
                    TreeMerge::Clean(tree) => {
                        Outcome::Rebased(self.repo.commit_work(onto, &tree, &self.job.keep_as)?)
                    }
                    TreeMerge::Conflict(paths) => Outcome::Conflict(paths),
                },
            ),
        }
    }
}
