//! Infers which earlier tasks a task depends on, for `--parallel infer`.
//!
//! A needless edge only costs time, while a missing edge costs a failed attempt. So in doubt, the
//! edge is added.

use std::collections::{HashMap, HashSet};

use super::edge::{Edge, EdgeReason, overlaps};
use super::references::{Reference, TaskIndices, provided, used};
use crate::plan::Plan;
use crate::plan::scope::{self, Scope, ScopeIndex};
use crate::plan::wording::up_to;

/// The tasks of the stages so far, indexed by what a later task could need from them.
pub struct EarlierTasks<'a> {
    plan: &'a Plan,
    scopes: &'a [Scope],
    ids: TaskIndices<'a>,
    is_earlier: Vec<bool>,
    owners: ScopeIndex<'a>,
    /// The tasks that provide each file, module or symbol. Two of the same name cannot be told
    /// apart, so both count.
    providers: HashMap<Reference<'a>, Vec<usize>>,
    /// The tasks that declare no files, in the latest stage that has any. Every later task waits
    /// for them.
    barriers: Vec<usize>,
    /// All the tasks of that stage and of the stages after it.
    since_barrier: Vec<usize>,
    /// For each directory, its manifests and the latest task to change each.
    manifests: HashMap<&'a str, HashMap<&'a str, usize>>,
}

impl<'a> EarlierTasks<'a> {
    pub fn new(plan: &'a Plan, scopes: &'a [Scope]) -> Self {
        Self {
            plan,
            scopes,
            ids: TaskIndices::of(plan),
            is_earlier: vec![false; plan.tasks.len()],
            owners: ScopeIndex::default(),
            providers: HashMap::new(),
            barriers: Vec::new(),
            since_barrier: Vec::new(),
            manifests: HashMap::new(),
        }
    }

    /// The edges from the task at `index` to the earlier tasks.
    pub fn edges(&self, index: usize) -> Vec<Edge> {
        let task = &self.plan.tasks[index];
        let scope = &self.scopes[index];

        if scope.everything {
            return EdgeReason::Unscoped.edges_to(&self.since_barrier).collect();
        }
        let mut edges: Vec<_> = overlaps(&self.owners, scope.own_patterns()).collect();
        let mut named = self.ids.named_in(&task.text);
        named.retain(|&on| self.is_earlier[on]);
        edges.extend(EdgeReason::NamesTask.edges_to(&named));

        // Names that the task provides itself are skipped. An earlier task with such a name either
        // has a different thing of the same name, or already overlaps this task's scope.
        let mut seen: HashSet<_> = provided(task, scope).collect();
        let documents = task
            .documents
            .iter()
            .map(|path| Reference::File(up_to(path, &["#"])));
        for reference in task.text.lines().flat_map(used).chain(documents) {
            if let Some(providers) = self.providers.get(&reference)
                && seen.insert(reference)
            {
                let (Reference::File(name) | Reference::Module(name) | Reference::Symbol(name)) =
                    reference;
                edges.extend(EdgeReason::Uses(name.to_owned()).edges_to(providers));
            }
        }

        let code = scope.patterns.iter().filter(|path| !path.ends_with(".md"));
        let mut manifests: Vec<_> = code
            .flat_map(|path| scope::ancestors(path))
            .filter_map(|dir| self.manifests.get(dir))
            .flatten()
            .collect();
        manifests.sort();
        edges.extend(manifests.into_iter().map(|(&path, &on)| Edge {
            on,
            reason: EdgeReason::Manifest(path.to_owned()),
        }));
        edges.extend(EdgeReason::Unscoped.edges_to(&self.barriers));
        edges
    }

    /// Adds the tasks of a stage all at once, so that no task is inferred to need one that is
    /// declared parallel to it.
    pub fn add_stage(&mut self, stage: &[usize]) {
        let barriers: Vec<_> = stage
            .iter()
            .copied()
            .filter(|&index| self.scopes[index].everything)
            .collect();
        if !barriers.is_empty() {
            self.barriers = barriers;
            self.since_barrier.clear();
        }
        self.since_barrier.extend(stage);
        for &index in stage {
            let scope = &self.scopes[index];
            self.is_earlier[index] = true;
            self.owners.insert(scope.own_patterns(), index);
            for reference in provided(&self.plan.tasks[index], scope) {
                self.providers.entry(reference).or_default().push(index);
            }
            for manifest in scope
                .patterns
                .iter()
                .filter(|path| scope::is_manifest(path))
            {
                self.manifests
                    .entry(scope::split(manifest).0)
                    .or_default()
                    .insert(manifest, index);
            }
        }
    }
}
