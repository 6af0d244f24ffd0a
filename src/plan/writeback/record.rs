//! What a run reports about each task, for the plan's progress files.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::id::{Digest, ObjectId, TaskId};

/// The outcome of one task so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskRecord {
    pub task: TaskId,
    pub hash: Digest,
    pub title: String,
    pub status: RecordedStatus,
    pub commit: Option<ObjectId>,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub created: Vec<String>,
    pub modified: Vec<String>,
    pub deleted: Vec<String>,
    pub notes: String,
    pub concerns: Vec<String>,
    /// Text that the explorer agent proposes to add to `CONTEXT.md`.
    pub context: Option<String>,
    pub blockers: Vec<Blocker>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordedStatus {
    #[default]
    Done,
    DoneWithConcerns,
    Blocked,
    Skipped,
    Reverted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocker {
    pub text: String,
    pub required_action: Option<String>,
    pub resolved: bool,
}

impl RecordedStatus {
    pub(super) fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::DoneWithConcerns)
    }
}

/// The latest record of each task.
pub type LatestRecords<'a> = HashMap<&'a TaskId, &'a TaskRecord>;
