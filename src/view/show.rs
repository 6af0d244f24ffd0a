//! One task on the screen: its card and evidence, and its steps' briefs and transcripts.

use super::question::Wording;
use super::task_details::{self, TaskDetails};
use super::text::{Text, bold, dim, printed, warn};
use super::text_builder::TextBuilder;
use super::words::{command, duration, list, quoted, stage};
use super::{card, history};
use crate::run::Step;

const OUTPUT_LINES: usize = 15;

pub fn show(dossier: &TaskDetails) -> String {
    let state = dossier.state;
    let task = dossier.task;
    let mut sheet = TextBuilder::default();
    let card = state.task_spec(task);
    sheet.line(card::title(card));
    card::facts(&mut sheet, state, task, dossier.live);
    for (label, remarks) in dossier.facts() {
        sheet.field(label, remarks.into_iter().map(|(tone, text)| tone.paint(text)));
    }
    for (attempt, acts) in dossier.attempts() {
        sheet.heading(format!("Attempt {attempt}"));
        for act in acts {
            let lead = Text::from(format!("  {:<17}", act.stage));
            sheet.item(lead, act.result.0.paint(act.result.1) + dim(format!("  {}", act.effort)));
            act.evidence.iter().for_each(|finding| sheet.finding("    ", finding, OUTPUT_LINES));
        }
    }
    if dossier.knows_the_plan() {
        sheet.heading("The plan says");
        sheet.verbatim("  ", card.text.trim_end());
    }
    sheet.gap();
    let offer =
        |verb: &str, what: &str| (command(state, format!("{verb} {}", quoted(card.id.as_str()))), what.to_owned());
    let diff = (!dossier.files.is_empty()).then(|| offer("diff", "its change"));
    let log = (!state.tasks[task].steps.is_empty()).then(|| offer("log", "briefs and transcripts"));
    sheet.offers(&diff.into_iter().chain(log).collect::<Vec<_>>());
    if let Some(question) = state.question_for(task) {
        sheet.gap();
        sheet.append(Wording::new(state, question).sheet());
    }
    sheet.fitted()
}

/// What comes before a step's transcript in a log.
pub fn step_opening(step: &Step, brief: Option<&str>) -> String {
    let attempt = step.task.as_ref().map(|_| format!("attempt {}", step.attempt));
    let facts = list(attempt.into_iter().chain([stage(&step.purpose).1.to_owned()]).chain(step.agent.clone()));
    let mut sheet = TextBuilder::default();
    sheet.line(warn(format!("step {}", step.id)) + " " + bold(facts));
    if let Some(brief) = brief {
        brief.trim().lines().for_each(|line| sheet.verbatim(dim("  > "), dim(line)));
        sheet.gap();
    }
    sheet.fitted()
}

/// Whole lines of a transcript.
pub fn transcript(text: &str) -> String {
    let mut sheet = TextBuilder::default();
    printed(text).lines().for_each(|line| sheet.verbatim("    ", line));
    sheet.render(None)
}

pub fn step_closing(step: &Step, live: bool) -> String {
    let (tone, result) = task_details::result(step, live);
    let took = history::took(step).map(|took| format!(" after {}", duration(took))).unwrap_or_default();
    format!("  {}\n\n", tone.paint(format!("= {result}")) + dim(took))
}
