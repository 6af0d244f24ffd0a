//! The files that a task declares. `extract::files_block` reads them from the task's text.

use std::ops::Range;

use super::wording::is_listed_in;

#[derive(Default)]
pub struct DeclaredFiles {
    pub writable: Vec<String>,
    /// The writable paths that the task takes to exist, and those that it says to create.
    pub existing: Vec<String>,
    pub created: Vec<String>,
    /// The writable paths that are gone when the task is done.
    pub removed: Vec<String>,
    /// Paths outside the repository that the task knowingly leaves to a person.
    pub outside_repo: Vec<String>,
    /// The ranges of the task's blocks that make up its Files blocks.
    pub block_ranges: Vec<Range<usize>>,
}

/// Whether the verb of a line in a Files block implies that its file exists already.
pub fn says_to_modify(line: &str) -> bool {
    let verb = line
        .split(|c: char| !c.is_alphabetic())
        .find(|word| !word.is_empty());
    verb.is_some_and(|verb| {
        is_listed_in(
            &verb.to_lowercase(),
            "modify update edit change extend append delete remove 修改",
        )
    })
}
