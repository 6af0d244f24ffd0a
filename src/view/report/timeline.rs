//! Draws every step on one time axis, with a row for each task. Time in which no step ran is cut
//! out of the axis. Otherwise one night spent waiting for an answer would leave the steps too
//! narrow to see.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use super::markup::{label, link};
use crate::agent::Role;
use crate::id::StepId;
use crate::run::{Purpose, RunState, Step};
use crate::view::text::{Tone, sanitize};
use crate::view::words::{duration, stage, with_usage};
use crate::view::{steps, task_details};

/// The CSS class and the name of each kind of bar.
const LEGEND: [(&str, &str); 5] = [
    ("write", "implementing"),
    ("check", "checks"),
    ("review", "reviews"),
    ("other", "other"),
    ("other failed", "did not pass"),
];

pub fn timeline(state: &RunState, live: bool) -> Markup {
    let TimeAxis { starts, total } = axis(state);
    let percent =
        |time: SignedDuration| 100.0 * time.as_secs_f64() / total.as_secs_f64().max(f64::EPSILON);
    let track = |steps: &[&Step]| {
        html! { td.track { div { @for step in steps.iter().filter(|step| !steps::had_nothing_to_check(step)) {
            @let result = task_details::result(step, live);
            @let title = format!("{}: {} ({})", stage(&step.purpose).label, result.text, task_details::effort(step));
            @let left = percent(starts[&step.id]);
            @let width = percent(length(step));
            i.(bar_class(step)).failed[result.tone == Tone::Bad] style=(format!("left:{left:.2}%;width:{width:.2}%"))
                title=(sanitize(&title)) {}
        } } } }
    };
    let run_steps: Vec<_> = state
        .steps
        .iter()
        .filter(|step| step.task.is_none() && !steps::had_nothing_to_check(step))
        .collect();
    html! {
        table.timeline {
            @if !run_steps.is_empty() { tr { td.dim { "The run" } (track(&run_steps)) td {} } }
            @for task in (0..state.tasks.len()).filter(|task| !state.tasks[*task].steps.is_empty()) {
                tr {
                    td { a href=(link(task)) { (label(state, task)) } }
                    (track(&steps::of_task(state, task)))
                    td.dim { (with_usage([duration(steps::time(state, task))], state.task_usage(task))) }
                }
            }
        }
        p.legend.dim {
            @for (kind, name) in LEGEND {
                i class=(kind) {} (name) " "
            }
            "· The axis spans " (duration(total)) ", without the time in which no step ran."
        }
    }
}

/// The length of the step's bar. It is zero for a step that is running or was interrupted.
fn length(step: &Step) -> SignedDuration {
    steps::took(step)
        .unwrap_or_default()
        .max(SignedDuration::ZERO)
}

struct TimeAxis {
    /// Where each step starts. The ids have gaps if the journal has lost lines.
    starts: HashMap<StepId, SignedDuration>,
    total: SignedDuration,
}

fn axis(state: &RunState) -> TimeAxis {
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
    TimeAxis { starts, total }
}

fn bar_class(step: &Step) -> &'static str {
    match &step.purpose {
        Purpose::Implement { .. } | Purpose::Simplify => "write",
        Purpose::Review {
            role: Role::SpecReviewer,
        } => "review upper",
        Purpose::Review { .. } => "review lower",
        Purpose::FinalReview => "review",
        purpose if purpose.runs_checks() => "check",
        _ => "other",
    }
}
