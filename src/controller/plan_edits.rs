//! Brings an edit of the plan into a run that is going.

use super::{Session, progress_file_digests};
use crate::error::Result;
use crate::id::StepId;
use crate::plan::Plan;
use crate::run::{JournalEntry, RunSpec};

/// A version of the plan that differs from the run's.
pub(super) struct EditedPlan {
    plan: Plan,
    spec: RunSpec,
}

impl Session {
    /// `None` if the plan is as the run has it after all.
    pub(super) fn read_edit(&mut self) -> Result<Option<Box<EditedPlan>>> {
        let mut plan = self.target.take_plan(&self.context.repo)?;
        self.keep_task_ids(&mut plan);
        let spec = self.spec_of(&mut plan)?;
        Ok((spec != *self.state().spec).then(|| Box::new(EditedPlan { plan, spec })))
    }

    /// The running steps whose outcomes would not hold for `edit`, and that have to end before it is
    /// taken in. Any check is among them, since the commands may have changed.
    pub(super) fn steps_outdated_by(&self, edit: &EditedPlan) -> Vec<StepId> {
        let state = self.state();
        let is_changed = |task: usize| {
            let old = state.task_spec(task);
            let new = edit.spec.tasks.iter().find(|new| new.id == old.id);
            new.is_none_or(|new| new.hash != old.hash || !new.mark.is_open() && old.mark.is_open())
        };
        let is_outdated = |id: &StepId| {
            let step = state.step(*id);
            step.purpose.runs_checks() || state.task_index(&step.task).is_none_or(is_changed)
        };
        state.running.iter().copied().filter(is_outdated).collect()
    }

    pub(super) fn take_edit(&mut self, edit: EditedPlan) -> Result<JournalEntry> {
        self.plan = edit.plan;
        let entry = self.store.change_spec(edit.spec)?;
        self.store
            .set_progress_file_digests(progress_file_digests(self.repo(), self.state()))?;
        Ok(entry)
    }
}
