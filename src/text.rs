//! Normalises text that comes from outside, so that it can be compared and shown.

use unicode_normalization::UnicodeNormalization;

/// Text on one line, with single spaces and composed accents, and without colour codes or control
/// characters.
pub fn one_line(text: &str) -> String {
    let text = console::strip_ansi_codes(text);
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    compose_accents(&words.collect::<Vec<_>>().join(" "))
}

/// Joins each accent and its letter into one character (NFC), as git on macOS does in paths, and
/// turns no-break spaces into plain ones.
pub fn compose_accents(text: &str) -> String {
    if text.is_ascii() {
        text.to_owned()
    } else {
        text.nfc()
            .map(|c| if c == '\u{a0}' { ' ' } else { c })
            .collect()
    }
}

pub fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}
