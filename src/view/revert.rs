//! Renders `git sdd revert`: the commit that undid a task, or the reason why the task cannot be
//! undone.

use super::checked_commit::{OUTPUT_LINES, commit};
use super::text::bold;
use super::text_builder::TextBuilder;
use super::words::{self, list_some, suggest, suggest_for_task, suggest_redo_with_note};
use crate::ops::{Cause, Refusal};
use crate::run::{Commit, RunState};

pub fn reverted(state: &RunState, task: usize, by: &Commit) -> String {
    let mut out = TextBuilder::default();
    let id = &state.task_spec(task).id;
    let (checks, red) = by.trailers.checks();
    out.line(bold(format!(
        "Reverted task {id} on {}.",
        state.name.branch()
    )));
    out.field("commit", [commit(by)]);
    out.commands(
        "passed",
        checks
            .iter()
            .filter(|check| !red.contains(check))
            .map(ToString::to_string),
    );
    out.commands("still red", red.iter().map(ToString::to_string));
    out.field(
        "checks",
        checks.is_empty().then_some("none, so it is unverified"),
    );
    out.heading("Next");
    out.suggestions([
        suggest_for_task(state, "redo", id, "run the task afresh"),
        suggest(state, "merge", "bring the branch over without it"),
    ]);
    out.fitted()
}

pub fn revert_refused(
    state: &RunState,
    task: usize,
    Refusal { needed_by, cause }: &Refusal,
) -> String {
    let mut out = TextBuilder::default();
    let id = &state.task_spec(task).id;
    out.line(bold(match &needed_by[..] {
        [] => format!("Task {id} was not reverted."),
        _ => format!(
            "Task {id} was not reverted: it is needed by {}.",
            words::tasks(needed_by)
        ),
    }));
    match cause {
        Cause::Stated => out.line("The plan states that dependency."),
        Cause::Conflict(paths) => out.line(format!(
            "Undoing it conflicts with later changes to {}.",
            list_some(paths, 10)
        )),
        Cause::Failures(failures) => {
            for failure in failures {
                out.line(format!("Without it, {}.", failure.summary()));
                out.output("  ", &failure.output, OUTPUT_LINES);
            }
        }
    }
    let reverts = needed_by
        .iter()
        .rev()
        .map(|later| suggest_for_task(state, "revert", later, "undo that first"));
    out.heading("Next");
    out.suggestions(reverts.chain([suggest_redo_with_note(
        state,
        id,
        "or have the task changed in place",
    )]));
    out.fitted()
}
