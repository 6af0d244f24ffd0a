//! Finds the headings that say "Task", and those beside them that were meant to.

use std::collections::HashSet;

use crate::plan::blocks::{Block, BlockType};
use crate::plan::extract::files_block;
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::markdown::implied_headings;
use crate::plan::markdown::numbering::{self, NumberedAs};
use crate::plan::markdown::topic::SectionTopic;
use crate::text::starts_with_digit;

/// The headings that start tasks, each with the index of its block. A line that starts a task and is
/// no heading is made one.
pub fn find(text: &str, blocks: &mut [Block]) -> Vec<(usize, TaskHeading)> {
    promote_between(text, blocks);
    let mut found = numbered(blocks);
    found.extend(unnumbered(blocks, &found));
    found.sort_by_key(|(index, _)| *index);
    found
}

fn numbered(blocks: &[Block]) -> Vec<(usize, TaskHeading)> {
    let headings = blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| block.heading_level().is_some());
    let mut found: Vec<(usize, TaskHeading)> = headings
        .filter_map(|(index, block)| Some((index, heading::read(block.content)?)))
        .collect();
    // Beside `Task 1: Title`, a heading such as `Task 1 notes` is only about that task.
    let punctuated: HashSet<String> = found
        .iter()
        .filter(|(_, task)| task.is_punctuated)
        .map(|(_, task)| task.id.clone())
        .collect();
    found.retain(|(_, task)| task.is_punctuated || !punctuated.contains(&task.id));
    // A heading with no work of its own above deeper tasks is their phase, or the document's title.
    let is_container = |pair: &[(usize, TaskHeading)]| {
        let (start, outer) = &pair[0];
        let (next, inner) = &pair[1];
        let has_work = blocks[*start..*next]
            .iter()
            .any(|block| files_block::is_label(block) || block.kind == BlockType::Checkbox);
        blocks[*start].heading_level() < blocks[*next].heading_level()
            && (is_part(&inner.id, &outer.id) && !has_work
                || blocks[*start].heading_level() == Some(1) && *start == 0)
    };
    let containers: HashSet<usize> = found
        .windows(2)
        .filter(|pair| is_container(pair))
        .map(|pair| pair[0].0)
        .collect();
    found.retain(|(start, _)| !containers.contains(start));
    found
}

/// Whether `id` extends `whole`, as `1a` and `1.2` extend `1`.
fn is_part(id: &str, whole: &str) -> bool {
    id.strip_prefix(whole)
        .is_some_and(|rest| !starts_with_digit(rest))
}

/// Makes a heading of each `**Task 2**` in bold or underlined that follows a task's heading, unless
/// some heading has that id, or the line is a part of the task before it.
fn promote_between(text: &str, blocks: &mut [Block]) {
    let headed = numbered(blocks);
    let mut ids: HashSet<_> = headed.iter().map(|(_, task)| task.id.clone()).collect();
    let mut headed = headed.into_iter().peekable();
    let mut previous: Option<(usize, String)> = None;
    for index in 0..blocks.len() {
        if let Some((_, task)) = headed.next_if(|(start, _)| *start == index) {
            previous = blocks[index].heading_level().map(|level| (level, task.id));
        } else if let Some((level, before)) = &previous
            && let line = blocks[index].content.lines().next().unwrap_or_default()
            && (implied_headings::is_bold(&blocks[index])
                || implied_headings::underlined_level(text, blocks, index).is_some())
            && let Some(task) = heading::read(line).filter(|task| task.is_punctuated)
            && !is_part(&task.id, before)
            && !ids.iter().any(|id| is_part(id, &task.id))
        {
            implied_headings::promote(&mut blocks[index], *level);
            ids.insert(task.id);
        }
    }
}

/// The headings without a number that follow a task at its level, and either say "Final Task" or the
/// like, or have a Files block and steps as a task has.
fn unnumbered(blocks: &[Block], numbered: &[(usize, TaskHeading)]) -> Vec<(usize, TaskHeading)> {
    let mut found = Vec::new();
    // `Iteration 2` between `Task 1` and `Task 3` is a task, if it has a task's checkboxes.
    let fills_a_gap = |heading: &TaskHeading, section: &[Block]| {
        NumberedAs::of(&heading.word) == NumberedAs::Stage
            && section.iter().any(|it| it.kind == BlockType::Checkbox)
            && !numbered
                .iter()
                .any(|(_, task)| is_part(&task.id, &heading.id))
    };
    let ends = numbered
        .iter()
        .skip(1)
        .map(|(start, _)| *start)
        .chain([blocks.len()]);
    for ((start, _), end) in numbered.iter().zip(ends) {
        let level = blocks[*start].heading_level();
        let mut index = *start;
        let is_inside =
            |block: &Block| block.heading_level().is_none() || block.heading_level() > level;
        for section in blocks[*start..end].chunk_by(|_, next| is_inside(next)) {
            let title = section[0].content;
            let has_work = || {
                section[0].heading_level() == level
                    && section.get(1).is_some_and(files_block::is_label)
                    && !section[0].words().starts_with_any("step")
                    && SectionTopic::of(title) == SectionTopic::Unknown
            };
            let is_last_task = index > *start && heading::is_unnumbered(title, "task");
            let is_at_level = index > *start && section[0].heading_level() == level;
            if is_last_task || index > *start && has_work() {
                found.push((
                    index,
                    TaskHeading::unnumbered(title, heading::id_from_words(title)),
                ));
            } else if let Some(task) =
                numbering::read(title).filter(|it| is_at_level && fills_a_gap(it, section))
            {
                found.push((index, task));
            }
            index += section.len();
        }
    }
    found
}
