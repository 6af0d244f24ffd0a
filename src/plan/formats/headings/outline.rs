//! Finds which blocks of a document are its preamble, its phases and its tasks.

use std::collections::HashSet;
use std::ops::Range;

use crate::plan::blocks::{Block, BlockType};
use crate::plan::extract::files_block;
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::wording::ProseWords;
use crate::text::starts_with_digit;

/// The parts of a document, each as a range of its blocks.
#[derive(Default)]
pub struct HeadingOutline {
    pub preamble: Range<usize>,
    /// Each phase's heading and introduction.
    pub phases: Vec<Range<usize>>,
    pub tasks: Vec<TaskSection>,
    /// The sections between and after the tasks that belong to none. Some may be empty.
    pub other_sections: Vec<Range<usize>>,
}

pub struct TaskSection {
    pub heading: TaskHeading,
    pub blocks: Range<usize>,
    /// The index of the task's phase among the outline's phases.
    pub phase: Option<usize>,
}

impl HeadingOutline {
    /// The outline whose tasks are the items of a numbered list right under the heading "Tasks".
    pub fn of_list(text: &str, blocks: &[Block]) -> Option<Self> {
        let first = 1 + blocks
            .iter()
            .position(|block| block.heading_level().is_some() && block.words().is_any("tasks"))?;
        let margin = blocks
            .get(first)
            .filter(|block| block.kind == BlockType::Numbered)?
            .indent;
        let is_item = |block: &Block| block.kind == BlockType::Numbered && block.indent <= margin;
        let length = blocks[first..]
            .iter()
            .take_while(|block| is_item(block) || block.indent > margin)
            .count();
        let mut outline = Self {
            preamble: 0..first - 1,
            ..Self::default()
        };
        let mut start = first;
        for item in blocks[first..first + length].chunk_by(|_, next| !is_item(next)) {
            // Markdown numbers a list by itself, so every item may say `1.`.
            let mut heading = heading::read_numbered(text[item[0].span.clone()].lines().next()?)?;
            heading.id = (outline.tasks.len() + 1).to_string();
            outline.tasks.push(TaskSection {
                heading,
                blocks: start..start + item.len(),
                phase: None,
            });
            start += item.len();
        }
        outline.other_sections.push(start..blocks.len());
        Some(outline)
    }

    /// Divides the document around its [`task_headings`]. Gives `None` if there are none.
    pub fn of_headings(blocks: &[Block], headings: Vec<(usize, TaskHeading)>) -> Option<Self> {
        let mut outline = Self::default();
        let starts: Vec<usize> = headings
            .iter()
            .map(|(start, _)| *start)
            .chain([blocks.len()])
            .collect();
        let mut gap_start = 0;
        let mut phase = None::<usize>;
        for (index, (start, heading)) in headings.into_iter().enumerate() {
            let gap = gap_start..start;
            let new_phase = phase_start(blocks, gap.clone(), blocks[start].heading_level()?);
            let before = gap.start..new_phase.unwrap_or(start);
            // A heading at the level of a phase's own heading, or above it, ends that phase. A
            // task's heading counts for this only if it is higher than that of the task
            // before, since some plans put phases and tasks at one level.
            let is_higher_than_previous = index > 0
                && blocks[start].heading_level() < blocks[starts[index - 1]].heading_level();
            let passed = &blocks[gap.start..start + usize::from(is_higher_than_previous)];
            let has_left_phase = |phase: usize| {
                passed
                    .iter()
                    .filter_map(Block::heading_level)
                    .any(|found| Some(found) <= blocks[outline.phases[phase].start].heading_level())
            };
            if let Some(new_phase) = new_phase {
                phase = Some(outline.phases.len());
                outline.phases.push(new_phase..start);
            } else if phase.is_some_and(has_left_phase) {
                phase = None;
            }
            if index == 0 {
                outline.preamble = before;
            } else {
                outline.other_sections.push(before);
            }
            gap_start = task_end(blocks, start..starts[index + 1]);
            outline.tasks.push(TaskSection {
                heading,
                blocks: start..gap_start,
                phase,
            });
        }
        outline.other_sections.push(gap_start..blocks.len());
        (!outline.tasks.is_empty()).then_some(outline)
    }
}

pub fn is_phase_title(title: &str) -> bool {
    let title = ProseWords::of(title);
    title.starts_with_any(
        "phase chunk part stage milestone wave pr sprint group batch track layer task",
    ) && !title.starts_with_any("task-list task-breakdown task-overview task-flow task-dependency")
        || title.contains_any("阶段 階段 フェーズ 단계 этап фаза")
}

/// The headings that start tasks, each with the index of its block. `read` tells whether a heading
/// has the form of a task.
pub fn task_headings(
    blocks: &[Block],
    is_wanted_level: impl Fn(usize) -> bool,
    read: fn(&str) -> Option<TaskHeading>,
) -> Vec<(usize, TaskHeading)> {
    let headings = blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| block.heading_level().is_some_and(&is_wanted_level));
    let mut found: Vec<(usize, TaskHeading)> = headings
        .filter_map(|(index, block)| Some((index, read(block.content)?)))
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
        let is_part = inner
            .id
            .strip_prefix(&outer.id)
            .is_some_and(|rest| !starts_with_digit(rest));
        let has_work = blocks[*start..*next]
            .iter()
            .any(|block| files_block::is_label(block) || block.kind == BlockType::Checkbox);
        blocks[*start].heading_level() < blocks[*next].heading_level()
            && (is_part && !has_work || blocks[*start].heading_level() == Some(1) && *start == 0)
    };
    let containers: HashSet<usize> = found
        .windows(2)
        .filter(|pair| is_container(pair))
        .map(|pair| pair[0].0)
        .collect();
    found.retain(|(start, _)| !containers.contains(start));
    found
}

/// The index of the block that ends the task whose heading is the first block of `limit`. That is
/// the next heading of the same level or higher, unless that heading is plainly a step or the Files
/// block of the task.
fn task_end(blocks: &[Block], limit: Range<usize>) -> usize {
    let task_level = blocks[limit.start].heading_level();
    let ends_task = |&index: &usize| {
        let block = &blocks[index];
        let is_own_part = || {
            let is_step = block.words().starts_with_any("step");
            block.heading_level() == task_level
                && (is_step || files_block::is_label(block) && index <= limit.start + 2)
        };
        block.heading_level().is_some() && block.heading_level() <= task_level && !is_own_part()
    };
    (limit.start + 1..limit.end)
        .find(ends_task)
        .unwrap_or(limit.end)
}

/// The index of the heading that starts a new phase, if `gap`, the blocks between two tasks, has
/// one.
fn phase_start(blocks: &[Block], gap: Range<usize>, task_level: usize) -> Option<usize> {
    let is_first = gap.start == 0;
    let mut headings = gap
        .rev()
        .filter_map(|index| Some((index, blocks[index].heading_level()?)));
    let mut ceiling = task_level + 1;
    let mut container = None;
    let titled = headings.find(|&(index, level)| {
        let is_in_reach = level < ceiling && (index > 0 || level > 1);
        if is_in_reach && level < task_level {
            ceiling = level;
            container = container.or(Some(index));
        }
        is_in_reach && is_phase_title(blocks[index].content)
    });
    // Between tasks, any higher heading starts a phase. Before the first task only a heading such
    // as `Phase 1` does: any other belongs to the preamble, which applies to every task.
    titled
        .map(|(index, _)| index)
        .or(container.filter(|_| !is_first))
}
