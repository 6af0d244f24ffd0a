//! Renders `git sdd merge`: which commits reached the branch, and which commits and tasks did not.

use super::text::{dim, warn};
use super::text_builder::{TextBuilder, screen};
use super::words::{self, command, count};
use crate::ops::merge::Merged;
use crate::ops::writeback::FileOutcome;
use crate::run::{RunState, TaskStatus, name_tasks};
use crate::store::Comparison;

const LEFT_OUT_LISTED: usize = 5;

pub fn merged(state: &RunState, merged: &Merged) -> String {
    let Merged {
        branch, comparison, ..
    } = merged;
    let Comparison {
        missing,
        squashes,
        left_out,
        ..
    } = comparison;
    screen(|out| {
        let run = state.name.branch();
        let at = merged.tip.commit.short();
        let commits = count(missing.len(), "commit");
        out.heading(if missing.is_empty() {
            format!("{branch} already has all of {run}.")
        } else if merged.replayed {
            format!("Replayed {commits} of {run}, checked again: {branch} is now at {at}.")
        } else {
            format!("Merged {commits} of {run}: {branch} is now at {at}.")
        });
        if !merged.is_here {
            out.line(format!(
                "{branch} is not checked out here: `git switch {branch}` shows its files."
            ));
        }
        for (squash, _) in squashes {
            out.line(format!(
                "{} on {branch} holds commits of the run as a squash.",
                squash.rev.commit.short()
            ));
        }
        for check in &merged.red_before {
            out.line(warn(format!(
                "`{check}` fails on {branch} without the run too, so it says nothing of this \
                 merge."
            )));
        }
        if let Some(warning) = &merged.warning {
            out.line(warn(format!("The merge is whole, but then {warning}")));
        }
        let listed = left_out.iter().rev().take(LEFT_OUT_LISTED);
        let listed = listed.map(|commit| dim(commit.rev.commit.short()) + " " + commit.subject());
        out.section("Left out, as the run was only built on them", "  ", listed);
        if left_out.len() > LEFT_OUT_LISTED {
            out.item(
                "  ",
                format!("and {} more", left_out.len() - LEFT_OUT_LISTED),
            );
        }
        if let Some(kept) = &merged.rescued {
            out.line(format!(
                "{run} had commits of yours. It is kept as it was under {kept}."
            ));
        }
        add_writeback(out, state, &merged.writebacks);
        add_unlanded(out, state);
    })
}

/// Adds what happened to each of the plan's files when the progress was written back.
pub fn add_writeback(out: &mut TextBuilder, state: &RunState, files: &[FileOutcome]) {
    let describe = |file: &FileOutcome| match file {
        FileOutcome::Committed(path) => format!("{path}: in a commit of its own").into(),
        FileOutcome::Written(path) => format!("{path}: written, and not committed").into(),
        FileOutcome::Changed(path) => warn(format!(
            "{path}: not written, as you have changed it since the run read it. To have it \
             written, use `{}` and merge again.",
            command(state, "run")
        )),
        FileOutcome::Unwritable(path, error) => warn(format!("{path}: not written: {error}")),
    };
    out.section(
        "Progress in the plan's files",
        "  ",
        files.iter().map(describe),
    );
}

/// Adds the tasks that are not done, and so are not on the run branch.
pub fn add_unlanded(out: &mut TextBuilder, state: &RunState) {
    out.section(
        "Not in it",
        "  ",
        by_status(state, |task| !state.is_done(task)),
    );
}

/// Groups the `wanted` tasks by status, and returns one line for each status.
pub fn by_status(state: &RunState, wanted: impl Fn(usize) -> bool) -> Vec<String> {
    let mut groups: Vec<(TaskStatus, Vec<_>)> = Vec::new();
    for task in (0..state.tasks.len()).filter(|task| wanted(*task)) {
        let status = state.task_status(task, false);
        let id = &state.task_spec(task).id;
        match groups.iter_mut().find(|(other, _)| *other == status) {
            Some((_, ids)) => ids.push(id),
            None => groups.push((status, vec![id])),
        }
    }
    groups
        .iter()
        .map(|(status, ids)| {
            format!(
                "{}: {}",
                name_tasks(ids.iter().copied()),
                words::status_style(*status).name
            )
        })
        .collect()
}
