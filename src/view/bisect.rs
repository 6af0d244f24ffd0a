//! Renders `git sdd bisect`: a line for each commit that is tried, and then the result.

use serde_json::json;

use super::checked_commit::{OUTPUT_LINES, commit};
use super::task_spec;
use super::text::{Text, bad, bold, dim, good};
use super::text_builder::{TextBuilder, screen};
use super::words::{suggest_for_task, suggest_redo_with_note};
use crate::ops::bisect::{BisectPoint, BisectResult, BisectVerdict};
use crate::run::{CheckEnd, CheckResult, RunState, Trailers};

fn describe(point: &BisectPoint) -> Text {
    match point {
        BisectPoint::Ours(ours) => commit(ours),
        BisectPoint::Base(rev) => dim(rev.commit.short()) + " the run's base",
        BisectPoint::Foreign(rev) => dim(rev.commit.short()) + " a commit that is no checkpoint",
    }
}

pub fn bisect_progress(point: &BisectPoint, verdict: &BisectVerdict) -> String {
    screen(|out| match verdict {
        BisectVerdict::Good => out.item(good("good "), describe(point)),
        BisectVerdict::Bad(_) => out.item(bad("bad  "), describe(point)),
        BisectVerdict::Skipped(why) => {
            out.item(dim("skip "), describe(point) + dim(format!(" ({why})")))
        }
    })
}

pub fn bisect_result(state: &RunState, found: &BisectResult) -> String {
    let mut out = TextBuilder::default();
    match found {
        BisectResult::Culprit {
            point,
            failure,
            skipped,
        } => add_culprit(&mut out, state, point, failure, skipped),
        BisectResult::BaseFails(failure) => {
            out.heading("The command already fails on the run's base, so no task is to blame.");
            add_failure(&mut out, failure);
            if failure.end == CheckEnd::CouldNotStart {
                out.line(
                    "It runs at the top of a slot, which has only the commit's files. Name any \
                     other by its full path.",
                );
            }
        }
        BisectResult::TipPasses { skipped } if skipped.is_empty() => {
            out.heading(format!(
                "The command passes on the tip of {}: there is nothing to find.",
                state.name.branch()
            ));
        }
        BisectResult::TipPasses { skipped } => {
            out.heading("The command passes on the last checkpoint that could be judged.");
            out.field("skipped", skipped.iter().map(describe));
        }
        BisectResult::NothingJudged => {
            out.heading("Every checkpoint was skipped, and so was the base.")
        }
    }
    format!("\n{}", out.fitted())
}

fn add_culprit(
    out: &mut TextBuilder,
    state: &RunState,
    point: &BisectPoint,
    failure: &CheckResult,
    skipped: &[BisectPoint],
) {
    let task = point.task().and_then(|id| state.index_of(id));
    let is_revert = matches!(point, BisectPoint::Ours(commit) if matches!(commit.trailers, Trailers::Reverts { .. }));
    match task {
        Some(task) => {
            out.heading(if is_revert {
                "It first fails at the revert of"
            } else {
                "It first fails at"
            });
            let spec = state.task_spec(task);
            out.line(task_spec::title(spec));
            out.field("commit", [describe(point)]);
            out.field(
                "scope",
                (!spec.text.is_empty()).then(|| task_spec::scope(spec)),
            );
            task_spec::add_facts(out, state, task, false);
        }
        None => {
            out.line(bold("It first fails at ") + describe(point));
            out.line(
                "The cause is that commit or one just before it, which `git bisect` can tell \
                 apart.",
            );
        }
    }
    out.gap();
    add_failure(out, failure);
    out.section(
        "It may have begun earlier, as these could not be judged",
        "  ",
        skipped.iter().map(describe),
    );
    if let Some(task) = task.filter(|_| !is_revert) {
        let id = &state.task_spec(task).id;
        out.heading("Next");
        out.suggestions([
            suggest_for_task(state, "diff", id, "read its change"),
            suggest_redo_with_note(state, id, "have it mended"),
            suggest_for_task(state, "revert", id, "undo it"),
        ]);
    }
}

fn add_failure(out: &mut TextBuilder, failure: &CheckResult) {
    out.line(failure.summary());
    out.output("  ", &failure.evidence(), OUTPUT_LINES);
}

pub fn bisect_result_json(found: &BisectResult) -> String {
    let point_json =
        |point: &BisectPoint| json!({"task": point.task(), "commit": point.rev().commit});
    let no_culprit = |reason| json!({"task": null, "commit": null, "reason": reason});
    let mut answer = match found {
        BisectResult::Culprit { point, .. } => point_json(point),
        BisectResult::BaseFails(_) => no_culprit("base_fails"),
        BisectResult::TipPasses { .. } => no_culprit("tip_passes"),
        BisectResult::NothingJudged => no_culprit("all_skipped"),
    };
    if let BisectResult::Culprit { skipped, .. } | BisectResult::TipPasses { skipped } = found
        && !skipped.is_empty()
    {
        answer["skipped"] = skipped.iter().map(point_json).collect();
    }
    answer.to_string()
}
