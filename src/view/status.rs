//! Renders `git sdd status`: a table of one run's tasks, or of all runs.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::activity::Activities;
use super::text::{Text, bold, dim, warn};
use super::text_builder::{TextBuilder, screen};
use super::words::{self, duration, local_time, sign, status_style};
use super::{json, steps, summary};
use crate::run::{RunState, Step, TaskStatus};

/// A run's state, and what the repository shows of it beside the journal.
pub struct ObservedRun {
    pub state: RunState,
    /// A controller is working on the run.
    pub live: bool,
    pub activities: Activities,
    /// Where the files of each task that is at work are.
    pub worktrees: HashMap<usize, PathBuf>,
    /// How many commits the starting branch has that the run does not.
    pub commits_behind: usize,
}

pub fn status(run: &ObservedRun) -> String {
    let state = &run.state;
    screen(|out| {
        out.table((0..state.tasks.len()).map(|task| row(run, task)), 1);
        add_work(out, run);
        if let Some(from) = state.from.as_ref().filter(|_| run.commits_behind > 0) {
            let commits = words::count(run.commits_behind, "commit");
            out.gap();
            out.line(warn(format!(
                "{from} has moved: it has {commits} that the run does not see."
            )));
        }
        summary::add(out, state, run.live);
    })
}

impl ObservedRun {
    fn running(&self, task: Option<usize>) -> Vec<&Step> {
        self.state.running_for(task).filter(|_| self.live).collect()
    }

    fn json(&self) -> Value {
        let mut value = json::status(&self.state, self.live);
        value["from"] = json!(self.state.from);
        value["commits_behind"] = self.commits_behind.into();
        for task in 0..self.state.tasks.len() {
            let steps = self.running(Some(task));
            let fields = &mut value["tasks"][task];
            fields["doing"] = json!((!steps.is_empty()).then(|| self.activities.label(&steps)));
            fields["activity"] = json!(self.activities.latest_line(&steps));
            fields["worktree"] = json!(self.worktrees.get(&task).map(|dir| dir.to_string_lossy()));
        }
        value
    }
}

/// Adds what the running steps are doing, and where.
fn add_work(out: &mut TextBuilder, run: &ObservedRun) {
    let state = &run.state;
    let holders = (0..state.tasks.len()).map(Some).chain([None]);
    let at_work = holders.map(|task| (task, run.running(task)));
    for (at, (task, steps)) in at_work.filter(|(_, steps)| !steps.is_empty()).enumerate() {
        if at == 0 {
            out.heading("At work");
        }
        let whose = task.map_or("run".to_owned(), |task| {
            format!("task {}", state.task_spec(task).id)
        });
        out.field(&whose, [run.activities.describe(&steps, state.updated)]);
        let dir = task.and_then(|task| run.worktrees.get(&task));
        out.commands("", dir.map(|dir| dim(format!("in {}", dir.display()))));
    }
}

fn row(run: &ObservedRun, task: usize) -> Vec<Text> {
    let state = &run.state;
    let spec = state.task_spec(task);
    let task_state = &state.tasks[task];
    let status = state.task_status(task, run.live);
    let style = status_style(status);
    let running = run.running(Some(task));
    let name = match status {
        TaskStatus::Running if !running.is_empty() => run.activities.label(&running),
        TaskStatus::Running if task_state.awaiting_capacity => "waits for capacity",
        TaskStatus::Running if task_state.manual.is_none() => "waits for its turn",
        TaskStatus::Pending if task_state.is_active() => "unfinished",
        TaskStatus::Blocked if state.is_asked_about_stop(task) => "stopped",
        TaskStatus::DoneWithConcerns => "concerns",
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
    let rows = runs.iter().map(|ObservedRun { state, live, .. }| {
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
    json::encode(&run.json())
}

pub fn runs_json(runs: &[ObservedRun]) -> String {
    let runs: Vec<_> = runs.iter().map(ObservedRun::json).collect();
    json::encode(&json!({ "version": json::VERSION, "runs": runs }))
}
