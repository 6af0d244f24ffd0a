//! Turns the bytes of a plan file into a validated [`Plan`].

use super::validate::{refuse_oversized, validate};
use super::{Plan, Source, formats, path};
use crate::distinct::distinct;
use crate::error::{Error, Result};

const SMALLEST_PLAN: &str = "the smallest plan is a heading for each task, and what to do under \
                             it:

### Task 1: Add a greeting
Make `hello.sh` print \"hello\".";

/// Reads a plan without knowing anything of the repository.
#[cfg(test)]
pub fn read(path: &str, bytes: &[u8]) -> Result<Plan> {
    read_source(&Source::decode(path, bytes)?)
}

/// Whether the text is sound, and yet no reader finds a task in it.
pub fn has_no_tasks(source: &Source) -> bool {
    refuse_unreadable(source).is_ok() && matches!(formats::read(source), Ok(None))
}

/// Refuses a text that is no plan, whoever reads it.
pub fn refuse_unreadable(source: &Source) -> Result<()> {
    if source.text.trim().is_empty() {
        return Err(Error::usage(format!("{} is empty", source.path)).hint(SMALLEST_PLAN));
    }
    refuse_oversized(source)
}

/// Reads and validates a plan. The plan's content decides its format.
pub fn read_source(source: &Source) -> Result<Plan> {
    let path = &source.path;
    refuse_unreadable(source)?;
    let Some(draft) = formats::read(source)? else {
        let next = "`git sdd run`, without --dry-run, asks a model where the tasks are.";
        return Err(no_tasks_error(source, next));
    };
    let mut plan = validate(source, draft)?;
    resolve_references(&mut plan.references, path);
    for task in &mut plan.tasks {
        resolve_references(&mut task.references, path);
    }
    Ok(plan)
}

/// The error for a text in which plain code finds no tasks. `outline` says what a model can do about
/// that, or has done.
pub fn no_tasks_error(source: &Source, outline: &str) -> Error {
    let first_line = 0..source.text.find('\n').unwrap_or(source.text.len());
    let message = format!(
        "{} is not a plan: it has no tasks that plain code can find",
        source.path
    );
    source
        .error(first_line, message, "no task heading or task list follows")
        .hint(format!(
            "{}\nTo rewrite it: {SMALLEST_PLAN}",
            outline.trim()
        ))
}

/// A link may be relative to the top of the repository or to the plan's folder, so this keeps both
/// readings of each. It drops paths outside the repository, and the plan itself, which would show a
/// task all the other tasks.
fn resolve_references(references: &mut Vec<String>, plan: &str) {
    let candidates = references.drain(..).flat_map(|written| {
        let beside_plan = path::join(path::parent(plan), &written);
        [written, beside_plan]
    });
    *references =
        distinct(candidates.filter(|candidate| candidate != plan && !path::is_outside(candidate)));
}
