//! Finds which blocks of a document are its preamble, its phases and its tasks.

use std::ops::Range;

use crate::plan::blocks::Block;
use crate::plan::extract::files_block;
use crate::plan::formats::section_tree::is_about_its_number;
use crate::plan::markdown::heading::TaskHeading;
use crate::plan::markdown::numbering::{self, NumberedAs};
use crate::plan::wording::ProseWords;

/// The parts of a document, each as a range of its blocks.
#[derive(Default)]
pub struct HeadingOutline {
    pub preamble: Range<usize>,
    /// Each phase's heading and introduction.
    pub phases: Vec<Range<usize>>,
    pub tasks: Vec<TaskSection>,
    /// The tasks were found by the document's structure, and not by the word "Task".
    pub is_free_form: bool,
}

pub struct TaskSection {
    pub heading: TaskHeading,
    pub blocks: Range<usize>,
    /// The index of the task's phase among the outline's phases.
    pub phase: Option<usize>,
}

impl HeadingOutline {
    pub fn task_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        self.tasks.iter().map(|task| task.blocks.clone())
    }

    /// The last task that starts at the block or before it.
    pub fn task_at(&self, block: usize) -> Option<&TaskSection> {
        self.tasks[..self.tasks.partition_point(|it| it.blocks.start <= block)].last()
    }

    pub fn has_block(&self, block: usize) -> bool {
        self.task_at(block)
            .is_some_and(|task| task.blocks.contains(&block))
    }

    /// Divides the document around the `headings` of its tasks, each with the index of its block.
    /// Gives `None` if there are none.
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
            let new_phase = phase_start(
                blocks,
                gap.clone(),
                blocks[start].heading_level()?,
                &heading.word,
            );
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
            }
            gap_start = task_end(blocks, start..starts[index + 1]);
            outline.tasks.push(TaskSection {
                heading,
                blocks: start..gap_start,
                phase,
            });
        }
        (!outline.tasks.is_empty()).then_some(outline)
    }
}

pub fn is_phase_title(title: &str) -> bool {
    let numbered = numbering::read(title).map(|it| NumberedAs::of(&it.word));
    let title = ProseWords::of(title);
    title.starts_with_any(
        "phase chunk part stage milestone wave pr sprint group batch track layer task",
    ) && !title.starts_with_any("task-list task-breakdown task-overview task-flow task-dependency")
        || matches!(numbered, Some(NumberedAs::Stage | NumberedAs::Priority))
        || title.contains_any("阶段 階段 フェーズ 단계 этап фаза")
}

/// The index of the block that ends the task whose heading is the first block of `limit`. That is
/// the next heading of the same level or higher, unless that heading is plainly a step or the Files
/// block of the task.
fn task_end(blocks: &[Block], limit: Range<usize>) -> usize {
    let task_level = blocks[limit.start].heading_level();
    let ends_task = |&index: &usize| {
        let block = &blocks[index];
        let is_own_part = || {
            let is_step = |block: &Block| block.words().starts_with_any("step");
            let is_step = is_step(block) && !is_step(&blocks[limit.start]);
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
/// one. `task_word` is what the task after the gap is called.
fn phase_start(
    blocks: &[Block],
    gap: Range<usize>,
    task_level: usize,
    task_word: &str,
) -> Option<usize> {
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
        let title = blocks[index].content;
        let closes_a_phase = !is_first && level == task_level && is_about_its_number(title);
        // Where the phases are the tasks, one that is none does not introduce the next.
        let is_left_out = level == task_level
            && task_word != "task"
            && numbering::read(title).is_some_and(|it| it.word == task_word);
        is_in_reach && is_phase_title(title) && !closes_a_phase && !is_left_out
    });
    // Between tasks, any higher heading starts a phase. Before the first task only a heading such
    // as `Phase 1` does: any other belongs to the preamble, which applies to every task.
    titled
        .map(|(index, _)| index)
        .or(container.filter(|_| !is_first))
}
