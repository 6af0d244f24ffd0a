//! Renders `git sdd revert`: the commit that undid a task, or the reason why the task cannot be
//! undone.

use super::checked_commit::{OUTPUT_LINES, commit};
use super::text_builder::screen;
use super::words::{list_some, suggest, suggest_for_task, suggest_redo_with_note};
use crate::ops::revert::{RefusalCause, RevertRefusal};
use crate::run::{Commit, RunState, name_tasks};

pub fn reverted(state: &RunState, task: usize, by: &Commit) -> String {
    screen(|out| {
        let id = &state.task_spec(task).id;
        let (checks, red) = by.trailers.checks();
        out.heading(format!("Reverted task {id} on {}.", state.name.branch()));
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
    })
}

pub fn revert_refused(
    state: &RunState,
    task: usize,
    RevertRefusal { needed_by, cause }: &RevertRefusal,
) -> String {
    screen(|out| {
        let id = &state.task_spec(task).id;
        out.heading(match &needed_by[..] {
            [] => format!("Task {id} was not reverted."),
            _ => format!(
                "Task {id} was not reverted: it is needed by {}.",
                name_tasks(needed_by)
            ),
        });
        match cause {
            RefusalCause::Stated => out.line("The plan states that dependency."),
            RefusalCause::Conflict(paths) => out.line(format!(
                "Undoing it conflicts with later changes to {}.",
                list_some(paths, 10)
            )),
            RefusalCause::Failures(failures) => {
                for failure in failures {
                    out.line(format!("Without it, {}.", failure.summary()));
                    out.output("  ", &failure.evidence(), OUTPUT_LINES);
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
    })
}
