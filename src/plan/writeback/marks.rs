//! Progress in the plans that are Markdown: their own checkboxes and `Status:` lines.

use std::collections::HashMap;

use super::splice::Splices;
use super::{Latest, Progress};
use crate::error::Result;
use crate::id::TaskId;
use crate::plan::progress::{self, Form, Place};
use crate::plan::{Mark, Source};

pub(super) fn update(path: &str, text: &str, entries: &Latest) -> Result<String> {
    let source = Source::new(path, text);
    let (tasks, mut places) = progress::places(&source)?;
    let marks: HashMap<_, _> = tasks.iter().map(|task| (&task.id, task.mark)).collect();
    places.sort_by_key(|place| place.span.start);
    let mut offsets = offsets(text).enumerate();
    let mut splices = Splices::default();
    for place in &places {
        let old = &source.text[place.span.clone()];
        if let Some(new) = mark(place, old, entries, &marks)
            && let Some((_, start)) = offsets.find(|(at, _)| *at == place.span.start)
        {
            splices.replace(start..start + old.len(), new);
        }
    }
    Ok(splices.apply(text))
}

/// For each byte of the text as [`Source`] has it, where that byte is in the file.
fn offsets(text: &str) -> impl Iterator<Item = usize> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    (start..text.len()).filter(|&at| !text.as_bytes()[at..].starts_with(b"\r\n"))
}

/// What the place should say, if that is not what it says.
fn mark(place: &Place, old: &str, entries: &Latest, marks: &HashMap<&TaskId, Mark>) -> Option<String> {
    let entry = place.tasks.iter().find_map(|task| entries.get(task))?;
    if place.form == Form::Tick {
        // A box that holds others is not kept open by those that the plan makes optional.
        let is_done = place.tasks.iter().all(|task| match entries.get(task) {
            Some(entry) => entry.status.is_done(),
            None => !marks[task].is_open(),
        });
        return (is_done != progress::is_tick(old)).then(|| if is_done { "x" } else { " " }.to_owned());
    }
    let word = match entry.status {
        Progress::Done | Progress::DoneWithConcerns if marks[&entry.task] == Mark::Done => return None,
        Progress::Done | Progress::DoneWithConcerns => "Done",
        Progress::Blocked => "Blocked",
        Progress::Skipped => "Skipped",
        Progress::Reverted => "Pending",
    };
    Some(match (old.contains(char::is_uppercase), old.contains(char::is_lowercase)) {
        (true, true) => word.to_owned(),
        (false, true) => word.to_lowercase(),
        (_, false) => word.to_uppercase(),
    })
}
