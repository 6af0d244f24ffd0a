//! Cuts text into lines and words, and looks for known words in it, as in a label, a heading or a
//! sentence of a plan.
//!
//! A *vocabulary* is a string of entries with spaces between them, such as `"verify check
//! by-hand"`. A hyphen joins the words of an entry that is a phrase.

use std::borrow::Borrow;

/// Whether `word` is exactly one of the entries of `vocabulary`.
pub fn is_listed_in(word: &str, vocabulary: &str) -> bool {
    // A substring search is much quicker than splitting the vocabulary, and rules out nearly every
    // word.
    vocabulary.contains(word)
        && vocabulary
            .split_ascii_whitespace()
            .any(|known| known == word)
}

pub fn has_prefix(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub fn has_suffix(text: &str, suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| text.ends_with(suffix))
}

pub fn has_substring(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

pub fn is_camel_case(word: &str) -> bool {
    word.as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or("")
}

/// The lines that are not blank, without the space around them.
pub fn trimmed_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// The text before the first of `separators`, or all of it if it has none.
pub fn up_to<'a>(text: &'a str, separators: &[&str]) -> &'a str {
    let end = separators
        .iter()
        .filter_map(|separator| text.find(separator))
        .min();
    &text[..end.unwrap_or(text.len())]
}

/// Methods for any iterator of strings.
pub trait Strings: Iterator<Item: AsRef<str>> + Sized {
    fn joined(self, separator: &str) -> String
    where
        Self::Item: Borrow<str>,
    {
        Vec::from_iter(self).join(separator)
    }

    fn any_listed_in(mut self, vocabulary: &str) -> bool {
        self.any(|word| is_listed_in(word.as_ref(), vocabulary))
    }

    fn all_listed_in(mut self, vocabulary: &str) -> bool {
        self.all(|word| is_listed_in(word.as_ref(), vocabulary))
    }
}

impl<I: Iterator<Item: AsRef<str>>> Strings for I {}

/// Prose in lower case, cut into words, so that case, spacing and emphasis make no difference.
pub struct ProseWords {
    /// The words, with hyphens between them.
    joined: String,
}

impl ProseWords {
    pub fn of(text: &str) -> Self {
        let words = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        Self {
            joined: words.joined("-").to_lowercase(),
        }
    }

    pub fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.joined.split_terminator('-')
    }

    pub fn is_empty(&self) -> bool {
        self.joined.is_empty()
    }

    /// Whether the prose contains any entry of `vocabulary` as whole words. An entry that is not
    /// ASCII may also be part of a word, since other languages inflect their words or put no
    /// space between them.
    pub fn contains_any(&self, vocabulary: &str) -> bool {
        let mut entries = vocabulary.split_ascii_whitespace();
        entries.any(|entry| {
            self.joined.contains(entry)
                && self
                    .joined
                    .match_indices(entry)
                    .any(|(start, _)| self.is_whole_match(start, entry))
        })
    }

    /// Whether the prose starts with any entry of `vocabulary`.
    pub fn starts_with_any(&self, vocabulary: &str) -> bool {
        vocabulary
            .split_ascii_whitespace()
            .any(|entry| self.joined.starts_with(entry) && self.is_whole_match(0, entry))
    }

    /// Whether the prose ends with any entry of `vocabulary`.
    pub fn ends_with_any(&self, vocabulary: &str) -> bool {
        vocabulary.split_ascii_whitespace().any(|entry| {
            self.joined.ends_with(entry)
                && self.is_whole_match(self.joined.len() - entry.len(), entry)
        })
    }

    /// Whether the whole of the prose is one entry of `vocabulary`.
    pub fn is_any(&self, vocabulary: &str) -> bool {
        is_listed_in(&self.joined, vocabulary)
    }

    /// Whether `entry`, found at the byte `start`, counts as whole words there.
    fn is_whole_match(&self, start: usize, entry: &str) -> bool {
        let before = &self.joined[..start];
        let after = &self.joined[start + entry.len()..];
        !entry.is_ascii()
            || (before.is_empty() || before.ends_with('-'))
                && (after.is_empty() || after.starts_with('-'))
    }
}
