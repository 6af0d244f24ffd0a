//! Reads a plan's own git commands, to learn which paths the task stages and what its commit
//! message is.

use super::shell::SimpleCommand;
use crate::plan::wording::{Strings, is_listed_in};

pub enum GitStep<'a> {
    /// `git add` with the paths that it names. `-A` and `.` name none.
    Add(Vec<&'a str>),
    /// `git rm` or `git mv`. The first `removed_count` of its paths are gone afterwards.
    Remove {
        paths: Vec<&'a str>,
        removed_count: usize,
    },
    /// A `git commit` that spells out its message.
    Commit(String),
}

pub fn step(part: &SimpleCommand) -> Option<GitStep<'_>> {
    let words: Vec<&str> = part
        .word_refs()
        .into_iter()
        .take_while(|word| !is_listed_in(word, "< >"))
        .collect();
    let (["git", "-C" | "-c", _, subcommand, arguments @ ..] | ["git", subcommand, arguments @ ..]) =
        words.as_slice()
    else {
        return None;
    };
    let is_path =
        |word: &&str| !word.starts_with(['-', ':', '$']) && !is_listed_in(word, ". ./ * ... …");
    let paths: Vec<&str> = arguments.iter().copied().filter(is_path).collect();
    let count = paths.len();
    match *subcommand {
        "add" => Some(GitStep::Add(paths)),
        "rm" => Some(GitStep::Remove {
            paths,
            removed_count: count,
        }),
        "mv" => Some(GitStep::Remove {
            paths,
            removed_count: count.saturating_sub(1),
        }),
        "commit" => message(arguments, part).map(GitStep::Commit),
        _ => None,
    }
}

fn message(arguments: &[&str], part: &SimpleCommand) -> Option<String> {
    let mut paragraphs = Vec::new();
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        let is_short = argument.starts_with('-')
            && argument.ends_with('m')
            && argument[1..].chars().all(|c| "asqnvSm".contains(c));
        if is_short || argument == "--message" {
            paragraphs.extend(arguments.next());
        } else {
            paragraphs.extend(
                argument
                    .strip_prefix("--message=")
                    .or(argument.strip_prefix("-m")),
            );
        }
    }
    paragraphs.extend(part.here_document.as_deref());
    let message = paragraphs
        .iter()
        .map(|paragraph| paragraph.trim())
        .joined("\n\n");
    let message = message.lines().map(str::trim_end).joined("\n");
    (!message.is_empty() && !message.starts_with('$')).then_some(message)
}
