//! What each option of a question leads to, in the user's words.

use super::composer::Composer;
use crate::run::{CheckResult, Dependency, Effect, Purpose, name_tasks};
use crate::view::words::{self, local_time};

/// Whether an agent is briefed again, so that a note from the user would reach it. The compiler
/// does not ask for a new [`Effect`] here, and one that is not listed takes no note.
pub fn takes_note(effect: Effect) -> bool {
    use Effect::*;
    matches!(
        effect,
        Requeue
            | RunAnyway
            | Resume
            | GrantRevision
            | InsistOnCheck
            | InsistOnRevision
            | DenyPaths(_)
            | RerunHooks
            | Propose
    )
}

impl Composer<'_> {
    pub fn outcome(&self, effect: Effect) -> String {
        let reviser = self.reviser();
        let text = match effect {
            Effect::Approve if self.state.any_attempt => {
                "The run goes on, with the plan as it is now."
            }
            Effect::Approve => {
                "The tasks start. You are asked again only if the plan or a command changes."
            }
            Effect::Skip | Effect::AcknowledgeTampering { skip: true } => &self.on_skip(),
            Effect::Requeue => {
                &format!("{reviser} goes on from the work so far, with any note of yours.")
            }
            Effect::RunAnyway => "It runs, with any note of yours.",
            Effect::RunWithoutDependency(task) => {
                &format!("It runs anyway, without the work of task {task}.")
            }
            Effect::AcknowledgeTampering { skip: false } => {
                "The step runs again, with the hooks and the configuration as they are then."
            }
            Effect::ForgetLostWorkers => "The step runs again. No revision is used.",
            Effect::Resume => {
                "It goes on where it was, with any note of yours. No revision is used."
            }
            Effect::GrantRevision => {
                &format!("{reviser} goes on from the last attempt, with new revisions.")
            }
            Effect::AcceptWork => {
                "What the last attempt changed within its scope lands, faults and all, as a \
                 concern."
            }
            Effect::InsistOnCheck => {
                "The check runs again, and if it fails the task is revised. With a note, it is \
                 revised at once."
            }
            Effect::WaiveChecks(_) => {
                "The task goes on without this check, and lands as a concern."
            }
            Effect::GrantPaths(_) => {
                "The task keeps these changes, and lands with the paths named as a concern."
            }
            Effect::DenyPaths(_) => {
                "The paths are put back, and the task is revised to do without them."
            }
            Effect::ReviewAgain => "The reviewer is asked again. The work stays as it is.",
            Effect::InsistOnRevision => {
                &format!("{reviser} mends the flaw, although the plan says otherwise.")
            }
            Effect::AcceptWithoutReview => "The task lands without that review, as a concern.",
            Effect::AcceptPlanFlaw => {
                "The task lands as the plan has it, with the flaw as a concern."
            }
            Effect::RerunHooks => "The hooks run again. With a note, the task is revised instead.",
            Effect::WaiveRefusingHook => {
                "While the hook refuses in this way, tasks land without its consent, each as a concern."
            }
            Effect::Propose => "A model reads CI and the README, and proposes commands to approve.",
            Effect::AdoptProposal(_) => {
                "They run once, to see that they work, and are then remembered for this repository."
            }
            Effect::DeclineProposal => "None of them runs, and the earlier question comes back.",
            Effect::AcceptUntested => {
                "The tasks start, and only their own checks and the reviews can stop them."
            }
            Effect::RecheckStart => "The check runs again.",
            Effect::RecheckEnd => "The check runs again on the run's branch.",
            Effect::RecheckParent => "The checks run again.",
            Effect::AcceptRedStart(failed) => &format!("The tasks start. {}", given_up(failed)),
            Effect::AcceptRedParent(failed) => &format!("The tasks go on. {}", given_up(failed)),
            Effect::AcceptRedEnd => {
                "The run ends with the check failing. `merge` and `pr` then need --force."
            }
            Effect::WaitForCapacity => &self.on_wait(),
            Effect::SelfReview => &self.on_self_review(),
            Effect::Push => &self.on_push(),
            Effect::ClearConcerns => "The run goes on, and the count starts again.",
            Effect::ConfirmStep => match self.state.ready().first() {
                Some(next) => &format!(
                    "Task {} starts.",
                    self.named(&self.state.task_spec(*next).id)
                ),
                None => "The run goes on.",
            },
        };
        text.to_owned()
    }

    fn on_skip(&self) -> String {
        let names_this_task =
            |need: &Dependency| need.stated && Some(&need.task) == self.question.task.as_ref();
        let dependents = words::ids(self.state, |task| {
            self.state.task_spec(task).needs.iter().any(names_this_task)
        });
        match dependents[..] {
            [] => "The run goes on without this task.".to_owned(),
            _ => format!(
                "The run goes on without this task, and asks before {}.",
                name_tasks(dependents)
            ),
        }
    }

    fn on_wait(&self) -> String {
        match self
            .state
            .shortage
            .as_ref()
            .and_then(|shortage| shortage.resets_at)
        {
            Some(reset) => format!(
                "The run goes on when the limit resets, at {}.",
                local_time(reset)
            ),
            None => "The run tries again after a pause, which grows with each try up to an hour."
                .to_owned(),
        }
    }

    fn on_self_review(&self) -> String {
        let state = self.state;
        let unreviewed = words::ids(state, |task| {
            state.tasks[task].awaiting_capacity && state.tasks[task].suite().is_some()
        });
        match unreviewed[..] {
            [] if state
                .steps
                .last()
                .is_some_and(|step| step.purpose == Purpose::FinalReview) =>
            {
                "The run ends without its final review, and says so.".to_owned()
            }
            [] => "No work waits for a review, so the agent is only tried again now.".to_owned(),
            _ => format!(
                "The checks stand in for the missing verdicts on {}, marked as given by no model.",
                name_tasks(unreviewed)
            ),
        }
    }

    fn on_push(&self) -> String {
        let missing = words::ids(self.state, |task| !self.state.is_done(task));
        let without = if missing.is_empty() {
            String::new()
        } else {
            format!(", without {}", name_tasks(missing))
        };
        format!(
            "{} is pushed as it is{without}, for CI to judge.",
            self.state.name.branch()
        )
    }
}

/// What it costs to go on although these checks fail.
fn given_up(failed: &[CheckResult]) -> &'static str {
    if failed.iter().all(|it| it.tests.is_some() && !it.is_partial) {
        "The tests that fail now catch nothing until they pass. The others still have to."
    } else {
        "While such a command fails, it catches little or nothing, and each task lands as a \
         concern."
    }
}
