//! What the controller's rulings and the user's answers do to the facts.

use std::mem::take;

use crate::agent::Status;
use crate::run::job::{End, Work};
use crate::run::{Ask, Choice, Hands, Progress, Purpose, Response, Round, Ruling, SELF_REVIEW, State};

impl State {
    pub(super) fn ruled(&mut self, place: usize, ruling: &Ruling) {
        if matches!(ruling, Ruling::Redo { .. } | Ruling::Defer { .. }) && self.tasks[place].round.by != Hands::Person {
            self.waste_attempt(place);
        }
        let unstartable = self
            .own_failures(place)
            .into_iter()
            .filter(|r| r.end == End::CouldNotStart)
            .map(|r| r.check.clone())
            .collect();
        let ticket = self.steps.len();
        let task = &mut self.tasks[place];
        match ruling {
            Ruling::Admitted { extra } => {
                task.round.extra = Some(extra.clone());
                task.round.ticket.get_or_insert(ticket);
            }
            Ruling::Revise { findings } => {
                task.send_back(findings);
                task.attempt += 1;
                task.revisions += 1;
                (task.owed, task.unstartable) = (false, unstartable);
            }
            Ruling::Redo { findings } => task.send_back(findings),
            Ruling::Defer { findings } => {
                task.send_back(findings);
                task.deferred = true;
            }
            Ruling::Escalate { blocker } => {
                task.findings.push(format!("An earlier attempt gave up: {blocker}"));
                (task.round, task.escalated) = (Round::default(), true);
            }
            Ruling::TakeOver => (task.round, task.work, task.literal_tried) = (Round::default(), None, true),
            Ruling::Void => (task.round.checked, task.round.conflict, task.round.ticket) = (None, None, Some(ticket)),
            Ruling::Unsimplify => {
                if let Some(work) = task.round.unsimplified.take() {
                    task.rework(&work);
                }
                (task.round.refusal, task.round.message, task.round.conflict) = (None, None, None);
            }
            Ruling::Reopen { note } => {
                let (attempt, steps, mut answers) = (task.attempt, take(&mut task.steps), take(&mut task.answers));
                answers.extend(note.clone());
                *task = Progress {
                    attempt: attempt + 1,
                    steps,
                    answers,
                    reopened: true,
                    earlier: self.landings.remove(&self.agenda.cards[place].id).or(task.earlier.take()),
                    literal_tried: true,
                    ..Progress::default()
                };
            }
            Ruling::Hand { worktree, base } => {
                task.hand = worktree.clone().map(|worktree| (worktree, base.clone()));
                (task.round, task.starved) = (Round::default(), false);
            }
            Ruling::SelfReview { role, review } => {
                task.round.reviews.insert(*role, (review.clone(), SELF_REVIEW.to_owned()));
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
        match (&question.ask, response.choice) {
            (Ask::Approval, _) => self.approve(),
            (Ask::Tampered { .. }, _) => self.tampered = None,
            (Ask::Lost { .. }, _) if question.task.is_none() => self.lost.clear(),
            (Ask::RedAtStart { .. } | Ask::RedAtEnd { .. }, Some(Choice::Retry)) => self.tip_checked = false,
            (Ask::RedAtStart { .. }, _) => self.red_at_start = Some(self.red.clone()),
            (Ask::RedAtEnd { .. }, _) => self.red_end_accepted = true,
            (Ask::Capacity, Some(Choice::Wait)) => self.waits = Some(0),
            (Ask::Capacity, Some(Choice::Push)) => self.shortage.iter_mut().for_each(|shortage| shortage.push = true),
            (Ask::Capacity, _) => self.stand_in(),
            (Ask::Concerns { .. }, _) => self.concerned.clear(),
            (Ask::Step { .. }, _) => self.unconfirmed = None,
            _ => {}
        }
        if let Some(task) = question.task.and_then(|id| self.place(&id)) {
            // To skip a task that was to be done again leaves it as git has it.
            let earlier = self.tasks[task].earlier.take_if(|_| response.choice == Some(Choice::Skip));
            self.landings.extend(earlier.map(|landing| (self.agenda.cards[task].id.clone(), landing)));
            self.tasks[task].answered(&question.ask, response, self.steps.len());
        }
    }

    fn stand_in(&mut self) {
        for task in self.tasks.iter_mut().filter(|task| task.starved) {
            task.round.stood_in = task.round.checked.is_some();
        }
        if self.steps.last().is_some_and(|step| step.purpose == Purpose::FinalReview) {
            self.final_review = Some(vec![format!("{SELF_REVIEW} no model gave the final review")]);
        }
        self.end_shortage();
    }
}

impl Progress {
    /// Checks belong to a tree, and the scope to its paths; verdicts stay with the patch.
    pub(super) fn rework(&mut self, work: &Work) {
        self.work = Some(work.clone());
        (self.round.extra, self.round.checked) = (None, None);
    }

    fn send_back(&mut self, findings: &[String]) {
        let round = take(&mut self.round);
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
            hand: old.hand,
            answered_for: old.answered_for,
            ..Self::default()
        };
        if old.active {
            (self.active, self.work, self.literal_tried) = (true, old.work, true);
            self.attempt += u32::from(
                old.round.report().is_some_and(|it| matches!(it.status, Status::Done | Status::DoneWithConcerns)),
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

    fn answered(&mut self, ask: &Ask, response: &Response, ticket: usize) {
        if let Some(text) = &response.text {
            self.answers.push(match ask {
                Ask::Context { question, .. } => format!("{question}\nThe user answered: {text}"),
                _ => format!("The user said: {text}"),
            });
        }
        self.answered_for = true;
        self.round.ticket = self.round.ticket.map(|_| ticket);
        if response.choice == Some(Choice::Retry) {
            (self.revisions, self.denied_before) = (0, false);
        }
        match (ask, response.choice) {
            (_, Some(Choice::Skip)) => {
                self.settle();
                self.skipped = true;
            }
            (Ask::Context { .. } | Ask::Blocked { .. } | Ask::Denied { .. }, _) => self.round = Round::default(),
            (Ask::Orphan { .. }, _) => self.adopted = true,
            (Ask::Lost { .. }, _) => self.lost.clear(),
            (Ask::Revisions { .. }, Some(Choice::Accept)) => (self.round.accepted, self.round.checked) = (true, None),
            (Ask::Revisions { .. }, _) => (self.owed, self.round.accepted) = (true, false),
            (Ask::Check { failed, .. }, Some(Choice::Waive)) => {
                self.waived.extend(failed.iter().map(|result| result.check.clone()));
                self.round.checked = None;
            }
            (Ask::Check { .. }, _) => {
                // With nothing said to the agent, the user has mended the check itself: try that first.
                self.round.checked = self.round.checked.take().filter(|_| response.text.is_some());
                (self.round.insisted, self.owed) = (true, true);
            }
            (Ask::Scope { paths, .. }, Some(Choice::Grant)) => self.granted.extend(paths.iter().cloned()),
            (Ask::Scope { paths, .. }, _) => {
                self.denied.extend(paths.iter().cloned());
                self.round.extra = None;
            }
            (Ask::NoVerdict { .. } | Ask::PlanFlaw { .. }, Some(Choice::Accept)) => self.round.review_waived = true,
            (Ask::NoVerdict { .. }, _) => self.round.misses.clear(),
            (Ask::PlanFlaw { .. }, _) => (self.round.insisted, self.owed) = (true, true),
            _ => {}
        }
    }
}
