//! Judges a tree by comparing its checks, test by test, with its parent's. Every command that
//! judges a tree does so here. The judge says which runs it needs, and a [`CheckRunner`] makes
//! them.
//!
//! A tree whose checks pass and lose no test costs no further run. Each other run answers one
//! question: `guesses` asks whether a plan's command works in another form, `failures` whether a
//! failure is a flake and whether the parent has it too, and `audit` whether tests were lost,
//! changed, or prove nothing.

mod audit;
mod blame;
mod excuses;
mod expectations;
mod failures;
mod guesses;
mod judged_check;
mod miscalls;
mod observation;
mod runner;

pub use expectations::{
    CheckRole, CommandKind, EarlierRun, Expectations, OwnRole, ParentTree, ProjectRole, TaskFacts,
};
pub use observation::{Observation, command_as_test};
pub use runner::{CheckRunner, FileSet, Round};

use self::judged_check::{Judge, JudgedCheck};
use super::check_result::{CheckEnd, CheckResult, Standing};
use crate::plan::Check;
use crate::results::{TestChange, TestOutcome, TestSet, complaints};

/// No judgment runs a check more often than this, apart from its alternatives.
pub const MOST_RUNS: usize = 8;

/// Gives the results of the failed `setup` commands, then of `own`, and then of `project` unless
/// one of `own` has a fault. `first` has observed `own` on the tree, and `project` too if none
/// failed.
pub fn judge<R: CheckRunner>(
    runner: &mut R,
    expected: &Expectations,
    own: &[Check],
    project: &[Check],
    first: Round,
) -> Result<Vec<CheckResult>, R::Error> {
    let Round {
        mut failed_setups,
        observations,
    } = first;
    if let Some(name) = &expected.sought {
        failed_setups.extend(
            observations
                .into_iter()
                .map(|it| only_the_tests_named(name, it)),
        );
        return Ok(failed_setups);
    }
    let mut judge = Judge { runner, expected };
    let mut observations = observations.into_iter();
    let mut own = judge.open(observations.by_ref().take(own.len()));
    let mut others = judge.open(observations);
    judge.judge_setups(&mut failed_setups)?;
    judge.try_alternatives(&mut own)?;
    judge.judge_failures(&mut own, |it| !it.reaches_no_test())?;
    let is_accepted = expected.task.as_ref().is_some_and(|task| task.is_accepted);
    let is_settled =
        |it: &JudgedCheck| it.stops_the_task() && !it.reaches_no_test() && !it.has_passed_early();
    if others.len() < project.len() && (is_accepted || !own.iter().any(is_settled)) {
        let round = judge.runner.run(FileSet::Candidate, project)?;
        others = judge.open(round.observations);
    }
    judge.judge_failures(&mut others, |_| true)?;
    judge.set_aside(&mut own, &others);
    judge.excuse_early_passes(&mut own)?;
    judge.judge_failures(&mut own, |it| {
        it.reaches_no_test() && it.standing == Standing::Plain
    })?;
    if is_accepted || !own.iter().chain(&others).any(JudgedCheck::stops_the_task) {
        judge.audit(&mut own, &mut others)?;
    }
    own.append(&mut others);
    failed_setups.extend(judge.close(own));
    Ok(failed_setups)
}

impl<R: CheckRunner> Judge<'_, R> {
    fn close(&self, mut checks: Vec<JudgedCheck>) -> Vec<CheckResult> {
        for place in 0..checks.len() {
            self.note_mended(&mut checks[place]);
            // One command may pass a test that another fails on the same files, as when it depends
            // on the order. The project check then has the say, or else the failure.
            let mut changes = std::mem::take(&mut checks[place].changes);
            let project = || checks.iter().filter(|it| it.role.project.is_some());
            changes.retain(TestChange::Known, |id| {
                !project().any(|it| it.now.tests.passes(id))
            });
            changes.retain(TestChange::Mended, |id| {
                project().any(|it| it.now.tests.passes(id))
                    || !checks.iter().any(|it| it.now.tests.fails(id))
            });
            checks[place].changes = changes;
        }
        checks.into_iter().map(|check| self.result(check)).collect()
    }

    fn result(&self, mut check: JudgedCheck) -> CheckResult {
        if let Some(before) = check.before() {
            let passed = before.with(TestOutcome::Passed).chain(&before.hidden);
            check.now.tests.hidden = passed
                .filter(|id| check.now.hides(id, before))
                .cloned()
                .collect();
        }
        let is_for_tests = check
            .role
            .own
            .as_ref()
            .is_some_and(|own| own.kind == CommandKind::Tests);
        let task = self.expected.task.as_ref();
        let is_planned = check.standing == Standing::Tolerated
            && task.is_some_and(|task| task.ends_red && task.is_tests_alone());
        let is_partial = match check.now.result.end {
            // A new test that does not compile yet stops the others, but the code that they test
            // has not changed.
            _ if is_planned => false,
            CheckEnd::Passed => {
                is_for_tests && check.now.tests.starts > 0 && !check.now.tests.has_verdicts()
            }
            _ => {
                check.now.tests.cut_short
                    || !check.now.tests.is_empty() && !check.now.tests.has_verdicts()
            }
        };
        let complaints = complaints::digest(&check.now.output).filter(|_| check.is_found_lint());
        let JudgedCheck {
            asked,
            now,
            standing,
            blamed,
            changes,
            ..
        } = check;
        if !now.tests.is_empty() && !matches!(standing, Standing::RedOnParent { .. }) {
            self.runner.store(&now.result.check, &now.tests);
        }
        let mut result = now.result.clone();
        // The failing tests say more than the end of the log, which the transcript keeps.
        if !now.tests.is_empty() || !result.end.is_failure() {
            result.output.clear();
        }
        CheckResult {
            ran_as: (result.check != asked).then(|| result.check.clone()),
            check: asked,
            standing,
            tests: now.tests.counts(),
            is_partial,
            failures: now.describe(blamed),
            changes,
            complaints,
            parent: self
                .expected
                .parent
                .as_ref()
                .map(|parent| parent.rev.tree.clone()),
            ..result
        }
    }
}

/// The result that the command would have if it ran only the tests that answer to `name`. If a
/// failure may have kept those from running, the result is unjudged.
fn only_the_tests_named(name: &str, all: Observation) -> CheckResult {
    let named = all.tests.tests.iter().filter(|(id, _)| id.answers_to(name));
    let tests = TestSet {
        tests: named.map(|(id, it)| (id.clone(), it.clone())).collect(),
        ..TestSet::default()
    };
    let is_whole =
        all.command_failure().is_none() && all.tests.with(TestOutcome::Broken).next().is_none();
    let end = match tests.counts() {
        Some(counts) if counts.failed > 0 => CheckEnd::Failed(Some(1)),
        None if !is_whole => CheckEnd::Unjudged,
        _ => CheckEnd::Passed,
    };
    CheckResult {
        end,
        tests: tests.counts(),
        failures: all.describe(tests.failing().cloned()),
        ..all.result
    }
}
