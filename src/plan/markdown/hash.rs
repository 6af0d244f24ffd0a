//! The hash that tells whether a task has changed since it landed.

use super::blocks::{Block, BlockType};
use super::{heading, status};
use crate::id::Digest;

/// Hashes the task that `blocks` cover, in a way that ignores progress and spacing. Checkpoints
/// store the result, so what goes into it must not change.
///
/// Every line that is not blank goes in, without its trailing space and with its checkbox emptied.
/// `Status:` lines, rules, comments and the marks in the heading are left out.
pub fn of_task(title: &str, document: &str, blocks: &[Block]) -> Digest {
    let mut lines: Vec<String> = Vec::new();
    for (index, block) in blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| block.kind != BlockType::Ignored)
    {
        let mut block_lines = document[block.span.clone()]
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty());
        match block.kind {
            BlockType::Heading { .. } if index == 0 => {
                lines.extend(block_lines.next().map(|_| heading::without_status(title)))
            }
            BlockType::Checkbox => {
                let unticked =
                    |line: &str| line.split_once(']').map(|(_, rest)| format!("- [ ]{rest}"));
                lines.extend(block_lines.next().and_then(unticked));
            }
            _ if block.value_of(status::LABELS).is_some() => drop(block_lines.next()),
            _ => {}
        }
        lines.extend(block_lines.map(str::to_owned));
    }
    Digest::of(lines)
}
