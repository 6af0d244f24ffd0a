//! Runs checks and merges on a run's commits. The jobs run in slots and are not journaled. No
//! command runs before the user has approved it.

use tokio_util::sync::CancellationToken;

use super::{commit_paths, failures, run_paths};
use crate::config::{Approvable, CommandUse};
use crate::controller::StepContext;
use crate::error::{Error, Result};
use crate::git::{Repo, TreeMerge};
use crate::id::Rev;
use crate::plan::Check;
use crate::plan::commands::permits;
use crate::run::job::{CheckEnd, CheckResult, JobKind, Outcome};
use crate::run::{Commit, RunState};

pub struct CommitChecker<'a> {
    pub context: &'a StepContext,
    /// The run as it was when the command started.
    pub state: &'a RunState,
    /// Fails unless the user has approved these commands before, or approves them now.
    pub approve: &'a dyn Fn(&[Approvable]) -> Result<()>,
    pub cancel: CancellationToken,
}

/// Checks to run on the files of the commit `at`. The projects that contain `paths` are set up
/// first.
pub(super) struct CheckRequest<'a> {
    pub at: &'a Rev,
    pub paths: Vec<String>,
    pub checks: &'a [Check],
}

/// A commit whose checks have run again.
pub struct CheckedCommit {
    pub commit: Commit,
    /// The results of any `setup` commands that failed, followed by those of the checks.
    pub results: Vec<CheckResult>,
}

impl CheckedCommit {
    pub fn holds(&self) -> bool {
        self.unexpected_failures().next().is_none()
    }

    /// The failures of checks that the commit's trailers do not list as red.
    pub fn unexpected_failures(&self) -> impl Iterator<Item = &CheckResult> {
        let (_, red) = self.commit.trailers.checks();
        // A test that has to fail is listed as red, and passes by failing.
        let announced =
            |check: &Check| red.contains(check) && !matches!(check, Check::Fails { .. });
        failures(&self.results).filter(move |result| !announced(&result.check))
    }
}

impl CommitChecker<'_> {
    pub(super) fn repo(&self) -> &Repo {
        &self.context.repo
    }

    /// The checks that `commit` names, in the projects that its task works in.
    pub(super) fn request<'a>(&self, commit: &'a Commit) -> Result<CheckRequest<'a>> {
        // A commit that changes nothing, such as a final verification, concerns every project of
        // the run.
        let paths = match commit.rev.tree == commit.parent.tree {
            true => run_paths(self.repo(), self.state)?,
            false => commit_paths(self.repo(), self.state, commit)?,
        };
        Ok(CheckRequest {
            at: &commit.rev,
            paths,
            checks: commit.trailers.checks().0,
        })
    }

    /// Gets the user's approval, in one question, for every command that `requests` would run.
    pub(super) fn ensure_approved<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a CheckRequest<'a>>,
    ) -> Result<()> {
        self.context.check_launchers(&self.state.tip)?;
        let mut commands: Vec<_> = self
            .context
            .config
            .approvables()
            .filter(|it| matches!(it.usage, CommandUse::Launcher | CommandUse::Copy))
            .collect();
        let is_planned = |check: &Check| {
            let mut tasks = self.state.approved.iter().flat_map(|spec| &spec.tasks);
            tasks.any(|task| task.checks.contains(check))
        };
        for CheckRequest { at, paths, checks } in requests {
            for setup in self.context.environment(at, paths)?.setup {
                commands.push(Approvable::new(CommandUse::Setup, setup.command));
            }
            let checks = checks.iter().filter_map(|check| match check {
                Check::ServerResponds { .. } if !is_planned(check) => Some(check.to_string()),
                _ => check.shell_command().map(str::to_owned),
            });
            commands.extend(checks.map(|text| Approvable::new(CommandUse::Check, text)));
        }
        commands.sort();
        commands.dedup();
        (self.approve)(&commands)
    }

    /// Runs `request` again for the `commit` that it was made from.
    pub(super) async fn recheck(
        &self,
        commit: &Commit,
        request: &CheckRequest<'_>,
    ) -> Result<CheckedCommit> {
        Ok(CheckedCommit {
            commit: commit.clone(),
            results: self
                .check(request.at, &request.paths, request.checks)
                .await?,
        })
    }

    /// Gets the user's approval for `checks` and their setup, and runs them.
    pub(super) async fn approve_and_check(
        &self,
        at: &Rev,
        paths: &[String],
        checks: &[Check],
    ) -> Result<Vec<CheckResult>> {
        self.ensure_approved([&CheckRequest {
            at,
            paths: paths.to_vec(),
            checks,
        }])?;
        self.check(at, paths, checks).await
    }

    /// Runs checks that have been approved. Anyone may have written a trailer, so a check that
    /// pushes, deploys or migrates is left unjudged unless the user has permitted that.
    async fn check(
        &self,
        at: &Rev,
        paths: &[String],
        checks: &[Check],
    ) -> Result<Vec<CheckResult>> {
        let config = &self.context.config;
        let typed = self
            .state
            .requests
            .iter()
            .flat_map(|request| &request.checks);
        let users: Vec<_> = config
            .check
            .iter()
            .flatten()
            .chain(typed)
            .map(String::as_str)
            .collect();
        let is_withheld = |check: &Check| {
            let command = check
                .shell_command()
                .filter(|command| !users.contains(command));
            command
                .into_iter()
                .flat_map(permits::needed_by)
                .any(|reason| !config.permit.contains(&reason))
        };
        let (withheld, checks): (Vec<_>, Vec<_>) = checks.iter().cloned().partition(is_withheld);
        let mut results = self.run(at, paths, checks).await?;
        let unjudged = |check| CheckResult {
            check,
            end: CheckEnd::Unjudged,
            output: String::new(),
            millis: 0,
        };
        results.extend(withheld.into_iter().map(unjudged));
        Ok(results)
    }

    /// Runs `checks` and withholds none of them, which is right for a command that the user typed.
    pub(super) async fn run(
        &self,
        at: &Rev,
        paths: &[String],
        checks: Vec<Check>,
    ) -> Result<Vec<CheckResult>> {
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let kind = JobKind::Check {
            own: checks,
            project: Vec::new(),
            take: None,
        };
        match self.run_job(at, paths, kind).await? {
            Outcome::Checked { results, .. } => Ok(results),
            outcome => Err(no_result(outcome)),
        }
    }

    /// Applies the change between `from` and `to` to the files of `onto`.
    pub(super) async fn carry(&self, from: &Rev, to: &Rev, onto: &Rev) -> Result<TreeMerge> {
        if from.tree == onto.tree {
            return Ok(TreeMerge::Clean(to.tree.clone()));
        }
        self.ensure_approved([])?;
        let kind = JobKind::Carry {
            from: from.clone(),
            to: to.clone(),
            onto: onto.clone(),
        };
        match self.run_job(onto, &[], kind).await? {
            Outcome::Carried(work) => {
                self.repo().delete_ref(&scratch_ref(self.state))?;
                Ok(TreeMerge::Clean(work.rev.tree))
            }
            Outcome::Conflict(paths) => Ok(TreeMerge::Conflict(paths)),
            outcome => Err(no_result(outcome)),
        }
    }

    async fn run_job(&self, at: &Rev, paths: &[String], kind: JobKind) -> Result<Outcome> {
        let job = self.context.job(at, paths, scratch_ref(self.state), kind)?;
        Ok(self
            .context
            .run_jobs("a command", vec![job], &self.cancel)
            .await?
            .remove(0))
    }
}

fn scratch_ref(state: &RunState) -> String {
    format!("{}carried", state.name.refs())
}

fn no_result(outcome: Outcome) -> Error {
    let detail = if let Outcome::Lost(detail) = outcome {
        detail
    } else {
        format!("{outcome:?}")
    };
    Error::failure(format!("a step gave no result: {detail}")).hint("Try again.")
}
