//! The part of a question's text that depends on its kind.

use crate::run::Choice;

/// The text that depends on a question's kind.
pub struct KindText {
    /// What happened, in a sentence. It ends in a colon if the evidence continues it.
    pub headline: String,
    pub advice: Advice,
    /// The reason for the advice, as the end of the sentence "Recommended: retry, ...".
    pub reason: &'static str,
}

/// What the user is advised to do.
pub enum Advice {
    Choose(Choice),
    /// The option is unlikely to help without a note, so the suggested command includes one.
    ChooseWithNote(Choice),
    AnswerInWords,
    RaiseBudget,
}

impl Advice {
    /// The recommended option, if the advice is to choose one.
    pub fn choice(&self) -> Option<Choice> {
        match self {
            Self::Choose(choice) | Self::ChooseWithNote(choice) => Some(*choice),
            Self::AnswerInWords | Self::RaiseBudget => None,
        }
    }
}

/// The text of a question for which the advice is simply to choose an option.
pub fn recommend(headline: impl Into<String>, choice: Choice, reason: &'static str) -> KindText {
    KindText {
        headline: headline.into(),
        advice: Advice::Choose(choice),
        reason,
    }
}
