//! What the JSON formats have in common when they read a task: its id, its status, its text and its
//! hash.

use serde_json::Value;

use super::Object;
use crate::error::Result;
use crate::id::{Digest, TaskId};
use crate::plan::wording::Strings;
use crate::plan::{Mark, Task, UserCheckout, blocks, extract};

/// The keys in which git-sdd or the format's own tool records progress. They are left out of a
/// task's hash.
const PROGRESS_KEYS: [&str; 7] = [
    "status",
    "started_at",
    "completed_at",
    "blocked_reason",
    "notes",
    "passes",
    "updatedAt",
];

pub fn id(task: &Object) -> Result<TaskId> {
    Ok(task.required("id", "a task")?.trim().into())
}

/// Writes a title and `parts` out as Markdown, and reads that as a task. Each part is a label,
/// which may be empty, and its text. The task is pending and has no dependencies, until the caller
/// sets those from the format's own fields.
pub fn compose(
    object: &Object,
    title: &str,
    parts: &[(&str, String)],
    checkout: &UserCheckout,
) -> Result<Task> {
    let id = id(object)?;
    let title = title.split_whitespace().joined(" ");
    let mut text = format!("### Task {id}: {title}\n");
    for (label, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
        let gap = if part.contains('\n') || part.starts_with(['-', '`', '#']) {
            "\n\n"
        } else {
            " "
        };
        text += &if label.is_empty() {
            format!("\n{part}\n")
        } else {
            format!("\n**{label}:**{gap}{part}\n")
        };
    }
    let mut value = object.node.value();
    remove_progress(&mut value);
    value.sort_all_objects();
    let hash = Digest::of([value.to_string()]);
    let blocker = object.nonblank("blocked_reason");
    let blocks = blocks::parse(&text);
    let layout = extract::layout::infer(&blocks, checkout);
    Ok(Task {
        hash,
        mark: Mark::Pending,
        blocker,
        depends_on: Vec::new(),
        group: None,
        ..extract::task::read(id, &title, &text, &blocks, &layout)
    })
}

fn remove_progress(task: &mut Value) {
    if let Some(members) = task.as_object_mut() {
        members.retain(|key, _| !PROGRESS_KEYS.contains(&key.as_str()));
        members
            .get_mut("subtasks")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(remove_progress);
    }
}

/// Reads the `status` of a project's or Taskmaster's task.
pub fn mark(task: &Object) -> Result<Mark> {
    mark_in(task, "status")
}

/// Reads the member `key` as a status. A task without that member is pending.
pub fn mark_in(task: &Object, key: &str) -> Result<Mark> {
    let Some(status) = task.get(key) else {
        return Ok(Mark::Pending);
    };
    let written = status.text(&format!("`{key}`"))?;
    match written
        .trim()
        .to_lowercase()
        .replace(['_', ' '], "-")
        .as_str()
    {
        "completed" | "complete" | "done" => Ok(Mark::Done),
        "skipped" | "cancelled" | "canceled" | "deferred" => Ok(Mark::Skipped),
        "" | "pending" | "todo" | "not-started" | "in-progress" | "review" | "failed" => {
            Ok(Mark::Pending)
        }
        "blocked" => Ok(Mark::Blocked),
        _ => Err(status
            .error(format!("{written:?} is no status of a task"), "unknown")
            .hint("write pending, in_progress, completed, blocked or skipped")),
    }
}

pub fn ids(task: &Object, key: &str) -> Result<Vec<TaskId>> {
    Ok(task.texts(key)?.iter().map(|id| id.trim().into()).collect())
}
