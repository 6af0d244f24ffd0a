//! Says which tasks get an implementer now, who that is, and on which base it starts.

use std::collections::HashSet;

use super::{Action, Turn};
use crate::plan::Tier;
use crate::run::merge_queue::MergeQueue;
use crate::run::{Implementer, Purpose, QuestionKind};

impl Turn<'_> {
    /// Starts as many implementers as `jobs` allows: first for the tasks that are under way, then
    /// for `fresh` ones.
    pub(super) fn implement(&mut self, under_way: &[usize], fresh: &[usize], queue: &MergeQueue) {
        let state = self.state;
        let rules = self.rules;
        let stopped =
            state.shortage.is_some() || self.questions.iter().any(|(_, kind)| kind.stops_the_run());
        let mut busy: HashSet<_> = state
            .running_steps()
            .filter_map(|step| state.task_index(&step.task))
            .collect();
        busy.extend(self.starting().filter_map(|(task, _)| task));
        let (reviewed, in_gates): (Vec<usize>, Vec<usize>) = queue
            .tasks
            .iter()
            .partition(|task| state.tasks[**task].is_reviewed() && !busy.contains(task));
        busy.extend(in_gates);

        let mut free = rules.jobs.saturating_sub(busy.len());
        for &task in under_way.iter().chain(if stopped { &[] } else { fresh }) {
            let asked_about = || self.questions.iter().any(|(about, _)| *about == Some(task));
            if !rules.wants(task)
                || state.tasks[task].manual.is_some()
                || state.is_held(task)
                || asked_about()
            {
                continue;
            }
            let Some(depth) = self.depth(task, queue) else {
                continue;
            };
            if self.is_over_budget() {
                return self.ask(QuestionKind::Budget);
            }
            if free == 0 || rules.is_for_person {
                return;
            }
            // Reviewed candidates only wait to land, so they do not count against `jobs`. They do
            // count against lookahead, or there would be no end to the work that rests
            // on one slow review.
            if depth > 0 && free <= reviewed.len() {
                continue;
            }
            free -= 1;
            self.actions.push(self.attempt(task, queue, depth));
        }
    }

    /// How many candidates of the queue the task has to be built on. `None` if the task is not
    /// ready.
    fn depth(&self, task: usize, queue: &MergeQueue) -> Option<usize> {
        if self.state.tasks[task].retries.deferred && self.earlier(task).next().is_some() {
            return None;
        }
        queue
            .depth(self.waits.of(task))
            .filter(|depth| *depth == 0 || self.rules.lookahead)
    }

    /// The unsettled tasks that the plan has before this one.
    fn earlier(&self, task: usize) -> impl Iterator<Item = usize> {
        self.waits
            .unsettled()
            .take_while(move |other| *other != task)
            .filter(|other| self.rules.wants(*other))
    }

    /// Starts the implementer, or the step that has to prepare the earlier work for it.
    fn attempt(&self, index: usize, queue: &MergeQueue, depth: usize) -> Action {
        let Self { state, rules, .. } = *self;
        let spec = state.task_spec(index);
        let task = &state.tasks[index];
        let base = queue.base_at(depth).clone();
        let start = |purpose| Action::Start(Some(index), purpose);
        // `literal` always starts from the base.
        if let Some(work) = task.work().filter(|_| !rules.literal) {
            let paths = state.outside_scope(rules, index, work).refused_paths();
            if !paths.is_empty() {
                return start(Purpose::Restore { paths });
            }
            if work.base.tree != base.tree {
                return start(Purpose::Rebase { onto: base });
            }
        }
        let is_trivial =
            spec.tier == Tier::Mechanical && !spec.files.is_empty() && task.work().is_none();
        let by = if rules.literal {
            Implementer::Literal
        } else if rules.literal_first
            && is_trivial
            && !task.retries.literal_tried
            && task.attempt <= 1
        {
            match rules.spelled_out.get(&(index, base.tree.clone())) {
                None => return Action::TryLiteral(index, base),
                Some(true) => Implementer::LiteralFirst,
                Some(false) => Implementer::Agent,
            }
        } else {
            Implementer::Agent
        };
        let is_last = task.retries.revisions > 0 && task.retries.revisions >= rules.revisions;
        let tier = if is_last || task.retries.escalated {
            spec.tier.next_higher()
        } else {
            spec.tier
        };
        let lacks = |other: usize| {
            !queue.tasks[..depth].contains(&other) && !state.share_group(index, other)
        };
        start(Purpose::Implement {
            by,
            tier,
            base,
            early: rules.infer && self.earlier(index).any(lacks),
        })
    }
}
