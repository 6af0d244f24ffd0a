//! The step that runs checks. `run::judge` says which runs a judgment needs, and this makes them.

use super::slot_step::{DependencyTrust, SlotStep};
use crate::git::HeadTarget;
use crate::id::{ObjectId, Rev};
use crate::plan::Check;
use crate::project::Setup;
use crate::results::TestSet;
use crate::run::job::{CheckJob, Outcome};
use crate::run::judge::{self, CheckRunner, Expectations, FileSet, Observation, Round};
use crate::worker::result_cache::ResultCache;
use crate::worker::selection::{PathChange, SnapshotRules};
use crate::worker::{EarlyExit, checks};

impl SlotStep<'_> {
    pub fn check(&mut self, job: &CheckJob) -> Result<Outcome, EarlyExit> {
        let CheckJob {
            own,
            project,
            take,
            locks,
            expected,
        } = job;
        let mut failed_locks = Vec::new();
        if let Some(take) = take.as_ref().filter(|_| !locks.is_empty()) {
            let work;
            (work, failed_locks) = self.update_locks(locks, take)?;
            if work.is_some() || self.checkout.is_abandoned() {
                return Ok(self.unless_deleted(Outcome::Checked {
                    results: Vec::new(),
                    work,
                    restored: Vec::new(),
                }));
            }
        }
        let setup = &self.job.environment.setup;
        let mut failed_setups = self
            .set_up(setup, DependencyTrust::Verified)?
            .unwrap_or_default();
        // An install that fails says more, and may fail without the task too.
        if failed_setups.is_empty() {
            failed_setups = failed_locks;
        }
        self.checkout.before_program(None)?;
        let observations = self.guarded(|step| {
            let mut observations = step.observe(own, expected.is_some())?;
            if !observations.iter().any(|it| it.result.end.is_failure()) {
                observations.extend(step.observe(project, expected.is_some())?);
            }
            Ok(observations)
        })?;
        let take = take.as_ref();
        let matcher = take.map(|take| take.scope.matcher());
        let is_taken = |path: &str, change| match change {
            PathChange::Added => take.is_some_and(|take| take.scope.names_exactly(path)),
            PathChange::Modified | PathChange::Deleted => {
                matcher.as_ref().is_some_and(|matcher| matcher.owns(path))
            }
        };
        let base = take.map_or(&self.job.at, |take| &take.base);
        let snapshot = self.snapshot(&SnapshotRules::filtered(
            base,
            take.map(|take| &take.scope),
            &is_taken,
        ))?;
        let results = match expected {
            // A new snapshot is checked once more, so these results need no judgment.
            Some(expected) if snapshot.work.is_none() && !self.checkout.is_abandoned() => {
                let mut runner = SlotRunner {
                    step: self,
                    expected,
                    installed: setup,
                    locks,
                    has_left_candidate: false,
                };
                let results = judge::judge(
                    &mut runner,
                    expected,
                    own,
                    project,
                    Round {
                        failed_setups,
                        observations,
                    },
                );
                if runner.has_left_candidate && results.is_ok() {
                    self.prepare()?;
                }
                results?
            }
            _ => failed_setups
                .into_iter()
                .chain(observations.into_iter().map(|it| it.result))
                .collect(),
        };
        Ok(self.unless_deleted(Outcome::Checked {
            results,
            work: snapshot.work,
            restored: snapshot.restored,
        }))
    }

    fn observe(&self, checks: &[Check], reads_tests: bool) -> Result<Vec<Observation>, EarlyExit> {
        let observe = |check| {
            let mut run = checks::run(
                &self.shell,
                &self.copies,
                check,
                self.job.timeout,
                reads_tests,
            )?;
            run.result = self.with_unset_variables(run.result, &run.output);
            Ok(run)
        };
        checks.iter().map(observe).collect()
    }
}

struct SlotRunner<'a, 'step> {
    step: &'a mut SlotStep<'step>,
    expected: &'a Expectations,
    /// The `setup` commands that the slot last ran or found done.
    installed: &'a [Setup],
    locks: &'a [String],
    has_left_candidate: bool,
}

impl SlotRunner<'_, '_> {
    fn commit_of(&self, files: FileSet) -> Result<Rev, EarlyExit> {
        let SlotStep { repo, job, .. } = *self.step;
        let parent = self
            .expected
            .parent
            .as_ref()
            .map_or(&job.at, |parent| &parent.rev);
        let test_paths = self
            .expected
            .task
            .as_ref()
            .map_or(&[][..], |task| &task.test_paths);
        let mixed = |rest: &Rev, tests: &Rev| {
            repo.snapshot_commit(
                &repo.tree_with_paths_of(&rest.tree, &tests.tree, test_paths)?,
                None,
            )
        };
        Ok(match files {
            FileSet::Candidate => job.at.clone(),
            FileSet::Parent => parent.clone(),
            FileSet::ParentTests => mixed(&job.at, parent)?,
            FileSet::CandidateTests => mixed(parent, &job.at)?,
        })
    }
}

impl CheckRunner for SlotRunner<'_, '_> {
    type Error = EarlyExit;

    fn run(&mut self, files: FileSet, checks: &[Check]) -> Result<Round, EarlyExit> {
        let at = self.commit_of(files)?;
        let step = &mut *self.step;
        step.shell.note(match files {
            FileSet::Candidate => "On a clean copy of the same files:",
            FileSet::Parent => "Without the change:",
            FileSet::ParentTests => "With the change, and the tests as they were before it:",
            FileSet::CandidateTests => "With the change's tests, and nothing else of it:",
        });
        self.has_left_candidate = files != FileSet::Candidate;
        let head = if self.has_left_candidate {
            HeadTarget {
                branch: None,
                commit: &at.commit,
            }
        } else {
            step.head()
        };
        step.prepare_at(&at.tree, head)?;
        let setup = match &self.expected.parent {
            Some(parent) if files == FileSet::Parent => &parent.setup,
            _ => &step.job.environment.setup,
        };
        // A `setup` that has just failed is not tried again, unless its result is what is asked
        // for, or the files matter to it.
        let mut failed_setups = Vec::new();
        let is_for_each_tree = setup.iter().any(|it| it.inputs.is_none());
        if setup != self.installed || checks.is_empty() || is_for_each_tree {
            failed_setups = step
                .set_up(setup, DependencyTrust::Verified)?
                .unwrap_or_default();
            self.installed = setup;
        }
        // With no checks, it is the results of the commands that prepare them that are asked for.
        if checks.is_empty() && !self.locks.is_empty() {
            failed_setups.extend(step.run_locks(self.locks)?);
        }
        step.checkout.before_program(None)?;
        let observations = step.guarded(|step| step.observe(checks, true))?;

        Ok(Round {
            failed_setups,
            observations,
        })
    }

    fn store(&self, check: &Check, tests: &TestSet) {
        ResultCache::of(self.step.repo.location()).write(&self.step.job.at.tree, check, tests);
    }

    fn recall(&self, tree: &ObjectId, check: &Check) -> Option<TestSet> {
        ResultCache::of(self.step.repo.location()).read(tree, check)
    }
}
