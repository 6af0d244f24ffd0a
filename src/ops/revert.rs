//! The work of `git sdd revert`: undoes a task with a further commit, unless a later task needs it.

use std::slice;

use super::commit_checker::{Baseline, CommitChecker};
use super::{append, ensure_begun, run_branch_commits, run_paths};
use crate::controller::NewCommit;
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::git::TreeMerge;
use crate::id::{Rev, TaskId};
use crate::plan::Check;
use crate::results::TestChange;
use crate::run::judge::ProjectRole;
use crate::run::{CheckEnd, CheckResult, CheckSummary, Commit, TestTrailers, Trailers, name_tasks};
use crate::store::{RunStore, branch};

pub enum Reverted {
    By(Box<Commit>),
    Refused(RevertRefusal),
}

pub struct RevertRefusal {
    /// The later tasks that need the task, in the order in which they landed.
    pub needed_by: Vec<TaskId>,
    pub cause: RefusalCause,
}

pub enum RefusalCause {
    /// The plan says that the later tasks depend on the task.
    Stated,
    Conflict(Vec<String>),
    /// These checks pass on the tip, and fail without the task.
    Failures(Vec<CheckResult>),
}

pub async fn revert(
    checker: &CommitChecker<'_>,
    store: &mut RunStore,
    task: usize,
) -> Result<Reverted> {
    let repo = checker.repo();
    let state = checker.state;
    ensure_begun(state)?;
    let id = &state.task_spec(task).id;
    let standing = standing(run_branch_commits(repo, state)?);
    let Some(first) = standing
        .iter()
        .position(|commit| commit.trailers.task() == Some(id))
    else {
        let why = if state.is_reverted(task) {
            "is already reverted"
        } else {
            "has no checkpoint to revert"
        };
        return Err(Error::usage(format!("{} {why}", name_tasks([id])))
            .hint("`git sdd status` shows what has landed."));
    };
    let (own, later): (Vec<_>, _) = standing[first..]
        .iter()
        .partition(|commit| commit.trailers.task() == Some(id));
    if let Some(squash) = own.iter().find(|commit| commit.is_inseparable()) {
        let squash = squash.rev.commit.short();
        return Err(Error::usage(format!(
            "{} was squashed into {squash}, and its own change is not known here",
            name_tasks([id])
        ))
        .hint(format!(
            "`git revert {squash}` undoes all of that commit, and `git sdd redo {id} -m NOTE` has \
             an agent change the task."
        )));
    }
    let reverted = Revert {
        checker,
        id,
        own,
        later,
        paths: run_paths(repo, state)?,
    }
    .run()
    .await?;
    if let Reverted::By(commit) = &reverted {
        append(repo, store, commit)?;
    }
    Ok(reverted)
}

/// The checkpoints that no later commit reverts.
fn standing(commits: Vec<Commit>) -> Vec<Commit> {
    let mut standing: Vec<Commit> = Vec::new();
    for commit in commits {
        match &commit.trailers {
            Trailers::Task(_) => standing.push(commit),
            Trailers::Reverts { task, .. } => {
                standing.retain(|earlier| earlier.trailers.task() != Some(task))
            }
            Trailers::Bookkeeping => {}
        }
    }
    standing
}

struct Revert<'a> {
    checker: &'a CommitChecker<'a>,
    id: &'a TaskId,
    /// The task's checkpoints. There is more than one if the task was done again.
    own: Vec<&'a Commit>,
    later: Vec<&'a Commit>,
    paths: Vec<String>,
}

impl Revert<'_> {
    async fn run(&self) -> Result<Reverted> {
        let Self { checker, id, .. } = *self;
        let state = checker.state;
        let repo = checker.repo();

        let refused = |needed_by, cause| Ok(Reverted::Refused(RevertRefusal { needed_by, cause }));
        branch::ensure_free(repo, &state.name.branch())?;
        let author = repo.author()?;

        let mut dependents = Vec::new();
        for (other, spec) in state.task_specs().iter().enumerate() {
            let depends = spec
                .needs
                .iter()
                .any(|need| need.stated && need.task == *id);
            if depends && state.checkpoint(other).is_some() {
                dependents.push(spec.id.clone());
            }
        }
        if !dependents.is_empty() {
            return refused(dependents, RefusalCause::Stated);
        }
        let undone = match self.undo(&state.tip).await? {
            Ok(undone) => undone,
            Err(paths) => return refused(self.touching(&paths)?, RefusalCause::Conflict(paths)),
        };

        // If the task made a project, that project's check goes with it.
        let project = checker
            .context
            .project_checks(&undone, &undone, &self.paths)?;
        let mut checks = project.clone();
        for check in self
            .later
            .iter()
            .flat_map(|commit| commit.trailers.checks().0)
        {
            if !checks.contains(check) && !matches!(check, Check::Fails { .. }) {
                checks.push(check.clone());
            }
        }
        let results = self.check(&undone, &state.tip, &checks).await?;
        let broken: Vec<_> = results.iter().filter(|it| it.is_fault()).cloned().collect();
        if !broken.is_empty() {
            return refused(
                self.relying(&broken, &project).await?,
                RefusalCause::Failures(broken),
            );
        }

        // A later task's check that fails on the tip too says nothing about this commit, so the
        // trailers leave it out.
        let says_something = |result: &&CheckResult| {
            project.contains(&result.check)
                || (checks.contains(&result.check) && result.end == CheckEnd::Passed)
        };
        let CheckSummary {
            checks,
            red,
            counts,
            ..
        } = CheckSummary::of(results.iter().filter(says_something));
        let mut tests = TestTrailers {
            counts,
            ..TestTrailers::default()
        };
        for result in results.iter().filter(says_something) {
            tests.add_findings(result);
        }
        // The tests that the task left failing go with it.
        let left = self
            .own
            .iter()
            .flat_map(|it| it.trailers.tests().changes.get(TestChange::Failing));
        tests.changes.add(
            TestChange::Lost,
            left.filter(|id| state.tests.known_on_tip().contains(id))
                .cloned(),
        );
        let undoes: String = self
            .own
            .iter()
            .rev()
            .map(|it| format!("This reverts commit {}.\n", it.rev.commit))
            .collect();
        let message = format!("Revert \"{}\"\n\n{undoes}", self.own[0].subject);
        let trailers = Trailers::Reverts {
            task: id.clone(),
            checks,
            red,
            tests,
        };
        NewCommit::on_tip(state, undone.tree, &message, &trailers)
            .create(repo, &author)
            .map(Box::new)
            .map(Reverted::By)
    }

    /// The commit `at` without the task's changes, or else the paths that conflict.
    async fn undo(&self, at: &Rev) -> Result<Result<Rev, Vec<String>>> {
        let repo = self.checker.repo();
        let mut undone = at.clone();
        for commit in self.own.iter().rev() {
            let reaches = |rev: &Rev| repo.is_ancestor(&rev.commit, &at.commit);
            if reaches(&commit.rev)? || reaches(commit.on_branch().0)? {
                match self
                    .checker
                    .rebase(&commit.rev, &commit.parent, &undone)
                    .await?
                {
                    TreeMerge::Clean(tree) => {
                        undone = repo.snapshot_commit(&tree, Some(&at.commit))?
                    }
                    TreeMerge::Conflict(paths) => return Ok(Err(paths)),
                }
            }
        }
        Ok(Ok(undone))
    }

    /// Runs `checks` on `undone`, which is `before` without the task.
    async fn check(
        &self,
        undone: &Rev,
        before: &Rev,
        checks: &[Check],
    ) -> Result<Vec<CheckResult>> {
        let Self { checker, paths, .. } = self;
        let project = checker.context.project_checks(undone, undone, paths)?;
        let roles = project
            .into_iter()
            .map(|check| (check, ProjectRole::Tests))
            .collect();
        let known = checker.state.tests.listed_at(&before.commit);
        checker
            .approve_and_check(
                undone,
                paths,
                checks,
                Baseline {
                    known,
                    parent: Some(before),
                    roles,
                },
            )
            .await
    }

    /// The later tasks that changed one of `paths`.
    fn touching(&self, paths: &[String]) -> Result<Vec<TaskId>> {
        let mut touching = Vec::new();
        for commit in &self.later {
            if self
                .checker
                .repo()
                .changed_paths(&commit.parent, &commit.rev)?
                .iter()
                .any(|path| paths.contains(path))
            {
                touching.push(*commit);
            }
        }
        Ok(ids(touching))
    }

    /// The later tasks whose own checks are `broken`. If there are none, it searches for the first
    /// later task at which the project check needs the reverted one.
    async fn relying(&self, broken: &[CheckResult], project: &[Check]) -> Result<Vec<TaskId>> {
        let is_own = |check: &Check| {
            !project.contains(check) && broken.iter().any(|result| result.check == *check)
        };
        let owners = ids(self
            .later
            .iter()
            .copied()
            .filter(|commit| commit.trailers.checks().0.iter().any(is_own)));
        if !owners.is_empty() || self.later.is_empty() {
            return Ok(owners);
        }
        let holds = async |at: &Rev| -> Result<bool> {
            let Ok(undone) = self.undo(at).await? else {
                return Ok(false);
            };
            let results = self
                .check(&undone, at, slice::from_ref(&broken[0].check))
                .await?;
            Ok(!results.iter().any(CheckResult::is_fault))
        };
        // The task may itself have mended the check.
        if !holds(&self.own[0].rev).await? {
            return Ok(Vec::new());
        }
        let mut low = 0;
        let mut high = self.later.len();
        while low < high {
            let middle = low.midpoint(high);
            if holds(&self.later[middle].rev).await? {
                low = middle + 1
            } else {
                high = middle
            }
        }
        Ok(ids(self.later.get(low).copied()))
    }
}

fn ids<'a>(commits: impl IntoIterator<Item = &'a Commit>) -> Vec<TaskId> {
    distinct(
        commits
            .into_iter()
            .filter_map(|commit| commit.trailers.task().cloned()),
    )
}
