//! A search for the checkpoint that broke a command: each try, and the answer.

use serde_json::json;

use super::card;
use super::recheck::{OUTPUT_LINES, commit};
use super::text::{Text, bad, bold, dim, good};
use super::text_builder::TextBuilder;
use super::words::{command, quoted};
use crate::ops::{Found, Point, Verdict};
use crate::run::job::{CheckEnd, CheckResult};
use crate::run::{RunState, Trailers};

fn point(point: &Point) -> Text {
    match point {
        Point::Ours(ours) => commit(ours),
        Point::Base(rev) => dim(rev.commit.short()) + " the run's base",
        Point::Foreign(rev) => dim(rev.commit.short()) + " a commit that is no checkpoint",
    }
}

pub fn tried(at: &Point, verdict: &Verdict) -> String {
    let mut sheet = TextBuilder::default();
    match verdict {
        Verdict::Good => sheet.item(good("good "), point(at)),
        Verdict::Bad(_) => sheet.item(bad("bad  "), point(at)),
        Verdict::Skipped(why) => sheet.item(dim("skip "), point(at) + dim(format!(" ({why})"))),
    }
    sheet.fitted()
}

pub fn found(state: &RunState, found: &Found) -> String {
    let mut sheet = TextBuilder::default();
    match found {
        Found::Culprit { point, failure, skipped } => culprit(&mut sheet, state, point, failure, skipped),
        Found::BaseFails(failure) => {
            sheet.line(bold("The command already fails on the run's base, so no task is to blame."));
            add_failure(&mut sheet, failure);
            if failure.end == CheckEnd::CouldNotStart {
                sheet.line(
                    "It runs at the top of a slot, which has only the commit's files. Name any other by its full path.",
                );
            }
        }
        Found::TipPasses { skipped } if skipped.is_empty() => {
            sheet.line(bold(format!(
                "The command passes on the tip of {}: there is nothing to find.",
                state.name.branch()
            )));
        }
        Found::TipPasses { skipped } => {
            sheet.line(bold("The command passes on the last checkpoint that could be judged."));
            sheet.field("skipped", skipped.iter().map(point));
        }
        Found::NothingJudged => sheet.line(bold("Every checkpoint was skipped, and so was the base.")),
    }
    format!("\n{}", sheet.fitted())
}

fn culprit(sheet: &mut TextBuilder, state: &RunState, at: &Point, failure: &CheckResult, skipped: &[Point]) {
    let task = at.task().and_then(|id| state.index_of(id));
    let is_revert = matches!(at, Point::Ours(commit) if matches!(commit.trailers, Trailers::Reverts { .. }));
    match task {
        Some(task) => {
            sheet.line(bold(if is_revert { "It first fails at the revert of" } else { "It first fails at" }));
            sheet.line(card::title(state.task_spec(task)));
            sheet.field("commit", [point(at)]);
            sheet.field("scope", (!state.task_spec(task).text.is_empty()).then(|| card::scope(state.task_spec(task))));
            card::facts(sheet, state, task, false);
        }
        None => {
            sheet.line(bold("It first fails at ") + point(at));
            sheet.line("The cause is that commit or one just before it, which `git bisect` can tell apart.");
        }
    }
    sheet.gap();
    add_failure(sheet, failure);
    if !skipped.is_empty() {
        sheet.heading("It may have begun earlier, as these could not be judged");
        skipped.iter().for_each(|skipped| sheet.item("  ", point(skipped)));
    }
    if let Some(task) = task.filter(|_| !is_revert) {
        let offer = |verb: &str, rest: &str, purpose: &str| {
            (command(state, format!("{verb} {}{rest}", quoted(state.task_spec(task).id.as_str()))), purpose.to_owned())
        };
        sheet.heading("Next");
        sheet.offers(&[
            offer("diff", "", "read its change"),
            offer("redo", " -m NOTE", "have it mended"),
            offer("revert", "", "undo it"),
        ]);
    }
}

fn add_failure(sheet: &mut TextBuilder, failure: &CheckResult) {
    sheet.line(failure.summary());
    sheet.output("  ", &failure.output, OUTPUT_LINES);
}

pub fn found_json(found: &Found) -> String {
    let place = |point: &Point| json!({"task": point.task(), "commit": point.rev().commit});
    let nobody = |reason| json!({"task": null, "commit": null, "reason": reason});
    let (mut answer, skipped) = match found {
        Found::Culprit { point, skipped, .. } => (place(point), &skipped[..]),
        Found::BaseFails(_) => (nobody("base_fails"), &[][..]),
        Found::TipPasses { skipped } => (nobody("tip_passes"), &skipped[..]),
        Found::NothingJudged => (nobody("all_skipped"), &[][..]),
    };
    if !skipped.is_empty() {
        answer["skipped"] = skipped.iter().map(place).collect();
    }
    answer.to_string()
}
