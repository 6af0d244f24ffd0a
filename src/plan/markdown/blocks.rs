//! Cuts Markdown into headings, paragraphs, list items and fences.
//!
//! It is not CommonMark, on purpose. Plans nest a fence in one of the same length, and put `Run:`
//! and `Expected:` on adjacent lines; a CommonMark parser misreads the first and joins the second.

use std::ops::Range;

use super::heading;
use crate::plan::wording::{ProseWords, Strings};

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

/// A stretch of prose: plain text, or the inside of a code span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inline<'a> {
    Text(&'a str),
    Code(&'a str),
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
    let mut fences = fences(&lines).into_iter().peekable();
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
    blocks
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
    match rest
        .filter(|rest| rest.starts_with(char::is_whitespace))
        .map(str::trim_start)
    {
        Some(item) => match item.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((tick, rest))
                if matches!(
                    tick.trim(),
                    "" | "x" | "X" | "-" | "~" | "/" | "✓" | "✔" | "✅"
                ) =>
            {
                (BlockType::Checkbox, rest.trim_start())
            }
            _ => (shape, item),
        },
        None => (BlockType::Paragraph, line),
    }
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

/// Splits prose into plain text and code spans.
pub fn split_inline(text: &str) -> Vec<Inline<'_>> {
    let ticks_at = |at: usize| text[at..].bytes().take_while(|&byte| byte == b'`').count();
    let next_run = |from: usize| {
        text[from..]
            .find('`')
            .map(|at| (from + at, ticks_at(from + at)))
    };
    let mut pieces = Vec::new();
    let mut done = 0;
    let mut from = 0;
    while let Some((open, ticks)) = next_run(from) {
        from = open + ticks;
        let mut runs = std::iter::successors(next_run(from), |&(at, length)| next_run(at + length));
        if let Some((close, _)) = runs.find(|&(_, length)| length == ticks) {
            pieces.extend([
                Inline::Text(&text[done..open]),
                Inline::Code(text[from..close].trim()),
            ]);
            done = close + ticks;
            from = done;
        }
    }
    pieces.push(Inline::Text(&text[done..]));
    pieces
}

pub fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    split_inline(text).into_iter().filter_map(|piece| {
        if let Inline::Code(code) = piece {
            Some(code)
        } else {
            None
        }
    })
}

/// The text with a space in place of each code span.
pub fn without_code(text: &str) -> String {
    split_inline(text)
        .into_iter()
        .map(|piece| {
            if let Inline::Text(text) = piece {
                text
            } else {
                " "
            }
        })
        .collect()
}

struct SourceLine<'a> {
    start: usize,
    text: &'a str,
}

impl<'a> SourceLine<'a> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The line without the space around it, and without the colour codes that precede a line
    /// pasted from a terminal.
    fn trimmed(&self) -> &'a str {
        let mut line = self.text.trim();
        while line.starts_with("\x1b[")
            && let Some((_, rest)) = line.split_once('m')
        {
            line = rest.trim_start();
        }
        line
    }

    fn indent(&self) -> usize {
        self.text
            .chars()
            .take_while(|c| c.is_whitespace())
            .map(|c| if c == '\t' { 4 } else { 1 })
            .sum()
    }

    fn is_task_heading(&self) -> bool {
        self.text.starts_with("##") && heading::read(self.text.trim_start_matches('#')).is_some()
    }

    /// The line's run of backticks or tildes and the tag after it, if the line opens or closes a
    /// fence.
    fn fence_mark(&self) -> Option<(&'a str, &'a str)> {
        let line = self.trimmed();
        let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let (run, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        (run.len() >= 3 && !info.contains(mark))
            .then(|| (run, info.split_whitespace().next().unwrap_or("")))
    }
}

/// Where a fence is. `open` and `body` are indices of lines.
struct FenceLines<'a> {
    open: usize,
    body: Range<usize>,
    is_closed: bool,
    tag: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum FenceNesting {
    /// Inside a fence, a fence mark with a tag opens an inner fence.
    ByTag,
    /// Fences do not nest, as in CommonMark. But a fence that is left open ends at the next task
    /// heading.
    None,
}

/// Finds the fences. They are taken to nest, unless that would leave the last one open.
fn fences<'a>(lines: &[SourceLine<'a>]) -> Vec<FenceLines<'a>> {
    let nested = pair_fences(lines, FenceNesting::ByTag);
    if nested.last().is_none_or(|last| last.is_closed) {
        nested
    } else {
        pair_fences(lines, FenceNesting::None)
    }
}

fn pair_fences<'a>(lines: &[SourceLine<'a>], nesting: FenceNesting) -> Vec<FenceLines<'a>> {
    let mut fences = Vec::new();
    let mut open = 0;
    while let Some(opener) = lines.get(open) {
        let Some((run, tag)) = opener.fence_mark() else {
            open += 1;
            continue;
        };
        let margin = opener.indent() + 4;
        let mut depth = 1;
        let mut first_task = None;
        let closer = (open + 1..lines.len()).find(|&index| {
            let line = &lines[index];
            match line
                .fence_mark()
                .filter(|(inner, _)| inner.starts_with(run) && line.indent() < margin)
            {
                Some((_, "")) => depth -= 1,
                Some(_) if nesting == FenceNesting::ByTag => depth += 1,
                Some(_) => return first_task.is_some(),
                None if nesting == FenceNesting::None
                    && first_task.is_none()
                    && line.is_task_heading() =>
                {
                    first_task = Some(index)
                }
                None => {}
            }
            depth == 0
        });
        let is_closed = depth == 0;
        let end = if is_closed { closer } else { first_task }.unwrap_or(lines.len());
        fences.push(FenceLines {
            open,
            body: open + 1..end,
            is_closed,
            tag,
        });
        open = end + usize::from(is_closed);
    }
    fences
}
