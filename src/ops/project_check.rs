//! Runs the project check for a merge, as that check is configured today. It may have commands that
//! did not run when the checkpoints landed.

use std::collections::BTreeSet;

use super::commit_checker::{Baseline, CommitChecker};
use crate::error::Result;
use crate::id::Rev;
use crate::plan::Check;
use crate::results::KnownFailures;
use crate::run::CheckResult;

pub(super) struct ProjectCheck<'a> {
    checker: &'a CommitChecker<'a>,
    /// The tip of the branch that is merged into.
    destination: &'a Rev,
    /// The tests that have been found to fail on the destination too.
    known: KnownFailures,
    /// The commands that fail with the run and without it, and only for what fails without it.
    red_before: BTreeSet<Check>,
    /// Those of them that give no per-test results, and so can show nothing more.
    blind: BTreeSet<Check>,
}

impl<'a> ProjectCheck<'a> {
    pub fn new(checker: &'a CommitChecker<'a>, destination: &'a Rev) -> Self {
        Self {
            checker,
            destination,
            known: KnownFailures::default(),
            red_before: BTreeSet::new(),
            blind: BTreeSet::new(),
        }
    }

    /// Runs the project check for `paths` on the commit `at`, except for the commands that have
    /// been judged already. A command that only fails as it does on the destination is not the
    /// run's fault, and gives no result.
    pub async fn run(
        &mut self,
        at: &Rev,
        paths: &[String],
        is_judged: impl Fn(&Check) -> bool,
    ) -> Result<Vec<CheckResult>> {
        let mut roles = self
            .checker
            .context
            .project_roles(self.destination, at, paths)?;
        roles.retain(|(check, _)| !is_judged(check) && !self.blind.contains(check));
        if roles.is_empty() {
            return Ok(Vec::new());
        }
        let checks: Vec<_> = roles.iter().map(|(check, _)| check.clone()).collect();
        let baseline = Baseline {
            known: self.known.clone(),
            parent: Some(self.destination),
            roles,
        };
        let mut results = self
            .checker
            .approve_and_check(at, paths, &checks, baseline)
            .await?;
        // A `setup` command that failed is listed too, and matters only if a check then fails.
        results.retain(|result| checks.contains(&result.check));
        for old in results.extract_if(.., |it| it.end.is_failure() && !it.is_fault()) {
            self.known.apply(&old.changes);
            self.blind
                .extend(old.tests.is_none().then(|| old.check.clone()));
            self.red_before.insert(old.check);
        }
        Ok(results)
    }

    pub fn red_before(self) -> Vec<Check> {
        Vec::from_iter(self.red_before)
    }
}
