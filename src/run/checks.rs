//! Which checks a step runs, what the judge is told of each, and what is known of their results.

use std::collections::BTreeSet;

use super::job::{CheckJob, JobKind, Take, Work};
use super::judge::{
    CheckRole, CommandKind, EarlierRun, Expectations, OwnRole, ParentTree, ProjectRole, TaskFacts,
    command_as_test,
};
use super::{CheckEnd, CheckResult, Landing, RunState, Standing, Suite};
use crate::agent::Proposal;
use crate::distinct::distinct;
use crate::id::{ObjectId, Rev};
use crate::plan::{Check, scope};
use crate::project::{self, Project, Setup};
use crate::results::{FailureCause, KnownFailures, complaints};

/// How many commands of earlier tasks stand in for a missing project check. Without a bound, a long
/// plan's checks would take quadratic time.
const MOST_EARLIER_COMMANDS: usize = 20;

/// What a step that runs checks has to do.
pub struct CheckPlan {
    /// Every check that the step answers for.
    pub suite: Suite,
    /// Runs those of the suite that are not known to pass. `None` if all are known to pass.
    pub job: Option<JobKind>,
}

/// What only the repository can tell about the checks of a candidate.
#[derive(Default)]
pub struct CheckInputs<'a> {
    pub project_checks: Vec<(Check, ProjectRole)>,
    /// The projects that the task works in.
    pub projects: &'a [Project],
    pub parent_setup: Vec<Setup>,
    pub facts: TaskFacts,
}

impl CheckPlan {
    fn new(
        suite: Suite,
        is_due: impl Fn(&Check) -> bool,
        take: Option<Take>,
        locks: Vec<String>,
        expected: Expectations,
    ) -> Self {
        let due = |checks: &[Check]| {
            checks
                .iter()
                .filter(|it| is_due(it))
                .cloned()
                .collect::<Vec<_>>()
        };
        let own = due(&suite.own);
        let project = [due(&suite.project), due(&suite.later), due(&suite.earlier)].concat();
        let has_any = !own.is_empty() || !project.is_empty() || !locks.is_empty();
        let job = CheckJob {
            own,
            project,
            take,
            locks,
            expected: Some(expected),
        };
        Self {
            suite,
            job: has_any.then(|| JobKind::Check(Box::new(job))),
        }
    }
}

impl RunState {
    /// The project check on the run branch's tip.
    pub fn plan_baseline(&self, on: &Rev, project: Vec<(Check, ProjectRole)>) -> CheckPlan {
        let suite = Suite {
            project: project.iter().map(|(check, _)| check.clone()).collect(),
            ..Suite::default()
        };
        let role = |(check, project)| {
            (
                check,
                CheckRole {
                    project: Some(project),
                    ..CheckRole::default()
                },
            )
        };
        let expected = Expectations {
            known: KnownFailures::clone(&self.tests.listed),
            roles: project.into_iter().map(role).collect(),
            ..Expectations::default()
        };
        CheckPlan::new(
            suite,
            |check| !self.has_passed(&on.tree, check),
            None,
            Vec::new(),
            expected,
        )
    }

    /// The checks on a task's `work`.
    pub fn plan_checks(&self, index: usize, work: &Work, inputs: CheckInputs<'_>) -> CheckPlan {
        let spec = self.task_spec(index);
        let task = &self.tasks[index];
        let waived = &task.exceptions.waived_checks;
        let mut project: Vec<_> = inputs
            .project_checks
            .iter()
            .map(|(check, _)| check.clone())
            .collect();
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
        let mut earlier = if inputs.project_checks.is_empty() {
            self.earlier_test_commands()
        } else {
            Vec::new()
        };
        earlier.retain(|check| {
            !spec.checks.contains(check) && !later.contains(check) && !waived.contains(check)
        });
        let suite = Suite {
            own,
            project,
            later,
            earlier,
        };

        let role = |check: &Check| {
            let project = inputs
                .project_checks
                .iter()
                .find(|(it, _)| it == check)
                .map(|(_, role)| *role);
            let own = check
                .shell_command()
                .filter(|_| suite.own.contains(check))
                .map(|command| OwnRole {
                    is_required: !spec.guessed.contains(check),
                    kind: CommandKind::of(command),
                    alternatives: if self.requests.is_empty() {
                        project::alternatives(command, inputs.projects)
                    } else {
                        Vec::new()
                    },
                });
            let only_tests_count = suite.earlier.contains(check);
            let runs_for_all = project.is_some() || only_tests_count;
            let earlier = self
                .earlier_run(&work.base.tree, check, runs_for_all)
                .filter(|_| runs_for_all || own.is_some());
            (
                check.clone(),
                CheckRole {
                    own,
                    project,
                    earlier,
                    earlier_complaints: self
                        .last_result(&work.base.tree, check)
                        .and_then(|it| it.complaints.clone()),
                    only_tests_count,
                },
            )
        };
        let expected = Expectations {
            known: self.known_failures(&work.base.tree),
            roles: suite.all().map(role).collect(),
            parent: Some(ParentTree {
                rev: work.base.clone(),
                setup: inputs.parent_setup,
            }),
            task: Some(inputs.facts),
            sought: None,
        };
        let may_change_files = task.candidate().is_none_or(|it| !it.checks.changed_files);
        let take = may_change_files.then(|| Take {
            base: work.base.clone(),
            scope: spec.scope.with_lockfiles_of(&work.paths),
        });
        let may_lock =
            may_change_files && task.candidate().is_some_and(|it| !it.checks.updated_locks);
        let may_lag = |project: &&Project| {
            let mut inside = work
                .paths
                .iter()
                .filter(|path| scope::ancestors(path).any(|dir| dir == project.dir));
            may_lock
                && project.manifest.iter().any(|manifest| {
                    inside.any(|path| scope::is_dependency_file_like(path, manifest))
                })
        };
        let locks = inputs
            .projects
            .iter()
            .filter(may_lag)
            .filter_map(|it| it.lock.clone());
        // Beside another parent, the same files may have lost other tests.
        let holds = |result: &CheckResult| {
            result.end == CheckEnd::Passed
                && (work.paths.is_empty() || result.parent.as_ref() == Some(&work.base.tree))
        };
        CheckPlan::new(
            suite,
            |check| !self.result(&work.rev.tree, check).is_some_and(holds),
            take,
            locks.collect(),
            expected,
        )
    }

    /// The tests that fail on `tree`, and the commands that fail there with no per-test results.
    pub fn known_failures(&self, tree: &ObjectId) -> KnownFailures {
        let mut red = BTreeSet::from_iter(self.red.difference(&self.tests.with_results));
        // The tree may be that of a candidate in the merge queue.
        let ahead = self.tasks.iter().filter_map(|task| task.candidate());
        let ahead = ahead.filter(|it| it.work.rev.tree == *tree && !it.work.paths.is_empty());
        for run in ahead.filter_map(|candidate| candidate.checks.run.as_ref()) {
            let failed = run
                .results
                .iter()
                .filter(|it| it.end.is_failure() && it.tests.is_none());
            red.extend(
                failed
                    .map(|it| &it.check)
                    .filter(|check| run.suite.project.contains(check)),
            );
        }
        let mut known = KnownFailures::clone(self.tests.known_on(tree));
        for check in red
            .into_iter()
            .filter(|check| !self.has_passed(tree, check))
        {
            let cause = if self.red_at_start.contains(check) {
                FailureCause::Outside
            } else {
                FailureCause::Task
            };
            known.add(cause, [command_as_test(check)]);
        }
        known
    }

    /// The run of `check` that tells what held on `tree`. Only the project check runs for every
    /// change to its project, so only its results hold for later trees.
    fn earlier_run(&self, tree: &ObjectId, check: &Check, is_project: bool) -> Option<EarlierRun> {
        let older = || self.last_checked.get(check).filter(|_| is_project);
        let tree = self.result(tree, check).map(|_| tree).or_else(older)?;
        let result = self.result(tree, check).filter(|it| it.ran_as.is_none())?;
        let has_held = !result.end.is_failure()
            || result.tests.is_some() && (is_project || result.standing == Standing::Tolerated);
        has_held.then(|| EarlierRun {
            tree: tree.clone(),
            had_tests: result.tests.is_some(),
        })
    }

    /// The result of `check` on `tree`, or else on the last tree before it that ran the check.
    fn last_result(&self, tree: &ObjectId, check: &Check) -> Option<&CheckResult> {
        self.result(tree, check)
            .or_else(|| self.result(self.last_checked.get(check)?, check))
    }

    /// Whether a reviewer has lifted this very failure for an earlier task.
    pub fn was_lifted(&self, result: &CheckResult) -> bool {
        let is_same = |earlier: &CheckResult| {
            earlier.check == result.check
                && BTreeSet::from_iter(result.failed_tests())
                    .is_subset(&earlier.failed_tests().collect())
                && complaints::is_same_failure(&earlier.output, &result.output)
        };
        result.is_disputable() && self.tests.lifted.iter().any(is_same)
    }

    /// Whether the check has passed on any tree of the run branch.
    pub fn has_ever_passed(&self, check: &Check) -> bool {
        self.tips.iter().any(|tree| self.has_passed(tree, check))
    }

    /// The project checks that fail on the tip in a way that leaves them no gate, and that the user
    /// has not said to go on without.
    pub(super) fn gateless(&self) -> Vec<&CheckResult> {
        let mut failed = self.failures(&self.tip, self.red.difference(&self.red_at_start));
        failed.retain(|it| is_no_gate(it));
        failed
    }

    /// The adopted proposal, once it has been seen to work.
    pub fn proven_proposal(&self) -> Option<&Proposal> {
        let is_proven = self.tip_checked && !self.failures_on_tip().into_iter().any(is_no_gate);
        self.proposals.adopted.as_ref().filter(|_| is_proven)
    }

    /// The commands that fail on the tip.
    pub fn failures_on_tip(&self) -> Vec<&CheckResult> {
        self.failures(&self.tip, &self.red)
    }

    /// The latest commands that gave per-test results on the run branch.
    fn earlier_test_commands(&self) -> Vec<Check> {
        let of_task = |task| {
            let (commit, checkpoint) = self.checkpoint(task)?;
            // Anyone can write a trailer, so one from elsewhere counts only if the plan has its command.
            let is_ours = self.made.contains(&commit.rev.commit);
            let checks = checkpoint
                .tests
                .counts
                .iter()
                .map(|(check, _)| check.clone());
            Some(checks.filter(move |it| is_ours || self.task_spec(task).checks.contains(it)))
        };
        let mut commands = distinct(self.in_order().filter_map(of_task).flatten());
        commands.split_off(commands.len().saturating_sub(MOST_EARLIER_COMMANDS))
    }

    /// The plan's commands that install or generate what checks may need: those of the tasks that
    /// are done, and of `task` and the tasks before it.
    pub fn plan_setup(&self, task: Option<usize>) -> Vec<String> {
        let rank = task.map(|task| self.task_spec(task).rank);
        let with_setup = self
            .in_order()
            .filter(|other| !self.task_spec(*other).setup.is_empty());
        let earlier = with_setup
            .filter(|other| Some(self.task_spec(*other).rank) <= rank || self.is_done(*other));
        distinct(earlier.flat_map(|other| self.task_spec(other).setup.clone()))
    }

    /// The same for the work that is done, with what its trailers list. Anyone can write a trailer,
    /// so the plan's approval does not cover these.
    pub fn recorded_setup(&self) -> Vec<String> {
        let landed = self.in_order().filter_map(|task| self.checkpoint(task));
        distinct(
            landed
                .flat_map(|(_, it)| it.setup.clone())
                .chain(self.plan_setup(None)),
        )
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
}

fn is_no_gate(result: &CheckResult) -> bool {
    result.is_fault() && !result.tests.is_some_and(|counts| counts.can_gate())
}
