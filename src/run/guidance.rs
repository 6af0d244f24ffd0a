//! What the user and the explorers have told a task.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::one_line;

/// How a brief introduces a note. A journal of 0.1.0 holds a note for `redo` with these words.
pub(super) const USER_SAID: &str = "The user said: ";

/// Something that every later brief of one task carries.
#[derive(Clone, Debug, PartialEq)]
pub enum Guidance {
    FromExplorer { question: String, answer: String },
    FromUser(UserNote),
}

/// The user's own words: an answer, or a note that nobody asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserNote {
    /// What an agent had asked.
    pub question: Option<String>,
    pub text: String,
    /// The note is for the briefs of its own task, and for nothing that others may read.
    pub is_private: bool,
}

impl UserNote {
    /// The note as one line of the history. A private note has none.
    pub(super) fn as_decision(&self) -> Option<String> {
        let line = match &self.question {
            Some(question) => format!("Asked: {question} Answered: {}", self.text),
            None => self.text.clone(),
        };
        (!self.is_private).then(|| one_line(&line))
    }
}

impl fmt::Display for Guidance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FromExplorer { question, answer } => {
                write!(f, "{question}\nAn explorer found: {answer}")
            }
            Self::FromUser(note) => note.fmt(f),
        }
    }
}

impl fmt::Display for UserNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.question {
            Some(question) => write!(f, "{question}\nThe user answered: {}", self.text)?,
            None => write!(f, "{USER_SAID}{}", self.text)?,
        }
        if self.is_private {
            f.write_str("\nThat is private: act on it, but quote it nowhere.")?;
        }
        Ok(())
    }
}
