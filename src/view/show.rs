//! Renders `git sdd show`: one task with its results, its attempts and its text in the plan.

use super::question::QuestionText;
use super::task_details::{Remark, TaskDetails};
use super::task_spec;
use super::text::dim;
use super::text_builder::screen;
use super::words::suggest_for_task;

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
                    format!("  {:<17}", step.stage),
                    step.result.paint() + dim(format!("  {}", step.effort)),
                );
                for finding in &step.evidence {
                    out.finding("    ", finding, OUTPUT_LINES);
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
        if let Some(question) = state.question_for(task) {
            out.gap();
            out.append(QuestionText::new(state, question).layout());
        }
    })
}
