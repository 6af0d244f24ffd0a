//! What can no longer be believed once the journal has lost a line.
//!
//! The lost line may have changed an attempt's files, so no gate counts as passed for an unfinished
//! attempt. What stands against the attempt stays, as do its work and the user's answers.

use crate::agent::Severity;
use crate::run::{RunState, Step, TaskState};

impl RunState {
    pub(super) fn repaired(&mut self, last_step: u32) {
        self.skip_steps_to(last_step);
        self.last_step_before_repair = self.last_step;
        self.is_in_doubt = true;
        self.results.clear();
        self.last_checked.clear();
        self.tip_checked = false;
        for submission in self.tasks.iter_mut().filter_map(TaskState::submission_mut) {
            submission.accepted = false;
            let Some(candidate) = &mut submission.candidate else {
                continue;
            };
            candidate.forget_scope_and_checks();
            candidate.hooks.forget_pass();

            let reviews = &mut candidate.reviews;
            reviews.waived = false;
            reviews.self_reviewed = false;
            reviews.verdicts.retain(|_, (review, _)| {
                review
                    .findings
                    .iter()
                    .any(|it| it.severity >= Severity::Major)
            });
        }
    }

    /// Whether the outcome of `step` may be about other files than the current ones, because the
    /// journal was repaired while the step was open. An implementer's outcome includes its files,
    /// so it still counts if it is the task's latest step.
    pub(super) fn is_outdated(&self, step: &Step, task: Option<usize>) -> bool {
        let is_latest = task.is_some_and(|task| self.tasks[task].steps.last() == Some(&step.id));
        step.id.0 <= self.last_step_before_repair && !(is_latest && step.implementer().is_some())
    }
}
