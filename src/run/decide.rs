//! What to do next, from the facts alone.
//!
//! Questions are derived too: every call works out which ones arise, so one that an edit of the plan
//! or the configuration has settled is withdrawn without any rule of its own.

use std::mem::discriminant;

use jiff::Timestamp;

use super::gates::{Fault, Gates, Next};
use super::merge_queue::{Fate, MergeQueue, Waits};
use super::{Decision, Event, Implementer, Purpose, Question, QuestionKind, Rules, RunEnd, RunState};
use crate::plan::Tier;

/// How often in a row a step's worker may go away before the user is asked.
const MAX_LOST: usize = 3;
/// How many pauses for capacity may be in vain before the user is asked again.
const MAX_WAITS: u32 = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Write this to the journal, and decide again.
    Record(Event),
    /// Create the run branch.
    Begin,
    /// A step for a task, or for the run itself.
    Start(Option<usize>, Purpose),
    Land(usize),
    Push,
    /// Record [`Event::Waited`] at this time.
    Wait(Timestamp),
    /// Nothing is running, and nothing can be until something outside changes.
    End(RunEnd),
}

/// The actions to take now, in order. None means that steps are running, and that is all there is to do.
pub fn decide(state: &RunState, rules: &Rules) -> Vec<Action> {
    let waits = Waits::new(state).with_named(rules.only.as_ref());
    let mut turn = Turn { state, rules, waits: &waits, rulings: Vec::new(), asks: Vec::new(), actions: Vec::new() };
    turn.consider();
    turn.conclude()
}

struct Turn<'a> {
    state: &'a RunState,
    rules: &'a Rules,
    waits: &'a Waits<'a>,
    rulings: Vec<(usize, Decision)>,
    asks: Vec<(Option<usize>, QuestionKind)>,
    actions: Vec<Action>,
}

impl Turn<'_> {
    fn consider(&mut self) {
        let state = self.state;
        let rules = self.rules;
        let mut nexts: Vec<_> = (state.by_rank.iter().copied())
            .filter(|task| state.tasks[*task].active && !self.waits.settled[*task])
            .map(|task| (task, self.next(task)))
            .collect();
        let candidates = nexts.iter().filter(|(task, next)| {
            matches!(next, Next::Gates(_) | Next::Land) && rules.wants(*task) && !state.tasks[*task].awaiting_capacity
        });
        let line = MergeQueue::new(state, self.waits, candidates.map(|(task, _)| *task).collect());
        // Those nearest to landing go first, where checks have to take turns.
        nexts.sort_by_key(|(task, _)| line.tasks.iter().position(|other| other == task).unwrap_or(usize::MAX));

        let mut to_implement = Vec::new();
        for (task, next) in nexts {
            if state.running_for(Some(task)).next().is_some() {
                continue;
            }
            let next = match next {
                Next::Fault(fault) => self.blame(task, *fault, &line),
                next => Some(next),
            };
            match next {
                Some(Next::Rule(ruling)) => self.rulings.push((task, ruling)),
                Some(Next::Ask(ask)) => self.asks.push((Some(task), ask)),
                _ if !rules.wants(task) || state.tasks[task].awaiting_capacity => {}
                Some(Next::Implement) => to_implement.push(task),
                Some(Next::Prepare(purpose)) => self.start(Some(task), purpose),
                Some(Next::Gates(purposes)) => self.advance(task, &line, Some(purposes)),
                Some(Next::Land) => self.advance(task, &line, None),
                Some(Next::Fault(_)) | None => {}
            }
        }
        let unsettled = |task: &usize| !self.waits.settled[*task];
        let fresh: Vec<_> =
            state.by_rank.iter().copied().filter(unsettled).filter(|task| !state.tasks[*task].active).collect();
        self.ask_about_the_run(&fresh);
        if self.prepare_the_run() {
            self.implement(&to_implement, &fresh, &line);
        }
        self.close_the_run();
    }

    fn next(&self, task: usize) -> Next {
        let lost = &self.state.tasks[task].lost;
        match (&self.state.tampered, lost.last()) {
            (Some((Some(id), changes)), _) if *id == self.state.task_spec(task).id => {
                Next::Ask(QuestionKind::Tampered { changes: changes.clone() })
            }
            (_, Some(detail)) if lost.len() >= MAX_LOST => Next::Ask(QuestionKind::Lost { detail: detail.clone() }),
            _ => self.orphaned(task).map_or_else(|| Gates::new(self.state, self.rules, task).next(), Next::Ask),
        }
    }

    /// The question for a task that is ready, but for one that it names and that will not land.
    fn orphaned(&self, task: usize) -> Option<QuestionKind> {
        let of = self.waits.of(task).next().is_none().then(|| self.state.missing_dependency(task))??;
        Some(QuestionKind::Orphan { of: of.clone() })
    }

    /// The question for a task whose turn has come, and that the plan marks blocked.
    fn held(&self, task: usize) -> Option<QuestionKind> {
        (self.state.is_approved && self.state.is_held(task) && self.waits.of(task).next().is_none())
            .then_some(QuestionKind::Held)
    }

    /// What follows from a fault; `None` while that depends on work that has yet to land.
    fn blame(&self, place: usize, fault: Fault, line: &MergeQueue) -> Option<Next> {
        let task = &self.state.tasks[place];
        let Fault { findings, on, instead } = fault;
        let rule = |ruling| Some(Next::Rule(ruling));
        if task.current.unsimplified.is_some() {
            return rule(Decision::Unsimplify);
        }
        match on.map(|base| line.fate(&base)) {
            Some(Fate::InLine) => return None,
            Some(Fate::Superseded) => return rule(Decision::Void),
            Some(Fate::Landed) | None => {}
        }
        match (task.current.by, line.fate(&task.current.origin), instead) {
            (Implementer::LiteralFirst, ..) => rule(Decision::TakeOver),
            (Implementer::Person, _, instead) => instead.or(rule(Decision::Redo { findings })),
            (_, Fate::InLine, _) => None,
            (_, Fate::Superseded, _) => rule(Decision::Redo { findings }),
            // Earlier tasks cannot supply what only the user can.
            (
                ..,
                Some(
                    ask @ Next::Ask(
                        QuestionKind::Blocked { required_action: Some(_), .. } | QuestionKind::Denied { .. },
                    ),
                ),
            ) => Some(ask),
            _ if task.current.early && !task.current.accepted => rule(Decision::Defer { findings }),
            (.., Some(instead)) => Some(instead),
            // What was accepted and still cannot land does not merge, which only an agent can mend.
            _ if task.current.accepted || task.retry_granted || task.revisions < self.rules.revisions => {
                rule(Decision::Revise { findings })
            }
            _ => Some(Next::Ask(QuestionKind::Revisions { findings })),
        }
    }

    /// Moves a candidate on: onto the one before it, through its `steps`, or with none left onto the branch.
    fn advance(&mut self, task: usize, line: &MergeQueue, steps: Option<Vec<Purpose>>) {
        match (line.tasks.iter().position(|other| *other == task), steps) {
            (Some(at), _) if at == line.aligned => {
                self.start(Some(task), Purpose::Carry { onto: line.before(at).clone() })
            }
            (Some(at), Some(steps)) if at < line.aligned => {
                steps.into_iter().for_each(|step| self.start(Some(task), step))
            }
            (Some(0), None) => self.actions.push(Action::Land(task)),
            _ => {}
        }
    }

    fn start(&mut self, task: Option<usize>, purpose: Purpose) {
        let running = self.state.running.iter().map(|step| &self.state.step(*step).purpose);
        let suites = running.chain(self.starting().map(|(_, purpose)| purpose)).filter(|it| it.runs_checks()).count();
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
        self.rules.budget.is_some_and(|budget| usage.cost_usd.unwrap_or(0.0) >= budget)
            || self.rules.token_budget.is_some_and(|budget| usage.tokens() >= budget)
    }

    /// The questions that belong to no attempt. `fresh` are the tasks that have not begun.
    fn ask_about_the_run(&mut self, fresh: &[usize]) {
        let state = self.state;
        let rules = self.rules;
        if state.needs_approval() {
            self.asks.push((None, QuestionKind::Approval));
        }
        if let Some((task, changes)) = &state.tampered
            && !task.as_ref().and_then(|id| state.index_of(id)).is_some_and(|task| state.tasks[task].active)
        {
            self.asks.push((None, QuestionKind::Tampered { changes: changes.clone() }));
        }
        if let Some(detail) = state.lost.last().filter(|_| state.lost.len() >= MAX_LOST) {
            self.asks.push((None, QuestionKind::Lost { detail: detail.clone() }));
        }
        let is_open =
            |ask: &QuestionKind| state.questions.iter().any(|open| discriminant(&open.kind) == discriminant(ask));
        let more_is_wanted = fresh.iter().any(|task| rules.wants(*task));
        if let Some(landed) = state.unconfirmed.clone().filter(|_| rules.step && !fresh.is_empty()) {
            // A user who comes back for another task by name has just confirmed the last one.
            let was_wanted = state.index_of(&landed).is_some_and(|task| rules.wants(task));
            let ask = QuestionKind::Step { landed };
            self.asks.extend((is_open(&ask) || (was_wanted && more_is_wanted)).then_some((None, ask)));
        }
        if rules.concern_limit > 0 && state.concerned.len() >= rules.concern_limit as usize {
            // Without lookahead these tasks would not have begun, so they do not land either.
            let ahead = rules.lookahead && (0..state.tasks.len()).any(|task| state.tasks[task].active);
            self.actions.retain(|action| !(ahead && matches!(action, Action::Land(_))));
            let ask = QuestionKind::Concerns { tasks: state.concerned.clone() };
            self.asks.extend((ahead || more_is_wanted || (is_open(&ask) && !fresh.is_empty())).then_some((None, ask)));
        }
        let obstacle = |task: &usize| Some((Some(*task), self.held(*task).or_else(|| self.orphaned(*task))?));
        let obstacles: Vec<_> = fresh.iter().filter_map(obstacle).collect();
        self.asks.extend(obstacles);
    }

    /// Whether implementers may start: the subjects have been tried, and the project check is green or
    /// known not to be.
    fn prepare_the_run(&mut self) -> bool {
        let state = self.state;
        if !(0..state.tasks.len()).any(|task| !self.waits.settled[task] && self.rules.wants(task)) {
            return false;
        }
        let cut_short = || state.failures(&state.tip, &state.red).iter().any(|it| self.rules.has_more_time_for(it));
        let step = if !state.any_attempt && (!state.tip_checked || cut_short()) {
            Purpose::Baseline { on: state.tip.clone() }
        } else if !state.any_attempt && !state.turned_red().is_empty() {
            let failed = state.failures(&state.tip, &state.red).into_iter().cloned().collect();
            self.asks.push((None, QuestionKind::RedAtStart { failed }));
            return false;
        } else if self.rules.hooks && !state.messages_tried {
            Purpose::TryMessages
        } else {
            return true;
        };
        self.start_for_the_run(step);
        false
    }

    fn start_for_the_run(&mut self, purpose: Purpose) {
        if self.state.running_for(None).next().is_none() && self.state.lost.len() < MAX_LOST {
            self.start(None, purpose);
        }
    }

    /// Gives free seats to the tasks that are under way, and then to `fresh` ones.
    fn implement(&mut self, under_way: &[usize], fresh: &[usize], line: &MergeQueue) {
        let state = self.state;
        let rules = self.rules;
        let stopped = state.shortage.is_some() || self.asks.iter().any(|(_, ask)| ask.stops_the_run());
        let mut busy: Vec<_> =
            state.running.iter().filter_map(|step| state.index_of(state.step(*step).task.as_ref()?)).collect();
        busy.extend(self.starting().filter_map(|(task, _)| task));
        let (reviewed, in_gates): (Vec<usize>, Vec<usize>) =
            line.tasks.iter().partition(|task| state.tasks[**task].current.is_reviewed() && !busy.contains(task));
        busy.extend(in_gates);
        busy.sort_unstable();
        busy.dedup();
        let mut seats = rules.jobs.saturating_sub(busy.len());
        for task in under_way.iter().chain(if stopped { &[] } else { fresh }).copied() {
            let asked_about = || self.asks.iter().any(|(about, _)| *about == Some(task));
            if !rules.wants(task) || state.tasks[task].manual.is_some() || state.is_held(task) || asked_about() {
                continue;
            }
            let Some(reach) = self.reach(task, line) else { continue };
            if self.is_over_budget() {
                return self.asks.push((None, QuestionKind::Budget));
            }
            if seats == 0 {
                return;
            }
            // One slow review ahead of them must not idle the seats of those that only wait to land. They
            // do count against lookahead, or there would be no end to the work that rests on that review.
            if reach > 0 && seats <= reviewed.len() {
                continue;
            }
            seats -= 1;
            self.start(Some(task), self.attempt(task, line, reach));
        }
    }

    /// How much of the line the task has to be built on, if it is ready.
    fn reach(&self, task: usize, line: &MergeQueue) -> Option<usize> {
        if self.state.tasks[task].deferred && self.earlier(task).next().is_some() {
            return None;
        }
        line.reach(self.waits.of(task)).filter(|reach| *reach == 0 || self.rules.lookahead)
    }

    /// The unsettled tasks that the plan has before this one.
    fn earlier(&self, task: usize) -> impl Iterator<Item = usize> {
        let before = self.state.by_rank.iter().copied().take_while(move |other| *other != task);
        before.filter(|other| !self.waits.settled[*other] && self.rules.wants(*other))
    }

    /// The implementer's step, or what has to be done to the earlier work first.
    fn attempt(&self, place: usize, line: &MergeQueue, reach: usize) -> Purpose {
        let card = self.state.task_spec(place);
        let task = &self.state.tasks[place];
        let rules = self.rules;
        let gates = Gates::new(self.state, rules, place);
        let base = line.before(reach).clone();
        // `literal` always starts from the base.
        if let Some(work) = task.work.as_ref().filter(|_| !rules.literal) {
            let (_, strays) = gates.outside(work);
            if !strays.is_empty() {
                return Purpose::Trim { paths: strays.into_iter().map(|(path, _)| path).collect() };
            }
            if work.base.tree != base.tree {
                return Purpose::Carry { onto: base };
            }
        }
        let trivial = card.tier == Tier::Mechanical && !card.files.is_empty() && task.work.is_none();
        let by = if rules.literal {
            Implementer::Literal
        } else if rules.literal_first && trivial && !task.literal_tried && task.attempt <= 1 {
            Implementer::LiteralFirst
        } else {
            Implementer::Agent
        };
        let is_last = task.revisions > 0 && task.revisions >= rules.revisions;
        let tier = if is_last || task.escalated { card.tier.up() } else { card.tier };
        let lacks = |other: usize| !line.tasks[..reach].contains(&other) && !gates.shares_group(other);
        Purpose::Implement { by, tier, base, early: rules.infer && self.earlier(place).any(lacks) }
    }

    /// With every task settled: the project check must not have turned red, and the final review is due.
    fn close_the_run(&mut self) {
        let state = self.state;
        if self.waits.settled.contains(&false) || !state.any_attempt {
            return;
        }
        let red = state.turned_red();
        if !red.is_empty() && !state.red_end_accepted {
            if state.tip_checked {
                let failed = state.failures(&state.tip, red).into_iter().cloned().collect();
                self.asks.push((None, QuestionKind::RedAtEnd { failed }));
            } else {
                self.start_for_the_run(Purpose::Baseline { on: state.tip.clone() });
            }
        } else if self.rules.final_review
            && state.final_review.is_none()
            && state.shortage.is_none()
            && state.tip.tree != state.base.tree
        {
            if self.is_over_budget() {
                self.asks.push((None, QuestionKind::Budget));
            } else {
                self.start_for_the_run(Purpose::FinalReview);
            }
        }
    }

    fn conclude(mut self) -> Vec<Action> {
        let state = self.state;
        // A ruling changes what the other tasks should do, so nothing else is done on the same facts.
        if let Some((task, ruling)) = self.rulings.pop().filter(|_| state.is_approved) {
            return vec![Action::Record(Event::Ruled { task: state.task_spec(task).id.clone(), ruling })];
        }
        if !state.is_approved || state.tampered.is_some() {
            self.actions.clear();
        } else if state.unusable.is_some() {
            self.actions.retain(|action| matches!(action, Action::Land(_)));
        }
        let idle = state.running.is_empty() && self.actions.is_empty();
        if let Some(shortage) = state.shortage.as_ref().filter(|_| state.pushed.is_none()) {
            let patient = state.waits.is_some_and(|waits| waits < MAX_WAITS);
            match state.capacity_returns(self.rules.capacity_wait) {
                _ if shortage.push && idle && state.is_approved => self.actions.push(Action::Push),
                _ if shortage.push => {}
                Some(time) if patient && state.is_approved && state.unusable.is_none() => {
                    self.actions.push(Action::Wait(time))
                }
                _ if !patient && (idle || state.questions.iter().any(|open| open.kind == QuestionKind::Capacity)) => {
                    self.asks.push((None, QuestionKind::Capacity))
                }
                _ => {}
            }
        }
        if let Some(event) = self.settle_questions() {
            return vec![Action::Record(event)];
        }
        if !state.needs_approval() && !state.begun {
            return vec![Action::Begin];
        }
        if let Some(land) = self.actions.iter().find(|action| matches!(action, Action::Land(_))) {
            return vec![land.clone()];
        }
        if state.running.is_empty() && self.actions.is_empty() {
            return vec![Action::End(self.ending())];
        }
        self.actions
    }

    /// The first difference between the questions that are open and those that arise.
    fn settle_questions(&self) -> Option<Event> {
        let state = self.state;
        let id = |task: &Option<usize>| task.map(|task| state.task_spec(task).id.clone());
        let same = |open: &Question, (task, ask): &(Option<usize>, QuestionKind)| {
            discriminant(&open.kind) == discriminant(ask) && open.task == id(task)
        };
        if let Some(open) = state.questions.iter().find(|open| !self.asks.iter().any(|ask| same(open, ask))) {
            return Some(Event::Withdrawn { question: open.id });
        }
        let (task, ask) = self.asks.iter().find(|ask| !state.questions.iter().any(|open| same(open, ask)))?;
        Some(Event::Asked { question: Question { id: state.next_question(), task: id(task), kind: ask.clone() } })
    }

    fn ending(&self) -> RunEnd {
        let state = self.state;
        let mut unsettled = (0..state.tasks.len()).filter(|task| !self.waits.settled[*task]).peekable();
        if let Some(ending) = &state.unusable {
            ending.clone()
        } else if state.needs_approval() {
            RunEnd::Waiting
        } else if unsettled.peek().is_none() && state.questions.is_empty() && state.shortage.is_none() {
            RunEnd::Done
        } else if unsettled.peek().is_some() && !unsettled.any(|task| self.rules.wants(task)) {
            RunEnd::Paused
        } else if state.shortage.is_some() {
            RunEnd::NoCapacity
        } else {
            RunEnd::Waiting
        }
    }
}
