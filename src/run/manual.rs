//! Tasks that a person does: which one they get, and where their attempt stands.

use super::gates::{Gates, Next};
use super::{Implementer, QuestionKind, REVIEWERS, Rules, RunState, Step};
use crate::agent::{Report, Role, Status};
use crate::run::job::{Outcome, Work};

impl RunState {
    /// The tasks that a person has.
    pub fn out(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|task| self.tasks[*task].manual.is_some())
    }

    /// The task that is out already; else one that the run has stopped for; else the first that is ready.
    pub fn to_hand_out(&self) -> Option<usize> {
        let ready = self.ready();
        let is_in_the_way = |task: &&usize| self.question_for(**task).is_some_and(|open| open.kind.stops_the_run());
        self.out().next().or(ready.iter().find(is_in_the_way).or(ready.first()).copied())
    }

    /// Whether no question has to be answered first. A person needs no capacity and no budget, and by
    /// doing a task settles what was asked about its attempts.
    pub fn may_hand_out(&self, task: usize) -> bool {
        let is_in_the_way = |ask: &QuestionKind, is_its_own: bool| match ask {
            QuestionKind::Capacity | QuestionKind::Budget => false,
            QuestionKind::Orphan { .. } => is_its_own,
            QuestionKind::Tampered { .. } => true,
            _ => !is_its_own && ask.stops_the_run(),
        };
        let id = Some(&self.task_spec(task).id);
        let is_free = !self.questions.iter().any(|open| is_in_the_way(&open.kind, open.task.as_ref() == id));
        self.is_approved
            && (self.tasks[task].manual.is_some() || (is_free && !self.is_held(task) && self.unusable.is_none()))
    }

    /// Whether this is the person's attempt that is in the gates already. A `report` that says nothing
    /// stands for the earlier one.
    pub fn is_submitted(&self, task: usize, work: &Work, flaws: &[String], report: &Report) -> bool {
        let progress = &self.tasks[task];
        let same_files = matches!(self.last_implemented(task).and_then(|step| step.finished.as_ref()),
            Some((_, Outcome::Edited { work: Some(earlier), flaws: found, .. }))
                if (&earlier.base.tree, &earlier.rev.tree, &found[..]) == (&work.base.tree, &work.rev.tree, flaws));
        let same_words = progress.current.report().is_some_and(|earlier| {
            matches!(earlier.status, Status::Done | Status::DoneWithConcerns)
                && (report == earlier || *report == Report::default())
        });
        progress.current.by == Implementer::Person && same_files && same_words
    }

    pub(super) fn last_implemented(&self, task: usize) -> Option<&Step> {
        let mut steps = self.tasks[task].steps.iter().map(|step| self.step(*step));
        steps.rfind(|step| step.hands().is_some())
    }

    /// The verdicts that a person has to give, on an attempt that has passed every other gate.
    pub fn verdicts_due(&self, rules: &Rules, task: usize) -> Vec<Role> {
        let waits = matches!(Gates::new(self, rules, task).next(), Next::Gates(steps) if steps.is_empty());
        REVIEWERS.into_iter().filter(|role| waits && !self.tasks[task].current.reviews.contains_key(role)).collect()
    }
}
