//! Finds the lines that serve as headings without a `#`: those that are underlined, and numbered
//! ones in bold or in plain text.
//!
//! In most plans such a line is only a step or a label within a task, so [`blocks::parse`] does not
//! take it for a heading. A reader asks for them when it has reason to.
//!
//! [`blocks::parse`]: super::blocks::parse

use super::blocks::{Block, BlockType};
use super::front_matter;
use super::numbering::{self, NumberedAs};

/// A bold line ranks below every heading that Markdown has.
pub const BOLD_LEVEL: usize = 7;

/// The level that the block at `index` has as a heading, if it is underlined.
pub fn underlined_level(text: &str, blocks: &[Block], index: usize) -> Option<usize> {
    let block = &blocks[index];
    let rule = blocks
        .get(index + 1)
        .filter(|rule| rule.kind == BlockType::Ignored && !rule.follows_blank_line)?;
    let stands_alone = block.kind == BlockType::Paragraph
        && !block.is_table_field()
        && (index == 0 || block.follows_blank_line)
        && !block.content.contains('\n');
    match text[rule.span.clone()].trim() {
        _ if !stands_alone => None,
        rule if rule.bytes().all(|byte| byte == b'=') => Some(1),
        rule if rule.bytes().all(|byte| byte == b'-') => Some(2),
        _ => None,
    }
}

/// Whether the block is a paragraph that opens in bold.
pub fn is_bold(block: &Block) -> bool {
    block.kind == BlockType::Paragraph
        && block.indent == 0
        && !block.is_table_field()
        && block.content.starts_with("**")
}

/// Turns the block into a heading whose title is its first line.
pub fn promote(block: &mut Block, level: usize) {
    block.kind = BlockType::Heading { level };
    block.content = block.content.lines().next().unwrap_or_default();
}

/// Turns each underlined line into a heading. Three dashes are also how people write a rule under a
/// paragraph, so they count only in a document with no `##` headings.
pub fn promote_underlined(text: &str, blocks: &mut [Block]) {
    let body_start = front_matter::find(text).map_or(0, |found| found.span.end);
    let has_subheadings = blocks.iter().any(|it| it.heading_level() > Some(1));
    for index in 0..blocks.len() {
        if let Some(level) = underlined_level(text, blocks, index)
            && blocks[index].span.start >= body_start
            && (level == 1 || !has_subheadings || blocks[index + 1].span.len() > "---".len())
        {
            promote(&mut blocks[index], level);
        }
    }
}

/// Turns each line such as `**Step 2: Add the cart**` into a heading. In a document that has no
/// other headings under its title, so is any line in bold that is not a label.
pub fn promote_bold(blocks: &mut [Block]) {
    let has_subheadings = blocks.iter().any(|it| it.heading_level() > Some(1));
    for block in blocks.iter_mut().filter(|block| is_bold(block)) {
        let line = block.content.lines().next().unwrap_or_default();
        let is_title = block.is_label_only() && !line.contains([':', '：']);
        if numbering::read(line).is_some() || is_title && !has_subheadings {
            promote(block, BOLD_LEVEL);
        }
    }
}

/// Turns each line such as `Phase 2: Pay` or `[Overview]` into a heading, in a text that has none, as
/// one that was copied from a terminal has not.
pub fn promote_named(blocks: &mut [Block]) {
    if blocks.iter().any(|it| it.heading_level() > Some(1)) {
        return;
    }
    for index in 0..blocks.len() {
        let follows_rule = index == 0 || blocks[index - 1].kind == BlockType::Ignored;
        let block = &mut blocks[index];
        if block.kind != BlockType::Paragraph || !(block.follows_blank_line || follows_rule) {
            continue;
        }
        let line = block.content.lines().next().unwrap_or_default();
        let bracketed = line
            .trim_end()
            .strip_prefix('[')
            .and_then(|it| it.strip_suffix(']'));
        if let Some(title) = bracketed.filter(|it| !it.contains(']')) {
            promote(block, 2);
            block.content = title;
            continue;
        }
        let Some(found) = numbering::read(line)
            .filter(|it| it.is_punctuated && line.starts_with(char::is_alphabetic))
        else {
            continue;
        };
        match NumberedAs::of(&found.word) {
            NumberedAs::Stage if !found.id.contains('.') => promote(block, 2),
            NumberedAs::Stage | NumberedAs::Unit => promote(block, 3),
            _ => {}
        }
    }
}
