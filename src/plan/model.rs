//! A plan and its tasks as plain data, whatever format they were written in.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Check, Part};
use crate::id::{AgentLabel, Digest, TaskId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Tasks under headings such as `### Task 3: Title`.
    #[default]
    Markdown,
    /// Checkboxes under `## Section 4 — Tasks`. They always run in order, and the user confirms
    /// each one.
    Saved,
    SpecKit,
    Kiro,
    Openspec,
    Taskmaster,
    Ralph,
    /// A `.claude/tasks.json` project.
    Project,
    /// Checkboxes of no particular tool, and those of BMAD, Conductor and compound-engineering.
    Checklist,
    /// The `todos` in the front matter of a Cursor plan.
    Cursor,
    /// GSD's `<task>` elements.
    Gsd,
    /// A document of any form, in which a model has pointed out the tasks.
    Outline,
}

impl Format {
    /// Whether the format gives every task a field for its dependencies, so that an empty field
    /// means that the task has none.
    pub fn lists_dependencies(self) -> bool {
        matches!(self, Self::Project | Self::Taskmaster)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub format: Format,
    pub title: String,
    /// The branch that the plan names for its feature, as Ralph's does.
    pub branch: Option<String>,
    /// The Taskmaster tag that the tasks are from, unless it is the one that is taken by default.
    pub tag: Option<String>,
    /// The model that has found the tasks, unless plain code has.
    pub outlined_by: Option<AgentLabel>,
    /// What goes into every brief: the text before the first task, and the later sections that bind
    /// all tasks. A banner that tells an agent to execute the whole plan is left out.
    pub preamble: String,
    /// Documents that every brief carries if they exist, as paths from the top of the repository. A
    /// path that ends in a slash stands for all the files in that directory.
    pub documents: Vec<String>,
    /// The documents that the preamble refers to. A brief carries those that are in the checkout
    /// but not in git.
    pub references: Vec<String>,
    /// Steps for a person that belong to no task, such as a closing section of manual tests.
    pub manual_steps: Vec<String>,
    pub tasks: Vec<Task>,
    /// The tasks as they were typed on the command line. Empty for a plan that was read from a
    /// file.
    pub typed_tasks: Vec<TypedTask>,
    /// Where each part of the document has gone, in the document's order. Empty for JSON, which has
    /// nothing but fields.
    pub parts: Vec<Part>,
    /// What the user should know of how the plan was read.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    /// The whole task as Markdown, heading included.
    pub text: String,
    /// A hash of the task's text without its status marks. Checkpoints store it, so the way it is
    /// computed must not change.
    pub hash: Digest,
    pub phase: Option<Phase>,
    pub mark: Mark,
    /// The reason that the plan gives for [`Mark::Blocked`].
    pub blocker: Option<String>,
    /// The paths and globs that the task declares as writable, with line ranges removed and braces
    /// expanded.
    pub files: Vec<String>,
    /// Those of `files` that the task says to modify or delete, and those that it says to create.
    pub existing: Vec<String>,
    pub created: Vec<String>,
    /// The paths that the task's own `git add`, `git rm` and `git mv` steps name.
    pub staged: Vec<String>,
    /// Paths that the task only mentions. They help to order tasks, and give no right to write.
    pub mentions: Vec<String>,
    /// Documents that the task's brief carries, as paths from the top of the repository, perhaps
    /// with `#anchor`.
    pub documents: Vec<String>,
    /// The documents that the task refers to. Its brief carries those that are in the checkout but
    /// not in git.
    pub references: Vec<String>,
    /// The checks that have to pass before the task lands.
    pub checks: Vec<Check>,
    /// A test command that the plan expects to fail first and to pass later, which shows that the
    /// tests were written before the code.
    pub proof: Option<String>,
    /// Those of `checks` that are commands among the task's steps, and no `Verify:` field or
    /// success criterion.
    pub guessed: Vec<Check>,
    /// Commands besides the checks that the agent may run: generators, installs, formatters, a
    /// test run that is meant to fail.
    pub commands: Vec<String>,
    /// The commands that nobody runs, and why.
    pub withheld: Vec<WithheldCommand>,
    /// Steps that only a person can do.
    pub manual_steps: Vec<String>,
    /// The plan's own commit message, subject and body.
    pub message: Option<String>,
    pub depends_on: Vec<TaskId>,
    /// The parallel group. Adjacent tasks of one group may run at the same time.
    pub group: Option<String>,
    pub tier: Tier,
    /// Why the task has its tier, as a short phrase: "the plan says simple".
    pub tier_reason: String,
    /// What the user should know of how the task was read, until it has landed.
    pub notices: Vec<String>,
}

impl Task {
    /// The paths that the task lists or stages. A task that declares none owns everything.
    pub fn declared_paths(&self) -> Vec<String> {
        let staged = self.staged.iter().filter(|path| !self.files.contains(path));
        self.files.iter().chain(staged).cloned().collect()
    }
}

/// How capable a model a task needs.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Mechanical,
    #[default]
    Integration,
    Architecture,
}

impl Tier {
    /// The next higher tier. The highest tier stays as it is.
    #[must_use]
    pub fn next_higher(self) -> Self {
        match self {
            Self::Mechanical => Self::Integration,
            Self::Integration | Self::Architecture => Self::Architecture,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mechanical => "mechanical",
            Self::Integration => "integration",
            Self::Architecture => "architecture",
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One task that was asked for on the command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TypedTask {
    pub text: String,
    /// The paths and globs that the task owns, from the top of the repository. If empty, the task
    /// owns everything.
    pub own: Vec<String>,
    pub checks: Vec<String>,
}

/// A section of a plan that holds several tasks. Its title and introduction go into their briefs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Phase {
    pub title: String,
    pub introduction: String,
}

/// What the plan itself says of a task's progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    #[default]
    Pending,
    Blocked,
    Done,
    Skipped,
}

impl Mark {
    /// Whether the task is still to be done.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Blocked)
    }
}

/// A command of the plan that neither git-sdd nor an agent runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WithheldCommand {
    pub command: String,
    pub reason: WithheldReason,
    /// The plan meant the command as a check, so the task lands without a check that its author
    /// asked for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_check: bool,
}

/// Why a command is withheld.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WithheldReason {
    /// The command stages or commits, which git-sdd does itself.
    Commit,
    Push,
    Deployment,
    Migration,
    Server,
    Deletion,
    /// The command names an absolute path, or otherwise reaches outside the worktree.
    Outside,
}

impl WithheldReason {
    /// Whether the step still has to be done by the user once the run is over.
    pub fn is_left_to_do(self) -> bool {
        matches!(self, Self::Push | Self::Deployment | Self::Migration)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Commit => "git-sdd commits",
            Self::Push => "a push",
            Self::Deployment => "a deployment",
            Self::Migration => "a migration",
            Self::Server => "a server or a watcher",
            Self::Deletion => "a deletion",
            Self::Outside => "leaves the worktree",
        }
    }
}

/// How freely tasks run side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Parallel {
    /// Only tasks that the plan declares parallel
    #[default]
    Declared,
    /// Also tasks that share no file and do not mention each other
    Infer,
    /// One task at a time
    Off,
}
