//! What the controller's rulings and the user's answers do to the facts.

use std::mem::take;

use crate::agent::Status;
use crate::run::job::{CheckEnd, Work};
use crate::run::{
    Attempt, Choice, Decision, Implementer, Purpose, QuestionKind, Response, RunState, SELF_REVIEW, TaskState,
};

impl RunState {
    pub(super) fn ruled(&mut self, place: usize, ruling: &Decision) {
        if matches!(ruling, Decision::Redo { .. } | Decision::Defer { .. })
            && self.tasks[place].current.by != Implementer::Person
        {
            self.waste_attempt(place);
        }
        let unstartable = self
            .own_failures(place)
            .into_iter()
            .filter(|r| r.end == CheckEnd::CouldNotStart)
            .map(|r| r.check.clone())
            .collect();
        let ticket = self.steps.len();
        let task = &mut self.tasks[place];
        match ruling {
            Decision::Admitted { extra } => {
                task.current.extra = Some(extra.clone());
                task.current.ticket.get_or_insert(ticket);
            }
            Decision::Revise { findings } => {
                task.send_back(findings);
                task.attempt += 1;
                task.revisions += 1;
                task.retry_granted = false;
                task.unstartable = unstartable;
            }
            Decision::Redo { findings } => task.send_back(findings),
            Decision::Defer { findings } => {
                task.send_back(findings);
                task.deferred = true;
            }
            Decision::Escalate { blocker } => {
                task.findings.push(format!("An earlier attempt gave up: {blocker}"));
                task.current = Attempt::default();
                task.escalated = true;
            }
            Decision::TakeOver => (task.current, task.work, task.literal_tried) = (Attempt::default(), None, true),
            Decision::Void => {
                (task.current.checked, task.current.conflict, task.current.ticket) = (None, None, Some(ticket))
            }
            Decision::Unsimplify => {
                if let Some(work) = task.current.unsimplified.take() {
                    task.rework(&work);
                }
                task.current.refusal = None;
                task.current.message = None;
                task.current.conflict = None;
            }
            Decision::Reopen { note } => {
                let attempt = task.attempt;
                let steps = take(&mut task.steps);
                let mut answers = take(&mut task.answers);
                answers.extend(note.clone());
                *task = TaskState {
                    attempt: attempt + 1,
                    steps,
                    answers,
                    reopened: true,
                    earlier: self.landings.remove(&self.spec.tasks[place].id).or(task.earlier.take()),
                    literal_tried: true,
                    ..TaskState::default()
                };
            }
            Decision::Hand { worktree, base } => {
                task.manual = worktree.clone().map(|worktree| (worktree, base.clone()));
                task.current = Attempt::default();
                task.awaiting_capacity = false;
            }
            Decision::SelfReview { role, review } => {
                task.current.reviews.insert(*role, (review.clone(), SELF_REVIEW.to_owned()));
            }
        }
    }

    fn waste_attempt(&mut self, task: usize) {
        for id in self.tasks[task].steps.iter().rev() {
            let place = self.step_place(*id);
            let step = &mut self.steps[place];
            step.wasted = true;
            if matches!(step.purpose, Purpose::Implement { .. }) {
                break;
            }
        }
    }

    pub(super) fn answered(&mut self, response: &Response) {
        let Some(open) = self.questions.iter().position(|question| question.id == response.question) else { return };
        let question = self.questions.remove(open);
        match (&question.kind, response.choice) {
            (QuestionKind::Approval, _) => self.approve(),
            (QuestionKind::Tampered { .. }, _) => self.tampered = None,
            (QuestionKind::Lost { .. }, _) if question.task.is_none() => self.lost.clear(),
            (QuestionKind::RedAtStart { .. } | QuestionKind::RedAtEnd { .. }, Some(Choice::Retry)) => {
                self.tip_checked = false
            }
            (QuestionKind::RedAtStart { .. }, _) => self.red_at_start = Some(self.red.clone()),
            (QuestionKind::RedAtEnd { .. }, _) => self.red_end_accepted = true,
            (QuestionKind::Capacity, Some(Choice::Wait)) => self.waits = Some(0),
            (QuestionKind::Capacity, Some(Choice::Push)) => {
                self.shortage.iter_mut().for_each(|shortage| shortage.push = true)
            }
            (QuestionKind::Capacity, _) => self.stand_in(),
            (QuestionKind::Concerns { .. }, _) => self.concerned.clear(),
            (QuestionKind::Step { .. }, _) => self.unconfirmed = None,
            _ => {}
        }
        if let Some(task) = question.task.and_then(|id| self.index_of(&id)) {
            // To skip a task that was to be done again leaves it as git has it.
            let earlier = self.tasks[task].earlier.take_if(|_| response.choice == Some(Choice::Skip));
            self.landings.extend(earlier.map(|landing| (self.spec.tasks[task].id.clone(), landing)));
            self.tasks[task].answered(&question.kind, response, self.steps.len());
        }
    }

    fn stand_in(&mut self) {
        for task in self.tasks.iter_mut().filter(|task| task.awaiting_capacity) {
            task.current.self_reviewed = task.current.checked.is_some();
        }
        if self.steps.last().is_some_and(|step| step.purpose == Purpose::FinalReview) {
            self.final_review = Some(vec![format!("{SELF_REVIEW} no model gave the final review")]);
        }
        self.end_shortage();
    }
}

impl TaskState {
    /// Checks belong to a tree, and the scope to its paths; verdicts stay with the patch.
    pub(super) fn rework(&mut self, work: &Work) {
        self.work = Some(work.clone());
        self.current.extra = None;
        self.current.checked = None;
    }

    fn send_back(&mut self, findings: &[String]) {
        let round = take(&mut self.current);
        if let Some(work) = self.work.clone().filter(|_| !round.reviews.is_empty()) {
            self.reviewed =
                Some((work, round.reviews.into_iter().map(|(role, (review, _))| (role, review.findings)).collect()));
        }
        self.denied_before = round.reply.is_some_and(|reply| !reply.denials.is_empty());
        self.findings = findings.to_vec();
    }

    /// The task's text changed, so nothing that was judged still holds. Its work is the next one's start.
    pub(super) fn reword(&mut self) {
        let old = take(self);
        *self = Self {
            attempt: old.attempt,
            steps: old.steps,
            answers: old.answers,
            manual: old.manual,
            answered_for: old.answered_for,
            ..Self::default()
        };
        if old.active {
            self.active = true;
            self.work = old.work;
            self.literal_tried = true;
            self.attempt += u32::from(
                old.current.report().is_some_and(|it| matches!(it.status, Status::Done | Status::DoneWithConcerns)),
            );
            self.findings =
                vec!["The task's text has changed since the earlier attempt. Make the work match it.".into()];
        }
    }

    pub(super) fn settle(&mut self) {
        let old = take(self);
        *self = Self {
            attempt: old.attempt,
            steps: old.steps,
            answers: old.answers,
            reopened: old.reopened,
            ..Self::default()
        };
    }

    fn answered(&mut self, ask: &QuestionKind, response: &Response, ticket: usize) {
        if let Some(text) = &response.text {
            self.answers.push(match ask {
                QuestionKind::Context { question, .. } => format!("{question}\nThe user answered: {text}"),
                _ => format!("The user said: {text}"),
            });
        }
        self.answered_for = true;
        self.current.ticket = self.current.ticket.map(|_| ticket);
        if response.choice == Some(Choice::Retry) {
            self.revisions = 0;
            self.denied_before = false;
        }
        match (ask, response.choice) {
            (_, Some(Choice::Skip)) => {
                self.settle();
                self.skipped = true;
            }
            (QuestionKind::Context { .. } | QuestionKind::Blocked { .. } | QuestionKind::Denied { .. }, _) => {
                self.current = Attempt::default()
            }
            (QuestionKind::Orphan { .. }, _) => self.adopted = true,
            (QuestionKind::Lost { .. }, _) => self.lost.clear(),
            (QuestionKind::Revisions { .. }, Some(Choice::Accept)) => {
                (self.current.accepted, self.current.checked) = (true, None)
            }
            (QuestionKind::Revisions { .. }, _) => (self.retry_granted, self.current.accepted) = (true, false),
            (QuestionKind::Check { failed, .. }, Some(Choice::Waive)) => {
                self.waived.extend(failed.iter().map(|result| result.check.clone()));
                self.current.checked = None;
            }
            (QuestionKind::Check { .. }, _) => {
                // With nothing said to the agent, the user has mended the check itself: try that first.
                self.current.checked = self.current.checked.take().filter(|_| response.text.is_some());
                self.current.insisted = true;
                self.retry_granted = true;
            }
            (QuestionKind::Scope { paths, .. }, Some(Choice::Grant)) => self.granted.extend(paths.iter().cloned()),
            (QuestionKind::Scope { paths, .. }, _) => {
                self.denied.extend(paths.iter().cloned());
                self.current.extra = None;
            }
            (QuestionKind::NoVerdict { .. } | QuestionKind::PlanFlaw { .. }, Some(Choice::Accept)) => {
                self.current.review_waived = true
            }
            (QuestionKind::NoVerdict { .. }, _) => self.current.misses.clear(),
            (QuestionKind::PlanFlaw { .. }, _) => (self.current.insisted, self.retry_granted) = (true, true),
            _ => {}
        }
    }
}
