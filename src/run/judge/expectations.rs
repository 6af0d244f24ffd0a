//! All that the judge is told beforehand. It travels with the job, so a worker needs no journal.

use serde::{Deserialize, Serialize};

use crate::id::{Digest, ObjectId, Rev};
use crate::plan::commands::shell::{self, CommandEffect, programs};
use crate::plan::{Check, scope};
use crate::project::Setup;
use crate::results::KnownFailures;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expectations {
    /// What fails on the parent, or with no parent what is allowed to fail.
    pub known: KnownFailures,
    pub parent: Option<ParentTree>,
    /// A check that is not listed has the default role.
    pub roles: Vec<(Check, CheckRole)>,
    /// `None` if the tree is no task's candidate.
    pub task: Option<TaskFacts>,
    /// Only the tests of this name are reported, and nothing is compared.
    pub sought: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParentTree {
    pub rev: Rev,
    /// The parent's own installs. With the candidate's, a bad upgrade would fail the parent too.
    pub setup: Vec<Setup>,
}

/// Why a check runs. By default it only must not get worse: whatever fails on the parent too is let
/// be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckRole {
    pub own: Option<OwnRole>,
    pub project: Option<ProjectRole>,
    /// The check's last run on the parent or on a tree before it.
    pub earlier: Option<EarlierRun>,
    /// The digest of what the check complained of there. If the candidate's is the same, the parent
    /// need not run.
    pub earlier_complaints: Option<Digest>,
    /// The command was another task's, and its tests may have moved since. Only those that fail
    /// count.
    pub only_tests_count: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnRole {
    /// The command is a `Verify:` field, a success criterion or typed by the user, so only the
    /// user can lift it. Any other is a guess by the plan's author, who never ran it here.
    pub is_required: bool,
    pub kind: CommandKind,
    /// The same command as the project would run it, the likeliest first.
    pub alternatives: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandKind {
    Tests,
    /// A lint, a type check or a build.
    Lint,
    Other,
}

impl CommandKind {
    pub fn of(command: &str) -> Self {
        let parts = shell::parse(command)
            .into_iter()
            .flat_map(|statement| statement.parts);
        let effects: Vec<_> = parts.map(|part| programs::effect(&part.words)).collect();
        if effects.contains(&CommandEffect::Test) {
            Self::Tests
        } else if effects.contains(&CommandEffect::Check) {
            Self::Lint
        } else {
            Self::Other
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProjectRole {
    Tests,
    /// A lint, a type check or a build that git-sdd found in a manifest.
    Lint,
    /// The parent's project check does not have the command.
    New,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierRun {
    pub tree: ObjectId,
    pub had_tests: bool,
}

/// What a task says, and which files its candidate changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskFacts {
    /// The task's text, without the lines that only say that some test fails already.
    pub text: String,
    /// The task's own commands, one a line.
    pub commands: String,
    pub changed: Vec<String>,
    pub created: Vec<String>,
    pub deleted: Vec<String>,
    /// The files that the task declares, and that neither tree has.
    pub missing: Vec<String>,
    /// The changed files that are tests, or that configure tests.
    pub test_paths: Vec<String>,
    /// One of `test_paths` can change what the parent's tests do.
    pub alters_old_tests: bool,
    /// The plan has the task end on failing tests.
    pub ends_red: bool,
    /// The plan says test first, so the new tests have to fail without the other changes.
    pub wants_proof: bool,
    /// The command that has to fail there, if no new test can be told apart.
    pub proof: Option<Check>,
    /// The user has accepted the work, so a fault does not keep the other checks from running.
    pub is_accepted: bool,
}

impl TaskFacts {
    pub(super) fn changes(&self, file: &str) -> bool {
        self.changed.iter().any(|path| path == file)
    }

    /// Whether the change is tests, and what they need installed.
    pub fn is_tests_alone(&self) -> bool {
        self.changed.iter().all(|path| {
            self.test_paths.contains(path) || scope::is_manifest(path) || scope::is_lockfile(path)
        })
    }
}
