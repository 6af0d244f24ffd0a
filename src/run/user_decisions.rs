//! How the user's answers and notes reach the other tasks and the history.

use std::collections::HashSet;

use super::{Checkpoint, Guidance, Landing, RunState, Trailers, UserNote};
use crate::distinct::distinct;

impl RunState {
    /// Records the user's words about a task, or with `None` about the run.
    pub(super) fn add_note(&mut self, task: Option<usize>, note: UserNote) {
        if let Some(decision) = note.as_decision() {
            self.decision_order.push(decision);
            // Work that rests on the task's may have been reviewed already.
            let mut bound = HashSet::<usize>::from_iter(task);
            for &other in &self.by_rank {
                if task.is_none() || self.needs[other].iter().any(|need| bound.contains(need)) {
                    bound.insert(other);
                    self.tasks[other].forget_reviews(self.last_step);
                }
            }
        }
        match task.map(|task| &mut self.tasks[task]) {
            Some(task) => {
                task.guidance.push(Guidance::FromUser(note));
                // `literal` reads only the plan.
                task.retries.literal_tried = true;
            }
            None => self.run_notes.push(note),
        }
    }

    pub fn user_notes(&self, task: usize) -> impl Iterator<Item = &UserNote> {
        self.tasks[task].guidance.iter().filter_map(|it| match it {
            Guidance::FromUser(note) => Some(note),
            Guidance::FromExplorer { .. } => None,
        })
    }

    /// The texts that no reply of the task's agents may bring into the history.
    pub fn private_texts(&self, task: Option<usize>) -> Vec<&str> {
        let own = task.into_iter().flat_map(|task| self.user_notes(task));
        let private = own.chain(&self.run_notes).filter(|note| note.is_private);
        private.map(|note| note.text.as_str()).collect()
    }

    /// What the user has decided about the task. In a clone, only its checkpoint knows that.
    pub fn decisions(&self, task: usize) -> Vec<String> {
        let recorded = self.recorded_decisions(task).iter().cloned();
        let noted = self.user_notes(task).filter_map(UserNote::as_decision);
        distinct(recorded.chain(noted))
    }

    /// Every decision once, with the task that it is about, if any. The oldest comes first, and those
    /// that only a checkpoint knows are older than any in the journal.
    pub fn all_decisions(&self) -> Vec<(Option<usize>, String)> {
        let copies: HashSet<_> = self.decisions_without_a_checkpoint().collect();
        let of_task = |task| {
            self.decisions(task)
                .into_iter()
                .map(move |it| (Some(task), it))
        };
        let of_tasks = self
            .in_order()
            .flat_map(of_task)
            .filter(|(_, it)| !copies.contains(it));
        let of_run = self.run_notes.iter().filter_map(UserNote::as_decision);
        let mut all: Vec<_> = of_run.map(|it| (None, it)).chain(of_tasks).collect();
        all.sort_by_cached_key(|(_, text)| self.decision_order.iter().rposition(|it| it == text));
        all
    }

    /// The decisions about the run and about other tasks, which bind `task` too. A note for a task
    /// that has not begun waits for that task.
    pub fn decisions_binding(&self, task: usize) -> Vec<(Option<usize>, String)> {
        let has_begun =
            |other: usize| !self.tasks[other].steps.is_empty() || self.is_settled(other);
        let mut decisions = self.all_decisions();
        decisions.retain(|(about, _)| about.is_none_or(|other| other != task && has_begun(other)));
        decisions
    }

    /// The decisions for the task's checkpoint: its own, and those that no checkpoint has yet taken in.
    pub(super) fn decisions_to_record(&self, task: usize) -> Vec<String> {
        let is_new = |decision: &String| {
            (0..self.tasks.len()).all(|other| !self.recorded_decisions(other).contains(decision))
        };
        let others = self.decisions_without_a_checkpoint().filter(is_new);
        distinct(self.decisions(task).into_iter().chain(others))
    }

    /// The decisions that are about the run, or about a task that was over without them, as another
    /// task's checkpoint words them.
    fn decisions_without_a_checkpoint(&self) -> impl Iterator<Item = String> {
        let late = move |task: usize| {
            self.user_notes(task)
                .filter_map(UserNote::as_decision)
                .filter(move |it| {
                    self.is_settled(task) && !self.recorded_decisions(task).contains(it)
                })
                .map(move |it| format!("About task {}: {it}", self.task_spec(task).id))
        };
        let of_run = self.run_notes.iter().filter_map(UserNote::as_decision);
        of_run.chain((0..self.tasks.len()).flat_map(late))
    }

    /// The decisions in the task's latest checkpoint, even if the task has been reopened since.
    fn recorded_decisions(&self, task: usize) -> &[String] {
        let landing = self.landings.get(&self.task_spec(task).id);
        let commit = landing
            .or(self.tasks[task].earlier_landing.as_ref())
            .and_then(Landing::checkpoint);
        match commit.map(|commit| &commit.trailers) {
            Some(Trailers::Task(Checkpoint { decisions, .. })) => decisions,
            _ => &[],
        }
    }
}
