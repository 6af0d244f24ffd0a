//! Reads the plans whose tasks are checkboxes: Section 4 saved plans, spec-kit, Kiro and OpenSpec.

mod checkbox;
mod outline;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;

pub use self::checkbox::{is_tick, tick_span};
use self::outline::{ChecklistEntry, ChecklistOutline};
use super::{Draft, MAX_TASKS};
use crate::distinct::distinct;
use crate::id::TaskId;
use crate::plan::blocks::{self, Block};
use crate::plan::extract::{self, preamble};
use crate::plan::layout::RepoLayout;
use crate::plan::wording::{ProseWords, Strings};
use crate::plan::{Format, Phase, Plan, Source, Task, path};
use crate::text::one_line;

/// The plan, if the document has checkboxes that are tasks.
pub fn read(source: &Source) -> Option<Draft> {
    let text = &source.text;
    let blocks = blocks::parse(text);
    let outline = ChecklistOutline::of(text, &blocks)?;
    let first = &outline.entries[0];
    // A level-one heading before the first task is the document's title, and not a phase.
    let is_phase =
        |&index: &usize| blocks[index].heading_level() > Some(1) || index > first.checkbox.index;
    let opening = &blocks[..first
        .headings
        .iter()
        .copied()
        .find(is_phase)
        .unwrap_or(first.checkbox.index)];
    let layout = extract::layout::infer(&blocks, &source.checkout);
    let unfinished = outline
        .other_checkboxes
        .iter()
        .filter(|checkbox| checkbox.mark.is_open());
    let mut plan = Plan {
        format: outline.format,
        documents: sibling_documents(outline.format, &source.path),
        manual_steps: unfinished.map(|checkbox| checkbox.title.clone()).collect(),
        ..preamble::read(text, opening, &layout)
    };
    let mut spans = Vec::new();
    let mut introductions = HashMap::new();
    let mut parents: Vec<&ChecklistEntry> = Vec::new();
    for (entry_index, entry) in outline.entries.iter().enumerate() {
        parents.retain(|parent| entry.checkbox.is_subtask_of(&parent.checkbox));
        let has_subtasks = outline
            .entries
            .get(entry_index + 1)
            .is_some_and(|next| next.checkbox.is_subtask_of(&entry.checkbox));
        if !has_subtasks || has_work(&blocks[entry.blocks.clone()]) {
            let headings = entry
                .headings
                .iter()
                .copied()
                .filter(is_phase)
                .map(|index| {
                    let introduction = *introductions
                        .entry(index)
                        .or_insert_with(|| introduction(text, &blocks[index + 1..]));
                    (one_line(blocks[index].content), introduction)
                });
            let above = parents.iter().map(|parent| {
                (
                    parent.checkbox.title.clone(),
                    blocks::text_of(text, &blocks[parent.blocks.clone()][1..]),
                )
            });
            plan.tasks.push(Task {
                phase: phase(headings.chain(above)),
                ..task(text, &blocks, entry, &layout, plan.format)
            });
            spans.push(blocks[entry.checkbox.index].span.clone());
        }
        if plan.tasks.len() > MAX_TASKS {
            break;
        }
        parents.push(entry);
    }
    Some(Draft { plan, spans })
}

/// The checkboxes that only group subtasks, and are not among `tasks` themselves. Each is given as
/// the bytes between its brackets and the ids of its subtasks.
pub fn grouping_checkboxes(source: &Source, tasks: &[Task]) -> Vec<(Range<usize>, Vec<TaskId>)> {
    let blocks = blocks::parse(&source.text);
    let entries = ChecklistOutline::of(&source.text, &blocks)
        .map(|outline| outline.entries)
        .unwrap_or_default();
    let mut tasks = tasks.iter().map(|task| task.id.as_str()).peekable();
    let is_task: Vec<_> = entries
        .iter()
        .map(|entry| {
            tasks
                .next_if(|id| entry.checkbox.id.as_deref() == Some(id))
                .is_some()
        })
        .collect();
    let parents = entries
        .iter()
        .enumerate()
        .filter(|(index, _)| !is_task[*index]);
    let with_subtasks = parents.filter_map(|(index, parent)| {
        let subtasks = entries
            .iter()
            .zip(&is_task)
            .skip(index + 1)
            .take_while(|(entry, _)| entry.checkbox.is_subtask_of(&parent.checkbox));
        let ids = subtasks
            .filter(|(_, is_task)| **is_task)
            .filter_map(|(subtask, _)| subtask.checkbox.id.as_deref());
        Some((
            tick_span(&source.text, &blocks[parent.checkbox.index])?,
            ids.map(TaskId::from).collect(),
        ))
    });
    with_subtasks.collect()
}

fn task(
    document: &str,
    blocks: &[Block],
    entry: &ChecklistEntry,
    layout: &RepoLayout,
    format: Format,
) -> Task {
    let checkbox = &entry.checkbox;
    let written = blocks::text_of(document, &blocks[entry.blocks.clone()]);
    let rest = &document
        [checkbox.text_start..blocks::span(document, written).end.max(checkbox.text_start)];
    // The text gets an empty box and no indentation, so that neither ticking nor indenting the task
    // changes its hash.
    let lines = rest.lines().enumerate().map(|(index, line)| {
        if index == 0 {
            line
        } else {
            dedent(line, checkbox.indent)
        }
    });
    let text = format!("- [ ] {}", lines.joined("\n"));
    let id = TaskId::from(checkbox.id.clone().unwrap_or_default());
    let title = if checkbox.title.is_empty() {
        format!("Task {id}")
    } else {
        checkbox.title.clone()
    };
    let mut task = extract::task::read(id, &title, &text, &blocks::parse(&text), layout);
    task.mark = checkbox.mark;
    task.depends_on = distinct(
        task.depends_on
            .into_iter()
            .chain(dependencies(&checkbox.title)),
    );
    task.group = match format {
        Format::Saved => None,
        // Tasks under different headings are never declared parallel with each other.
        _ => checkbox
            .is_parallel
            .then(|| format!("P{}", entry.headings.last().unwrap_or(&0)))
            .or(task.group),
    };
    task
}

fn dedent(line: &str, indent: usize) -> &str {
    let margin = line
        .bytes()
        .take(indent)
        .take_while(|byte| *byte == b' ')
        .count();
    &line[margin..]
}

/// Whether a checkbox that has subtasks also asks for work of its own. A closing `_Requirements:
/// 1.2_`, as Kiro writes, is no work.
fn has_work(blocks: &[Block]) -> bool {
    blocks[1..]
        .iter()
        .any(|block| block.is_fence() || (block.is_item() && !block.content.starts_with('_')))
}

/// The ids in spec-kit's `(depends on T012, T013)`.
fn dependencies(title: &str) -> Vec<TaskId> {
    let rest = title
        .to_ascii_lowercase()
        .find("depends on")
        .map_or("", |start| &title[start + "depends on".len()..]);
    let names = rest
        .split([' ', ',', ':', '&', '+', '/', ')', '.', ';'])
        .filter(|word| !matches!(*word, "" | "and"));
    names
        .take_while(|word| checkbox::is_spec_kit_id(word))
        .map(|id| id.replace('–', "-").into())
        .collect()
}

/// The text between a heading and the next heading or checkbox. `after` starts with the block that
/// follows the heading.
fn introduction<'a>(document: &'a str, after: &[Block]) -> &'a str {
    let end = after
        .iter()
        .position(|block| block.heading_level().is_some() || tick_span(document, block).is_some());
    blocks::text_of(document, &after[..end.unwrap_or(after.len())])
}

/// Joins the titles and introductions of the headings and checkboxes above a task into its phase. A
/// title such as "Tasks" says nothing, so it is kept only if it is the sole title and has an
/// introduction.
fn phase<'a>(above: impl Iterator<Item = (String, &'a str)>) -> Option<Phase> {
    let (mut titles, mut introductions): (Vec<_>, Vec<_>) = above.unzip();
    introductions.retain(|introduction| !introduction.is_empty());
    if titles.len() > 1 || introductions.is_empty() {
        titles.retain(|title| !ProseWords::of(title).is_any("tasks task-list section-4-tasks"));
    }
    (!titles.is_empty()).then(|| Phase {
        title: titles.join(" / "),
        introduction: introductions.join("\n\n"),
    })
}

/// The documents beside the plan in which its format keeps the requirements and the design.
fn sibling_documents(format: Format, plan: &str) -> Vec<String> {
    let names: &[&str] = match format {
        Format::SpecKit => &["spec.md", "plan.md", "data-model.md", "research.md"],
        Format::Kiro => &["requirements.md", "bugfix.md", "design.md"],
        Format::Openspec => &["proposal.md", "design.md"],
        _ => &[],
    };
    names
        .iter()
        .map(|name| path::join(path::parent(plan), name))
        .filter(|sibling| sibling != plan)
        .collect()
}
