//! What a run knows of the failing tests on each of its trees. The journal and the trailers hold
//! only changes, and this adds them up.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{CheckResult, Commit};
use crate::id::ObjectId;
use crate::plan::Check;
use crate::results::{FailureCause, KnownFailures, TestChanges, TestId};

#[derive(Clone, Debug, Default)]
pub struct TestHistory {
    /// Trees that fail the same tests share one set.
    on_tree: HashMap<ObjectId, Arc<KnownFailures>>,
    on_tip: Arc<KnownFailures>,
    /// The failures that the trailers on the run branch have listed.
    pub(super) listed: Arc<KnownFailures>,
    /// The same, as of each commit.
    listed_at: HashMap<ObjectId, Arc<KnownFailures>>,
    /// The commands whose last run on the run branch gave per-test results.
    pub(super) with_results: BTreeSet<Check>,
    /// The tests and commands that the user has let a task land with failing.
    pub(super) accepted: BTreeSet<TestId>,
    /// The failures that a reviewer has lifted for a task that then landed.
    pub(super) lifted: Vec<CheckResult>,
}

impl TestHistory {
    /// A tree that was never checked, such as that of a commit of the user's, is taken to be like
    /// the tip.
    pub fn known_on(&self, tree: &ObjectId) -> &Arc<KnownFailures> {
        self.on_tree.get(tree).unwrap_or(&self.on_tip)
    }

    pub fn known_on_tip(&self) -> &KnownFailures {
        &self.on_tip
    }

    /// The failures that the trailers of `commit` and of the commits before it have listed.
    pub fn listed_at(&self, commit: &ObjectId) -> KnownFailures {
        self.listed_at
            .get(commit)
            .map(|it| KnownFailures::clone(it))
            .unwrap_or_default()
    }

    /// Whether the command's last run on the run branch gave per-test results.
    pub fn has_results(&self, check: &Check) -> bool {
        self.with_results.contains(check)
    }

    /// The tests that tasks have left failing on the run branch.
    pub fn left_failing(&self) -> impl Iterator<Item = &TestId> {
        self.on_tip.with(FailureCause::Task)
    }

    /// Whether the user has let a task land with this test failing, even if it has moved to another
    /// group since.
    pub(super) fn is_accepted(&self, id: &TestId) -> bool {
        let name = id.file_and_name();
        self.accepted.contains(id)
            || name.is_some() && self.accepted.iter().any(|it| it.file_and_name() == name)
    }

    /// `regressions` matter only if the user then accepts the candidate.
    pub(super) fn checked(
        &mut self,
        parent: &ObjectId,
        tree: &ObjectId,
        changes: &TestChanges,
        regressions: Vec<TestId>,
    ) {
        let known = changed(self.known_on(parent), |it| {
            it.apply(changes);
            it.add(FailureCause::Task, regressions);
        });
        self.on_tree.insert(tree.clone(), known);
    }

    /// Takes in the project check of the tip. `cause` is that of a failure which nothing has
    /// listed.
    pub(super) fn tip_checked(
        &mut self,
        tree: &ObjectId,
        results: &[CheckResult],
        cause: FailureCause,
    ) {
        let mut known = if results.iter().any(|it| it.end.is_failure()) {
            KnownFailures::clone(&self.listed)
        } else {
            KnownFailures::default()
        };
        for result in results {
            known.apply(&result.changes);
            for id in result.failed_tests() {
                known.add(self.on_tip.cause(&id).unwrap_or(cause), [id]);
            }
            self.note_results(&result.check, result.tests.is_some());
        }
        self.on_tip = Arc::new(known);
        self.on_tree.insert(tree.clone(), Arc::clone(&self.on_tip));
    }

    pub(super) fn committed(&mut self, commit: &Commit) {
        let Commit { rev, trailers, .. } = commit;
        let record = trailers.tests();
        self.listed = changed(&self.listed, |it| it.apply(&record.changes));
        self.listed_at
            .insert(rev.commit.clone(), Arc::clone(&self.listed));
        match self.on_tree.get(&rev.tree) {
            Some(known) => self.on_tip = Arc::clone(known),
            None => Arc::make_mut(&mut self.on_tip).apply(&record.changes),
        }
        for check in trailers.checks().0 {
            self.note_results(check, record.counts_of(check).is_some());
        }
    }

    /// The user has said to go on although `ids` fail on the tip and on `trees`.
    pub(super) fn accept(&mut self, ids: &[TestId], trees: &[ObjectId]) {
        let on_trees = self
            .on_tree
            .iter_mut()
            .filter(|(tree, _)| trees.contains(tree));
        for known in on_trees.map(|(_, known)| known).chain([&mut self.on_tip]) {
            Arc::make_mut(known).add(FailureCause::Outside, ids.iter().cloned());
        }
    }

    fn note_results(&mut self, check: &Check, has_results: bool) {
        if has_results {
            self.with_results.insert(check.clone());
        } else {
            self.with_results.remove(check);
        }
    }
}

fn changed(
    known: &Arc<KnownFailures>,
    change: impl FnOnce(&mut KnownFailures),
) -> Arc<KnownFailures> {
    let mut new = KnownFailures::clone(known);
    change(&mut new);
    if new == **known {
        Arc::clone(known)
    } else {
        Arc::new(new)
    }
}
