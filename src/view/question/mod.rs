//! The shape of every question.
//!
//! Its reader was interrupted. So a question says where the run stands, what happened and the evidence;
//! offers each option by its outcome, one recommended with the reason; and ends with the command to type.

mod kinds;

use super::text::{Text, accent, dim, good};
use super::text_builder::TextBuilder;
use super::words::{self, command, quoted};
use crate::id::TaskId;
use crate::run::job::CheckResult;
use crate::run::{Choice, Dependency, Question, QuestionKind, RunState};

/// How much evidence leaves the whole question on one screen: items, and lines of output among them.
const ITEMS: usize = 4;
const OUTPUT_LINES: usize = 5;

/// The whole question, for stdout.
pub fn question(state: &RunState, question: &Question) -> String {
    Wording::new(state, question).sheet().fitted()
}

pub struct Wording<'a> {
    state: &'a RunState,
    question: &'a Question,
    /// What happened, in a sentence.
    pub headline: String,
    evidence: TextBuilder,
    /// What each option leads to.
    outcomes: Vec<(Choice, String)>,
    /// `None` where the way on is no option: an answer in words, or another budget.
    pub recommended: Option<Choice>,
    pub reason: String,
}

impl<'a> Wording<'a> {
    pub fn new(state: &'a RunState, question: &'a Question) -> Self {
        let (headline, evidence, outcomes, reason) = Default::default();
        let mut it = Self { state, question, headline, evidence, outcomes, recommended: None, reason };
        it.compose();
        it
    }

    /// A budget that would last to the end, at the rate so far.
    fn higher_budget(&self) -> String {
        let state = self.state;
        let tasks = self.state.tasks.len();
        let landed = (0..tasks).filter(|task| state.checkpoint(*task).is_some()).count().max(1);
        let left = (0..tasks).filter(|task| !state.is_settled(*task)).count().max(1);
        let growth = (landed + left) as f64 / landed as f64;
        match state.choices.budget {
            Some(_) => format!("run --budget {}", (state.usage.cost_usd.unwrap_or(0.0) * growth).floor() + 1.0),
            None => format!("run --token-budget {}", (state.usage.tokens() as f64 * growth).floor() + 1.0),
        }
    }

    fn place(&self) -> Option<usize> {
        self.state.index_of(self.question.task.as_ref()?)
    }

    /// "3 (Add the cart)".
    fn named(&self, task: &TaskId) -> String {
        self.state
            .index_of(task)
            .map_or(task.to_string(), |place| format!("{task} ({})", self.state.task_spec(place).title))
    }

    fn subject(&self) -> String {
        self.question.task.as_ref().map_or("The run".to_owned(), |task| format!("Task {}", self.named(task)))
    }

    /// Who makes the task's next attempt, to open a sentence.
    fn reviser(&self) -> &'static str {
        let is_out = self.place().is_some_and(|task| self.state.tasks[task].manual.is_some());
        if is_out { "Whoever has the task" } else { "A fresh agent" }
    }

    fn fact(&mut self, text: impl AsRef<str>) {
        self.evidence.item("  ", text);
    }

    /// Names a command that shows more, about `task` if there is one.
    fn look_at(&mut self, verb: &str, task: Option<&TaskId>, purpose: &str) {
        let task = task.map(|task| format!(" {}", quoted(task.as_str()))).unwrap_or_default();
        self.evidence.offers(&[(command(self.state, format!("{verb}{task}")), purpose.to_owned())]);
    }

    fn findings(&mut self, findings: &[String]) {
        self.evidence.findings(findings, ITEMS, OUTPUT_LINES);
    }

    fn failures(&mut self, failed: &[CheckResult]) {
        self.findings(&failed.iter().map(|it| format!("{}\n{}", it.summary(), it.output)).collect::<Vec<_>>());
    }

    fn offer(&mut self, choice: Choice, outcome: impl Into<String>) {
        if self.question.options().contains(&choice) {
            self.outcomes.push((choice, outcome.into()));
        }
    }

    fn offer_skip(&mut self) {
        let cards = self.state.task_specs().iter();
        let names_it = |need: &Dependency| need.stated && Some(&need.task) == self.question.task.as_ref();
        let dependents: Vec<_> = cards.filter(|card| card.needs.iter().any(names_it)).map(|card| &card.id).collect();
        self.offer(
            Choice::Skip,
            match dependents.as_slice() {
                [] => "The run goes on without this task.".to_owned(),
                ids => format!("The run goes on without this task, and asks before {}.", words::tasks(ids)),
            },
        );
    }

    fn recommend(&mut self, choice: Choice, reason: &str) {
        self.recommended = Some(choice);
        self.reason = reason.to_owned();
    }

    pub fn outcomes(&self) -> &[(Choice, String)] {
        &self.outcomes
    }

    /// Whether words that come with this choice reach an agent.
    pub fn takes_note(&self, choice: Choice) -> bool {
        let briefs_an_agent = matches!(
            self.question.kind,
            QuestionKind::Blocked { .. }
                | QuestionKind::Held
                | QuestionKind::Denied { .. }
                | QuestionKind::Revisions { .. }
                | QuestionKind::Check { .. }
                | QuestionKind::PlanFlaw { .. }
        );
        choice == Choice::Deny || (choice == Choice::Retry && briefs_an_agent)
    }

    /// The command that gives the recommended answer.
    pub fn command(&self) -> String {
        let id = self.question.id;
        command(
            self.state,
            match (&self.question.kind, self.recommended) {
                (QuestionKind::Budget, _) => self.higher_budget(),
                (QuestionKind::Revisions { .. } | QuestionKind::PlanFlaw { .. }, Some(choice)) => {
                    format!("answer {id} {choice} -m \"NOTE\"")
                }
                (_, Some(choice)) => format!("answer {id} {choice}"),
                (_, None) => format!("answer {id} -m \"ANSWER\""),
            },
        )
    }

    /// What happened, and the evidence.
    pub fn matter(&self) -> TextBuilder {
        let mut sheet = TextBuilder::default();
        sheet.heading(&self.headline);
        sheet.append(self.evidence.clone());
        sheet
    }

    pub fn sheet(&self) -> TextBuilder {
        let state = self.state;
        let mut sheet = TextBuilder::default();
        sheet.line(dim(format!(
            "Question {} of the run {}: {}.",
            self.question.id,
            state.name,
            words::progress(state)
        )));
        sheet.append(self.matter());
        sheet.gap();
        let width = self.outcomes.iter().map(|(choice, _)| choice.key().len()).max().unwrap_or(0);
        for (choice, outcome) in &self.outcomes {
            sheet.item(Text::from("  ") + accent(choice).padded(width + 2), outcome);
        }
        sheet.gap();
        let advice = match (&self.question.kind, self.recommended) {
            (_, Some(choice)) => choice.key(),
            (QuestionKind::Budget, _) => "run again with a higher budget",
            _ => "answer it",
        };
        sheet.line(good(format!("Recommended: {advice}")) + format!(", {}.", self.reason));
        sheet.verbatim("  ", accent(self.command()));
        sheet
    }
}

#[cfg(test)]
mod tests;
