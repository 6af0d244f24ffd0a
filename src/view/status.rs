//! Renders `git sdd status`: a table of one run's tasks, or of all runs.

use serde_json::json;

use super::text::{Text, bold, dim};
use super::text_builder::screen;
use super::words::{self, duration, local_time, sign, stage, status_style};
use super::{json, steps, summary};
use crate::run::{RunState, TaskStatus};

/// A run's state, and whether a controller is working on it.
pub struct ObservedRun {
    pub state: RunState,
    pub live: bool,
}

pub fn status(state: &RunState, live: bool) -> String {
    screen(|out| {
        out.table((0..state.tasks.len()).map(|task| row(state, task, live)), 1);
        summary::add(out, state, live);
    })
}

fn row(state: &RunState, task: usize, live: bool) -> Vec<Text> {
    let spec = state.task_spec(task);
    let task_state = &state.tasks[task];
    let status = state.task_status(task, live);
    let style = status_style(status);
    let name = match (state.running_for(Some(task)).next(), status) {
        (Some(step), TaskStatus::Running) => stage(&step.purpose).label,
        (_, TaskStatus::DoneWithConcerns) => "concerns",
        _ => style.name,
    };
    let usage = state.task_usage(task);
    let cell = |text: Option<String>| dim(text.unwrap_or_default());
    vec![
        sign(status) + " " + spec.id.as_str(),
        Text::from(&spec.title),
        style
            .tone
            .paint(words::with_attempt(name, task_state.attempt)),
        cell(
            state
                .checkpoint(task)
                .map(|(commit, _)| commit.rev.commit.short().to_owned()),
        ),
        cell((!task_state.steps.is_empty()).then(|| duration(steps::time(state, task)))),
        cell((usage.tokens() > 0).then(|| words::tokens(usage.tokens()))),
        cell(usage.cost_usd.map(words::dollars)),
    ]
}

pub fn runs(runs: &[ObservedRun]) -> String {
    let rows = runs.iter().map(|ObservedRun { state, live }| {
        vec![
            bold(&state.name),
            state.status(*live).to_string().into(),
            words::progress(state).into(),
            dim(if state.steps.is_empty() {
                String::new()
            } else {
                local_time(state.updated)
            }),
            dim(&state.plan),
        ]
    });
    screen(|out| {
        out.table(rows, 4);
        if runs.is_empty() {
            out.line("There is no run in this repository. Start one with `git sdd run PLAN`.");
        }
    })
}

pub fn status_json(run: &ObservedRun) -> String {
    json::encode(&json::status(&run.state, run.live))
}

pub fn runs_json(runs: &[ObservedRun]) -> String {
    let runs: Vec<_> = runs
        .iter()
        .map(|run| json::status(&run.state, run.live))
        .collect();
    json::encode(&json!({ "version": json::VERSION, "runs": runs }))
}
