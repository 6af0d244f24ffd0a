//! Changes to some spans of a text.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    /// Spans must not overlap. Insertions at one place keep their order.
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
