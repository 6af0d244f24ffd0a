//! What a run's facts add up to: the statuses that users see, which tasks are ready, and what has
//! been spent.

use super::merge_queue::Waits;
use super::{RunEnd, RunState, RunStatus, Step, TaskStatus};
use crate::agent::Usage;
use crate::plan::Mark;

impl RunState {
    /// `live` says whether a controller has the run.
    pub fn status(&self, live: bool) -> RunStatus {
        let all_settled = self.unsettled().next().is_none();
        let green = !self.is_red_unasked();
        let has_work = self.questions.is_empty() || !self.running.is_empty();
        match &self.ending {
            _ if live && has_work => RunStatus::Running,
            None | Some(RunEnd::Interrupted { .. }) if has_work => RunStatus::Interrupted,
            _ if !self.questions.is_empty() => RunStatus::Waiting,
            _ if all_settled && green => RunStatus::Done,
            _ => RunStatus::Paused,
        }
    }

    pub fn task_status(&self, task: usize, live: bool) -> TaskStatus {
        let facts = &self.tasks[task];
        match (self.checkpoint(task), self.question_for(task)) {
            (Some((_, checkpoint)), _) if checkpoint.with_concerns => TaskStatus::DoneWithConcerns,
            _ if self.is_reverted(task) => TaskStatus::Reverted,
            _ if self.is_done(task) => TaskStatus::Done,
            _ if facts.is_skipped() || self.mark(task) == Mark::Skipped => TaskStatus::Skipped,
            (_, Some(question)) => question.kind.task_status(),
            _ if self.is_held(task) => TaskStatus::Blocked,
            _ if (facts.is_active() && live) || facts.manual.is_some() => TaskStatus::Running,
            _ => TaskStatus::Pending,
        }
    }

    /// The unsettled tasks that have to land before this one can start.
    pub fn waits_for(&self, task: usize) -> Vec<usize> {
        Waits::new(self).sorted(task)
    }

    /// The tasks that could start now, those already under way first.
    pub fn ready(&self) -> Vec<usize> {
        let waits = Waits::new(self);
        let mut ready: Vec<_> = waits
            .unsettled()
            .filter(|task| waits.is_ready(*task))
            .collect();
        ready.sort_by_key(|task| {
            (
                self.tasks[*task].manual.is_some(),
                self.question_for(*task).is_some(),
                !self.tasks[*task].is_active(),
            )
        });
        ready
    }

    /// The tasks that have not begun, and wait for nothing but those that have.
    pub fn up_next(&self) -> Vec<usize> {
        let waits = Waits::new(self);
        (0..self.tasks.len())
            .filter(|task| !waits.settled[*task] && !self.tasks[*task].is_active())
            .filter(|task| waits.of(*task).all(|need| self.tasks[need].is_active()))
            .collect()
    }

    pub fn task_usage(&self, task: usize) -> Usage {
        total_usage(self.steps_of(task))
    }

    /// What was spent on attempts that were redone because their predecessor changed.
    pub fn wasted(&self) -> Usage {
        total_usage(self.steps.iter().filter(|step| step.wasted))
    }
}

fn total_usage<'a>(steps: impl Iterator<Item = &'a Step>) -> Usage {
    let mut total = Usage::default();
    for reply in steps.filter_map(Step::reply) {
        total += reply.usage;
    }
    total
}
