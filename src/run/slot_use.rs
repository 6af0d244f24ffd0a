//! Which tasks hold a slot, and how many slots to warm ahead of need. The controller carries this
//! out.

use super::{Action, QuestionKind, Rules, RunState};

impl RunState {
    /// Whether a task, or with `None` the run itself, keeps its slot while `actions` are taken. A
    /// task that waits for a person, for capacity or for another task gives its slot back.
    pub fn keeps_slot(&self, holder: Option<usize>, actions: &[Action]) -> bool {
        let needs_slot = |action: &Action| match action {
            Action::Start(task, _) => *task == holder,
            Action::Land(task) => Some(*task) == holder,
            // `decide` is called again at once, and only that call says who has to wait.
            Action::Decide(..)
            | Action::Ask(_)
            | Action::Answer(_)
            | Action::Withdraw(_)
            | Action::TryLiteral(..) => true,
            Action::Begin | Action::Push | Action::Wait(_) | Action::End(_) => false,
        };
        let is_between_gates = |index: usize| {
            let task = &self.tasks[index];

            task.submission().is_some()
                && !task.is_reviewed()
                && !task.awaiting_capacity
                && self.question_for(index).is_none()
        };
        actions.iter().any(needs_slot)
            || self.running_for(holder).next().is_some()
            || holder.is_some_and(is_between_gates)
    }

    /// Whether the task's slot and branch are removed, because the task is rejected or skipped.
    pub fn is_discarded(&self, task: usize) -> bool {
        let is_rejected = self
            .question_for(task)
            .is_some_and(|it| matches!(it.kind, QuestionKind::Revisions { .. }));
        is_rejected || self.tasks[task].is_skipped()
    }

    /// The task that will start next, and how many slots should be warm by then.
    pub fn slots_to_warm(&self, rules: &Rules) -> Option<(usize, usize)> {
        let next: Vec<_> = self
            .up_next()
            .into_iter()
            .filter(|task| rules.wants(*task))
            .collect();
        Some((
            *next.first()?,
            rules.jobs.min(next.len() + usize::from(rules.lookahead)),
        ))
    }
}
