//! How a tree's tests differ from its parent's.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::TestId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestChange {
    /// It is new, and passes.
    Added,
    /// It was known to fail, and passes.
    Mended,
    /// It ran on the parent, and is gone, skipped or filtered out.
    Lost,
    /// It passes as the task left it, and fails as the parent had it.
    Changed,
    /// It both failed and passed on one tree.
    Flaky,
    /// It has been found to fail, and no task is the cause.
    Known,
    /// The task leaves it failing, by the plan's design or by the user's leave.
    Failing,
    /// It is new, and passes without the task's other changes.
    Unproven,
    /// It is known to fail, and lies in a file that the task names and adds tests to.
    Unmended,
}

impl TestChange {
    /// The changes that trailers list. The others only become a concern or a note.
    pub const LISTED: [Self; 7] = [
        Self::Added,
        Self::Mended,
        Self::Lost,
        Self::Changed,
        Self::Flaky,
        Self::Known,
        Self::Failing,
    ];

    /// The word for the change in trailers and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Mended => "mended",
            Self::Lost => "lost",
            Self::Changed => "changed",
            Self::Flaky => "flaky",
            Self::Known => "known",
            Self::Failing => "failing",
            Self::Unproven => "unproven",
            Self::Unmended => "unmended",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TestChanges(BTreeMap<TestChange, BTreeSet<TestId>>);

impl TestChanges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, change: TestChange) -> &BTreeSet<TestId> {
        static NONE: BTreeSet<TestId> = BTreeSet::new();
        self.0.get(&change).unwrap_or(&NONE)
    }

    /// The changes that concern any test, each with its tests.
    pub fn iter(&self) -> impl Iterator<Item = (TestChange, &BTreeSet<TestId>)> {
        self.0.iter().map(|(change, ids)| (*change, ids))
    }

    pub fn add(&mut self, change: TestChange, ids: impl IntoIterator<Item = TestId>) {
        for id in ids {
            self.0.entry(change).or_default().insert(id);
        }
    }

    pub fn take(&mut self, change: TestChange) -> BTreeSet<TestId> {
        self.0.remove(&change).unwrap_or_default()
    }

    pub fn retain(&mut self, change: TestChange, keep: impl FnMut(&TestId) -> bool) {
        let ids = self.take(change);
        self.add(change, ids.into_iter().filter(keep));
    }
}

impl<'a> FromIterator<&'a TestChanges> for TestChanges {
    fn from_iter<I: IntoIterator<Item = &'a TestChanges>>(all: I) -> Self {
        let mut union = Self::default();
        for (change, ids) in all.into_iter().flat_map(Self::iter) {
            union.add(change, ids.iter().cloned());
        }
        union
    }
}
