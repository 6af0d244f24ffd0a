//! The tests that are known to fail on a tree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{TestChange, TestChanges, TestId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCause {
    /// The test fails without the run too.
    Outside,
    /// A task left the test failing, so it has to pass by the run's end.
    Task,
}

impl FailureCause {
    /// The change by which such a failure becomes known.
    pub fn change(self) -> TestChange {
        match self {
            Self::Outside => TestChange::Known,
            Self::Task => TestChange::Failing,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct KnownFailures(BTreeMap<TestId, FailureCause>);

impl KnownFailures {
    pub fn cause(&self, id: &TestId) -> Option<FailureCause> {
        self.0.get(id).copied()
    }

    pub fn contains(&self, id: &TestId) -> bool {
        self.0.contains_key(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&TestId, FailureCause)> {
        self.0.iter().map(|(id, cause)| (id, *cause))
    }

    /// Only the tests that tasks have left failing.
    pub fn left_by_tasks(mut self) -> Self {
        self.0.retain(|_, cause| *cause == FailureCause::Task);
        self
    }

    pub fn ids(&self) -> impl Iterator<Item = &TestId> {
        self.0.keys()
    }

    pub fn with(&self, cause: FailureCause) -> impl Iterator<Item = &TestId> {
        self.0
            .iter()
            .filter(move |(_, it)| **it == cause)
            .map(|(id, _)| id)
    }

    /// A test that is known already keeps its cause.
    pub fn add(&mut self, cause: FailureCause, ids: impl IntoIterator<Item = TestId>) {
        for id in ids {
            self.0.entry(id).or_insert(cause);
        }
    }

    pub fn apply(&mut self, changes: &TestChanges) {
        for id in [TestChange::Mended, TestChange::Lost]
            .into_iter()
            .flat_map(|it| changes.get(it))
        {
            self.0.remove(id);
        }
        for cause in [FailureCause::Outside, FailureCause::Task] {
            self.add(cause, changes.get(cause.change()).iter().cloned());
        }
    }

    /// Adds to `changes` whatever else it takes to get from these failures to `now`.
    pub fn complete(&self, changes: &mut TestChanges, now: &Self) {
        for cause in [FailureCause::Outside, FailureCause::Task] {
            changes.take(cause.change());
            changes.add(
                cause.change(),
                now.with(cause).filter(|id| !self.contains(id)).cloned(),
            );
        }
        let is_gone =
            |id: &&TestId| !now.contains(id) && !changes.get(TestChange::Lost).contains(id);
        let mended: Vec<_> = self.ids().filter(is_gone).cloned().collect();
        changes.add(TestChange::Mended, mended);
    }
}
