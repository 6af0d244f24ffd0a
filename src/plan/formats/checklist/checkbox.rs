//! Reads the line of one checkbox: its box, its id, its title and its marks.

use crate::plan::Mark;
use crate::plan::blocks::{self, Block};
use crate::plan::markdown::heading;
use crate::plan::markdown::numbering::{self, NumberedAs};
use crate::plan::wording::{ProseWords, has_substring};
use crate::text::starts_with_digit;

/// The signs that may separate an id from its title.
const ID_PUNCTUATION: [char; 6] = ['.', ':', ')', '：', '、', '．'];

pub struct Checkbox {
    /// The index of the checkbox among the document's blocks.
    pub index: usize,
    pub indent: usize,
    pub id: Option<String>,
    /// The word before the id, in lower case, such as `task` or `unit`. Conductor writes `Task:`
    /// with no id.
    pub word: Option<String>,
    pub title: String,
    /// The status that the box, or a mark in the line, gives.
    pub mark: Mark,
    pub is_parallel: bool,
    /// The byte offset in the document at which the text starts, after the box and after the star
    /// with which Kiro marks an optional task.
    pub text_start: usize,
}

impl Checkbox {
    pub fn read(document: &str, index: usize, block: &Block) -> Option<Self> {
        let is_ticked = blocks::is_tick(&document[block.tick_span(document)?]);
        let starred = block.content.trim_start_matches('\\').strip_prefix('*');
        let starred = starred.filter(|rest| rest.starts_with(char::is_whitespace));
        let text = starred.unwrap_or(block.content).trim_start();
        let (line, marks) = heading::take_marks(text);
        // A legend such as `[ID] [P?] [Story] Description` shows the form of a task, and is no task
        // itself.
        if has_substring(&line, &["[ID]", "[P?]", "[Story]", "[TaskID]"]) || line.is_empty() {
            return None;
        }
        let named = numbering::read(&line)
            .filter(|it| NumberedAs::of(&it.word).is_work() && it.is_punctuated || it.word == "u");
        let unnumbered = line.strip_prefix("Task:").map(str::trim_start);
        let (id, title) = split_id(&line)
            .or(named.as_ref().map(|it| (it.id.as_str(), it.title.as_str())))
            .unzip();
        let title = title.or(unnumbered);
        let mark = match marks.status {
            _ if is_ticked => Mark::Done,
            Some(Mark::Skipped) => Mark::Skipped,
            _ if starred.is_some() => Mark::Skipped,
            Some(Mark::Blocked) => Mark::Blocked,
            _ => Mark::Pending,
        };
        Some(Self {
            index,
            indent: block.indent,
            title: without_story_label(title.unwrap_or(&line)).replace("**", ""),
            id: id.map(String::from),
            word: named
                .as_ref()
                .map(|it| it.word.clone())
                .or(unnumbered.map(|_| "task".to_owned())),
            mark,
            is_parallel: marks.group.is_some(),
            text_start: blocks::offset(document, text),
        })
    }

    /// Whether this id extends that of `whole`, as `2.1` extends `2`.
    pub fn is_subtask_of(&self, whole: &Self) -> bool {
        let ids = self.id.as_deref().zip(whole.id.as_deref());
        ids.and_then(|(part, whole)| part.strip_prefix(whole))
            .is_some_and(|rest| rest.starts_with('.'))
    }
}

pub fn is_spec_kit_id(id: &str) -> bool {
    id.strip_prefix(['T', 't'])
        .is_some_and(|rest| starts_with_digit(rest.trim_start_matches('-')))
}

/// Splits a line into the id that it starts with and the title. The number in `3 tests pass` is not
/// an id.
pub fn split_id(line: &str) -> Option<(&str, &str)> {
    let after_task_word = line
        .get(..5)
        .filter(|word| ProseWords::of(word).is_any("task"))
        .map(|_| &line[5..]);
    let (id, rest) = heading::split_id(
        after_task_word
            .unwrap_or(line)
            .trim_start_matches(['[', '`', '*', ' ']),
    )?;
    let rest = rest.trim_start_matches([']', '`', '*']);
    let is_punctuated = rest.starts_with(ID_PUNCTUATION);
    let is_number =
        starts_with_digit(id) && (is_punctuated || id.contains('.') || after_task_word.is_some());
    let title = rest
        .trim_start_matches(ID_PUNCTUATION)
        .trim_start_matches([' ', '-', '—', '–']);
    (is_number || is_spec_kit_id(id)).then_some((id, title))
}

/// The title without a leading label such as `[US1]`, which names the task's user story.
fn without_story_label(title: &str) -> &str {
    match title.split_once(']') {
        Some((label, rest)) if label.starts_with("[US") && !rest.trim().is_empty() => {
            rest.trim_start()
        }
        _ => title,
    }
}
