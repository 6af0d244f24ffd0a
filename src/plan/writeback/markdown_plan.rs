//! Writes progress into a plan that is Markdown, in the checkboxes and statuses that it already
//! has.

use std::collections::HashMap;

use super::mark_locations::{self, MarkLocation, MarkStyle};
use super::record::{LatestRecords, RecordedStatus};
use super::splice::Splices;
use crate::error::Result;
use crate::id::TaskId;
use crate::plan::{Mark, Source, blocks};

/// `text` is the file as it was saved, and `source` is made from it.
pub fn update(source: &Source, text: &str, records: &LatestRecords) -> Result<String> {
    let mut known: Vec<_> = records.values().map(|it| (&it.task, &it.hash)).collect();
    known.sort();
    let (tasks, mut locations) = mark_locations::find(source, &known)?;
    let marks: HashMap<_, _> = tasks.iter().map(|task| (&task.id, task.mark)).collect();
    locations.sort_by_key(|location| location.span.start);
    let mut offsets = file_offsets(text).enumerate();
    let mut splices = Splices::default();
    for location in &locations {
        let old = &source.text[location.span.clone()];
        if let Some(new) = new_mark(location, old, records, &marks)
            && let Some((_, start)) = offsets.find(|(offset, _)| *offset == location.span.start)
        {
            splices.replace(start..start + old.len(), new);
        }
    }
    Ok(splices.apply(text))
}

/// For each byte of a [`Source`]'s text, the offset of that byte in the file, which may also have a
/// byte order mark and CRLF line ends.
fn file_offsets(text: &str) -> impl Iterator<Item = usize> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    (start..text.len()).filter(|&offset| !text.as_bytes()[offset..].starts_with(b"\r\n"))
}

/// The text to write at `location`, or `None` to leave it alone. A word takes the letter case of
/// the `old` one. `marks` are the statuses that the plan gives its tasks now.
fn new_mark(
    location: &MarkLocation,
    old: &str,
    records: &LatestRecords,
    marks: &HashMap<&TaskId, Mark>,
) -> Option<String> {
    let record = location.tasks.iter().find_map(|task| records.get(task))?;
    if location.style == MarkStyle::Step {
        // The steps of a task that is not done are the user's to tick, unless they say that it is.
        let is_done = record.status.is_done();
        let is_wrong =
            is_done != blocks::is_tick(old) && (is_done || marks[&record.task] == Mark::Done);
        return is_wrong.then(|| if is_done { "x" } else { " " }.to_owned());
    }
    if location.style == MarkStyle::Tick {
        // An optional subtask, which the plan marks as skipped, does not keep the box of its parent
        // unticked.
        let is_done = location.tasks.iter().all(|task| match records.get(task) {
            Some(record) => record.status.is_done(),
            None => !marks[task].is_open(),
        });
        return (is_done != blocks::is_tick(old))
            .then(|| if is_done { "x" } else { " " }.to_owned());
    }
    let word = match record.status {
        status if status.is_done() && marks[&record.task] == Mark::Done => {
            return None;
        }
        status if location.style == MarkStyle::Todo => match status {
            RecordedStatus::Done | RecordedStatus::DoneWithConcerns => "completed",
            RecordedStatus::Skipped => "cancelled",
            RecordedStatus::Blocked | RecordedStatus::Reverted => "pending",
        },
        RecordedStatus::Done | RecordedStatus::DoneWithConcerns => "Done",
        RecordedStatus::Blocked => "Blocked",
        RecordedStatus::Skipped => "Skipped",
        RecordedStatus::Reverted => "Pending",
    };
    Some(if !old.contains(char::is_lowercase) {
        word.to_uppercase()
    } else if old.contains(char::is_uppercase) {
        word.to_owned()
    } else {
        word.to_lowercase()
    })
}
