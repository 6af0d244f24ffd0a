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
use crate::results::{KnownFailures, TestChange};
use crate::run::job::{CheckJob, JobKind, Outcome};
use crate::run::judge::{CheckRole, Expectations, ParentTree, ProjectRole};
use crate::run::{CheckEnd, CheckResult, Commit, RunState};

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
    /// How the tests differ from the trailers, other than by failing. Only `verify` looks for
    /// that.
    pub differences: Vec<String>,
}

/// What a tree's failures are compared with.
#[derive(Clone, Default)]
pub(super) struct Baseline<'a> {
    /// The tests that may fail.
    pub known: KnownFailures,
    /// A failure that this commit has too is not held against the tree.
    pub parent: Option<&'a Rev>,
    pub roles: Vec<(Check, ProjectRole)>,
}

impl CheckedCommit {
    pub fn holds(&self) -> bool {
        self.unexpected_failures().next().is_none() && self.differences.is_empty()
    }

    /// The failures that the commit's trailers do not announce: test by test where they have
    /// per-test results, and else by whether they list the command as red.
    pub fn unexpected_failures(&self) -> impl Iterator<Item = &CheckResult> {
        let (_, red) = self.commit.trailers.checks();
        let record = self.commit.trailers.tests();
        failures(&self.results).filter(move |result| {
            // A test that has to fail is listed as red, and passes by failing.
            let is_red =
                red.contains(&result.check) && !matches!(result.check, Check::Fails { .. });
            // The branch may fail a test only because it lacks this very commit, which mends it.
            let mends_it = !result
                .changes
                .get(TestChange::Known)
                .is_disjoint(record.changes.get(TestChange::Mended));
            let is_excused = result.tests.is_some() && !result.is_fault() && !mends_it;
            !(is_excused || is_red && record.counts_of(&result.check).is_none())
        })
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
            for setup in self
                .context
                .environment(at, paths, &self.state.recorded_setup())?
                .setup
            {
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

    /// Runs `request` again for the `commit` that it was made from. The tests that are `known` may
    /// fail, and so may those that fail on `parent`.
    pub(super) async fn recheck(
        &self,
        commit: &Commit,
        request: &CheckRequest<'_>,
        known: KnownFailures,
        parent: Option<&Rev>,
    ) -> Result<CheckedCommit> {
        let counted = commit.trailers.tests().counts.iter();
        let roles = counted
            .map(|(check, _)| (check.clone(), ProjectRole::Tests))
            .collect();
        let baseline = Baseline {
            known,
            parent,
            roles,
        };
        Ok(CheckedCommit {
            commit: commit.clone(),
            results: self
                .check(request.at, &request.paths, request.checks, baseline)
                .await?,
            differences: Vec::new(),
        })
    }

    /// Gets the user's approval for `checks` and their setup, and runs them.
    pub(super) async fn approve_and_check(
        &self,
        at: &Rev,
        paths: &[String],
        checks: &[Check],
        baseline: Baseline<'_>,
    ) -> Result<Vec<CheckResult>> {
        let request = |at, checks| CheckRequest {
            at,
            paths: paths.to_vec(),
            checks,
        };
        let on_parent = baseline.parent.map(|parent| request(parent, &[]));
        self.ensure_approved([&request(at, checks)].into_iter().chain(&on_parent))?;
        self.check(at, paths, checks, baseline).await
    }

    /// Runs checks that have been approved. Anyone may have written a trailer, so a check that
    /// pushes, deploys or migrates is left unjudged unless the user has permitted that.
    async fn check(
        &self,
        at: &Rev,
        paths: &[String],
        checks: &[Check],
        baseline: Baseline<'_>,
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
        let role = |(check, project)| {
            (
                check,
                CheckRole {
                    project: Some(project),
                    ..CheckRole::default()
                },
            )
        };
        let parent = baseline.parent.map(|rev| {
            Ok::<_, Error>(ParentTree {
                rev: rev.clone(),
                setup: self
                    .context
                    .environment(rev, paths, &self.state.recorded_setup())?
                    .setup,
            })
        });
        let expected = Expectations {
            known: baseline.known,
            parent: parent.transpose()?,
            roles: baseline.roles.into_iter().map(role).collect(),
            ..Expectations::default()
        };
        let mut results = self.run(at, paths, checks, Some(expected)).await?;
        let unjudged = |check| CheckResult::new(check, CheckEnd::Unjudged);
        results.extend(withheld.into_iter().map(unjudged));
        Ok(results)
    }

    /// Runs `checks` and withholds none of them, which is right for a command that the user typed.
    pub(super) async fn run(
        &self,
        at: &Rev,
        paths: &[String],
        checks: Vec<Check>,
        expected: Option<Expectations>,
    ) -> Result<Vec<CheckResult>> {
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let kind = JobKind::Check(Box::new(CheckJob {
            own: checks,
            expected,
            ..CheckJob::default()
        }));
        match self.run_job(at, paths, kind).await? {
            Outcome::Checked { results, .. } => Ok(results),
            outcome => Err(no_result(outcome)),
        }
    }

    /// Applies the change between `from` and `to` to the files of `onto`.
    pub(super) async fn rebase(&self, from: &Rev, to: &Rev, onto: &Rev) -> Result<TreeMerge> {
        if from.tree == onto.tree {
            return Ok(TreeMerge::Clean(to.tree.clone()));
        }
        self.ensure_approved([])?;
        let kind = JobKind::Rebase {
            from: from.clone(),
            to: to.clone(),
            onto: onto.clone(),
        };
        match self.run_job(onto, &[], kind).await? {
            Outcome::Rebased(work) => {
                self.repo().delete_ref(&scratch_ref(self.state))?;
                Ok(TreeMerge::Clean(work.rev.tree))
            }
            Outcome::Conflict(paths) => Ok(TreeMerge::Conflict(paths)),
            outcome => Err(no_result(outcome)),
        }
    }

    async fn run_job(&self, at: &Rev, paths: &[String], kind: JobKind) -> Result<Outcome> {
        let job = self.context.job(
            at,
            paths,
            &self.state.recorded_setup(),
            scratch_ref(self.state),
            kind,
        )?;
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
