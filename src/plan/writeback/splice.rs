//! Replaces some spans of a text, and leaves the rest byte for byte.

use std::ops::Range;

#[derive(Default)]
pub struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    /// Notes a replacement. Spans must not overlap. Insertions at the same offset keep the order of
    /// their calls.
    pub fn replace(&mut self, span: Range<usize>, with: impl Into<String>) {
        self.0.push((span, with.into()));
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, span.end));
        let mut spliced = String::with_capacity(text.len());
        let mut copied = 0;
        for (span, with) in self.0 {
            spliced.extend([&text[copied..span.start], &with]);
            copied = span.end;
        }
        spliced + &text[copied..]
    }
}
