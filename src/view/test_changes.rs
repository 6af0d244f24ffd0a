//! Says what tasks did to the tests: for one checkpoint, and once for the whole run.

use serde_json::{Value, json};

use super::steps;
use super::text::Tone;
use super::words::count;
use crate::results::{FailureCause, TestChange, TestChanges, TestId};
use crate::run::{RunState, TestTrailers, list_tests};

/// How many tests a line names.
pub const NAMED: usize = 10;

pub fn label(change: TestChange) -> &'static str {
    match change {
        TestChange::Known => "known to fail",
        TestChange::Failing => "left failing",
        other => other.name(),
    }
}

/// A line for each kind of change that one commit lists.
pub fn of_commit(record: &TestTrailers) -> impl Iterator<Item = (Tone, String)> {
    record.changes.iter().map(|(change, ids)| {
        let (tone, named) = match change {
            TestChange::Added | TestChange::Mended => (Tone::Good, NAMED),
            TestChange::Known => (Tone::Plain, NAMED),
            _ => (Tone::Warn, usize::MAX),
        };
        let total = record.total(change);
        let number = if total > named.min(ids.len()) {
            format!(" ({total})")
        } else {
            String::new()
        };
        (
            tone,
            format!(
                "{}{number}: {}",
                label(change),
                list_tests(ids.iter().take(named), named)
            ),
        )
    })
}

/// What the run as a whole has done to the tests, and what fails at its tip.
pub struct RunTests {
    added: usize,
    changes: TestChanges,
}

impl RunTests {
    pub fn of(state: &RunState) -> Self {
        let records = || steps::landed(state).map(|(_, _, checkpoint)| &checkpoint.tests);
        let mut changes: TestChanges = records().map(|record| &record.changes).collect();
        // A test that one task wrote to fail and a later one passes is a new test, and mends
        // nothing.
        let planned = changes.take(TestChange::Failing);
        let passed = planned
            .intersection(changes.get(TestChange::Mended))
            .count();
        changes.retain(TestChange::Mended, |id| !planned.contains(id));
        changes.take(TestChange::Added);
        changes.take(TestChange::Known);
        for cause in [FailureCause::Outside, FailureCause::Task] {
            changes.add(
                cause.change(),
                state.tests.known_on_tip().with(cause).cloned(),
            );
        }
        Self {
            added: passed
                + records()
                    .map(|record| record.total(TestChange::Added))
                    .sum::<usize>(),
            changes,
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let added = (self.added > 0).then(|| format!("added: {}", count(self.added, "test")));
        let others = self
            .changes
            .iter()
            .map(|(change, ids)| format!("{}: {}", label(change), list_tests(ids, NAMED)));
        added.into_iter().chain(others).collect()
    }

    pub fn json(&self) -> Value {
        let mut value = json!({ "added_count": self.added });
        for change in TestChange::LISTED
            .into_iter()
            .filter(|it| *it != TestChange::Added)
        {
            value[change.name()] = ids(&self.changes, change);
        }
        value
    }
}

pub fn json(record: &TestTrailers) -> Value {
    let counts = record.counts.iter().map(|(check, counts)| {
        json!({ "check": check.to_string(), "passed": counts.passed, "failed": counts.failed, "skipped": counts.skipped })
    });
    let mut value = json!({ "checks": counts.collect::<Value>(), "added_count": record.total(TestChange::Added) });
    for change in TestChange::LISTED {
        value[change.name()] = ids(&record.changes, change);
    }
    value
}

fn ids(changes: &TestChanges, change: TestChange) -> Value {
    changes.get(change).iter().map(TestId::as_str).collect()
}
