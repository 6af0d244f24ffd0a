//! Reads the plans whose tasks are checkboxes: Section 4 saved plans, spec-kit, Kiro and OpenSpec.

mod item;
mod outline;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;

pub use self::item::{is_tick, tick};
use self::outline::{Entry, Outline, level};
use super::blocks::{self, Block};
use super::layout::Layout;
use super::validate::MAX_TASKS;
use super::wording::{Wording, distinct, one_line};
use super::{Draft, Format, Phase, Plan, Source, Task, body, markdown, path};
use crate::id::TaskId;

/// The plan, if the document has checkboxes that are tasks.
pub fn read(source: &Source) -> Option<Draft> {
    let text = &source.text;
    let blocks = blocks::parse(text);
    let outline = Outline::of(text, &blocks)?;
    let first = &outline.entries[0];
    // The document's title is no phase.
    let is_phase = |&at: &usize| level(&blocks[at]) > Some(1) || at > first.item.at;
    let opening = &blocks[..first.headings.iter().copied().find(is_phase).unwrap_or(first.item.at)];
    let layout = Layout::in_checkout(&blocks, &source.checkout);
    let left = outline.others.iter().filter(|item| item.mark.is_open());
    let mut plan = Plan {
        format: outline.format,
        title: opening.iter().find(|block| level(block) == Some(1)).map(|it| one_line(it.content)).unwrap_or_default(),
        preamble: markdown::preamble(text, opening),
        documents: siblings(outline.format, &source.path),
        references: body::references(&body::mentions(opening, &layout)),
        manual: left.map(|item| item.title.clone()).collect(),
        ..Plan::default()
    };
    let mut spans = Vec::new();
    let mut introductions = HashMap::new();
    let mut parents: Vec<&Entry> = Vec::new();
    for (place, entry) in outline.entries.iter().enumerate() {
        parents.retain(|parent| entry.item.is_part_of(&parent.item));
        let has_parts = outline.entries.get(place + 1).is_some_and(|next| next.item.is_part_of(&entry.item));
        if !has_parts || has_work(&blocks[entry.blocks.clone()]) {
            let headings = entry.headings.iter().copied().filter(is_phase).map(|at| {
                let introduction = *introductions.entry(at).or_insert_with(|| introduction(text, &blocks[at + 1..]));
                (one_line(blocks[at].content), introduction)
            });
            let above =
                parents.iter().map(|it| (it.item.title.clone(), body::text_of(text, &blocks[it.blocks.clone()][1..])));
            plan.tasks
                .push(Task { phase: phase(headings.chain(above)), ..task(text, &blocks, entry, &layout, plan.format) });
            spans.push(blocks[entry.item.at].span.clone());
        }
        if plan.tasks.len() > MAX_TASKS {
            break;
        }
        parents.push(entry);
    }
    Some(Draft { plan, spans })
}

/// Each checkbox that holds tasks and is none itself, with the ids of those tasks.
pub(super) fn holders(source: &Source, tasks: &[Task]) -> Vec<(Range<usize>, Vec<TaskId>)> {
    let blocks = blocks::parse(&source.text);
    let entries = Outline::of(&source.text, &blocks).map(|outline| outline.entries).unwrap_or_default();
    let mut tasks = tasks.iter().map(|task| task.id.as_str()).peekable();
    let is_task: Vec<_> =
        entries.iter().map(|it| tasks.next_if(|id| it.item.id.as_deref() == Some(id)).is_some()).collect();
    let holders = entries.iter().enumerate().filter(|(place, _)| !is_task[*place]);
    let with_parts = holders.filter_map(|(place, holder)| {
        let parts = entries.iter().zip(&is_task).skip(place + 1).take_while(|(it, _)| it.item.is_part_of(&holder.item));
        let ids = parts.filter(|(_, is_task)| **is_task).filter_map(|(part, _)| part.item.id.as_deref());
        Some((tick(&source.text, &blocks[holder.item.at])?, ids.map(TaskId::from).collect()))
    });
    with_parts.collect()
}

fn task(document: &str, blocks: &[Block], entry: &Entry, layout: &Layout, format: Format) -> Task {
    let Entry { item, headings, .. } = entry;
    let written = body::text_of(document, &blocks[entry.blocks.clone()]);
    let rest = &document[item.words..(blocks::offset(document, written) + written.len()).max(item.words)];
    // However the box is marked and however deep it stands, it is the same task.
    let lines = rest.lines().enumerate().map(|(at, line)| if at == 0 { line } else { dedent(line, item.indent) });
    let text = format!("- [ ] {}", lines.collect::<Vec<_>>().join("\n"));
    let id = TaskId::from(item.id.clone().unwrap_or_default());
    let title = if item.title.is_empty() { format!("Task {id}") } else { item.title.clone() };
    let mut task = body::read_blocks(id, &title, &text, &blocks::parse(&text), layout);
    task.mark = item.mark;
    task.depends_on = distinct(task.depends_on.iter().cloned().chain(dependencies(&item.title)));
    task.group = match format {
        Format::Saved => None,
        // Tasks under different headings are never declared parallel with each other.
        _ => item.is_parallel.then(|| format!("P{}", headings.last().unwrap_or(&0))).or(task.group),
    };
    task
}

fn dedent(line: &str, indent: usize) -> &str {
    let margin = line.bytes().take(indent).take_while(|byte| *byte == b' ').count();
    &line[margin..]
}

/// Whether a checkbox with numbered parts asks for something itself. Kiro's closing `_Requirements: 1.2_` does not.
fn has_work(own: &[Block]) -> bool {
    own[1..].iter().any(|block| block.is_fence() || (block.is_item() && !block.content.starts_with('_')))
}

/// The tasks of spec-kit's `(depends on T012, T013)`.
fn dependencies(title: &str) -> Vec<TaskId> {
    let lower = title.to_ascii_lowercase();
    let rest = lower.find("depends on").map_or("", |at| &title[at + "depends on".len()..]);
    let words = rest.split([' ', ',', ':', '&', '+', '/', ')', '.', ';']).filter(|word| !matches!(*word, "" | "and"));
    words.take_while(|word| item::is_spec_kit_id(word)).map(|id| id.replace('–', "-").into()).collect()
}

/// What stands between a heading and the next heading or checkbox.
fn introduction<'a>(document: &'a str, after: &[Block]) -> &'a str {
    let end = after.iter().position(|block| level(block).is_some() || tick(document, block).is_some());
    body::text_of(document, &after[..end.unwrap_or(after.len())])
}

fn phase<'a>(above: impl Iterator<Item = (String, &'a str)>) -> Option<Phase> {
    let (mut titles, mut introductions): (Vec<_>, Vec<_>) = above.unzip();
    introductions.retain(|introduction| !introduction.is_empty());
    if titles.len() > 1 || introductions.is_empty() {
        titles.retain(|title| !Wording::of(title).is("tasks task-list section-4-tasks"));
    }
    (!titles.is_empty()).then(|| Phase { title: titles.join(" / "), introduction: introductions.join("\n\n") })
}

/// The documents beside the plan in which its format keeps the substance.
fn siblings(format: Format, plan: &str) -> Vec<String> {
    let names: &[&str] = match format {
        Format::SpecKit => &["spec.md", "plan.md", "data-model.md", "research.md"],
        Format::Kiro => &["requirements.md", "bugfix.md", "design.md"],
        Format::Openspec => &["proposal.md", "design.md"],
        _ => &[],
    };
    names.iter().map(|name| path::join(path::parent(plan), name)).filter(|sibling| sibling != plan).collect()
}
