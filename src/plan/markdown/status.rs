//! Reads what a task's own text says of its progress: its `Status:` field, or else its checkboxes.

use super::blocks::{Block, BlockType};
use super::heading;
use super::topic::SectionTopic;
use crate::plan::Mark;
use crate::plan::wording::{ProseWords, first_line, is_listed_in};
use crate::text::one_line;

pub const LABELS: &str = "status 状态 狀態";

/// Each status is compared with the lines before it, so their number in one task must be bounded.
const MAX_STATUSES: usize = 100;

/// The task's own `Status:` field. `blocks` start with the task's heading.
pub fn field<'a>(document: &str, blocks: &'a [Block<'a>]) -> Option<&'a Block<'a>> {
    let found: Vec<_> = (0..blocks.len())
        .filter_map(|index| Some((index, mark_of(&blocks[index])?)))
        .take(MAX_STATUSES)
        .filter(|&(index, _)| !is_data(document, &blocks[..=index]))
        .collect();
    let &(first, mark) = found.first()?;
    // Under a heading within the task, a status may be that of only one part. It is the task's if it
    // comes after all the parts, or if every part has the same one.
    let is_heading = |block: &&Block| block.heading_level().is_some() && mark_of(block).is_none();
    let parts_before = blocks[..first].iter().skip(1).filter(is_heading).count();
    let parts_after = blocks[first..].iter().filter(is_heading).count();
    let is_of_whole = parts_before == 0
        || found.iter().all(|(_, other)| *other == mark)
            && (parts_after == 0 || found.len() > parts_after);
    is_of_whole.then(|| &blocks[first])
}

/// What the block says, if it has the form of a status. A deeply indented one has not.
pub fn mark_of(block: &Block) -> Option<Mark> {
    let value = block.value_of(LABELS)?;
    let mark = heading::parse_status(value)
        .filter(|_| block.indent < 4 && block.kind != BlockType::Checkbox)?;
    let words = ProseWords::of(value);
    let is_a_sentence = words
        .words()
        .nth(1)
        .is_some_and(|it| is_listed_in(it, "is means should must when if"));
    match mark {
        _ if is_a_sentence => None,
        Mark::Done if words.contains_any("except todo partly partially remaining") => {
            Some(Mark::Pending)
        }
        mark => Some(mark),
    }
}

/// A line that says "done" in the form of a status, in a task that is not taken to be done.
pub fn unheeded<'a>(blocks: &'a [Block<'a>]) -> Option<&'a Block<'a>> {
    blocks
        .iter()
        .find(|block| block.value_of(LABELS).and_then(heading::parse_status) == Some(Mark::Done))
}

/// Whether the status that is the last of `blocks` describes something else than the task, such as
/// a row that the code must store.
fn is_data(document: &str, blocks: &[Block]) -> bool {
    let [before @ .., status] = blocks else {
        return false;
    };
    let is_sibling = |block: &&Block| match block.kind {
        BlockType::TableRow => status.is_table_field(),
        BlockType::Paragraph => block.field.as_ref().is_some_and(|it| !it.value.is_empty()),
        _ => block.is_item() && status.is_item() && block.indent >= status.indent,
    };
    let siblings = before.iter().skip(1).rev().take_while(is_sibling).count();
    let [_, .., intro] = &before[..before.len() - siblings] else {
        return false;
    };
    let written = first_line(&document[status.span.clone()]);
    let is_introduced = intro.heading_level().is_none()
        && intro.is_prose()
        && intro.content.trim_end_matches('*').ends_with([':', '：'])
        && !intro.label_starts_with("files file meta metadata");
    let is_nested = intro.is_item() && status.indent > intro.indent;
    // A value as a program would store it, in a list or a table that a sentence leads up to.
    let is_stored = intro.kind == BlockType::Paragraph
        && intro.field.is_none()
        && (status.is_item() || status.is_table_field())
        && status
            .value_of(LABELS)
            .is_some_and(|it| it.starts_with("complete"));
    is_nested
        || is_stored && !written.contains("**")
        || (is_introduced || written.contains("status")) && !written.contains("**Status")
        || is_introduced && status.is_item()
}

/// The whole status, if it is "blocked" and goes on to give a reason.
pub fn blocker(field: &Block) -> Option<String> {
    field
        .value_of(LABELS)
        .filter(|value| {
            mark_of(field) == Some(Mark::Blocked) && ProseWords::of(value).words().count() > 1
        })
        .map(one_line)
}

/// The checkboxes within a task that record its progress. Those under a heading such as "Manual
/// verification" are left out, because they wait for a person.
pub fn checkboxes<'a>(blocks: &'a [Block<'a>]) -> impl Iterator<Item = &'a Block<'a>> {
    let mut is_manual = false;
    blocks.iter().skip(1).filter(move |block| {
        if block.opens_section() {
            is_manual = SectionTopic::of(block.content) == SectionTopic::Manual;
        }
        block.kind == BlockType::Checkbox && !is_manual
    })
}

/// Whether the task has checkboxes, and all of them are ticked.
pub fn is_ticked_off(document: &str, blocks: &[Block]) -> bool {
    let mut boxes = checkboxes(blocks).peekable();
    boxes.peek().is_some() && boxes.all(|block| block.is_ticked(document))
}
