//! Runs the project check for a merge, as that check is configured today. It may have commands that
//! did not run when the checkpoints landed.

use std::collections::BTreeMap;
use std::slice;

use super::commit_checker::CommitChecker;
use super::failures;
use crate::error::Result;
use crate::id::Rev;
use crate::plan::Check;
use crate::run::job::CheckResult;

pub(super) struct ProjectCheck<'a> {
    checker: &'a CommitChecker<'a>,

    /// The tip of the branch that is merged into.
    destination: &'a Rev,
    /// Whether a check fails on the destination too. It is filled in only for checks that have
    /// failed with the run.
    fails_there: BTreeMap<Check, bool>,
}

impl<'a> ProjectCheck<'a> {
    pub fn new(checker: &'a CommitChecker<'a>, destination: &'a Rev) -> Self {
        Self {
            checker,
            destination,
            fails_there: BTreeMap::new(),
        }
    }

    /// Runs the project check for `paths` on the commit `at`, except for the commands that have
    /// been judged already. A command that fails on the destination too is not the run's fault, and
    /// gives no result.
    pub async fn run(
        &mut self,
        at: &Rev,
        paths: &[String],
        is_judged: impl Fn(&Check) -> bool,
    ) -> Result<Vec<CheckResult>> {
        let context = self.checker.context;
        let mut checks = context.project_checks(self.destination, at, paths)?;
        checks.retain(|check| !is_judged(check) && self.fails_there.get(check) != Some(&true));
        let mut results = self.check(at, paths, &checks).await?;
        let on_destination = context.project_checks(self.destination, self.destination, paths)?;
        for CheckResult { check, .. } in failures(&results) {
            if on_destination.contains(check) && !self.fails_there.contains_key(check) {
                let before = self
                    .check(self.destination, paths, slice::from_ref(check))
                    .await?;
                self.fails_there
                    .insert(check.clone(), failures(&before).next().is_some());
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
        let mut results = self.checker.approve_and_check(at, paths, checks).await?;
        // A `setup` command that failed is listed too, and matters only if a check then fails.
        results.retain(|result| checks.contains(&result.check));
        Ok(results)
    }
}
