//! Finds the commands in a task's Markdown, each with what the surrounding text says about it.
//!
//! This module decides whether a fence or a code span is meant to be run. It does not judge what
//! the commands do.

mod context;
mod fence;
mod occurrence;
mod prose;

pub use fence::{is_shell_fence, is_source_code};
pub use occurrence::{CommandRole, Occurrence};
pub use prose::is_bare_command;

use self::context::ProseContext;
use super::expectation::{self, Expectation};
use crate::plan::blocks::{Block, BlockType};
use crate::plan::files::DeclaredFiles;
use crate::plan::markdown::topic::SectionTopic;
use crate::plan::wording::ProseWords;

pub fn occurrences(blocks: &[Block], files: &DeclaredFiles) -> Vec<Occurrence> {
    let writes_script = files.writable.iter().any(|file| context::is_script(file));
    let mut finder = OccurrenceFinder {
        writes_script,
        ..OccurrenceFinder::default()
    };
    let mut files_blocks = files.block_ranges.iter().peekable();
    for (block_index, block) in blocks.iter().enumerate() {
        while files_blocks
            .next_if(|range| range.end <= block_index)
            .is_some()
        {}
        let lists_files = files_blocks
            .peek()
            .is_some_and(|range| range.contains(&block_index))
            && block.value_of("run").is_none();
        let is_title = block_index == 0 && !block.is_item();
        if block.opens_section() && !is_title {
            finder.enter_section(block);
        }
        if lists_files || is_title {
            continue;
        }
        match outcome(blocks, block_index) {
            Some(outcome) => finder.expect(expectation::of_outcome(outcome)),
            None if block.is_fence() => finder.fence(blocks, block_index),
            None if block.is_prose() => finder.prose(block, block_index),
            None => {}
        }
    }
    finder.found
}

#[derive(Default)]
struct OccurrenceFinder {
    found: Vec<Occurrence>,
    /// The index in `found` of the first occurrence that the next `Expected:` line applies to.
    expected_from: usize,
    /// What the title of the current step says.
    step: ProseContext,
    /// The lines that the current block is nested under, outermost first.
    parents: Vec<ParentLine>,
    /// The task declares a shell script, so a shell fence may be the content of that script.
    writes_script: bool,
    /// The level and the topic of each heading within the task that the current block is under.
    sections: Vec<(usize, SectionTopic)>,
}

/// A paragraph or a list item whose context applies to the list under it.
struct ParentLine {
    /// The smallest indent of an item that is under this line.
    child_indent: usize,
    context: ProseContext,
}

impl OccurrenceFinder {
    /// A label on a line of its own ranks below every heading.
    fn enter_section(&mut self, title: &Block) {
        let level = title.heading_level().unwrap_or(usize::MAX);
        self.sections.retain(|(above, _)| *above < level);
        self.sections.push((level, SectionTopic::of(title.content)));
    }

    /// The context that a step starts from, which is what the headings above it say.
    fn section_context(&self) -> ProseContext {
        let topics = self.sections.iter().rev().map(|(_, topic)| *topic);
        ProseContext::under(
            topics
                .into_iter()
                .find(|topic| *topic != SectionTopic::Unknown),
        )
    }

    fn context(&self) -> &ProseContext {
        self.parents
            .last()
            .map_or(&self.step, |parent| &parent.context)
    }

    /// Applies an `Expected:` line to the occurrences since the last such line or step. An
    /// occurrence that is already expected to fail stays so, unless it is in the nearest block.
    fn expect(&mut self, expected: Option<Expectation>) {
        let nearest = self.found.last().map(|last| last.block_index);
        for occurrence in &mut self.found[self.expected_from..] {
            if Some(occurrence.block_index) == nearest
                || occurrence.expectation != Some(Expectation::Fail)
            {
                occurrence.expectation = expected.or(occurrence.expectation);
            }
        }
        self.expected_from = self.found.len();
        self.parents.clear();
    }

    fn fence(&mut self, blocks: &[Block], block_index: usize) {
        let fence = fence::FenceInText {
            block: &blocks[block_index],
            intro: blocks[..block_index]
                .last()
                .filter(|before| before.is_prose()),
            has_outcome: outcome(blocks, block_index + 1).is_some(),
        };
        if fence.holds_commands(&self.step, self.writes_script) {
            self.found
                .push(fence.occurrence(self.context(), block_index));
        }
    }

    fn prose(&mut self, block: &Block, block_index: usize) {
        let may_be_under =
            block.is_item() && (block.kind != BlockType::Checkbox || block.indent > 0);
        self.parents
            .retain(|parent| may_be_under && parent.child_indent <= block.indent);
        let opens_step = block.is_step();
        if opens_step {
            // A step in bold ends a list that only a label has opened.
            if block.kind == BlockType::Paragraph && !block.opens_section() {
                self.sections.pop_if(|(level, _)| *level == usize::MAX);
            }
            self.step = self.section_context();
            self.expected_from = self.found.len();
        } else if let Some(last) = self.found.last_mut()
            && last.block_index + 1 == block_index
        {
            last.expectation = last.expectation.or_else(|| trailing_expectation(block));
        }
        let context = ProseContext::of(block, self.context());
        self.found
            .extend(prose::occurrences(block, &context, block_index));
        if opens_step {
            self.step = context;
        } else {
            // What a paragraph says applies to the list after it, as if the list were indented
            // under the paragraph.
            self.parents.push(ParentLine {
                child_indent: block.indent + usize::from(block.is_item()),
                context,
            });
        }
    }
}

/// The expected result, if the block at `block_index` is an `Expected:` line. If that line has only
/// its label, the result is the text of the next block.
fn outcome<'a>(blocks: &[Block<'a>], block_index: usize) -> Option<&'a str> {
    let block = blocks.get(block_index).filter(|block| block.is_prose())?;
    match &block.field {
        Some(field) if field.label.starts_with_any(expectation::LABELS) => {
            match blocks.get(block_index + 1) {
                _ if field.label.contains_any("fail failure failures error") => Some("fail"),
                Some(next) if field.value.is_empty() => Some(next.content),
                _ => Some(field.value),
            }
        }
        _ => {
            let (first, rest) = block.content.split_once(char::is_whitespace)?;
            ProseWords::of(first)
                .is_any(expectation::LABELS)
                .then_some(rest)
        }
    }
}

/// Reads what a line such as "This should fail." says about the command before it.
fn trailing_expectation(block: &Block) -> Option<Expectation> {
    let refers_back = block.words().starts_with_any(
        "it this they these should must all both the-test the-tests tests confirm watch note",
    );
    refers_back
        .then(|| expectation::of_remark(block.content))
        .flatten()
}
