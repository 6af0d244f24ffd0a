//! Makes the commits that git-sdd puts on a run branch: a tree, with the user's identity and the
//! run's trailers.

use crate::error::{Error, Result};
use crate::git::{Author, Repo};
use crate::id::{ObjectId, Rev};
use crate::run::{Commit, RunState, Trailers};

/// All that a commit on the run's tip is made from. It borrows nothing, so another thread can make
/// the commit.
pub struct NewCommit {
    parent: Rev,
    tree: ObjectId,
    message: String,
}

impl NewCommit {
    pub fn on_tip(state: &RunState, tree: ObjectId, message: &str, trailers: &Trailers) -> Self {
        Self {
            parent: state.tip.clone(),
            tree,
            message: trailers.write(&state.origin(), message),
        }
    }

    /// No ref keeps the commit yet. Signing it may wait for the user.
    pub fn create(&self, repo: &Repo, author: &Author) -> Result<Commit> {
        let made = repo.commit(author, &self.tree, &self.parent.commit, &self.message)?;
        // The commit is read back, so that the journal has exactly what every clone will find.
        repo.sdd_commit(&made.commit)?
            .ok_or_else(|| Error::failure(format!("the commit {} lost its trailers", made.commit)))
    }
}
