//! Where tasks stand toward each other: what each one still waits for, and the queue of candidates
//! that want to land.
//!
//! A candidate joins the queue when its scope holds, and is rebased onto the candidate before it.
//! So it is checked once, on the very tree that it will land as, while the candidates ahead of it
//! are still in review.

use std::collections::{BTreeSet, HashMap};

use super::RunState;
use crate::id::Rev;

/// For every task, the unsettled tasks that it waits for, directly or through settled ones.
pub(super) struct Waits<'a> {
    state: &'a RunState,
    pub settled: Vec<bool>,
    /// What each settled task would still wait for. Only those that follow an unsettled task have
    /// an entry.
    through_settled: HashMap<usize, Vec<usize>>,
    /// What the tasks that the user has named wait for, in place of their usual dependencies.
    named: HashMap<usize, Vec<usize>>,
}

impl<'a> Waits<'a> {
    pub fn new(state: &'a RunState) -> Self {
        let settled = (0..state.tasks.len())
            .map(|task| state.is_settled(task))
            .collect();
        let mut waits = Self {
            state,
            settled,
            through_settled: HashMap::new(),
            named: HashMap::new(),
        };
        for task in state.in_order() {
            if waits.settled[task] && !waits.is_ready(task) {
                waits.through_settled.insert(task, waits.sorted(task));
            }
        }
        waits
    }

    /// Where a plan lists every task's dependencies, the tasks that the user names wait only for
    /// those, and for each other.
    pub fn with_named(mut self, named: Option<&BTreeSet<usize>>) -> Self {
        let state = self.state;
        let Some(named) = named.filter(|_| state.spec.format.lists_dependencies()) else {
            return self;
        };
        let mut previous = None;
        for task in state
            .in_order()
            .filter(|task| named.contains(task) && !self.settled[*task])
        {
            let open = state
                .task_spec(task)
                .needs
                .iter()
                .filter(|need| need.stated)
                .filter_map(|need| state.index_of(&need.task))
                .filter(|need| !self.settled[*need]);
            self.named
                .insert(task, open.chain(previous.replace(task)).collect());
        }
        self
    }

    /// The unsettled tasks, each after those that it waits for.
    pub fn unsettled(&self) -> impl Iterator<Item = usize> {
        self.state.in_order().filter(|task| !self.settled[*task])
    }

    pub fn is_ready(&self, task: usize) -> bool {
        self.of(task).next().is_none()
    }

    /// As [`Self::of`], in the plan's order and with each task once.
    pub fn sorted(&self, task: usize) -> Vec<usize> {
        Vec::from_iter(BTreeSet::from_iter(self.of(task)))
    }

    pub fn of(&self, task: usize) -> impl Iterator<Item = usize> {
        self.named
            .get(&task)
            .unwrap_or(&self.state.needs[task])
            .iter()
            .flat_map(|need| {
                if self.settled[*need] {
                    self.through_settled
                        .get(need)
                        .map_or(&[][..], Vec::as_slice)
                } else {
                    std::slice::from_ref(need)
                }
            })
            .copied()
    }
}

/// What will become of a tree that something was built on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Landed,
    Queued,
    Superseded,
}

pub(super) struct MergeQueue<'a> {
    state: &'a RunState,
    /// The candidates, in the order in which they will land.
    pub tasks: Vec<usize>,
    /// How many candidates, counted from the front, already rest on the one before them.
    pub aligned: usize,
}

impl<'a> MergeQueue<'a> {
    /// A candidate stays out while a task that it waits for is not among `candidates`, since it
    /// cannot land first.
    pub fn new(state: &'a RunState, waits: &Waits, mut candidates: Vec<usize>) -> Self {
        candidates.sort_by_key(|task| {
            (
                state.tasks[*task].candidate().map(|it| it.queue.ticket),
                state.task_spec(*task).rank,
            )
        });
        let mut queue = Self {
            state,
            tasks: Vec::new(),
            aligned: 0,
        };
        while let Some(at) = candidates
            .iter()
            .position(|task| waits.of(*task).all(|need| queue.tasks.contains(&need)))
        {
            queue.tasks.push(candidates.remove(at));
        }
        queue.aligned = (0..queue.tasks.len())
            .take_while(|at| {
                state.tasks[queue.tasks[*at]]
                    .work()
                    .is_some_and(|work| work.base.tree == queue.base_at(*at).tree)
            })
            .count();
        queue
    }

    pub fn position(&self, task: usize) -> Option<usize> {
        self.tasks.iter().position(|other| *other == task)
    }

    /// The commit that the candidate at this position has to be built on.
    pub fn base_at(&self, position: usize) -> &'a Rev {
        let ahead = position
            .checked_sub(1)
            .and_then(|ahead| self.state.tasks[self.tasks[ahead]].work());
        ahead.map_or(&self.state.tip, |work| &work.rev)
    }

    /// How many candidates from the front it takes to include all of `needs`. `None` if one is not
    /// aligned yet.
    pub fn depth(&self, mut needs: impl Iterator<Item = usize>) -> Option<usize> {
        needs.try_fold(0, |depth, need| {
            let position = self.position(need).filter(|at| *at < self.aligned)?;
            Some(depth.max(position + 1))
        })
    }

    pub fn fate(&self, base: &Rev) -> Fate {
        if self.state.tips.contains(&base.tree) {
            Fate::Landed
        } else if (1..=self.tasks.len()).any(|position| self.base_at(position).tree == base.tree) {
            Fate::Queued
        } else {
            Fate::Superseded
        }
    }
}
