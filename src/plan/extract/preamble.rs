//! Reads the part of a Markdown plan that comes before its first task or phase.

use std::ops::Range;

use super::task;
use crate::plan::Plan;
use crate::plan::blocks::{self, Block};
use crate::plan::layout::RepoLayout;
use crate::text::one_line;

/// A plan with no tasks yet, whose title, preamble and references come from the `opening` blocks of
/// `text`.
pub fn read(text: &str, opening: &[Block], layout: &RepoLayout) -> Plan {
    let title = opening
        .iter()
        .find(|block| block.heading_level() == Some(1));
    Plan {
        title: one_line(title.map_or("", |title| title.content)),
        preamble: without_banners(text, opening),
        references: task::references(&task::mentions(opening, layout)),
        ..Plan::default()
    }
}

/// The text of the opening without its banners.
fn without_banners(text: &str, opening: &[Block]) -> String {
    let whole = blocks::text_of(text, opening);
    let mut kept = String::new();
    let mut from = opening.first().map_or(0, |first| first.span.start);
    let end = from + whole.len();
    for banner in banners(text, opening).filter(|banner| banner.start < end) {
        kept.push_str(&text[from..banner.start]);
        from = end
            - text[banner.end.min(end)..end]
                .trim_start_matches('\n')
                .len();
    }
    kept.push_str(&text[from..end]);
    kept.trim().to_owned()
}

/// The bytes of each block that belongs to a banner. An agent is given one task, and must not be told
/// to do them all.
pub fn banners(text: &str, opening: &[Block]) -> impl Iterator<Item = Range<usize>> {
    let is_quoted = |block: &Block| text[block.span.clone()].trim_start().starts_with('>');
    let mut in_banner = false;
    let is_in_banner = move |block: &&Block| {
        // A banner that is a block quote runs on to the next blank line or label.
        in_banner = is_banner(block)
            || in_banner && is_quoted(block) && !block.follows_blank_line && block.field.is_none();
        in_banner
    };
    opening
        .iter()
        .filter(is_in_banner)
        .map(|block| block.span.clone())
}

/// Whether a block tells an agent to carry out the whole plan, as "For agentic workers: use this
/// skill" does.
fn is_banner(block: &Block) -> bool {
    let prose = block.words();
    let is_addressed =
        prose.starts_with_any("for-agentic-workers for-claude for-agents for-ai-agents for-codex");
    let names_skill = prose.contains_any("sub-skill subagent-driven-development executing-plans");
    let says_to_execute =
        prose.contains_any("this-plan the-plan task-by-task required 计划 計畫 計劃 任务 任務");
    block.is_prose()
        && (names_skill && (is_addressed || says_to_execute)
            || is_addressed && prose.contains_any("skill task-by-task"))
}
