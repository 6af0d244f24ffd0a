//! Takes in what the user does beside a run: answers, notes, requests to stop, and edits of the plan.

use signal_hook::consts::SIGINT;

use super::driver::{Driver, PlanHold};
use crate::controller::Session;
use crate::controller::plan_edits::EditedPlan;
use crate::controller::plan_file::{FileChange, PlanFile};
use crate::error::Result;
use crate::run::RunEnd;

impl Driver<'_> {
    /// Gives true if something has changed, so that `decide` has to run.
    pub(super) fn look_outside(&mut self) -> Result<bool> {
        if self.session.store.files.take_stop_request() {
            self.stop = Some(Ok(RunEnd::Interrupted { signal: SIGINT }));
            self.cancel.cancel();
        }
        if self.stop.is_some() {
            return Ok(false);
        }
        let is_plan_new = self.follow_plan()?;
        let answers = self.session.store.take_user_input()?;
        for entry in &answers {
            self.observer.event(self.session.state(), entry);
        }
        if answers.is_empty() {
            return Ok(is_plan_new);
        }
        // While a question waited, the user may have committed to the run branch, or changed the
        // hooks.
        self.rules.has_hooks = self.session.repo().has_commit_hooks()?;
        self.session.store.follow_head(&self.session.context.repo)?;
        self.reconcile()?;
        self.catch_up().map(|()| true)
    }

    /// Whether the user has steered the task or changed the plan's file, and the run has yet to see that.
    pub(super) fn has_user_stepped_in(&self, task: usize) -> bool {
        let id = &self.session.state().task_spec(task).id;
        self.session
            .plan_file
            .as_ref()
            .is_some_and(PlanFile::has_changed)
            || self
                .session
                .store
                .files
                .requests()
                .iter()
                .any(|it| it.task == *id)
    }

    /// Gives true when a hold has been lifted.
    fn follow_plan(&mut self) -> Result<bool> {
        let was_held = self.plan_hold.is_some();
        let Session {
            plan_file, context, ..
        } = &mut self.session;
        let change = plan_file.as_mut().map(|file| file.look(&context.repo));
        self.plan_hold = match change.transpose()? {
            None | Some(FileChange::None) => self.plan_hold.take(),
            Some(FileChange::Unsettled) => Some(PlanHold::Unsettled),
            Some(FileChange::Elsewhere) => None,
            Some(FileChange::Edited) => match self.session.read_edit() {
                Ok(edit) => edit.map(PlanHold::Edited),
                Err(error) => {
                    let text =
                        format!("The run was held, as an edit left its plan unreadable: {error}");
                    self.record(|store| store.notice(text))?;
                    Some(PlanHold::Unreadable(error))
                }
            },
        };
        match self.plan_hold.take() {
            Some(PlanHold::Edited(edit)) => {
                let outdated = self.session.steps_outdated_by(&edit);
                if outdated.is_empty() {
                    self.take_edit(*edit)?;
                } else {
                    outdated.into_iter().for_each(|step| self.steps.end(step));
                    self.plan_hold = Some(PlanHold::Edited(edit));
                }
            }
            Some(PlanHold::Unreadable(error)) if self.steps.is_empty() => return Err(error),
            hold => self.plan_hold = hold,
        }
        Ok(was_held && self.plan_hold.is_none())
    }

    fn take_edit(&mut self, edit: EditedPlan) -> Result<()> {
        let old = self.session.state().spec.clone();
        let entry = self.session.take_edit(edit)?;
        let state = self.session.state();
        let new_place = |task: usize| state.index_of(&old.tasks[task].id);
        self.slots.renumber(new_place);
        self.rules.only =
            (self.rules.only.take()).map(|only| only.into_iter().filter_map(new_place).collect());
        self.rules.spelled_out.clear();
        self.rules.untested = self.session.untested_files()?;
        self.observer.event(state, &entry);
        Ok(())
    }
}
