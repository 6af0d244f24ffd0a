//! What a merge brought, and what it did not.

use super::text::{bold, dim, warn};
use super::text_builder::TextBuilder;
use super::words::{self, command, count};
use crate::ops::{Book, Merged};
use crate::run::{RunState, TaskStatus};

const LEFT_OUT_LISTED: usize = 5;

pub fn merged(state: &RunState, merged: &Merged) -> String {
    let Merged { branch, tip, commits, replayed, is_here, books, squashes, left_out, rescued, red_before, trouble } =
        merged;
    let mut sheet = TextBuilder::default();
    let run = state.name.branch();
    let at = tip.commit.short();
    sheet.line(bold(match (commits, replayed) {
        (0, _) => format!("{branch} already has all of {run}."),
        (_, false) => format!("Merged {} of {run}: {branch} is now at {at}.", count(*commits, "commit")),
        (_, true) => {
            format!("Replayed {} of {run}, checked again: {branch} is now at {at}.", count(*commits, "commit"))
        }
    }));
    if !is_here {
        sheet.line(format!("{branch} is not checked out here: `git switch {branch}` shows its files."));
    }
    for squash in squashes {
        sheet.line(format!("{} on {branch} holds commits of the run as a squash.", squash.commit.short()));
    }
    for check in red_before {
        sheet.line(warn(format!("`{check}` fails on {branch} without the run too, so it says nothing of this merge.")));
    }
    if let Some(trouble) = trouble {
        sheet.line(warn(format!("The merge is whole, but then {trouble}")));
    }
    if !left_out.is_empty() {
        sheet.heading("Left out, as the run was only built on them");
        let listed = left_out.iter().rev().take(LEFT_OUT_LISTED);
        listed.for_each(|commit| sheet.item("  ", dim(commit.rev.commit.short()) + " " + commit.subject()));
        let more = left_out.len().saturating_sub(LEFT_OUT_LISTED);
        if more > 0 {
            sheet.item("  ", format!("and {more} more"));
        }
    }
    if let Some(kept) = rescued {
        sheet.line(format!("{run} had commits of yours. It is kept as it was under {kept}."));
    }
    add_books(&mut sheet, state, books);
    add_absent(&mut sheet, state);
    sheet.fitted()
}

pub fn add_books(sheet: &mut TextBuilder, state: &RunState, books: &[Book]) {
    if !books.is_empty() {
        sheet.heading("Progress in the plan's files");
    }
    for book in books {
        sheet.item(
            "  ",
            match book {
                Book::Committed(path) => format!("{path}: in the bookkeeping commit").into(),
                Book::Written(path) => format!("{path}: written, and not committed").into(),
                Book::Changed(path) => warn(format!(
                    "{path}: not written, as you have changed it since the run read it. \
                 To have it written, use `{}` and merge again.",
                    command(state, "run")
                )),
                Book::Unwritable(path, error) => warn(format!("{path}: not written: {error}")),
            },
        );
    }
}

pub fn add_absent(sheet: &mut TextBuilder, state: &RunState) {
    let absent = by_status(state, |task| !state.is_done(task));
    if !absent.is_empty() {
        sheet.heading("Not in it");
    }
    absent.iter().for_each(|line| sheet.item("  ", line));
}

/// The `wanted` tasks, a line for each status.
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
    groups.iter().map(|(status, ids)| format!("{}: {}", words::tasks(ids), words::look(*status).1)).collect()
}
