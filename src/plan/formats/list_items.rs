//! Finds where the items of a list end, whether or not their bodies are indented.

use crate::plan::blocks::{Block, BlockType};

/// For each of `starts`, which are the indices of list items in order, the index of the first block
/// after it that does not belong to it. A later item that is indented further does belong to it.
///
/// Some authors do not indent an item's body. That shows where text stands between two items, and
/// then the text after the last item of a section is taken for its body too.
pub fn ends(blocks: &[Block], starts: &[usize]) -> Vec<usize> {
    let is_start = |index: usize| starts.binary_search(&index).is_ok();
    let extents = starts.iter().map(|&start| {
        let indented = indented_end(blocks, start, is_start);
        let limit = (indented..blocks.len())
            .find(|&index| is_start(index) || blocks[index].heading_level().is_some())
            .unwrap_or(blocks.len());
        // A label just before the next item introduces that item.
        let is_body = |&index: &usize| {
            let block = &blocks[index];
            block.kind != BlockType::Ignored && !block.is_label_only()
        };
        let whole = (indented..limit)
            .rfind(is_body)
            .map_or(indented, |last| last + 1);
        (indented, whole, is_start(limit))
    });
    let extents: Vec<_> = extents.collect();
    let inner = || extents.iter().filter(|(.., is_followed)| *is_followed);
    let with_bodies = inner()
        .filter(|(indented, whole, _)| whole > indented)
        .count();
    let are_unindented = with_bodies * 2 > inner().count();
    let end = |(&(indented, whole, is_followed), &start): (&(usize, usize, bool), &usize)| {
        let is_own_fields =
            whole > indented && blocks[start].content.starts_with("**") && inner().count() == 0;
        if is_followed || are_unindented || is_own_fields {
            whole
        } else {
            indented
        }
    };
    extents.iter().zip(starts).map(end).collect()
}

/// The end of the item at `start`, by indentation alone.
fn indented_end(blocks: &[Block], start: usize, is_start: impl Fn(usize) -> bool) -> usize {
    let is_end = |&index: &usize| {
        let block = &blocks[index];
        let is_outside = block.indent <= blocks[start].indent;
        match block.kind {
            BlockType::Heading { .. } => true,
            BlockType::Fence { .. } | BlockType::Ignored => false,
            BlockType::Checkbox => is_outside,
            _ if block.is_table_field() => false,
            _ => is_outside && (block.follows_blank_line || is_start(index)),
        }
    };
    (start + 1..blocks.len())
        .find(is_end)
        .unwrap_or(blocks.len())
}
