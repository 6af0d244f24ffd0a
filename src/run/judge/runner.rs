//! What the judge needs of whoever runs the checks.

use super::observation::Observation;
use crate::id::ObjectId;
use crate::plan::Check;
use crate::results::TestSet;
use crate::run::check_result::CheckResult;

/// The files that checks can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSet {
    Candidate,
    Parent,
    /// The candidate, with the parent's tests and test configuration.
    ParentTests,
    /// The parent, with the candidate's tests and test configuration.
    CandidateTests,
}

pub struct Round {
    pub failed_setups: Vec<CheckResult>,
    /// One for each check, in order.
    pub observations: Vec<Observation>,
}

pub trait CheckRunner {
    type Error;

    /// Runs `checks` in order, on a clean copy of `files`.
    fn run(&mut self, files: FileSet, checks: &[Check]) -> Result<Round, Self::Error>;

    /// Keeps the candidate's results for when it is the parent of another.
    fn store(&self, check: &Check, tests: &TestSet);

    /// Results that were stored, if they are still there. They only ever save a run: no
    /// failure is held against a candidate for what they say alone.
    fn recall(&self, tree: &ObjectId, check: &Check) -> Option<TestSet>;
}
