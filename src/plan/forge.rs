//! Keeps GitHub and GitLab from acting on text that git-sdd publishes for an agent or a plan.
//!
//! A forge closes an issue for "closes #7", links to it from any other reference, and notifies
//! whoever is mentioned. A zero-width space inside the reference stops all three, and the text
//! reads the same.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// The zero-width space that is put inside a reference or a mention.
pub const BREAK: char = '\u{200b}';

/// Matches the part of a reference that comes before its number: `#`, `!`, `GH-`, or the end of a
/// URL.
const BEFORE_NUMBER: &str =
    r"(?:[#!]|\bgh-|/(?:issues|pull|merge_requests|work_items|discussions)/(?:incident/)?)";

const CLOSING_WORD: &str = r"\b(?:clos|fix|resolv|implement)(?:e|es|ed|ing|s)?:?\s*(?:issues?\s+)?";

/// In each pattern, the first group ends where the break goes, and the second is the character
/// after it.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"({BEFORE_NUMBER})(\d)")));
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\B@|_@)(\w)"));
/// GitLab also closes the issues of other trackers, such as `SHOP-7`.
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"({CLOSING_WORD}(?:[!-~]*?{BEFORE_NUMBER}|(?-i:[A-Z][A-Z0-9_]+)-))(\d)"
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("the pattern is valid")
}

/// Breaks every reference and mention in `text`, so that a forge ignores them. `restore_references`
/// undoes this.
pub fn break_references(text: &str) -> String {
    let text = broken(&REFERENCE, text);
    let text = broken(&MENTION, &text);
    break_closing_references(&text)
}

/// Breaks only the references that would close an issue. This is for code, which people copy, and
/// which should therefore change as little as it can.
pub fn break_closing_references(text: &str) -> String {
    broken(&CLOSING, text).into_owned()
}

/// Keeps JSON from closing an issue, by writing the first digit of the issue's number as an escape.
/// The JSON's value stays exactly the same.
pub fn escape_closing_references(json: &str) -> String {
    CLOSING.replace_all(json, r"${1}\u003${2}").into_owned()
}

pub fn closes_issue(text: &str) -> bool {
    CLOSING.is_match(text)
}

/// The text as it was before `break_references`.
pub fn restore_references(text: &str) -> String {
    text.replace(BREAK, "")
}

fn broken<'a>(pattern: &Regex, text: &'a str) -> Cow<'a, str> {
    pattern.replace_all(text, format!("${{1}}{BREAK}${{2}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reference_is_broken_and_nothing_else() {
        for marked in [
            "closes #¦7, #¦8 and !¦9",
            "Fixes: acme/shop#¦7",
            "resolved gh-¦7, see GH-¦8",
            "fix https://github.com/acme/shop/issues/¦7",
            "see https://gitlab.com/acme/shop/-/merge_requests/¦7",
            "Implements issue SHOP-¦7",
            "@¦ana, (@¦acme/team) and _@¦bo_",
            "ana@example.com has C# 12, #include and UTF-8; the prefix ABC-1",
        ] {
            let text = marked.replace('¦', "");
            assert_eq!(break_references(&text).replace(BREAK, "¦"), marked);
            assert_eq!(restore_references(&break_references(&text)), text);
        }
    }
}
