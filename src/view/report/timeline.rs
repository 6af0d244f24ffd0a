//! Every step on one axis, a row for each task. Time in which no step ran is cut out, or a night's
//! wait for an answer would squeeze the work into a sliver.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use super::{label, link};
use crate::agent::Role;
use crate::id::StepId;
use crate::run::{Purpose, RunState, Step};
use crate::view::text::{Tone, clean};
use crate::view::words::{duration, list, spent, stage};
use crate::view::{history, task_details};

pub fn timeline(state: &RunState, live: bool) -> Markup {
    let (starts, total) = starts(state);
    let percent = |time: SignedDuration| 100.0 * time.as_secs_f64() / total.as_secs_f64().max(f64::EPSILON);
    let track = |steps: &[&Step]| {
        html! { td.track { div { @for step in steps.iter().filter(|step| !history::is_idle(step)) {
            @let (tone, result) = task_details::result(step, live);
            @let (left, width) = (percent(starts[&step.id]), percent(length(step)));
            i.(kind(step)).failed[tone == Tone::Bad] style=(format!("left:{left:.2}%;width:{width:.2}%"))
                title=(clean(&describe(step, result))) {}
        } } } }
    };
    let own: Vec<_> = state.steps.iter().filter(|step| step.task.is_none() && !history::is_idle(step)).collect();
    html! {
        table.timeline {
            @if !own.is_empty() { tr { td.dim { "The run" } (track(&own)) td {} } }
            @for task in (0..state.tasks.len()).filter(|task| !state.tasks[*task].steps.is_empty()) {
                tr {
                    td { a href=(link(task)) { (label(state, task)) } }
                    (track(&history::steps(state, task)))
                    td.dim { (list([duration(history::time(state, task))].into_iter().chain(spent(state.task_usage(task))))) }
                }
            }
        }
        p.legend.dim {
            @for (kind, name) in [("write", "implementing"), ("check", "checks"), ("review", "reviews"), ("other", "other"), ("other failed", "did not pass")] {
                i class=(kind) {} (name) " "
            }
            "· The axis spans " (duration(total)) ", without the time in which no step ran."
        }
    }
}

/// A step that was interrupted has no known end.
fn length(step: &Step) -> SignedDuration {
    history::took(step).unwrap_or_default().max(SignedDuration::ZERO)
}

/// Where each step starts on the axis, and the axis's length.
fn starts(state: &RunState) -> (HashMap<StepId, SignedDuration>, SignedDuration) {
    let mut starts = HashMap::new();
    let mut total = SignedDuration::ZERO;
    let mut covered = Timestamp::MIN;
    for step in &state.steps {
        covered = covered.max(step.started);
        let start = (total - covered.duration_since(step.started)).max(SignedDuration::ZERO);
        starts.insert(step.id, start);
        total = total.max(start + length(step));
        covered = covered.max(step.started.checked_add(length(step)).unwrap_or(covered));
    }
    (starts, total)
}

fn kind(step: &Step) -> &'static str {
    match &step.purpose {
        Purpose::Implement { .. } | Purpose::Simplify => "write",
        Purpose::Review { role: Role::SpecReviewer } => "review upper",
        Purpose::Review { .. } => "review lower",
        Purpose::FinalReview => "review",
        purpose if purpose.runs_checks() => "check",
        _ => "other",
    }
}

fn describe(step: &Step, result: String) -> String {
    format!("{}: {result} ({})", stage(&step.purpose).1, task_details::effort(step))
}
