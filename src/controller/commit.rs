//! Makes the commits that git-sdd puts on a run branch: a tree, with the user's identity and the
//! run's trailers.

use crate::error::{Error, Result};
use crate::git::{Author, Repo};
use crate::id::{ObjectId, Rev};
use crate::run::message::as_conventional;
use crate::run::{Commit, RunState, Trailers};

/// All that a commit on the run's tip is made from. It borrows nothing, so another thread can make
/// the commit.
pub struct NewCommit {
    parent: Rev,
    tree: ObjectId,
    message: String,
    is_task: bool,
}

impl NewCommit {
    pub fn on_tip(state: &RunState, tree: ObjectId, message: &str, trailers: &Trailers) -> Self {
        Self {
            parent: state.tip.clone(),
            tree,
            message: trailers.write(&state.origin(), message),
            is_task: matches!(trailers, Trailers::Task(_)),
        }
    }

    /// No ref keeps the commit yet. Signing it may wait for the user.
    pub fn create(&self, repo: &Repo, author: &Author) -> Result<Commit> {
        // With a hook, the message has been through that already.
        let message = match as_conventional(&self.message).filter(|_| self.is_task) {
            Some(conventional)
                if repo.has_commitlint(&self.tree)? && !repo.has_hook(&["commit-msg"])? =>
            {
                conventional + "\n"
            }
            _ => self.message.clone(),
        };
        let made = repo.commit(author, &self.tree, &self.parent.commit, &message)?;
        // The commit is read back, so that the journal has exactly what every clone will find.
        repo.sdd_commit(&made.commit)?
            .ok_or_else(|| Error::failure(format!("the commit {} lost its trailers", made.commit)))
    }
}
