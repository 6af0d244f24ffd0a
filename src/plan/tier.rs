//! Chooses how capable a model a task needs.

use std::fmt;

use super::blocks::Block;
use super::wording::{Wording, among};
use super::{Task, commands, fields};
use serde::{Deserialize, Serialize};

/// So much of any line is taken for a step's title or a label, which leaves nothing to work out.
const LABEL_BYTES: usize = 40;
const FEW_FILES: usize = 3;
const MANY_FILES: usize = 8;

/// The tier that a plan's own word for a task's complexity stands for.
pub fn named(complexity: &str) -> Option<Tier> {
    let word = complexity.trim().to_lowercase();
    let names = [
        ("mechanical trivial simple low easy", Tier::Mechanical),
        ("integration moderate medium", Tier::Integration),
        ("architecture complex high hard", Tier::Architecture),
    ];
    names.into_iter().find(|(words, _)| among(&word, words)).map(|(_, tier)| tier)
}

/// The tier, and a short reason for it.
pub(super) fn choose(task: &Task, blocks: &[Block]) -> (Tier, String) {
    for said in fields::complexity(blocks) {
        if let Some((tier, word)) = said.words().next().and_then(|word| Some((named(word)?, word))) {
            return (tier, format!("the plan says {word}"));
        }
    }
    let code: usize =
        blocks.iter().filter(|block| commands::is_source_code(block)).map(|block| block.content.len()).sum();
    let prose: usize = blocks
        .iter()
        .filter(|block| block.is_prose())
        .map(|block| block.content.len().saturating_sub(LABEL_BYTES))
        .sum();
    // A snippet in a page of prose leaves most of the work to the agent.
    let is_spelled_out = code > 0 && code >= prose;
    let files = task.files.len();
    let counted = if files == 1 { "1 file".to_owned() } else { format!("{files} files") };
    let is_design = Wording::of(&task.title).opens_with("design redesign architect rearchitect re-architect");
    match (files, is_spelled_out) {
        (_, false) if is_design => (Tier::Architecture, "design work".to_owned()),
        (MANY_FILES.., false) => (Tier::Architecture, format!("{counted}, described in prose")),
        (_, false) => (Tier::Integration, "described in prose".to_owned()),
        (0, true) => (Tier::Integration, "it names no files".to_owned()),
        (1..=FEW_FILES, true) => (Tier::Mechanical, format!("{counted}, with the code spelled out")),
        (_, true) => (Tier::Integration, format!("{counted}, with the code spelled out")),
    }
}

/// How capable a model a task needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Mechanical,
    #[default]
    Integration,
    Architecture,
}

impl Tier {
    /// The next tier, or the same at the top.
    #[must_use]
    pub fn up(self) -> Self {
        match self {
            Self::Mechanical => Self::Integration,
            Self::Integration | Self::Architecture => Self::Architecture,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mechanical => "mechanical",
            Self::Integration => "integration",
            Self::Architecture => "architecture",
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
