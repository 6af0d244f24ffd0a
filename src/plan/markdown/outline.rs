//! Finds which blocks of a document are its preamble, its phases and its tasks.

use std::collections::HashSet;
use std::ops::Range;

use crate::plan::blocks::{Block, Shape};
use crate::plan::files;
use crate::plan::heading::{self, Heading};
use crate::plan::wording::Wording;

/// Every range is of blocks.
#[derive(Default)]
pub struct Outline {
    pub preamble: Range<usize>,
    /// Each phase's heading and introduction.
    pub phases: Vec<Range<usize>>,
    pub tasks: Vec<Section>,
    /// The sections between and after the tasks that belong to none.
    pub others: Vec<Range<usize>>,
}

pub struct Section {
    pub heading: Heading,
    pub blocks: Range<usize>,
    pub phase: Option<usize>,
}

type Reader = fn(&str) -> Option<Heading>;

impl Outline {
    pub fn of(blocks: &[Block], read: Reader) -> Option<Self> {
        Self::around(blocks, task_headings(blocks, |_| true, read))
    }

    pub fn at_level(blocks: &[Block], wanted: usize, read: Reader) -> Option<Self> {
        Self::around(blocks, task_headings(blocks, |level| level == wanted, read))
    }

    /// The items of a numbered list that stands alone under the heading "Tasks".
    pub fn of_list(text: &str, blocks: &[Block]) -> Option<Self> {
        let first =
            1 + blocks.iter().position(|block| level(block).is_some() && Wording::of(block.content).is("tasks"))?;
        let margin = blocks.get(first).filter(|block| block.shape == Shape::Numbered)?.indent;
        let is_item = |block: &Block| block.shape == Shape::Numbered && block.indent <= margin;
        let length = blocks[first..].iter().take_while(|block| is_item(block) || block.indent > margin).count();
        let mut outline = Self { preamble: 0..first - 1, ..Self::default() };
        let mut start = first;
        for item in blocks[first..first + length].chunk_by(|_, next| !is_item(next)) {
            // Markdown numbers a list by itself, so every item may say `1.`.
            let mut heading = heading::read_numbered(text[item[0].span.clone()].lines().next()?)?;
            heading.id = (outline.tasks.len() + 1).to_string();
            outline.tasks.push(Section { heading, blocks: start..start + item.len(), phase: None });
            start += item.len();
        }
        outline.others.extend((start < blocks.len()).then_some(start..blocks.len()));
        Some(outline)
    }

    fn around(blocks: &[Block], headings: Vec<(usize, Heading)>) -> Option<Self> {
        let mut outline = Self::default();
        let starts: Vec<usize> = headings.iter().map(|(start, _)| *start).chain([blocks.len()]).collect();
        let mut gap_start = 0;
        let mut phase = None::<usize>;
        for (at, (start, heading)) in headings.into_iter().enumerate() {
            let gap = gap_start..start;
            let opened = phase_start(blocks, gap.clone(), level(&blocks[start])?);
            let before = gap.start..opened.unwrap_or(start);
            // A task as high as its phase's heading stays in the phase only if the tasks before it were as high.
            let rises = at > 0 && level(&blocks[start]) < level(&blocks[starts[at - 1]]);
            let passed = &blocks[gap.start..start + usize::from(rises)];
            let left_phase = |phase: usize| {
                passed.iter().filter_map(level).any(|found| Some(found) <= level(&blocks[outline.phases[phase].start]))
            };
            if let Some(opened) = opened {
                phase = Some(outline.phases.len());
                outline.phases.push(opened..start);
            } else if phase.is_some_and(left_phase) {
                phase = None;
            }
            if at == 0 {
                outline.preamble = before;
            } else if !before.is_empty() {
                outline.others.push(before);
            }
            gap_start = task_end(blocks, start..starts[at + 1]);
            outline.tasks.push(Section { heading, blocks: start..gap_start, phase });
        }
        outline.others.extend((gap_start < blocks.len()).then_some(gap_start..blocks.len()));
        (!outline.tasks.is_empty()).then_some(outline)
    }
}

fn level(block: &Block) -> Option<usize> {
    if let Shape::Heading { level } = block.shape { Some(level) } else { None }
}

pub fn is_phase_title(title: &str) -> bool {
    let title = Wording::of(title);
    title.opens_with("phase chunk part stage milestone wave pr sprint group batch track layer task")
        && !title.opens_with("task-list task-breakdown task-overview task-flow task-dependency")
        || title.has("阶段 階段 フェーズ 단계 этап фаза")
}

fn task_headings(blocks: &[Block], is_wanted: impl Fn(usize) -> bool, read: Reader) -> Vec<(usize, Heading)> {
    let headings = blocks.iter().enumerate().filter(|(_, block)| level(block).is_some_and(&is_wanted));
    let mut found: Vec<(usize, Heading)> =
        headings.filter_map(|(at, block)| Some((at, read(block.content)?))).collect();
    let punctuated: HashSet<String> =
        found.iter().filter(|(_, task)| task.is_punctuated).map(|(_, task)| task.id.clone()).collect();
    found.retain(|(_, task)| task.is_punctuated || !punctuated.contains(&task.id));
    // A heading with no work of its own above deeper tasks is their phase, or the document's title.
    let is_container = |pair: &[(usize, Heading)]| {
        let (start, outer) = &pair[0];
        let (next, inner) = &pair[1];
        let is_part =
            inner.id.strip_prefix(&outer.id).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
        let has_work =
            blocks[*start..*next].iter().any(|block| files::is_label(block) || block.shape == Shape::Checkbox);
        level(&blocks[*start]) < level(&blocks[*next])
            && (is_part && !has_work || level(&blocks[*start]) == Some(1) && *start == 0)
    };
    let containers: HashSet<usize> = found.windows(2).filter(|pair| is_container(pair)).map(|pair| pair[0].0).collect();
    found.retain(|(start, _)| !containers.contains(start));
    found
}

/// A task ends at the next heading of its level or higher, unless that is plainly one of its own parts.
fn task_end(blocks: &[Block], room: Range<usize>) -> usize {
    let own = level(&blocks[room.start]);
    let ends_task = |&at: &usize| {
        let block = &blocks[at];
        let is_own_part = || {
            let is_step = Wording::of(block.content).opens_with("step");
            level(block) == own && (is_step || files::is_label(block) && at <= room.start + 2)
        };
        level(block).is_some() && level(block) <= own && !is_own_part()
    };
    (room.start + 1..room.end).find(ends_task).unwrap_or(room.end)
}

/// The heading in `gap` that opens a phase for the task after it.
fn phase_start(blocks: &[Block], gap: Range<usize>, task_level: usize) -> Option<usize> {
    let is_first = gap.start == 0;
    let mut headings = gap.rev().filter_map(|at| Some((at, level(&blocks[at])?)));
    let mut ceiling = task_level + 1;
    let mut container = None;
    let titled = headings.find(|&(at, level)| {
        let is_in_reach = level < ceiling && (at > 0 || level > 1);
        if is_in_reach && level < task_level {
            ceiling = level;
            container = container.or(Some(at));
        }
        is_in_reach && is_phase_title(blocks[at].content)
    });
    // Before the first task, any other heading is a part of the preamble, which binds every task.
    titled.map(|(at, _)| at).or(container.filter(|_| !is_first))
}
