//! Keeps the end of an output that may be of any length.

/// The last `limit` bytes of a text that arrives in pieces.
pub struct Tail {
    text: String,
    limit: usize,
    is_cut: bool,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self {
            text: String::new(),
            limit,
            is_cut: false,
        }
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > 2 * self.limit {
            self.cut();
        }
    }

    /// Returns the text, with a first line that says so if its start was dropped.
    pub fn finish(mut self) -> String {
        self.cut();
        if self.is_cut {
            format!("[earlier output is left out]\n{}", self.text)
        } else {
            self.text
        }
    }

    fn cut(&mut self) {
        let start = self
            .text
            .floor_char_boundary(self.text.len().saturating_sub(self.limit));
        self.is_cut |= start > 0;
        self.text.drain(..start);
    }
}
