//! Which checks a step runs, and what is known of their results. The project check comes from the
//! caller, since finding it takes the repository's files.

use super::job::{CheckEnd, CheckResult, JobKind, Take, Work};
use super::{Landing, RunState, Suite};
use crate::distinct::distinct;
use crate::id::{ObjectId, Rev};
use crate::plan::{Check, scope};

/// What a step that runs checks has to do.
pub struct CheckPlan {
    /// Every check that the step answers for.
    pub suite: Suite,
    /// Runs those of the suite that are not known to pass. `None` if all are known to pass.
    pub job: Option<JobKind>,
}

impl RunState {
    pub fn plan_baseline(&self, on: &Rev, project: Vec<Check>) -> CheckPlan {
        self.plan_step(
            None,
            on,
            Suite {
                project,
                ..Suite::default()
            },
            None,
        )
    }

    /// The checks on a task's `work`.
    pub fn plan_checks(&self, index: usize, work: &Work, mut project: Vec<Check>) -> CheckPlan {
        let spec = self.task_spec(index);
        let task = &self.tasks[index];
        let waived = &task.exceptions.waived_checks;
        // Work that is accepted as it is still has to say whether it leaves the project red.
        let is_own = |check: &&Check| {
            !(waived.contains(check) || task.is_accepted() && project.contains(check))
        };
        let own = distinct(spec.checks.iter().filter(is_own).cloned());
        project.retain(|check| !own.contains(check));
        let mut later = self.later_checks(index);
        later.retain(|check| {
            !own.contains(check) && !project.contains(check) && !waived.contains(check)
        });
        let may_change_files = task.candidate().is_none_or(|it| !it.checks.changed_files);
        let take = may_change_files.then(|| Take {
            base: work.base.clone(),
            scope: spec.scope.clone(),
        });
        self.plan_step(
            Some(index),
            &work.rev,
            Suite {
                own,
                project,
                later,
            },
            take,
        )
    }

    /// The checks on the base of a task's `work`, which show whether the task is to blame for a
    /// failure. `project` is the base's own project check: a command that only the task's work
    /// calls for was never red.
    pub fn plan_base_checks(
        &self,
        index: usize,
        work: &Work,
        mut project: Vec<Check>,
    ) -> CheckPlan {
        let mut later = self.tasks[index]
            .suite()
            .map_or(Vec::new(), |suite| suite.later.clone());
        later.retain(|check| !self.has_passed(&work.rev.tree, check));
        for checks in [&mut project, &mut later] {
            checks.retain(|check| self.result(&work.base.tree, check).is_none());
        }
        self.plan_step(
            Some(index),
            &work.base,
            Suite {
                own: Vec::new(),
                project,
                later,
            },
            None,
        )
    }

    /// The paths to take out of a task's `work` so that only its tests remain, and the job that
    /// runs those tests. `None` for a task that only adds tests, which cannot be told apart
    /// from them.
    pub fn plan_proof(&self, index: usize, work: &Work) -> Option<(Vec<String>, JobKind)> {
        let rest: Vec<_> = work
            .paths
            .iter()
            .filter(|path| !scope::is_test_file(path))
            .cloned()
            .collect();
        let command = self
            .task_spec(index)
            .proof
            .as_ref()
            .filter(|_| !rest.is_empty())?;
        Some((
            rest,
            JobKind::Check {
                own: vec![Check::command(command)],
                project: Vec::new(),
                take: None,
            },
        ))
    }

    fn plan_step(
        &self,
        task: Option<usize>,
        at: &Rev,
        suite: Suite,
        take: Option<Take>,
    ) -> CheckPlan {
        let is_due = |check: &&Check| !self.has_passed(&at.tree, check);
        let mut own: Vec<_> = suite.own.iter().filter(is_due).cloned().collect();
        let mut project: Vec<_> = suite
            .project
            .iter()
            .chain(&suite.later)
            .filter(is_due)
            .cloned()
            .collect();
        if task.is_some_and(|task| self.tasks[task].is_accepted()) {
            // A failure of the task's own checks would otherwise keep the project check from
            // running.
            own.append(&mut project);
        }
        let job = (!own.is_empty() || !project.is_empty()).then_some(JobKind::Check {
            own,
            project,
            take,
        });
        CheckPlan { suite, job }
    }

    /// For a task that is done again: the checks that the tasks after it passed, which may rest on
    /// its work.
    pub fn later_checks(&self, task: usize) -> Vec<Check> {
        if !self.tasks[task].reopened && !self.has_landed_before(task) {
            return Vec::new();
        }
        let spec = self.task_spec(task);
        let earlier = self.tasks[task]
            .earlier_landing
            .as_ref()
            .or(self.landings.get(&spec.id))
            .and_then(Landing::checkpoint);
        let mut checks = Vec::new();
        for other in self.in_order() {
            let Some((commit, checkpoint)) = self.checkpoint(other) else {
                continue;
            };
            // Tasks that run side by side can land against the plan's order.
            if self.task_spec(other).rank > spec.rank
                || earlier.is_some_and(|earlier| commit.at > earlier.at)
            {
                let passed = |check: &&Check| {
                    checkpoint.checks.contains(check) && !checkpoint.red.contains(check)
                };
                checks.extend(self.task_spec(other).checks.iter().filter(passed).cloned());
            }
        }
        distinct(checks)
    }

    pub fn result(&self, tree: &ObjectId, check: &Check) -> Option<&CheckResult> {
        self.results.get(tree)?.get(check)
    }

    pub fn has_passed(&self, tree: &ObjectId, check: &Check) -> bool {
        self.result(tree, check)
            .is_some_and(|result| result.end == CheckEnd::Passed)
    }

    pub(super) fn failures<'a>(
        &self,
        on: &Rev,
        checks: impl IntoIterator<Item = &'a Check>,
    ) -> Vec<&CheckResult> {
        checks
            .into_iter()
            .filter_map(|check| self.result(&on.tree, check))
            .filter(|result| result.end.is_failure())
            .collect()
    }

    /// The task's own checks that fail on its current work.
    pub(super) fn own_failures(&self, index: usize) -> Vec<&CheckResult> {
        let task = &self.tasks[index];
        task.work()
            .zip(task.suite())
            .map(|(work, suite)| self.failures(&work.rev, &suite.own))
            .unwrap_or_default()
    }
}
