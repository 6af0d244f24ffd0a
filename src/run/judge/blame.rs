//! Says whose fault a failure is that has outlasted a second run, once the parent has run too.

use std::collections::{BTreeSet, HashSet};

use super::excuses::Excuses;
use super::expectations::{CommandKind, Expectations, TaskFacts};
use super::judged_check::JudgedCheck;
use super::observation::Observation;
use crate::results::{FailureCause, TestId, TestOutcome, complaints, names_file, paths_in};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Blame {
    Candidate,
    /// The parent fails alike, but the task may be meant to mend that.
    Disputable,
    /// The parent fails too, and the run did not know that.
    Machine,
    /// The failure is older than the task, which need not mend it, or the plan intends it.
    Nobody(FailureCause),
    /// An old failure in a file that the task names only because it adds tests there.
    SharedFile,
    OldComplaints,
}

/// Gives each failure of `check` its blame, but for flakes. `check.blamed` are those that nothing
/// has excused.
pub(super) fn blames(
    expected: &Expectations,
    check: &JudgedCheck,
    flaky: &BTreeSet<TestId>,
) -> Vec<(TestId, Blame)> {
    let excuses = Excuses::new(expected, check, &check.now);
    let comparison = check
        .parent
        .as_ref()
        .map(|parent| ParentComparison::new(expected, check, parent, &excuses));
    let is_first_look = expected.parent.is_none() && check.role.earlier.is_none();
    let blame = |id: &TestId| match &comparison {
        _ if !check.blamed.contains(id) => {
            let cause = excuses
                .known_cause(id)
                .or(excuses.is_planned(id).then_some(FailureCause::Task));
            match cause {
                _ if check.is_found_lint()
                    && check.now.tests.is_empty()
                    && expected.known.contains(id) =>
                {
                    Some(Blame::OldComplaints)
                }
                cause => cause.map(Blame::Nobody),
            }
        }
        Some(comparison) => Some(comparison.blame(id)),
        None if is_first_look && check.is_found_lint() => Some(Blame::OldComplaints),
        None => Some(Blame::Candidate),
    };
    let failures = check
        .now
        .failures()
        .into_iter()
        .filter(|id| !flaky.contains(id));
    failures
        .filter_map(|id| blame(&id).map(|blame| (id, blame)))
        .collect()
}

/// What holds for all the failures of one check, worked out once.
struct ParentComparison<'a> {
    expected: &'a Expectations,
    check: &'a JudgedCheck,
    parent: &'a Observation,
    excuses: &'a Excuses<'a>,
    parent_failures: BTreeSet<TestId>,
    /// The cause of the known failures that may have kept tests from running on the parent.
    hidden_by: Option<FailureCause>,
    can_gate: bool,
    /// The files in which the task adds passing tests and mends none.
    extended_files: HashSet<&'a str>,
}

impl<'a> ParentComparison<'a> {
    fn new(
        expected: &'a Expectations,
        check: &'a JudgedCheck,
        parent: &'a Observation,
        excuses: &'a Excuses<'a>,
    ) -> Self {
        let now = &check.now.tests;
        let parent_failures = parent.failures();
        let causes = parent_failures
            .iter()
            .filter_map(|id| expected.known.cause(id));
        let files_that_pass = |on_parent| -> HashSet<_> {
            let passing = now
                .with(TestOutcome::Passed)
                .filter(|id| parent.tests.outcome(id) == on_parent);
            passing.filter_map(|id| now.file(id)).collect()
        };
        Self {
            expected,
            check,
            parent,
            excuses,
            hidden_by: causes.max_by_key(|cause| *cause == FailureCause::Task),
            can_gate: parent.can_gate() || check.now.can_gate(),
            extended_files: &files_that_pass(None) - &files_that_pass(Some(TestOutcome::Failed)),
            parent_failures,
        }
    }

    fn blame(&self, id: &TestId) -> Blame {
        let JudgedCheck { now, role, .. } = self.check;
        if !self.parent_failures.contains(id) {
            return self
                .uncovered_cause(id)
                .map_or(Blame::Candidate, |cause| self.unless_named(id, cause));
        }
        let Some(task) = &self.expected.task else {
            return Blame::Nobody(FailureCause::Outside);
        };
        let known = self.expected.known.cause(id);
        if known.is_none() && role.earlier.is_some() {
            return Blame::Machine;
        }
        if now.is_command(id) && self.check.is_found_lint() {
            let is_old =
                complaints::caused_by(&self.parent.output, &now.output, &task.changed).is_empty();
            return if is_old {
                Blame::OldComplaints
            } else {
                Blame::Candidate
            };
        }
        if role.project.is_none() && role.own.is_none() {
            return Blame::Nobody(FailureCause::Outside);
        }
        match known {
            None if role.project.is_some() && !self.can_gate => Blame::Machine,
            None if role.project.is_some() => self.unless_named(id, FailureCause::Outside),
            _ if now.is_command(id) => self.blame_for_output(task),
            None if !self.can_gate => Blame::Disputable,
            None | Some(FailureCause::Outside) => self.unless_named(id, FailureCause::Outside),
            // The plan meant the task to pass this test, so it fails for undone work.
            Some(FailureCause::Task) => Blame::Candidate,
        }
    }

    fn unless_named(&self, id: &TestId, cause: FailureCause) -> Blame {
        let Some(task) = self
            .expected
            .task
            .as_ref()
            .filter(|_| self.excuses.has_to_mend(id, cause))
        else {
            return Blame::Nobody(cause);
        };
        let only_shares_a_file = self
            .check
            .now
            .tests
            .file(id)
            .is_some_and(|file| self.extended_files.contains(file))
            && self.parent.tests.outcome(id) == Some(TestOutcome::Failed)
            && !id.is_named_in(&task.text)
            && !id.is_named_in(&task.commands);
        match cause {
            FailureCause::Task => Blame::Candidate,
            FailureCause::Outside if only_shares_a_file => Blame::SharedFile,
            FailureCause::Outside => Blame::Disputable,
        }
    }

    /// The cause of a known failure that kept this test from running on the parent. A test in a
    /// file that the task changed may be the task's own.
    fn uncovered_cause(&self, id: &TestId) -> Option<FailureCause> {
        let now = &self.check.now;
        let is_the_tasks = now
            .tests
            .file(id)
            .zip(self.expected.task.as_ref())
            .is_some_and(|(file, task)| task.changes(file));
        // A test that passed before the failure hid it has been broken by this run.
        let has_passed = self.parent.tests.hidden.contains(id);
        let cause = if has_passed {
            Some(FailureCause::Task)
        } else {
            self.hidden_by
        };
        cause.filter(|_| {
            !now.is_command(id)
                && (has_passed || !is_the_tasks)
                && self.parent.hides(id, &now.tests)
        })
    }

    /// The blame for one of the task's own commands that fails on both trees with no test to name.
    fn blame_for_output(&self, task: &TaskFacts) -> Blame {
        let Self { check, parent, .. } = *self;
        let now = &check.now;
        let is_same = now.result.end == parent.result.end
            && (!now.tests.is_empty() || complaints::is_same_failure(&parent.output, &now.output));
        let is_about_other_files = || {
            complaints::has_any(&now.output)
                && !task.changed.is_empty()
                && !check.misses_own_file(task)
                && complaints::about(&now.output, &task.changed).is_empty()
                && !paths_in(&task.text).any(|path| names_file(&now.output, path))
        };
        match check.guessed_kind() {
            _ if !is_same => Blame::Candidate,
            Some(CommandKind::Lint) if is_about_other_files() || check.lacks_arguments(task) => {
                Blame::OldComplaints
            }
            _ => Blame::Disputable,
        }
    }
}
