//! The short hashes that a checkpoint's trailers keep of its plan. `identity.rs` compares plans by
//! them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::{Digest, PlanId};
use crate::plan::Plan;

/// Enough of a digest to tell apart the plans that one path has held.
const DIGITS: usize = 12;
const NO_TITLE: &str = "none";

/// Short hashes of the two things that a plan is recognised by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub(super) title: Option<Digest>,
    pub(super) first_task: Digest,
}

impl Fingerprint {
    pub fn of(plan: &Plan) -> Self {
        // Ralph's title names the project and never changes. Its branch names the feature.
        let title = plan
            .branch
            .iter()
            .chain([&plan.title])
            .find(|title| !title.is_empty());
        Self::new(
            title.map(String::as_str),
            plan.tasks.first().map(|task| &task.hash),
        )
    }

    pub(super) fn new(title: Option<&str>, first_task: Option<&Digest>) -> Self {
        Self {
            title: title.map(|title| shortened(&Digest::of([title]))),
            first_task: first_task.map(shortened).unwrap_or_default(),
        }
    }

    /// The id for a plan that is first run with this fingerprint. Two clones give one plan the same
    /// id.
    pub fn plan_id(&self) -> PlanId {
        shortened(&Digest::of([self.to_string()])).as_str().into()
    }

    /// Reads what [`fmt::Display`] writes.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (title, first_task) = text.split_once(' ')?;
        Some(Self {
            title: (title != NO_TITLE).then(|| title.into()),
            first_task: first_task.into(),
        })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.title.as_ref().map_or(NO_TITLE, Digest::as_str),
            self.first_task
        )
    }
}

fn shortened(digest: &Digest) -> Digest {
    digest
        .as_str()
        .get(..DIGITS)
        .unwrap_or(digest.as_str())
        .into()
}
