//! Where a run stands, task by task; and where all runs do.

use super::text::{Text, bold, dim};
use super::text_builder::TextBuilder;
use super::words::{self, duration, look, moment, sign, stage};
use super::{history, summary};
use crate::run::{RunState, TaskStatus};

/// `live` says whether a controller has the run.
pub fn status(state: &RunState, live: bool) -> String {
    let mut sheet = TextBuilder::default();
    sheet.table((0..state.tasks.len()).map(|task| row(state, task, live)).collect(), 1);
    summary::add(&mut sheet, state, live);
    sheet.fitted()
}

fn row(state: &RunState, task: usize, live: bool) -> Vec<Text> {
    let card = state.task_spec(task);
    let progress = &state.tasks[task];
    let status = state.task_status(task, live);
    let (_, name, tone) = look(status);
    let name = match (state.running_for(Some(task)).next(), status) {
        (Some(step), TaskStatus::Running) => stage(&step.purpose).1,
        (_, TaskStatus::DoneWithConcerns) => "concerns",
        _ => name,
    };
    let usage = state.task_usage(task);
    let cell = |text: Option<String>| dim(text.unwrap_or_default());
    vec![
        sign(status) + " " + card.id.as_str(),
        Text::from(&card.title),
        tone.paint(if progress.attempt > 1 { format!("{name} #{}", progress.attempt) } else { name.to_owned() }),
        cell(state.checkpoint(task).map(|(commit, _)| commit.rev.commit.short().to_owned())),
        cell((!progress.steps.is_empty()).then(|| duration(history::time(state, task)))),
        cell((usage.tokens() > 0).then(|| words::tokens(usage.tokens()))),
        cell(usage.cost_usd.map(words::dollars)),
    ]
}

/// Each run, with whether a controller has it.
pub fn runs(runs: &[(RunState, bool)]) -> String {
    let rows = runs.iter().map(|(state, live)| {
        vec![
            bold(&state.name),
            state.status(*live).to_string().into(),
            words::progress(state).into(),
            dim(if state.steps.is_empty() { String::new() } else { moment(state.updated) }),
            dim(&state.plan),
        ]
    });
    let mut sheet = TextBuilder::default();
    sheet.table(rows.collect(), 4);
    if runs.is_empty() {
        sheet.line("There is no run in this repository. Start one with `git sdd run PLAN`.");
    }
    sheet.fitted()
}
