//! Tells which format a JSON plan is in, and finds its list of tasks.

use super::{Node, Object, project, ralph, taskmaster};
use crate::error::Result;
use crate::plan::Format;
use crate::plan::formats::MAX_TASKS;

/// A JSON plan's parts, as the file has them.
pub struct JsonOutline<'a> {
    pub format: Format,
    pub root: Object<'a>,
    /// In the order in which they run.
    pub tasks: Vec<Object<'a>>,
}

impl<'a> JsonOutline<'a> {
    /// Gives `None` for JSON that is not a plan. `tag` is the Taskmaster tag that is wanted.
    pub fn of(root: Node<'a>, tag: Option<&str>) -> Result<Option<Self>> {
        let Some(root) = root.object() else {
            return Ok(None);
        };
        let (format, list) = if let Some(list) = ralph::stories(&root) {
            (Format::Ralph, list)
        } else if let Some(list) = project::tasks(&root) {
            (Format::Project, list)
        } else if let Some(list) = taskmaster::tasks(&root, tag)? {
            (Format::Taskmaster, list)
        } else {
            return Ok(None);
        };
        let object = |node: &Node<'a>| {
            node.object()
                .ok_or_else(|| node.error("a task must be an object", "not `{…}`"))
        };
        let mut tasks: Vec<_> = list
            .iter()
            .take(MAX_TASKS + 1)
            .map(object)
            .collect::<Result<_>>()?;
        if format == Format::Ralph {
            ralph::sort(&mut tasks);
        }
        Ok(Some(Self {
            format,
            root,
            tasks,
        }))
    }
}
