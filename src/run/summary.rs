//! What a run's facts add up to: the statuses that users see, which tasks are ready, and what has
//! been spent.

use std::collections::BTreeSet;

use super::merge_queue::Waits;
use super::{RunEnd, RunState, RunStatus, TaskStatus};
use crate::agent::Usage;
use crate::plan::Mark;

impl RunState {
    /// `live` says whether a controller has the run.
    pub fn status(&self, live: bool) -> RunStatus {
        let all_settled = self.unsettled().next().is_none();
        let green = self.turned_red().is_empty() || self.red_end_accepted;
        match &self.ending {
            _ if live && (self.questions.is_empty() || !self.running.is_empty()) => {
                RunStatus::Running
            }
            None | Some(RunEnd::Interrupted { .. })
                if !live && (self.questions.is_empty() || !self.running.is_empty()) =>
            {
                RunStatus::Interrupted
            }
            _ if !self.questions.is_empty() => RunStatus::Waiting,
            _ if all_settled && green => RunStatus::Done,
            _ => RunStatus::Paused,
        }
    }

    pub fn task_status(&self, task: usize, live: bool) -> TaskStatus {
        let progress = &self.tasks[task];
        match (
            self.checkpoint(task),
            self.question_for(task).map(|question| &question.kind),
        ) {
            (Some((_, checkpoint)), _) if checkpoint.with_concerns => TaskStatus::DoneWithConcerns,
            _ if self.is_reverted(task) => TaskStatus::Reverted,
            _ if self.is_done(task) => TaskStatus::Done,
            _ if progress.is_skipped() || self.mark(task) == Mark::Skipped => TaskStatus::Skipped,
            (_, Some(kind)) => kind.task_status(),
            _ if self.is_held(task) => TaskStatus::Blocked,
            _ if (progress.is_active() && live) || progress.manual.is_some() => TaskStatus::Running,
            _ => TaskStatus::Pending,
        }
    }

    /// The unsettled tasks that have to land before this one can start.
    pub fn waits_for(&self, task: usize) -> Vec<usize> {
        self.waits_among(task, None)
    }

    /// The same, when the user asks for the tasks that are `named`.
    pub fn waits_among(&self, task: usize, named: Option<&BTreeSet<usize>>) -> Vec<usize> {
        let mut open: Vec<_> = Waits::new(self).with_named(named).of(task).collect();
        open.sort_unstable();
        open.dedup();
        open
    }

    /// The tasks that could start now, those already under way first.
    pub fn ready(&self) -> Vec<usize> {
        let waits = Waits::new(self);
        let ready = self
            .by_rank
            .iter()
            .copied()
            .filter(|task| !waits.settled[*task] && waits.of(*task).next().is_none());
        let mut ready: Vec<_> = ready.collect();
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
        let fresh = (0..self.tasks.len())
            .filter(|task| !waits.settled[*task] && !self.tasks[*task].is_active());
        fresh
            .filter(|task| waits.of(*task).all(|need| self.tasks[need].is_active()))
            .collect()
    }

    pub fn task_usage(&self, task: usize) -> Usage {
        total(
            self.tasks[task]
                .steps
                .iter()
                .filter_map(|step| self.step(*step).reply())
                .map(|reply| reply.usage),
        )
    }

    /// What was spent on attempts that were redone because their predecessor changed.
    pub fn wasted(&self) -> Usage {
        total(
            self.steps
                .iter()
                .filter(|step| step.wasted)
                .filter_map(|step| step.reply())
                .map(|reply| reply.usage),
        )
    }
}

fn total(usages: impl Iterator<Item = Usage>) -> Usage {
    usages.fold(Usage::default(), |mut total, usage| {
        total += usage;
        total
    })
}
