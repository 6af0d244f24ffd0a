//! What the start and the outcome of a step add to the facts.

use jiff::Timestamp;

use crate::agent::{Failure, Reply, ReplyBody, Role, Status};
use crate::id::{Rev, StepId};
use crate::run::job::{CheckEnd, CheckResult, Outcome};
use crate::run::{Attempt, Implementer, Purpose, RunEnd, RunState, Shortage, Step};

impl RunState {
    pub(super) fn started(&mut self, mut step: Step) {
        // Only a damaged journal goes back to an earlier id.
        if step.id.0 <= self.last_step {
            return;
        }
        self.last_step = step.id.0;
        if let Some(task) = step.task.as_ref().and_then(|id| self.index_of(id)) {
            let last_attempt = self.last_implemented(task).map(|earlier| earlier.attempt);
            let task = &mut self.tasks[task];
            match &step.purpose {
                Purpose::Implement { by, base, early, .. } => {
                    let agent = step.agent.clone().unwrap_or_default();
                    task.current =
                        Attempt { by: *by, agent, origin: base.clone(), early: *early, ..Attempt::default() };
                    // A person is never sent a revision, so each of their submissions is an attempt.
                    let is_again = *by == Implementer::Person && last_attempt == Some(task.attempt);
                    task.attempt = task.attempt.max(1) + u32::from(is_again);
                    self.any_attempt = true;
                    self.unconfirmed = None;
                }
                Purpose::Prove | Purpose::Review { .. } => task.current.unsimplified = None,
                _ => {}
            }
            task.active = true;
            task.steps.push(step.id);
            step.attempt = task.attempt;
        }
        self.running.insert(step.id);
        self.steps.push(step);
    }

    pub(super) fn finished(&mut self, id: StepId, outcome: &Outcome, at: Timestamp) {
        if !self.running.remove(&id) {
            // The journal has lost the step's start. What the step found out about the hooks still holds.
            if let Outcome::Tampered(changes) = outcome {
                self.tampered.get_or_insert((None, changes.clone()));
            }
            return;
        }
        let place = self.step_place(id);
        self.steps[place].finished = Some((at, outcome.clone()));
        let step = self.step(id).clone();
        let task = step.task.as_ref().and_then(|id| self.index_of(id));
        let lost = task.map_or(&mut self.lost, |task| &mut self.tasks[task].lost);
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
            if self.could_not_serve(&step, task, reply, at) {
                // What an implementer did before its agent ran dry is the next one's start.
                if let (Some(task), Purpose::Implement { .. }, Outcome::Edited { work: Some(work), .. }) =
                    (task, &step.purpose, outcome)
                {
                    self.tasks[task].work = Some(work.clone());
                }
                return;
            }
        }
        match task {
            _ if self.is_outdated(&step, task) => {}
            // A task that git has settled meanwhile has no use for the outcome.
            Some(task) if self.tasks[task].active => self.task_step_finished(task, &step, outcome),
            None if step.task.is_none() => self.run_step_finished(&step, outcome),
            _ => {}
        }
    }

    /// Notes a reply that says nothing about the task, only about the agent.
    fn could_not_serve(&mut self, step: &Step, task: Option<usize>, reply: &Reply, at: Timestamp) -> bool {
        let agent = step.agent.clone().unwrap_or_default();
        match &reply.body {
            ReplyBody::Failed(_) if matches!(step.purpose, Purpose::Simplify | Purpose::Sweep) => return false,
            ReplyBody::Failed(Failure::NoCapacity { detail, resets_at }) => {
                let resets_at = self.shortage.as_ref().and_then(|shortage| shortage.resets_at).max(*resets_at);
                self.shortage = Some(Shortage {
                    since: at,
                    resets_at,
                    role: step.purpose.role().unwrap_or(Role::Implementer),
                    agent,
                    detail: detail.clone(),
                    push: false,
                });
                task.into_iter().for_each(|task| self.tasks[task].awaiting_capacity = true);
            }
            ReplyBody::Failed(Failure::Unusable { detail, cure }) => {
                self.unusable =
                    Some(RunEnd::Unusable { cause: format!("{agent} cannot work: {detail}"), cure: cure.clone() });
            }
            _ => {
                self.waits = self.waits.map(|waits| if self.shortage.is_some() { waits } else { 0 });
                return false;
            }
        }
        true
    }

    pub(super) fn end_shortage(&mut self) {
        self.shortage = None;
        self.tasks.iter_mut().for_each(|task| task.awaiting_capacity = false);
    }

    fn remember(&mut self, on: &Rev, results: &[CheckResult]) {
        let known = self.results.entry(on.tree.clone()).or_default();
        known.extend(results.iter().map(|result| (result.check.clone(), result.clone())));
    }

    fn run_step_finished(&mut self, step: &Step, outcome: &Outcome) {
        match (&step.purpose, outcome) {
            (Purpose::TryMessages, Outcome::Tried(refusals)) => {
                let unsettled = (0..self.tasks.len()).filter(|task| !self.is_settled(*task));
                let refused: Vec<_> =
                    unsettled.zip(refusals).filter_map(|(task, why)| Some((task, why.as_ref()?))).collect();
                self.messages_tried = refused.is_empty();
                if let Some((first, why)) = refused.first() {
                    let ids: Vec<_> = refused.iter().map(|(task, _)| self.task_spec(*task).id.as_str()).collect();
                    let subject = self.task_spec(*first).message.lines().next().unwrap_or_default();
                    self.unusable = Some(RunEnd::Unusable {
                        cause: format!("the commit-msg hook refuses the message of task {}, such as `{subject}`:\n{why}", ids.join(", ")),
                        cure: "Give each of these tasks a step `git commit -m \"...\"` with a message that the hook accepts.".into(),
                    });
                }
            }
            (Purpose::Baseline { on }, Outcome::Checked { results, .. }) => {
                self.remember(on, results);
                if on.tree == self.tip.tree {
                    self.red = results.iter().filter(|r| r.end.is_failure()).map(|r| r.check.clone()).collect();
                    self.tip_checked = true;
                }
            }
            (Purpose::FinalReview, Outcome::Consulted(reply)) => match &reply.body {
                ReplyBody::Review(review) => {
                    self.final_review = Some(review.findings.iter().map(ToString::to_string).collect())
                }
                ReplyBody::Failed(failure) if self.final_review_misses > 0 => {
                    self.final_review = Some(vec![format!("the final review gave no verdict: {failure}")]);
                }
                _ => self.final_review_misses += 1,
            },
            _ => {}
        }
    }

    fn task_step_finished(&mut self, place: usize, step: &Step, outcome: &Outcome) {
        let before = self.tasks[place].work.clone().unwrap_or_default();
        match (&step.purpose, outcome) {
            (Purpose::Check, Outcome::Checked { results, work: None, .. }) => self.remember(&before.rev, results),
            (Purpose::CheckBase, Outcome::Checked { results, .. }) => self.remember(&before.base, results),
            _ => {}
        }
        let task = &mut self.tasks[place];
        match (&step.purpose, outcome) {
            (Purpose::Implement { .. }, Outcome::Edited { reply, work, flaws }) => {
                task.work = work.clone().or(task.work.take());
                task.current.reply = Some(reply.clone());
                task.current.flaws = flaws.clone();
                task.unmerged = None;
                task.restored = None;
                for request in task.current.report().into_iter().flat_map(|report| &report.extra_files) {
                    task.requests.retain(|earlier| earlier.pattern != request.pattern);
                    task.requests.push(request.clone());
                }
            }
            (Purpose::Explore { question }, Outcome::Consulted(reply)) => {
                task.explorations += 1;
                match &reply.body {
                    ReplyBody::Answer(answer) if answer.found => {
                        task.answers.push(format!("{question}\nAn explorer found: {}", answer.text));
                        task.current = Attempt::default();
                    }
                    _ => task.current.unanswered = true,
                }
            }
            (Purpose::Trim { paths }, Outcome::Carried(work)) => {
                task.restored = Some((before, paths.clone()));
                task.rework(work);
            }
            (Purpose::Carry { .. }, Outcome::Carried(work)) => {
                task.rework(work);
                task.current.retaken = false;
                task.current.base_checked = false;
            }
            (Purpose::Carry { .. }, Outcome::Conflict(_)) if task.current.reply.is_none() => {
                task.unmerged = task.work.take()
            }
            (Purpose::Carry { onto }, Outcome::Conflict(paths)) => {
                task.current.conflict = Some((onto.clone(), paths.clone()))
            }
            (Purpose::Hooks, Outcome::Hooked { refusal, message, work }) => {
                work.iter().for_each(|work| task.rework(work));
                task.current.refusal = refusal.clone();
                task.current.message = Some(message.clone());
                // It joins the line only now, behind those that may have been checked meanwhile.
                task.current.ticket = Some(self.steps.len());
            }
            (Purpose::Check, Outcome::Checked { work: Some(work), .. }) => {
                task.rework(work);
                task.current.retaken = true;
            }
            (Purpose::Check, Outcome::Checked { results, restored, .. }) => {
                // A failed `setup` is listed beside the checks, and is ratcheted like the project's.
                let mut suite = step.suite.clone();
                let setup =
                    results.iter().map(|result| &result.check).filter(|ran| !step.suite.all().any(|c| c == *ran));
                suite.project.splice(..0, setup.cloned());
                task.current.checked = Some(suite);
                task.current.disturbed = restored.clone();
            }
            (Purpose::CheckBase, _) => task.current.base_checked = true,
            (Purpose::Simplify, Outcome::Edited { reply, work, flaws }) => {
                task.current.simplified = true;
                let done = matches!(&reply.body, ReplyBody::Report(r) if matches!(r.status, Status::Done | Status::DoneWithConcerns));
                if let Some(work) =
                    work.as_ref().filter(|work| done && flaws.is_empty() && work.rev.tree != before.rev.tree)
                {
                    task.rework(work);
                    task.current.unsimplified = Some(before);
                    task.current.message = None;
                }
            }
            (Purpose::Prove, Outcome::Checked { results, .. }) => {
                task.current.proves_nothing =
                    Some(!results.is_empty() && results.iter().all(|r| r.end == CheckEnd::Passed));
            }
            (Purpose::Review { role }, Outcome::Consulted(reply)) => match &reply.body {
                ReplyBody::Review(review) => {
                    task.current.reviews.insert(*role, (review.clone(), step.agent.clone().unwrap_or_default()));
                }
                ReplyBody::Failed(failure) => task.current.misses.entry(*role).or_default().push(failure.clone()),
                _ => {
                    let failure = Failure::Unreadable { detail: "its reply is no review".into() };
                    task.current.misses.entry(*role).or_default().push(failure);
                }
            },
            (Purpose::Sweep, _) => task.current.swept = true,
            _ => {}
        }
    }
}
