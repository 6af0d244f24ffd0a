//! What the built-in CLIs' event streams have in common: the facts gathered from one, and ways to pick them out.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde_json::Value;

use super::meter::Meter;
use super::{Failure, Usage};

const MAX_DENIALS: usize = 20;
const MAX_OPEN_CALLS: usize = 100;
const MAX_EVIDENCE_BYTES: usize = 600;
const MAX_EVIDENCE_LINES: usize = 6;

/// What a CLI has said so far.
#[derive(Default)]
pub(super) struct StreamState {
    /// The model's latest message.
    pub message: String,
    /// How its turn ended, once it has.
    pub end: Option<Result<(), Failure>>,
    /// The error that it last met and has not got past.
    pub trouble: Option<Failure>,
    /// The error whose retries are not worth waiting for. What it says as it is ended does not replace this.
    pub hopeless: Option<Failure>,
    pub resets_at: Option<Timestamp>,
    /// The totals that it gives at the end.
    pub usage: Usage,
    pub meter: Meter,
    pub denials: Vec<String>,
    /// The id and description of each tool call that has no result yet.
    calls: VecDeque<(String, String)>,
}

impl StreamState {
    pub fn retrying(&mut self, trouble: Failure, is_hopeless: bool) {
        if is_hopeless {
            self.hopeless.get_or_insert_with(|| trouble.clone());
        }
        self.trouble = Some(trouble);
    }

    pub fn deny(&mut self, what: &str) {
        let denial = excerpt(what.lines().next().unwrap_or_default());
        if self.denials.len() < MAX_DENIALS && !self.denials.contains(&denial) {
            self.denials.push(denial);
        }
    }

    pub fn start_call(&mut self, id: &str, description: &str) {
        self.calls.truncate(MAX_OPEN_CALLS);
        self.calls.push_front((id.to_owned(), description.to_owned()));
    }

    /// Gives the call's description.
    pub fn end_call(&mut self, id: &str) -> Option<String> {
        let index = self.calls.iter().position(|(open, _)| open == id)?;
        self.calls.remove(index).map(|(_, description)| description)
    }
}

/// The text at a JSON pointer, or nothing.
pub(super) fn text_at<'a>(event: &'a Value, pointer: &str) -> &'a str {
    event.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The count at a JSON pointer, or zero.
pub(super) fn count_at(event: &Value, pointer: &str) -> u64 {
    event.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
pub(super) fn list_at<'a>(event: &'a Value, pointer: &str) -> &'a [Value] {
    event.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// A tool call in a line: "Bash: npm install".
pub(super) fn tool_call(name: &str, input: &Value) -> String {
    let keys = ["command", "file_path", "pattern", "path", "dir_path", "url", "query"];
    match keys.iter().find_map(|key| input[key].as_str()) {
        Some(subject) => format!("{name}: {}", excerpt(subject)),
        None => name.to_owned(),
    }
}

/// As much of the start of `text` as a message can carry.
pub(super) fn excerpt(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().find(|&(at, _)| at >= MAX_EVIDENCE_BYTES) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}

/// The end of what a program printed on stderr, without colours or stack frames.
pub(super) fn last_lines(stderr: &str) -> String {
    let plain = anstream::adapter::strip_str(stderr).to_string();
    let lines: Vec<&str> =
        plain.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("    at ")).collect();
    let last = &lines[lines.len().saturating_sub(MAX_EVIDENCE_LINES)..];
    last.iter().map(|line| excerpt(line)).collect::<Vec<_>>().join("\n")
}
