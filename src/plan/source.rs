//! A plan file's text, and errors that point into it.

use std::ops::Range;

use super::{Lines, Outline, UserCheckout, blocks};
use crate::error::{Error, Result};

/// The largest plan that is read. The largest real one that we know of is about 200 KB.
pub const MAX_BYTES: usize = 16 * 1024 * 1024;

pub struct Source {
    /// The file's path from the top of the repository.
    pub path: String,
    /// The file's text, without a byte order mark and with LF line ends.
    pub text: String,
    pub checkout: UserCheckout,
    /// The Taskmaster tag to read, in place of the default one.
    pub tag: Option<String>,
    /// Where a model has found the tasks. It takes the place of every reader.
    pub outline: Option<Outline>,
    /// The offset at which each line starts.
    line_starts: Vec<usize>,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Self {
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        Self {
            path: path.to_owned(),
            line_starts: text
                .lines()
                .map(|line| blocks::offset(&text, line))
                .collect(),
            text,
            checkout: UserCheckout::default(),
            tag: None,
            outline: None,
        }
    }

    /// Refuses a file that is too large or is not text.
    pub fn decode(path: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::usage(format!(
                "{path} is larger than {} MB, the limit for a plan",
                MAX_BYTES >> 20
            ))
            .hint("split it into several plans, and run them one after another"));
        }
        let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        let source = Self::new(path, &text);
        match source
            .text
            .find(char::REPLACEMENT_CHARACTER)
            .filter(|_| is_damaged)
        {
            None => Ok(source),
            Some(at) => {
                let message = format!("{path} is not {} text", encoding.name());
                Err(source
                    .error(at..at, message, "the next byte cannot be read")
                    .hint("save it again with the encoding UTF-8"))
            }
        }
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    /// The lines that the bytes `span` of the text touch.
    pub fn lines_of(&self, span: &Range<usize>) -> Lines {
        let line_at = |offset| self.line_starts.partition_point(|&start| start <= offset);
        Lines {
            first: line_at(span.start),
            last: line_at(span.end.saturating_sub(1).max(span.start)),
        }
    }

    /// The bytes of `lines`, which the text must have, without the blank lines at either end.
    pub fn span_of(&self, lines: Lines) -> Range<usize> {
        let end = self.line_starts.get(lines.last).copied();
        self.trimmed(self.line_starts[lines.first - 1]..end.unwrap_or(self.text.len()))
    }

    /// `span` without the blank lines at either end.
    pub fn trimmed(&self, span: Range<usize>) -> Range<usize> {
        let text = self.text[span].trim_end();
        let blank = &text[..text.len() - text.trim_start().len()];
        blocks::span(
            &self.text,
            &text[blank.rfind('\n').map_or(0, |at| at + 1)..],
        )
    }

    /// A usage error that shows the bytes `span` of the text, with `label` under them.
    pub fn error(
        &self,
        span: Range<usize>,
        message: impl Into<String>,
        label: impl Into<String>,
    ) -> Error {
        Error::usage(message).at(&self.path, &self.text, span, label)
    }
}
