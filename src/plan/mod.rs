//! A plan as git-sdd understands it, whatever format it was written in.

pub(crate) mod blocks;
pub mod body;
mod check;
mod checklist;
mod checkout;
pub(crate) mod commands;
mod draft;
pub mod edits;
mod fields;
pub(crate) mod files;
pub mod forge;
pub mod graph;
mod heading;
pub mod json;
pub(crate) mod layout;
mod markdown;
pub mod path;
pub mod progress;
mod read;
pub mod scope;
mod source;
#[cfg(test)]
mod tests;
pub mod tier;
mod validate;
pub(crate) mod wording;
pub mod writeback;

use serde::{Deserialize, Serialize};

pub use check::Check;
pub use checkout::UserCheckout;
pub use draft::Draft;
#[cfg(test)]
pub use read::read;
pub use read::{TypedTask, adhoc, read_in};
pub use source::{MAX_BYTES, Source};
pub use tier::Tier;

use crate::id::{Digest, TaskId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Markdown,
    /// `## Section 4 — Tasks`: always sequential, and confirmed after each task.
    Saved,
    SpecKit,
    Kiro,
    Openspec,
    Taskmaster,
    Ralph,
    /// `.claude/tasks.json`
    Project,
}

impl Format {
    /// Whether every task has a field for its dependencies, so that an empty one means something.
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
    /// What binds every task, without any banner that tells an agent to execute the whole plan.
    pub preamble: String,
    /// Documents that every brief carries if they exist, as paths from the top of the repository.
    pub documents: Vec<String>,
    /// Paths that the preamble refers to. A brief carries those that the checkout has and git lacks.
    pub references: Vec<String>,
    /// Steps for a person that belong to no task, such as a closing section of manual tests.
    pub manual: Vec<String>,
    pub tasks: Vec<Task>,
    /// What it was made from, if it has no file.
    pub requests: Vec<TypedTask>,
}

impl Plan {
    /// The paths whose projects its tasks work in.
    pub fn whereabouts(&self) -> Vec<String> {
        wording::distinct(self.tasks.iter().flat_map(Task::whereabouts))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    /// The whole task as Markdown, heading included.
    pub text: String,
    /// Of the text, status marks aside. It is stored in checkpoints, so how it is made must not change.
    pub hash: Digest,
    pub phase: Option<Phase>,
    pub mark: Mark,
    /// The reason that the plan gives for [`Mark::Blocked`].
    pub blocker: Option<String>,
    /// The writable paths and globs that it declares: ranges stripped, braces expanded.
    pub files: Vec<String>,
    /// The paths that its own `git add`, `git rm` and `git mv` steps name.
    pub staged: Vec<String>,
    /// Paths mentioned in passing. They order tasks, and are no scope.
    pub mentions: Vec<String>,
    /// Documents that its brief carries, as paths from the top of the repository, perhaps with `#anchor`.
    pub documents: Vec<String>,
    /// Paths that it refers to. Its brief carries those that the checkout has and git lacks.
    pub references: Vec<String>,
    /// What the controller checks.
    pub checks: Vec<Check>,
    /// A check that the task runs red and then green: proof that its tests were written first.
    pub proof: Option<String>,
    /// Other commands that its agent may run: generators, installs, formatters, the red test run.
    pub commands: Vec<String>,
    /// The commands that nobody runs, and why.
    pub withheld: Vec<Withheld>,
    /// Steps that only a person can do.
    pub manual: Vec<String>,
    /// The plan's own commit message, subject and body.
    pub message: Option<String>,
    pub depends_on: Vec<TaskId>,
    /// Neighbours with the same group may run together.
    pub group: Option<String>,
    pub tier: Tier,
    /// Why it has that tier, as a short phrase: "the plan says simple".
    pub tier_reason: String,
}

impl Task {
    /// The paths that it owns by its own words. Empty if it declares none, and so owns everything.
    pub fn declared(&self) -> Vec<String> {
        let staged = self.staged.iter().filter(|path| !self.files.contains(path));
        self.files.iter().chain(staged).cloned().collect()
    }

    /// The paths whose projects it works in: those that it declares, or else mentions, and where its checks run.
    pub fn whereabouts(&self) -> Vec<String> {
        let named = Some(self.declared()).filter(|paths| !paths.is_empty()).unwrap_or_else(|| self.mentions.clone());
        let entered = self.checks.iter().filter_map(Check::shell).filter_map(commands::directory_of);
        named.into_iter().chain(entered).collect()
    }
}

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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Withheld {
    pub command: String,
    pub reason: Reason,
    /// The plan meant it as a check, so the task lands without a proof that its author asked for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_check: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Staging and committing are the controller's.
    Commit,
    Push,
    Deployment,
    Migration,
    Server,
    Deletion,
    /// It names an absolute path, or otherwise reaches outside the worktree.
    Outside,
}

impl Reason {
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
