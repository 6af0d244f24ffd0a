//! Makes a commit message acceptable to a linter such as commitlint, and reads it back.

use std::sync::LazyLock;

use regex::Regex;

use crate::plan::wording::ProseWords;

/// The usual limit for a line. Lines are broken at a space to stay within it.
const WIDTH: usize = 72;
/// commitlint's limit. Only a word that exceeds it is split, since git would unfold that word with
/// a space in it.
const MOST: usize = 100;

/// Folds each `Sdd-` trailer onto indented lines, which git reads as one value. One space of indent
/// stands for a space, and two stand for nothing.
pub fn fold_trailers(message: &str) -> String {
    let mut folded = String::new();
    for mut line in message.lines() {
        let is_ours = line.starts_with("Sdd-");
        // The value's first character stays beside its key.
        let mut from = line.find(": ").map_or(0, |at| at + 3);
        while let Some((at, skipped, indent)) = break_in(line, from).filter(|_| is_ours) {
            folded += &line[..at];
            folded += indent;
            line = &line[at + skipped..];
            from = 1;
        }
        folded += line;
        folded.push('\n');
    }
    folded
}

/// Where to break `line` after the byte `from`, how many bytes to drop there, and what to put in.
fn break_in(line: &str, from: usize) -> Option<(usize, usize, &'static str)> {
    let bytes = line.as_bytes();
    let is_text = |at: usize| bytes.get(at).is_some_and(|it| !it.is_ascii_whitespace());
    let is_lone_space =
        |at: &usize| bytes.get(*at) == Some(&b' ') && is_text(at - 1) && is_text(at + 1);
    // Room is left for the indent.
    let [width, most] = [WIDTH - 2, MOST - 2];
    let from = from.max(1);
    if line.len() <= width {
        return None;
    }
    if let Some(at) = (from..=width)
        .rfind(is_lone_space)
        .or((from.max(width)..=most).find(is_lone_space))
    {
        return Some((at, 1, "\n "));
    }
    let splits_word = |at: &usize| line.is_char_boundary(*at) && is_text(at - 1) && is_text(*at);
    (from..=most)
        .rfind(splits_word)
        .filter(|_| line.len() > most)
        .map(|at| (at, 0, "\n  "))
}

/// The inverse of [`fold_trailers`].
pub fn unfold_trailers(message: &str) -> String {
    let mut lines = Vec::<String>::new();
    for line in message.lines() {
        let trailer = lines.last_mut().filter(|it| it.starts_with("Sdd-"));
        match (trailer, line.strip_prefix(' ')) {
            (Some(trailer), Some(rest)) if !rest.trim().is_empty() => {
                *trailer += rest.strip_prefix(' ').unwrap_or(line)
            }
            _ => lines.push(line.to_owned()),
        }
    }
    lines.join("\n")
}

/// `message` with a subject in the form of Conventional Commits, or `None` if it has one already.
pub fn as_conventional(message: &str) -> Option<String> {
    static TYPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[a-z]+(\(.+\))?!?: ").expect("the pattern is valid"));
    const TYPES: [(&str, &str); 4] = [
        ("fix", "fix repair correct"),
        ("docs", "document documentation docs readme"),
        ("test", "test tests verify"),
        ("refactor", "refactor rename extract simplify"),
    ];
    let (title, body) = message.split_once('\n').unwrap_or((message, ""));
    if TYPED.is_match(title) {
        return None;
    }
    let words = ProseWords::of(title);
    let kind = TYPES
        .iter()
        .find(|(_, starts)| words.starts_with_any(starts))
        .map_or("feat", |(kind, _)| kind);
    let (first, rest) = title.split_at(title.find(' ').unwrap_or(title.len()));
    let whole = format!("{kind}: {}{rest}", first.to_lowercase());
    let subject = textwrap::wrap(&whole, WIDTH).remove(0);
    // A title that does not fit is kept whole in the body.
    let cut = if subject.len() < whole.len() {
        format!("\n{}\n", textwrap::fill(title, WIDTH))
    } else {
        String::new()
    };
    Some(
        format!("{}\n{cut}{body}", subject.trim_end_matches('.'))
            .trim_end()
            .to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_folded_trailer_is_short_and_reads_back_exactly(value in "[a-zé]{1,130}( {1,2}[a-zé:]{1,130}){0,6}") {
            let message = format!("Subject\n\n  indented\n\nSdd-Check: {value}\nSdd-Task: 1");
            let folded = fold_trailers(&message);
            prop_assert!(folded.lines().all(|line| line.len() <= MOST && line == line.trim_end()), "{folded}");
            prop_assert_eq!(unfold_trailers(&folded), message);
        }
    }

    #[test]
    fn a_title_becomes_a_conventional_subject() {
        let long = format!("Add {}", "more ".repeat(20));
        for (title, expected) in [
            ("Add the cart.", Some("feat: add the cart")),
            (
                "Fix API errors\n\nWhy.",
                Some("fix: fix API errors\n\nWhy."),
            ),
            ("fix(cart)!: round", None),
        ] {
            assert_eq!(as_conventional(title).as_deref(), expected);
        }
        let message = as_conventional(&long).unwrap();
        assert!(
            message.lines().all(|line| line.len() <= WIDTH) && message.matches("more").count() > 20
        );
    }
}
