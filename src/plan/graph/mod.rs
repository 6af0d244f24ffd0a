//! The order of a plan's tasks: who waits for whom, and why.
//!
//! Tasks are first put in one line that respects what they state. Every other edge points back along
//! that line, so none can close a cycle.

mod infer;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::fmt;

use super::{Format, Parallel, Plan};
use crate::plan::scope::{Scope, ScopeIndex};
pub use infer::named_tasks;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// For each task, those that it directly waits for. An edge that others imply is left out, unless it is stated.
    pub needs: Vec<Vec<Edge>>,
    /// For each task, its place in a line where each comes after all that it waits for.
    pub rank: Vec<usize>,
    /// Where the plan asks for tasks to run together and they cannot.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// An index into the plan's tasks.
    pub on: usize,
    pub why: Why,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Why {
    /// A dependency by name.
    Stated,
    Follows,
    /// One of the two declares no files.
    Unscoped,
    Overlap(String),
    NamesTask,
    /// A file, module or symbol of the earlier task.
    Uses(String),
    /// The earlier task changes this manifest, which lies above the later one's files.
    Manifest(String),
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stated => write!(f, "the plan says so"),
            Self::Follows => write!(f, "it comes next in the plan"),
            Self::Unscoped => write!(f, "a task that declares no files runs alone"),
            Self::Overlap(path) => write!(f, "both may change {path}"),
            Self::NamesTask => write!(f, "it names that task"),
            Self::Uses(name) => write!(f, "it uses {name}"),
            Self::Manifest(path) => write!(f, "it builds with {path}"),
        }
    }
}

/// `scopes` holds one scope for each task of the plan.
pub fn order(plan: &Plan, scopes: &[Scope], parallel: Parallel) -> Order {
    let stated = stated(plan);
    let line = line(&stated);
    let mut graph = Graph::new(&line);
    let mut notices = Vec::new();
    let mut earlier = (parallel == Parallel::Infer).then(|| infer::Earlier::new(plan, scopes));
    let parties =
        if parallel == Parallel::Off { (0..line.len()).collect() } else { parties(plan, scopes, &mut notices) };
    let mut previous: &[usize] = &[];
    for stage in line.chunk_by(|&a, &b| parties[a] == parties[b]) {
        let mut neighbours = ScopeIndex::default();
        for &task in stage {
            let mut edges: Vec<_> = stated[task].iter().map(|&on| Edge { on, why: Why::Stated }).collect();
            if stage.len() > 1 {
                let scope = &scopes[task];
                let mentions = plan.tasks[task].mentions.iter().filter(|_| scope.everything);
                edges.extend(overlaps(&neighbours, scope.own().chain(mentions.clone())));
                neighbours.insert(scope.own().chain(mentions), task);
            }
            match &earlier {
                Some(earlier) => edges.extend(earlier.edges(task)),
                None => edges.extend(previous.iter().map(|&on| Edge { on, why: Why::Follows })),
            }
            for Edge { on, why } in graph.add(task, edges) {
                if parties[*on] == parties[task] && *why != Why::Stated {
                    let first = &plan.tasks[*on].id;
                    let second = &plan.tasks[task].id;
                    notices.push(format!("Tasks {first} and {second} are declared parallel, but run in order: {why}."));
                }
            }
        }
        if let Some(earlier) = &mut earlier {
            earlier.extend(stage);
        }
        previous = stage;
    }
    Order { needs: graph.needs, rank: graph.rank, notices }
}

fn overlaps<'a>(held: &ScopeIndex, patterns: impl Iterator<Item = &'a String>) -> impl Iterator<Item = Edge> {
    held.overlapping(patterns).into_iter().map(|(on, path)| Edge { on, why: Why::Overlap(path.to_owned()) })
}

fn stated(plan: &Plan) -> Vec<Vec<usize>> {
    let places: HashMap<_, _> = plan.tasks.iter().enumerate().map(|(place, task)| (&task.id, place)).collect();
    plan.tasks.iter().map(|task| task.depends_on.iter().filter_map(|id| places.get(id).copied()).collect()).collect()
}

/// Document order, but that a task is put off until all that it depends on have come.
fn line(stated: &[Vec<usize>]) -> Vec<usize> {
    let mut waiting: Vec<_> = stated.iter().map(Vec::len).collect();
    let mut dependents = vec![Vec::new(); stated.len()];
    for (task, needs) in stated.iter().enumerate() {
        needs.iter().for_each(|&need| dependents[need].push(task));
    }
    let mut ready: BinaryHeap<_> = (0..stated.len()).filter(|&task| waiting[task] == 0).map(Reverse).collect();
    let mut line = Vec::with_capacity(stated.len());
    while let Some(Reverse(task)) = ready.pop() {
        line.push(task);
        for &dependent in &dependents[task] {
            waiting[dependent] -= 1;
            if waiting[dependent] == 0 {
                ready.push(Reverse(dependent));
            }
        }
    }
    assert_eq!(line.len(), stated.len(), "reading a plan refuses a cycle");
    line
}

/// For each task, the first of the neighbours that it may run beside, which may be itself.
fn parties(plan: &Plan, scopes: &[Scope], notices: &mut Vec<String>) -> Vec<usize> {
    // spec-kit has no way to declare files, so its `[P]` has to be taken on the paths that it mentions.
    let is_alone = |task: usize| scopes[task].everything && plan.format != Format::SpecKit;
    let grouped = |a: usize, b: usize| {
        plan.tasks[a].group.is_some() && plan.tasks.get(b).is_some_and(|other| other.group == plan.tasks[a].group)
    };
    let mut parties: Vec<usize> = Vec::with_capacity(plan.tasks.len());
    for (place, task) in plan.tasks.iter().enumerate() {
        let neighbour = place.checked_sub(1).filter(|&before| grouped(place, before));
        if is_alone(place) && (neighbour.is_some() || grouped(place, place + 1)) {
            notices.push(format!("Task {} is declared parallel, but runs alone: it declares no files.", task.id));
        }
        parties.push(neighbour.filter(|&before| !is_alone(before) && !is_alone(place)).map_or(place, |n| parties[n]));
    }
    parties
}

/// The edges so far, transitively reduced.
struct Graph {
    needs: Vec<Vec<Edge>>,
    rank: Vec<usize>,
    /// For each task, a bit for the rank of each task that it waits for, however indirectly.
    behind: Vec<Vec<u64>>,
}

impl Graph {
    fn new(line: &[usize]) -> Self {
        let mut rank = vec![0; line.len()];
        line.iter().enumerate().for_each(|(place, &task)| rank[task] = place);
        Self { needs: vec![Vec::new(); line.len()], behind: vec![Vec::new(); line.len()], rank }
    }

    /// Gives the edges that are kept. Of several to one task, the first gives the reason.
    fn add(&mut self, task: usize, mut edges: Vec<Edge>) -> &[Edge] {
        edges.sort_by_key(|edge| Reverse(self.rank[edge.on]));
        edges.dedup_by_key(|edge| edge.on);
        let mut behind = vec![0_u64; self.rank[task].div_ceil(64)];
        edges.retain(|edge| {
            let word = self.rank[edge.on] / 64;
            let bit = 1 << (self.rank[edge.on] % 64);
            let is_implied = behind[word] & bit != 0;
            if !is_implied {
                behind[word] |= bit;
                behind.iter_mut().zip(&self.behind[edge.on]).for_each(|(ours, theirs)| *ours |= theirs);
            }
            !is_implied || edge.why == Why::Stated
        });
        edges.sort_by_key(|edge| edge.on);
        edges.shrink_to_fit();
        self.behind[task] = behind;
        self.needs[task] = edges;
        &self.needs[task]
    }
}
