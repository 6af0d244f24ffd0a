//! What git says of a task: the commit that landed it, or the commit that reverted it.

use super::{Commit, Trailers};

#[derive(Clone, Debug, PartialEq)]
pub enum Landing {
    Landed(Commit),
    Reverted {
        checkpoint: Option<Box<Commit>>,
        by: Commit,
    },
}

impl Landing {
    /// The task's last checkpoint, even if that has been reverted.
    pub fn checkpoint(&self) -> Option<&Commit> {
        match self {
            Self::Landed(commit) => Some(commit),
            Self::Reverted { checkpoint, .. } => checkpoint.as_deref(),
        }
    }

    /// The task's landing once `commit` has followed the landing `before`.
    pub(super) fn after(before: Option<Self>, commit: &Commit) -> Self {
        if let Trailers::Task(_) = commit.trailers {
            return Self::Landed(commit.clone());
        }
        let checkpoint = match before {
            Some(Self::Landed(old)) => Some(Box::new(old)),
            _ => None,
        };
        Self::Reverted {
            checkpoint,
            by: commit.clone(),
        }
    }
}
