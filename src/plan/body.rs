//! Reads one task from its Markdown, whatever format it came in.

use std::collections::HashSet;

use super::blocks::{self, Block, Piece, Shape};
use super::layout::Layout;
use super::wording::{Wording, distinct, one_line};
use super::{Task, UserCheckout, commands, fields, files, heading, path, tier};
use crate::id::{Digest, TaskId};

pub(super) const BY_HAND: &str =
    "manual manually by-hand visually in-the-browser in-a-browser 手动 手動 手測 手测 수동 вручную";
const TRYING: &str = "test tests testing verify verification check confirm smoke qa open try inspect 测 測 验 驗 \
    確認 확인 провер";

/// A task with all that `text` says: its hash, files, commands, explicit fields, mentions, references and tier.
/// `text` is the whole task, its heading or checkbox line first. The caller overrides what its format knows better.
pub fn read(id: TaskId, title: &str, text: &str, checkout: &UserCheckout) -> Task {
    let blocks = blocks::parse(text);
    read_blocks(id, title, text, &blocks, &Layout::in_checkout(&blocks, checkout))
}

/// [`read`] for a task that is a part of `document`, with what the whole of it gives away.
pub(super) fn read_blocks(id: TaskId, title: &str, document: &str, blocks: &[Block], layout: &Layout) -> Task {
    let files = files::read(blocks, layout);
    let steps = commands::read(blocks, &files, layout);
    let mut mentions = mentions(blocks, layout);
    let references = references(&mentions);
    let written: HashSet<_> = files.writable.iter().collect();
    mentions.retain(|mention| !written.contains(mention) && !path::is_outside(mention));
    let elsewhere = files.elsewhere.iter().map(|file| format!("Change {file}, which is outside the repository"));
    let mut task = Task {
        id,
        title: title.to_owned(),
        text: text_of(document, blocks).to_owned(),
        hash: hash(title, document, blocks),
        mark: fields::mark(blocks).unwrap_or_default(),
        blocker: fields::blocker(blocks),
        files: files.writable,
        staged: steps.staged,
        mentions,
        references,
        checks: steps.checks,
        proof: steps.proof,
        commands: steps.commands,
        withheld: steps.withheld,
        manual: manual_steps(blocks.get(1..).unwrap_or_default()).into_iter().chain(elsewhere).collect(),
        message: steps.message.or_else(|| fields::commit_message(blocks)).filter(|message| !has_placeholder(message)),
        depends_on: fields::dependencies(blocks),
        group: fields::group(blocks),
        ..Task::default()
    };
    (task.tier, task.tier_reason) = tier::choose(&task, blocks);
    task
}

/// The part of `document` that `blocks` cover, without the rules that set it off from the next.
pub(super) fn text_of<'a>(document: &'a str, blocks: &[Block]) -> &'a str {
    let last = blocks.iter().rfind(|block| block.shape != Shape::Ignored);
    blocks.first().zip(last).map_or("", |(first, last)| document[first.span.start..last.span.end].trim_end())
}

/// Checkpoints store this, so what goes into it must not change: every line that is not blank, less its trailing
/// space, with checkboxes emptied, and without `Status:` lines, rules, comments and the heading's marks.
pub(super) fn hash(title: &str, document: &str, blocks: &[Block]) -> Digest {
    let mut lines: Vec<String> = Vec::new();
    for (at, block) in blocks.iter().enumerate().filter(|(_, block)| block.shape != Shape::Ignored) {
        let mut own = document[block.span.clone()].lines().map(str::trim_end).filter(|line| !line.is_empty());
        match block.shape {
            Shape::Heading { .. } if at == 0 => lines.extend(own.next().map(|_| heading::unmarked(title))),
            Shape::Checkbox => {
                let unticked = |line: &str| line.split_once(']').map(|(_, rest)| format!("- [ ]{rest}"));
                lines.extend(own.next().and_then(unticked));
            }
            _ if block.value_of(fields::STATUS).is_some() => drop(own.next()),
            _ => {}
        }
        lines.extend(own.map(str::to_owned));
    }
    Digest::of(lines)
}

/// The files that the prose names, in code spans, in links or bare.
pub(super) fn mentions(blocks: &[Block], layout: &Layout) -> Vec<String> {
    let mut found = Vec::new();
    for piece in blocks.iter().filter(|block| block.is_prose()).flat_map(|block| blocks::pieces(block.content)) {
        match piece {
            Piece::Code(code) => found.extend((!code.contains(char::is_whitespace)).then_some(code)),
            Piece::Text(text) => {
                let words = text.split(|c: char| c.is_whitespace() || "(),;\"（），、。：".contains(c));
                let words =
                    words.map(|word| word.trim_start_matches(['*', '[', '@']).trim_end_matches(['.', ':', '*', ']']));
                found.extend(
                    words.filter(|word| word.contains('.') && (word.contains(['/', '\\']) || path::is_document(word))),
                );
            }
        }
    }
    let found =
        found.into_iter().filter(|word| !word.contains("://")).map(|word| layout.localise(&path::normalise(word)));
    distinct(
        found.filter(|found| path::is_file(found) && !path::is_absolute(found) && !path::is_in_git_directory(found)),
    )
}

/// Only documents: a brief must never carry `.env` because a task speaks of it.
pub(super) fn references(mentions: &[String]) -> Vec<String> {
    mentions.iter().filter(|mention| path::is_document(mention) && !mention.contains('*')).cloned().collect()
}

/// The steps that say that a person has to try something.
pub(super) fn manual_steps(blocks: &[Block]) -> Vec<String> {
    let is_manual = |block: &&Block| {
        let opening = || Wording::of(&blocks::without_code(block.content.lines().next().unwrap_or("")));
        let is_labelled = block
            .field
            .as_ref()
            .is_some_and(|field| field.label.opens_with("manual manually") && !field.value.is_empty());
        let is_trial = |step: Wording| step.has(BY_HAND) && step.has(TRYING);
        is_labelled || block.is_step() && is_trial(opening())
    };
    blocks.iter().filter(is_manual).map(|block| one_line(&block.content.replace("**", ""))).collect()
}

/// Whether a subject is still to be filled in, as `Fix <what broke>` is.
fn has_placeholder(message: &str) -> bool {
    let subject = message.lines().next().unwrap_or("");
    let is_blank = |rest: &str| rest.starts_with(char::is_lowercase) && rest.contains('>');
    !subject.contains(char::is_alphanumeric)
        || subject.contains("$(")
        || format!(" {subject}").split(" <").skip(1).any(is_blank)
}
