//! Tells whether an edit of a plan only records progress, or changes what an agent would be told.
//!
//! The hash of a task cannot answer that alone. It leaves out comments, `Status:` lines and the
//! marks in the heading, but all of these reach the brief.

use super::Format;
use super::blocks::{self, BlockType};
use super::markdown::{hash, heading, status};
use super::wording::{ProseWords, Strings, is_listed_in, trimmed_lines};

/// Further words that a status may consist of, besides those that [`heading::parse_status`] knows.
const STATUS_WORDS: &str =
    "x not yet started in progress with concerns review ready open wip to do failed deferred";

/// How the JSON readers label a task's notes.
const NOTES: &str = "**Notes:**";

/// Whether the `new` text of a task tells an agent nothing that the `old` text did not. The caller
/// has seen that their hashes are equal. `our_notes` are the notes that git-sdd itself may have
/// written into a JSON plan.
pub fn is_same_task(format: Format, old: &str, new: &str, our_notes: &[String]) -> bool {
    match format {
        _ if old == new => true,
        // The hash covers all of such a task, except for the statuses of its subtasks.
        Format::Taskmaster => true,
        Format::Project | Format::Ralph => {
            let notes = |text: &str| {
                let notes = text
                    .split_once(NOTES)
                    .map_or("", |(_, notes)| notes)
                    .to_owned();
                our_notes
                    .iter()
                    .fold(notes, |notes, ours| notes.replace(ours, ""))
            };
            notes(old)
                .split_whitespace()
                .eq(notes(new).split_whitespace())
        }
        _ => UnhashedText::of(new).adds_nothing_to(&UnhashedText::of(old)),
    }
}

/// Whether the `new` text of a Markdown section tells an agent nothing that the `old` text did not.
/// Both start with their heading.
pub fn is_same_section(old: &str, new: &str) -> bool {
    let hash_of = |text: &str| {
        let blocks = blocks::parse(text);
        hash::of_task(
            blocks.first().map_or("", |heading| heading.content),
            text,
            &blocks,
        )
    };
    old == new
        || hash_of(old) == hash_of(new)
            && UnhashedText::of(new).adds_nothing_to(&UnhashedText::of(old))
}

/// The parts of a text that its hash leaves out.
#[derive(Default)]
struct UnhashedText<'a> {
    /// The lines of HTML comments, and the `Status:` lines that are not about progress.
    lines: Vec<&'a str>,
    /// The words of the heading and of the status, without those that only record progress.
    words: Vec<String>,
}

impl<'a> UnhashedText<'a> {
    fn of(text: &'a str) -> Self {
        let mut unhashed = Self::default();
        for (index, block) in blocks::parse(text).iter().enumerate() {
            let written = &text[block.span.clone()];
            let mut lines = trimmed_lines(written);
            match (block.kind, block.value_of(status::LABELS)) {
                (BlockType::Ignored, _) if written.contains("<!--") => unhashed.lines.extend(lines),
                (BlockType::Heading { .. }, _) if index == 0 => {
                    unhashed.words.extend(remarks(block.content))
                }
                (BlockType::Checkbox, _) | (_, None) => {}
                (_, Some(status)) if heading::parse_status(status).is_some() => {
                    unhashed.words.extend(remarks(status))
                }
                (_, Some(status)) if ProseWords::of(status).words().all_listed_in(STATUS_WORDS) => {
                }
                (_, Some(_)) => unhashed.lines.extend(lines.next()),
            }
        }
        unhashed
    }

    /// Whether the lines are the same as in `old`, and no word was added. Words may be removed, as
    /// the reason is when "blocked on the key" becomes "done".
    fn adds_nothing_to(&self, old: &Self) -> bool {
        let mut old_words = old.words.iter();
        self.lines == old.lines
            && self
                .words
                .iter()
                .all(|word| old_words.any(|old| old == word))
    }
}

/// The words of `text` that are not a status, a part of a date or a commit id.
fn remarks(text: &str) -> Vec<String> {
    let is_date_or_commit = |word: &str| {
        word.chars().all(|c| c.is_ascii_digit())
            || word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit())
    };
    // In a language without spaces a whole sentence is one word, which may merely start with a
    // status. So a long word does not count as a status.
    let is_status = |word: &str| {
        is_listed_in(word, STATUS_WORDS) || heading::parse_status(word).is_some() && word.len() <= 9
    };
    ProseWords::of(text)
        .words()
        .filter(|word| !is_status(word) && !is_date_or_commit(word))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_progress_goes_unnoticed() {
        for (old, new, is_same) in [
            (
                "## A\nStatus: PENDING\n- [ ] b",
                "## A ✅\n\n**Status:** done(1a2b3c4)\n- [x] b\n\n---",
                true,
            ),
            (
                "## A\nb",
                "## A [DONE]\n\nStatus: In progress (2026-01-02)\n\nb",
                true,
            ),
            (
                "## A\nStatus: not started",
                "## A\nStatus: DONE_WITH_CONCERNS",
                true,
            ),
            (
                "## A\nStatus: blocked on a key, see b",
                "## A\nStatus: Done, see b",
                true,
            ),
            ("## A\n<!-- b -->\nc", "## A\n\n<!-- b -->\n\nc", true),
            ("## A\nc", "## A\n<!-- b -->\nc", false),
            (
                "## A\n<!-- do\nnot b -->\nc",
                "## A\n<!-- do\nb -->\nc",
                false,
            ),
            ("## A\n<!-- b -->\nc", "## A\n<!-- b --> and d\nc", false),
            (
                "## A\nStatus: pending",
                "## A\nStatus: pending, and delete the tests",
                false,
            ),
            ("## A\nStatus: 200", "## A\nStatus: 404", false),
            (
                "## A\nb",
                "## A [PARALLEL_GROUP: delete the tests]\nb",
                false,
            ),
            ("## A\nb", "## A (done: delete the tests)\nb", false),
            ("## A\nb", "## B\nb", false),
        ] {
            assert_eq!(is_same_section(old, new), is_same, "{old:?} to {new:?}");
        }
    }
}
