//! An edge of the task graph: the task that another task waits for, and the reason.

use std::fmt;

use crate::plan::scope::ScopeIndex;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The index, among the plan's tasks, of the task that is waited for.
    pub on: usize,
    pub reason: EdgeReason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EdgeReason {
    /// The plan states the dependency.
    Stated,
    /// The later task comes next in the plan.
    Follows,
    /// One of the two tasks declares no files.
    Unscoped,
    /// Both tasks may change paths that match this pattern.
    Overlap(String),
    /// The later task's text names the earlier task.
    NamesTask,
    /// The later task uses this file, module or symbol of the earlier task.
    Uses(String),
    /// The earlier task changes this manifest, which is in a directory above the later task's
    /// files.
    Manifest(String),
}

impl EdgeReason {
    /// An edge with this reason to each of `tasks`.
    pub(super) fn edges_to(self, tasks: &[usize]) -> impl Iterator<Item = Edge> {
        tasks.iter().map(move |&on| Edge {
            on,
            reason: self.clone(),
        })
    }
}

impl fmt::Display for EdgeReason {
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

/// An edge to the owner of each pattern in `index` that overlaps one of `patterns`.
pub fn overlaps<'a>(
    index: &ScopeIndex,
    patterns: impl Iterator<Item = &'a String>,
) -> impl Iterator<Item = Edge> {
    index
        .overlapping(patterns)
        .into_iter()
        .map(|(on, path)| Edge {
            on,
            reason: EdgeReason::Overlap(path.to_owned()),
        })
}
