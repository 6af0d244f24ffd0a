//! Plans written as JSON: a `.claude/tasks.json` project, Taskmaster's tasks and Ralph's stories.
//!
//! Each task is set out as Markdown and read like any other; its own fields then have the last word.

mod criteria;
mod node;
mod project;
mod ralph;
mod taskmaster;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use node::{Node, Object};

use super::validate::MAX_TASKS;
use super::{Draft, Format, Mark, Plan, Source, Task, UserCheckout, body};
use crate::error::Result;
use crate::id::{Digest, TaskId};

/// What bookkeeping writes, ours or the format's own tool's. It is no part of a task's hash.
const BOOKKEEPING: [&str; 7] =
    ["status", "started_at", "completed_at", "blocked_reason", "notes", "passes", "updatedAt"];

type ReadTask = fn(&Object, &UserCheckout) -> Result<Task>;

/// A JSON plan's parts, as the file has them.
pub struct Outline<'a> {
    pub format: Format,
    pub root: Object<'a>,
    pub tasks: Vec<Object<'a>>,
}

impl<'a> Outline<'a> {
    /// `None` for JSON that is no plan.
    pub fn of(root: Node<'a>) -> Result<Option<Self>> {
        let Some(root) = root.object() else { return Ok(None) };
        let (format, list) = if let Some(list) = ralph::stories(&root) {
            (Format::Ralph, list)
        } else if let Some(list) = project::tasks(&root) {
            (Format::Project, list)
        } else if let Some(list) = taskmaster::tasks(&root)? {
            (Format::Taskmaster, list)
        } else {
            return Ok(None);
        };
        let object = |node: &Node<'a>| node.object().ok_or_else(|| node.error("a task must be an object", "not `{…}`"));
        Ok(Some(Self { format, root, tasks: list.iter().take(MAX_TASKS + 1).map(object).collect::<Result<_>>()? }))
    }
}

pub fn id(task: &Object) -> Result<TaskId> {
    Ok(task.required("id", "a task")?.1.trim().into())
}

/// `None` if the text is not JSON, or is JSON of another kind.
pub fn read(source: &Source) -> Result<Option<Draft>> {
    if !is_meant_as_json(&source.text) {
        return Ok(None);
    }
    let Some(Outline { format, root, mut tasks }) = Outline::of(Node::of(source)?)? else { return Ok(None) };
    let (plan, task): (Plan, ReadTask) = match format {
        Format::Project => (project::plan(&root, source), project::task),
        Format::Ralph => {
            ralph::sort(&mut tasks);
            (ralph::plan(&root), ralph::task)
        }
        _ => (taskmaster::plan(&root), taskmaster::task),
    };
    let read = tasks.iter().map(|object| task(object, &source.checkout));
    let plan = Plan { format, tasks: read.collect::<Result<_>>()?, ..plan };
    let spans = tasks.iter().filter_map(|task| task.get("id")).map(|id| id.span()).collect();
    Ok(Some(Draft { plan, spans }))
}

/// JSON under a comment or in a fence counts, so that the parser can say what is wrong with it.
fn is_meant_as_json(text: &str) -> bool {
    let is_wrapping = |line: &&str| line.is_empty() || ["//", "/*", "```"].iter().any(|mark| line.starts_with(mark));
    let first = text.lines().map(str::trim).find(|line| !is_wrapping(line));
    first.is_some_and(|line| line.starts_with('{')) && !text.lines().any(|line| line.starts_with('#'))
}

/// The task that a heading and these labelled parts make. It is pending, and waits for nothing.
fn compose(object: &Object, title: &str, parts: &[(&str, String)], checkout: &UserCheckout) -> Result<Task> {
    let id = id(object)?;
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut text = format!("### Task {id}: {title}\n");
    for (label, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
        let gap = if part.contains('\n') || part.starts_with(['-', '`', '#']) { "\n\n" } else { " " };
        text += &if label.is_empty() { format!("\n{part}\n") } else { format!("\n**{label}:**{gap}{part}\n") };
    }
    let mut value = object.node.value();
    forget_bookkeeping(&mut value);
    value.sort_all_objects();
    let hash = Digest::of([value.to_string()]);
    let blocker = Some(object.prose("blocked_reason")).filter(|reason| !reason.is_empty());
    Ok(Task {
        hash,
        mark: Mark::Pending,
        blocker,
        depends_on: Vec::new(),
        group: None,
        ..body::read(id, &title, &text, checkout)
    })
}

fn forget_bookkeeping(task: &mut Value) {
    if let Some(members) = task.as_object_mut() {
        members.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
        members.get_mut("subtasks").and_then(Value::as_array_mut).into_iter().flatten().for_each(forget_bookkeeping);
    }
}

/// What `status` says, in the words of either format that has one.
pub fn mark(task: &Object) -> Result<Mark> {
    said_by(task, "status")
}

fn said_by(task: &Object, key: &str) -> Result<Mark> {
    let Some(status) = task.get(key) else { return Ok(Mark::Pending) };
    let written = status.text(&format!("`{key}`"))?;
    match written.trim().to_lowercase().replace(['_', ' '], "-").as_str() {
        "completed" | "complete" | "done" => Ok(Mark::Done),
        "skipped" | "cancelled" | "canceled" | "deferred" => Ok(Mark::Skipped),
        "" | "pending" | "todo" | "not-started" | "in-progress" | "review" | "failed" => Ok(Mark::Pending),
        "blocked" => Ok(Mark::Blocked),
        _ => Err(status
            .error(format!("{written:?} is no status of a task"), "unknown")
            .hint("write pending, in_progress, completed, blocked or skipped")),
    }
}

fn ids(task: &Object, key: &str) -> Result<Vec<TaskId>> {
    Ok(task.texts(key)?.iter().map(|id| id.trim().into()).collect())
}
