//! The failures of one run that need no further run, because they are known or planned.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::expectations::Expectations;
use super::judged_check::JudgedCheck;
use super::observation::Observation;
use crate::results::{FailureCause, TestId, complaints, names_file};
use crate::run::check_result::CheckEnd;

pub(super) struct Excuses<'a> {
    expected: &'a Expectations,
    check: &'a JudgedCheck,
    run: &'a Observation,
    /// The known failures that `run` lacks, by their file and their own name.
    vanished: HashMap<(&'a str, &'a str), FailureCause>,
    /// Those whose file the task deleted, by their id without that file.
    moved: HashMap<&'a str, FailureCause>,
    /// The files with failing tests that the task's text names, and those that its commands name.
    named_files: [HashSet<&'a str>; 2],
}

impl<'a> Excuses<'a> {
    pub fn new(expected: &'a Expectations, check: &'a JudgedCheck, run: &'a Observation) -> Self {
        let task = expected.task.as_ref();
        let absent = || {
            expected
                .known
                .iter()
                .filter(|(id, _)| run.tests.outcome(id).is_none())
        };
        let deleted: HashSet<_> = task
            .iter()
            .flat_map(|task| &task.deleted)
            .map(String::as_str)
            .collect();
        let moved = absent().filter_map(|(id, cause)| {
            let (file, name) = id.as_str().split_once(TestId::SEPARATOR)?;
            deleted.contains(file).then_some((name, cause))
        });
        let files: HashSet<_> = run
            .tests
            .failing()
            .filter_map(|id| run.tests.file(id))
            .collect();
        let named_in = |text: Option<&String>| {
            files
                .iter()
                .copied()
                .filter(|file| text.is_some_and(|it| names_file(it, file)))
                .collect()
        };
        Self {
            expected,
            check,
            run,
            vanished: absent()
                .filter_map(|(id, cause)| Some((id.file_and_name()?, cause)))
                .collect(),
            moved: moved.collect(),
            named_files: [
                named_in(task.map(|it| &it.text)),
                named_in(task.map(|it| &it.commands)),
            ],
        }
    }

    /// The failures that are neither known nor planned, and the known ones that the task has to
    /// mend.
    pub fn unexcused(&self) -> BTreeSet<TestId> {
        let mut failures = self.run.failures();
        failures.retain(|id| match self.known_cause(id) {
            _ if self.check.role.only_tests_count && self.run.is_command(id) => false,
            Some(cause) => self.has_to_mend(id, cause),
            None => !self.is_planned(id),
        });
        failures
    }

    /// A known failure stays known if it moves to another file or group, or if its parameters
    /// differ on every run.
    pub fn known_cause(&self, id: &TestId) -> Option<FailureCause> {
        let renamed = || {
            self.vanished
                .get(&id.file_and_name()?)
                .or_else(|| self.moved.get(id.without_file()?))
        };
        let has_passed = || self.check.before().is_some_and(|before| before.passes(id));
        self.expected
            .known
            .cause(id)
            .or_else(|| renamed().copied().filter(|_| !has_passed()))
    }

    /// Whether the task answers for a failure that its parent has too.
    pub fn has_to_mend(&self, id: &TestId, cause: FailureCause) -> bool {
        let Self { check, run, .. } = *self;
        let Some(task) = &self.expected.task else {
            return false;
        };
        if run.is_command(id) {
            return match check.role.project {
                _ if check.is_found_lint() => {
                    !complaints::about(&run.output, &task.changed).is_empty()
                        || complaints::digest(&run.output)
                            .is_some_and(|it| Some(it) != check.role.earlier_complaints)
                }
                Some(_) if cause == FailureCause::Outside => {
                    check.is_required() && run.tests.is_empty()
                }
                _ => check.role.own.is_some(),
            };
        }
        let [in_text, in_commands] = &self.named_files;
        let is_named = |text, files: &HashSet<_>| {
            id.is_named_in(text) || run.tests.file(id).is_some_and(|it| files.contains(it))
        };
        match cause {
            // Several tasks may work toward one test, so their words do not say which has to pass
            // it.
            FailureCause::Task => check.role.own.is_some() && is_named(&task.commands, in_commands),
            // A task that only moves the test has to name its file.
            FailureCause::Outside
                if id
                    .without_file()
                    .is_some_and(|name| self.moved.contains_key(name)) =>
            {
                id.is_named_in(&task.text)
            }
            FailureCause::Outside => {
                !task.ends_red
                    && (is_named(&task.text, in_text) || is_named(&task.commands, in_commands))
            }
        }
    }

    /// Whether the failure is of the tests that the task was to write and to leave failing.
    pub fn is_planned(&self, id: &TestId) -> bool {
        let Self { check, run, .. } = *self;
        let Some(task) = self
            .expected
            .task
            .as_ref()
            .filter(|task| task.ends_red && check.role.own.is_none())
        else {
            return false;
        };
        match run.tests.file(id) {
            // A test that is meant to fail does not excuse a suite that hangs.
            _ if run.is_command(id) => {
                check.role.project.is_some() && matches!(run.result.end, CheckEnd::Failed(_))
            }
            Some(file) => task.changes(file),
            None => {
                task.is_tests_alone() || !check.before().is_some_and(|before| before.passes(id))
            }
        }
    }
}
