//! Finds which checkboxes of a document are its tasks, where each task ends, and which format the
//! document is in.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::checkbox::{Checkbox, is_spec_kit_id, split_id};
use crate::plan::blocks::{Block, BlockType};
use crate::plan::formats::list_items;
use crate::plan::formats::section_tree::SectionTree;
use crate::plan::markdown::topic::SectionTopic;
use crate::plan::wording::ProseWords;
use crate::plan::{Format, Source};

pub struct ChecklistOutline {
    pub format: Format,
    /// The checkboxes that have an id, in document order. One that only groups its subtasks is
    /// among them.
    pub entries: Vec<ChecklistEntry>,
    /// The checkboxes that are left to the user.
    pub manual: Vec<ChecklistEntry>,
    /// The checkboxes have ids or say "Task", or they are laid out as OpenSpec has them. Others may
    /// be only the steps of the sections that they are in.
    pub is_marked_as_tasks: bool,
    /// How much of the document the entries are, from 0 to 1.
    pub share: f64,
}

pub struct ChecklistEntry {
    pub checkbox: Checkbox,
    /// The indices of the headings above the checkbox, outermost first.
    pub headings: Vec<usize>,
    /// The indices of the checkbox and of the blocks that belong to it.
    pub blocks: Range<usize>,
    /// The checkbox is indented under another.
    is_nested: bool,
    /// What its section is about.
    topic: SectionTopic,
}

impl ChecklistOutline {
    pub fn of(source: &Source, blocks: &[Block]) -> Option<Self> {
        let tree = SectionTree::of(&source.path, &source.text, blocks);
        let candidates = checkboxes(&source.text, &tree);
        let (format, is_marked_as_tasks) = format_of(&candidates, &tree)?;
        let ids = candidates
            .iter()
            .filter_map(|entry| entry.checkbox.id.clone());
        let mut allocator = IdAllocator {
            taken: ids.collect(),
            counts: HashMap::new(),
        };
        let has_ids = is_marked_as_tasks && !allocator.taken.is_empty();
        let mut entries: Vec<ChecklistEntry> = Vec::new();
        let mut manual = Vec::new();
        for mut entry in candidates {
            let last = entries
                .last()
                .filter(|last| last.headings == entry.headings);
            if last.is_some_and(|last| entry.is_step_of(last, format)) {
                continue;
            }
            let section = entry
                .headings
                .iter()
                .rev()
                .find_map(|&index| Some(split_id(blocks[index].content)?.0));
            let written = entry.checkbox.id.take();
            entry.checkbox.id = match format {
                Format::Saved if entry.is_saved(blocks) => {
                    written.or_else(|| Some(allocator.next(None)))
                }
                Format::Saved => None,
                Format::SpecKit => written.filter(|id| is_spec_kit_id(id)),
                _ if entry.topic == SectionTopic::Future => continue,
                Format::Checklist if entry.is_manual() => None,
                Format::Kiro | Format::Openspec if written.is_some() && is_marked_as_tasks => {
                    written
                }
                Format::Kiro => None,
                Format::Openspec if section.is_some() && is_marked_as_tasks => {
                    Some(allocator.next(section))
                }
                Format::Openspec if has_ids => None,
                _ if !entry.topic.may_hold_tasks() => continue,
                _ if entry.is_manual() => None,
                _ => written.or_else(|| Some(allocator.next(section))),
            };
            match entry.checkbox.id {
                Some(_) => entries.push(entry),
                None if entry.is_nested && format == Format::Checklist => {}
                None => manual.push(entry),
            }
        }
        set_ends(blocks, format, &mut entries, &mut manual);
        let share = tree.share(entries.iter().map(|entry| entry.blocks.clone()));
        // Any document may have a few checkboxes, so they have to be under a heading such as "Tasks",
        // or be a good part of it.
        let is_under_work = entries
            .iter()
            .any(|entry| entry.topic == SectionTopic::Work)
            || entries.first()?.opens_with(blocks, "tasks todo");
        let is_good_part = share >= 0.2 || share >= 0.1 && entries.len() >= 8;
        (is_marked_as_tasks || is_under_work || tree.is_to_do_list || is_good_part).then_some(
            Self {
                format,
                entries,
                manual,
                is_marked_as_tasks,
                share,
            },
        )
    }
}

impl ChecklistEntry {
    fn opens_with(&self, blocks: &[Block], words: &str) -> bool {
        let mut headings = self.headings.iter();
        headings.any(|&index| blocks[index].words().starts_with_any(words))
    }

    fn is_saved(&self, blocks: &[Block]) -> bool {
        self.opens_with(blocks, "section-4-tasks")
    }

    fn is_manual(&self) -> bool {
        let title = &self.checkbox.title;
        SectionTopic::of(title) == SectionTopic::Manual
            || ProseWords::of(title).contains_any("user-manual-verification")
    }

    /// Whether the checkbox is only a step of the task `above`, which is under the same heading.
    fn is_step_of(&self, above: &Self, format: Format) -> bool {
        let is_numbered = self.checkbox.id.as_ref().is_some_and(|id| match format {
            Format::SpecKit => true,
            Format::Kiro | Format::Openspec => id.contains('.'),
            _ => false,
        });
        // The body of `- [ ] **Unit 1**` need not be indented, and may have checkboxes too.
        let is_in_body = format == Format::Checklist
            && above.checkbox.word.is_some()
            && self.checkbox.word.is_none()
            && self.checkbox.id.is_none()
            && self.checkbox.index > above.checkbox.index + 1
            && !self.is_manual();
        (self.is_nested || format != Format::Checklist)
            && self.checkbox.indent > above.checkbox.indent
            && !is_numbered
            || is_in_body
    }
}

/// The format, and whether it marks its checkboxes as tasks.
fn format_of(candidates: &[ChecklistEntry], tree: &SectionTree) -> Option<(Format, bool)> {
    let blocks = tree.blocks;
    if candidates.iter().any(|entry| entry.is_saved(blocks)) {
        return Some((Format::Saved, true));
    }
    let ids = || {
        candidates
            .iter()
            .filter_map(|entry| entry.checkbox.id.as_deref())
    };
    let spec_kit_ids = ids().filter(|id| is_spec_kit_id(id) && !id.contains('.'));
    // spec-kit pads its numbers, as in `T001`. Shorter ids may label only a part of a plain list.
    let is_padded = ids().all(|id| id.len() > 3);
    if spec_kit_ids.count() * 2
        > if is_padded {
            ids().count()
        } else {
            candidates.iter().filter(|it| !it.is_nested).count()
        }
    {
        return Some((Format::SpecKit, true));
    }
    let is_marked =
        |entry: &ChecklistEntry| entry.checkbox.id.is_some() || entry.checkbox.word.is_some();
    let outer = candidates.iter().filter(|entry| !entry.is_nested);
    let (marked, plain): (Vec<_>, Vec<_>) = outer
        .filter(|entry| {
            entry.topic.may_hold_tasks()
                || is_marked(entry)
                    && !matches!(entry.topic, SectionTopic::Log | SectionTopic::Future)
        })
        .partition(|entry| is_marked(entry));
    let is_story = candidates
        .iter()
        .any(|entry| entry.opens_with(blocks, "tasks-subtasks"));
    let units = marked
        .iter()
        .filter(|it| it.checkbox.word.as_deref() == Some("unit"))
        .count();
    if marked.len() >= plain.len() || units > 0 {
        let first = &marked.first()?.checkbox;
        let format = match first.id.as_deref() {
            Some(id) if !is_story && id.contains('.') => Format::Openspec,
            Some(_) if !is_story && first.word.is_none() => Format::Kiro,
            _ => Format::Checklist,
        };
        return Some((format, true));
    }
    // OpenSpec has nothing but checkboxes under `## 1. Title`, and may leave out their ids.
    let has_numbered_groups = tree.sections.iter().all(|section| {
        section.is_title
            || section.level == 2
                && section
                    .numbering
                    .as_ref()
                    .is_some_and(|it| it.word.is_empty())
    });
    let first = plain.first()?;
    let is_openspec = has_numbered_groups
        && first
            .headings
            .last()
            .is_some_and(|&index| split_id(blocks[index].content).is_some())
        && blocks
            .iter()
            .filter(|block| block.kind == BlockType::Checkbox)
            .count()
            * 2
            >= blocks.len();
    Some(
        match is_openspec || !is_story && first.opens_with(blocks, "tasks") {
            true => (Format::Openspec, is_openspec),
            false => (Format::Checklist, is_story),
        },
    )
}

/// Gives each entry the blocks up to its end. No entry reaches into another.
fn set_ends(
    blocks: &[Block],
    format: Format,
    entries: &mut [ChecklistEntry],
    manual: &mut [ChecklistEntry],
) {
    let mut all: Vec<_> = entries.iter_mut().chain(manual).collect();
    all.sort_by_key(|entry| entry.checkbox.index);
    let starts: Vec<_> = all.iter().map(|entry| entry.checkbox.index).collect();
    let limits = starts.iter().copied().skip(1).chain([blocks.len()]);
    for ((entry, end), limit) in all
        .into_iter()
        .zip(list_items::ends(blocks, &starts))
        .zip(limits)
    {
        // In a saved plan, the Given, When and Then lines of the last task need not be indented either.
        let next_heading = || (end..limit).find(|&index| blocks[index].heading_level().is_some());
        entry.blocks.end = match format {
            Format::Saved => next_heading().unwrap_or(limit),
            _ => end.min(limit),
        };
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

/// In a list of things to do, a heading such as "Current" or "Design" only groups the checkboxes.
fn topic_of_checkbox(tree: &SectionTree, index: usize) -> SectionTopic {
    let is_assessment = || {
        tree.section_of(index)
            .is_some_and(|it| it.context == SectionTopic::Background)
    };
    match tree.topic_at(index) {
        SectionTopic::Background | SectionTopic::Files
            if tree.is_to_do_list && !is_assessment() =>
        {
            SectionTopic::Unknown
        }
        // `Write the tests` is work, even under "Testing".
        SectionTopic::Verification
            if tree.blocks[index]
                .words()
                .starts_with_any("add write create implement fix") =>
        {
            SectionTopic::Unknown
        }
        topic => topic,
    }
}

/// Every checkbox that might be a task, with the headings above it.
fn checkboxes(document: &str, tree: &SectionTree) -> Vec<ChecklistEntry> {
    let blocks = tree.blocks;
    // The indent of the outermost checkbox that the current block may be nested under.
    let mut margin = None;
    let mut candidates = Vec::new();
    let mut headings: Vec<usize> = Vec::new();
    let mut is_legend = false;
    for (index, block) in blocks.iter().enumerate() {
        let is_nested = margin.is_some_and(|margin| block.indent > margin);
        let is_apart = block.follows_blank_line && block.is_prose() && !block.is_table_field();
        if block.kind == BlockType::Checkbox && !is_nested {
            margin = Some(block.indent);
        } else if block.heading_level().is_some() || is_apart && !is_nested {
            margin = None;
        }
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
                is_nested,
                topic: topic_of_checkbox(tree, index),
            });
        }
    }
    candidates
}
