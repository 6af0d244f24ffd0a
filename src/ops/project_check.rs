//! Holding a merge to the project check as it is today, which may ask more than it did of the
//! checkpoints.

use std::collections::BTreeMap;
use std::slice;

use super::commit_checker::{CommitChecker, Trial};
use crate::error::Result;
use crate::id::Rev;
use crate::plan::Check;
use crate::run::RunState;
use crate::run::job::CheckResult;

pub(super) struct ProjectCheck<'a> {
    bench: &'a CommitChecker<'a>,
    state: &'a RunState,
    /// The tip of the branch that is merged into.
    destination: &'a Rev,
    /// Whether each check fails there too. It is asked only of a check that has failed.
    fails_there: BTreeMap<Check, bool>,
}

impl<'a> ProjectCheck<'a> {
    pub fn new(bench: &'a CommitChecker<'a>, state: &'a RunState, destination: &'a Rev) -> Self {
        Self {
            bench,
            state,
            destination,
            fails_there: BTreeMap::new(),
        }
    }

    /// Runs on `at` today's commands for `paths`, but for those that have been judged already.
    /// A command that fails on the destination too is no fault of the run's, and gives no result.
    pub async fn run(
        &mut self,
        at: &Rev,
        paths: &[String],
        is_judged: impl Fn(&Check) -> bool,
    ) -> Result<Vec<CheckResult>> {
        let mut checks = self
            .bench
            .context
            .project_checks(self.destination, at, paths)?;
        checks.retain(|check| !is_judged(check) && self.fails_there.get(check) != Some(&true));
        let mut results = self.check(at, paths, &checks).await?;
        let theirs =
            self.bench
                .context
                .project_checks(self.destination, self.destination, paths)?;
        for check in results
            .iter()
            .filter(|result| result.end.is_failure())
            .map(|result| &result.check)
        {
            if theirs.contains(check) && !self.fails_there.contains_key(check) {
                let before = self
                    .check(self.destination, paths, slice::from_ref(check))
                    .await?;
                self.fails_there.insert(
                    check.clone(),
                    before.iter().any(|result| result.end.is_failure()),
                );
            }
        }
        results.retain(|result| self.fails_there.get(&result.check) != Some(&true));
        Ok(results)
    }

    /// The commands that fail with the run and without it.
    pub fn red_before(self) -> Vec<Check> {
        self.fails_there
            .into_iter()
            .filter(|(_, fails)| *fails)
            .map(|(check, _)| check)
            .collect()
    }

    async fn check(
        &self,
        at: &Rev,
        paths: &[String],
        checks: &[Check],
    ) -> Result<Vec<CheckResult>> {
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let trial = Trial {
            at,
            paths: paths.to_vec(),
            checks,
        };
        self.bench.admit(self.state, [&trial])?;
        let mut results = self.bench.check(self.state, &trial).await?;
        // A `setup` command that failed is listed too, and matters only if a check then fails.
        results.retain(|result| checks.contains(&result.check));
        Ok(results)
    }
}
