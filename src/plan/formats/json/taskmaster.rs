//! Reads Taskmaster's `tasks.json`. A subtask becomes a step of its task, and not a task of its
//! own.

use super::task::{compose, ids};
use super::{Node, Object};
use crate::error::Result;
use crate::id::TaskId;
use crate::plan::wording::Strings;
use crate::plan::{Mark, Plan, Task, UserCheckout};

const MAIN_TAG: &str = "master";
const CHOOSE_TAG: &str =
    "set `currentTag` in .taskmaster/state.json, as `task-master use-tag` does";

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

/// The tag that is taken when none is wanted: `master`, or the only one.
fn default_tag<'a>(tags: &'a [(String, Vec<Node>)]) -> Option<&'a str> {
    let is_default = |tag: &&str| *tag == MAIN_TAG || tags.len() == 1;
    tags.iter().map(|(tag, _)| tag.as_str()).find(is_default)
}

/// The `wanted` tag, unless it comes to the same as wanting none. Taskmaster says `master` until the
/// user chooses another.
fn other_tag<'a>(tags: &[(String, Vec<Node>)], wanted: Option<&'a str>) -> Option<&'a str> {
    wanted.filter(|tag| !tags.is_empty() && *tag != MAIN_TAG && Some(*tag) != default_tag(tags))
}

/// The tasks to run: those outside any tag, or else those of the `wanted` tag or the default one. The
/// choice never depends on progress, or the ids of a run would come to mean other tasks.
pub fn tasks<'a>(root: &Object<'a>, wanted: Option<&str>) -> Result<Option<Vec<Node<'a>>>> {
    let mut tags = tags(root);
    if let untagged @ Some(_) = task_list(root) {
        return Ok(untagged);
    }
    let chosen = other_tag(&tags, wanted).or(default_tag(&tags));
    match tags
        .iter()
        .position(|(tag, _)| Some(tag.as_str()) == chosen)
    {
        Some(index) => Ok(Some(tags.swap_remove(index).1)),
        None if tags.is_empty() => Ok(None),
        None => {
            let names = tags.iter().map(|(tag, _)| format!("{tag:?}"));
            let message = format!(
                "this file has the tags {}, and a run takes one",
                names.joined(", ")
            );
            let label = format!("no tag with tasks is {:?}", chosen.unwrap_or(MAIN_TAG));
            Err(root.node.error(message, &label).hint(CHOOSE_TAG))
        }
    }
}

pub fn plan(root: &Object, wanted: Option<&str>) -> Plan {
    let tags = tags(root);
    let tag = other_tag(&tags, wanted);
    let notice = tag
        .or(default_tag(&tags))
        .filter(|_| tags.len() > 1)
        .map(|chosen| {
            let others = tags.iter().filter(|(tag, _)| tag != chosen);
            let others = others.map(|(tag, _)| format!("{tag:?}")).joined(", ");
            format!("The tag {chosen:?} is run, and not {others}. For another, {CHOOSE_TAG}.")
        });
    Plan {
        tag: tag.map(str::to_owned),
        notices: Vec::from_iter(notice),
        ..Plan::default()
    }
}

/// Reads a task's `status`. Work that is in review has been done.
pub fn mark(task: &Object) -> Result<Mark> {
    match task.prose("status").trim().eq_ignore_ascii_case("review") {
        true => Ok(Mark::Done),
        false => super::task::mark(task),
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
