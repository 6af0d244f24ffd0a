//! The statuses that users and scripts see. `summary.rs` derives them from a run's facts.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TaskStatus {
    Pending,
    Running,
    Done,
    DoneWithConcerns,
    NeedsContext,
    Blocked,
    Rejected,
    Skipped,
    Reverted,
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "PENDING",
            Self::Running => "RUNNING",
            Self::Done => "DONE",
            Self::DoneWithConcerns => "DONE_WITH_CONCERNS",
            Self::NeedsContext => "NEEDS_CONTEXT",
            Self::Blocked => "BLOCKED",
            Self::Rejected => "REJECTED",
            Self::Skipped => "SKIPPED",
            Self::Reverted => "REVERTED",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Waiting,
    Interrupted,
    Paused,
    Done,
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Interrupted => "interrupted",
            Self::Paused => "paused",
            Self::Done => "done",
        })
    }
}
