//! Reads the plans that are written as JSON: a `.claude/tasks.json` project, Taskmaster's tasks and
//! Ralph's stories.
//!
//! Each task is first written out as Markdown, and read as a task of any other format is. Its JSON
//! fields then override what was found in that text.

mod criteria;
mod node;
mod outline;
mod project;
mod ralph;
pub mod task;
mod taskmaster;
#[cfg(test)]
mod tests;

pub use self::node::{Node, Object};
pub use self::outline::JsonOutline;
use super::Draft;
use crate::error::Result;
use crate::plan::wording::has_prefix;
use crate::plan::{Format, Plan, Source, Task, UserCheckout};

type ReadTask = fn(&Object, &UserCheckout) -> Result<Task>;

/// The plan, or `None` if the text is not JSON or is JSON of another kind.
pub fn read(source: &Source) -> Result<Option<Draft>> {
    if !is_meant_as_json(&source.text) {
        return Ok(None);
    }
    let Some(JsonOutline {
        format,
        root,
        tasks,
    }) = JsonOutline::of(
        Node::parse(&source.path, &source.text)?,
        source.tag.as_deref(),
    )?
    else {
        return Ok(None);
    };
    let (plan, read_task): (Plan, ReadTask) = match format {
        Format::Project => (project::plan(&root, source), project::task),
        Format::Ralph => (ralph::plan(&root), ralph::task),
        _ => (
            taskmaster::plan(&root, source.tag.as_deref()),
            taskmaster::task,
        ),
    };
    let read = tasks
        .iter()
        .map(|object| read_task(object, &source.checkout));
    let plan = Plan {
        format,
        tasks: read.collect::<Result<_>>()?,
        ..plan
    };
    let spans = tasks
        .iter()
        .filter_map(|task| task.get("id"))
        .map(|id| id.span())
        .collect();
    Ok(Some(Draft {
        plan,
        spans,
        is_free_form: false,
    }))
}

/// Whether the author meant the text as JSON. JSON after a comment or inside a fence counts, so
/// that the parser can say what is wrong with it.
fn is_meant_as_json(text: &str) -> bool {
    let is_wrapping = |line: &&str| line.is_empty() || has_prefix(line, &["//", "/*", "```"]);
    let first = text.lines().map(str::trim).find(|line| !is_wrapping(line));
    first.is_some_and(|line| line.starts_with('{'))
        && !text.lines().any(|line| line.starts_with('#'))
}
