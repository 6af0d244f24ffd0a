//! What a step is doing now, and what it has spent, as far as its transcript shows that.

use super::Usage;

/// Starts the line of a transcript that announces a `setup` command.
pub const SETTING_UP: &str = "Setting up: ";
/// Starts the line that follows a `setup` command which has passed.
pub const SET_UP: &str = "Set up in ";

/// The longest line that is kept. It is more than a terminal shows on one line.
const LINE_BYTES: usize = 400;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Activity {
    /// The latest line that a program printed, or the `setup` command that is running.
    pub line: String,
    pub is_setting_up: bool,
    pub spent: Usage,
}

impl Activity {
    /// Takes in the next part of the transcript.
    pub fn read(&mut self, text: &str) {
        self.spent = Usage::last_noted(text).unwrap_or(self.spent);
        let mut lines = text.rsplit(['\n', '\r']).map(str::trim);
        let Some(line) = lines.find(|line| !line.is_empty() && !Usage::is_note(line)) else {
            return;
        };
        let setup = line.strip_prefix(SETTING_UP);
        self.is_setting_up = setup.is_some();
        let line = setup.unwrap_or(if line.starts_with(SET_UP) { "" } else { line });
        line[..line.floor_char_boundary(LINE_BYTES)].clone_into(&mut self.line);
    }
}
