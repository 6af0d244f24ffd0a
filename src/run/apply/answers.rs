//! What the user's answers do to the facts. `question.rs` says which effect each answer has.

#![deny(clippy::wildcard_enum_match_arm)]

use std::sync::Arc;

use crate::agent::Proposal;
use crate::config::Approvable;
use crate::run::attempt::{HookGate, ScopeGate};
use crate::run::proposals::ProposalStage;
use crate::run::question::Effect;
use crate::run::task::Transition;
use crate::run::{
    Choice, Purpose, Response, RunState, SELF_REVIEW, TaskState, UsedAnswer, UserNote,
};

impl RunState {
    pub(super) fn answered(&mut self, response: &Response) {
        let Some(open) = self
            .questions
            .iter()
            .position(|question| question.id == response.question)
        else {
            return;
        };
        let question = self.questions.remove(open);
        let task = self.task_index(&question.task);
        let mut answers = question.answers().into_iter();
        let effect = answers.find_map(|(choice, it)| (choice == response.choice).then_some(it));
        let note = response.text.clone().map(|text| UserNote {
            question: question.kind.agents_question().map(str::to_owned),
            text,
            is_private: response.is_private,
        });
        // A note on a proposal is for the proposer alone.
        if let Some(note) =
            note.filter(|_| !matches!(effect, Some(Effect::Propose | Effect::DeclineProposal)))
        {
            self.add_note(task, note);
        }
        if let Some(task) = task {
            self.tasks[task].note_answer(response, self.steps.len());
        }
        if let Some(choice) = response.choice.filter(|_| response.in_advance) {
            self.used_answers.push(UsedAnswer {
                task: question.subject().cloned(),
                kind: question.kind.name(),
                choice,
            });
        }
        if let Some(effect) = effect {
            self.take_effect(effect, task, response.text.as_deref());
        }
    }

    fn take_effect(&mut self, effect: Effect, index: Option<usize>, text: Option<&str>) {
        let has_text = text.is_some();
        // If the plan has lost the question's task, the changes to that task go to a value that is
        // dropped.
        let mut absent = TaskState::default();
        let task = index.map_or(&mut absent, |index| &mut self.tasks[index]);
        match effect {
            Effect::Approve => self.approve(),
            Effect::Skip => self.skip(index),
            Effect::Requeue => task.advance(Transition::Requeue),
            // Any answer about a task lifts the plan's mark.
            Effect::RunAnyway => {}
            Effect::RunWithoutDependency(_) => task.exceptions.without_dependency = true,
            Effect::AcknowledgeTampering { skip } => {
                self.tampered = None;
                self.skip(index.filter(|_| skip));
            }
            Effect::ForgetLostWorkers if index.is_none() => self.lost_workers.clear(),
            Effect::ForgetLostWorkers => task.retries.lost_workers.clear(),
            Effect::Resume => {
                task.is_stopped = false;
                task.has_unread_note |= has_text;
            }
            Effect::GrantRevision => {
                task.retries.retry_granted = true;
                task.set_accepted(false);
            }
            Effect::AcceptWork => {
                task.set_accepted(true);
                task.update_gates(|it| it.checks.run = None);
            }
            Effect::InsistOnCheck => {
                task.insist();
                // A user who says nothing to the agent has mended the check itself, so the check
                // runs first.
                task.update_gates(|it| it.checks.run = it.checks.run.take().filter(|_| has_text));
            }
            Effect::WaiveChecks(failed) => {
                task.exceptions
                    .waived_checks
                    .extend(failed.iter().map(|result| result.check.clone()));
                task.update_gates(|it| it.checks.run = None);
            }
            Effect::GrantPaths(paths) => task.exceptions.granted_paths.extend_from_slice(paths),
            Effect::DenyPaths(paths) => {
                task.exceptions.denied_paths.extend_from_slice(paths);
                task.update_gates(|it| it.scope = ScopeGate::Unchecked);
            }
            Effect::ReviewAgain => task.update_gates(|it| it.reviews.failures.clear()),
            Effect::InsistOnRevision => task.insist(),
            Effect::AcceptWithoutReview | Effect::AcceptPlanFlaw => {
                task.update_gates(|it| it.reviews.waived = true)
            }
            Effect::RerunHooks if has_text => task.insist(),
            Effect::RerunHooks => task.update_gates(|it| it.hooks = HookGate::NotRun),
            Effect::WaiveRefusingHook => self.is_refusing_hook_waived = true,
            Effect::Propose => self.proposals.decline(text, true),
            Effect::DeclineProposal => self.proposals.decline(text, false),
            Effect::AdoptProposal(proposal) => self.adopt(proposal),
            Effect::AcceptUntested => self.proposals.is_untested_accepted = true,
            Effect::RecheckStart | Effect::RecheckEnd => self.tip_checked = false,
            Effect::AcceptRedStart(failed) => self
                .red_at_start
                .extend(failed.iter().map(|it| it.check.clone())),
            Effect::RecheckParent => self.recheck_red_parents(&[]),
            Effect::AcceptRedParent(failed) => self.recheck_red_parents(failed),
            Effect::AcceptRedEnd => self.red_end_accepted = true,
            Effect::WaitForCapacity => self.capacity_waits = Some(0),
            Effect::SelfReview => self.go_on_without_reviewers(),
            Effect::Push => {
                if let Some(shortage) = &mut self.shortage {
                    shortage.push = true;
                }
            }
            Effect::ClearConcerns => self.landed_with_concerns.clear(),
            Effect::ConfirmStep => self.unconfirmed = None,
        }
    }

    /// The user's yes to a proposal approves its commands for the run, and nothing else.
    fn adopt(&mut self, proposal: &Proposal) {
        self.proposals.stage = ProposalStage::NotWanted;
        self.proposals.adopted = Some(proposal.clone());
        if let Some(approved) = &mut self.approved {
            Arc::make_mut(approved)
                .commands
                .extend(Approvable::all_in(proposal));
        }
        // A check that passed may not pass after another `setup`.
        self.results.clear();
        self.red.clear();
        self.tests = Default::default();
        self.tip_checked = false;
    }

    fn skip(&mut self, index: Option<usize>) {
        let Some(index) = index else { return };
        // To skip a task that was reopened leaves the task as git has it.
        if let Some(landing) = self.tasks[index].settle(Transition::Skip).earlier_landing {
            self.landings
                .insert(self.spec.tasks[index].id.clone(), landing);
        }
    }

    fn go_on_without_reviewers(&mut self) {
        for task in self.tasks.iter_mut().filter(|task| task.awaiting_capacity) {
            task.update_gates(|it| it.reviews.self_reviewed = it.checks.run.is_some());
        }
        if self
            .steps
            .last()
            .is_some_and(|step| step.purpose == Purpose::FinalReview)
        {
            self.final_review = Some(vec![format!(
                "{SELF_REVIEW} no model gave the final review"
            )]);
        }
        self.end_shortage();
    }
}

impl TaskState {
    /// Records what holds for every answer about the task, whatever its effect is.
    fn note_answer(&mut self, response: &Response, ticket: usize) {
        self.was_answered = true;
        // Other candidates may have been checked while the question waited, so this one goes behind
        // them.
        self.update_gates(|it| it.queue.ticket = it.queue.ticket.map(|_| ticket));
        if response.choice == Some(Choice::Retry) {
            self.retries.revisions = 0;
            self.feedback.had_denials = false;
        }
    }

    fn set_accepted(&mut self, accepted: bool) {
        if let Some(submission) = self.submission_mut() {
            submission.accepted = accepted;
        }
    }

    fn insist(&mut self) {
        self.retries.retry_granted = true;
        self.update_gates(|it| it.insisted = true);
    }
}
