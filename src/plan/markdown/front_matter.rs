//! Finds the YAML that may open a document, between two lines of dashes.

use std::ops::Range;

use super::blocks;

pub struct FrontMatter<'a> {
    pub yaml: &'a str,
    /// The bytes of the document that it covers, with its dashes.
    pub span: Range<usize>,
}

pub fn find(text: &str) -> Option<FrontMatter<'_>> {
    let mut lines = text.lines().skip_while(|line| line.trim().is_empty());
    let is_dashes = |line: &&str| line.trim_end() == "---";
    let open = blocks::span(text, lines.next().filter(is_dashes)?);
    let close = blocks::span(text, lines.find(is_dashes)?);
    Some(FrontMatter {
        yaml: &text[open.end + 1..close.start],
        span: open.start..close.end,
    })
}
