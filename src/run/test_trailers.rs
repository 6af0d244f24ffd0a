//! What a commit's trailers say of its tests. Each trailer tells of a change, so a failure is
//! listed by the first commit that has it, and no later one repeats it.

use serde::{Deserialize, Serialize};

use super::CheckResult;
use crate::plan::{Check, forge};
use crate::results::{TestChange, TestChanges, TestCounts, TestId};

/// How many new tests the trailers name.
const NAMED_ADDED: usize = 20;

const COUNTS_KEY: &str = "Tests";
const MORE_ADDED_KEY: &str = "More-Tests-Added";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestTrailers {
    /// Each check that gave per-test results. The others were judged by their exit code.
    pub counts: Vec<(Check, TestCounts)>,
    pub changes: TestChanges,
    /// How many new tests `changes` leaves out.
    pub more_added: usize,
}

impl TestTrailers {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn counts_of(&self, check: &Check) -> Option<TestCounts> {
        self.counts
            .iter()
            .find(|(counted, _)| counted == check)
            .map(|(_, counts)| *counts)
    }

    /// How many tests the change concerns.
    pub fn total(&self, change: TestChange) -> usize {
        self.changes.get(change).len()
            + if change == TestChange::Added {
                self.more_added
            } else {
                0
            }
    }

    /// Keeps of `changes` what trailers can hold.
    pub fn set_changes(&mut self, mut changes: TestChanges) {
        self.more_added = changes
            .get(TestChange::Added)
            .len()
            .saturating_sub(NAMED_ADDED);
        self.changes = TestChanges::default();
        for change in TestChange::LISTED {
            let most = if change == TestChange::Added {
                NAMED_ADDED
            } else {
                usize::MAX
            };
            self.changes
                .add(change, changes.take(change).into_iter().take(most));
        }
    }

    /// Adds what a further run of one of the commit's checks has found.
    pub fn add_findings(&mut self, result: &CheckResult) {
        for (change, ids) in result.changes.iter() {
            self.changes.add(change, ids.iter().cloned());
        }
        self.changes.add(TestChange::Failing, result.failed_tests());
        for change in [TestChange::Known, TestChange::Failing] {
            self.changes.retain(change, |id| {
                !result.changes.get(TestChange::Mended).contains(id)
            });
        }
    }

    /// Gives `add` each key, without `Sdd-`, and its value. `checks` are all that ran on the
    /// commit.
    pub(super) fn write(&self, checks: &[Check], add: &mut dyn FnMut(&str, &str)) {
        for (check, counts) in &self.counts {
            add(COUNTS_KEY, &format!("{counts}: {}", check.encode()));
        }
        if checks
            .iter()
            .any(|it| matches!(it, Check::Command { .. }) && self.counts_of(it).is_none())
        {
            add(
                COUNTS_KEY,
                if self.counts.is_empty() {
                    "exit code only"
                } else {
                    "exit code only for the other checks"
                },
            );
        }
        for (change, ids) in self.changes.iter() {
            ids.iter()
                .for_each(|id| add(&key_of(change), &forge::break_references(id.as_str())));
        }
        if self.more_added > 0 {
            add(MORE_ADDED_KEY, &self.more_added.to_string());
        }
    }

    /// `trailers` are the keys, without `Sdd-`, and their values.
    pub(super) fn read(trailers: &[(&str, &str)]) -> Self {
        let all = |wanted: String| {
            trailers
                .iter()
                .filter(move |(key, _)| *key == wanted)
                .map(|(_, it)| it.trim())
        };
        let counts = all(COUNTS_KEY.into()).filter_map(|value| {
            let (counts, check) = value.split_once(": ")?;
            Some((Check::decode(check), counts.parse().ok()?))
        });
        let mut changes = TestChanges::default();
        for change in TestChange::LISTED {
            changes.add(
                change,
                all(key_of(change))
                    .map(forge::restore_references)
                    .map(TestId::from),
            );
        }
        let more_added = all(MORE_ADDED_KEY.into()).find_map(|count| count.parse().ok());
        Self {
            counts: counts.collect(),
            changes,
            more_added: more_added.unwrap_or(0),
        }
    }
}

fn key_of(change: TestChange) -> String {
    let (first, rest) = change.name().split_at(1);
    format!("Test-{}{rest}", first.to_uppercase())
}
