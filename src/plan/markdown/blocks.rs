//! Cuts Markdown into headings, paragraphs, list items and fences.
//!
//! It is not CommonMark, on purpose. Plans nest a fence in one of the same length, and put `Run:`
//! and `Expected:` on adjacent lines; a CommonMark parser misreads the first and joins the second.

use std::ops::Range;

use super::fences::{self, SourceLine};
pub use super::inline::{Inline, code_spans, split_inline, without_code};
use super::table;
use crate::plan::wording::{ProseWords, Strings, has_prefix};

/// A label is at most this long, so a colon further on is part of a sentence.
const MAX_LABEL_BYTES: usize = 100;

/// One heading, paragraph, list item, table row or fence, with the lines that it wraps onto.
pub struct Block<'a> {
    pub kind: BlockType<'a>,
    /// The bytes of the document that the block's lines cover.
    pub span: Range<usize>,
    pub indent: usize,
    pub follows_blank_line: bool,
    /// The block's text without its markup: a heading's `#`, an item's bullet and checkbox, a
    /// fence's first and last lines.
    pub content: &'a str,
    /// The block read as `Label: value`, if it has that form.
    pub field: Option<MarkdownField<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockType<'a> {
    Heading {
        level: usize,
    },
    Paragraph,
    Bullet,
    Numbered,
    Checkbox,
    TableRow,
    Fence {
        tag: &'a str,
    },
    /// A horizontal rule or an HTML comment.
    Ignored,
}

/// `Label: value`, bold or not. A heading or a bold line with no colon is a label with no value.
pub struct MarkdownField<'a> {
    /// The label, without any remark in parentheses.
    pub label: ProseWords,
    /// What follows an opening parenthesis in the label, as in `Files (read only):`.
    pub remark: &'a str,
    pub value: &'a str,
}

impl<'a> Block<'a> {
    /// The word after the opening mark, such as `rust`, if the block is a fence.
    pub fn fence_tag(&self) -> Option<&'a str> {
        match self.kind {
            BlockType::Fence { tag } => Some(tag),
            _ => None,
        }
    }

    pub fn is_fence(&self) -> bool {
        self.fence_tag().is_some()
    }

    /// The words of the block, with those in its code spans.
    pub fn words(&self) -> ProseWords {
        ProseWords::of(self.content)
    }

    /// The words of the block outside its code spans.
    pub fn prose_words(&self) -> ProseWords {
        ProseWords::of(&without_code(self.content))
    }

    /// Whether the block is a field whose label starts with an entry of the vocabulary `labels`.
    pub fn label_starts_with(&self, labels: &str) -> bool {
        self.field
            .as_ref()
            .is_some_and(|field| field.label.starts_with_any(labels))
    }

    /// Whether the block is a label with no value after it.
    pub fn is_label_only(&self) -> bool {
        self.field
            .as_ref()
            .is_some_and(|field| field.value.is_empty())
    }

    pub fn is_prose(&self) -> bool {
        !self.is_fence() && self.kind != BlockType::Ignored
    }

    pub fn is_item(&self) -> bool {
        matches!(
            self.kind,
            BlockType::Bullet | BlockType::Numbered | BlockType::Checkbox
        )
    }

    pub fn heading_level(&self) -> Option<usize> {
        if let BlockType::Heading { level } = self.kind {
            Some(level)
        } else {
            None
        }
    }

    /// The block's value, if it is a field whose label is in the vocabulary `labels`.
    pub fn value_of(&self, labels: &str) -> Option<&'a str> {
        self.field
            .as_ref()
            .filter(|field| field.label.is_any(labels))
            .map(|field| field.value)
    }

    /// Whether the block starts a step of a task.
    pub fn is_step(&self) -> bool {
        match self.kind {
            BlockType::Heading { .. } | BlockType::Checkbox | BlockType::Numbered => true,
            BlockType::Paragraph | BlockType::Bullet => {
                let is_bold = self.content.starts_with("**") && self.content.ends_with("**");
                (is_bold && !self.content.ends_with(":**"))
                    || self.label_starts_with("step 步骤 步驟 ステップ шаг 단계")
            }
            _ => false,
        }
    }

    /// Whether the block is a heading, or a label on a line of its own that serves as one.
    pub fn opens_section(&self) -> bool {
        self.heading_level().is_some() || self.kind == BlockType::Paragraph && self.is_label_only()
    }

    /// The bytes of `document` between the brackets, if the block is a checkbox.
    pub fn tick_span(&self, document: &str) -> Option<Range<usize>> {
        let line = document
            .get(self.span.clone())
            .filter(|_| self.kind == BlockType::Checkbox)?;
        Some(self.span.start + line.find('[')? + 1..self.span.start + line.find(']')?)
    }

    pub fn is_ticked(&self, document: &str) -> bool {
        self.tick_span(document)
            .is_some_and(|inside| is_tick(&document[inside]))
    }

    /// Whether the block stands for a field that a table holds.
    pub fn is_table_field(&self) -> bool {
        self.span.is_empty()
    }

    /// The lines inside a fence, without the fence's own indentation.
    pub fn code(&self) -> String {
        let lines = self.content.lines().map(|line| {
            let margin = line
                .chars()
                .take(self.indent)
                .take_while(|c| c.is_whitespace());
            &line[margin.map(char::len_utf8).sum()..]
        });
        lines.joined("\n")
    }
}

pub fn parse(text: &str) -> Vec<Block<'_>> {
    let lines: Vec<_> = text
        .lines()
        .map(|line| SourceLine {
            start: offset(text, line),
            text: line,
        })
        .collect();
    let mut fences = fences::find(&lines).into_iter().peekable();
    let mut blocks: Vec<Block> = Vec::new();
    let mut index = 0;
    let mut after_gap = false;
    let mut in_code_span = false;
    let last_comment_end = lines.iter().rposition(|line| line.text.contains("-->"));
    while let Some(line) = lines.get(index) {
        while fences.next_if(|fence| fence.open < index).is_some() {}
        let mut last = index;
        let (shape, content) = if let Some(fence) = fences.next_if(|fence| fence.open == index) {
            last = fence.body.end - usize::from(!fence.is_closed);
            let body = &lines[fence.body];
            let content = body
                .first()
                .zip(body.last())
                .map_or("", |(from, to)| &text[from.start..to.end()]);
            (BlockType::Fence { tag: fence.tag }, content)
        } else if line.trimmed().is_empty() {
            index += 1;
            after_gap = true;
            continue;
        } else if blocks
            .last()
            .is_some_and(|intro| introduces_indented_commands(intro, line))
        {
            let is_inside =
                |next: &&SourceLine| next.trimmed().is_empty() || next.indent() >= line.indent();
            let body = lines[index..].iter().take_while(is_inside);
            let filled = body.enumerate().filter(|(_, it)| !it.trimmed().is_empty());
            last += filled.last().map_or(0, |(count, _)| count);
            let content = &text[line.start..lines[last].end()];
            (BlockType::Fence { tag: "sh" }, content)
        } else if line.trimmed().starts_with("<!--") && last_comment_end >= Some(index) {
            last += lines[index..]
                .iter()
                .position(|line| line.text.contains("-->"))
                .unwrap_or(0);
            (BlockType::Ignored, "")
        } else {
            shape(line.trimmed())
        };
        let block = Block {
            kind: shape,
            span: line.start..lines[last].end(),
            indent: line.indent(),
            follows_blank_line: after_gap,
            content,
            field: field(shape, content),
        };
        let toggles_code_span = content.matches('`').count() % 2 == 1;
        match blocks
            .last_mut()
            .filter(|earlier| is_continuation(earlier, &block, in_code_span))
        {
            Some(earlier) => {
                earlier.content = &text[offset(text, earlier.content)..span(text, content).end];
                earlier.span.end = block.span.end;
                in_code_span ^= toggles_code_span;
            }
            None => {
                blocks.push(block);
                in_code_span = toggles_code_span;
            }
        }
        index = last + 1;
        after_gap = false;
    }
    // A field's value may have wrapped onto further lines, so each field is read again from its
    // whole block.
    for block in blocks.iter_mut().filter(|block| block.field.is_some()) {
        block.field = field(block.kind, block.content).or(block.field.take());
    }
    with_table_fields(blocks)
}

/// Whether `line` starts an indented block of commands after a line such as `Run:`. Other indented
/// text is far more often prose or a list than code.
fn introduces_indented_commands(intro: &Block, line: &SourceLine) -> bool {
    line.indent() >= intro.indent + 4
        && intro.is_prose()
        && intro.content.trim_end_matches('*').ends_with(':')
        && shape(line.trimmed()).0 == BlockType::Paragraph
        && !line.trimmed().contains('`')
        && (intro.value_of("run verify command commands").is_some()
            || line.indent() < intro.indent + 8 && intro.words().starts_with_any("run"))
}

/// Adds a block after each table for each field of a task that the table holds. Such a block covers
/// no bytes, since the table's rows cover them.
fn with_table_fields(blocks: Vec<Block>) -> Vec<Block> {
    let mut all: Vec<Block> = Vec::with_capacity(blocks.len());
    let mut blocks = blocks.into_iter().peekable();
    let mut rows = Vec::new();
    while let Some(block) = blocks.next() {
        let end = block.span.end;
        rows.extend((block.kind == BlockType::TableRow).then_some(block.content));
        all.push(block);
        let goes_on = |next: &Block| next.kind == BlockType::TableRow && !next.follows_blank_line;
        if rows.is_empty() || blocks.peek().is_some_and(goes_on) {
            continue;
        }
        all.extend(
            table::fields(&rows)
                .into_iter()
                .map(|(label, value)| Block {
                    kind: BlockType::Paragraph,
                    span: end..end,
                    indent: 0,
                    follows_blank_line: true,
                    content: value,
                    field: Some(MarkdownField {
                        label: ProseWords::of(label),
                        remark: "",
                        value,
                    }),
                }),
        );
        rows.clear();
    }
    all
}

/// Whether the text between a checkbox's brackets means that it is done.
pub fn is_tick(inside: &str) -> bool {
    inside.contains(['x', 'X', '✓', '✔', '✅'])
}

/// The byte offset in `text` at which `part`, a slice of it, starts.
pub fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The bytes of `text` that `part`, a slice of it, covers.
pub fn span(text: &str, part: &str) -> Range<usize> {
    let start = offset(text, part);
    start..start + part.len()
}

/// The part of `document` that `blocks` cover, without any rules or comments at the end.
pub fn text_of<'a>(document: &'a str, blocks: &[Block]) -> &'a str {
    let last = blocks
        .iter()
        .rfind(|block| block.kind != BlockType::Ignored);
    blocks.first().zip(last).map_or("", |(first, last)| {
        document[first.span.start..last.span.end].trim_end()
    })
}

/// Whether `line` is the wrapped rest of the block `earlier`, rather than a new block.
fn is_continuation(earlier: &Block, line: &Block, in_code_span: bool) -> bool {
    let can_wrap = earlier.is_item() || earlier.kind == BlockType::Paragraph;
    if !can_wrap || line.kind != BlockType::Paragraph || line.follows_blank_line {
        return false;
    }
    let is_deeper = line.indent > earlier.indent;
    if let Some(field) = &line.field {
        let is_mid_sentence =
            line.content.starts_with(char::is_lowercase) && field.label.words().count() > 2;
        return is_mid_sentence || (in_code_span && is_deeper);
    }
    let is_plain = earlier.field.is_none() && !earlier.is_item();
    in_code_span || is_deeper || is_plain || earlier.content.ends_with(',')
}

/// The kind of block that a trimmed line starts, and the line without its markup.
fn shape(line: &str) -> (BlockType<'_>, &str) {
    let level = line.bytes().take_while(|&byte| byte == b'#').count();
    if (1..=6).contains(&level)
        && line[level..].starts_with(|c: char| c.is_whitespace() || level > 1)
    {
        let title = line[level..].trim();
        let unclosed = title.trim_end_matches('#');
        return (
            BlockType::Heading { level },
            if unclosed.ends_with(' ') {
                unclosed.trim_end()
            } else {
                title
            },
        );
    }
    if line.len() >= 3
        && line
            .chars()
            .all(|c| matches!(c, '-' | '*' | '_' | '=' | ' '))
    {
        return (BlockType::Ignored, "");
    }
    if line.starts_with('|') {
        return (BlockType::TableRow, line);
    }
    let line = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace());
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let (shape, rest) = if after_digits.len() < line.len() {
        (BlockType::Numbered, after_digits.strip_prefix(['.', ')']))
    } else {
        (BlockType::Bullet, line.strip_prefix(['-', '*', '+', '•']))
    };
    let item = rest
        .filter(|rest| rest.starts_with(char::is_whitespace) || has_prefix(rest, &["[ ]", "[x]"]))
        .map(str::trim_start);
    match (item, after_checkbox(item.unwrap_or(line))) {
        (Some(_), Some(rest)) => (BlockType::Checkbox, rest.trim_start()),
        // A checkbox needs no bullet, but `[x](page.md)` is a link.
        (None, Some(rest)) if rest.starts_with(' ') => (BlockType::Checkbox, rest.trim_start()),
        (Some(item), None) => (shape, item),
        (None, _) => (BlockType::Paragraph, line),
    }
}

/// What follows the checkbox that `text` starts with.
fn after_checkbox(text: &str) -> Option<&str> {
    let (tick, rest) = text.strip_prefix('[')?.split_once(']')?;
    matches!(
        tick.trim(),
        "" | "x" | "X" | "-" | "~" | "/" | "✓" | "✔" | "✅"
    )
    .then_some(rest)
}

fn field<'a>(shape: BlockType, content: &'a str) -> Option<MarkdownField<'a>> {
    if matches!(
        shape,
        BlockType::Fence { .. } | BlockType::Ignored | BlockType::TableRow
    ) {
        return None;
    }
    let mut head = content
        .char_indices()
        .take_while(|&(at, c)| at <= MAX_LABEL_BYTES && !matches!(c, '`' | '\n'));
    let (label, value) = match head.find(|&(_, c)| matches!(c, ':' | '：')) {
        Some((at, colon)) => (&content[..at], &content[at + colon.len_utf8()..]),
        None if content.len() > MAX_LABEL_BYTES => return None,
        None if matches!(shape, BlockType::Heading { .. }) => (content, ""),
        None => (content.strip_prefix("**")?.strip_suffix("**")?, ""),
    };
    let (label, remark) = label.split_once(['(', '（']).unwrap_or((label, ""));
    // The colon in a URL, after a drive letter or before a line number does not end a label.
    let is_in_a_word =
        value.starts_with(['/', '\\', ':']) || (label.contains('.') && !label.contains(' '));
    if is_in_a_word {
        return None;
    }
    // In `**Label:** value`, the emphasis that the label opens is closed after the colon.
    let emphasis = ["**", "__", "*", "_"]
        .into_iter()
        .find(|mark| label.matches(mark).count() + remark.matches(mark).count() == 1);
    let value = emphasis
        .and_then(|mark| value.strip_prefix(mark))
        .unwrap_or(value);
    Some(MarkdownField {
        label: ProseWords::of(label),
        remark,
        value: value.trim(),
    })
}
