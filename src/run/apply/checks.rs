//! What the results of checks add to the facts.

use std::collections::BTreeSet;

use crate::agent::Role;
use crate::id::Rev;
use crate::results::{FailureCause, TestChange};
use crate::run::attempt::{CheckRun, Reviewer};
use crate::run::judge::command_as_test;
use crate::run::{Candidate, CheckEnd, CheckResult, RunState, Standing, Suite};

impl RunState {
    pub(super) fn tip_checked(&mut self, on: &Rev, results: &[CheckResult]) {
        let known = self.results.entry(on.tree.clone()).or_default();
        known.extend(results.iter().map(|it| (it.check.clone(), it.clone())));
        if on.tree != self.tip.tree {
            return;
        }
        let failed = results.iter().filter(|it| it.end.is_failure());
        self.red = failed.map(|it| it.check.clone()).collect();
        let cause = if self.any_attempt {
            FailureCause::Task
        } else {
            FailureCause::Outside
        };
        self.tests.tip_checked(&on.tree, results, cause);
        self.note_old_complaints(results);
        self.move_tip(on);
        self.tip_checked = true;
    }

    pub(super) fn candidate_checked(
        &mut self,
        index: usize,
        suite: &Suite,
        ran: &[CheckResult],
        restored: &[String],
    ) {
        let Some(work) = self.tasks[index].work().cloned() else {
            return;
        };
        let known = self.results.entry(work.rev.tree.clone()).or_default();
        let mut ran = ran.to_vec();
        let is_audited = self.tasks[index].is_accepted()
            || !ran.iter().any(|it| it.is_fault() && !it.is_disputable());
        for result in &mut ran {
            if let Some(earlier) = known.get(&result.check) {
                note_flakes(result, earlier);
            }
            // Such a failure says nothing of the tree, which may have passed a moment ago.
            if !result.is_red_on_parent() {
                let mut kept = result.clone();
                // Beside a fault nobody has looked for lost tests, so such a pass has to be judged
                // again.
                kept.parent = kept.parent.filter(|_| is_audited || result.is_fault());
                known.insert(result.check.clone(), kept);
            }
        }
        // A failed `setup` is listed before the checks, and counts as one of the project's checks.
        let is_setup = |it: &&CheckResult| !suite.all().any(|check| *check == it.check);
        let mut results: Vec<_> = ran.iter().filter(is_setup).cloned().collect();
        let mut with_setups = suite.clone();
        with_setups
            .project
            .splice(..0, results.iter().map(|it| it.check.clone()));
        for check in suite.all() {
            let passed_before = || known.get(check).filter(|it| it.end == CheckEnd::Passed);
            results.extend(
                ran.iter()
                    .rfind(|it| it.check == *check)
                    .or_else(passed_before)
                    .cloned(),
            );
        }
        let is_regression =
            |it: &&CheckResult| it.standing == Standing::Plain && suite.project.contains(&it.check);
        let regressions = results
            .iter()
            .filter(is_regression)
            .flat_map(CheckResult::failed_tests)
            .collect();
        let run = CheckRun {
            suite: with_setups,
            results,
            restored: restored.to_vec(),
        };
        self.tasks[index].update_gates(|candidate| {
            candidate.checks.run = Some(run);
            candidate.renew_spec_review();
            self.tests.checked(
                &work.base.tree,
                &work.rev.tree,
                &candidate.test_changes(),
                regressions,
            );
        });
    }

    /// Keeps what a task that lands has shown about commands that later tasks may run too.
    pub(super) fn note_excused(&mut self, index: usize) {
        let task = &self.tasks[index];
        let results = task.check_results().to_vec();
        self.granted_paths.extend(
            task.candidate()
                .into_iter()
                .flat_map(|it| it.scope.extra())
                .cloned(),
        );
        if task.is_accepted() {
            for fault in results.iter().filter(|it| it.is_fault()) {
                self.tests
                    .accepted
                    .extend(fault.failed_tests().chain([command_as_test(&fault.check)]));
            }
        } else {
            let is_lifted = |it: &&CheckResult| {
                it.is_disputable() && !task.exceptions.waived_checks.contains(&it.check)
            };
            let lifted: Vec<_> = results
                .iter()
                .filter(is_lifted)
                .filter(|it| !self.was_lifted(it))
                .cloned()
                .collect();
            self.tests.lifted.extend(lifted);
        }
        self.note_old_complaints(&results);
    }

    /// Has each candidate that fails as its parent does checked again. The failures that the user
    /// has `accepted` are known from now on.
    pub(super) fn recheck_red_parents(&mut self, accepted: &[CheckResult]) {
        let ids: Vec<_> = accepted
            .iter()
            .flat_map(CheckResult::failed_tests)
            .collect();
        let parents = self
            .tasks
            .iter()
            .filter_map(|task| Some(&task.work()?.base.tree));
        let parents: Vec<_> = parents.chain([&self.tip.tree]).cloned().collect();
        self.tests.accept(&ids, &parents);
        for CheckResult { check, .. } in accepted.iter().filter(|it| it.tests.is_none()) {
            // What the parents passed earlier no longer holds.
            for (_, results) in self
                .results
                .iter_mut()
                .filter(|(tree, _)| parents.contains(tree))
            {
                results.remove(check);
            }
            self.tests.with_results.remove(check);
            self.red.insert(check.clone());
            self.red_at_start.insert(check.clone());
        }
        for task in &mut self.tasks {
            if task
                .check_results()
                .iter()
                .any(CheckResult::is_red_on_parent)
            {
                task.update_gates(|it| it.checks.run = None);
            }
        }
    }

    fn note_old_complaints(&mut self, results: &[CheckResult]) {
        for result in results
            .iter()
            .filter(|it| it.standing == Standing::OldComplaints)
        {
            if !self.has_ever_passed(&result.check) {
                self.red_at_start.insert(result.check.clone());
            }
        }
    }
}

impl Candidate {
    /// A verdict outlasts a move to another base, unless the checks there raise something that the
    /// spec reviewer has to be asked about.
    fn renew_spec_review(&mut self) {
        let changes = self.test_changes();
        let tests = [TestChange::Lost, TestChange::Changed]
            .into_iter()
            .flat_map(|it| changes.get(it).iter().cloned());
        let disputed = self.checks.results().iter().filter(|it| it.is_disputable());
        let asked_about: BTreeSet<_> = tests
            .chain(disputed.map(|it| command_as_test(&it.check)))
            .collect();
        let reviews = &mut self.reviews;
        if !asked_about.is_subset(&reviews.asked_about) {
            reviews.verdicts.retain(|role, (_, by)| {
                *role != Role::SpecReviewer || *by == Reviewer::Implementer
            });
        }
        reviews.asked_about = asked_about;
    }
}

/// Notes as flaky what an `earlier` attempt with the very same files failed, or found flaky.
fn note_flakes(result: &mut CheckResult, earlier: &CheckResult) {
    if result.is_fault() || result.standing == Standing::SetAside || earlier.parent != result.parent
    {
        return;
    }
    let mut flaky = earlier.changes.get(TestChange::Flaky).clone();
    if earlier.is_fault() && matches!(earlier.end, CheckEnd::Failed(_)) {
        let has_passed = result.end == CheckEnd::Passed;
        flaky.extend(earlier.failed_tests().filter(|_| {
            has_passed || earlier.tests.map(|it| it.failed) > result.tests.map(|it| it.failed)
        }));
        flaky.extend(
            (has_passed && earlier.failures.is_empty()).then(|| command_as_test(&result.check)),
        );
    }
    result.changes.add(TestChange::Flaky, flaky);
}
