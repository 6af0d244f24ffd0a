//! A plan's command is its author's guess. One that reaches no test is run as the project would run
//! it, and failing that is set aside if the project check has run the task's tests.

use std::collections::HashSet;

use super::expectations::CommandKind;
use super::judged_check::{Judge, JudgedCheck};
use super::miscalls::FileUse;
use super::runner::{CheckRunner, FileSet};
use crate::plan::{Check, scope};
use crate::results::{TestOutcome, TestSet, is_path_of, paths_in};
use crate::run::check_result::{CheckEnd, Standing};

impl<R: CheckRunner> Judge<'_, R> {
    /// Replaces each command that reaches no test by the first of its alternatives that reaches the
    /// tests which it was about.
    pub(super) fn try_alternatives(&mut self, own: &mut [JudgedCheck]) -> Result<(), R::Error> {
        let Some(task) = &self.expected.task else {
            return Ok(());
        };
        for place in 0..own.len() {
            let check = &own[place];
            let Some(role) = check
                .role
                .own
                .as_ref()
                .filter(|_| check.reaches_no_test() && !check.misses_own_file(task))
            else {
                continue;
            };
            let alternatives: Vec<_> = check
                .without_rejected_options(task)
                .into_iter()
                .chain(role.alternatives.clone())
                .collect();
            let wanted = check.files_meant(FileUse::Any);
            let asked = check.asked.clone();
            let written = check.now.clone();
            for alternative in alternatives {
                own[place].now.result.check = Check::command(alternative);
                for (check, now) in self.observe(FileSet::Candidate, own, |it| it.asked == asked)? {
                    check.now = now;
                }
                let check = &mut own[place];
                let tests = &check.now.tests;
                if !check.reaches_no_test()
                    && (tests.is_empty() && written.tests.is_empty()
                        || has_run_files(&[tests], &wanted))
                {
                    check.role.earlier = None;
                    check.recalled = None;
                    break;
                }
                check.now = written.clone();
            }
        }
        Ok(())
    }

    /// A task may go beyond its failing tests and pass them too. The plan's point, that the tests
    /// can fail, is then shown without that further work.
    pub(super) fn excuse_early_passes(&mut self, own: &mut [JudgedCheck]) -> Result<(), R::Error> {
        let has_both = self.expected.task.as_ref().is_some_and(|task| {
            task.changed.iter().any(|it| scope::is_test_file(it)) && !task.is_tests_alone()
        });
        for (check, alone) in self.observe(FileSet::CandidateTests, own, |it| {
            has_both && it.has_passed_early()
        })? {
            if alone.result.end == CheckEnd::Passed {
                check.standing = Standing::SetAside;
            }
        }
        Ok(())
    }

    pub(super) fn set_aside(&self, own: &mut [JudgedCheck], project: &[JudgedCheck]) {
        let Some(task) = &self.expected.task else {
            return;
        };
        let suites: Vec<_> = project
            .iter()
            .map(|it| &it.now.tests)
            .filter(|it| it.has_verdicts())
            .collect();
        // A file that the task declares and did not write may be why a command finds nothing.
        if suites.is_empty()
            || !task.missing.is_empty()
            || project.iter().any(JudgedCheck::stops_the_task)
        {
            return;
        }
        let mut changed_tests = task.changed.clone();
        changed_tests.retain(|path| scope::holds_tests(path) && !task.deleted.contains(path));
        let found = suites.iter().flat_map(|suite| {
            suite
                .with(TestOutcome::Skipped)
                .filter_map(|id| suite.file(id))
        });
        let with_skipped: HashSet<_> = found.collect();
        // A file whose tests the project skips on this machine would fare no better under the
        // plan's command.
        let unskipped: Vec<_> = changed_tests
            .iter()
            .filter(|it| !with_skipped.contains(it.as_str()))
            .cloned()
            .collect();
        let has_found_changed_tests = has_run_files(&suites, &unskipped);
        let may_define_targets = paths_in(&task.text)
            .any(|path| scope::is_manifest(path) || scope::may_configure_tests(path))
            || task.text.contains("Makefile");
        for check in own
            .iter_mut()
            .filter(|it| it.reaches_no_test() && !it.is_required())
        {
            // A missing script or make target may be the very thing that the task was to add.
            let is_miscalled = match check.now.result.end {
                CheckEnd::CouldNotStart => true,
                _ => {
                    check.guessed_kind() == Some(CommandKind::Tests)
                        && (!check.lacks_its_target()
                            || !changed_tests.is_empty() && !may_define_targets)
                }
            };
            let mut meant = check.files_meant(FileUse::Whole);
            // The plan may have the task's own test file in the wrong directory.
            for path in &mut meant {
                let namesake = task
                    .changed
                    .iter()
                    .find(|it| scope::split(it).1 == scope::split(path).1);
                *path = namesake.unwrap_or(path).clone();
            }
            if is_miscalled
                && has_found_changed_tests
                && has_run_files(&suites, &meant)
                && check.has_its_tests_in(&suites)
            {
                check.standing = Standing::SetAside;
            }
        }
    }
}

/// Whether `suites` have verdicts from each of `paths`, which are files or directories.
fn has_run_files(suites: &[&TestSet], paths: &[String]) -> bool {
    let judged = suites.iter().flat_map(|suite| {
        suite
            .with(TestOutcome::Passed)
            .chain(suite.with(TestOutcome::Failed))
            .map(|id| suite.file(id))
    });
    let files: HashSet<_> = judged.collect();
    // Cargo and Go do not tell a test's file, and they run every file that they know of.
    let is_untold =
        |path: &str| (path.ends_with(".rs") || path.ends_with(".go")) && files.contains(&None);
    let has_run = |path: &str| {
        files
            .iter()
            .flatten()
            .flat_map(|file| scope::ancestors(file))
            .any(|it| is_path_of(path, it))
    };
    paths.iter().all(|path| is_untold(path) || has_run(path))
}
