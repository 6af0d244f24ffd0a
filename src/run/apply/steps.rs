//! What the start and the outcome of a step add to the facts.

use jiff::Timestamp;

use crate::agent::{Failure, Reply, ReplyBody, Report, Role};
use crate::id::StepId;
use crate::run::attempt::{CheckGate, Conflict, HookGate, Reviewer, Simplifier};
use crate::run::job::Outcome;
use crate::run::task::Transition;
use crate::run::{
    Attempt, Candidate, Guidance, Implementer, Purpose, RunEnd, RunState, Shortage, Step,
};

impl RunState {
    pub(super) fn started(&mut self, mut step: Step) {
        // Only a damaged journal goes back to an earlier id.
        if step.id.0 <= self.last_step {
            return;
        }
        self.last_step = step.id.0;
        if let Some(task) = self.task_index(&step.task) {
            let last_attempt = self.last_implemented(task).map(|earlier| earlier.attempt);
            let work = self.tasks[task]
                .work()
                .filter(|_| step.purpose == Purpose::Check);
            if let Some(known) = work.map(|work| self.known_failures(&work.base.tree)) {
                self.tasks[task].update_gates(|it| it.checks.known_on_base = known);
            }
            let task = &mut self.tasks[task];
            match &step.purpose {
                Purpose::Implement {
                    by, base, early, ..
                } => {
                    task.advance(Transition::Implement(Attempt {
                        by: *by,
                        agent: step.agent.clone().unwrap_or_default(),
                        started_on: base.clone(),
                        early: *early,
                    }));
                    // A person is never sent a revision, so each of their submissions is an
                    // attempt.
                    let is_again = *by == Implementer::Person && last_attempt == Some(task.attempt);
                    task.attempt = task.attempt.max(1) + u32::from(is_again);
                    task.has_unread_note = false;
                    self.any_attempt = true;
                    self.unconfirmed = None;
                }
                // These steps come after the checks, so the simpler work has passed its trial.
                Purpose::Prove | Purpose::Review { .. } => task.update_gates(|it| {
                    if it.simplifier != Simplifier::NotRun {
                        it.simplifier = Simplifier::Done;
                    }
                }),
                _ => {}
            }
            task.advance(Transition::Begin);
            task.steps.push(step.id);
            step.attempt = task.attempt;
        }
        self.running.insert(step.id);
        self.steps.push(step);
    }

    pub(super) fn finished(&mut self, id: StepId, outcome: &Outcome, at: Timestamp) {
        if !self.running.remove(&id) {
            // The journal has lost the step's start, but a report of tampering still holds.
            if let Outcome::Tampered(changes) = outcome {
                self.tampered.get_or_insert((None, changes.clone()));
            }
            return;
        }
        let index = self.step_index(id);
        self.steps[index].finished = Some((at, outcome.clone()));
        let step = self.steps[index].clone();
        let task = self.task_index(&step.task);
        let lost = task.map_or(&mut self.lost_workers, |task| {
            &mut self.tasks[task].retries.lost_workers
        });
        match outcome {
            Outcome::Interrupted => return,
            Outcome::Lost(detail) => return lost.push(detail.clone()),
            Outcome::Tampered(changes) => {
                self.tampered.get_or_insert((step.task, changes.clone()));
                return;
            }
            _ => lost.clear(),
        }
        if let Some(reply) = step.reply() {
            self.usage += reply.usage;
            if self.agent_was_unavailable(&step, task, reply, at) {
                // The next implementer starts from what this one did before it became unavailable.
                if let Some(task) = task
                    && step.implementer().is_some()
                    && let Outcome::Edited {
                        work: Some(work), ..
                    } = outcome
                {
                    self.tasks[task].advance(Transition::ReplaceWork(work.clone()));
                }
                return;
            }
        }
        match task {
            _ if self.is_outdated(&step, task) => {}
            // A task that git has settled meanwhile has no use for the outcome.
            Some(task) if self.tasks[task].is_active() => {
                self.task_step_finished(task, &step, outcome)
            }
            None if step.task.is_none() => self.run_step_finished(&step, outcome),
            _ => {}
        }
    }

    /// Records a reply that says that the agent has no capacity or cannot work, and gives true for
    /// such a reply.
    fn agent_was_unavailable(
        &mut self,
        step: &Step,
        task: Option<usize>,
        reply: &Reply,
        at: Timestamp,
    ) -> bool {
        let agent = step.agent.clone().unwrap_or_default();
        match &reply.body {
            ReplyBody::Failed(_)
                if matches!(step.purpose, Purpose::Simplify | Purpose::UpdateContext) =>
            {
                return false;
            }
            ReplyBody::Failed(Failure::NoCapacity { detail, resets_at }) => {
                let resets_at = self
                    .shortage
                    .as_ref()
                    .and_then(|shortage| shortage.resets_at)
                    .max(*resets_at);
                self.shortage = Some(Shortage {
                    since: at,
                    resets_at,
                    role: step.purpose.role().unwrap_or(Role::Implementer),
                    agent,
                    detail: detail.clone(),
                    push: false,
                });
                if let Some(task) = task {
                    self.tasks[task].awaiting_capacity = true;
                }
            }
            ReplyBody::Failed(Failure::Unusable { detail, hint }) => {
                self.unusable = Some(RunEnd::Unusable {
                    cause: format!("{agent} cannot work: {detail}"),
                    hint: hint.clone(),
                });
            }
            _ => {
                if self.shortage.is_none() {
                    self.capacity_waits = self.capacity_waits.and(Some(0));
                }
                return false;
            }
        }
        true
    }

    pub(super) fn end_shortage(&mut self) {
        self.shortage = None;
        for task in &mut self.tasks {
            task.awaiting_capacity = false;
        }
    }

    fn run_step_finished(&mut self, step: &Step, outcome: &Outcome) {
        match (&step.purpose, outcome) {
            (Purpose::TryMessages, Outcome::Tried(refusals)) => {
                let refused: Vec<_> = self
                    .unsettled()
                    .zip(refusals)
                    .filter_map(|(task, why)| Some((task, why.as_ref()?)))
                    .collect();
                self.messages_tried = refused.is_empty();
                if let Some((first, why)) = refused.first() {
                    let ids: Vec<_> = refused
                        .iter()
                        .map(|(task, _)| self.task_spec(*task).id.as_str())
                        .collect();
                    let subject = self
                        .task_spec(*first)
                        .message
                        .lines()
                        .next()
                        .unwrap_or_default();
                    self.unusable = Some(RunEnd::Unusable {
                        cause: format!(
                            "a commit hook refuses the message of task {}, such as \
                             `{subject}`:\n{why}",
                            ids.join(", ")
                        ),
                        hint: "Give each of these tasks a step `git commit -m \"...\"` with a \
                               message that the hook accepts."
                            .into(),
                    });
                }
            }
            (Purpose::Baseline { on }, Outcome::Checked { results, .. }) => {
                self.tip_checked(on, results)
            }
            (Purpose::Propose, Outcome::Consulted(reply)) => self.proposals.replied(&reply.body),
            (Purpose::FinalReview, Outcome::Consulted(reply)) => match &reply.body {
                ReplyBody::Review(review) => {
                    self.final_review =
                        Some(review.findings.iter().map(ToString::to_string).collect())
                }
                ReplyBody::Failed(failure) if self.final_review_misses > 0 => {
                    self.final_review =
                        Some(vec![format!("the final review gave no verdict: {failure}")]);
                }
                _ => self.final_review_misses += 1,
            },
            _ => {}
        }
    }

    fn task_step_finished(&mut self, index: usize, step: &Step, outcome: &Outcome) {
        let before = self.tasks[index].work().cloned().unwrap_or_default();
        if let (
            Purpose::Check,
            Outcome::Checked {
                results,
                work: None,
                restored,
            },
        ) = (&step.purpose, outcome)
        {
            return self.candidate_checked(index, &step.suite, results, restored);
        }
        let task = &mut self.tasks[index];
        match (&step.purpose, outcome) {
            (Purpose::Implement { .. }, Outcome::Edited { reply, work, flaws }) => {
                task.advance(Transition::Submit {
                    reply: reply.clone(),
                    work: work.clone(),
                    flaws: flaws.clone(),
                });
                task.feedback.unmerged = None;
                task.feedback.restored = None;
                task.feedback.is_unfinished = false;
                for request in task
                    .report()
                    .map(|report| report.extra_files.clone())
                    .unwrap_or_default()
                {
                    task.exceptions
                        .requested_paths
                        .retain(|earlier| earlier.pattern != request.pattern);
                    task.exceptions.requested_paths.push(request);
                }
            }
            (Purpose::Explore { question }, Outcome::Consulted(reply)) => {
                task.retries.explorations += 1;
                match &reply.body {
                    ReplyBody::Answer(answer) if answer.found => {
                        task.guidance.push(Guidance::FromExplorer {
                            question: question.clone(),
                            answer: answer.text.clone(),
                        });
                        task.advance(Transition::Requeue);
                    }
                    _ => {
                        if let Some(submission) = task.submission_mut() {
                            submission.explorer_failed = true;
                        }
                    }
                }
            }
            (Purpose::Restore { paths }, Outcome::Rebased(work)) => {
                task.feedback.restored = Some((before, paths.clone()));
                task.advance(Transition::ReplaceWork(work.clone()));
            }
            (Purpose::Rebase { .. }, Outcome::Rebased(work)) => {
                task.advance(Transition::ReplaceWork(work.clone()));
                task.update_gates(|it| it.checks = CheckGate::default());
            }
            // The work was to be the next implementer's start. That implementer gets it as a patch
            // instead.
            (Purpose::Rebase { .. }, Outcome::Conflict(_)) if task.submission().is_none() => {
                task.feedback.unmerged = task.work().cloned();
                task.advance(Transition::Restart);
            }
            _ => task
                .update_gates(|candidate| candidate.gate_finished(step, outcome, self.steps.len())),
        }
    }
}

impl Candidate {
    fn gate_finished(&mut self, step: &Step, outcome: &Outcome, ticket: usize) {
        match (&step.purpose, outcome) {
            (Purpose::Rebase { onto }, Outcome::Conflict(paths)) => {
                self.queue.conflict = Some(Conflict {
                    onto: onto.clone(),
                    paths: paths.clone(),
                });
            }
            (
                Purpose::Hooks,
                Outcome::Hooked {
                    refusal,
                    is_blameless,
                    message,
                    work,
                },
            ) => {
                if let Some(work) = work {
                    self.replace_work(work.clone());
                }
                let message = message.clone();
                self.hooks = match refusal.clone() {
                    Some(output) => HookGate::Refused {
                        output,
                        message: Some(message),
                        is_blameless: *is_blameless,
                    },
                    None => HookGate::Passed { message },
                };
                // The candidate joins the queue only now, behind those that may have been checked
                // meanwhile.
                self.queue.ticket = Some(ticket);
            }
            (
                Purpose::Check,
                Outcome::Checked {
                    work: Some(work),
                    results,
                    ..
                },
            ) => {
                self.replace_work(work.clone());
                // A step that updates a lockfile ends before any check.
                self.checks.changed_files = !results.is_empty();
                self.checks.updated_locks = true;
            }
            (Purpose::Simplify, Outcome::Edited { reply, work, flaws }) => {
                self.simplifier = Simplifier::Done;
                if let Some(work) = work
                    && reply.report().is_some_and(Report::is_done)
                    && flaws.is_empty()
                    && work.rev.tree != self.work.rev.tree
                {
                    self.simplifier = Simplifier::OnTrial {
                        original: self.work.clone(),
                    };
                    self.replace_work(work.clone());
                    self.hooks.forget_pass();
                }
            }
            (Purpose::Review { .. }, _) if step.id.0 <= self.reviews.outdated_until => {}
            (Purpose::Review { role }, Outcome::Consulted(reply)) => {
                let failure = match &reply.body {
                    ReplyBody::Review(review) => {
                        let reviewer = Reviewer::Agent(step.agent.clone().unwrap_or_default());
                        self.reviews
                            .verdicts
                            .insert(*role, (review.clone(), reviewer));
                        return;
                    }
                    ReplyBody::Failed(failure) => failure.clone(),
                    _ => Failure::Unreadable {
                        detail: "its reply is no review".into(),
                    },
                };
                self.reviews
                    .failures
                    .entry(*role)
                    .or_default()
                    .push(failure);
            }
            (Purpose::UpdateContext, _) => self.context_updated = true,
            _ => {}
        }
    }
}
