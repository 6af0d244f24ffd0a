//! Makes the runs that tell a flake from a failure and a candidate's failure from its parent's, and
//! gives each failing check its standing.

use std::collections::BTreeSet;
use std::mem::take;

use super::blame::{Blame, blames};
use super::excuses::Excuses;
use super::expectations::{Expectations, ProjectRole};
use super::judged_check::{Judge, JudgedCheck};
use super::observation::{Observation, command_as_test};
use super::runner::{CheckRunner, FileSet};
use crate::results::{FailureCause, TestChange, TestId, TestOutcome, complaints};
use crate::run::check_result::{CheckEnd, CheckResult, Standing};

/// How many lines of a lint's new complaints the next agent is shown.
const SHOWN_COMPLAINTS: usize = 100;

impl<R: CheckRunner> Judge<'_, R> {
    pub(super) fn judge_setups(&mut self, failed: &mut [CheckResult]) -> Result<(), R::Error> {
        let Expectations {
            known,
            parent,
            task,
            ..
        } = self.expected;
        let is_known = |setup: &CheckResult| known.contains(&command_as_test(&setup.check));
        let mut on_parent = Vec::new();
        if parent.is_some() && !failed.iter().all(is_known) {
            on_parent = self.runner.run(FileSet::Parent, &[])?.failed_setups;
        }
        for setup in failed {
            setup.parent = parent.as_ref().map(|parent| parent.rev.tree.clone());
            setup.standing = match on_parent.iter().any(|it| it.check == setup.check) {
                _ if is_known(setup) => Standing::Tolerated,
                true if task.is_some() => Standing::RedOnParent {
                    passed_earlier: false,
                },
                true => Standing::Tolerated,
                false => Standing::Plain,
            };
        }
        Ok(())
    }

    /// Gives a standing to each of the `chosen` commands of `group` that fails.
    pub(super) fn judge_failures(
        &mut self,
        group: &mut [JudgedCheck],
        chosen: impl Fn(&JudgedCheck) -> bool,
    ) -> Result<(), R::Error> {
        let expected = self.expected;
        let failing = group
            .iter()
            .filter(|it| it.is_shell_command() && it.now.result.end.is_failure() && chosen(it));
        let failing: Vec<_> = failing.map(|it| it.asked.clone()).collect();
        let is_chosen = |it: &JudgedCheck| failing.contains(&it.asked);
        for check in group.iter_mut().filter(|it| is_chosen(it)) {
            check.blamed = Excuses::new(expected, check, &check.now).unexcused();
        }
        // The whole command runs again, since a test that passes alone may still fail in its suite.
        let may_be_flaky = |it: &JudgedCheck| {
            matches!(it.now.result.end, CheckEnd::Failed(_))
                && !it.blamed.iter().all(|id| expected.known.contains(id))
        };
        for (check, again) in self.observe(FileSet::Candidate, group, |it| {
            is_chosen(it) && may_be_flaky(it)
        })? {
            expected.drop_flakes(check, again);
        }
        // Where each run has failed another test, one more may yet pass as a whole.
        for (check, again) in self.observe(FileSet::Candidate, group, |it| {
            is_chosen(it) && it.blamed.is_empty() && it.fails_a_flake()
        })? {
            expected.drop_flakes(check, again);
        }
        self.observe_parent(group, |it| is_chosen(it) && expected.parent_may_excuse(it))?;
        group
            .iter_mut()
            .filter(|it| is_chosen(it))
            .for_each(|it| expected.conclude(it));
        Ok(())
    }

    pub(super) fn note_mended(&self, check: &mut JudgedCheck) {
        let now = &check.now;
        let command = command_as_test(&now.result.check);
        let command_with_tests = format!("{command} (");
        let has_only_tests_to_fail = now.command_failure().is_none();
        let is_mended = |(id, cause): &(&TestId, FailureCause)| match now.tests.outcome(id) {
            Some(outcome) => outcome == TestOutcome::Passed,
            None if now.tests.has_tests_in(id) => true,
            // An old failure of the command is not mended just because its tests can now be told
            // apart.
            None if **id == command && *cause == FailureCause::Outside => {
                !now.result.end.is_failure()
            }
            None if **id == command || id.as_str().starts_with(&command_with_tests) => {
                has_only_tests_to_fail
            }
            None => {
                let was_broken = check
                    .before()
                    .is_some_and(|it| it.outcome(id) == Some(TestOutcome::Broken));
                was_broken && has_only_tests_to_fail && !now.hides(id, &now.tests)
            }
        };
        let mended = self
            .expected
            .known
            .iter()
            .filter(is_mended)
            .map(|(id, _)| id);
        let mended: Vec<_> = mended
            .filter(|id| !check.changes.get(TestChange::Lost).contains(id))
            .cloned()
            .collect();
        check.changes.add(TestChange::Mended, mended);
    }
}

impl JudgedCheck {
    fn fails_a_flake(&self) -> bool {
        !self
            .now
            .failures()
            .is_disjoint(self.changes.get(TestChange::Flaky))
    }
}

impl Expectations {
    fn drop_flakes(&self, check: &mut JudgedCheck, again: Observation) {
        let passes_in =
            |run: &Observation, failed_in: &Observation, id: &TestId| match run.tests.outcome(id) {
                // Failing tests would hide whatever else makes the command fail.
                _ if failed_in.is_command(id) => run
                    .failures()
                    .iter()
                    .all(|it| it != id && self.known.contains(it)),
                Some(outcome) => outcome == TestOutcome::Passed,
                None if failed_in.tests.outcome(id) == Some(TestOutcome::Broken)
                    && run.tests.has_tests_in(id) =>
                {
                    true
                }
                None => !run.result.end.is_failure(),
            };
        let mut flaky = take(&mut check.blamed);
        flaky.retain(|id| passes_in(&again, &check.now, id));
        let unexcused = Excuses::new(self, check, &again).unexcused();
        let is_flake = |id: &TestId| {
            passes_in(&check.now, &again, id) || check.changes.get(TestChange::Flaky).contains(id)
        };
        let (new_flakes, blamed): (BTreeSet<_>, _) = unexcused.into_iter().partition(is_flake);
        check
            .changes
            .add(TestChange::Flaky, flaky.into_iter().chain(new_flakes));
        check.blamed = blamed;
        check.now = again;
    }

    /// Whether a run on the parent could show that the candidate is not to blame.
    fn parent_may_excuse(&self, check: &JudgedCheck) -> bool {
        let JudgedCheck { now, role, .. } = check;
        let is_created = |file: &str| {
            self.task
                .as_ref()
                .is_some_and(|task| task.created.iter().any(|it| it == file))
        };
        check.blamed.iter().any(|id| match role.project {
            _ if self.known.contains(id) => true,
            _ if !now.is_command(id) => !now.tests.file(id).is_some_and(is_created),
            Some(project) => project != ProjectRole::New,
            None if role.own.is_some() => {
                role.earlier.is_some()
                    || !check.is_required() && now.result.end != CheckEnd::TimedOut
            }
            None => true,
        })
    }

    fn conclude(&self, check: &mut JudgedCheck) {
        let blames = blames(self, check, check.changes.get(TestChange::Flaky));
        let has = |wanted| blames.iter().any(|(_, blame)| *blame == wanted);
        let disputable = |parent: &Observation| Standing::Disputable {
            parent_output: parent.result.output.clone(),
        };
        check.standing = if has(Blame::Machine) {
            Standing::RedOnParent {
                passed_earlier: check.role.earlier.is_some(),
            }
        } else if has(Blame::Candidate) || !check.now.result.end.is_failure() {
            Standing::Plain
        } else if has(Blame::Disputable) {
            check
                .parent
                .as_ref()
                .filter(|_| self.may_be_lifted(check))
                .map_or(Standing::Plain, disputable)
        } else if check.fails_a_flake() {
            Standing::Unsteady
        } else if has(Blame::OldComplaints) {
            Standing::OldComplaints
        } else {
            Standing::Tolerated
        };
        let is_machine = has(Blame::Machine);
        check.blamed.clear();
        for (id, blame) in blames {
            let cause = match blame {
                Blame::Candidate | Blame::Disputable if is_machine => continue,
                Blame::OldComplaints => continue,
                Blame::Candidate | Blame::Disputable | Blame::Machine => {
                    check.blamed.insert(id);
                    continue;
                }
                Blame::SharedFile => {
                    check.changes.add(TestChange::Unmended, [id.clone()]);
                    FailureCause::Outside
                }
                Blame::Nobody(cause) => cause,
            };
            // An old failure of a command with no results needs no entry: the command is listed as
            // red.
            if !self.known.contains(&id)
                && (cause == FailureCause::Task || !check.now.tests.is_empty())
            {
                check.changes.add(cause.change(), [id]);
            }
        }
        self.narrow_to_new_complaints(check);
    }

    /// Undone work also fails as its parent does. So no reviewer may lift what the plan requires,
    /// nor a failure over a file that the task was to write.
    fn may_be_lifted(&self, check: &JudgedCheck) -> bool {
        !check.is_required()
            && !self
                .task
                .as_ref()
                .is_some_and(|task| check.misses_own_file(task))
    }

    /// Of a lint that was red already, the next agent is shown only what the task has added.
    fn narrow_to_new_complaints(&self, check: &mut JudgedCheck) {
        if let (Some(task), Some(parent)) = (&self.task, &check.parent)
            && check.is_found_lint()
            && parent.result.end.is_failure()
            && check.stops_the_task()
            && check.standing == Standing::Plain
        {
            let mut new = complaints::caused_by(&parent.output, &check.now.output, &task.changed);
            new.truncate(SHOWN_COMPLAINTS);
            let new = complaints::with_headings(&check.now.output, &new);
            let lead = "It failed before the task too. These complaints are new:";
            check.now.result.output = format!("{lead}\n{}", new.join("\n"));
        }
    }
}
