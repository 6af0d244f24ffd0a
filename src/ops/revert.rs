//! Undoing a task by a further commit, unless a later task needs it.

use std::slice;

use super::commit_checker::{CommitChecker, Trial};
use super::{append, commits, ensure_begun, run_paths, tasks};
use crate::controller::NewCommit;
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::git::TreeMerge;
use crate::id::{Rev, TaskId};
use crate::plan::Check;
use crate::run::job::{CheckEnd, CheckResult};
use crate::run::{CheckSummary, Commit, RunState, Trailers};
use crate::store::{RunStore, branch};

pub enum Reverted {
    By(Box<Commit>),
    Refused(Refusal),
}

pub struct Refusal {
    /// The later tasks that need it, in the order in which they landed.
    pub needed_by: Vec<TaskId>,
    pub cause: Cause,
}

pub enum Cause {
    /// The plan says that they depend on it.
    Stated,
    Conflict(Vec<String>),
    /// These pass on the tip, and fail without the task.
    Failures(Vec<CheckResult>),
}

pub async fn revert(
    bench: &CommitChecker<'_>,
    store: &mut RunStore,
    task: usize,
) -> Result<Reverted> {
    let repo = bench.repo();
    let state = &store.state;
    ensure_begun(state)?;
    let id = &state.task_spec(task).id;
    let standing = standing(commits(repo, state)?);
    let Some(first) = standing
        .iter()
        .position(|commit| commit.trailers.task() == Some(id))
    else {
        let why = if state.is_reverted(task) {
            "is already reverted"
        } else {
            "has no checkpoint to revert"
        };
        return Err(Error::usage(format!("{} {why}", tasks([id])))
            .hint("`git sdd status` shows what has landed."));
    };
    let (own, later): (Vec<_>, _) = standing[first..]
        .iter()
        .partition(|commit| commit.trailers.task() == Some(id));
    if let Some(squash) = own.iter().find(|commit| commit.is_inseparable()) {
        let squash = squash.rev.commit.short();
        return Err(Error::usage(format!(
            "{} was squashed into {squash}, and its own change is not known here",
            tasks([id])
        ))
        .hint(format!(
            "`git revert {squash}` undoes all of that commit, and `git sdd redo {id} -m NOTE` has \
             an agent change the task."
        )));
    }
    let reverted = Undoing {
        bench,
        state,
        task,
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
    commits
        .into_iter()
        .fold(Vec::new(), |mut standing, commit| {
            match &commit.trailers {
                Trailers::Task(_) => standing.push(commit),
                Trailers::Reverts { task, .. } => {
                    standing.retain(|earlier| earlier.trailers.task() != Some(task))
                }
                Trailers::Books => {}
            }
            standing
        })
}

struct Undoing<'a> {
    bench: &'a CommitChecker<'a>,
    state: &'a RunState,
    task: usize,
    /// More than one if the task was done again.
    own: Vec<&'a Commit>,
    later: Vec<&'a Commit>,
    paths: Vec<String>,
}

impl Undoing<'_> {
    async fn run(&self) -> Result<Reverted> {
        let Self { bench, state, .. } = *self;
        let repo = bench.repo();
        let id = &state.task_spec(self.task).id;
        let refused = |needed_by, cause| Ok(Reverted::Refused(Refusal { needed_by, cause }));
        branch::ensure_free(repo, &state.name.branch())?;
        let author = repo.author()?;

        let depends = |other: &usize| {
            state
                .task_spec(*other)
                .needs
                .iter()
                .any(|need| need.stated && need.task == *id)
        };
        let dependents = (0..state.tasks.len())
            .filter(depends)
            .filter(|other| state.checkpoint(*other).is_some());
        let dependents: Vec<_> = dependents
            .map(|other| state.task_spec(other).id.clone())
            .collect();
        if !dependents.is_empty() {
            return refused(dependents, Cause::Stated);
        }
        let undone = match self.undo(&state.tip).await? {
            Ok(undone) => undone,
            Err(paths) => return refused(self.touching(&paths)?, Cause::Conflict(paths)),
        };

        // If the task made a project, that project's check goes with it.
        let project = bench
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
        let results = self.check(&undone, &checks).await?;
        let failed: Vec<_> = results
            .iter()
            .filter(|result| result.end.is_failure())
            .cloned()
            .collect();
        let red: Vec<_> = failed.iter().map(|result| result.check.clone()).collect();
        let on_tip = self.check(&state.tip, &red).await?;
        let was_red = |check: &Check| {
            on_tip
                .iter()
                .any(|result| result.check == *check && result.end.is_failure())
        };
        let broken: Vec<_> = failed
            .into_iter()
            .filter(|result| !was_red(&result.check))
            .collect();
        if !broken.is_empty() {
            return refused(
                self.relying(&broken, &project).await?,
                Cause::Failures(broken),
            );
        }

        // A task's own check that the plan has since outgrown says nothing of this commit.
        let says_something = |result: &&CheckResult| {
            project.contains(&result.check)
                || (checks.contains(&result.check) && result.end == CheckEnd::Passed)
        };
        let CheckSummary { checks, red, .. } =
            CheckSummary::of(results.iter().filter(says_something));
        let undoes: String = self
            .own
            .iter()
            .rev()
            .map(|it| format!("This reverts commit {}.\n", it.rev.commit))
            .collect();
        let message = format!("Revert \"{}\"\n\n{undoes}", self.own[0].subject);
        let stamp = Trailers::Reverts {
            task: id.clone(),
            checks,
            red,
        };
        NewCommit::on_tip(state, undone.tree, &message, &stamp)
            .create(repo, &author)
            .map(Box::new)
            .map(Reverted::By)
    }

    /// `at` without what it has of the task, or the paths that conflict.
    async fn undo(&self, at: &Rev) -> Result<Result<Rev, Vec<String>>> {
        let repo = self.bench.repo();
        let mut undone = at.clone();
        for commit in self.own.iter().rev() {
            let reaches = |rev: &Rev| repo.is_ancestor(&rev.commit, &at.commit);
            if reaches(&commit.rev)? || reaches(commit.on_branch().0)? {
                match self
                    .bench
                    .carry(self.state, &commit.rev, &commit.parent, &undone)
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

    async fn check(&self, at: &Rev, checks: &[Check]) -> Result<Vec<CheckResult>> {
        let trial = Trial {
            at,
            paths: self.paths.clone(),
            checks,
        };
        self.bench.admit(self.state, [&trial])?;
        self.bench.check(self.state, &trial).await
    }

    fn touching(&self, paths: &[String]) -> Result<Vec<TaskId>> {
        let mut touching = Vec::new();
        for commit in &self.later {
            if self
                .bench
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

    /// The later tasks whose own checks are `broken`, or else the one with which the project's
    /// breaks.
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
            Ok(self
                .check(&undone, slice::from_ref(&broken[0].check))
                .await?
                .iter()
                .all(|it| !it.end.is_failure()))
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
