//! Finds which lines of a document are fenced code.

use std::ops::Range;

use super::{heading, numbering};

pub struct SourceLine<'a> {
    pub start: usize,
    pub text: &'a str,
}

impl<'a> SourceLine<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The line without the space around it, and without the colour codes that precede a line
    /// pasted from a terminal.
    pub fn trimmed(&self) -> &'a str {
        let mut line = self.text.trim();
        while line.starts_with("\x1b[")
            && let Some((_, rest)) = line.split_once('m')
        {
            line = rest.trim_start();
        }
        line
    }

    pub fn indent(&self) -> usize {
        self.text
            .chars()
            .take_while(|c| c.is_whitespace())
            .map(|c| if c == '\t' { 4 } else { 1 })
            .sum()
    }

    fn is_task_heading(&self) -> bool {
        let title = self.text.trim_start_matches('#');
        self.text.starts_with("##")
            && (heading::read(title).is_some() || numbering::names_work(title))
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
pub struct FenceLines<'a> {
    pub open: usize,
    pub body: Range<usize>,
    pub is_closed: bool,
    pub tag: &'a str,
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
pub fn find<'a>(lines: &[SourceLine<'a>]) -> Vec<FenceLines<'a>> {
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
        let mut next_heading = None;
        // A fence in a list item ends with that item. One whose lines are not indented like its
        // mark is taken to be in no item.
        let mut is_in_item = opener.indent() > 0;
        let closer = (open + 1..lines.len()).find(|&index| {
            let line = &lines[index];
            if is_in_item && line.indent() == 0 && !line.trimmed().is_empty() {
                is_in_item = false;
                if line.text.starts_with("##") && lines[index - 1].trimmed().is_empty() {
                    next_heading = Some(index);
                    return true;
                }
            }
            match line
                .fence_mark()
                .filter(|(inner, _)| inner.starts_with(run) && line.indent() < margin)
            {
                Some((_, "")) => depth -= 1,
                Some(_) if nesting == FenceNesting::ByTag => depth += 1,
                Some(_) => return next_heading.is_some(),
                None if nesting == FenceNesting::None
                    && next_heading.is_none()
                    && line.is_task_heading() =>
                {
                    next_heading = Some(index)
                }
                None => {}
            }
            depth == 0
        });
        let is_closed = depth == 0;
        let end = if is_closed { closer } else { next_heading }.unwrap_or(lines.len());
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
