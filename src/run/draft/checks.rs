//! What a checkpoint says of its checks and of its tests.

use crate::plan::{Check, test_wording};
use crate::results::{TestChange, TestId};
use crate::run::{
    Candidate, CheckEnd, CheckResult, CheckSummary, Checkpoint, RunState, Standing, list_tests,
    red_concern, waiver,
};

/// How many tests a concern names. The trailers list them all.
const NAMED_TESTS: usize = 5;

impl RunState {
    /// Gives what `Sdd-Waived` has to say of the checks that a reviewer lifted.
    pub(super) fn describe_checks(
        &self,
        index: usize,
        candidate: &Candidate,
        checkpoint: &mut Checkpoint,
    ) -> Vec<String> {
        let task = &self.tasks[index];
        let waived = &task.exceptions.waived_checks;
        checkpoint.waived.extend(waived.iter().map(waiver));
        for step in self
            .task_spec(index)
            .withheld
            .iter()
            .filter(|step| step.is_check)
        {
            let reason = step.reason.label();
            let concern = format!(
                "not verified: its check `{}` did not run, as it makes {reason}",
                step.command
            );
            checkpoint.concerns.push(concern);
        }
        let suite = candidate.checks.suite().cloned().unwrap_or_default();
        let mut summary = CheckSummary::default();
        let mut lifted = Vec::new();
        for result in candidate.checks.results() {
            let check = &result.check;
            if let Some(other) = &result.ran_as {
                checkpoint.notes.push(format!(
                    "`{check}` reaches no test as the plan has it, and ran as `{other}`"
                ));
            }
            let is_lifted =
                result.is_disputable() && !task.is_accepted() && !waived.contains(check);
            if is_lifted {
                lifted.push(waiver(check));
                if !self.was_lifted(result) {
                    let what = format!("{}, as it does without the task", result.summary());
                    checkpoint
                        .concerns
                        .push(format!("the spec reviewer lifted a check: {what}"));
                }
            }
            let is_own = suite.own.contains(check);
            let whose = [(&suite.earlier, "an earlier"), (&suite.later, "a later")]
                .into_iter()
                .find(|(checks, _)| checks.contains(check));
            if !result.end.is_failure() {
                summary.add(result);
                checkpoint.concerns.extend(
                    result
                        .is_partial
                        .then(|| format!("its check `{check}` ran no test")),
                );
            } else if let Some(why) = why_left_out(result, is_own) {
                checkpoint
                    .notes
                    .push(format!("`{check}` was set aside: {why}"));
            } else if is_own && result.is_fault() {
                checkpoint
                    .waived
                    .extend((!is_lifted).then(|| waiver(check)));
            } else if let Some((_, whose)) = whose {
                // Another task's check that also fails on the base is obsolete, and is left out.
                let waiver = format!("{whose} task's check: {check}");
                checkpoint
                    .waived
                    .extend(result.is_fault().then_some(waiver));
            } else {
                summary.add(result);
                checkpoint.concerns.extend(concern_of(result, is_lifted));
            }
        }
        checkpoint.set_checks(summary);
        lifted
    }

    pub(super) fn describe_tests(
        &self,
        index: usize,
        candidate: &Candidate,
        checkpoint: &mut Checkpoint,
    ) {
        let spec = self.task_spec(index);
        let is_check = |line: &str| {
            spec.checks
                .iter()
                .filter_map(Check::shell_command)
                .any(|it| line.contains(it))
        };
        let lines = spec
            .text
            .lines()
            .filter(|line| !is_check(line) && !test_wording::wants_tests_to_pass(line));
        let text = &Vec::from_iter(lines).join("\n");
        let mut changes = candidate.test_changes();
        let list = |ids: &mut dyn Iterator<Item = &TestId>| {
            Some(list_tests(ids, NAMED_TESTS)).filter(|it| !it.is_empty())
        };
        for (change, what) in [
            (
                TestChange::Lost,
                "tests that ran before it are gone or skipped",
            ),
            (
                TestChange::Changed,
                "it has changed tests that would otherwise fail",
            ),
            (
                TestChange::Unmended,
                "tests in a file that it names still fail, as they did before",
            ),
        ] {
            // A task that is to make a test pass names it too, and that is no leave to change it.
            let is_allowed =
                |id: &TestId| id.is_named_in(text) && !changes.get(TestChange::Mended).contains(id);
            let unnamed = list(&mut changes.get(change).iter().filter(|id| !is_allowed(id)));
            checkpoint
                .concerns
                .extend(unnamed.map(|tests| format!("{what}: {tests}")));
        }
        let unproven = changes.get(TestChange::Unproven);
        if let Some(tests) = list(&mut unproven.iter()) {
            let what = format!(
                "{tests} {} without the rest of the change",
                if unproven.len() == 1 {
                    "passes"
                } else {
                    "pass"
                }
            );
            // Beside a test that needs the change, others may guard what already worked.
            if changes.get(TestChange::Added).is_subset(unproven) {
                checkpoint
                    .concerns
                    .push(format!("its tests prove nothing: {what}"));
            } else {
                checkpoint
                    .notes
                    .push(format!("some of its new tests prove nothing of it: {what}"));
            }
        }
        self.tests
            .listed
            .complete(&mut changes, self.tests.known_on(&candidate.work.rev.tree));
        checkpoint.tests.set_changes(changes);
    }
}

/// Why one of the plan's commands that fails is not among the checkpoint's checks.
fn why_left_out(result: &CheckResult, is_own: bool) -> Option<&'static str> {
    match result.standing {
        Standing::SetAside if matches!(result.check, Check::Fails { .. }) => {
            Some("the task also has the code that passes its tests, and they fail without that")
        }
        Standing::SetAside if result.end == CheckEnd::CouldNotStart => {
            Some("its program is not installed, and the project check ran the task's tests")
        }
        Standing::SetAside => {
            Some("it reaches no test, and the project check ran the task's tests")
        }
        Standing::OldComplaints if result.end == CheckEnd::CouldNotStart => {
            Some("its program is not installed")
        }
        Standing::OldComplaints if is_own => {
            Some("it fails without the task too, and has nothing new to say of its files")
        }
        _ => None,
    }
}

/// The concern about a check that the checkpoint lists as red, unless its tests explain that.
fn concern_of(result: &CheckResult, is_lifted: bool) -> Option<String> {
    match result.standing {
        Standing::Unsteady => Some(result.summary()),
        Standing::OldComplaints => None,
        Standing::Tolerated if result.is_partial => Some(format!(
            "a failure keeps `{}` from running all its tests",
            result.check
        )),
        _ if result.tests.is_some() && (is_lifted || !result.is_fault()) => None,
        _ => Some(red_concern(&result.check)),
    }
}
