//! The phrases and the kinds of evidence from which the text of a question is put together.

use crate::id::TaskId;
use crate::run::{CheckResult, Question, RunState};
use crate::view::steps;
use crate::view::text_builder::TextBuilder;
use crate::view::words::suggest_for_task;

/// The most findings that a question shows. With `OUTPUT_LINES`, it keeps the whole question on one
/// screen.
const FINDINGS: usize = 4;
/// The most lines of a program's output that a question shows.
const OUTPUT_LINES: usize = 5;

/// A question and its run, with the evidence that has been gathered for it.
pub struct Composer<'a> {
    pub state: &'a RunState,
    pub question: &'a Question,
    pub evidence: TextBuilder,
}

impl Composer<'_> {
    /// The index of the task that the question is about.
    pub fn task_index(&self) -> Option<usize> {
        self.state.index_of(self.question.task.as_ref()?)
    }

    /// A task's id and title, as in "3 (Add the cart)".
    pub fn named(&self, task: &TaskId) -> String {
        let index = self.state.index_of(task);
        index.map_or(task.to_string(), |index| {
            format!("{task} ({})", self.state.task_spec(index).title)
        })
    }

    /// The task or the run that the question is about, as the start of a sentence.
    pub fn subject(&self) -> String {
        self.question
            .task
            .as_ref()
            .map_or("The run".to_owned(), |task| {
                format!("Task {}", self.named(task))
            })
    }

    /// Who makes the task's next attempt, as the start of a sentence.
    pub fn reviser(&self) -> &'static str {
        let is_manual = self
            .task_index()
            .is_some_and(|task| self.state.tasks[task].manual.is_some());
        if is_manual {
            "Whoever has the task"
        } else {
            "A fresh agent"
        }
    }

    /// The arguments that resume the run with a budget which would last to its end, at the cost per
    /// task so far.
    pub fn run_with_higher_budget(&self) -> String {
        let state = self.state;
        let landed = steps::landed(state).count().max(1);
        let left = state.unsettled().count().max(1);
        let growth = (landed + left) as f64 / landed as f64;
        match state.choices.budget {
            Some(_) => format!(
                "run --budget {}",
                (state.usage.cost_usd.unwrap_or(0.0) * growth).floor() + 1.0
            ),
            None => format!(
                "run --token-budget {}",
                (state.usage.tokens() as f64 * growth).floor() + 1.0
            ),
        }
    }

    pub fn add_fact(&mut self, text: impl AsRef<str>) {
        self.evidence.item("  ", text);
    }

    /// Adds the command `verb`, which shows more about the question's task.
    pub fn add_command(&mut self, verb: &str, purpose: &str) {
        let task = self.question.task.as_ref();
        self.evidence
            .suggestions(task.map(|task| suggest_for_task(self.state, verb, task, purpose)));
    }

    pub fn add_output(&mut self, output: &str) {
        self.evidence.output("  ", output, OUTPUT_LINES);
    }

    pub fn add_findings(&mut self, findings: &[String]) {
        self.evidence.findings(findings, FINDINGS, OUTPUT_LINES);
    }

    pub fn add_failures(&mut self, failed: &[CheckResult]) {
        self.add_findings(&Vec::from_iter(failed.iter().map(CheckResult::report)));
    }
}
