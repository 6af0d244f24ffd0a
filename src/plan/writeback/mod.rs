//! The books: what a run has done, written into the plan's own files.
//!
//! The files are the user's, so each change is a splice, and every other byte stays as it was.

mod blockers;
mod ledger;
mod marks;
mod notes;
mod splice;
mod statuses;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::id::{ObjectId, TaskId};
use crate::plan::Format;
use crate::plan::scope;

const CONTEXT: &str = "CONTEXT.md";
const PROGRESS_NOTES: &str = "PROGRESS-NOTES.md";
const BLOCKERS: &str = "BLOCKERS.md";

/// Where one task stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskRecord {
    pub task: TaskId,
    pub title: String,
    pub status: Progress,
    pub commit: Option<ObjectId>,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub created: Vec<String>,
    pub modified: Vec<String>,
    pub deleted: Vec<String>,
    pub notes: String,
    pub concerns: Vec<String>,
    /// What the explorer proposes that `CONTEXT.md` should gain.
    pub context: Option<String>,
    pub blockers: Vec<Blocker>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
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

impl Progress {
    fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::DoneWithConcerns)
    }
}

/// The files that [`update`] may change, the plan first.
pub fn paths(format: Format, plan_path: &str) -> Vec<String> {
    let beside = [CONTEXT, PROGRESS_NOTES, BLOCKERS].map(|name| scope::join(scope::split(plan_path).0, name));
    [plan_path.to_owned()].into_iter().chain(beside.into_iter().filter(|_| format == Format::Project)).collect()
}

/// The new text of one of [`paths`], or `None` if it is up to date. Of two entries for a task, the later counts.
pub fn update(
    format: Format,
    plan_path: &str,
    path: &str,
    current: Option<&str>,
    entries: &[TaskRecord],
) -> Result<Option<String>> {
    let latest: Latest = entries.iter().map(|entry| (&entry.task, entry)).collect();
    let entries: Vec<_> = entries.iter().filter(|entry| std::ptr::eq(latest[&entry.task], *entry)).collect();
    let text = current.unwrap_or_default();
    let updated = match (format, scope::split(path).1) {
        _ if path == plan_path && current.is_none() => return Ok(None),
        (Format::Project | Format::Taskmaster | Format::Ralph, _) if path == plan_path => {
            statuses::update(path, text, &latest)?
        }
        _ if path == plan_path => marks::update(path, text, &latest)?,
        (Format::Project, CONTEXT) => notes::context(text, &entries),
        (Format::Project, PROGRESS_NOTES) => notes::progress(text, &entries),
        (Format::Project, BLOCKERS) => blockers::update(text, &entries),
        _ => return Ok(None),
    };
    Ok((updated != text).then_some(updated))
}

type Latest<'a> = HashMap<&'a TaskId, &'a TaskRecord>;
