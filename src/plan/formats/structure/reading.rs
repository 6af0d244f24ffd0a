//! One way to read a document, with a score to compare it with the others by.

use crate::plan::formats::headings::HeadingOutline;

pub struct Reading {
    pub outline: HeadingOutline,
    /// The share of the document that the tasks are, times how sure their titles make us.
    pub score: f64,
}

impl Reading {
    /// Of two that score alike, the first is the better.
    pub fn better(first: Self, second: Self) -> Self {
        if second.score > first.score {
            second
        } else {
            first
        }
    }
}
