//! Says what a run does next. It looks only at the run's facts and its rules, and has no effects.
//!
//! Questions are derived too: every call works out which ones arise. A question that an edit of the
//! plan or of the configuration has settled no longer arises, and is withdrawn without any rule of
//! its own.

mod blame;
mod implementers;
mod whole_run;

use std::mem::discriminant;

use jiff::Timestamp;

use super::gates::{self, Next};
use super::merge_queue::{Fate, MergeQueue, Waits};
use super::{Decision, Purpose, Question, QuestionKind, Response, Rules, RunEnd, RunState};
use crate::id::{QuestionId, Rev};

/// How often in a row a step's worker may go away before the user is asked.
const MAX_LOST: usize = 3;
/// How many pauses for capacity may be in vain before the user is asked again.
const MAX_WAITS: u32 = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Record this decision about a task.
    Decide(usize, Decision),
    Ask(Question),
    /// Record an answer that was given in advance.
    Answer(Response),
    /// Close a question that no longer arises.
    Withdraw(QuestionId),
    /// Find out whether `literal` can apply the task to this base, and put the answer in
    /// [`Rules::spelled_out`].
    TryLiteral(usize, Rev),
    /// Create the run branch.
    Begin,
    /// Start a step for a task, or with `None` for the run itself.
    Start(Option<usize>, Purpose),
    Land(usize),
    Push,
    /// End the pause for capacity at this time.
    Wait(Timestamp),
    /// Nothing is running, and nothing can run until something outside changes.
    End(RunEnd),
}

/// The actions to take now, in order. An empty list means that the only thing to do is to wait for
/// the running steps.
pub fn decide(state: &RunState, rules: &Rules) -> Vec<Action> {
    let waits = Waits::new(state).with_named(rules.only.as_ref());
    let mut turn = Turn {
        state,
        rules,
        waits: &waits,
        decisions: Vec::new(),
        questions: Vec::new(),
        actions: Vec::new(),
    };
    turn.collect();
    turn.choose()
}

/// Asks about workers that have gone away too often in a row. `lost` has the reason for each.
fn too_many_lost(lost: &[String]) -> Option<QuestionKind> {
    let detail = lost.last().filter(|_| lost.len() >= MAX_LOST)?.clone();
    Some(QuestionKind::Lost { detail })
}

/// One call of [`decide`], with all that it has found to do. [`Turn::choose`] picks what is done
/// now.
struct Turn<'a> {
    state: &'a RunState,
    rules: &'a Rules,
    waits: &'a Waits<'a>,
    decisions: Vec<(usize, Decision)>,
    questions: Vec<(Option<usize>, QuestionKind)>,
    actions: Vec<Action>,
}

impl Turn<'_> {
    fn collect(&mut self) {
        let state = self.state;
        let rules = self.rules;
        let (active, fresh): (Vec<_>, Vec<_>) = self
            .waits
            .unsettled()
            .partition(|task| state.tasks[*task].is_active());
        let mut nexts: Vec<_> = active
            .into_iter()
            .map(|task| (task, self.next(task)))
            .collect();
        let candidates = nexts.iter().filter(|(task, next)| {
            matches!(next, Next::Queue(_) | Next::Land)
                && rules.wants(*task)
                && !state.tasks[*task].awaiting_capacity
        });
        let queue = MergeQueue::new(
            state,
            self.waits,
            candidates.map(|(task, _)| *task).collect(),
        );
        // Checks have to take turns, so the candidates that are nearest to landing go first.
        nexts.sort_by_key(|(task, _)| queue.position(*task).unwrap_or(usize::MAX));

        let mut to_implement = Vec::new();
        for (task, next) in nexts {
            if state.running_for(Some(task)).next().is_some() {
                continue;
            }
            let next = match next {
                Next::Fault(fault) => blame::blame(&state.tasks[task], rules, &queue, *fault),
                next => Some(next),
            };
            match next {
                Some(Next::Decide(decision)) => self.decisions.push((task, decision)),
                Some(Next::Ask(kind @ QuestionKind::RedOnParent { .. })) => {
                    self.ask_about_parent(task, &queue, kind)
                }
                Some(Next::Ask(kind)) => self.questions.push((Some(task), kind)),
                _ if !rules.wants(task) || state.tasks[task].awaiting_capacity => {}
                Some(Next::Implement) => to_implement.push(task),
                Some(Next::Prepare(purpose)) => self.start(Some(task), purpose),
                Some(Next::Queue(purposes)) => self.advance(task, &queue, Some(purposes)),
                Some(Next::Land) => self.advance(task, &queue, None),
                Some(Next::Fault(_)) | None => {}
            }
        }

        self.ask_about_the_run(&fresh);
        if self.prepare_the_run() {
            self.implement(&to_implement, &fresh, &queue);
        }
        self.close_the_run();
    }

    fn next(&self, task: usize) -> Next {
        if let Some((Some(id), changes)) = &self.state.tampered
            && *id == self.state.task_spec(task).id
        {
            return Next::Ask(QuestionKind::Tampered {
                changes: changes.clone(),
            });
        }
        let facts = &self.state.tasks[task];
        let question = (facts.is_stopped.then_some(QuestionKind::Stopped))
            .or_else(|| too_many_lost(&facts.retries.lost_workers))
            .or_else(|| self.dependency_gone(task));
        match question.map_or_else(|| gates::next(self.state, self.rules, task), Next::Ask) {
            // These lead to an implementer or to the user in any case, with more to say than a note.
            next @ (Next::Implement | Next::Ask(_) | Next::Fault(_)) => next,
            _ if facts.is_outdated() => Next::Decide(Decision::Steer),
            next => next,
        }
    }

    /// Raises a question that belongs to no task.
    fn ask(&mut self, kind: QuestionKind) {
        self.questions.push((None, kind));
    }

    fn is_open(&self, kind: &QuestionKind) -> bool {
        self.state
            .questions
            .iter()
            .any(|open| discriminant(&open.kind) == discriminant(kind))
    }

    fn has_wanted_task(&self) -> bool {
        self.waits.unsettled().any(|task| self.rules.wants(task))
    }

    /// However many tasks meet a failure of their parent, it is one question for the run. A parent
    /// that has not landed may itself be the cause.
    fn ask_about_parent(&mut self, task: usize, queue: &MergeQueue, kind: QuestionKind) {
        match self.state.tasks[task]
            .work()
            .map(|work| queue.fate(&work.base))
        {
            Some(Fate::Queued) => {}
            Some(Fate::Superseded) => self.decisions.push((task, Decision::Recheck)),
            Some(Fate::Landed) | None => self.ask(kind),
        }
    }

    /// Asks about a ready task whose dependency was skipped or reverted.
    fn dependency_gone(&self, task: usize) -> Option<QuestionKind> {
        if !self.waits.is_ready(task) {
            return None;
        }
        let of = self.state.missing_dependency(task)?.clone();
        Some(QuestionKind::DependencyGone { of })
    }

    /// Rebases a candidate onto the one before it in the queue. One that rests there already starts
    /// its `steps`, or with `None` lands, if it is at the front.
    fn advance(&mut self, task: usize, queue: &MergeQueue, steps: Option<Vec<Purpose>>) {
        match (queue.position(task), steps) {
            (Some(at), _) if at == queue.aligned => self.start(
                Some(task),
                Purpose::Rebase {
                    onto: queue.base_at(at).clone(),
                },
            ),
            (Some(at), Some(steps)) if at < queue.aligned => steps
                .into_iter()
                .for_each(|step| self.start(Some(task), step)),
            (Some(0), None) => self.actions.push(Action::Land(task)),
            _ => {}
        }
    }

    fn start(&mut self, task: Option<usize>, purpose: Purpose) {
        let suites = self
            .state
            .running_steps()
            .map(|step| &step.purpose)
            .chain(self.starting().map(|(_, purpose)| purpose))
            .filter(|it| it.runs_checks())
            .count();
        if !purpose.runs_checks() || suites < self.rules.check_jobs {
            self.actions.push(Action::Start(task, purpose));
        }
    }

    fn starting(&self) -> impl Iterator<Item = (Option<usize>, &Purpose)> {
        self.actions.iter().filter_map(|action| match action {
            Action::Start(task, purpose) => Some((*task, purpose)),
            _ => None,
        })
    }

    fn is_over_budget(&self) -> bool {
        let usage = self.state.usage;
        self.rules
            .budget
            .is_some_and(|budget| usage.cost_usd.unwrap_or(0.0) >= budget)
            || self
                .rules
                .token_budget
                .is_some_and(|budget| usage.tokens() >= budget)
    }

    fn choose(mut self) -> Vec<Action> {
        let state = self.state;
        // A decision changes what the other tasks should do, so nothing else is done on the same
        // facts.
        if let Some((task, decision)) = self.decisions.pop().filter(|_| state.is_approved) {
            return vec![Action::Decide(task, decision)];
        }
        if !state.is_approved || state.tampered.is_some() {
            self.actions.clear();
        } else if state.unusable.is_some() {
            self.actions
                .retain(|action| matches!(action, Action::Land(_)));
        }
        let idle = state.running.is_empty() && self.actions.is_empty();
        if let Some(shortage) = state.shortage.as_ref().filter(|_| state.pushed.is_none()) {
            let may_wait = state.capacity_waits.is_some_and(|waits| waits < MAX_WAITS);
            match state.capacity_returns(self.rules.capacity_wait) {
                _ if shortage.push && idle && state.is_approved => self.actions.push(Action::Push),
                _ if shortage.push => {}
                Some(time) if may_wait && state.is_approved && state.unusable.is_none() => {
                    self.actions.push(Action::Wait(time))
                }
                _ if !may_wait && (idle || self.is_open(&QuestionKind::Capacity)) => {
                    self.ask(QuestionKind::Capacity)
                }
                _ => {}
            }
        }
        if let Some(action) = self.update_questions() {
            return vec![action];
        }
        let answer = |open| self.rules.advance_answers.response(state, open);
        if let Some(response) = state
            .questions
            .iter()
            .find_map(answer)
            .filter(|_| state.is_approved)
        {
            return vec![Action::Answer(response)];
        }
        if !state.needs_approval() && !state.begun {
            return vec![Action::Begin];
        }
        // Either of these changes what the other actions were decided on, so it is taken alone.
        let land = self
            .actions
            .iter()
            .find(|action| matches!(action, Action::Land(_)));
        if let Some(action) = land.or(self
            .actions
            .iter()
            .find(|action| matches!(action, Action::TryLiteral(..))))
        {
            return vec![action.clone()];
        }
        if state.running.is_empty() && self.actions.is_empty() {
            return vec![Action::End(self.ending())];
        }
        self.actions
    }

    /// The action that removes the first difference between the open questions and those that
    /// arise.
    fn update_questions(&self) -> Option<Action> {
        let state = self.state;
        let id = |task: &Option<usize>| task.map(|task| state.task_spec(task).id.clone());
        let same = |open: &Question, (task, kind): &(Option<usize>, QuestionKind)| {
            discriminant(&open.kind) == discriminant(kind) && open.task == id(task)
        };
        if let Some(open) = state
            .questions
            .iter()
            .find(|open| !self.questions.iter().any(|kind| same(open, kind)))
        {
            return Some(Action::Withdraw(open.id));
        }
        let (task, kind) = self
            .questions
            .iter()
            .find(|kind| !state.questions.iter().any(|open| same(open, kind)))?;
        Some(Action::Ask(Question {
            id: state.next_question(),
            task: id(task),
            kind: kind.clone(),
        }))
    }

    fn ending(&self) -> RunEnd {
        let state = self.state;
        let all_settled = !self.waits.settled.contains(&false);
        if let Some(ending) = &state.unusable {
            ending.clone()
        } else if state.needs_approval() {
            RunEnd::Waiting
        } else if all_settled && state.questions.is_empty() && state.shortage.is_none() {
            RunEnd::Done
        } else if !all_settled && !self.has_wanted_task() {
            RunEnd::Paused
        } else if state.shortage.is_some() {
            RunEnd::NoCapacity
        } else {
            RunEnd::Waiting
        }
    }
}
