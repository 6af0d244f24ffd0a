//! Chooses how capable a model a task needs.

use crate::plan::blocks::Block;
use crate::plan::markdown::fields;
use crate::plan::wording::{ProseWords, is_listed_in};
use crate::plan::{Task, Tier, commands};

/// This many bytes of each block do not count as prose. They are taken for a step's title or a
/// label, which leaves the agent nothing to work out.
const LABEL_BYTES: usize = 40;
const FEW_FILES: usize = 3;
const MANY_FILES: usize = 8;

/// The tier that a word for a task's complexity stands for. `word` is in lower case.
fn named(word: &str) -> Option<Tier> {
    let names = [
        ("mechanical trivial simple low easy", Tier::Mechanical),
        ("integration moderate medium", Tier::Integration),
        ("architecture complex high hard", Tier::Architecture),
    ];
    names
        .into_iter()
        .find(|(words, _)| is_listed_in(word, words))
        .map(|(_, tier)| tier)
}

/// The task's tier, and a short reason for it. A complexity that the plan states decides. Otherwise
/// the tier follows from the number of files, and from how much of the task is given as code.
pub fn choose(task: &Task, blocks: &[Block]) -> (Tier, String) {
    for complexity in fields::complexity(blocks) {
        if let Some(word) = complexity.words().next()
            && let Some(tier) = named(word)
        {
            return (tier, format!("the plan says {word}"));
        }
    }
    let mut code_bytes = 0;
    let mut prose_bytes = 0;
    for block in blocks {
        if commands::is_source_code(block) {
            code_bytes += block.content.len();
        } else if block.is_prose() {
            prose_bytes += block.content.len().saturating_sub(LABEL_BYTES);
        }
    }
    // A snippet in a page of prose leaves most of the work to the agent.
    let is_spelled_out = code_bytes > 0 && code_bytes >= prose_bytes;
    let files = task.files.len();
    let file_count = if files == 1 {
        "1 file".to_owned()
    } else {
        format!("{files} files")
    };
    let spelled_out = format!("{file_count}, with the code spelled out");
    let is_design = ProseWords::of(&task.title)
        .starts_with_any("design redesign architect rearchitect re-architect");
    match (files, is_spelled_out) {
        (_, false) if is_design => (Tier::Architecture, "design work".to_owned()),
        (MANY_FILES.., false) => (
            Tier::Architecture,
            format!("{file_count}, described in prose"),
        ),
        (_, false) => (Tier::Integration, "described in prose".to_owned()),
        (0, true) => (Tier::Integration, "it names no files".to_owned()),
        (1..=FEW_FILES, true) => (Tier::Mechanical, spelled_out),
        (_, true) => (Tier::Integration, spelled_out),
    }
}
