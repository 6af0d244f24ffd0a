//! Renders `git sdd log`: the brief and the transcript of each step.

use super::steps;
use super::task_details::{self, Remark};
use super::text::{as_displayed, bold, dim, warn};
use super::text_builder::screen;
use super::words::{duration, list, stage};
use crate::agent::Usage;
use crate::run::Step;

/// The heading of a step, followed by its brief.
pub fn step_opening(step: &Step, brief: Option<&str>) -> String {
    let attempt = step
        .task
        .as_ref()
        .map(|_| format!("attempt {}", step.attempt));
    let facts = list(
        attempt
            .into_iter()
            .chain([stage(&step.purpose).label.to_owned()])
            .chain(step.agent.as_ref().map(ToString::to_string)),
    );
    screen(|out| {
        out.line(warn(format!("step {}", step.id)) + " " + bold(facts));
        if let Some(brief) = brief {
            for line in brief.trim().lines() {
                out.verbatim(dim("  > "), dim(line));
            }
            out.gap();
        }
    })
}

/// Indents a part of a transcript. `text` has to consist of whole lines.
pub fn transcript(text: &str) -> String {
    screen(|out| {
        for line in as_displayed(text)
            .lines()
            .filter(|line| !Usage::is_note(line))
        {
            out.verbatim("    ", line);
        }
    })
}

/// The line after a step's transcript, which says how the step ended.
pub fn step_closing(step: &Step, live: bool) -> String {
    let Remark { tone, text } = task_details::result(step, live);
    let took = steps::took(step)
        .map(|took| format!(" after {}", duration(took)))
        .unwrap_or_default();
    format!("  {}\n\n", tone.paint(format!("= {text}")) + dim(took))
}
