//! Renders `git sdd next`, with which a person takes a task or gives it back, and the removal of
//! its worktree.

use std::path::Path;

use serde_json::json;

use super::text::{Text, accent, dim, warn};
use super::text_builder::screen;
use super::words::{shell_quoted, suggest};
use super::{json, summary};
use crate::controller::{ManualStart, SavedWorktree};
use crate::run::RunState;

/// How many lines of a failed `setup` command's output are shown.
const OUTPUT_LINES: usize = 40;

/// The instructions that follow the task's brief: where the worktree is, and how to submit the
/// work.
pub fn task_taken(state: &RunState, start: &ManualStart) -> String {
    screen(|out| {
        out.line("");
        for failure in &start.failed_setup {
            out.item(
                warn("! "),
                format!(
                    "The setup {}. Mend that in the worktree.",
                    failure.summary()
                ),
            );
            out.output("  ", &failure.output, OUTPUT_LINES);
        }
        out.heading(format!(
            "Task {} of the run {} is yours.",
            state.task_spec(start.task).id,
            state.name
        ));
        out.verbatim("  ", accent(cd(&start.worktree)));
        out.suggestions(summary::manual_suggestions(state));
    })
}

/// `start` is `None` if there was no task to take, because the run is done or waits for an answer.
pub fn task_taken_json(state: &RunState, start: Option<&ManualStart>) -> String {
    let fields = json!({
        "task": start.map(|it| &state.task_spec(it.task).id),
        "worktree": start.map(|it| it.worktree.display().to_string()),
        "brief": start.map(|it| &it.brief),
    });
    json::encode_with_run(fields, state)
}

pub fn task_given_back(state: &RunState, task: usize) -> String {
    screen(|out| {
        out.heading(format!(
            "Task {} is no longer yours.",
            state.task_spec(task).id
        ));
        out.suggestions([suggest(state, "run", "let an agent do it")]);
    })
}

/// Says that the worktree of a manual task was removed, and where its files were saved.
pub fn worktree_saved(
    SavedWorktree {
        task,
        reference,
        directory,
    }: &SavedWorktree,
) -> String {
    screen(|out| {
        out.item(
            "  ",
            dim(format!(
                "The worktree of task {task} is removed. Until `clean`, its files are in \
                 {reference}."
            )),
        );
        if let Some(dir) = directory {
            out.item(
                warn("! "),
                format!(
                    "It held another repository, which git cannot store, so the directory is now \
                     {}",
                    dir.display()
                ),
            );
        }
    })
}

/// Tells the user how to leave a worktree that has just been removed under their shell.
pub fn directory_gone(top: &Path) -> String {
    (Text::from("This directory is gone: ") + accent(cd(top))).to_string()
}

fn cd(dir: &Path) -> String {
    format!("cd {}", shell_quoted(&dir.display().to_string()))
}
