//! Finds which checkboxes of a document are its tasks, which format that makes it, and where each task ends.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::item::{Item, split_id};
use crate::plan::Format;
use crate::plan::blocks::{Block, Shape};
use crate::plan::wording::Wording;

pub(super) struct Outline {
    pub format: Format,
    /// In document order, each with an id. Some only hold others.
    pub entries: Vec<Entry>,
    /// The checkboxes that are neither tasks nor within one.
    pub others: Vec<Item>,
}

pub(super) struct Entry {
    pub item: Item,
    /// The headings above it, outermost first, as places among the blocks.
    pub headings: Vec<usize>,
    pub blocks: Range<usize>,
}

impl Outline {
    pub fn of(document: &str, blocks: &[Block]) -> Option<Self> {
        let found = checkboxes(document, blocks);
        let is_saved = |entry: &Entry| entry.headings.iter().any(|&at| is_section_four(&blocks[at]));
        let ids = || found.iter().filter_map(|entry| entry.item.id.as_deref());
        let format = if found.iter().any(is_saved) {
            Format::Saved
        } else if found.iter().filter(|entry| entry.item.has_spec_kit_id()).count() * 2 > ids().count() {
            Format::SpecKit
        } else if ids().next().is_some_and(|first| !first.contains('.')) {
            Format::Kiro
        } else if ids().next().is_some() || is_plain_list(&found, blocks) {
            Format::Openspec
        } else {
            return None;
        };
        let has_ids = ids().next().is_some();
        let mut numbering = Numbering { taken: ids().map(String::from).collect(), counts: HashMap::new() };
        let mut outline = Self { format, entries: Vec::new(), others: Vec::new() };
        for mut entry in found {
            let open = outline.entries.last().filter(|last| last.blocks.contains(&entry.item.at));
            let is_own = |above: &Entry| {
                let is_step = format != Format::SpecKit && entry.item.id.as_ref().is_none_or(|id| !id.contains('.'));
                let is_numbered = format != Format::Saved && entry.item.id.is_some() && !is_step;
                entry.item.indent > above.item.indent && !is_numbered
            };
            if open.is_some_and(is_own) {
                continue;
            }
            let section = entry.headings.iter().rev().find_map(|&at| Some(split_id(blocks[at].content)?.0));
            let written = entry.item.id.take();
            entry.item.id = match format {
                Format::Saved if is_saved(&entry) => written.or_else(|| Some(numbering.next(None))),
                Format::Saved => None,
                Format::SpecKit => written.filter(|id| super::item::is_spec_kit_id(id)),
                Format::Openspec if section.is_some() || !has_ids => written.or_else(|| Some(numbering.next(section))),
                _ => written,
            };
            if let Some(last) = outline.entries.last_mut() {
                last.blocks.end = last.blocks.end.min(entry.item.at);
            }
            if entry.item.id.is_some() {
                entry.blocks.end = end(blocks, entry.item.at, format);
                outline.entries.push(entry);
            } else {
                outline.others.push(entry.item);
            }
        }
        (!outline.entries.is_empty()).then_some(outline)
    }
}

/// Gives ids to the tasks that have none: by their place in a numbered section, or in the plan.
struct Numbering<'a> {
    taken: HashSet<String>,
    counts: HashMap<Option<&'a str>, usize>,
}

impl<'a> Numbering<'a> {
    fn next(&mut self, section: Option<&'a str>) -> String {
        let count = self.counts.entry(section).or_default();
        loop {
            *count += 1;
            let id = section.map_or_else(|| count.to_string(), |section| format!("{section}.{count}"));
            if self.taken.insert(id.clone()) {
                return id;
            }
        }
    }
}

pub(super) fn level(block: &Block) -> Option<usize> {
    if let Shape::Heading { level } = block.shape { Some(level) } else { None }
}

fn checkboxes(document: &str, blocks: &[Block]) -> Vec<Entry> {
    let mut found = Vec::new();
    let mut headings = Vec::new();
    let mut is_legend = false;
    for (at, block) in blocks.iter().enumerate() {
        if level(block).is_some() {
            headings.retain(|&above| level(&blocks[above]) < level(block));
            headings.push(at);
            is_legend = block.value_of("format legend task-format checklist-format example examples").is_some();
        }
        // A legend's samples come before the first task.
        if let Some(item) = Item::read(document, at, block).filter(|_| !is_legend || !found.is_empty()) {
            found.push(Entry { item, headings: headings.clone(), blocks: at..at + 1 });
        }
    }
    found
}

fn is_section_four(heading: &Block) -> bool {
    Wording::of(heading.content).opens_with("section-4-tasks")
}

/// Whether checkboxes without ids are a plan, unlike the criteria that a design or a guide may hold.
fn is_plain_list(found: &[Entry], blocks: &[Block]) -> bool {
    let Some(first) = found.first() else { return false };
    let headings = || first.headings.iter().map(|&at| blocks[at].content);
    let opens_with = |words| headings().any(|heading| Wording::of(heading).opens_with(words));
    let is_stage = |heading: &str| split_id(heading).is_some() || Wording::of(heading).opens_with("phase");
    // The title says what the work is about, which may well be a review.
    let sections = first.headings.iter().map(|&at| &blocks[at]).filter(|heading| level(heading) > Some(1));
    let are_criteria = sections.map(|heading| heading.content).any(|heading| {
        !is_stage(heading) && Wording::of(heading).has("check criteria gate gates acceptance review definition-of-done")
    });
    let is_staged = opens_with("implementation") || headings().any(is_stage);
    let weight = |block: &Block| if block.is_prose() { block.span.len() } else { 0 };
    // Any document may number its sections, so then the list must be a good part of its prose.
    let fills_it = || {
        let listed =
            found.iter().flat_map(|entry| &blocks[entry.item.at..end(blocks, entry.item.at, Format::Openspec)]);
        listed.map(weight).sum::<usize>() * 4 >= blocks.iter().map(weight).sum()
    };
    !are_criteria && (opens_with("tasks") || is_staged && fills_it())
}

/// The end of the checkbox at `start`. It stops early only at the checkboxes that stand beside or above it.
fn end(blocks: &[Block], start: usize, format: Format) -> usize {
    let ends_it = |block: &Block| {
        let is_outside = block.indent <= blocks[start].indent;
        match block.shape {
            Shape::Heading { .. } => true,
            Shape::Checkbox => is_outside,
            Shape::Fence { .. } | Shape::Ignored => false,
            // A saved plan's Given, When and Then may stand at the margin.
            _ => is_outside && block.after_gap && format != Format::Saved,
        }
    };
    blocks[start + 1..].iter().position(ends_it).map_or(blocks.len(), |length| start + 1 + length)
}
