//! What a decision about one task does to that task's facts.

use std::mem::take;

use crate::run::attempt::{HookGate, QueueEntry, Reviewer, ScopeGate, Simplifier};
use crate::run::guidance::USER_SAID;
use crate::run::task::Transition;
use crate::run::{CheckEnd, Decision, Implementer, ManualWorktree, RunState, TaskState, UserNote};

impl RunState {
    pub(super) fn decided(&mut self, index: usize, decision: &Decision) {
        let by_person = self.tasks[index]
            .current_attempt()
            .is_some_and(|it| it.by == Implementer::Person);
        if matches!(decision, Decision::Redo { .. } | Decision::Defer { .. }) && !by_person {
            self.waste_attempt(index);
        }
        let unstartable = self.tasks[index]
            .check_results()
            .iter()
            .filter(|result| result.end == CheckEnd::CouldNotStart)
            .map(|result| result.check.clone())
            .collect();
        let ticket = self.steps.len();
        let task = &mut self.tasks[index];
        match decision {
            Decision::Admitted { extra } => task.update_gates(|it| {
                it.scope = ScopeGate::Admitted {
                    extra: extra.clone(),
                };
                it.queue.ticket.get_or_insert(ticket);
            }),
            Decision::Revise { findings } => {
                task.send_back(findings);
                task.attempt += 1;
                task.retries.revisions += 1;
                task.retries.retry_granted = false;
                task.feedback.unstartable = unstartable;
            }
            Decision::Redo { findings } => task.send_back(findings),
            Decision::Defer { findings } => {
                task.send_back(findings);
                task.retries.deferred = true;
            }
            Decision::Steer => task.send_back(&[]),
            Decision::KeepUnfinished { work } => {
                task.advance(Transition::ReplaceWork(work.clone()));
                task.feedback.is_unfinished = true;
            }
            Decision::Escalate { blocker } => {
                task.feedback
                    .findings
                    .push(format!("An earlier attempt gave up: {blocker}"));
                task.retries.escalated = true;
                task.advance(Transition::Requeue);
            }
            Decision::TakeOver => {
                task.retries.literal_tried = true;
                task.advance(Transition::Restart);
            }
            Decision::Recheck => task.update_gates(|it| {
                it.checks.run = None;
                it.queue = QueueEntry {
                    ticket: Some(ticket),
                    conflict: None,
                };
            }),
            Decision::Unsimplify => task.update_gates(|it| {
                if let Simplifier::OnTrial { original } = take(&mut it.simplifier) {
                    it.replace_work(original);
                }
                it.simplifier = Simplifier::Done;
                it.hooks = HookGate::NotRun;
                it.queue.conflict = None;
            }),
            Decision::Reopen { note } => {
                let old = task.reset(Transition::Settle);
                task.attempt += 1;
                task.reopened = true;
                task.earlier_landing = self
                    .landings
                    .remove(&self.spec.tasks[index].id)
                    .or(old.earlier_landing);
                task.retries.literal_tried = true;
                if let Some(note) = note {
                    let text = note.strip_prefix(USER_SAID).unwrap_or(note).to_owned();
                    self.add_note(
                        Some(index),
                        UserNote {
                            text,
                            ..UserNote::default()
                        },
                    );
                }
            }
            Decision::Manual { worktree, base } => {
                task.manual = worktree.clone().map(|dir| ManualWorktree {
                    dir,
                    base: base.clone(),
                });
                task.awaiting_capacity = false;
                task.is_stopped = false;
                task.advance(Transition::Requeue);
            }
            Decision::SelfReview { role, review } => task.update_gates(|it| {
                it.reviews
                    .verdicts
                    .insert(*role, (review.clone(), Reviewer::Implementer));
            }),
        }
    }

    /// Marks the task's steps as wasted, back to the one that implemented its current attempt.
    fn waste_attempt(&mut self, task: usize) {
        for id in self.tasks[task].steps.iter().rev() {
            let index = self.step_index(*id);
            let step = &mut self.steps[index];
            step.wasted = true;
            if step.implementer().is_some() {
                break;
            }
        }
    }
}

impl TaskState {
    /// Ends the attempt, and keeps from it what the next implementer and the next reviewers are
    /// told.
    fn send_back(&mut self, findings: &[String]) {
        if let Some(candidate) = self.candidate()
            && !candidate.reviews.verdicts.is_empty()
        {
            let found = candidate
                .reviews
                .verdicts
                .iter()
                .map(|(role, (review, _))| (*role, review.findings.clone()));
            self.feedback.reviewed = Some((candidate.work.clone(), found.collect()));
        }
        self.feedback.had_denials = self
            .submission()
            .is_some_and(|it| !it.reply.denials.is_empty());
        self.feedback.findings = findings.to_vec();
        self.advance(Transition::Requeue);
    }
}
