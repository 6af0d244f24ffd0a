//! Reads a Markdown plan whose tasks have headings.

mod outline;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use self::outline::{HeadingOutline, TaskSection, task_headings};
use super::{Draft, MAX_TASKS};
use crate::distinct::distinct;
use crate::id::TaskId;
use crate::plan::blocks::{self, Block, BlockType};
use crate::plan::extract::{self, files_block, preamble};
use crate::plan::markdown::{fields, heading};
use crate::plan::{Phase, Plan, Source, layout};
use crate::text::one_line;

/// The plan, if it has headings such as `Task 3: Title`.
pub fn read(source: &Source) -> Option<Draft> {
    let blocks = blocks::parse(&source.text);
    let outline =
        HeadingOutline::of_headings(&blocks, task_headings(&blocks, |_| true, heading::read))?;
    Some(draft(source, &blocks, outline))
}

/// The plan, if its tasks are only numbered: either headings such as `Step 3: Title`, most of which
/// have a Files block, or a numbered list under `## Tasks`.
pub fn read_numbered(source: &Source) -> Option<Draft> {
    let blocks = blocks::parse(&source.text);
    let most_have_files = |outline: &HeadingOutline| {
        let with_files = outline.tasks.iter().filter(|task| {
            blocks[task.blocks.clone()]
                .iter()
                .any(files_block::is_label)
        });
        with_files.count() * 2 > outline.tasks.len()
    };
    let at_level = |wanted| {
        HeadingOutline::of_headings(
            &blocks,
            task_headings(&blocks, |level| level == wanted, heading::read_numbered),
        )
    };
    let by_headings = (2..=4).rev().filter_map(at_level).find(most_have_files);
    let outline = by_headings.or_else(|| HeadingOutline::of_list(&source.text, &blocks))?;
    Some(draft(source, &blocks, outline))
}

fn draft(source: &Source, blocks: &[Block], outline: HeadingOutline) -> Draft {
    let text = &source.text;
    let opening = &blocks[outline.preamble.clone()];
    let mut layout = extract::layout::infer(blocks, &source.checkout);
    layout.stated_directories = stated_directories(opening);
    let phases: Vec<Phase> = outline
        .phases
        .iter()
        .map(|range| phase(text, &blocks[range.clone()]))
        .collect();
    let restarts = numbering_restarts(&outline, &phases);
    let mut draft = Draft {
        plan: Plan {
            manual_steps: distinct(
                outline
                    .other_sections
                    .iter()
                    .flat_map(|range| manual_steps(&blocks[range.clone()])),
            ),
            ..preamble::read(text, opening, &layout)
        },
        spans: Vec::new(),
    };
    for TaskSection {
        heading,
        blocks: range,
        phase,
    } in outline.tasks.into_iter().take(MAX_TASKS + 1)
    {
        let qualified = |id: &str| match phase.filter(|_| restarts) {
            Some(phase) => TaskId::from(format!("{}.{id}", phase + 1)),
            None => TaskId::from(id),
        };
        let task_blocks = &blocks[range];
        let mut task = extract::task::read(
            qualified(&heading.id),
            &heading.title,
            text,
            task_blocks,
            &layout,
        );
        for id in &mut task.depends_on {
            if !id.as_str().contains('.') {
                *id = qualified(id.as_str());
            }
        }
        task.phase = phase.map(|index| phases[index].clone());
        task.group = heading.marks.group.or(task.group);
        task.mark = fields::mark(task_blocks)
            .or(heading.marks.status)
            .unwrap_or_default();
        draft.plan.tasks.push(task);
        draft.spans.push(task_blocks[0].span.clone());
    }
    draft
}

fn phase(text: &str, blocks: &[Block]) -> Phase {
    Phase {
        title: one_line(blocks[0].content),
        introduction: blocks::text_of(text, &blocks[1..]).to_owned(),
    }
}

/// Whether each phase counts its tasks from the start, so that an id needs its phase's number to be
/// unique.
fn numbering_restarts(outline: &HeadingOutline, phases: &[Phase]) -> bool {
    let ids: HashSet<_> = outline.tasks.iter().map(|task| &task.heading.id).collect();
    let ids_by_phase: HashSet<_> = outline
        .tasks
        .iter()
        .map(|task| (task.phase, &task.heading.id))
        .collect();
    ids.len() < ids_by_phase.len()
        && phases
            .iter()
            .all(|phase| outline::is_phase_title(&phase.title))
}

/// The directories that the preamble names in sentences such as "All commands run from `web/`".
fn stated_directories(opening: &[Block]) -> Vec<String> {
    let about_commands = |block: &&Block| {
        block.is_prose()
            && block
                .words()
                .contains_any("commands command run working-directory")
    };
    opening
        .iter()
        .filter(about_commands)
        .filter_map(|block| layout::stated_directory(block.content))
        .take(extract::layout::MAX_KEPT)
        .collect()
}

/// The steps for a person in a section outside the tasks. Under a heading such as "Manual testing",
/// every item is one.
fn manual_steps(section: &[Block]) -> Vec<String> {
    let mut steps = Vec::new();
    for part in section.chunk_by(|_, next| next.heading_level().is_none()) {
        let is_manual = part[0].words().contains_any(extract::task::MANUAL_WORDS);
        let has_items = part.iter().any(Block::is_item);
        let listed = part[1..].iter().filter(|block| {
            if has_items {
                block.is_item()
            } else {
                block.kind == BlockType::Paragraph
            }
        });
        if is_manual {
            steps.extend(listed.map(|item| one_line(&item.content.replace("**", ""))));
        } else {
            steps.extend(extract::task::manual_steps(&part[1..]));
        }
    }
    steps
}
