//! Builds a [`Task`] from the Markdown of one task.

use std::collections::HashSet;

use super::{files_block, tier};
use crate::distinct::distinct;
use crate::id::TaskId;
use crate::plan::blocks::{self, Block, Inline};
use crate::plan::files::DeclaredFiles;
use crate::plan::layout::RepoLayout;
use crate::plan::markdown::topic::{MANUAL_WORDS, SectionTopic, TESTING_WORDS};
use crate::plan::markdown::{fields, hash, status};
use crate::plan::wording::{ProseWords, first_line};
use crate::plan::{Check, Task, commands, path};
use crate::text::one_line;

/// Reads all that a task's text says: its hash, files, commands, explicit fields, mentions,
/// references and tier. `blocks` are the task's blocks in `document`, with its heading or checkbox
/// first. The caller then overrides whatever its format states more exactly.
pub fn read(
    id: TaskId,
    title: &str,
    document: &str,
    blocks: &[Block],
    layout: &RepoLayout,
) -> Task {
    let files = files_block::read(blocks, layout);
    let steps = commands::read(blocks, &files, layout);
    let mut mentions = mentions(blocks, layout);
    let references = references(&mentions);
    let written: HashSet<_> = files.writable.iter().collect();
    mentions.retain(|mention| !written.contains(mention) && !path::is_outside(mention));
    let outside_repo = files
        .outside_repo
        .iter()
        .map(|file| format!("Change {file}, which is outside the repository"));
    let status = status::field(document, blocks);
    let mut task = Task {
        id,
        title: title.to_owned(),
        text: blocks::text_of(document, blocks).to_owned(),
        hash: hash::of_task(title, document, blocks),
        mark: status.and_then(status::mark_of).unwrap_or_default(),
        blocker: status.and_then(status::blocker),
        files: files.writable,
        existing: files.existing,
        created: files.created,
        mentions,
        references,
        manual_steps: manual_steps(blocks.get(1..).unwrap_or_default())
            .into_iter()
            .chain(outside_repo)
            .collect(),
        message: steps
            .message
            .or_else(|| fields::commit_message(blocks))
            .filter(|message| !has_placeholder(message)),
        depends_on: fields::dependencies(blocks, "task"),
        group: fields::group(blocks),
        ..steps
    };
    (task.tier, task.tier_reason) = tier::choose(&task, blocks);
    task
}

/// Sorts the commands of `markdown`, a section on how to verify the work, as if the task ended with
/// that section. The result has only the fields that come from commands.
pub fn verification(task: &Task, markdown: &str, layout: &RepoLayout) -> Task {
    let files = DeclaredFiles {
        writable: task.files.clone(),
        ..DeclaredFiles::default()
    };
    let text = format!("# Task\n## Verification\n{markdown}");
    commands::read(&blocks::parse(&text), &files, layout)
}

/// Gives `task` the checks of a [`verification`]. Returns whether there are any.
pub fn add_checks(task: &mut Task, verification: &Task) -> bool {
    let is_passing = |check: &&Check| matches!(check, Check::Command { .. });
    let checks: Vec<_> = verification.checks.iter().filter(is_passing).collect();
    for &check in &checks {
        // The task's own word on a command stands, also where it expects the command to fail.
        if !task
            .checks
            .iter()
            .any(|own| own.shell_command() == check.shell_command())
        {
            task.checks.push(check.clone());
            task.guessed
                .extend(verification.guessed.iter().find(|it| *it == check).cloned());
        }
    }
    !checks.is_empty()
}

/// The files that the prose names, whether in code spans, in links or as plain words.
pub fn mentions(blocks: &[Block], layout: &RepoLayout) -> Vec<String> {
    let mut candidates = Vec::new();
    for piece in blocks
        .iter()
        .filter(|block| block.is_prose())
        .flat_map(|block| blocks::split_inline(block.content))
    {
        match piece {
            Inline::Code(code) => {
                candidates.extend((!code.contains(char::is_whitespace)).then_some(code))
            }
            Inline::Text(text) => {
                let words =
                    text.split(|c: char| c.is_whitespace() || "(),;\"（），、。：".contains(c));
                let words = words.map(|word| {
                    word.trim_start_matches(['*', '[', '@'])
                        .trim_end_matches(['.', ':', '*', ']'])
                });
                candidates.extend(words.filter(|word| {
                    word.contains('.') && (word.contains(['/', '\\']) || path::is_document(word))
                }));
            }
        }
    }
    let candidates = candidates
        .into_iter()
        .filter(|word| !word.contains("://"))
        .map(|word| layout.make_relative(&path::normalise(word)));
    distinct(candidates.filter(|word| {
        path::is_file(word) && !path::is_absolute(word) && !path::is_in_git_directory(word)
    }))
}

/// The mentioned files that a brief may carry. Only documents count: a brief must never carry
/// `.env` because a task speaks of it.
pub fn references(mentions: &[String]) -> Vec<String> {
    mentions
        .iter()
        .filter(|mention| path::is_document(mention) && !mention.contains('*'))
        .cloned()
        .collect()
}

/// The steps that ask a person to test something by hand.
pub fn manual_steps(blocks: &[Block]) -> Vec<String> {
    let is_manual = |block: &&Block| {
        let is_manual_test = || {
            let opening = ProseWords::of(&blocks::without_code(first_line(block.content)));
            opening.contains_any(MANUAL_WORDS) && opening.contains_any(TESTING_WORDS)
        };
        block.label_starts_with("manual manually") && !block.is_label_only()
            || block.is_step() && is_manual_test()
    };
    let mut steps = Vec::new();
    for section in blocks.chunk_by(|_, next| !next.opens_section()) {
        // Under a title such as "Manual verification", each item is a step.
        let is_for_a_person = section[0].opens_section()
            && SectionTopic::of(section[0].content) == SectionTopic::Manual;
        let items = section[1..]
            .iter()
            .take_while(|it| it.is_item() && !it.label_starts_with("step"));
        match Vec::from_iter(items.filter(|_| is_for_a_person)) {
            items if items.is_empty() => steps.extend(section.iter().filter(is_manual)),
            items => {
                let rest = section[1 + items.len()..].iter().filter(is_manual);
                steps.extend(items.into_iter().chain(rest));
            }
        }
    }
    steps
        .iter()
        .map(|block| one_line(&block.content.replace("**", "")))
        .collect()
}

/// Whether a commit message's subject is still to be filled in, as `Fix <what broke>` is.
fn has_placeholder(message: &str) -> bool {
    let subject = first_line(message);
    let is_placeholder = |rest: &str| rest.starts_with(char::is_lowercase) && rest.contains('>');
    !subject.contains(char::is_alphanumeric)
        || subject.contains("$(")
        || format!(" {subject}")
            .split(" <")
            .skip(1)
            .any(is_placeholder)
}
