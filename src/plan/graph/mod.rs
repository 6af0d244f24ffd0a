//! Works out which tasks of a plan wait for which others, and why.
//!
//! The tasks are first put in one sequence that respects their stated dependencies. Every other
//! edge points backwards along that sequence, so the graph can have no cycle. The sequence is cut
//! into stages: a stage is a run of neighbours that are declared parallel, or else a single task.

mod edge;
mod infer;
mod references;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use edge::overlaps;
pub use edge::{Edge, EdgeReason};
pub use references::{TaskIndices, named_tasks};

use super::{Format, Parallel, Plan};
use crate::plan::scope::{Scope, ScopeIndex};

pub struct TaskOrder {
    /// For each task, the tasks that it directly waits for. An edge that follows from other edges
    /// is left out, unless the plan states it.
    pub dependencies: Vec<Vec<Edge>>,
    /// For each task, its position in a sequence in which every task comes after all that it waits
    /// for.
    pub rank: Vec<usize>,
    /// Messages about tasks that the plan declares parallel, but that cannot run together.
    pub notices: Vec<String>,
}

/// Orders the plan's tasks. `scopes` holds one scope for each task.
pub fn order(plan: &Plan, scopes: &[Scope], parallel: Parallel) -> TaskOrder {
    let stated = stated_dependencies(plan);
    let sequence = topological_order(&stated);
    let mut graph = ReducedGraph::new(&sequence);
    let mut notices = Vec::new();
    let mut earlier = (parallel == Parallel::Infer).then(|| infer::EarlierTasks::new(plan, scopes));
    let group_leaders = if parallel == Parallel::Off {
        (0..sequence.len()).collect()
    } else {
        group_leaders(plan, scopes, &mut notices)
    };
    let mut previous: &[usize] = &[];
    for stage in sequence.chunk_by(|&a, &b| group_leaders[a] == group_leaders[b]) {
        let mut neighbours = ScopeIndex::default();
        for &task in stage {
            let mut edges: Vec<_> = EdgeReason::Stated.edges_to(&stated[task]).collect();
            if stage.len() > 1 {
                let scope = &scopes[task];
                let mentions = plan.tasks[task]
                    .mentions
                    .iter()
                    .filter(|_| scope.everything);
                edges.extend(overlaps(
                    &neighbours,
                    scope.own_patterns().chain(mentions.clone()),
                ));
                neighbours.insert(scope.own_patterns().chain(mentions), task);
            }
            match &earlier {
                Some(earlier) => edges.extend(earlier.edges(task)),
                None => edges.extend(EdgeReason::Follows.edges_to(previous)),
            }
            for Edge { on, reason } in graph.add(task, edges) {
                if group_leaders[*on] == group_leaders[task] && *reason != EdgeReason::Stated {
                    let first = &plan.tasks[*on].id;
                    let second = &plan.tasks[task].id;
                    notices.push(format!(
                        "Tasks {first} and {second} are declared parallel, but run in order: \
                         {reason}."
                    ));
                }
            }
        }
        if let Some(earlier) = &mut earlier {
            earlier.add_stage(stage);
        }
        previous = stage;
    }
    TaskOrder {
        dependencies: graph.needs,
        rank: graph.rank,
        notices,
    }
}

/// For each task, the indices of the tasks that the plan says it depends on.
fn stated_dependencies(plan: &Plan) -> Vec<Vec<usize>> {
    let indices = TaskIndices::of(plan);
    plan.tasks
        .iter()
        .map(|task| {
            task.depends_on
                .iter()
                .filter_map(|id| indices.get(id.as_str()))
                .collect()
        })
        .collect()
}

/// The tasks in document order, except that each is put off until after all that it depends on.
fn topological_order(stated: &[Vec<usize>]) -> Vec<usize> {
    let mut waiting: Vec<_> = stated.iter().map(Vec::len).collect();
    let mut dependents = vec![Vec::new(); stated.len()];
    for (task, needs) in stated.iter().enumerate() {
        for &need in needs {
            dependents[need].push(task);
        }
    }
    let mut ready: BinaryHeap<_> = (0..stated.len())
        .filter(|&task| waiting[task] == 0)
        .map(Reverse)
        .collect();
    let mut sequence = Vec::with_capacity(stated.len());
    while let Some(Reverse(task)) = ready.pop() {
        sequence.push(task);
        for &dependent in &dependents[task] {
            waiting[dependent] -= 1;
            if waiting[dependent] == 0 {
                ready.push(Reverse(dependent));
            }
        }
    }
    assert_eq!(
        sequence.len(),
        stated.len(),
        "reading a plan refuses a cycle"
    );
    sequence
}

/// For each task, the index of the first task in its group of neighbours that may run together. A
/// task that runs alone leads its own group.
fn group_leaders(plan: &Plan, scopes: &[Scope], notices: &mut Vec<String>) -> Vec<usize> {
    // A task that declares no files runs alone. But spec-kit and Kiro have no way to declare files,
    // so their marks are trusted, and the paths that a task mentions are compared instead.
    let is_alone = |task: usize| {
        scopes[task].everything && !matches!(plan.format, Format::SpecKit | Format::Kiro)
    };
    let grouped = |a: usize, b: usize| {
        plan.tasks[a].group.is_some()
            && plan
                .tasks
                .get(b)
                .is_some_and(|other| other.group == plan.tasks[a].group)
    };
    let mut group_leaders: Vec<usize> = Vec::with_capacity(plan.tasks.len());
    for (index, task) in plan.tasks.iter().enumerate() {
        let neighbour = index
            .checked_sub(1)
            .filter(|&before| grouped(index, before));
        if is_alone(index) && (neighbour.is_some() || grouped(index, index + 1)) {
            notices.push(format!(
                "Task {} is declared parallel, but runs alone: it declares no files.",
                task.id
            ));
        }
        group_leaders.push(
            neighbour
                .filter(|&before| !is_alone(before) && !is_alone(index))
                .map_or(index, |n| group_leaders[n]),
        );
    }
    group_leaders
}

/// The edges so far, without those that follow from other edges (a transitive reduction).
struct ReducedGraph {
    needs: Vec<Vec<Edge>>,
    rank: Vec<usize>,
    /// For each task, a bit set of the tasks that it waits for, directly or not. Bits are numbered
    /// by rank.
    ancestors: Vec<Vec<u64>>,
}

impl ReducedGraph {
    fn new(sequence: &[usize]) -> Self {
        let mut rank = vec![0; sequence.len()];
        for (index, &task) in sequence.iter().enumerate() {
            rank[task] = index;
        }
        Self {
            needs: vec![Vec::new(); sequence.len()],
            ancestors: vec![Vec::new(); sequence.len()],
            rank,
        }
    }

    /// Sets the edges of `task`, and returns those that are kept. If several edges lead to the same
    /// task, the first one gives the reason.
    fn add(&mut self, task: usize, mut edges: Vec<Edge>) -> &[Edge] {
        edges.sort_by_key(|edge| Reverse(self.rank[edge.on]));
        edges.dedup_by_key(|edge| edge.on);
        let mut ancestors = vec![0_u64; self.rank[task].div_ceil(64)];
        edges.retain(|edge| {
            let word = self.rank[edge.on] / 64;
            let bit = 1 << (self.rank[edge.on] % 64);
            let is_implied = ancestors[word] & bit != 0;
            if !is_implied {
                ancestors[word] |= bit;
                ancestors
                    .iter_mut()
                    .zip(&self.ancestors[edge.on])
                    .for_each(|(ours, theirs)| *ours |= theirs);
            }
            !is_implied || edge.reason == EdgeReason::Stated
        });
        edges.sort_by_key(|edge| edge.on);
        edges.shrink_to_fit();
        self.ancestors[task] = ancestors;
        self.needs[task] = edges;
        &self.needs[task]
    }
}
