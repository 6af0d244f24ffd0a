//! Commits whose checks have just run: for `verify`, a replay or a revert.

use super::text::{Text, bad, bold, dim, good, warn};
use super::text_builder::TextBuilder;
use super::words::{self, command, count, quoted, some};
use crate::ops::{Cause, CheckedCommit, Refusal};
use crate::run::job::CheckEnd;
use crate::run::{Commit, RunState, Trailers};

pub const OUTPUT_LINES: usize = 15;

/// "1a2b3c4d task 3: Add the token type".
pub fn commit(commit: &Commit) -> Text {
    let what = match &commit.trailers {
        Trailers::Task(checkpoint) => format!(" task {}: ", checkpoint.task),
        Trailers::Reverts { .. } | Trailers::Books => " ".to_owned(),
    };
    dim(commit.rev.commit.short()) + what + &commit.subject
}

/// One line, and more for each check that did not simply pass.
pub fn checked(checked: &CheckedCommit) -> String {
    let mut sheet = TextBuilder::default();
    let surprises = checked.surprises().collect::<Vec<_>>();
    let passed = checked.results.iter().filter(|result| result.end == CheckEnd::Passed).count();
    let (sign, tally) = match checked.results.len() {
        0 => (dim("-"), "unverified: it names no check".to_owned()),
        all if all == passed => (good("✓"), format!("{} passed", count(all, "check"))),
        all => (if surprises.is_empty() { warn("!") } else { bad("✗") }, format!("{passed} of {all} passed")),
    };
    sheet.item(sign + " ", commit(&checked.commit) + dim(format!(" ({tally})")));
    for result in checked.results.iter().filter(|result| result.end != CheckEnd::Passed) {
        if surprises.contains(&result) {
            sheet.item("    ", bad(result.summary()));
            sheet.output("    ", &result.output, OUTPUT_LINES);
        } else {
            sheet.item("    ", result.summary() + if result.end.is_failure() { ", as the commit says" } else { "" });
        }
    }
    sheet.fitted()
}

/// The last word of `verify`.
pub fn verified(state: &RunState, all: &[CheckedCommit]) -> String {
    let failed = all.iter().filter(|it| !it.holds()).filter_map(|it| it.commit.trailers.task());
    let failed = failed.collect::<Vec<_>>();
    let branch = state.name.branch();
    let unverified = all.iter().filter(|it| it.results.is_empty()).count();
    let mut text = match (all.len() - unverified, &failed[..]) {
        (0, _) => format!("No commit on {branch} names a check."),
        (ran, []) => format!("Checked {} on {branch}: all is as the trailers say.", count(ran, "commit")),
        (ran, _) => format!("Checked {} on {branch}: failures at {}.", count(ran, "commit"), words::tasks(&failed)),
    };
    if unverified > 0 && unverified < all.len() {
        text += &format!(" {} had no check to run.", count(unverified, "other"));
    }
    bold(text).to_string()
}

pub fn reverted(state: &RunState, task: usize, by: &Commit) -> String {
    let mut sheet = TextBuilder::default();
    let id = &state.task_spec(task).id;
    let (checks, red) = by.trailers.checks();
    sheet.line(bold(format!("Reverted task {id} on {}.", state.name.branch())));
    sheet.field("commit", [commit(by)]);
    sheet.commands("passed", checks.iter().filter(|check| !red.contains(check)).map(ToString::to_string));
    sheet.commands("still red", red.iter().map(ToString::to_string));
    sheet.field("checks", checks.is_empty().then_some("none, so it is unverified"));
    sheet.heading("Next");
    sheet.offers(&[
        (command(state, format!("redo {}", quoted(id.as_str()))), "run the task afresh".to_owned()),
        (command(state, "merge"), "bring the branch over without it".to_owned()),
    ]);
    sheet.fitted()
}

pub fn revert_refused(state: &RunState, task: usize, Refusal { needed_by, cause }: &Refusal) -> String {
    let mut sheet = TextBuilder::default();
    let id = &state.task_spec(task).id;
    sheet.line(bold(match &needed_by[..] {
        [] => format!("Task {id} was not reverted."),
        _ => format!("Task {id} was not reverted: it is needed by {}.", words::tasks(needed_by)),
    }));
    match cause {
        Cause::Stated => sheet.line("The plan states that dependency."),
        Cause::Conflict(paths) => {
            sheet.line(format!("Undoing it conflicts with later changes to {}.", some(paths, 10)))
        }
        Cause::Failures(failures) => {
            for failure in failures {
                sheet.line(format!("Without it, {}.", failure.summary()));
                sheet.output("  ", &failure.output, OUTPUT_LINES);
            }
        }
    }
    let first = needed_by.iter().rev().map(|later| (format!("revert {}", quoted(later.as_str())), "undo that first"));
    let instead = (format!("redo {} -m NOTE", quoted(id.as_str())), "or have the task changed in place");
    let offers = first.chain([instead]).map(|(words, purpose)| (command(state, words), purpose.to_owned()));
    sheet.heading("Next");
    sheet.offers(&Vec::from_iter(offers));
    sheet.fitted()
}
