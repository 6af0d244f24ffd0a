//! One reader for each format of plan, and the choice among them.
//!
//! - `headings`: Markdown whose tasks are headings, such as `### Task 3: Title`.
//! - `checklist`: Markdown whose tasks are checkboxes, as in spec-kit, Kiro, OpenSpec and saved
//!   plans.
//! - `json`: Taskmaster, Ralph and `.claude/tasks.json` projects.

pub mod checklist;
mod draft;
mod headings;
pub mod json;

pub use self::draft::{Draft, MAX_TASKS};
use super::wording::ProseWords;
use super::{Format, Source};
use crate::error::Result;

/// Tries the readers in turn. Gives `None` if none of them finds a plan in the text.
pub fn read(source: &Source) -> Result<Option<Draft>> {
    if let Some(draft) = json::read(source)? {
        return Ok(Some(draft));
    }
    if let Some(by_headings) = headings::read(source) {
        return Ok(saved_plan(source, &by_headings).or(Some(by_headings)));
    }
    Ok(match checklist::read(source) {
        Some(draft) if matches!(draft.plan.format, Format::SpecKit | Format::Saved) => Some(draft),
        // Checkboxes of any other format may be only the steps of tasks that have numbered
        // headings, so those headings take precedence.
        by_checkboxes => headings::read_numbered(source).or(by_checkboxes),
    })
}

/// Reads a document that has task headings as a saved plan, if it is one. A saved plan may discuss
/// its tasks under such headings, but its tasks are the checkboxes of Section 4, unless those are
/// steps within one of the headed tasks.
fn saved_plan(source: &Source, by_headings: &Draft) -> Option<Draft> {
    let mut heading_lines = source.text.lines().filter(|line| line.starts_with('#'));
    heading_lines.find(|line| ProseWords::of(line).starts_with_any("section-4"))?;
    let saved = checklist::read(source).filter(|draft| draft.plan.format == Format::Saved)?;
    let first = saved.spans.first()?.start;
    let mut extents = by_headings
        .spans
        .iter()
        .zip(&by_headings.plan.tasks)
        .map(|(span, task)| span.start..span.start + task.text.len());
    (!extents.any(|extent| extent.contains(&first))).then_some(saved)
}
