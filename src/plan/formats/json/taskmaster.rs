//! Reads Taskmaster's `tasks.json`. A subtask becomes a step of its task, and not a task of its
//! own.

use super::task::{compose, ids, mark};
use super::{Node, Object};
use crate::error::Result;
use crate::id::TaskId;
use crate::plan::wording::Strings;
use crate::plan::{Mark, Plan, Task, UserCheckout};

const MAIN_TAG: &str = "master";

/// The `tasks` of the file's root or of one tag, if they are in Taskmaster's format.
fn task_list<'a>(holder: &Object<'a>) -> Option<Vec<Node<'a>>> {
    let is_taskmaster_task = |task: Object| {
        task.has_any(&["title"])
            && task.has_any(&["dependencies", "details", "testStrategy", "subtasks"])
    };
    holder.get("tasks")?.array().filter(|tasks| {
        tasks
            .iter()
            .filter_map(Node::object)
            .any(is_taskmaster_task)
    })
}

/// The name and the tasks of each tag that has tasks.
fn tags<'a>(root: &Object<'a>) -> Vec<(String, Vec<Node<'a>>)> {
    root.members()
        .into_iter()
        .filter_map(|(tag, node)| Some((tag.to_owned(), task_list(&node.object()?)?)))
        .collect()
}

/// The tasks to run: those outside any tag, or else those of `master` or of the only tag. The
/// choice never depends on progress, or the ids of a run would come to mean other tasks.
pub fn tasks<'a>(root: &Object<'a>) -> Result<Option<Vec<Node<'a>>>> {
    if let Some(untagged) = task_list(root) {
        return Ok(Some(untagged));
    }
    let mut tags = tags(root);
    match tags.iter().position(|(tag, _)| tag == MAIN_TAG) {
        Some(main) => Ok(Some(tags.swap_remove(main).1)),
        None if tags.len() <= 1 => Ok(tags.pop().map(|(_, tasks)| tasks)),
        None => {
            let names = tags.iter().map(|(tag, _)| format!("{tag:?}"));
            let message = format!(
                "this file has the tags {}, and a run takes one",
                names.joined(", ")
            );
            Err(root
                .node
                .error(message, "no tag is \"master\"")
                .hint("copy the tag that you mean to a file of its own"))
        }
    }
}

pub fn plan(root: &Object) -> Plan {
    let tags = tags(root);
    let others = tags
        .iter()
        .filter(|(tag, _)| tags.len() > 1 && tag != MAIN_TAG);
    let notices = others.map(|(tag, _)| {
        format!("The tag {tag:?} is not run: to run it, copy it to a file of its own.")
    });
    Plan {
        manual_steps: notices.collect(),
        ..Plan::default()
    }
}

pub fn task(object: &Object, checkout: &UserCheckout) -> Result<Task> {
    let title = object.required("title", "a task")?;
    let subtasks: Vec<_> = object.list("subtasks").iter().filter_map(subtask).collect();
    let parts = [
        ("", object.prose("description")),
        ("Details", object.prose("details")),
        ("Test strategy", object.prose("testStrategy")),
        ("", subtasks.join("\n\n")),
    ];
    let task = compose(object, &title, &parts, checkout)?;
    // A dependency on the subtask `3.2` is a dependency on task 3.
    let parent = |id: TaskId| match id.as_str().split_once('.') {
        Some((parent, _)) if !task.id.as_str().contains('.') => parent.into(),
        _ => id,
    };
    let mut depends_on: Vec<_> = ids(object, "dependencies")?
        .into_iter()
        .map(parent)
        .collect();
    depends_on.retain(|id| *id != task.id);
    depends_on.dedup();
    Ok(Task {
        mark: mark(object)?,
        depends_on,
        ..task
    })
}

/// A subtask as Markdown, or `None` if it is skipped.
fn subtask(node: &Node) -> Option<String> {
    let Some(subtask) = node.object() else {
        return node.scalar().map(|title| format!("#### Subtask: {title}"));
    };
    let heading = format!(
        "#### Subtask {}: {}",
        subtask.prose("id"),
        subtask.prose("title")
    );
    let parts = match mark(&subtask).unwrap_or_default() {
        Mark::Done => vec!["Already done.".to_owned()],
        Mark::Skipped => return None,
        Mark::Pending | Mark::Blocked => ["description", "details", "testStrategy"]
            .map(|key| subtask.prose(key))
            .to_vec(),
    };
    Some(
        [heading]
            .into_iter()
            .chain(parts)
            .filter(|part| !part.is_empty())
            .joined("\n\n"),
    )
}
