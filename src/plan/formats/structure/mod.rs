//! Finds the tasks of a plan that does not call them tasks, from how the document is built.
//!
//! The tasks are the run of like things that best accounts for the document: numbered sections or
//! those under a heading such as "Changes" (`series`), the items of a list (`lists`), the rows
//! of a table (`tables`), or checkboxes.
//! Where nothing does, there is no guess, and a model is asked for an outline.

mod evidence;
mod grain;
mod lists;
mod reading;
mod series;
mod tables;

use std::ops::Range;

use self::reading::Reading;
use super::checklist::ChecklistOutline;
use super::headings::HeadingOutline;
use super::section_tree::SectionTree;
use crate::plan::Format;
use crate::plan::blocks::BlockType;
use crate::plan::markdown::heading;
use crate::plan::markdown::numbering::NumberedAs;

/// A checkbox of this many bytes is a piece of work by itself, and not one step of its section.
const SUBSTANTIAL_BYTES: usize = 250;

/// The best outline by sections or list items, unless the `checklist` is a better one.
pub fn choose(tree: &SectionTree, checklist: Option<&ChecklistOutline>) -> Option<HeadingOutline> {
    if checklist.is_some_and(|list| matches!(list.format, Format::SpecKit | Format::Saved)) {
        return None;
    }
    let best = best_by_share(tree, checklist).map(|it| it.outline);
    // Sections with Files blocks are surely tasks, so another reading has to have them, and more.
    let mut outline = match series::with_files(tree) {
        Some(sure) => best.filter(|it| has_more_work(it, &sure)).unwrap_or(sure),
        None => best?,
    };
    outline.is_free_form = true;
    Some(outline)
}

fn best_by_share(tree: &SectionTree, checklist: Option<&ChecklistOutline>) -> Option<Reading> {
    let numbered = series::numbered(tree).into_iter().reduce(Reading::better);
    let Some(list) = checklist else {
        let all = numbered
            .into_iter()
            .chain(lists::numbered(tree))
            .chain(series::unnumbered(tree));
        return all.reduce(Reading::better).or_else(|| {
            lists::short(tree)
                .into_iter()
                .chain(tables::numbered(tree))
                .chain(series::by_priority(tree))
                .chain(series::by_files(tree))
                .reduce(Reading::better)
        });
    };
    if list.is_marked_as_tasks {
        return numbered.filter(|it| are_units(&it.outline));
    }
    // Checkboxes under headings such as "Backend" are tasks, and the headings group them.
    let unnumbered = series::unnumbered(tree).into_iter();
    let unnumbered =
        unnumbered.filter(|it| list.share * 2.0 < tree.share(it.outline.task_blocks()));
    let numbered =
        numbered.filter(|it| it.outline.tasks.len() > 1 && !only_groups(tree, &it.outline, list));
    let all = numbered
        .into_iter()
        .chain(lists::numbered(tree))
        .chain(unnumbered);
    // Sections that have none of the checkboxes have to be called phases or the like, or be far more
    // of the document.
    let beats_checklist = |it: &Reading| {
        let has_any = list
            .entries
            .iter()
            .any(|entry| it.outline.has_block(entry.blocks.start));
        it.score > list.share * if has_any { 1.0 } else { 2.5 }
    };
    all.reduce(Reading::better).filter(beats_checklist)
}

/// Whether `outline` has all the work that `other` has, and also a task of which `other` has no part.
fn has_more_work(outline: &HeadingOutline, other: &HeadingOutline) -> bool {
    let overlaps = |task: Range<usize>, outline: &HeadingOutline| {
        outline
            .task_at(task.end - 1)
            .is_some_and(|it| it.blocks.end > task.start)
    };
    other
        .task_blocks()
        .all(|task| outline.has_block(task.start))
        && !outline.task_blocks().all(|task| overlaps(task, other))
}

/// Whether the sections are called steps or the like, so that numbered checkboxes are parts of them.
fn are_units(outline: &HeadingOutline) -> bool {
    let units = outline
        .tasks
        .iter()
        .filter(|task| NumberedAs::of(&task.heading.word) == NumberedAs::Unit);
    units.count() * 2 > outline.tasks.len()
}

/// Whether the sections do no more than group the checkboxes of `list`, which are the tasks.
fn only_groups(tree: &SectionTree, outline: &HeadingOutline, list: &ChecklistOutline) -> bool {
    if are_units(outline) || list.share * 2.0 < tree.share(outline.task_blocks()) {
        return false;
    }
    let entries = || list.entries.iter().map(|entry| entry.blocks.clone());
    let substantial = entries().filter(|blocks| tree.bytes(blocks.clone()) >= SUBSTANTIAL_BYTES);
    let others = entries().filter(|blocks| !outline.has_block(blocks.start));
    let has_others = others.count() * 4 > list.entries.len();
    let has_checkboxes = |task: Range<usize>| {
        tree.blocks[task]
            .iter()
            .any(|it| it.kind == BlockType::Checkbox)
    };
    let are_untitled = outline
        .tasks
        .iter()
        .all(|task| heading::parse_status(&task.heading.title).is_some());
    substantial.count() * 2 > list.entries.len()
        || are_untitled
        || tree.is_to_do_list && has_others && outline.task_blocks().all(has_checkboxes)
}
