//! What passes between the controller and a step: a [`Job`] goes in, an [`Outcome`] comes out, and
//! code passes as plain commits. Outcomes are stored in the journal, so a new field needs a
//! default.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::CheckResult;
use super::judge::Expectations;
use crate::agent::{Call, Reply};
use crate::config::{Launcher, Launchers};
use crate::id::Rev;
use crate::plan::Check;
use crate::plan::scope::Scope;
use crate::project::Setup;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The worktree's branch, without `refs/heads/`, which is moved to `at`. `None` leaves HEAD
    /// detached.
    pub branch: Option<String>,
    /// The files that the step starts with.
    pub at: Rev,
    /// The full name of the ref that keeps any commit the step makes.
    pub keep_as: String,
    /// The paths and globs that the step is about. An empty list means all.
    pub paths: Vec<String>,
    pub environment: Environment,
    /// The time limit for each agent call, check or hook.
    pub timeout: Duration,
    pub kind: JobKind,
}

impl Job {
    /// The parent of the snapshot that the step may make of an editor's or a check's changes.
    pub fn base(&self) -> Option<&Rev> {
        match &self.kind {
            JobKind::Edit { base, .. } => Some(base),
            JobKind::Check(job) => Some(&job.take.as_ref()?.base),
            _ => None,
        }
    }

    /// The commits that an agent's or a check's step reads.
    pub fn commits(&self) -> Vec<&Rev> {
        let parent = match &self.kind {
            JobKind::Check(job) => job.expected.as_ref().and_then(|it| it.parent.as_ref()),
            _ => None,
        };
        let earlier = parent.map(|parent| &parent.rev).or(self.base());
        earlier
            .filter(|rev| **rev != self.at)
            .into_iter()
            .chain([&self.at])
            .collect()
    }
}

/// The start of the notice that the user's checkout changed during a step on this task branch. Such
/// a notice is also a concern of the task's checkpoint.
pub fn checkout_notice(branch: &str) -> String {
    format!("Your checkout changed during a step of {branch}, which was not confined: ")
}

/// What a worktree needs beside the commit's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    /// Globs, from the top, of untracked caches that stay in a slot and are never staged.
    pub keep: Vec<String>,
    /// Files of the user's checkout to copy in. They are never staged, and their values are
    /// masked.
    pub copy: Vec<String>,
    /// Shell commands that install dependencies, run from the top.
    pub setup: Vec<Setup>,
    /// The time limit for each `setup` command.
    pub setup_timeout: Duration,
    /// Directories, from the top, to put first on PATH: `.venv/bin`, `node_modules/.bin`.
    pub bins: Vec<String>,
    /// Dependencies outside the repository, as paths from its top such as `../shared`.
    #[serde(default)]
    pub neighbours: Vec<String>,
    /// Whether mise trusts the user's checkout, and so may trust the worktree.
    #[serde(default)]
    pub is_trusted_by_mise: bool,
    /// Globs, from the top, of the JUnit XML files that a check writes.
    #[serde(default)]
    pub junit: Vec<String>,
    /// Whether programs are kept from writing to the user's checkout, where the machine allows
    /// that.
    #[serde(default)]
    pub confine: bool,
    /// Set for a step behind a launcher, whose worker has only a mirror of the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<CheckoutOrigin>,
}

/// Where the user's checkout is on the controller's machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckoutOrigin {
    pub top: PathBuf,
    /// How the job's text spells paths into the checkout, as `~/shop` or through a link, each with
    /// the real path.
    pub spellings: Vec<(String, PathBuf)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    /// Only get the slot ready. Gives [`Outcome::Ready`].
    Warm,
    /// Change the files, then snapshot them as a child of `base`. Gives [`Outcome::Edited`].
    Edit {
        editor: Editor,
        base: Rev,
        scope: Scope,
    },
    /// Ask a read-only agent. Two of these may share a slot. Gives [`Outcome::Consulted`].
    Consult(Call),
    /// Gives [`Outcome::Checked`].
    Check(Box<CheckJob>),
    /// Run the commit hooks with HEAD at `base` and `at` staged. Gives [`Outcome::Hooked`].
    /// `from` is the branch that the user was on.
    Hooks {
        base: Rev,
        message: String,
        from: Option<String>,
    },
    /// Show each message to `commit-msg`. Gives [`Outcome::Tried`].
    TryMessages {
        messages: Vec<String>,
        from: Option<String>,
    },
    /// Merge the change from `from` to `to` onto `onto`. Gives [`Outcome::Rebased`] or
    /// [`Outcome::Conflict`].
    Rebase { from: Rev, to: Rev, onto: Rev },
}

/// Runs every check of `own`, and those of `project` unless one of `own` has a fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckJob {
    pub own: Vec<Check>,
    pub project: Vec<Check>,
    pub take: Option<Take>,
    /// Commands that bring lockfiles up to date. If one changes a lockfile, the step ends with that
    /// snapshot and no results.
    pub locks: Vec<String>,
    /// With `None` each check runs once, and only its exit code counts.
    pub expected: Option<Expectations>,
}

impl JobKind {
    /// The launcher that such a job runs behind, if one is configured.
    pub fn launcher<'a>(&self, launchers: &'a Launchers) -> Option<&'a Launcher> {
        match self {
            // `literal` is no agent, but its step runs `setup`.
            Self::Edit { .. } | Self::Consult(_) => launchers.agents.as_ref(),
            Self::Check(_) => launchers.checks.as_ref(),
            // Hooks and merge drivers are the user's own, and exist only on this machine.
            Self::Warm | Self::Hooks { .. } | Self::TryMessages { .. } | Self::Rebase { .. } => {
                None
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Editor {
    Agent(Call),
    /// No model: the task's text spells out the change to its declared `files`.
    Literal {
        text: String,
        files: Vec<String>,
    },
}

/// Which of a check's changes to the files become a new snapshot, as a child of `base`: tracked
/// files that `scope` owns, and new files that it names exactly. The rest is wiped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Take {
    pub base: Rev,
    pub scope: Scope,
}

/// A task's change: one plain commit on its base.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub base: Rev,
    pub rev: Rev,
    /// Every path that differs between the two; a rename gives both ends.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ready,
    Edited {
        reply: Reply,
        /// Present whatever the reply says, unless the worktree itself is gone.
        work: Option<Work>,
        /// Findings about the files, for the next agent: a nested repository, a secret, a deleted
        /// worktree. What they describe is already left out of `work`.
        flaws: Vec<String>,
    },
    Consulted(Reply),
    Checked {
        /// A failed `setup` comes first, as a command; one that passed is not listed.
        results: Vec<CheckResult>,
        /// The new snapshot, if the checks changed files that the task owns.
        work: Option<Work>,
        /// The tracked files that the checks changed, and that were put back.
        restored: Vec<String>,
    },
    Hooked {
        /// The name and output of a hook that refused.
        refusal: Option<String>,
        /// The hook refuses alike when there is no change, or lacks a program.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_blameless: bool,
        /// The message as the hooks left it.
        message: String,
        /// The new snapshot, if the hooks changed files.
        work: Option<Work>,
    },
    /// For each message in turn, the hook's output if it refused.
    Tried(Vec<Option<String>>),
    #[serde(rename = "carried")]
    Rebased(Work),
    Conflict(Vec<String>),
    /// Hooks, or git configuration that runs code, changed during the step; a line for each change.
    Tampered(Vec<String>),
    /// The controller stopped the step, or died. An editor's partial work is under `keep_as`.
    Interrupted,
    /// The step's worker went away without an outcome.
    Lost(String),
}
