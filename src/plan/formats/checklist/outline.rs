//! Finds which checkboxes of a document are its tasks, where each task ends, and which format the
//! document is in.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::checkbox::{Checkbox, is_spec_kit_id, split_id};
use crate::plan::Format;
use crate::plan::blocks::{Block, BlockType};

pub struct ChecklistOutline {
    pub format: Format,
    /// The checkboxes that have an id, in document order. One that only groups its subtasks is
    /// among them.
    pub entries: Vec<ChecklistEntry>,
    /// The checkboxes that are neither tasks nor within one.
    pub other_checkboxes: Vec<Checkbox>,
}

pub struct ChecklistEntry {
    pub checkbox: Checkbox,
    /// The indices of the headings above the checkbox, outermost first.
    pub headings: Vec<usize>,
    /// The indices of the checkbox and of the blocks that belong to it.
    pub blocks: Range<usize>,
}

impl ChecklistOutline {
    pub fn of(document: &str, blocks: &[Block]) -> Option<Self> {
        let candidates = checkboxes(document, blocks);
        let is_saved = |entry: &ChecklistEntry| {
            entry
                .headings
                .iter()
                .any(|&index| blocks[index].words().starts_with_any("section-4-tasks"))
        };
        let ids = || {
            candidates
                .iter()
                .filter_map(|entry| entry.checkbox.id.as_deref())
        };
        let has_ids = ids().next().is_some();
        let format = if candidates.iter().any(is_saved) {
            Format::Saved
        } else if ids().filter(|id| is_spec_kit_id(id)).count() * 2 > ids().count() {
            Format::SpecKit
        } else if ids().next().is_some_and(|first| !first.contains('.')) {
            Format::Kiro
        } else if has_ids || is_plain_list(&candidates, blocks) {
            Format::Openspec
        } else {
            return None;
        };
        let mut allocator = IdAllocator {
            taken: ids().map(String::from).collect(),
            counts: HashMap::new(),
        };
        let mut outline = Self {
            format,
            entries: Vec::new(),
            other_checkboxes: Vec::new(),
        };
        for mut entry in candidates {
            let enclosing = outline
                .entries
                .last()
                .filter(|last| last.blocks.contains(&entry.checkbox.index));
            let is_step_of = |above: &ChecklistEntry| {
                let is_numbered = entry.checkbox.id.as_ref().is_some_and(|id| {
                    format != Format::Saved && (format == Format::SpecKit || id.contains('.'))
                });
                entry.checkbox.indent > above.checkbox.indent && !is_numbered
            };
            if enclosing.is_some_and(is_step_of) {
                continue;
            }
            let section = entry
                .headings
                .iter()
                .rev()
                .find_map(|&index| Some(split_id(blocks[index].content)?.0));
            let written = entry.checkbox.id.take();
            entry.checkbox.id = match format {
                Format::Saved if is_saved(&entry) => written.or_else(|| Some(allocator.next(None))),
                Format::Saved => None,
                Format::SpecKit => written.filter(|id| is_spec_kit_id(id)),
                Format::Openspec if section.is_some() || !has_ids => {
                    written.or_else(|| Some(allocator.next(section)))
                }
                _ => written,
            };
            if let Some(last) = outline.entries.last_mut() {
                last.blocks.end = last.blocks.end.min(entry.checkbox.index);
            }
            if entry.checkbox.id.is_some() {
                entry.blocks.end = checkbox_end(blocks, entry.checkbox.index, format);
                outline.entries.push(entry);
            } else {
                outline.other_checkboxes.push(entry.checkbox);
            }
        }
        (!outline.entries.is_empty()).then_some(outline)
    }
}

/// Gives ids to the tasks that have none, by counting them within their numbered section, or else
/// within the plan.
struct IdAllocator<'a> {
    taken: HashSet<String>,
    counts: HashMap<Option<&'a str>, usize>,
}

impl<'a> IdAllocator<'a> {
    fn next(&mut self, section: Option<&'a str>) -> String {
        let count = self.counts.entry(section).or_default();
        loop {
            *count += 1;
            let id =
                section.map_or_else(|| count.to_string(), |section| format!("{section}.{count}"));
            if self.taken.insert(id.clone()) {
                return id;
            }
        }
    }
}

/// Every checkbox that might be a task, with the headings above it.
fn checkboxes(document: &str, blocks: &[Block]) -> Vec<ChecklistEntry> {
    let mut candidates = Vec::new();
    let mut headings: Vec<usize> = Vec::new();
    let mut is_legend = false;
    for (index, block) in blocks.iter().enumerate() {
        if block.heading_level().is_some() {
            headings.retain(|&above| blocks[above].heading_level() < block.heading_level());
            headings.push(index);
            is_legend = block
                .value_of("format legend task-format checklist-format example examples")
                .is_some();
        }
        // Under a heading such as "Format", the checkboxes are samples, but only if no task has
        // come yet.
        if (!is_legend || !candidates.is_empty())
            && let Some(checkbox) = Checkbox::read(document, index, block)
        {
            candidates.push(ChecklistEntry {
                checkbox,
                headings: headings.clone(),
                blocks: index..index + 1,
            });
        }
    }
    candidates
}

/// Whether checkboxes without ids are a plan, unlike the criteria that a design or a guide may
/// hold.
fn is_plain_list(candidates: &[ChecklistEntry], blocks: &[Block]) -> bool {
    let Some(first) = candidates.first() else {
        return false;
    };
    let headings = || first.headings.iter().map(|&index| &blocks[index]);
    let opens_with = |words| headings().any(|heading| heading.words().starts_with_any(words));
    let is_stage = |heading: &Block| {
        split_id(heading.content).is_some() || heading.words().starts_with_any("phase")
    };
    // The document's title is left out, because it names the work, and the work may well be a
    // review or a check.
    let are_criteria = headings().any(|heading| {
        heading.heading_level() > Some(1)
            && !is_stage(heading)
            && heading
                .words()
                .contains_any("check criteria gate gates acceptance review definition-of-done")
    });
    let is_staged = opens_with("implementation") || headings().any(is_stage);
    let prose_bytes = |block: &Block| {
        if block.is_prose() {
            block.span.len()
        } else {
            0
        }
    };
    // Any document may number its sections, so numbered headings are not enough: the list also has
    // to be a quarter of the prose.
    let is_large_enough = || {
        let listed = candidates.iter().flat_map(|entry| {
            &blocks
                [entry.checkbox.index..checkbox_end(blocks, entry.checkbox.index, Format::Openspec)]
        });
        listed.map(prose_bytes).sum::<usize>() * 4 >= blocks.iter().map(prose_bytes).sum()
    };
    !are_criteria && (opens_with("tasks") || is_staged && is_large_enough())
}

/// The index of the first block after the checkbox at `start` that does not belong to it.
/// Checkboxes that are indented further do belong to it.
fn checkbox_end(blocks: &[Block], start: usize, format: Format) -> usize {
    let is_end = |block: &Block| {
        let is_outside = block.indent <= blocks[start].indent;
        match block.kind {
            BlockType::Heading { .. } => true,
            BlockType::Checkbox => is_outside,
            BlockType::Fence { .. } | BlockType::Ignored => false,
            // In a saved plan, the Given, When and Then lines of a task need not be indented.
            _ => is_outside && block.follows_blank_line && format != Format::Saved,
        }
    };
    blocks[start + 1..]
        .iter()
        .position(is_end)
        .map_or(blocks.len(), |length| start + 1 + length)
}
