//! The state that is gathered from a CLI's stream of JSON events, and helpers for picking values
//! out of an event.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde_json::Value;

use super::Meter;
use crate::agent::reply::{Failure, Usage, excerpt};
use crate::plan::wording::first_line;

const MAX_DENIALS: usize = 20;
const MAX_OPEN_CALLS: usize = 100;

/// What a CLI has reported so far in one call.
#[derive(Default)]
pub struct StreamState {
    /// The model's latest message.
    pub message: String,
    /// How the model's turn ended. It is `None` until the CLI has reported the end.
    pub end: Option<Result<(), Failure>>,
    /// The latest error, until the CLI recovers from it.
    pub last_error: Option<Failure>,
    /// The first error that the CLI is retrying in vain. The worker ends the CLI when this is set,
    /// and whatever the CLI reports about being ended does not replace it.
    pub fatal_error: Option<Failure>,
    /// When capacity returns, if the CLI gave a timestamp for that.
    pub resets_at: Option<Timestamp>,
    /// The totals that the CLI gives at the end of the call.
    pub usage: Usage,
    pub meter: Meter,
    pub denials: Vec<String>,
    /// The id and description of each tool call that has no result yet.
    open_tool_calls: VecDeque<(String, String)>,
}

impl StreamState {
    /// Records an error that the CLI is about to retry. `is_fatal` says that the retries are not
    /// worth waiting for.
    pub fn record_retry(&mut self, error: Failure, is_fatal: bool) {
        if is_fatal {
            self.fatal_error.get_or_insert_with(|| error.clone());
        }
        self.last_error = Some(error);
    }

    /// Records a tool call that the CLI refused.
    pub fn record_denial(&mut self, description: &str) {
        let denial = excerpt(first_line(description));
        if self.denials.len() < MAX_DENIALS && !self.denials.contains(&denial) {
            self.denials.push(denial);
        }
    }

    pub fn start_tool_call(&mut self, id: &str, description: &str) {
        self.open_tool_calls.truncate(MAX_OPEN_CALLS);
        self.open_tool_calls
            .push_front((id.to_owned(), description.to_owned()));
    }

    pub fn is_tool_running(&self) -> bool {
        !self.open_tool_calls.is_empty()
    }

    /// Returns the description with which the tool call was started.
    pub fn end_tool_call(&mut self, id: &str) -> Option<String> {
        let index = self
            .open_tool_calls
            .iter()
            .position(|(open, _)| open == id)?;
        self.open_tool_calls
            .remove(index)
            .map(|(_, description)| description)
    }
}
/// The string at a JSON pointer, or an empty string.
pub fn text_at<'a>(event: &'a Value, pointer: &str) -> &'a str {
    event
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

/// The count at a JSON pointer, or zero.
pub fn count_at(event: &Value, pointer: &str) -> u64 {
    event
        .pointer(pointer)
        .and_then(Value::as_u64)
        .unwrap_or_default()
}

/// The usage in an object that has `input_tokens` and `output_tokens`, and no cost.
pub fn token_usage(counts: &Value) -> Usage {
    Usage {
        input_tokens: count_at(counts, "/input_tokens"),
        output_tokens: count_at(counts, "/output_tokens"),
        cost_usd: None,
    }
}

/// The list at a JSON pointer, or an empty one.
pub fn list_at<'a>(event: &'a Value, pointer: &str) -> &'a [Value] {
    event
        .pointer(pointer)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

/// Describes a tool call for a transcript or a denial, as in "Bash: npm install".
pub fn describe_tool_call(name: &str, input: &Value) -> String {
    let keys = [
        "command",
        "file_path",
        "pattern",
        "path",
        "dir_path",
        "url",
        "query",
    ];
    match keys.iter().find_map(|key| input[key].as_str()) {
        Some(subject) => format!("{name}: {}", excerpt(subject)),
        None => name.to_owned(),
    }
}
