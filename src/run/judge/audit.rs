//! Looks at what a task did to the tests themselves, once its checks hold: which it added, lost or
//! changed, and whether the new ones need the rest of its change.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::expectations::{ProjectRole, TaskFacts};
use super::judged_check::{Judge, JudgedCheck};
use super::observation::{Observation, command_as_test};
use super::runner::{CheckRunner, FileSet};
use crate::results::{TestChange, TestId, TestOutcome, TestSet};
use crate::run::check_result::{CheckEnd, Standing};

impl<R: CheckRunner> Judge<'_, R> {
    pub(super) fn audit(
        &mut self,
        own: &mut [JudgedCheck],
        others: &mut [JudgedCheck],
    ) -> Result<(), R::Error> {
        let Some(task) = self
            .expected
            .task
            .as_ref()
            .filter(|task| !task.changed.is_empty())
        else {
            return Ok(());
        };
        let all = || own.iter().chain(&*others);
        let project = || all().filter(|it| it.role.project.is_some());
        // One of the task's own commands adds nothing if the project check runs all of its tests.
        let is_wanted = |check: &&JudgedCheck| match &check.now.tests {
            _ if check.role.project.is_some() || check.role.only_tests_count => true,
            _ if check.role.own.is_none() => false,
            tests if tests.is_empty() => project().next().is_none(),
            tests => tests
                .tests
                .keys()
                .any(|id| project().all(|it| it.now.tests.outcome(id).is_none())),
        };
        let audited: Vec<_> = all()
            .filter(|it| it.has_run())
            .filter(is_wanted)
            .map(|it| it.asked.clone())
            .collect();
        let is_audited = |check: &JudgedCheck| audited.contains(&check.asked);
        for group in [&mut *own, &mut *others] {
            self.observe_parent(group, |it| is_audited(it) && it.needs_parent(task))?;
            group
                .iter_mut()
                .filter(|it| is_audited(it))
                .for_each(|it| it.note_added_and_lost(task));
            let had_tests =
                |it: &JudgedCheck| task.alters_old_tests && is_audited(it) && it.had_tests();
            for (check, mixed) in self.observe(FileSet::ParentTests, group, had_tests)? {
                check.note_changed(&mixed);
            }
        }
        if task.wants_proof {
            self.prove(task, own, others)
        } else {
            Ok(())
        }
    }

    /// Runs the new tests without the task's other changes.
    fn prove(
        &mut self,
        task: &TaskFacts,
        own: &mut [JudgedCheck],
        others: &mut [JudgedCheck],
    ) -> Result<(), R::Error> {
        let all = own.iter().chain(&*others);
        let mut untried: BTreeSet<_> = all
            .flat_map(|it| it.changes.get(TestChange::Added))
            .cloned()
            .collect();
        if untried.is_empty() {
            let is_proof =
                |it: &JudgedCheck| it.has_run() && Some(&it.asked) == task.proof.as_ref();
            for (check, alone) in self.observe(FileSet::CandidateTests, own, is_proof)? {
                let passes = alone.result.end == CheckEnd::Passed;
                check.changes.add(
                    TestChange::Unproven,
                    passes.then(|| command_as_test(&check.asked)),
                );
            }
        }
        // The task's own commands come first, since they run fewer tests than the project check.
        for group in [own, others] {
            let mut chosen = Vec::new();
            let mut tried = BTreeSet::new();
            for check in group.iter() {
                let its: Vec<_> = untried
                    .extract_if(.., |id| check.now.tests.passes(id))
                    .collect();
                chosen.extend((!its.is_empty()).then(|| check.asked.clone()));
                tried.extend(its);
            }
            for (check, alone) in self.observe(FileSet::CandidateTests, group, |it| {
                chosen.contains(&it.asked)
            })? {
                check.changes.add(
                    TestChange::Unproven,
                    tried.iter().filter(|id| alone.tests.passes(id)).cloned(),
                );
            }
        }
        Ok(())
    }
}

impl JudgedCheck {
    fn has_run(&self) -> bool {
        self.is_shell_command() && self.standing != Standing::SetAside
    }

    fn needs_parent(&self, task: &TaskFacts) -> bool {
        let JudgedCheck { role, now, .. } = self;
        if let Some(recalled) = &self.recalled {
            // A test may be gone for another reason than the task: the machine has changed, or its
            // name differs from run to run.
            let is_in_changed_file = |id| recalled.file(id).is_some_and(|file| task.changes(file));
            return self.is_recalled_older && task.alters_old_tests
                || !self
                    .lost_since(recalled, task)
                    .iter()
                    .all(is_in_changed_file);
        }
        let has_tests =
            !now.tests.is_empty() || role.earlier.as_ref().is_some_and(|it| it.had_tests);
        match role.project {
            Some(ProjectRole::New) => false,
            Some(_) if has_tests => true,
            None if has_tests => task.alters_old_tests || task.test_paths.is_empty(),
            _ => task.alters_old_tests && role.earlier.is_none(),
        }
    }

    /// Whether the parent has tests here, or passes the command that stands for them.
    fn had_tests(&self) -> bool {
        match (self.before(), &self.parent) {
            (Some(before), _) if !before.is_empty() => true,
            _ if self.is_found_lint() => false,
            (_, Some(parent)) => parent.result.end == CheckEnd::Passed,
            (_, None) => {
                self.role.earlier.is_some()
                    && self.now.tests.is_empty()
                    && self.standing == Standing::Plain
            }
        }
    }

    /// The tests that ran in `before`, and that are now skipped or gone for no failure's sake.
    fn lost_since(&self, before: &TestSet, task: &TaskFacts) -> BTreeSet<TestId> {
        let now = &self.now.tests;
        let is_deleted = |id: &TestId| {
            before
                .file(id)
                .is_some_and(|file| task.deleted.iter().any(|it| it == file))
        };
        let is_lost = |id: &&TestId| match (before.outcome(id), now.outcome(id)) {
            (Some(TestOutcome::Skipped), _) => false,
            (_, Some(outcome)) => outcome == TestOutcome::Skipped,
            (Some(TestOutcome::Broken), None) => is_deleted(id),
            (_, None) => is_deleted(id) || !self.now.hides(id, before),
        };
        before
            .tests
            .keys()
            .chain(&before.hidden)
            .filter(is_lost)
            .cloned()
            .collect()
    }

    fn note_added_and_lost(&mut self, task: &TaskFacts) {
        let now = &self.now.tests;
        let is_in = |files: &[String], id: &TestId| {
            now.file(id).map(|file| files.iter().any(|it| it == file))
        };
        let is_unsure = self.parent.is_none() && self.is_recalled_older;
        let is_added = |id: &&TestId| match self.before() {
            Some(before) if before.outcome(id).is_some() || before.hidden.contains(id) => false,
            Some(before) if !before.hidden.is_empty() => true,
            Some(before) if before.hides(id, now) => {
                is_in(&task.changed, id).unwrap_or(before.is_empty())
            }
            Some(_) if !is_unsure => true,
            None if self.role.project.is_none() => is_in(&task.created, id).unwrap_or(false),
            _ => is_in(&task.changed, id).unwrap_or(true),
        };
        let mut added: BTreeSet<_> = now
            .with(TestOutcome::Passed)
            .filter(is_added)
            .cloned()
            .collect();
        let mut lost = self
            .before()
            .map(|before| self.lost_since(before, task))
            .unwrap_or_default();
        if let (Some(recalled), Some(parent), false) =
            (&self.recalled, &self.parent, self.is_recalled_older)
        {
            // Tests whose names differ between two runs of the parent are neither lost nor added.
            let unsteady = lost.extract_if(.., |id| {
                recalled.outcome(id).is_none() && !recalled.hidden.contains(id)
            });
            let unsteady: HashSet<_> = unsteady.map(|id| parent.tests.file(&id)).collect();
            added.retain(|id| {
                !unsteady.contains(&now.file(id)) || is_in(&task.changed, id) == Some(true)
            });
        }
        // A test that passed, and now passes under the same name in another file, has only moved.
        let mut arrivals: HashMap<_, Vec<_>> = HashMap::new();
        for id in &added {
            arrivals
                .entry(id.without_file().map(str::to_owned))
                .or_default()
                .push(id.clone());
        }
        lost.retain(|id| {
            let has_left =
                self.before().is_some_and(|before| before.passes(id)) && now.outcome(id).is_none();
            let name = id.without_file().filter(|_| has_left).map(str::to_owned);
            let arrival = arrivals
                .get_mut(&name)
                .filter(|_| name.is_some())
                .and_then(Vec::pop);
            !arrival.is_some_and(|arrival| added.remove(&arrival))
        });
        self.changes.add(TestChange::Added, added);
        self.changes.add(TestChange::Lost, lost);
    }

    /// `mixed` has run the parent's tests on the candidate's code.
    fn note_changed(&mut self, mixed: &Observation) {
        let now = &self.now;
        let Some(before) = self.before().filter(|before| !before.is_empty()) else {
            let changed = mixed
                .command_failure()
                .filter(|_| now.result.end == CheckEnd::Passed);
            return self.changes.add(TestChange::Changed, changed);
        };
        let is_accounted_for = |id: &TestId| {
            [TestChange::Lost, TestChange::Flaky]
                .iter()
                .any(|it| self.changes.get(*it).contains(id))
                || now.tests.outcome(id) == Some(TestOutcome::Failed)
                || now.hides(id, before)
        };
        let hidden = before
            .with(TestOutcome::Passed)
            .filter(|id| mixed.hides(id, before));
        let failing = mixed
            .tests
            .with(TestOutcome::Failed)
            .chain(hidden)
            .filter(|id| !is_accounted_for(id));
        // A test that did not get to run on the parent shows only here that the task has dropped
        // it.
        let (lost, changed): (Vec<_>, Vec<_>) = failing.cloned().partition(|id| {
            !now.tests.passes(id) && before.outcome(id).is_none() && before.hides(id, &mixed.tests)
        });
        let changed: Vec<_> = changed
            .into_iter()
            .filter(|id| now.tests.passes(id) || before.passes(id))
            .collect();
        self.changes.add(TestChange::Lost, lost);
        self.changes.add(TestChange::Changed, changed);
    }
}
