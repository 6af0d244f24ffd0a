//! What `tell` and `stop` ask of one task, and which steps have to end for that.

use super::{QuestionKind, RunState, Steering, SteeringRequest, TaskState};
use crate::error::{Error, Result};
use crate::id::StepId;

impl RunState {
    pub fn has_taken(&self, request: &SteeringRequest) -> bool {
        self.steering_ids.contains(&request.id)
    }

    pub(super) fn steered(&mut self, request: &SteeringRequest) {
        let is_new = self.steering_ids.insert(request.id.clone());
        let Some(index) = self.index_of(&request.task).filter(|_| is_new) else {
            return;
        };
        let is_open = !self.is_settled(index);
        match &request.steering {
            Steering::Tell(note) => {
                self.add_note(Some(index), note.clone());
                self.tasks[index].has_unread_note = is_open;
            }
            Steering::Stop => {
                let task = &mut self.tasks[index];
                task.is_stopped = is_open && task.manual.is_none();
            }
        }
    }

    /// Refuses to steer a task for which nothing more will be done.
    pub fn ensure_steerable(&self, task: usize) -> Result<()> {
        let id = &self.task_spec(task).id;
        if !self.is_settled(task) {
            return Ok(());
        }
        let how = match self.is_done(task) {
            true => "is done",
            false => "was skipped or reverted",
        };
        Err(Error::usage(format!("task {id} {how}")).hint(format!(
            "`git sdd redo {id} -m NOTE` runs it again, once the run has ended."
        )))
    }

    /// Whether a stopped task's step has ended, and the user has been asked what becomes of it.
    pub fn is_asked_about_stop(&self, task: usize) -> bool {
        self.question_for(task)
            .is_some_and(|it| it.kind == QuestionKind::Stopped)
    }

    /// The running steps whose tasks the user has stopped, or has told something that their work
    /// does not know of.
    pub fn steps_to_end(&self) -> impl Iterator<Item = StepId> {
        let is_steered =
            |task: usize| self.tasks[task].is_stopped || self.tasks[task].is_outdated();
        self.running_steps()
            .filter(move |step| self.task_index(&step.task).is_some_and(is_steered))
            .map(|step| step.id)
    }
}

impl TaskState {
    /// Whether an agent's attempt began before the user's latest note.
    pub(super) fn is_outdated(&self) -> bool {
        self.has_unread_note && self.current_attempt().is_some() && self.manual.is_none()
    }
}
