//! The outcome of each test that one command ran on one tree.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A test's name, the same in every worktree and on every run. Its parts are joined with `::`. The
/// first is the test's file from the repository's top or, where the runner does not tell the file,
/// its package or target. Then come the enclosing classes or groups, and the test's own name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TestId(String);

impl TestId {
    pub const SEPARATOR: &str = "::";

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for TestId {
    /// Control characters become spaces, since an id has to fit on one line of a trailer.
    fn from(text: T) -> Self {
        Self(text.into().replace(char::is_control, " ").trim().to_owned())
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// Skipped, ignored, filtered out, left to do, or expected to fail.
    Skipped,
    /// Not a test, but a file, package or target that did not load, did not compile or crashed. It
    /// stands for the tests whose ids begin with its id.
    Broken,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: TestOutcome,
    /// The file that holds the test, from the repository's top, if the runner tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// What the runner said about a failure. It is empty for other outcomes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

/// The tests of one start of a runner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    /// The runner's name, such as `pytest`.
    pub runner: String,
    /// Where it was started, from the repository's top. It is empty for the top.
    pub dir: String,
    /// Whether the runner ended before it had tried every test that it meant to run.
    pub cut_short: bool,
    pub tests: BTreeMap<TestId, TestResult>,
}

impl TestRun {
    pub fn has_failure(&self) -> bool {
        self.tests
            .values()
            .any(|it| matches!(it.outcome, TestOutcome::Failed | TestOutcome::Broken))
    }
}

/// Every start of a runner by one command. It is empty if the command started no known runner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestReport {
    pub runs: Vec<TestRun>,
}
