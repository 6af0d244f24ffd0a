//! Divides a question among explorers.
//!
//! Every explorer costs money, so one explorer gets the whole question unless the question lists
//! many names, asks for everything of some kind, or the user asks for more explorers.

use crate::distinct::distinct;
use crate::plan::wording::{ProseWords, Strings, is_camel_case};

/// The title and the question of each topic that is researched for a planner. Each goes to an
/// explorer of its own.
pub const PLANNING_TOPICS: [(&str, &str); 3] = [
    (
        "The code",
        "Which files, types and functions would this goal change or build on, and how do they \
         work now?",
    ),
    (
        "Tests and conventions",
        "How is this project built and tested, with which exact commands, and how is one test run \
         alone? Where would the tests of this goal go, and which conventions and similar features \
         should the work follow?",
    ),
    (
        "What depends on it",
        "What else would this goal affect: callers, stored data, configuration, documents? What \
         could it break?",
    ),
];

/// Up to this many names, or this many files, one explorer does as well as several would.
const NAMES_PER_EXPLORER: usize = 4;
const FILES_PER_EXPLORER: usize = 150;

/// The part of a question that one explorer answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuestionShare {
    /// The names or files that this explorer covers. It is empty if the explorer has the whole
    /// question.
    pub part: String,
    pub question: String,
}

/// Divides `question`. `files` are the repository's files, sorted by path. `requested` is the
/// number of explorers that the user asked for, and `max_explorers` is the limit when the user gave
/// no number.
pub fn divide_question(
    question: &str,
    files: &[String],
    requested: Option<usize>,
    max_explorers: usize,
) -> Vec<QuestionShare> {
    let names = code_names(question);
    let name_lists = |count| {
        split_evenly(&names, count)
            .map(|it| it.join(", "))
            .collect()
    };
    let parts: Vec<String> = match requested {
        Some(count) if names.len() >= count.max(2 * NAMES_PER_EXPLORER) => name_lists(count),
        Some(count) => file_ranges(files, count),
        None if question.lines().count() > 1 && !asks_for_everything(question) => Vec::new(),
        None if names.len() >= 2 * NAMES_PER_EXPLORER => {
            name_lists(max_explorers.min(names.len() / NAMES_PER_EXPLORER))
        }
        None if asks_for_everything(question) => {
            file_ranges(files, max_explorers.min(files.len() / FILES_PER_EXPLORER))
        }
        None => Vec::new(),
    };
    if parts.len() < 2 {
        return vec![QuestionShare {
            part: String::new(),
            question: question.to_owned(),
        }];
    }
    let share = |part: String| QuestionShare {
        question: format!("{question}\n\nOther explorers cover the rest. Answer only for {part}."),
        part,
    };
    parts.into_iter().map(share).collect()
}

/// Whether the question asks for everything of some kind, so that the answers for parts of the tree
/// add up to the whole.
fn asks_for_everything(question: &str) -> bool {
    let wording = ProseWords::of(&question.to_lowercase());
    let is_total = wording
        .words()
        .take(4)
        .any_listed_in("all every each everywhere");
    wording.starts_with_any("audit inventory")
        || (is_total && wording.starts_with_any("find list show where check"))
}

/// The paths and symbols that the question mentions.
fn code_names(question: &str) -> Vec<&str> {
    let is_code = |word: &str| {
        word.len() > 3
            && (is_camel_case(word) || word.contains(['_', '/', '.']) || word.contains("::"))
    };
    let words = question.split([' ', '\t', '\n', ',']).filter_map(|word| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_');
        (!bare.is_empty() && (is_code(bare) || word.matches('`').count() == 2)).then_some(bare)
    });
    distinct(words)
}

/// Splits `items` into at most `count` slices. None is empty, and their lengths differ by at most
/// one.
fn split_evenly<T>(items: &[T], count: usize) -> impl Iterator<Item = &[T]> {
    let count = count.min(items.len());
    (0..count)
        .map(move |index| &items[index * items.len() / count..(index + 1) * items.len() / count])
}

/// Describes at most `count` ranges of `files`, of about the same size.
fn file_ranges(files: &[String], count: usize) -> Vec<String> {
    let describe = |range: &[String]| match range {
        [first, .., last] => {
            format!("the files from {first} to {last}, in the order of their paths")
        }
        _ => range.concat(),
    };
    split_evenly(files, count).map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(question: &str, files: usize, requested: Option<usize>) -> Vec<String> {
        let files: Vec<_> = (0..files).map(|number| format!("f{number:04}")).collect();
        divide_question(question, &files, requested, 4)
            .into_iter()
            .map(|share| share.part)
            .collect()
    }

    #[test]
    fn only_a_question_about_everything_or_the_user_adds_explorers() {
        let trace =
            "Why this?\nat a.rs\nat b.rs\nat c.rs\nat d.rs\nat e.rs\nat f.rs\nat g.rs\nat h.rs";
        for (question, files, requested, explorers) in [
            ("Where is the port set?", 5000, None, 1),
            ("Why do all the tests fail?", 5000, None, 1),
            ("How do parse_args and readConfig differ?", 5000, None, 1),
            (trace, 5000, None, 1),
            ("Find every use of unwrap", 100, None, 1),
            ("Find every use of unwrap", 300, None, 2),
            ("Audit the error handling", 5000, None, 4),
            ("List all TODOs", 5000, Some(1), 1),
            ("Where is the port set?", 5000, Some(6), 6),
            ("Where is the port set?", 2, Some(6), 2),
            ("Where is the port set?", 0, Some(6), 1),
        ] {
            assert_eq!(
                parts(question, files, requested).len(),
                explorers,
                "{question} in {files} files, {requested:?}"
            );
        }
    }

    #[test]
    fn the_parts_leave_nothing_out() {
        let question =
            "Who calls a_one, a_two, `new`, readAll, src/x.rs, Foo::bar, y.py and z_last()?";
        assert_eq!(
            parts(question, 9, None),
            [
                "a_one, a_two, new, readAll",
                "src/x.rs, Foo::bar, y.py, z_last"
            ]
        );
        assert_eq!(
            parts("Why?", 3, Some(2)),
            [
                "f0000",
                "the files from f0001 to f0002, in the order of their paths"
            ]
        );
    }
}
