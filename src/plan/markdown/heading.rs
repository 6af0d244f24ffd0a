//! Reads a task's heading: its id, its title, and marks such as `[P]` or `(DONE)` around them.

use crate::plan::Mark;
use crate::plan::wording::{ProseWords, is_listed_in, up_to};
use crate::text::one_line;

const TASK_WORDS: &str =
    "task 任务 任務 タスク 태스크 작업 задача задание tarea tarefa tâche aufgabe";
const SEPARATORS: [char; 11] = [':', '：', '—', '–', '-', '.', '·', '、', '|', ')', '．'];
const MAX_TITLE_CHARS: usize = 72;
const DONE_SIGNS: [char; 4] = ['✅', '✓', '✔', '☑'];

#[derive(Clone, Default)]
pub struct TaskHeading {
    /// The word before the id, in lower case, such as `task` or `phase`. It may be empty.
    pub word: String,
    pub id: String,
    pub title: String,
    /// Punctuation separates the id from the title. `Task 3 notes` has none, so it may be a
    /// section about a task rather than the task itself.
    pub is_punctuated: bool,
    pub marks: HeadingMarks,
}

/// What the marks in a heading say: `[P]`, `[PARALLEL_GROUP: a]`, `(DONE)`, `[x]`, `✅`.
#[derive(Clone, Default)]
pub struct HeadingMarks {
    pub group: Option<String>,
    pub status: Option<Mark>,
    /// See [`looks_done`].
    pub looks_done: bool,
}

/// The group of the tasks that are marked as parallel without the name of a group.
pub const UNNAMED_GROUP: &str = "P";

/// Reads `Task 3: Title`.
pub fn read(text: &str) -> Option<TaskHeading> {
    let (text, marks) = take_marks(text);
    // A section number may come first: `2.1 Task 3`.
    let rest = strip_first_word(
        text.trim_start_matches(|c: char| !c.is_alphabetic()),
        TASK_WORDS,
    )?;
    let (id, rest) = split_id(rest.trim_start_matches([' ', '#', '-', '_']))?;
    let heading = TaskHeading::new("task".to_owned(), id, rest, marks);
    (!rest.starts_with(['\'', '’']) && (heading.is_punctuated || has_digit(id))).then_some(heading)
}

impl TaskHeading {
    /// `rest` is what follows the id in the heading.
    pub fn new(word: String, id: &str, rest: &str, marks: HeadingMarks) -> Self {
        let rest = rest.trim_start();
        let title = match rest.strip_prefix(SEPARATORS) {
            Some(title) => title
                .strip_prefix("- ")
                .unwrap_or(title)
                .trim_start_matches(['—', ' ']),
            None => rest,
        };
        Self {
            word,
            id: id.to_owned(),
            title: if title.is_empty() {
                format!("Task {id}")
            } else {
                title.to_owned()
            },
            is_punctuated: rest.is_empty()
                || rest.starts_with(SEPARATORS)
                || rest.starts_with(['(', '（', '[']),
            marks,
        }
    }

    /// A heading that has no id of its own, and is given `id`.
    pub fn unnumbered(line: &str, id: String) -> Self {
        let (title, marks) = take_marks(line);
        Self {
            id,
            title,
            marks,
            ..Self::default()
        }
    }
}

/// Whether a heading is that of a task or a phase which has a word in place of a number, as "Final
/// Task: Docs" has. `word` is what the plan calls its tasks.
pub fn is_unnumbered(line: &str, word: &str) -> bool {
    let label = ProseWords::of(up_to(line, &[":", "：", " — ", " - ", "("]));
    let words: Vec<_> = label.words().collect();
    match words[..] {
        [only] => only == word,
        [first, second] => {
            second == word
                && first.is_ascii()
                && !is_listed_in(first, "current next each per this future the")
                || first == word && is_listed_in(second, "final last")
        }
        _ => false,
    }
}

/// An id for a task that has none, among tasks that have: the first word of its heading.
pub fn id_from_words(line: &str) -> String {
    let words = ProseWords::of(line);
    let word = words
        .words()
        .find(|word| word.is_ascii() && !is_listed_in(word, "task phase step"));
    word.unwrap_or("extra").to_owned()
}

/// The rest of `text`, if it starts with a word of `vocabulary` in any letter case.
fn strip_first_word<'a>(text: &'a str, vocabulary: &str) -> Option<&'a str> {
    vocabulary.split(' ').find_map(|word| {
        let (head, rest) = text.split_at_checked(word.len())?;
        (head.to_lowercase() == word && !rest.starts_with(|c: char| c.is_ascii_alphabetic()))
            .then_some(rest)
    })
}

/// Splits a text such as `4b.1: x` into the id that it starts with and the rest. An id contains a
/// digit, or is one letter.
pub fn split_id(text: &str) -> Option<(&str, &str)> {
    let run = |from: usize| {
        text[from..]
            .bytes()
            .take_while(u8::is_ascii_alphanumeric)
            .count()
    };
    let mut end = run(0);
    while end > 0 && text[end..].starts_with(['.', '-', '_']) {
        let part = &text[end + 1..end + 1 + run(end + 1)];
        if !has_digit(part) && part.len() != 1 {
            break;
        }
        end += 1 + part.len();
    }
    let id = &text[..end];
    (has_digit(id) || id.len() == 1).then(|| text.split_at(end))
}

/// Shortens a line to the length of a commit subject, and cuts between words if it can.
pub fn shortened(line: &str) -> String {
    if line.chars().count() <= MAX_TITLE_CHARS {
        return line.to_owned();
    }
    let head: String = line.chars().take(MAX_TITLE_CHARS - 1).collect();
    format!(
        "{}…",
        head.rsplit_once(' ')
            .map_or(head.as_str(), |(words, _)| words)
    )
}

/// A title for a list item: the words in bold that it opens with, or else its first words.
pub fn title_of_item(content: &str) -> String {
    let line = one_line(content);
    let bold = line
        .strip_prefix("**")
        .and_then(|rest| rest.split_once("**"));
    let lead = bold
        .map(|(lead, _)| lead)
        .filter(|lead| lead.split(' ').count() > 2);
    shortened(
        lead.unwrap_or(&line)
            .replace("**", "")
            .trim_end_matches([':', '.']),
    )
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Splits a heading's line into its text, without marks or emphasis, and the marks that it had.
pub fn take_marks(line: &str) -> (String, HeadingMarks) {
    let mut marks = HeadingMarks {
        looks_done: looks_done(line),
        ..HeadingMarks::default()
    };
    let mut kept = String::new();
    let line = one_line(line);
    let mut rest = line.as_str();
    while let Some(open) = rest.find(['[', '(', '`']) {
        let closer = match rest.as_bytes()[open] {
            b'[' => ']',
            b'(' => ')',
            _ => '`',
        };
        let Some(close) = rest[open + 1..].find(closer).map(|at| open + 1 + at) else {
            break;
        };
        let inside = &rest[open + 1..close];
        let is_mark = match closer {
            '`' => inside
                .strip_prefix('[')
                .and_then(|mark| mark.strip_suffix(']'))
                .is_some_and(|mark| marks.record(mark)),
            _ if rest[..open].ends_with(|c: char| c.is_ascii_alphabetic() || c == '/') => false,
            ']' => marks.record(inside),
            _ => inside.len() > 1 && marks.record(inside),
        };
        kept.push_str(&rest[..if is_mark { open } else { close + 1 }]);
        rest = &rest[close + 1..];
    }
    kept.push_str(rest);
    let mut kept = one_line(&kept);
    // A tick at the end of a title may be part of the title, and must not cause the task to be
    // skipped. So a tick counts only at the start, or with a status after it.
    if let Some((before, after)) = kept.split_once(DONE_SIGNS)
        && let after = after.trim_start_matches('\u{fe0f}')
        && (before.is_empty() || parse_status(after) == Some(Mark::Done))
    {
        marks.status = Some(Mark::Done);
        kept = one_line(if before.is_empty() {
            after
        } else {
            before.trim_end_matches([' ', '—', '-'])
        });
    }
    for emphasis in ["**", "~~"] {
        if kept.starts_with(emphasis)
            || kept.ends_with(emphasis) && kept.matches(emphasis).count() % 2 == 0
        {
            kept = kept.replacen(emphasis, "", 2);
        }
    }
    (one_line(&kept), marks)
}

/// The heading without anything that might be a status, for the task's hash. This removes more than
/// [`take_marks`] does: a trailing `✅` or `— done` is too uncertain to skip the task for, but
/// adding one does not change the task.
pub fn without_status(line: &str) -> String {
    let title = take_marks(line).0;
    let title =
        title.trim_end_matches(|c| DONE_SIGNS.contains(&c) || matches!(c, '\u{fe0f}' | ' '));
    let is_status = |word: &str| !word.contains(' ') && parse_status(word).is_some();
    let before_status = [" — ", " – ", " - "]
        .iter()
        .find_map(|dash| title.rsplit_once(dash).filter(|it| is_status(it.1)));
    before_status.map_or(title, |(before, _)| before).to_owned()
}

/// Whether a title is struck out, or ends in a tick or in words such as `— COMPLETE (May 2)`. These
/// are less certain than the marks of [`take_marks`], since a title may be about a tick.
pub fn looks_done(line: &str) -> bool {
    let line = line.trim().trim_matches('*');
    let says_done = |text: &str| {
        let words = ProseWords::of(up_to(text, &["(", "（"]));
        words.words().count() <= 1 && parse_status(text) == Some(Mark::Done)
    };
    let after_sign = line.rsplit_once(DONE_SIGNS).map(|(_, after)| after);
    let after_dash = [" — ", " – ", " - "]
        .iter()
        .find_map(|dash| line.rsplit_once(dash));
    line.starts_with("~~") && line.ends_with("~~")
        || after_sign.is_some_and(|after| {
            ProseWords::of(up_to(after, &["("])).is_empty()
                || parse_status(after) == Some(Mark::Done)
                || ProseWords::of(after)
                    .starts_with_any("shipped fixed implemented merged resolved")
        })
        || after_dash
            .is_some_and(|(_, after)| !after.contains(char::is_lowercase) && says_done(after))
}

impl HeadingMarks {
    /// Records the text between a pair of brackets if it is a mark, and returns whether it is one.
    fn record(&mut self, inside: &str) -> bool {
        let (label, value) = inside.split_once([':', '=', '：']).unwrap_or((inside, ""));
        let label = ProseWords::of(label);
        if label.is_any("parallel-group") && !value.trim().is_empty() {
            self.group = Some(value.trim().to_lowercase());
        } else if label.is_any("p parallel") && value.is_empty() {
            self.group = Some(UNNAMED_GROUP.to_owned());
        } else if is_listed_in(inside, "x X") {
            self.status = Some(Mark::Done);
        } else if inside == " " {
            self.status = Some(Mark::Pending);
        } else if let Some(mark) = parse_status(inside).filter(|_| label.words().count() == 1) {
            self.status = Some(mark);
        } else {
            return false;
        }
        true
    }
}

/// Reads a status such as `done(4f2a9c1)` or `blocked on a key`. Gives `None` for any other text.
pub fn parse_status(status: &str) -> Option<Mark> {
    let wording = ProseWords::of(status);
    if wording.starts_with_any("pending todo in-progress not-started") {
        Some(Mark::Pending)
    } else if wording.starts_with_any("blocked") {
        Some(Mark::Blocked)
    } else if wording.starts_with_any("skipped cancelled canceled dropped") {
        Some(Mark::Skipped)
    } else {
        let is_done = wording
            .starts_with_any("done complete completed finished completado completada concluído concluída 已完成 完成 完了 완료")
            || (wording.is_empty() && status.contains(DONE_SIGNS));
        is_done.then_some(Mark::Done)
    }
}
