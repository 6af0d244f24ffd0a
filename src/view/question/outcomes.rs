//! What each option of a question leads to.

use super::composer::Composer;
use super::kinds::{KindText, OnRetry};
use crate::run::{Choice, Dependency, Purpose};
use crate::view::words::{self, local_time};

impl Composer<'_> {
    /// What choosing `choice` leads to. The outcomes of `retry`, `accept` and `continue` depend on the kind of
    /// question, so they come from `kind`, and are `None` for a kind that does not have the option.
    pub fn outcome(&self, kind: &KindText, choice: Choice) -> Option<String> {
        Some(match choice {
            Choice::Retry => match &kind.on_retry {
                OnRetry::NotOffered => return None,
                OnRetry::Plain(outcome) | OnRetry::WithNote(outcome) => outcome.clone(),
            },
            Choice::Accept => kind.on_accept?.into(),
            Choice::Continue => kind.on_continue.clone()?,
            Choice::Approve => "The tasks start. You are asked again only if the plan or a command changes.".into(),
            Choice::Skip => self.on_skip(),
            Choice::Waive => "The task goes on without this check, and lands as a concern.".into(),
            Choice::Grant => "The task keeps these changes, and lands with the paths named as a concern.".into(),
            Choice::Deny => "The paths are put back, and the task is revised to do without them.".into(),
            Choice::Wait => self.on_wait(),
            Choice::SelfReview => self.on_self_review(),
            Choice::Push => self.on_push(),
        })
    }

    fn on_skip(&self) -> String {
        let names_this_task = |need: &Dependency| need.stated && Some(&need.task) == self.question.task.as_ref();
        match &words::ids(self.state, |task| self.state.task_spec(task).needs.iter().any(names_this_task))[..] {
            [] => "The run goes on without this task.".to_owned(),
            dependents => format!("The run goes on without this task, and asks before {}.", words::tasks(dependents)),
        }
    }

    fn on_wait(&self) -> String {
        match self.state.shortage.as_ref().and_then(|shortage| shortage.resets_at) {
            Some(reset) => format!("The run goes on when the limit resets, at {}.", local_time(reset)),
            None => "The run tries again after a pause, which grows with each try up to an hour.".to_owned(),
        }
    }

    fn on_self_review(&self) -> String {
        let state = self.state;
        let unreviewed = words::ids(state, |task| {
            state.tasks[task].awaiting_capacity && state.tasks[task].current.checked.is_some()
        });
        match &unreviewed[..] {
            [] if state.steps.last().is_some_and(|step| step.purpose == Purpose::FinalReview) => {
                "The run ends without its final review, and says so.".to_owned()
            }
            [] => "No work waits for a review, so the agent is only tried again now.".to_owned(),
            ids => format!(
                "The checks stand in for the missing verdicts on {}, marked as given by no model.",
                words::tasks(ids)
            ),
        }
    }

    fn on_push(&self) -> String {
        let missing = words::ids(self.state, |task| !self.state.is_done(task));
        let without = if missing.is_empty() { String::new() } else { format!(", without {}", words::tasks(&missing)) };
        format!("{} is pushed as it is{without}, for CI to judge.", self.state.name.branch())
    }
}
