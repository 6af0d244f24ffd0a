//! Moving a run branch: one commit at a time, by compare-and-swap, and never under the user.

use crate::error::{Error, Result};
use crate::git::{Author, Repo};
use crate::id::{ObjectId, Rev};
use crate::run::job::checkout_notice;
use crate::run::{Commit, RunState, Trailers};
use crate::store::branch;

/// Lands the task's work, which rests on the tip. `None` if somebody else has moved the branch.
pub fn checkpoint(repo: &Repo, author: &Author, state: &RunState, task: usize) -> Result<Option<Commit>> {
    let card = state.task_spec(task);
    let progress = &state.tasks[task];
    let Some(work) = progress.work.as_ref().filter(|work| work.base.tree == state.tip.tree) else {
        return Err(Error::failure(format!("task {} has no work on the tip of {}", card.id, state.name.branch())));
    };
    let message =
        progress.current.message.as_ref().filter(|message| !message.trim().is_empty()).unwrap_or(&card.message);
    let mut checkpoint = state.draft_checkpoint(task, work);
    let about_checkout = checkout_notice(&state.name.task_branch(&card.id));
    checkpoint.concerns.extend(state.notices.iter().filter(|it| it.starts_with(&about_checkout)).cloned());
    checkpoint.with_concerns |= !checkpoint.concerns.is_empty();
    let stamp = Trailers::Task(checkpoint);
    let commit = commit(repo, author, state, &state.tip, &work.rev.tree, message, &stamp)?;
    Ok(branch::advance(repo, state, &commit.rev)?.then_some(commit))
}

/// A commit of `tree` on `parent`, with the run's trailers. No ref keeps it yet.
pub fn commit(
    repo: &Repo,
    author: &Author,
    state: &RunState,
    parent: &Rev,
    tree: &ObjectId,
    message: &str,
    stamp: &Trailers,
) -> Result<Commit> {
    let made = repo.commit(author, tree, &parent.commit, &stamp.write(&state.origin(), message))?;
    // What is read back is what every clone will know.
    repo.stamped_commit(&made.commit)?
        .ok_or_else(|| Error::failure(format!("the commit {} lost its trailers", made.commit)))
}
