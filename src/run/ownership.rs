//! Which of the paths that an attempt changed lie outside its task's scope, and which of those may
//! be granted.

use std::collections::HashSet;

use super::job::Work;
use super::{Rules, RunState, TaskSpec};
use crate::plan::scope::{self, Scope};

#[derive(Default)]
pub(super) struct OutsideScope {
    /// The paths that the task may keep, if the spec reviewer or the user agrees.
    pub grantable: Vec<String>,
    /// The paths that have to be put back, each with the reason.
    pub refused: Vec<(String, String)>,
}

impl OutsideScope {
    pub fn refused_paths(self) -> Vec<String> {
        self.refused.into_iter().map(|(path, _)| path).collect()
    }

    pub fn findings(&self) -> Vec<String> {
        const LISTED: usize = 50;
        let mut findings: Vec<_> = self
            .refused
            .iter()
            .take(LISTED)
            .map(|(path, why)| format!("{path} is outside the task's scope: {why}."))
            .collect();
        if let rest @ 1.. = self.refused.len() - findings.len() {
            findings.push(format!("{rest} more paths are outside the task's scope."));
        }
        findings
    }
}

impl RunState {
    pub(super) fn outside_scope(&self, rules: &Rules, task: usize, work: &Work) -> OutsideScope {
        let exceptions = &self.tasks[task].exceptions;
        let owned = self
            .task_spec(task)
            .scope
            .with_lockfiles_of(&work.paths)
            .matcher();
        let paths: Vec<_> = work.paths.iter().filter(|path| !owned.owns(path)).collect();
        let mut outside = OutsideScope::default();
        if paths.is_empty() {
            return outside;
        }
        let patterns: Vec<_> = exceptions
            .requested_paths
            .iter()
            .map(|request| request.pattern.clone())
            .filter(|pattern| scope::validate(pattern).is_ok())
            .collect();
        let requested =
            (!patterns.is_empty()).then(|| Scope::new(&patterns, &[], &self.source).matcher());
        let neighbours: Vec<_> = requested
            .iter()
            .flat_map(|_| self.neighbours(rules, task))
            .map(|spec| (&spec.id, spec.scope.matcher()))
            .collect();
        for path in paths {
            let refusal = if owned.is_guarded(path) {
                Some("only a task that names it exactly may change it".to_owned())
            } else if exceptions.granted_paths.contains(path) {
                None
            } else if rules.strict_scope {
                Some("the scope is strict, so no other path is granted".to_owned())
            } else if exceptions.denied_paths.contains(path) {
                Some("the user denied it".to_owned())
            } else if !requested
                .as_ref()
                .is_some_and(|requested| requested.owns(path))
            {
                Some("it was not asked for under extra_files".to_owned())
            } else {
                let owner = neighbours.iter().find(|(_, theirs)| theirs.owns(path));
                owner.map(|(id, _)| format!("task {id} owns it, and may run beside this one"))
            };
            match refusal {
                None => outside.grantable.push(path.clone()),
                Some(why) => outside.refused.push((path.clone(), why)),
            }
        }
        outside
    }

    /// The tasks with a scope of their own that may run at the same time as this one.
    fn neighbours(&self, rules: &Rules, task: usize) -> Vec<&TaskSpec> {
        let mut before = HashSet::from([task]);
        let mut after = HashSet::from([task]);
        for other in self.by_rank.iter().rev() {
            if before.contains(other) {
                before.extend(&self.needs[*other]);
            }
        }
        for other in &self.by_rank {
            if self.needs[*other].iter().any(|need| after.contains(need)) {
                after.insert(*other);
            }
        }
        // An inferred order leaves most tasks unordered, so under it only the tasks that are at
        // work count.
        let counts = |other: &usize| {
            !rules.infer || self.tasks[*other].is_active() || self.share_group(task, *other)
        };
        (0..self.tasks.len())
            .filter(|other| !before.contains(other) && !after.contains(other))
            .filter(counts)
            .map(|other| self.task_spec(other))
            .filter(|spec| !spec.scope.everything)
            .collect()
    }

    pub(super) fn share_group(&self, task: usize, other: usize) -> bool {
        let group = &self.task_spec(task).group;
        group.is_some() && *group == self.task_spec(other).group
    }
}
