//! The rules for tasks that a person does with `next` and `submit`: which task they get, and which
//! verdicts they give.

use super::gates::{self, Next};
use super::job::{Outcome, Work};
use super::question::Blocks;
use super::{Implementer, Question, REVIEWERS, Rules, RunState, Step};
use crate::agent::{Report, Role};

impl RunState {
    /// The tasks that a person has.
    pub fn manual_tasks(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|task| self.tasks[*task].manual.is_some())
    }

    /// The task for a person to do. Unless they have named one, it is the task that they have
    /// already, or else one that the run has stopped for, or else the first that is ready.
    pub fn next_manual_task(&self, rules: &Rules) -> Option<usize> {
        if let Some(named) = &rules.only {
            return named.iter().copied().find(|task| !self.is_settled(*task));
        }
        let ready = self.ready();
        let stops_the_run = |task: &&usize| {
            self.question_for(**task)
                .is_some_and(|open| open.kind.stops_the_run())
        };
        self.manual_tasks()
            .next()
            .or(ready.iter().find(stops_the_run).or(ready.first()).copied())
    }

    /// Whether a person may start the task without answering a question first.
    pub fn may_start_manually(&self, task: usize) -> bool {
        let is_in_the_way = |open: &Question| {
            let is_about_task = open.task.as_ref() == Some(&self.task_spec(task).id);
            match open.kind.blocks() {
                Blocks::Task | Blocks::Agents => false,
                Blocks::TaskEvenManually => is_about_task,
                Blocks::Run => !is_about_task,
                Blocks::Everything => true,
            }
        };
        let is_free = !self.questions.iter().any(is_in_the_way)
            && !self.is_held(task)
            && self.unusable.is_none();
        self.is_approved && (self.tasks[task].manual.is_some() || is_free)
    }

    /// Whether the person has submitted these very files already, and that attempt is still in the
    /// gates. An empty `report` stands for the earlier one.
    pub fn is_submitted(
        &self,
        task: usize,
        work: &Work,
        flaws: &[String],
        report: &Report,
    ) -> bool {
        let Some(submission) = self.tasks[task].submission() else {
            return false;
        };
        let same_files = match self
            .last_implemented(task)
            .and_then(|step| step.finished.as_ref())
        {
            Some((
                _,
                Outcome::Edited {
                    work: Some(earlier),
                    flaws: found,
                    ..
                },
            )) => {
                earlier.base.tree == work.base.tree
                    && earlier.rev.tree == work.rev.tree
                    && found == flaws
            }
            _ => false,
        };
        let same_words = submission.report().is_some_and(|earlier| {
            earlier.is_done() && (report == earlier || *report == Report::default())
        });
        submission.attempt.by == Implementer::Person && same_files && same_words
    }

    pub(super) fn last_implemented(&self, task: usize) -> Option<&Step> {
        self.steps_of(task)
            .rfind(|step| step.implementer().is_some())
    }

    /// The verdicts that a person has to give. None is due until the attempt has passed every other
    /// gate.
    pub fn verdicts_due(&self, rules: &Rules, task: usize) -> Vec<Role> {
        let waits =
            matches!(gates::next(self, rules, task), Next::Queue(steps) if steps.is_empty());
        let candidate = self.tasks[task].candidate().filter(|_| waits);
        REVIEWERS
            .into_iter()
            .filter(|role| candidate.is_some_and(|it| !it.reviews.verdicts.contains_key(role)))
            .collect()
    }
}
