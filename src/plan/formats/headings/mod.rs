//! Reads a Markdown plan whose tasks are sections, or the items of a plain list.

mod outline;
mod task_headings;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use self::outline::{HeadingOutline, TaskSection};
use super::remainder::{Claims, OtherSections};
use super::{Draft, MAX_TASKS};
use crate::id::TaskId;
use crate::plan::blocks::{self, Block};
use crate::plan::extract::{self, preamble};
use crate::plan::markdown::heading::TaskHeading;
use crate::plan::markdown::{fields, numbering, status};
use crate::plan::wording::Strings;
use crate::plan::{Destination, Mark, Phase, Source, layout};
use crate::text::one_line;

/// The plan, if it has headings such as `Task 3: Title`.
pub fn read(source: &Source) -> Option<Draft> {
    let mut blocks = blocks::parse(&source.text);
    let headings = task_headings::find(&source.text, &mut blocks);
    let outline = HeadingOutline::of_headings(&blocks, headings)?;
    Some(draft(source, &blocks, outline))
}

pub fn draft(source: &Source, blocks: &[Block], outline: HeadingOutline) -> Draft {
    let text = &source.text;
    let opening = &blocks[outline.preamble.clone()];
    let mut layout = extract::layout::infer(blocks, &source.checkout);
    layout.stated_directories = stated_directories(opening);
    let mut claims = Claims::of_opening(text, opening);
    let mut phases = Vec::new();
    for range in &outline.phases {
        phases.push(phase(text, &blocks[range.clone()]));
        claims.add_blocks(&blocks[range.clone()], Destination::Phase);
    }
    let restarts = numbering_restarts(&outline, &phases);
    let is_free_form = outline.is_free_form;
    let ticked_elsewhere = ticked_outside(text, blocks, &outline);
    let mut draft = Draft {
        plan: preamble::read(text, opening, &layout),
        spans: Vec::new(),
        is_free_form,
    };
    let mut ticked = Vec::new();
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
        if is_free_form {
            task.title = task.title.replace("**", "");
            task.depends_on = fields::dependencies(task_blocks, &heading.word);
        }
        for id in &mut task.depends_on {
            if !id.as_str().contains('.') {
                *id = qualified(id.as_str());
            }
        }
        task.phase = phase.map(|index| phases[index].clone());
        let stated = status::field(text, task_blocks).and_then(status::mark_of);
        let has_open_box = status::checkboxes(task_blocks).any(|it| !it.is_ticked(text));
        let is_ticked = status::is_ticked_off(text, task_blocks)
            || is_free_form && heading.marks.looks_done && !has_open_box
            || ticked_elsewhere.contains(&name(&heading));
        match stated.or(heading.marks.status) {
            Some(mark) => task.mark = mark,
            None if is_ticked => {
                task.mark = Mark::Done;
                ticked.push(task.id.to_string());
            }
            None if heading.marks.looks_done => task.notices.push(format!(
                "Task {} will run, although its title looks ticked. `Status: DONE` would leave it.",
                task.id
            )),
            None => {}
        }
        if let Some(line) = status::unheeded(task_blocks).filter(|_| task.mark.is_open()) {
            task.notices.push(format!(
                "Task {} will run: the status on line {} is not read as saying that all of it is done.",
                task.id,
                source.lines_of(&line.span).first
            ));
        }
        task.group = heading.marks.group.or(task.group);
        claims.add_blocks(task_blocks, Destination::Task(task.id.clone()));
        draft.plan.tasks.push(task);
        draft.spans.push(task_blocks[0].span.clone());
    }
    if !ticked.is_empty() {
        draft.plan.notices.push(format!(
            "These tasks are ticked off, so they count as done: {}. `Status: pending` would run one.",
            ticked.into_iter().joined(", ")
        ));
    }
    let others = match is_free_form {
        true => OtherSections::Context,
        false => OtherSections::Unrelated,
    };
    claims.distribute(source, &mut draft.plan, &layout, others);
    draft
}

fn name(heading: &TaskHeading) -> String {
    format!("{} {}", heading.word, heading.id)
}

/// The names, such as "milestone 2", that are ticked in a list of progress outside the tasks, and
/// have no open checkbox there.
fn ticked_outside(text: &str, blocks: &[Block], outline: &HeadingOutline) -> HashSet<String> {
    let first = outline.tasks.first().map_or(0, |task| task.blocks.start);
    let last = outline.tasks.last().map_or(0, |task| task.blocks.end);
    let boxes = blocks[..first]
        .iter()
        .chain(&blocks[last..])
        .filter_map(|block| {
            block.tick_span(text)?;
            // Such a list may put the date first.
            let dated = block
                .content
                .strip_prefix('(')
                .and_then(|it| it.split_once(')'));
            let heading = numbering::read(dated.map_or(block.content, |(_, rest)| rest))?;
            (heading.is_punctuated && !heading.word.is_empty())
                .then(|| (name(&heading), block.is_ticked(text)))
        });
    let (ticked, open): (Vec<_>, Vec<_>) = boxes.partition(|(_, is_ticked)| *is_ticked);
    let open: HashSet<_> = open.into_iter().map(|(name, _)| name).collect();
    ticked
        .into_iter()
        .map(|(name, _)| name)
        .filter(|name| !open.contains(name))
        .collect()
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
        && (outline.is_free_form
            || phases
                .iter()
                .all(|phase| outline::is_phase_title(&phase.title)))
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
