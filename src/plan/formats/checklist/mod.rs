//! Reads the plans whose tasks are checkboxes: Section 4 saved plans, spec-kit, Kiro, OpenSpec, BMAD,
//! Conductor and plain checklists.

mod checkbox;
mod outline;
#[cfg(test)]
mod tests;
mod waves;

use std::collections::BTreeMap;
use std::ops::Range;

use self::outline::ChecklistEntry;
pub use self::outline::ChecklistOutline;
use super::remainder::{Claims, OtherSections};
use super::{Draft, MAX_TASKS};
use crate::distinct::distinct;
use crate::id::TaskId;
use crate::plan::blocks::{self, Block, BlockType};
use crate::plan::extract::{self, preamble};
use crate::plan::layout::RepoLayout;
use crate::plan::markdown::{fields, heading, implied_headings, status};
use crate::plan::wording::{ProseWords, Strings};
use crate::plan::{Destination, Format, Mark, Phase, Plan, Source, Task, path};
use crate::text::one_line;

/// A document with checkboxes that could be its tasks.
pub struct Checklist<'a> {
    blocks: Vec<Block<'a>>,
    pub outline: ChecklistOutline,
}

pub fn find(source: &Source) -> Option<Checklist<'_>> {
    let mut blocks = blocks::parse(&source.text);
    implied_headings::promote_underlined(&source.text, &mut blocks);
    let outline = ChecklistOutline::of(source, &blocks)?;
    (!outline.entries.is_empty()).then_some(Checklist { blocks, outline })
}

impl Checklist<'_> {
    pub fn draft(&self, source: &Source) -> Draft {
        let Self { blocks, outline } = self;
        let text = &source.text;
        let first = &outline.entries[0];
        // A level-one heading before the first task is the document's title, and not a phase.
        let is_phase = |&index: &usize| {
            blocks[index].heading_level() > Some(1) || index > first.checkbox.index
        };
        let first_phase = first.headings.iter().copied().find(is_phase);
        let opening = &blocks[..first_phase.unwrap_or(first.checkbox.index)];
        let layout = extract::layout::infer(blocks, &source.checkout);
        let mut claims = Claims::of_opening(text, opening);
        let mut plan = Plan {
            format: outline.format,
            documents: sibling_documents(outline.format, &source.path),
            ..preamble::read(text, opening, &layout)
        };
        for entry in &outline.manual {
            let checkbox = &entry.checkbox;
            plan.manual_steps
                .extend(checkbox.mark.is_open().then(|| checkbox.title.clone()));
            if checkbox.index >= opening.len() {
                claims.add_blocks(&blocks[entry.blocks.clone()], Destination::User);
            }
        }
        let mut spans = Vec::new();
        let mut with_open_steps = Vec::new();
        let mut introductions = BTreeMap::new();
        let mut parents: Vec<&ChecklistEntry> = Vec::new();
        for (entry_index, entry) in outline.entries.iter().enumerate() {
            let own_blocks = &blocks[entry.blocks.clone()];
            parents.retain(|parent| entry.checkbox.is_subtask_of(&parent.checkbox));
            let has_subtasks = outline
                .entries
                .get(entry_index + 1)
                .is_some_and(|next| next.checkbox.is_subtask_of(&entry.checkbox));
            if !has_subtasks || has_work(own_blocks) {
                let headings = entry
                    .headings
                    .iter()
                    .copied()
                    .filter(is_phase)
                    .map(|index| {
                        let section = *introductions
                            .entry(index)
                            .or_insert_with(|| introduction(&blocks[index..]));
                        (
                            one_line(blocks[index].content),
                            blocks::text_of(text, &section[1..]),
                        )
                    });
                let above = parents.iter().map(|parent| {
                    (
                        parent.checkbox.title.clone(),
                        blocks::text_of(text, &blocks[parent.blocks.clone()][1..]),
                    )
                });
                let task = Task {
                    phase: phase(headings.chain(above)),
                    ..task(text, blocks, entry, &layout, plan.format)
                };
                if task.mark == Mark::Done
                    && status::checkboxes(own_blocks).any(|it| !it.is_ticked(text))
                {
                    with_open_steps.push(task.id.to_string());
                }
                claims.add_blocks(own_blocks, Destination::Task(task.id.clone()));
                plan.tasks.push(task);
                spans.push(own_blocks[0].span.clone());
            } else {
                claims.add_blocks(own_blocks, Destination::Phase);
            }
            if plan.tasks.len() > MAX_TASKS {
                break;
            }
            parents.push(entry);
        }
        if !with_open_steps.is_empty() {
            plan.notices.push(format!(
                "These tasks are ticked, so they count as done although they have open steps: {}.",
                with_open_steps.join(", ")
            ));
        }
        for section in introductions.into_values() {
            claims.add_blocks(section, Destination::Phase);
        }
        if let Some(graph) = waves::apply(blocks, &mut plan.tasks) {
            claims.add(graph.span.clone(), Destination::Order);
        }
        let is_free_form = plan.format == Format::Checklist || !outline.is_marked_as_tasks;
        let others = match is_free_form {
            true => OtherSections::Context,
            false => OtherSections::Unrelated,
        };
        claims.distribute(source, &mut plan, &layout, others);
        Draft {
            plan,
            spans,
            is_free_form,
        }
    }
}

/// The checkboxes that only group subtasks, and are not among `tasks` themselves. Each is given as
/// the bytes between its brackets and the ids of its subtasks.
pub fn grouping_checkboxes(source: &Source, tasks: &[Task]) -> Vec<(Range<usize>, Vec<TaskId>)> {
    let Some(Checklist { blocks, outline }) = find(source) else {
        return Vec::new();
    };
    let entries = outline.entries;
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
            blocks[parent.checkbox.index].tick_span(&source.text)?,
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
    } else if format == Format::Checklist {
        heading::title_of_item(&checkbox.title)
    } else {
        checkbox.title.clone()
    };
    let own_blocks = blocks::parse(&text);
    let mut task = extract::task::read(id, &title, &text, &own_blocks, layout);
    if let Some(word) = &checkbox.word {
        task.depends_on = fields::dependencies(&own_blocks, word);
    }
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

/// The heading that `section` starts with, and the blocks up to the next heading or checkbox.
fn introduction<'a>(section: &'a [Block<'a>]) -> &'a [Block<'a>] {
    let is_end =
        |block: &Block| block.heading_level().is_some() || block.kind == BlockType::Checkbox;
    let length = section[1..].iter().position(is_end);
    &section[..length.map_or(section.len(), |length| length + 1)]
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
        Format::SpecKit => &[
            "spec.md",
            "plan.md",
            "data-model.md",
            "research.md",
            "quickstart.md",
            "contracts/",
        ],
        Format::Kiro => &["requirements.md", "bugfix.md", "design.md"],
        Format::Openspec => &["proposal.md", "design.md"],
        // Conductor keeps each track's requirements beside its plan.
        Format::Checklist if plan.contains("tracks/") => &["spec.md"],
        _ => &[],
    };
    let constitutions = [".specify/memory/constitution.md", "memory/constitution.md"];
    let constitutions = constitutions
        .into_iter()
        .filter(|_| format == Format::SpecKit);
    names
        .iter()
        .map(|name| path::join(path::parent(plan), name))
        .filter(|sibling| sibling != plan)
        .chain(constitutions.map(str::to_owned))
        .collect()
}
