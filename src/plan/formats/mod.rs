//! One reader for each format of plan, and the choice among them.
//!
//! - `headings`: Markdown whose tasks are headings, such as `### Task 3: Title`, or list items.
//! - `structure`: chooses those headings or items, where they do not say "Task".
//! - `checklist`: Markdown whose tasks are checkboxes, as in spec-kit, Kiro, OpenSpec and saved
//!   plans.
//! - `cursor`, `gsd`: tasks in front matter, and in tags.
//! - `json`: Taskmaster, Ralph and `.claude/tasks.json` projects.
//! - `outlined`: any text, by a model's outline.
//!
//! Each reader of text then calls on `remainder`, which finds a place for what is no task.

pub mod checklist;
pub mod cursor;
mod draft;
mod gsd;
mod headings;
pub mod json;
mod list_items;
pub mod outlined;
mod remainder;
mod section_tree;
mod structure;

pub use self::draft::{Draft, MAX_TASKS, make_unique};
use self::section_tree::SectionTree;
use super::markdown::implied_headings;
use super::wording::ProseWords;
use super::{Format, Source, blocks};
use crate::error::Result;

/// Tries the readers in turn. Gives `None` if none of them finds a task in the text.
pub fn read(source: &Source) -> Result<Option<Draft>> {
    let draft = if let Some(outline) = &source.outline {
        Some(outlined::read(source, outline))
    } else if let Some(draft) = json::read(source)? {
        Some(draft)
    } else {
        cursor::read(source)?
            .or_else(|| gsd::read(source))
            .or_else(|| read_markdown(source))
    };
    Ok(draft
        .filter(|draft| !draft.plan.tasks.is_empty())
        .map(|draft| draft.with_unique_ids(source)))
}

fn read_markdown(source: &Source) -> Option<Draft> {
    if let Some(by_headings) = headings::read(source) {
        return saved_plan(source, &by_headings).or(Some(by_headings));
    }
    let by_checkboxes = checklist::find(source);
    let mut blocks = blocks::parse(&source.text);
    implied_headings::promote_underlined(&source.text, &mut blocks);
    implied_headings::promote_bold(&mut blocks);
    implied_headings::promote_named(&mut blocks);
    let tree = SectionTree::of(&source.path, &source.text, &blocks);
    match structure::choose(&tree, by_checkboxes.as_ref().map(|it| &it.outline)) {
        Some(outline) => Some(headings::draft(source, &blocks, outline)),
        None => Some(by_checkboxes?.draft(source)),
    }
}

/// Reads a document that has task headings as a saved plan, if it is one. A saved plan may discuss
/// its tasks under such headings, but its tasks are the checkboxes of Section 4, unless those are
/// steps within one of the headed tasks.
fn saved_plan(source: &Source, by_headings: &Draft) -> Option<Draft> {
    let mut heading_lines = source.text.lines().filter(|line| line.starts_with('#'));
    heading_lines.find(|line| ProseWords::of(line).starts_with_any("section-4"))?;
    let saved = checklist::find(source).filter(|found| found.outline.format == Format::Saved)?;
    let saved = saved.draft(source);
    let first = saved.spans.first()?.start;
    let mut extents = by_headings
        .spans
        .iter()
        .zip(&by_headings.plan.tasks)
        .map(|(span, task)| span.start..span.start + task.text.len());
    (!extents.any(|extent| extent.contains(&first))).then_some(saved)
}
