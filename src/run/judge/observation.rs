//! One run of one check on one tree.

use std::collections::BTreeSet;

use crate::plan::Check;
use crate::results::{TestId, TestSet};
use crate::run::check_result::{CheckEnd, CheckResult, FailedTest};

/// How many failing tests are shown with their output.
const SHOWN_OUTPUTS: usize = 8;

#[derive(Clone, Debug)]
pub struct Observation {
    /// Its `output` is only the end of what the command printed.
    pub result: CheckResult,
    pub tests: TestSet,
    /// All that a failed command printed, within a generous bound.
    pub output: String,
}

/// The test that a command stands for if it gives no per-test results.
pub fn command_as_test(check: &Check) -> TestId {
    check.to_string().into()
}

impl Observation {
    /// The failing tests. If those do not explain how the command ended, it is among them itself.
    pub(super) fn failures(&self) -> BTreeSet<TestId> {
        self.tests
            .failing()
            .cloned()
            .chain(self.command_failure())
            .collect()
    }

    /// The command as a test, if it fails for another reason than its tests. That has one id if no
    /// test ran and another if some did, so that to know of the one does not excuse the other.
    pub(super) fn command_failure(&self) -> Option<TestId> {
        let CheckResult { check, end, .. } = &self.result;
        // A package that does not build ends the run early, and explains that itself.
        let is_unbuilt = !self.tests.has_verdicts();
        let is_explained = matches!(end, CheckEnd::Failed(Some(_)))
            && (!self.tests.cut_short || is_unbuilt)
            && !self.tests.has_other_failure
            && self.tests.failing().next().is_some();
        (end.is_failure() && !is_explained).then(|| match end {
            _ if self.tests.is_empty() => command_as_test(check),
            CheckEnd::TimedOut => format!("{check} (timed out)").into(),
            _ => format!("{check} (outside its tests)").into(),
        })
    }

    pub(super) fn is_command(&self, id: &TestId) -> bool {
        self.tests.outcome(id).is_none()
    }

    /// Whether a failure here may have kept the absent test `id` from running. `other` has the
    /// test.
    pub(super) fn hides(&self, id: &TestId, other: &TestSet) -> bool {
        self.result.end.is_failure()
            && self.tests.outcome(id).is_none()
            && self.tests.hides(id, other)
    }

    pub(super) fn can_gate(&self) -> bool {
        self.tests.counts().is_some_and(|counts| counts.can_gate())
    }

    /// The failures `ids` as a result lists them. A command that gave no results needs no list.
    pub(super) fn describe(&self, ids: impl IntoIterator<Item = TestId>) -> Vec<FailedTest> {
        let describe = |(place, id): (usize, TestId)| {
            let output = match self.tests.tests.get(&id) {
                _ if place >= SHOWN_OUTPUTS => String::new(),
                Some(test) if !test.output.trim().is_empty() => test.output.clone(),
                _ if place == 0 || self.is_command(&id) => self.result.output.clone(),
                _ => String::new(),
            };
            FailedTest { id, output }
        };
        let listed = ids.into_iter().filter(|_| !self.tests.is_empty());
        listed.enumerate().map(describe).collect()
    }
}
