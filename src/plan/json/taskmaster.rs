//! Taskmaster's `tasks.json`. A subtask is a step of its task, not a task.

use super::{Node, Object, compose, ids, mark};
use crate::error::Result;
use crate::id::TaskId;
use crate::plan::{Mark, Plan, Task, UserCheckout};

const MAIN_TAG: &str = "master";

fn listed<'a>(holder: &Object<'a>) -> Option<Vec<Node<'a>>> {
    let is_ours = |task: Object| {
        task.has_any(&["title"]) && task.has_any(&["dependencies", "details", "testStrategy", "subtasks"])
    };
    holder.get("tasks")?.array().filter(|tasks| tasks.iter().filter_map(Node::object).any(is_ours))
}

/// The tags that hold tasks.
fn tags<'a>(root: &Object<'a>) -> Vec<(String, Vec<Node<'a>>)> {
    root.members().into_iter().filter_map(|(tag, node)| Some((tag.to_owned(), listed(&node.object()?)?))).collect()
}

/// The choice of a tag never depends on progress, or a run's ids would change their meaning.
pub(super) fn tasks<'a>(root: &Object<'a>) -> Result<Option<Vec<Node<'a>>>> {
    if let Some(untagged) = listed(root) {
        return Ok(Some(untagged));
    }
    let mut tags = tags(root);
    match tags.iter().position(|(tag, _)| tag == MAIN_TAG) {
        Some(main) => Ok(Some(tags.swap_remove(main).1)),
        None if tags.len() <= 1 => Ok(tags.pop().map(|(_, tasks)| tasks)),
        None => {
            let names: Vec<_> = tags.iter().map(|(tag, _)| format!("{tag:?}")).collect();
            let message = format!("this file has the tags {}, and a run takes one", names.join(", "));
            Err(root
                .node
                .error(message, "no tag is \"master\"")
                .hint("copy the tag that you mean to a file of its own"))
        }
    }
}

pub(super) fn plan(root: &Object) -> Plan {
    let tags = tags(root);
    let others = tags.iter().filter(|(tag, _)| tags.len() > 1 && tag != MAIN_TAG);
    let left = others.map(|(tag, _)| format!("The tag {tag:?} is not run: to run it, copy it to a file of its own."));
    Plan { manual: left.collect(), ..Plan::default() }
}

pub(super) fn task(object: &Object, checkout: &UserCheckout) -> Result<Task> {
    let (_, title) = object.required("title", "a task")?;
    let subtasks: Vec<_> = object.list("subtasks").iter().filter_map(subtask).collect();
    let parts = [
        ("", object.prose("description")),
        ("Details", object.prose("details")),
        ("Test strategy", object.prose("testStrategy")),
        ("", subtasks.join("\n\n")),
    ];
    let task = compose(object, &title, &parts, checkout)?;
    // `3.2` is a subtask of task 3.
    let parent = |id: TaskId| match id.as_str().split_once('.') {
        Some((parent, _)) if !task.id.as_str().contains('.') => parent.into(),
        _ => id,
    };
    let mut depends_on: Vec<_> = ids(object, "dependencies")?.into_iter().map(parent).collect();
    depends_on.retain(|id| *id != task.id);
    depends_on.dedup();
    Ok(Task { mark: mark(object)?, depends_on, ..task })
}

fn subtask(node: &Node) -> Option<String> {
    let Some(subtask) = node.object() else { return node.scalar().map(|title| format!("#### Subtask: {title}")) };
    let heading = format!("#### Subtask {}: {}", subtask.prose("id"), subtask.prose("title"));
    let parts = match mark(&subtask).unwrap_or_default() {
        Mark::Done => vec!["Already done.".to_owned()],
        Mark::Skipped => return None,
        Mark::Pending | Mark::Blocked => {
            ["description", "details", "testStrategy"].map(|key| subtask.prose(key)).to_vec()
        }
    };
    Some([heading].into_iter().chain(parts).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}
