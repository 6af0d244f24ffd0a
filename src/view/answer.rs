//! Renders `git sdd answer`: the open questions, and the confirmation of an answer.

use super::question::add_questions;
use super::text_builder::screen;
use super::words::{count, suggest};
use crate::run::RunState;

/// The open questions in full.
pub fn questions(state: &RunState) -> String {
    screen(|out| {
        add_questions(out, state, &state.questions);
        if state.questions.is_empty() {
            out.line(format!("The run {} has no open question.", state.name));
        }
    })
}

/// Confirms that an answer was saved, and suggests what to type next.
pub fn answered(state: &RunState, live: bool) -> String {
    screen(|out| {
        out.line(if live {
            "The answer is saved, and the live run takes it up."
        } else {
            "The answer is saved."
        });
        let open = format!("{} still open", count(state.questions.len(), "question"));
        let answer = (!state.questions.is_empty()).then(|| suggest(state, "answer", &open));
        let verb = if state.manual_tasks().next().is_some() {
            "submit"
        } else {
            "run"
        };
        let resume = (!live).then(|| suggest(state, verb, "go on with it"));
        out.suggestions(answer.into_iter().chain(resume));
    })
}
