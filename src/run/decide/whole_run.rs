//! What `decide` does for the run as a whole: before its first task, between its tasks, and after
//! its last.

use super::{Action, MAX_LOST, Turn, too_many_lost};
use crate::run::proposals::ProposalStage;
use crate::run::{Purpose, QuestionKind};

impl Turn<'_> {
    /// The questions that belong to no attempt. `fresh` are the tasks that have not begun.
    pub(super) fn ask_about_the_run(&mut self, fresh: &[usize]) {
        let state = self.state;
        let rules = self.rules;
        if state.needs_approval() {
            self.ask(QuestionKind::Approval);
        }
        if let Some((task, changes)) = &state.tampered
            && !state
                .task_index(task)
                .is_some_and(|task| state.tasks[task].is_active())
        {
            self.ask(QuestionKind::Tampered {
                changes: changes.clone(),
            });
        }
        if let Some(kind) = too_many_lost(&state.lost_workers) {
            self.ask(kind);
        }
        let more_is_wanted = fresh.iter().any(|task| rules.wants(*task));
        if let Some(landed) = state
            .unconfirmed
            .clone()
            .filter(|_| rules.step && !fresh.is_empty())
        {
            // A user who comes back for another task by name has just confirmed the last one.
            let was_wanted = state
                .index_of(&landed)
                .is_some_and(|task| rules.wants(task));
            let kind = QuestionKind::Step { landed };
            if self.is_open(&kind) || (was_wanted && more_is_wanted) {
                self.ask(kind);
            }
        }
        if rules.concern_limit > 0
            && state.landed_with_concerns.len() >= rules.concern_limit as usize
        {
            // Without lookahead the active tasks would not have begun, so they wait for the answer
            // too.
            let ahead = rules.lookahead && state.tasks.iter().any(|task| task.is_active());
            self.actions
                .retain(|action| !(ahead && matches!(action, Action::Land(_))));
            let kind = QuestionKind::Concerns {
                tasks: state.landed_with_concerns.clone(),
            };
            if ahead || more_is_wanted || (self.is_open(&kind) && !fresh.is_empty()) {
                self.ask(kind);
            }
        }
        for &task in fresh {
            if let Some(kind) = (state.tasks[task]
                .is_stopped
                .then_some(QuestionKind::Stopped))
            .or_else(|| self.marked_blocked(task))
            .or_else(|| self.dependency_gone(task))
            {
                self.questions.push((Some(task), kind));
            }
        }
    }

    /// Runs the project check on the tip, and shows the commit messages to the hooks. Gives true
    /// once both are done, since only then may implementers start.
    pub(super) fn prepare_the_run(&mut self) -> bool {
        let state = self.state;
        if !self.has_wanted_task() || !state.any_attempt && self.settle_commands() {
            return false;
        }
        let failed = state.failures_on_tip();
        let cut_short = failed.iter().any(|it| self.rules.has_more_time_for(it));
        let step = if !state.any_attempt && (!state.tip_checked || cut_short) {
            Purpose::Baseline {
                on: state.tip.clone(),
            }
        } else if !state.any_attempt && !state.gateless().is_empty() {
            let failed = state.gateless().into_iter().cloned().collect();
            self.ask(QuestionKind::RedAtStart {
                failed,
                may_propose: self.may_propose(),
            });
            return false;
        } else if self.rules.has_hooks && !state.messages_tried {
            Purpose::TryMessages
        } else {
            return true;
        };
        self.start_for_the_run(step);
        false
    }

    /// Asks for a check where the tests have none, and sees a proposal through. Gives true while any
    /// of that is going on.
    fn settle_commands(&mut self) -> bool {
        const NAMED_FILES: usize = 5;
        let proposals = &self.state.proposals;
        let untested = &self.rules.untested;
        let may_propose = self.may_propose();
        match &proposals.stage {
            _ if !self.state.is_approved => return false,
            // The user may have set a check since.
            ProposalStage::Made(proposal) if self.rules.may_propose => {
                self.ask(QuestionKind::Proposal {
                    proposal: proposal.clone(),
                    may_propose,
                })
            }
            ProposalStage::Wanted if may_propose && self.is_over_budget() => {
                self.ask(QuestionKind::Budget)
            }
            ProposalStage::Wanted if may_propose => {
                if self.state.shortage.is_none() {
                    self.start_for_the_run(Purpose::Propose);
                }
            }
            _ if untested.is_empty()
                || proposals.is_untested_accepted
                || proposals.adopted.is_some() =>
            {
                return false;
            }
            _ => self.ask(QuestionKind::Untested {
                files: untested.iter().take(NAMED_FILES).cloned().collect(),
                count: untested.len(),
                may_propose,
            }),
        }
        true
    }

    fn may_propose(&self) -> bool {
        self.rules.may_propose && self.state.proposals.has_tries_left()
    }

    fn start_for_the_run(&mut self, purpose: Purpose) {
        if self.state.running_for(None).next().is_none() && self.state.lost_workers.len() < MAX_LOST
        {
            self.start(None, purpose);
        }
    }

    /// Asks about a ready task that the plan marks as blocked.
    fn marked_blocked(&self, task: usize) -> Option<QuestionKind> {
        (self.state.is_approved && self.state.is_held(task) && self.waits.is_ready(task))
            .then_some(QuestionKind::MarkedBlocked)
    }

    /// Once every task is settled, asks about a project check that the run turned red, and starts
    /// the final review.
    pub(super) fn close_the_run(&mut self) {
        let state = self.state;
        if self.waits.settled.contains(&false) || !state.any_attempt {
            return;
        }
        let red = state.turned_red();
        if state.is_red_unasked() {
            if state.tip_checked {
                let failed = state
                    .failures(&state.tip, red)
                    .into_iter()
                    .cloned()
                    .collect();
                self.ask(QuestionKind::RedAtEnd { failed });
            } else {
                self.start_for_the_run(Purpose::Baseline {
                    on: state.tip.clone(),
                });
            }
        } else if self.rules.final_review
            && state.final_review.is_none()
            && state.shortage.is_none()
            && state.tip.tree != state.base.tree
        {
            if self.is_over_budget() {
                self.ask(QuestionKind::Budget);
            } else {
                self.start_for_the_run(Purpose::FinalReview);
            }
        }
    }
}
