//! Renders `git sdd show`: one task with its results, its attempts and its text in the plan.

use super::question::add_questions;
use super::task_details::{Remark, TaskDetails, effort, result};
use super::task_spec;
use super::text::dim;
use super::text_builder::screen;
use super::words::{stage, suggest_for_task};

const OUTPUT_LINES: usize = 15;

pub fn show(details: &TaskDetails) -> String {
    let TaskDetails {
        state,
        task,
        live,
        files,
    } = *details;
    screen(|out| {
        let spec = state.task_spec(task);
        out.line(task_spec::title(spec));
        task_spec::add_facts(out, state, task, live);
        for (label, remarks) in details.facts() {
            out.field(label, remarks.iter().map(Remark::paint));
        }
        for (attempt, steps) in details.attempts() {
            out.heading(format!("Attempt {attempt}"));
            for step in steps {
                out.item(
                    format!("  {:<17}", stage(&step.purpose).label),
                    result(step, live).paint() + dim(format!("  {}", effort(step))),
                );
                for finding in details.evidence(step) {
                    out.finding("    ", &finding, OUTPUT_LINES);
                }
            }
        }
        if details.has_plan_text() {
            out.heading("The plan says");
            out.verbatim("  ", spec.text.trim_end());
        }
        out.gap();
        let diff =
            (!files.is_empty()).then(|| suggest_for_task(state, "diff", &spec.id, "its change"));
        let log = (!state.tasks[task].steps.is_empty())
            .then(|| suggest_for_task(state, "log", &spec.id, "briefs and transcripts"));
        out.suggestions(diff.into_iter().chain(log));
        add_questions(out, state, state.question_for(task));
    })
}
