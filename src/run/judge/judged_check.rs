//! What the judge has learnt of each check so far, and how it gets a further run.

use std::collections::BTreeSet;

use super::expectations::{CheckRole, CommandKind, Expectations, ProjectRole};
use super::observation::Observation;
use super::runner::{CheckRunner, FileSet};
use crate::plan::Check;
use crate::results::{TestChanges, TestId, TestSet};
use crate::run::check_result::{CheckEnd, Standing};

pub(super) struct Judge<'a, R> {
    pub runner: &'a mut R,
    pub expected: &'a Expectations,
}

pub(super) struct JudgedCheck {
    /// The check as the job has it. `now.result.check` is the form in which it runs.
    pub asked: Check,
    pub role: CheckRole,
    /// The latest run on the candidate.
    pub now: Observation,
    pub recalled: Option<TestSet>,
    /// `recalled` is of a tree before the parent, which may have had other tests.
    pub is_recalled_older: bool,
    /// A run on the parent that this judgment made.
    pub parent: Option<Observation>,
    /// The failures that nothing has excused so far.
    pub blamed: BTreeSet<TestId>,
    pub standing: Standing,
    pub changes: TestChanges,
}

impl JudgedCheck {
    pub fn is_shell_command(&self) -> bool {
        matches!(self.asked, Check::Command { .. })
    }

    /// Whether the task cannot land now, whatever a reviewer says.
    pub fn stops_the_task(&self) -> bool {
        self.now.result.end.is_failure()
            && matches!(
                self.standing,
                Standing::Plain | Standing::RedOnParent { .. }
            )
    }

    pub fn guessed_kind(&self) -> Option<CommandKind> {
        self.role
            .own
            .as_ref()
            .filter(|own| !own.is_required)
            .map(|own| own.kind)
    }

    pub fn is_required(&self) -> bool {
        self.role.own.as_ref().is_some_and(|own| own.is_required)
    }

    pub fn is_found_lint(&self) -> bool {
        self.role.project == Some(ProjectRole::Lint) && !self.is_required()
    }

    /// The parent's tests, as far as they are known.
    pub fn before(&self) -> Option<&TestSet> {
        self.parent
            .as_ref()
            .map(|parent| &parent.tests)
            .or(self.recalled.as_ref())
    }
}

impl<R: CheckRunner> Judge<'_, R> {
    pub fn open(&self, observations: impl IntoIterator<Item = Observation>) -> Vec<JudgedCheck> {
        let open = |now: Observation| {
            let asked = now.result.check.clone();
            let role = self
                .expected
                .roles
                .iter()
                .find(|(check, _)| *check == asked);
            let role = role.map(|(_, role)| role.clone()).unwrap_or_default();
            let earlier = role.earlier.as_ref().filter(|earlier| earlier.had_tests);
            let parent = self.expected.parent.as_ref().filter(|_| earlier.is_some());
            let of_parent = parent.and_then(|parent| self.runner.recall(&parent.rev.tree, &asked));
            JudgedCheck {
                is_recalled_older: of_parent.is_none(),
                recalled: of_parent.or_else(|| self.runner.recall(&earlier?.tree, &asked)),
                now: with_true_end(now, &role),
                asked,
                role,
                parent: None,
                blamed: BTreeSet::new(),
                standing: Standing::Plain,
                changes: TestChanges::default(),
            }
        };
        observations.into_iter().map(open).collect()
    }

    /// Runs the `wanted` checks of `group` on `files`, and gives each with its observation. The
    /// checks before them run too, since a command may need what an earlier one has built.
    pub fn observe<'g>(
        &mut self,
        files: FileSet,
        group: &'g mut [JudgedCheck],
        wanted: impl Fn(&JudgedCheck) -> bool,
    ) -> Result<Vec<(&'g mut JudgedCheck, Observation)>, R::Error> {
        let Some(last) = group.iter().rposition(&wanted) else {
            return Ok(Vec::new());
        };
        let checks: Vec<_> = group[..=last]
            .iter()
            .map(|it| it.now.result.check.clone())
            .collect();
        let observations = self.runner.run(files, &checks)?.observations;
        let pairs = group
            .iter_mut()
            .zip(observations)
            .filter(|(check, _)| wanted(check));
        let truthful = |(check, observation): (&'g mut JudgedCheck, _)| {
            let observation = with_true_end(observation, &check.role);
            (check, observation)
        };
        Ok(pairs.map(truthful).collect())
    }

    /// Runs on the parent those of the `wanted` checks that have not run there yet.
    pub fn observe_parent(
        &mut self,
        group: &mut [JudgedCheck],
        wanted: impl Fn(&JudgedCheck) -> bool,
    ) -> Result<(), R::Error> {
        let has_parent = self.expected.parent.is_some();
        let is_due = |it: &JudgedCheck| has_parent && it.parent.is_none() && wanted(it);
        for (check, mut observation) in self.observe(FileSet::Parent, group, is_due)? {
            observation.tests.hidden = check
                .recalled
                .as_ref()
                .map(|it| it.hidden.clone())
                .unwrap_or_default();
            check.parent = Some(observation);
        }
        Ok(())
    }
}

/// A command whose tests fail has failed, whatever its exit code. The exception is a command that a
/// plan spells with its own handling of failure, which may start a suite in order to see it fail.
fn with_true_end(mut observation: Observation, role: &CheckRole) -> Observation {
    let command = observation.result.check.shell_command().unwrap_or_default();
    let handles_failure =
        role.project.is_none() && (command.contains("||") || command.contains("! "));
    if observation.result.end == CheckEnd::Passed && observation.tests.failing().next().is_some() {
        if handles_failure {
            observation.tests = TestSet::default();
        } else {
            observation.result.end = CheckEnd::Failed(Some(0));
        }
    }
    observation
}
