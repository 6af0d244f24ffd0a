//! A stretch of a plan's document, and who gets it. Approval shows these, so that no line is dropped
//! unseen.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::TaskId;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part {
    pub lines: Lines,
    /// The part's heading, or else its first words.
    pub title: String,
    #[serde(flatten)]
    pub destination: Destination,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "goes_to", content = "task", rename_all = "snake_case")]
pub enum Destination {
    Task(TaskId),
    /// The briefs of the tasks of one phase.
    Phase,
    EveryBrief,
    /// The part's commands are checks of this task, or of every task. Its text has a second
    /// destination.
    Checks(Option<TaskId>),
    /// The part says which tasks wait for which.
    Order,
    User,
    Nobody,
}

/// A range of lines, counted from 1, with both of its ends. It is written `3-9`, or `3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Lines {
    pub first: usize,
    pub last: usize,
}

impl Lines {
    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.first == self.last {
            true => write!(f, "{}", self.first),
            false => write!(f, "{}-{}", self.first, self.last),
        }
    }
}

impl From<Lines> for String {
    fn from(lines: Lines) -> Self {
        lines.to_string()
    }
}

impl TryFrom<String> for Lines {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (first, last) = text.split_once(['-', '–']).unwrap_or((&text, &text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Self { first, last }),
            _ => Err(format!(
                "{text:?} is not a range of lines such as \"3-9\", counted from 1"
            )),
        }
    }
}
