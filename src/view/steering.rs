//! Renders what `tell`, `stop` and `--detach` have done.

use super::question::add_questions;
use super::text::dim;
use super::text_builder::screen;
use super::words::{self, suggest, suggest_for_task};
use crate::id::TaskId;
use crate::run::{RunState, UserNote};

pub fn detached(state: &RunState) -> String {
    screen(|out| {
        out.line(format!("The run {} goes on in the background.", state.name));
        out.suggestions([
            suggest(state, "watch", "follow it, and answer its questions"),
            suggest(state, "stop", "end it"),
        ]);
    })
}

pub fn told(state: &RunState, id: &TaskId, note: &UserNote, live: bool) -> String {
    screen(|out| {
        let Some(task) = state.index_of(id) else {
            return out.line(format!("Task {id} has just been taken out of the plan."));
        };
        let question = state.question_for(task);
        out.line(match question {
            _ if state.is_settled(task) => format!("Task {id} was over before the note arrived."),
            Some(open) => format!(
                "The note is saved. Task {id} still waits for your answer to {}.",
                open.id
            ),
            None if state.tasks[task].manual.is_some() => {
                format!("The note is saved, and is in the brief of task {id}.")
            }
            None if !state.tasks[task].is_active() => {
                format!("The note is saved. Task {id} gets it when it begins.")
            }
            None if live => format!("Task {id} goes on from its files, with your note."),
            None => format!("The note is saved. Task {id} gets it when the run goes on."),
        });
        out.line(dim(match note.is_private {
            true => "It is private: only this task's agents see it.",
            false => words::NOTES_ARE_KEPT,
        }));
        out.suggestions(match question {
            _ if state.is_settled(task) => Some(words::suggest_redo_with_note(
                state,
                id,
                "once the run has ended",
            )),
            Some(_) => Some(suggest(state, "answer", "read it and answer")),
            None => (!live).then(|| suggest(state, "run", "go on with it")),
        });
    })
}

pub fn stopped_task(state: &RunState, id: &TaskId) -> String {
    screen(|out| match state.index_of(id) {
        Some(task) if state.is_settled(task) => {
            out.line(format!("Task {id} was over before it could be stopped."));
            out.suggestions([suggest_for_task(state, "show", id, "how it ended")]);
        }
        Some(task) if state.is_asked_about_stop(task) => {
            add_questions(out, state, state.question_for(task))
        }
        _ => out.line(format!("Task {id} is stopped, and its work is kept.")),
    })
}

pub fn nothing_to_stop(state: &RunState) -> String {
    screen(|out| {
        out.line(format!(
            "The run {} is not running, so there is nothing to stop.",
            state.name
        ))
    })
}
