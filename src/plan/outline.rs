//! A model's outline of a plan: where its tasks are, and what goes with each. It holds none of the
//! plan's words but paths and commands, so a brief always has the author's own text.

use serde::{Deserialize, Serialize};

use super::Lines;
use crate::id::{Digest, TaskId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Outline {
    /// The lines that bind all tasks, and go into every brief.
    pub shared: Vec<Lines>,
    /// The steps for a person.
    pub manual: Vec<Lines>,
    /// How the model read the document, or why it found no tasks.
    pub why: String,
    #[serde(rename = "task")]
    pub tasks: Vec<OutlinedTask>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutlinedTask {
    pub lines: Lines,
    pub title: String,
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub checks: Vec<String>,
    /// The tasks that this one waits for, each by its first line.
    #[serde(default)]
    pub after: Vec<usize>,
    #[serde(default)]
    pub done: bool,
    /// Code gives the id, and replaces any that a model gave.
    #[serde(default)]
    pub id: TaskId,
    /// The hash under which the task has landed. Code gives this too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed_as: Option<Digest>,
}

impl Outline {
    /// Reads a model's reply, which is TOML. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("```"))
            .collect();
        toml::from_str(&lines.join("\n"))
            .map_err(|error| format!("it cannot be read as an outline: {}", error.message()))
    }
}
