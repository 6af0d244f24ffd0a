//! Finds where a Markdown plan of any format shows progress: its checkboxes, `Status:` lines and
//! marks in headings.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::Result;
use crate::id::{Digest, TaskId};
use crate::plan::blocks::{self, Block, BlockType};
use crate::plan::formats::{self, Draft, checklist, cursor};
use crate::plan::markdown::{heading, status};
use crate::plan::wording::up_to;
use crate::plan::{Format, Mark, Source, Task};

/// Where the plan has a checkbox or a status that says whether all of `tasks` are done.
pub struct MarkLocation {
    pub tasks: Vec<TaskId>,
    /// The bytes of the source's text that hold the mark. They lie within one line.
    pub span: Range<usize>,
    pub style: MarkStyle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MarkStyle {
    /// The text between a checkbox's brackets.
    Tick,
    /// A word such as `PENDING`, or `done(<commit>)`.
    Word,
    /// The text between the brackets of a checkbox within a task that has no other mark.
    Step,
    /// The `status` of one of Cursor's todos, which has its own words.
    Todo,
}

/// The plan's tasks, and the locations of their marks. A task that has no mark has no location.
/// The tasks that are `known` keep their ids, wherever this version of the plan has them.
pub fn find(
    source: &Source,
    known: &[(&TaskId, &Digest)],
) -> Result<(Vec<Task>, Vec<MarkLocation>)> {
    let Draft {
        mut plan, spans, ..
    } = formats::read(source)?.unwrap_or_default();
    let todos = cursor::todos(source).unwrap_or_default();
    let mut locations = Vec::new();
    for (index, (task, span)) in plan.tasks.iter().zip(spans).enumerate() {
        let shifted = |(within, style): (Range<usize>, _)| {
            (span.start + within.start..span.start + within.end, style)
        };
        let marks: Vec<_> = match plan.format {
            Format::Gsd => Vec::new(),
            Format::Cursor => {
                Vec::from_iter(todos[index].status.clone().map(|it| (it, MarkStyle::Todo)))
            }
            Format::Markdown | Format::Outline => marks_in(task).into_iter().map(shifted).collect(),
            _ => {
                let line = &source.text[span.clone()];
                let tick = blocks::parse(line)
                    .first()
                    .and_then(|it| it.tick_span(line));
                Vec::from_iter(tick.map(|it| shifted((it, MarkStyle::Tick))))
            }
        };
        locations.extend(marks.into_iter().map(|(span, style)| MarkLocation {
            tasks: vec![task.id.clone()],
            span,
            style,
        }));
    }
    if matches!(
        plan.format,
        Format::Saved | Format::SpecKit | Format::Kiro | Format::Openspec | Format::Checklist
    ) {
        let groups = checklist::grouping_checkboxes(source, &plan.tasks).into_iter();
        locations.extend(groups.map(|(span, tasks)| MarkLocation {
            tasks,
            span,
            style: MarkStyle::Tick,
        }));
    }
    let written: Vec<_> = plan.tasks.iter().map(|task| task.id.clone()).collect();
    if plan.keep_ids(known) {
        let kept: HashMap<_, _> = written.iter().zip(&plan.tasks).collect();
        for id in locations.iter_mut().flat_map(|it| &mut it.tasks) {
            *id = kept[id].id.clone();
        }
    }
    Ok((plan.tasks, locations))
}

/// The marks of a task whose text is as the plan has it, as bytes of that text.
fn marks_in(task: &Task) -> Vec<(Range<usize>, MarkStyle)> {
    let text = &task.text;
    let blocks = blocks::parse(text);
    if let Some(mark) = stated_mark(task, &blocks) {
        return vec![mark];
    }
    // Plans with Files blocks have steps that nobody ticks, and those are left as they are.
    let keeps_progress_by_ticks = task.files.is_empty() || task.mark == Mark::Done;
    let own_box = blocks
        .first()
        .filter(|first| first.kind == BlockType::Checkbox);
    let steps =
        status::checkboxes(&blocks).filter(|_| keeps_progress_by_ticks || own_box.is_some());
    let ticks = own_box
        .into_iter()
        .chain(steps)
        .filter_map(|block| block.tick_span(text));
    ticks.map(|span| (span, MarkStyle::Step)).collect()
}

/// Where the value of a task's `Status:` line is, or else a mark in its heading.
fn stated_mark(task: &Task, blocks: &[Block]) -> Option<(Range<usize>, MarkStyle)> {
    let text = &task.text;
    let span = |part: &str| blocks::span(text, part);
    if let Some(field) = status::field(text, blocks) {
        // The task's hash leaves out only the line of the label. A value that wrapped onto the next
        // line or stands in a table is hashed, so it must not be changed.
        let value = field
            .value_of(status::LABELS)
            .filter(|_| !field.is_table_field())?;
        let is_beside_label = text[..span(value).start]
            .rsplit('\n')
            .next()?
            .contains([':', '：']);
        return is_beside_label
            .then_some((span(status_word(value.lines().next()?)), MarkStyle::Word));
    }
    let title = blocks
        .first()
        .filter(|first| first.heading_level().is_some())?
        .content;
    heading::take_marks(title).1.status?;
    let inside = title.match_indices(['[', '(']).find_map(|(open, _)| {
        let bracketed = title[open..].split_inclusive([']', ')']).next()?;
        // The reader removes real marks from the title, so brackets that are still in the title are
        // not a mark.
        heading::take_marks(bracketed)
            .1
            .status
            .filter(|_| !task.title.contains(bracketed))?;
        bracketed.get(1..bracketed.len() - 1)
    })?;
    let style = if inside.len() == 1 {
        MarkStyle::Tick
    } else {
        MarkStyle::Word
    };
    Some((span(inside), style))
}

/// The status itself, without the emphasis around it or a remark after it.
fn status_word(value: &str) -> &str {
    let value = value.trim_start_matches(['*', '`', '_', '[', ' ']);
    up_to(
        value,
        &[" —", " - ", " (", " |", ",", ";", "*", "`", "]", "<!--"],
    )
    .trim_end_matches(['_', '.', ' '])
}
