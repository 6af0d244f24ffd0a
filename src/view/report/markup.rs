//! What the parts of the report share: a task's anchor and label, and the CSS class of a tone.

use crate::run::RunState;
use crate::view::text::{Tone, sanitize};
use crate::view::words::id_and_title;

pub fn link(task: usize) -> String {
    format!("#task-{task}")
}

/// The task's id and title, as in "3 Add the cart".
pub fn label(state: &RunState, task: usize) -> String {
    sanitize(&id_and_title(state.task_spec(task)))
}

pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Dim => "dim",
        Tone::Good => "good",
        Tone::Warn => "warn",
        Tone::Bad => "bad",
        Tone::Accent => "accent",
    }
}
