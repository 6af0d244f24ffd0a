//! Reads the explicit fields of a task, such as `Depends on:` and `Commit:`. A field may
//! be bold, and may be a list item.

use super::blocks::{self, Block};
use super::heading::{self, UNNAMED_GROUP, has_digit};
use crate::distinct::distinct;
use crate::id::TaskId;
use crate::plan::wording::{ProseWords, is_listed_in, up_to};
use crate::text::{one_line, starts_with_digit};

const DEPENDENCIES: &str = "depends-on depends dependencies dependency blocked-by 依赖 依賴";

fn values<'a>(blocks: &[Block<'a>], labels: &str) -> impl Iterator<Item = &'a str> {
    blocks
        .iter()
        .filter_map(move |block| block.value_of(labels))
}

/// The parallel group that `Parallel group:` names, or that `Independent: true` implies.
pub fn group(blocks: &[Block]) -> Option<String> {
    let mut named = values(blocks, "parallel-group").filter_map(|value| {
        let name = value
            .trim_matches(['`', '[', ']', '*', ' '])
            .split_whitespace()
            .next()?
            .to_lowercase();
        (!is_listed_in(&name, "none no n/a - —")).then_some(name)
    });
    let is_independent = || {
        values(blocks, "independent").any(|value| ProseWords::of(value).starts_with_any("true yes"))
    };
    named
        .next()
        .or_else(|| is_independent().then(|| UNNAMED_GROUP.to_owned()))
}

pub fn complexity(blocks: &[Block]) -> impl Iterator<Item = ProseWords> {
    values(blocks, "complexity estimated-complexity tier").map(ProseWords::of)
}

/// The ids that `Depends on:` names, as they are written. A range such as `2-4` stays one id until
/// validation. `word` is what the plan calls its tasks, such as "task" or "unit".
pub fn dependencies(blocks: &[Block], word: &str) -> Vec<TaskId> {
    let words = format!("task tasks {word} {word}s");
    let mut ids = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let Some(value) = block.value_of(DEPENDENCIES) else {
            continue;
        };
        ids.extend(named_tasks(value, &words));
        if value.is_empty() {
            let is_under =
                |item: &&Block| item.is_item() && (item.indent > block.indent || !block.is_item());
            let items = blocks[index + 1..]
                .iter()
                .take_while(|item| is_under(item) && item.value_of(DEPENDENCIES).is_none());
            let items = items.filter(|item| item.words().starts_with_any(&words));
            ids.extend(items.flat_map(|item| named_tasks(item.content, &words)));
        }
    }
    distinct(ids).into_iter().map(TaskId::from).collect()
}

/// The task ids at the start of a field's value. An explanation after them is ignored, and so are
/// tasks of other plans.
fn named_tasks(value: &str, task_words: &str) -> Vec<String> {
    let mut plain = String::new();
    let mut depth = 0_usize;
    for c in one_line(value).chars() {
        match c {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            '–' | '~' => plain.push('-'),
            ',' | '，' | '、' | '&' | '+' | '/' => plain.push(' '),
            '*' | '`' | '[' | ']' => {}
            _ => plain.push(c),
        }
    }
    let plain = plain
        .replace("任务", " task ")
        .replace("任務", " task ")
        .replace(" through ", "-")
        .replace(" to ", "-");
    let head = [" — ", " - ", " # ", ". ", ": "]
        .iter()
        .fold(plain.as_str(), |head, end| up_to(head, &[end]));
    let mut ids = Vec::new();
    for clause in head
        .split(';')
        .filter(|clause| !ProseWords::of(clause).contains_any("plan part pr none"))
    {
        let mut says_task = false;
        for word in clause
            .split_whitespace()
            .map(|word| word.trim_matches(['.', '#']))
        {
            let lower = word.to_lowercase();
            let word = if lower.starts_with("task-") {
                &word["task-".len()..]
            } else {
                word
            };
            match heading::split_id(word) {
                _ if is_listed_in(&lower, task_words) => says_task = true,
                _ if is_listed_in(&lower, "and after both all complete completes first") => {}
                Some((id, "")) if says_task || is_bare_id(id, clause) => ids.push(id.to_owned()),
                _ => break,
            }
        }
    }
    ids
}

/// Whether a word is a task id even though "Task" does not precede it, unlike in `3 new packages`
/// or `sqlite3`.
fn is_bare_id(id: &str, clause: &str) -> bool {
    let is_numbered = starts_with_digit(id.trim_start_matches(|c: char| c.is_ascii_uppercase()));
    let is_list = || {
        clause
            .split_whitespace()
            .take(64)
            .all(|word| word == "and" || has_digit(word))
    };
    is_numbered && (id.starts_with('T') || id.len() <= 5 && is_list())
}

/// The message of a `Commit:` field, or of a step that says "commit" and quotes one.
pub fn commit_message(blocks: &[Block]) -> Option<String> {
    blocks
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, block)| block.is_prose())
        .find_map(|(index, block)| {
            let Some(value) =
                block.value_of("commit commit-message commit-msg suggested-commit 提交 提交信息")
            else {
                let fenced = blocks
                    .get(index + 1)
                    .filter(|next| next.is_fence() && is_conventional(next.content))
                    .map(Block::code);
                let quoted = fenced.or_else(|| {
                    blocks::code_spans(block.content)
                        .find(|code| is_conventional(code))
                        .map(one_line)
                })?;
                return block.prose_words().contains_any("commit").then_some(quoted);
            };
            let message = match blocks.get(index + 1) {
                Some(next) if value.is_empty() && next.is_fence() => next.code().trim().to_owned(),
                _ if value.starts_with('`') => one_line(blocks::code_spans(value).next()?),
                _ if value.starts_with(['"', '“']) => {
                    one_line(value.split(['"', '“', '”']).nth(1)?)
                }
                _ if is_conventional(value) || !value.starts_with(char::is_lowercase) => {
                    one_line(value)
                }
                _ => return None,
            };
            let is_remark = ProseWords::of(&message).starts_with_any("none no n-a yes cd")
                || !message.contains(' ') && message.is_ascii();
            let is_command = message.lines().any(|line| line.starts_with("git "));
            (!is_remark && !is_command).then_some(message)
        })
}

/// Whether a text starts like a conventional commit message, such as `feat(cart): add totals`.
fn is_conventional(text: &str) -> bool {
    text.trim_start().split_once(": ").is_some_and(|(head, _)| {
        is_listed_in(
            up_to(head, &["(", "!"]),
            "feat fix docs chore refactor test perf build ci style",
        )
    })
}
