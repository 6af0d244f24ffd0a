//! Reads the text of a journal: which events are sound, where it is damaged, and whether a newer
//! version wrote it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::line::{self, Checksum};
use crate::id::{StepId, TaskId};
use crate::run::{Event, JournalEntry, Purpose};

/// The format that this build writes. It reads this one and every earlier one.
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub git_sdd_journal: u32,
}

/// An event with the number of its line, by which a missing line shows. 0.1.0 wrote no numbers.
#[derive(Serialize, Deserialize)]
pub(super) struct Numbered<E> {
    #[serde(flatten)]
    pub entry: E,
    pub line: Option<usize>,
}

#[derive(Default)]
pub(super) struct Scan {
    /// The sound events, also those after a damaged line.
    pub entries: Vec<JournalEntry>,
    /// The bytes that the whole lines take. What follows them is a write that a crash cut short.
    pub length: usize,
    /// The first line that is garbled, missing or out of place.
    pub damaged_line: Option<usize>,
    pub is_newer: bool,
}

impl Scan {
    pub fn of(text: &[u8]) -> Self {
        let mut scan = Self::default();
        let mut steps = StepOrder::default();
        let mut last_number = 0;
        for (line, position) in text.split_inclusive(|&byte| byte == b'\n').zip(1..) {
            let parsed = parse(line, position);
            scan.is_newer |= matches!(parsed, Line::Newer);
            if !line.ends_with(b"\n") {
                break;
            }
            scan.length += line.len();
            let is_sound = match parsed {
                Line::Header => true,
                Line::Newer | Line::Garbled => false,
                // A line that is repeated, or has moved down, would act on a later attempt.
                Line::Event(event) if event.line.is_some_and(|number| number <= last_number) => {
                    false
                }
                Line::Event(event) => {
                    let follows = steps.accept(&event.entry.event);
                    let is_in_place =
                        position > 1 && event.line.map_or(follows, |number| number == position);
                    last_number = event.line.unwrap_or(last_number);
                    scan.entries.push(event.entry);
                    is_in_place
                }
            };
            if !is_sound {
                scan.damaged_line.get_or_insert(position);
            }
        }
        scan
    }
}

pub(super) enum Line {
    Header,
    Event(Box<Numbered<JournalEntry>>),
    Newer,
    Garbled,
}

/// `position` counts from 1.
pub(super) fn parse(line: &[u8], position: usize) -> Line {
    if position == 1
        && let Ok(Header { git_sdd_journal }) = serde_json::from_slice(line)
    {
        return if git_sdd_journal > VERSION {
            Line::Newer
        } else {
            Line::Header
        };
    }
    match (
        serde_json::from_slice::<Box<Numbered<JournalEntry>>>(line),
        line::check(line),
    ) {
        (Ok(event), Checksum::Right) => Line::Event(event),
        (Ok(event), Checksum::Absent) if event.line.is_none() => Line::Event(event),
        // These are the bytes that were written, so it is this build that cannot read them.
        (Err(_), Checksum::Right) => Line::Newer,
        (Err(_), _) if names_something_new(line) => Line::Newer,
        _ => Line::Garbled,
    }
}

/// Whether the line has a kind of event, step or outcome that this build lacks. A known name with
/// one character changed is damage instead.
fn names_something_new(line: &[u8]) -> bool {
    let Ok(value) = serde_json::from_slice::<serde_json::Value>(line) else {
        return false;
    };
    let Err(error) = serde_json::from_value::<Event>(value) else {
        return false;
    };
    let error = error.to_string();
    let Some(names) = error.strip_prefix("unknown variant `") else {
        return false;
    };
    let mut names = names.split('`').step_by(2);
    let unknown = names.next().unwrap_or_default();
    let is_misspelt = |known: &str| {
        known.len() == unknown.len()
            && known
                .bytes()
                .zip(unknown.bytes())
                .filter(|(a, b)| a != b)
                .count()
                == 1
    };
    !names.any(is_misspelt)
}

/// The steps that are running. Among lines without numbers, a step that lacks its start or its end
/// is the only sign of a missing line.
#[derive(Default)]
struct StepOrder {
    last: u32,
    running: HashMap<StepId, Option<TaskId>>,
}

impl StepOrder {
    /// Records `event`, and says whether it could follow the events before it.
    fn accept(&mut self, event: &Event) -> bool {
        match event {
            Event::Started {
                step,
                task,
                purpose,
                ..
            } => {
                let is_next =
                    step.0.checked_sub(1) == Some(std::mem::replace(&mut self.last, step.0));
                let is_busy = matches!(purpose, Purpose::Implement { .. })
                    && self.running.values().any(|it| it == task);
                self.running.insert(*step, task.clone());
                is_next && !is_busy
            }
            Event::Finished { step, .. } => self.running.remove(step).is_some(),
            Event::Resumed => self.running.is_empty(),
            _ => true,
        }
    }
}
