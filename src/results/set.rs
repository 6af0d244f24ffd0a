//! The tests of one command on one tree, whichever runners it started.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{TestId, TestOutcome, TestReport, TestResult};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestSet {
    pub tests: BTreeMap<TestId, TestResult>,
    /// How often the command started a runner.
    pub starts: usize,
    pub cut_short: bool,
    /// A part of a chain of commands has failed, and no failing test explains that.
    pub has_other_failure: bool,
    /// The tests that passed on an earlier tree, and that a failure has kept from running since.
    pub hidden: BTreeSet<TestId>,
}

impl From<TestReport> for TestSet {
    /// A test that ran twice has its last outcome, as in `pytest || pytest --last-failed`.
    fn from(report: TestReport) -> Self {
        let mut set = Self::default();
        for run in report.runs {
            set.starts += 1;
            set.cut_short |= run.cut_short;
            for (id, result) in run.tests {
                // Some runners report the tests that a filter leaves out as skipped.
                if result.outcome != TestOutcome::Skipped || !set.tests.contains_key(&id) {
                    set.tests.insert(id, result);
                }
            }
        }
        set
    }
}

impl TestSet {
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub fn outcome(&self, id: &TestId) -> Option<TestOutcome> {
        self.tests.get(id).map(|result| result.outcome)
    }

    pub fn passes(&self, id: &TestId) -> bool {
        self.outcome(id) == Some(TestOutcome::Passed)
    }

    pub fn fails(&self, id: &TestId) -> bool {
        matches!(
            self.outcome(id),
            Some(TestOutcome::Failed | TestOutcome::Broken)
        )
    }

    pub fn file(&self, id: &TestId) -> Option<&str> {
        self.tests.get(id)?.file.as_deref()
    }

    pub fn with(&self, outcome: TestOutcome) -> impl Iterator<Item = &TestId> {
        let found = self
            .tests
            .iter()
            .filter(move |(_, it)| it.outcome == outcome);
        found.map(|(id, _)| id)
    }

    pub fn failing(&self) -> impl Iterator<Item = &TestId> {
        self.with(TestOutcome::Failed)
            .chain(self.with(TestOutcome::Broken))
    }

    /// Whether any test got as far as passing or failing.
    pub fn has_verdicts(&self) -> bool {
        self.with(TestOutcome::Passed)
            .chain(self.with(TestOutcome::Failed))
            .next()
            .is_some()
    }

    /// Whether the file, package or target `part` has any test here.
    pub fn has_tests_in(&self, part: &TestId) -> bool {
        let later = self.tests.range(part.clone()..).map(|(id, _)| id);
        let mut near = later.take_while(|id| id.as_str().starts_with(part.as_str()));
        near.any(|id| id.containers().any(|container| container == *part))
    }

    /// Whether a failure here may have kept the absent test `id` from running. `other` has the
    /// test.
    pub fn hides(&self, id: &TestId, other: &Self) -> bool {
        self.cut_short
            || self.starts < other.starts
            || id
                .containers()
                .any(|part| self.outcome(&part) == Some(TestOutcome::Broken))
    }

    /// `None` if no result could be read.
    pub fn counts(&self) -> Option<TestCounts> {
        (!self.is_empty()).then(|| TestCounts {
            passed: self.with(TestOutcome::Passed).count(),
            failed: self.failing().count(),
            skipped: self.with(TestOutcome::Skipped).count(),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl TestCounts {
    pub fn ran(self) -> usize {
        self.passed + self.failed
    }

    /// Whether enough tests pass for the suite to catch a fault. Where very many fail, the machine
    /// most likely lacks something that they need.
    pub fn can_gate(self) -> bool {
        self.passed > 0 && !(self.failed > 10 && self.failed * 5 > self.ran())
    }
}

impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed", self.passed)?;
        let others = [(self.failed, "failed"), (self.skipped, "skipped")];
        let mut others = others.into_iter().filter(|(count, _)| *count > 0);
        others.try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}

impl FromStr for TestCounts {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut counts = Self::default();
        for part in text.split(", ") {
            let (count, word) = part.split_once(' ').ok_or(())?;
            let field = match word {
                "passed" => &mut counts.passed,
                "failed" => &mut counts.failed,
                "skipped" => &mut counts.skipped,
                _ => return Err(()),
            };
            *field = count.parse().map_err(drop)?;
        }
        Ok(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suite_gates_unless_nothing_passes_or_very_much_fails() {
        for (text, gates) in [
            ("0 passed, 1 failed", false),
            ("1 passed, 10 failed", true),
            ("43 passed, 11 failed, 90 skipped", false),
            ("44 passed, 11 failed", true),
        ] {
            let counts: TestCounts = text.parse().unwrap();
            assert_eq!(counts.to_string(), text);
            assert_eq!(counts.can_gate(), gates, "{text}");
        }
    }
}
