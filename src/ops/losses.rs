//! Finds the work that exists only in a run, and that `clean` would therefore lose by removing the
//! run.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use crate::distinct::distinct;
use crate::error::Result;
use crate::git::{CommitInfo, Repo};
use crate::id::{ObjectId, Rev, RunName, TaskId};
use crate::run::{RunState, Trailers, name_tasks};
use crate::store::RunCommits;

pub enum Loss {
    /// Files or commits in a worktree from `next`.
    ManualWork { task: Option<TaskId>, dir: PathBuf },
    /// Commits of the run branch that were not merged anywhere. `what` describes them for the user.
    Unmerged { branch: String, what: Vec<String> },
    /// Commits that the user made on a task's branch.
    OnTaskBranch {
        branch: String,
        commits: Vec<ObjectId>,
    },
    /// Attempts at the named tasks, which have not landed.
    Unfinished(Vec<String>),
    /// Statuses and notes that are in the journal, but not yet in the plan's files with these
    /// paths.
    Unwritten(Vec<String>),
}

impl Loss {
    /// The command that keeps the work.
    pub fn remedy(&self, run: &RunName) -> String {
        match self {
            Self::ManualWork { .. } => format!("git sdd submit --run {run}"),
            Self::Unmerged { .. } | Self::Unwritten(_) => format!("git sdd merge --run {run}"),
            Self::OnTaskBranch { branch, .. } => format!("git branch NAME {branch}"),
            Self::Unfinished(_) => format!("git sdd run --run {run}"),
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ManualWork {
                task: Some(task),
                dir,
            } => write!(f, "your work on task {task} in {}", dir.display()),
            Self::ManualWork { task: None, dir } => write!(f, "your work in {}", dir.display()),
            Self::Unmerged { branch, what } => {
                write!(f, "what is not merged of {branch}: {}", what.join("; "))
            }
            Self::OnTaskBranch { branch, commits } => {
                let commits: Vec<_> = commits.iter().map(ObjectId::short).collect();
                write!(f, "what you committed on {branch}: {}", commits.join(", "))
            }
            Self::Unfinished(names) => write!(f, "the unfinished work on {}", names.join(", ")),
            Self::Unwritten(paths) => write!(f, "what is not yet written in {}", paths.join(", ")),
        }
    }
}

/// How much of a run has reached its destinations, which are the branches that it may have been
/// merged into.
pub(super) struct MergeStatus {
    /// The run's own commits that no destination has.
    pub missing: Vec<CommitInfo>,
    /// The destinations' squash commits, each with the last commit of the run that it contains.
    pub squashes: Vec<(CommitInfo, Rev)>,
}

impl MergeStatus {
    pub fn find(commits: &RunCommits<'_>, state: &RunState, tip: &Rev) -> Result<Self> {
        let own = commits.compare(tip, &state.base)?.missing;
        let mut merges = Self {
            missing: own.into_iter().map(|it| it.commit).collect(),
            squashes: Vec::new(),
        };
        for branch in commits.destinations()? {
            let comparison = commits.compare(tip, &branch)?;
            merges.missing.retain(|commit| {
                comparison
                    .missing
                    .iter()
                    .any(|it| it.commit.rev == commit.rev)
            });
            merges.squashes.extend(comparison.squashes);
        }
        Ok(merges)
    }

    pub fn loss(&self, state: &RunState) -> Option<Loss> {
        let mut landed = Vec::new();
        let mut what = Vec::new();
        for commit in &self.missing {
            match commit.sdd_commit.as_ref().map(|commit| &commit.trailers) {
                Some(Trailers::Task(checkpoint)) => landed.push(&checkpoint.task),
                Some(Trailers::Reverts { task, .. }) => {
                    what.push(format!("the revert of {}", name_tasks([task])))
                }
                Some(Trailers::Bookkeeping) | None => {
                    what.push(format!("the commit {}", commit.rev.commit.short()))
                }
            }
        }
        if !landed.is_empty() {
            what.insert(0, name_tasks(distinct(landed)));
        }
        (!what.is_empty()).then(|| Loss::Unmerged {
            branch: state.name.branch(),
            what,
        })
    }
}

/// The commits that the user made on a task's branch, and that neither the run branch nor any
/// destination has.
pub(super) fn on_task_branch(
    repo: &Repo,
    state: &RunState,
    commits: &RunCommits<'_>,
    branch: &str,
    tip: &Rev,
) -> Result<Option<Loss>> {
    if !repo.was_moved_by_user(branch, &tip.commit)? {
        return Ok(None);
    }
    let mut by_user = commits.only_kept_by_run(&[&tip.commit])?;
    let on_run_branch = repo.has_commit(&state.tip).then(|| state.tip.clone());
    for other in commits.destinations()?.into_iter().chain(on_run_branch) {
        let missing = commits.compare(tip, &other)?.missing;
        by_user.retain(|commit| missing.iter().any(|it| it.commit.rev == commit.rev));
    }
    let commits: Vec<_> = by_user
        .into_iter()
        .map(|commit| commit.rev.commit)
        .collect();
    Ok((!commits.is_empty()).then(|| Loss::OnTaskBranch {
        branch: branch.to_owned(),
        commits,
    }))
}

/// Finds the tasks that have an attempt which changed a file, and that are still open or left the
/// plan without landing.
///
/// An idle slot may hold work that is not under a ref yet. `unsaved` names the refs that such work
/// will get.
pub(super) fn unfinished(
    repo: &Repo,
    state: &RunState,
    unsaved: &[String],
) -> Result<Option<Loss>> {
    let prefix = state.name.refs();
    let settled = (0..state.tasks.len())
        .filter(|task| state.is_settled(*task))
        .map(|task| &state.task_spec(task).id);
    let removed = state
        .landings
        .keys()
        .filter(|id| state.index_of(id).is_none());
    let finished: BTreeSet<_> = settled.chain(removed).map(TaskId::slug).collect();
    let open_slug = |name: &str| {
        let (slug, last) = name.strip_prefix(&prefix)?.split_once('/')?;
        (last.starts_with("attempt-") && !finished.contains(slug)).then(|| slug.to_owned())
    };
    let changes_a_file = |commit: &ObjectId| {
        repo.commit_info(commit)
            .is_some_and(|attempt| attempt.rev.tree != attempt.parent().tree)
    };
    let mut slugs: BTreeSet<_> = unsaved.iter().filter_map(|name| open_slug(name)).collect();
    for (name, commit) in repo.refs(&prefix)? {
        slugs.extend(open_slug(&name).filter(|_| changes_a_file(&commit)));
    }
    // A task that has left the plan is known only by the name of its refs.
    let id_of = |slug: &String| {
        state
            .task_specs()
            .iter()
            .map(|spec| &spec.id)
            .find(|id| id.slug() == *slug)
    };
    let names: Vec<_> = slugs
        .iter()
        .map(|slug| id_of(slug).map_or_else(|| slug.clone(), |id| name_tasks([id])))
        .collect();
    Ok((!names.is_empty()).then_some(Loss::Unfinished(names)))
}
