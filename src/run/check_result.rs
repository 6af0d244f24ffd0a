//! How one check ended on one tree, and what that means beside the tree's parent. Results are
//! stored in the journal, so a new field needs a default, and none may grow with the size of the
//! suite.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::id::{Digest, ObjectId};
use crate::plan::Check;
use crate::results::{TestChanges, TestCounts, TestId};

/// How many tests a text names before it only counts the rest.
const NAMED_TESTS: usize = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub check: Check,
    pub end: CheckEnd,
    /// The end of what it printed, secrets masked. It is empty if the check passed, or if
    /// `failures` has each test's own output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    pub millis: u64,
    #[serde(default, skip_serializing_if = "Standing::is_plain")]
    pub standing: Standing,
    /// The form in which a plan's command ran, if it reached no test as it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_as: Option<Check>,
    /// `None` if the command gave no per-test results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
    /// The command ran none of its tests, or ended before it had run them all, and the plan does not
    /// mean it to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
    /// The failing tests that nothing excuses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<FailedTest>,
    #[serde(default, skip_serializing_if = "TestChanges::is_empty")]
    pub changes: TestChanges,
    /// The variables that the output names and an example file shows, and that are not set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unset_variables: Vec<String>,
    /// The digest of the complaints of a lint that fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub complaints: Option<Digest>,
    /// The tree that `standing` and `changes` compare with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<ObjectId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckEnd {
    /// It did what was expected of it, which for [`Check::Fails`] is to fail.
    Passed,
    /// With the exit code, where there is one. The code is 0 if only its tests show the failure.
    Failed(Option<i32>),
    /// Exit 126 or 127.
    CouldNotStart,
    TimedOut,
    /// Only a person can judge it. It is never counted as passed.
    Unjudged,
}

/// Whether a failure counts against the tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The check means what its end says.
    #[default]
    Plain,
    /// All that fails is known to fail, or is meant to.
    Tolerated,
    /// Every run failed, but never in a test that did not pass in another.
    Unsteady,
    /// A lint that fails on the parent too, and has nothing new to say.
    OldComplaints,
    /// It fails as it does on the parent, and counts unless a reviewer agrees that it is wrong.
    Disputable { parent_output: String },
    /// It fails on the parent too, which the run did not know. No agent can be blamed for that.
    RedOnParent { passed_earlier: bool },
    /// A plan's command that says nothing of the task, where other runs have shown what it was to
    /// show.
    SetAside,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedTest {
    pub id: TestId,
    /// Only the first few tests of a result keep theirs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl CheckEnd {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Unjudged)
    }
}

impl Standing {
    fn is_plain(&self) -> bool {
        *self == Self::Plain
    }
}

impl CheckResult {
    /// A result that has been compared with nothing.
    pub fn new(check: Check, end: CheckEnd) -> Self {
        Self {
            check,
            end,
            output: String::new(),
            millis: 0,
            standing: Standing::Plain,
            ran_as: None,
            tests: None,
            is_partial: false,
            failures: Vec::new(),
            changes: TestChanges::default(),
            unset_variables: Vec::new(),
            complaints: None,
            parent: None,
        }
    }

    /// Whether the check fails, and nothing excuses that.
    pub fn is_fault(&self) -> bool {
        self.end.is_failure()
            && match self.standing {
                Standing::Plain | Standing::Disputable { .. } | Standing::RedOnParent { .. } => {
                    true
                }
                Standing::Tolerated
                | Standing::Unsteady
                | Standing::OldComplaints
                | Standing::SetAside => false,
            }
    }

    pub fn is_disputable(&self) -> bool {
        matches!(self.standing, Standing::Disputable { .. })
    }

    pub fn is_red_on_parent(&self) -> bool {
        matches!(self.standing, Standing::RedOnParent { .. })
    }

    /// The result with `change` applied to all that programs have printed or named.
    pub fn with_texts(mut self, change: &dyn Fn(&str) -> String) -> Self {
        self.output = change(&self.output);
        for name in &mut self.unset_variables {
            *name = change(name);
        }
        if let Standing::Disputable { parent_output } = &mut self.standing {
            *parent_output = change(parent_output);
        }
        for test in &mut self.failures {
            *test = FailedTest {
                id: change(test.id.as_str()).into(),
                output: change(&test.output),
            };
        }
        for (kind, ids) in std::mem::take(&mut self.changes).iter() {
            self.changes
                .add(kind, ids.iter().map(|id| change(id.as_str()).into()));
        }
        self
    }

    /// The check in the form in which it ran.
    pub fn as_run(&self) -> &Check {
        self.ran_as.as_ref().unwrap_or(&self.check)
    }

    pub fn failed_tests(&self) -> impl Iterator<Item = TestId> {
        self.failures.iter().map(|test| test.id.clone())
    }

    /// One line: "`make test` failed with exit code 2".
    pub fn summary(&self) -> String {
        let check = self.as_run();
        let check = check
            .shell_command()
            .map_or_else(|| check.to_string(), str::to_owned);
        // The command itself is listed too if its tests do not explain its failure.
        let tests = list_tests(
            self.failures
                .iter()
                .map(|test| &test.id)
                .filter(|id| !id.as_str().starts_with(&format!("{check} ("))),
            3,
        );
        let end = match (self.end, matches!(self.check, Check::Fails { .. })) {
            (CheckEnd::Passed, false) => "passed".to_owned(),
            (CheckEnd::Passed, true) => "failed, as the plan intends".to_owned(),
            (CheckEnd::Failed(_), true) => {
                "has to fail at this point of the plan, and did not".to_owned()
            }
            (CheckEnd::Failed(_), false) if !tests.is_empty() => format!("fails {tests}"),
            (CheckEnd::Failed(_), false)
                if self.standing == Standing::Tolerated && self.tests.is_some() =>
            {
                "fails only what is known to fail".to_owned()
            }
            (CheckEnd::Failed(_), false) if self.standing == Standing::Unsteady => {
                "failed three times, each time in a test that passed in another run".to_owned()
            }
            (CheckEnd::Failed(Some(code)), false) => format!("failed with exit code {code}"),
            (CheckEnd::Failed(None), false) => "failed".to_owned(),
            (CheckEnd::CouldNotStart, _) => "could not start".to_owned(),
            (CheckEnd::TimedOut, _) => "timed out".to_owned(),
            (CheckEnd::Unjudged, _) => "is left for a person to judge".to_owned(),
        };
        format!("`{check}` {end}")
    }

    /// The failing tests with their own output, or else the end of what the command printed.
    pub fn evidence(&self) -> String {
        if self.failures.is_empty() {
            return self.output.clone();
        }
        let mut text = String::new();
        if self.end == CheckEnd::Failed(Some(0)) {
            text += "The command exits with 0, but these tests fail.\n";
        }
        for FailedTest { id, output } in self.failures.iter().take(NAMED_TESTS) {
            let _ = writeln!(text, "{}", format!("FAILED {id}\n{output}").trim_end());
        }
        if let unnamed @ 1.. = self.failures.len().saturating_sub(NAMED_TESTS) {
            let _ = writeln!(text, "and {unnamed} more");
        }
        text.trim_end().to_owned()
    }

    /// The summary, followed by the evidence.
    pub fn report(&self) -> String {
        let unset = match &self.unset_variables[..] {
            [] => String::new(),
            names => format!(
                ". The project's example file for `.env` shows {}, which no variable and no \
                 `copy` file sets",
                names.join(" and ")
            ),
        };
        format!("{}{unset}\n{}", self.summary(), self.evidence())
            .trim_end()
            .to_owned()
    }
}

/// The first `most` of `ids` as code, and how many are left.
pub fn list_tests<'a>(ids: impl IntoIterator<Item = &'a TestId>, most: usize) -> String {
    let mut ids = ids.into_iter();
    let named: Vec<_> = ids
        .by_ref()
        .take(most)
        .map(|id| format!("`{id}`"))
        .collect();
    match ids.count() {
        0 => named.join(", "),
        rest => format!("{} and {rest} more", named.join(", ")),
    }
}
