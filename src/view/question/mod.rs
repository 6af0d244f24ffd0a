//! Renders a question for the terminal and as JSON.
//!
//! Whoever reads a question has been called away from other work. So every question says where the
//! run stands, what happened, and what the evidence is. It then lists each option with its outcome,
//! recommends one with a reason, and ends with the command to type.
//!
//! `run/question.rs` says how to add a kind of question. Both forms of output follow from `kinds`
//! and `outcomes`.

mod composer;
mod kind_text;
mod kinds;
mod of_checks;
mod outcomes;

use composer::Composer;
use kind_text::{Advice, KindText};
use serde_json::{Value, json};

use super::text::{Text, accent, dim, good, strip_styles};
use super::text_builder::TextBuilder;
use super::words::{self, command, lasting_command};
use crate::run::{Choice, Question, RunState};

/// The whole question, for stdout.
pub fn question(state: &RunState, question: &Question) -> String {
    QuestionText::new(state, question).layout().fitted()
}

/// Adds each of `questions` in full.
pub fn add_questions<'a>(
    out: &mut TextBuilder,
    state: &RunState,
    questions: impl IntoIterator<Item = &'a Question>,
) {
    for question in questions {
        out.gap();
        out.append(QuestionText::new(state, question).layout());
    }
}

/// Everything that is said about one question.
pub struct QuestionText<'a> {
    composer: Composer<'a>,
    kind: KindText,
}

impl<'a> QuestionText<'a> {
    pub fn new(state: &'a RunState, question: &'a Question) -> Self {
        let mut composer = Composer {
            state,
            question,
            evidence: TextBuilder::default(),
        };
        Self {
            kind: composer.kind_text(),
            composer,
        }
    }

    pub fn headline(&self) -> &str {
        &self.kind.headline
    }

    /// Each of the question's options, with what choosing it leads to.
    fn outcomes(&self) -> Vec<(Choice, String)> {
        let answers = self.composer.question.answers().into_iter();
        answers
            .filter_map(|(choice, effect)| Some((choice?, self.composer.outcome(effect))))
            .collect()
    }

    /// Whether a note that comes with `choice` reaches an agent.
    pub fn takes_note(&self, choice: Choice) -> bool {
        let mut answers = self.composer.question.answers().into_iter();
        answers.any(|(offered, effect)| offered == Some(choice) && outcomes::takes_note(effect))
    }

    /// Whether the user may type an answer in their own words, in place of an option.
    pub fn takes_free_text(&self) -> bool {
        matches!(self.kind.advice, Advice::AnswerInWords)
    }

    /// The arguments of the command that follows the advice.
    fn advised_arguments(&self) -> String {
        let id = self.composer.question.id;
        match self.kind.advice {
            Advice::Choose(choice) => format!("answer {id} {choice}"),
            Advice::ChooseWithNote(choice) => format!("answer {id} {choice} -m \"NOTE\""),
            Advice::AnswerInWords => format!("answer {id} -m \"ANSWER\""),
            Advice::RaiseBudget => self.composer.run_with_higher_budget(),
        }
    }

    /// The headline and the evidence, without the options.
    pub fn description(&self) -> TextBuilder {
        let mut out = TextBuilder::default();
        out.heading(self.headline());
        out.append(self.composer.evidence.clone());
        out
    }

    /// The whole question, for the terminal.
    pub fn layout(&self) -> TextBuilder {
        let Composer {
            state, question, ..
        } = self.composer;
        let mut out = TextBuilder::default();
        out.line(dim(format!(
            "Question {} of the run {}: {}.",
            question.id,
            state.name,
            words::progress(state)
        )));
        out.append(self.description());
        out.gap();
        let width = question
            .options()
            .iter()
            .map(|choice| choice.key().len())
            .max()
            .unwrap_or(0);
        for (choice, outcome) in self.outcomes() {
            out.item(Text::from("  ") + accent(choice).padded(width + 2), outcome);
        }
        let mut effects = question.answers().into_iter().map(|(_, effect)| effect);
        if question.task.is_some() && effects.any(outcomes::takes_note) {
            out.line(dim(words::NOTES_ARE_KEPT));
        }
        out.gap();
        let advice = match self.kind.advice {
            Advice::Choose(choice) | Advice::ChooseWithNote(choice) => choice.key(),
            Advice::AnswerInWords => "answer it",
            Advice::RaiseBudget => "run again with a higher budget",
        };
        out.line(good(format!("Recommended: {advice}")) + format!(", {}.", self.kind.reason));
        out.verbatim("  ", accent(command(state, self.advised_arguments())));
        out
    }

    pub fn json(&self) -> Value {
        let question = self.composer.question;
        let options = self.outcomes().into_iter().map(|(choice, outcome)| {
            json!({ "key": choice.key(), "label": outcome, "recommended": self.kind.advice.choice() == Some(choice) })
        });
        json!({
            "id": question.id.to_string(),
            "kind": question.kind.name(),
            "task": question.task,
            "text": strip_styles(&self.description().render(None)).trim_end(),
            "options": options.collect::<Value>(),
            "reason": self.kind.reason,
            "command": lasting_command(self.composer.state, self.advised_arguments()),
        })
    }
}

#[cfg(test)]
mod tests;
