//! Shortens what a program printed to the size that a message can quote.

use crate::plan::wording::Strings;
const MAX_EXCERPT_BYTES: usize = 600;
const MAX_EXCERPT_LINES: usize = 6;

/// The start of `text`, with an ellipsis if the rest was cut off.
pub fn excerpt(text: &str) -> String {
    let text = text.trim();
    let (start, rest) = text.split_at(text.ceil_char_boundary(MAX_EXCERPT_BYTES));
    if rest.is_empty() {
        start.to_owned()
    } else {
        format!("{start}…")
    }
}

/// The last few lines that a program printed, without colours or stack frames.
pub fn last_lines(stderr: &str) -> String {
    let plain = anstream::adapter::strip_str(stderr).to_string();
    let lines: Vec<&str> = plain
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with("    at "))
        .collect();
    let last = &lines[lines.len().saturating_sub(MAX_EXCERPT_LINES)..];
    last.iter().map(|line| excerpt(line)).joined("\n")
}
