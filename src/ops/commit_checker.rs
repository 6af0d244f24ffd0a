//! Running checks and merges on commits, in slots and outside any journal. Nothing runs unapproved.

use tokio_util::sync::CancellationToken;

use super::{paths, run_paths};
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
    /// Fails unless the user has approved these, or does so now.
    pub approve: &'a dyn Fn(&[Approvable]) -> Result<()>,
    pub cancel: CancellationToken,
}

/// Checks to run on a commit's files, made ready for work on `paths`.
pub(super) struct Trial<'a> {
    pub at: &'a Rev,
    pub paths: Vec<String>,
    pub checks: &'a [Check],
}

/// A commit whose checks have run again.
pub struct CheckedCommit {
    pub commit: Commit,
    /// A failed `setup` comes first.
    pub results: Vec<CheckResult>,
}

impl CheckedCommit {
    pub fn holds(&self) -> bool {
        self.surprises().next().is_none()
    }

    /// The failures that its trailers do not announce.
    pub fn surprises(&self) -> impl Iterator<Item = &CheckResult> {
        let (_, red) = self.commit.trailers.checks();
        // A test that has to fail is listed as red, and passes by failing.
        let announced =
            |check: &Check| red.contains(check) && !matches!(check, Check::Fails { .. });
        self.results
            .iter()
            .filter(move |result| result.end.is_failure() && !announced(&result.check))
    }
}

impl CommitChecker<'_> {
    pub(super) fn repo(&self) -> &Repo {
        &self.context.repo
    }

    /// The checks that `commit` names, in the projects that its task works in.
    pub(super) fn trial<'a>(&self, state: &RunState, commit: &'a Commit) -> Result<Trial<'a>> {
        // One that changes nothing, as a last verification does, is about all that the run is
        // about.
        let paths = match commit.rev.tree == commit.parent.tree {
            true => run_paths(self.repo(), state)?,
            false => paths(self.repo(), state, commit)?,
        };
        Ok(Trial {
            at: &commit.rev,
            paths,
            checks: commit.trailers.checks().0,
        })
    }

    /// Asks once for all that `trials` would run.
    pub(super) fn admit<'a>(
        &self,
        state: &RunState,
        trials: impl IntoIterator<Item = &'a Trial<'a>>,
    ) -> Result<()> {
        self.context.check_launchers(&state.tip)?;
        let mut commands: Vec<_> = self
            .context
            .config
            .approvables()
            .filter(|it| matches!(it.usage, CommandUse::Launcher | CommandUse::Copy))
            .collect();
        let planned = || {
            state
                .approved
                .iter()
                .flat_map(|agenda| &agenda.tasks)
                .flat_map(|card| &card.checks)
        };
        for Trial { at, paths, checks } in trials {
            let setup = self.context.environment(at, paths)?.setup;
            commands.extend(
                setup
                    .into_iter()
                    .map(|setup| Approvable::new(CommandUse::Setup, setup.command)),
            );
            let checks = checks.iter().filter_map(|check| match check {
                Check::ServerResponds { .. } if !planned().any(|it| it == check) => {
                    Some(check.to_string())
                }
                _ => check.shell_command().map(str::to_owned),
            });
            commands.extend(checks.map(|text| Approvable::new(CommandUse::Check, text)));
        }
        commands.sort();
        commands.dedup();
        (self.approve)(&commands)
    }

    /// Runs the checks of a trial that has been admitted. A trailer is not the user's word, so a
    /// check that pushes, deploys or migrates is left unjudged unless the user has permitted
    /// that.
    pub(super) async fn check(
        &self,
        state: &RunState,
        trial: &Trial<'_>,
    ) -> Result<Vec<CheckResult>> {
        let config = &self.context.config;
        let typed = state.requests.iter().flat_map(|request| &request.checks);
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
        let (withheld, checks): (Vec<_>, Vec<_>) =
            trial.checks.iter().cloned().partition(is_withheld);
        let mut results = self
            .run(
                state,
                &Trial {
                    at: trial.at,
                    paths: trial.paths.clone(),
                    checks: &checks,
                },
            )
            .await?;
        let unjudged = |check| CheckResult {
            check,
            end: CheckEnd::Unjudged,
            output: String::new(),
            millis: 0,
        };
        results.extend(withheld.into_iter().map(unjudged));
        Ok(results)
    }

    /// As [`Self::check`], for commands that the user has typed.
    pub(super) async fn run(
        &self,
        state: &RunState,
        trial: &Trial<'_>,
    ) -> Result<Vec<CheckResult>> {
        if trial.checks.is_empty() {
            return Ok(Vec::new());
        }
        let kind = JobKind::Check {
            own: trial.checks.to_vec(),
            project: Vec::new(),
            take: None,
        };
        match self.perform(state, trial.at, &trial.paths, kind).await? {
            Outcome::Checked { results, .. } => Ok(results),
            outcome => Err(no_result(outcome)),
        }
    }

    /// `onto` with the change from `from` to `to`.
    pub(super) async fn carry(
        &self,
        state: &RunState,
        from: &Rev,
        to: &Rev,
        onto: &Rev,
    ) -> Result<TreeMerge> {
        if from.tree == onto.tree {
            return Ok(TreeMerge::Clean(to.tree.clone()));
        }
        self.admit(state, [])?;
        let kind = JobKind::Carry {
            from: from.clone(),
            to: to.clone(),
            onto: onto.clone(),
        };
        match self.perform(state, onto, &[], kind).await? {
            Outcome::Carried(work) => {
                self.repo().delete_ref(&scratch_ref(state))?;
                Ok(TreeMerge::Clean(work.rev.tree))
            }
            Outcome::Conflict(paths) => Ok(TreeMerge::Conflict(paths)),
            outcome => Err(no_result(outcome)),
        }
    }

    async fn perform(
        &self,
        state: &RunState,
        at: &Rev,
        paths: &[String],
        kind: JobKind,
    ) -> Result<Outcome> {
        let job = self.context.job(at, paths, scratch_ref(state), kind)?;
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
