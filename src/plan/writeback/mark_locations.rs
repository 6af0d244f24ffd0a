//! Finds where a Markdown plan of any format shows progress: its checkboxes, `Status:` lines and
//! marks in headings.

use std::ops::Range;

use crate::error::Result;
use crate::id::TaskId;
use crate::plan::formats::{self, Draft, checklist};
use crate::plan::markdown::{fields, heading};
use crate::plan::wording::up_to;
use crate::plan::{Format, Source, Task, blocks};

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
}

/// The plan's tasks, and the locations of their marks. A task that has no mark has no location.
pub fn find(source: &Source) -> Result<(Vec<Task>, Vec<MarkLocation>)> {
    let Draft { plan, spans } = formats::read(source)?.unwrap_or_default();
    let of_tasks = plan.tasks.iter().zip(spans).filter_map(|(task, span)| {
        let (within, style) = match plan.format {
            Format::Markdown => mark_of_headed_task(task)?,
            _ => {
                let line = &source.text[span.clone()];
                (
                    checklist::tick_span(line, blocks::parse(line).first()?)?,
                    MarkStyle::Tick,
                )
            }
        };
        Some(MarkLocation {
            tasks: vec![task.id.clone()],
            span: span.start + within.start..span.start + within.end,
            style,
        })
    });
    let mut locations: Vec<_> = of_tasks.collect();
    if plan.format != Format::Markdown {
        let groups = checklist::grouping_checkboxes(source, &plan.tasks).into_iter();
        locations.extend(groups.map(|(span, tasks)| MarkLocation {
            tasks,
            span,
            style: MarkStyle::Tick,
        }));
    }
    Ok((plan.tasks, locations))
}

/// Where the value of a task's `Status:` line is, or else a mark in its heading, as bytes of the
/// task's own text.
fn mark_of_headed_task(task: &Task) -> Option<(Range<usize>, MarkStyle)> {
    let text = &task.text;
    let blocks = blocks::parse(text);
    let span = |part: &str| blocks::span(text, part);
    if let Some(value) = fields::status(&blocks) {
        // The task's hash leaves out only the line of the label. A value that wrapped onto the next
        // line is hashed, so it must not be changed.
        let is_beside_label = text[..span(value).start]
            .rsplit('\n')
            .next()?
            .contains([':', '：']);
        return is_beside_label
            .then_some((span(status_word(value.lines().next()?)), MarkStyle::Word));
    }
    let title = blocks.first()?.content;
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
