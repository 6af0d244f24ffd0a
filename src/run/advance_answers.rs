//! The answers that the user gives before the questions arise, with `--answer` or under `[answers]`.

use std::collections::BTreeMap;

use super::{Choice, Question, QuestionKind, Response, RunState, UsedAnswer};
use crate::error::{Error, Result};
use crate::id::TaskId;
use crate::plan::wording::Strings;

/// The kinds of question that may be answered in advance, with their options. An approval, a proposal
/// and a task that the user has stopped are missing, since each needs the user to look.
const OPTIONS: [(&str, &[Choice]); 12] = {
    use Choice::*;
    [
        ("untested", &[Continue, Propose]),
        ("context", &[Skip]),
        ("blocked", &[Retry, Skip]),
        ("revisions", &[Retry, Accept, Skip]),
        ("check", &[Retry, Waive, Skip]),
        ("scope", &[Grant, Deny]),
        ("review", &[Retry, Accept, Skip]),
        ("red", &[Retry, Continue, Propose]),
        ("hook", &[Retry, Continue, Skip]),
        ("capacity", &[Wait, SelfReview, Push]),
        ("concerns", &[Continue]),
        ("step", &[Continue]),
    ]
};

#[derive(Clone, Debug, Default)]
pub struct AdvanceAnswers(BTreeMap<&'static str, Choice>);

impl AdvanceAnswers {
    /// `pairs` are kinds and options as the user wrote them. Of two for one kind, the later counts.
    pub fn parse(pairs: &[(String, String)]) -> Result<Self> {
        let parse = |(kind, option): &(String, String)| {
            let (kind, options) = OPTIONS
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(kind))
                .ok_or_else(|| {
                    let kinds = OPTIONS.iter().map(|(name, _)| *name).joined(", ");
                    Error::usage(format!(
                        "`{kind}` is no kind of question that can be answered in advance"
                    ))
                    .hint(format!("These can: {kinds}."))
                })?;
            let choice = options
                .iter()
                .find(|it| it.key().eq_ignore_ascii_case(option));
            choice.map(|choice| (*kind, *choice)).ok_or_else(|| {
                let keys = options.iter().map(|it| it.key()).joined(", ");
                Error::usage(format!("`{option}` is no answer to a `{kind}` question"))
                    .hint(format!("Its options: {keys}."))
            })
        };
        pairs.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    /// The answer to `question`, unless one of its kind has been used for its task already.
    pub(super) fn response(&self, state: &RunState, question: &Question) -> Option<Response> {
        let kind = question.kind.name();
        let choice = *self.0.get(kind)?;
        let is_used = |it: &UsedAnswer| it.kind == kind && it.task.as_ref() == question.subject();
        let applies = question.options().contains(&choice)
            && !matches!(question.kind, QuestionKind::Tampered { .. })
            && !state.used_answers.iter().any(is_used);
        applies.then(|| Response {
            in_advance: true,
            ..Response::choosing(question.id, choice)
        })
    }
}

impl RunState {
    /// The used answers for the task's checkpoint: its own, and those that came too late for the
    /// checkpoint of their own task, or have none.
    pub(super) fn advance_answers_to_record(&self, task: usize) -> Vec<String> {
        let is_recorded = |text: &String, task: usize| {
            self.checkpoint(task)
                .is_some_and(|(_, it)| it.advance_answers.contains(text))
        };
        let to_record = |used: &UsedAnswer| {
            let text = match (self.task_index(&used.task), &used.task) {
                (Some(own), _) if own == task => return Some(used.to_string()),
                (Some(other), _)
                    if !self.is_settled(other) || is_recorded(&used.to_string(), other) =>
                {
                    return None;
                }
                (_, Some(id)) => format!("{used} (task {id})"),
                (_, None) => format!("{used} (the run)"),
            };
            (!(0..self.tasks.len()).any(|task| is_recorded(&text, task))).then_some(text)
        };
        self.used_answers.iter().filter_map(to_record).collect()
    }
}

impl Question {
    /// The task that the question is about, or whose landing has raised it.
    pub(super) fn subject(&self) -> Option<&TaskId> {
        match &self.kind {
            QuestionKind::Step { landed } => Some(landed),
            QuestionKind::Concerns { tasks } => tasks.last(),
            _ => self.task.as_ref(),
        }
    }
}
