//! Asks what a piece of prose says. A vocabulary is a string of words with spaces between them.

use unicode_normalization::UnicodeNormalization;

/// Whether `word` is in `vocabulary`.
pub fn among(word: &str, vocabulary: &str) -> bool {
    // The search is much quicker than the split, and nearly always settles it.
    vocabulary.contains(word) && vocabulary.split_ascii_whitespace().any(|known| known == word)
}

/// Prose in lower case, cut into words, so that case, spacing and emphasis make no difference.
pub struct Wording {
    /// The words, with hyphens between them.
    joined: String,
}

impl Wording {
    pub fn of(text: &str) -> Self {
        let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        Self { joined: words.join("-").to_lowercase() }
    }

    pub fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.joined.split_terminator('-')
    }

    pub fn is_empty(&self) -> bool {
        self.joined.is_empty()
    }

    /// Whether it holds any entry of `vocabulary`. A hyphen joins the words of a phrase. An entry that is not
    /// ASCII may be part of a word, as other languages inflect their words or put no space between them.
    pub fn has(&self, vocabulary: &str) -> bool {
        let mut entries = vocabulary.split_ascii_whitespace();
        entries.any(|entry| {
            self.joined.contains(entry) && self.joined.match_indices(entry).any(|(at, _)| self.is_whole(at, entry))
        })
    }

    /// Like [`Wording::has`], for its first words only.
    pub fn opens_with(&self, vocabulary: &str) -> bool {
        vocabulary.split_ascii_whitespace().any(|entry| self.joined.starts_with(entry) && self.is_whole(0, entry))
    }

    /// Whether it is exactly one entry of `vocabulary`.
    pub fn is(&self, vocabulary: &str) -> bool {
        among(&self.joined, vocabulary)
    }

    fn is_whole(&self, at: usize, entry: &str) -> bool {
        let before = &self.joined[..at];
        let after = &self.joined[at + entry.len()..];
        !entry.is_ascii()
            || (before.is_empty() || before.ends_with('-')) && (after.is_empty() || after.starts_with('-'))
    }
}

/// Text on one line, with single spaces and composed accents, and without colour codes or control characters.
pub fn one_line(text: &str) -> String {
    let text = console::strip_ansi_codes(text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    composed(&words.collect::<Vec<_>>().join(" "))
}

/// Text with each accent and its letter as one character, as git on macOS has paths, and no no-break spaces.
pub fn composed(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect() }
}

/// Keeps the first of each, in order.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
