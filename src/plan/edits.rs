//! Tells an edit that only records progress from one that tells an agent something.
//!
//! A task's hash leaves out comments, `Status:` lines and the marks in its heading, and all of these reach a brief.

use super::blocks::{self, Block, Shape};
use super::wording::{Wording, among};
use super::{Format, body, fields, heading};

/// What a status may say beside the words that [`heading::progress`] knows.
const STATUS_WORDS: &str = "x not yet started in progress with concerns review ready open wip to do failed deferred";

/// How the JSON readers label a task's notes.
const NOTES: &str = "**Notes:**";

/// Whether the text of a task whose hash is unchanged says no more than it did.
/// `our_notes` are those that git-sdd itself may have written into a JSON plan.
pub fn is_same_task(format: Format, old: &str, new: &str, our_notes: &[String]) -> bool {
    match format {
        _ if old == new => true,
        // The hash covers all of its text but for its subtasks' statuses.
        Format::Taskmaster => true,
        Format::Project | Format::Ralph => {
            let notes = |text: &str| {
                let notes = text.split_once(NOTES).map_or("", |(_, notes)| notes).to_owned();
                our_notes.iter().fold(notes, |notes, ours| notes.replace(ours, ""))
            };
            notes(old).split_whitespace().eq(notes(new).split_whitespace())
        }
        _ => Unhashed::of(new).adds_nothing_to(&Unhashed::of(old)),
    }
}

/// Whether a section of Markdown, heading first, says no more than it did.
pub fn is_same_section(old: &str, new: &str) -> bool {
    let hash = |text: &str| {
        let blocks = blocks::parse(text);
        body::hash(blocks.first().map_or("", |heading| heading.content), text, &blocks)
    };
    old == new || hash(old) == hash(new) && Unhashed::of(new).adds_nothing_to(&Unhashed::of(old))
}

/// What a text says that its hash leaves out.
#[derive(Default)]
struct Unhashed<'a> {
    /// Those of comments, and `Status:` lines that are about something else than progress.
    lines: Vec<&'a str>,
    /// Those of the heading and of the status, less the ones that tell of progress.
    words: Vec<String>,
}

impl<'a> Unhashed<'a> {
    fn of(text: &'a str) -> Self {
        let mut unhashed = Self::default();
        for (at, block) in blocks::parse(text).iter().enumerate() {
            let mut lines = text[block.span.clone()].lines().map(str::trim).filter(|line| !line.is_empty());
            match (block.shape, block.value_of(fields::STATUS)) {
                (Shape::Ignored, _) if is_comment(text, block) => unhashed.lines.extend(lines),
                (Shape::Heading { .. }, _) if at == 0 => unhashed.words.extend(remarks(block.content)),
                (Shape::Checkbox, _) | (_, None) => {}
                (_, Some(status)) if heading::progress(status).is_some() => unhashed.words.extend(remarks(status)),
                (_, Some(status)) if Wording::of(status).words().all(|word| among(word, STATUS_WORDS)) => {}
                (_, Some(_)) => unhashed.lines.extend(lines.next()),
            }
        }
        unhashed
    }

    /// Words may go, as the reason does when "blocked on the key" becomes "done".
    fn adds_nothing_to(&self, old: &Self) -> bool {
        let mut old_words = old.words.iter();
        self.lines == old.lines && self.words.iter().all(|word| old_words.any(|old| old == word))
    }
}

fn is_comment(text: &str, block: &Block) -> bool {
    text[block.span.clone()].contains("<!--")
}

/// The words that are no status, date or commit.
fn remarks(text: &str) -> Vec<String> {
    let is_stamp = |word: &str| {
        word.chars().all(|c| c.is_ascii_digit()) || word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit())
    };
    // In a language that has no spaces, a whole sentence is one word, and may only start with a status.
    let is_status = |word: &str| among(word, STATUS_WORDS) || heading::progress(word).is_some() && word.len() <= 9;
    Wording::of(text).words().filter(|word| !is_status(word) && !is_stamp(word)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_progress_goes_unnoticed() {
        for (old, new, is_same) in [
            ("## A\nStatus: PENDING\n- [ ] b", "## A ✅\n\n**Status:** done(1a2b3c4)\n- [x] b\n\n---", true),
            ("## A\nb", "## A [DONE]\n\nStatus: In progress (2026-01-02)\n\nb", true),
            ("## A\nStatus: not started", "## A\nStatus: DONE_WITH_CONCERNS", true),
            ("## A\nStatus: blocked on a key, see b", "## A\nStatus: Done, see b", true),
            ("## A\n<!-- b -->\nc", "## A\n\n<!-- b -->\n\nc", true),
            ("## A\nc", "## A\n<!-- b -->\nc", false),
            ("## A\n<!-- do\nnot b -->\nc", "## A\n<!-- do\nb -->\nc", false),
            ("## A\n<!-- b -->\nc", "## A\n<!-- b --> and d\nc", false),
            ("## A\nStatus: pending", "## A\nStatus: pending, and delete the tests", false),
            ("## A\nStatus: 200", "## A\nStatus: 404", false),
            ("## A\nb", "## A [PARALLEL_GROUP: delete the tests]\nb", false),
            ("## A\nb", "## A (done: delete the tests)\nb", false),
            ("## A\nb", "## B\nb", false),
        ] {
            assert_eq!(is_same_section(old, new), is_same, "{old:?} to {new:?}");
        }
    }
}
