//! Renders `git sdd diff`: a patch as git shows it, with the changed words of each line
//! highlighted. `show` and the report use the same pieces.

use anstyle::{AnsiColor, Style};
use similar::{ChangeTag, TextDiff};

use super::text::{Text, bad, good, join};
use super::text_builder::screen;
use super::words::count;
use crate::git::FilePatch;

/// Longer blocks get no highlighting. Comparing words takes quadratic time, and nobody reads such a
/// long rewrite word by word.
const MOST_WORDS: usize = 2000;
/// Lines that are less similar than this count as unrelated, and get no highlighting.
const LEAST_SIMILARITY: f32 = 0.5;
const WIDEST_BAR: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum DiffLineKind {
    Header,
    Hunk,
    Context,
    Removed,
    Added,
}

pub struct DiffLine {
    pub kind: DiffLineKind,
    pub spans: Vec<DiffSpan>,
}

/// A run of words in a line, all of which have changed or none.
pub struct DiffSpan {
    pub is_changed: bool,
    pub text: String,
}

pub fn lines(file: &FilePatch) -> Vec<DiffLine> {
    let text = String::from_utf8_lossy(&file.text);
    let mut in_hunks = false;
    let lines = text.split_terminator('\n').map(|line| {
        in_hunks |= line.starts_with('@');
        let kind = match line.as_bytes().first() {
            _ if !in_hunks => DiffLineKind::Header,
            Some(b'@') => DiffLineKind::Hunk,
            Some(b'-') => DiffLineKind::Removed,
            Some(b'+') => DiffLineKind::Added,
            _ => DiffLineKind::Context,
        };
        DiffLine {
            kind,
            spans: vec![DiffSpan {
                is_changed: false,
                text: line.to_owned(),
            }],
        }
    });
    let mut lines: Vec<_> = lines.collect();
    let is_same_block = |a: &DiffLine, b: &DiffLine| {
        a.kind == b.kind || (a.kind, b.kind) == (DiffLineKind::Removed, DiffLineKind::Added)
    };
    for block in lines
        .chunk_by_mut(is_same_block)
        .filter(|block| block[0].kind == DiffLineKind::Removed)
    {
        let (removed, added) =
            block.split_at_mut(block.partition_point(|line| line.kind == DiffLineKind::Removed));
        highlight_changes(removed, added);
    }
    lines
}

/// Splits a block of removed lines and the added lines that replace it into changed and unchanged
/// spans. Each line has a single span on entry, which starts with its `-` or `+`.
fn highlight_changes(removed: &mut [DiffLine], added: &mut [DiffLine]) {
    let body = |lines: &[DiffLine]| join(lines.iter().map(|line| &line.spans[0].text[1..]), "\n");
    let old = body(removed);
    let new = body(added);
    let old = words(&old);
    let new = words(&new);
    if added.is_empty() || old.len().max(new.len()) > MOST_WORDS {
        return;
    }
    let diff = TextDiff::from_slices(&old, &new);
    if diff.ratio() < LEAST_SIMILARITY {
        return;
    }
    for (side, other) in [(removed, ChangeTag::Insert), (added, ChangeTag::Delete)] {
        side.iter_mut()
            .for_each(|line| line.spans[0].text.truncate(1));
        let mut at = 0;
        for word in diff.iter_all_changes().filter(|word| word.tag() != other) {
            let is_changed = word.tag() != ChangeTag::Equal;
            match side[at].spans.last_mut() {
                _ if word.value() == "\n" => at += 1,
                Some(span) if span.is_changed == is_changed => span.text.push_str(word.value()),
                _ => side[at].spans.push(DiffSpan {
                    is_changed,
                    text: word.value().to_owned(),
                }),
            }
        }
    }
}

/// Splits `text` so that each name or number is one word, and every other character is a word of
/// its own.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let name = text
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(text.len());
        let (word, rest) = text.split_at(name.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}

pub fn diff(files: &[FilePatch]) -> String {
    let lines = files.iter().flat_map(lines).map(|line| {
        let style = match line.kind {
            DiffLineKind::Header => Style::new().bold(),
            DiffLineKind::Hunk => AnsiColor::Cyan.on_default(),
            DiffLineKind::Context => Style::new(),
            DiffLineKind::Removed => AnsiColor::Red.on_default(),
            DiffLineKind::Added => AnsiColor::Green.on_default(),
        };
        let paint = |span: &DiffSpan| {
            Text::styled(
                if span.is_changed {
                    style.invert()
                } else {
                    style
                },
                &span.text,
            )
        };
        Text::join(line.spans.iter().map(paint), "")
    });
    join(lines, "\n")
}

pub fn name(file: &FilePatch) -> String {
    file.renamed_from
        .as_ref()
        .map_or(file.path.clone(), |old| format!("{old} => {}", file.path))
}

/// The numbers of added and removed lines, as in "+3 -1".
pub fn amount(file: &FilePatch) -> String {
    file.lines.map_or("binary".to_owned(), |(added, removed)| {
        format!("+{added} -{removed}")
    })
}

pub fn stat(files: &[FilePatch]) -> String {
    let sizes = || files.iter().filter_map(|file| file.lines);
    let largest = sizes()
        .map(|(added, removed)| added + removed)
        .max()
        .unwrap_or(0);
    let bar = |lines: usize, sign: &str| {
        sign.repeat((lines * WIDEST_BAR).div_ceil(largest.max(WIDEST_BAR)))
    };
    let width = files
        .iter()
        .map(|file| Text::from(name(file)).width())
        .max()
        .unwrap_or(0);
    screen(|out| {
        let digits = largest.to_string().len();
        for file in files {
            let size = file.lines.map_or("Bin".into(), |(added, removed)| {
                Text::from(format!("{:>digits$} ", added + removed))
                    + good(bar(added, "+"))
                    + bad(bar(removed, "-"))
            });
            out.verbatim(" ", Text::from(name(file)).padded(width) + " | " + size);
        }
        let added = count(sizes().map(|(added, _)| added).sum(), "insertion");
        let removed = count(sizes().map(|(_, removed)| removed).sum(), "deletion");
        let files = count(files.len(), "file");
        out.item(" ", format!("{files} changed, {added}(+), {removed}(-)"));
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_changed_are_highlighted() {
        for (hunk, marked) in [
            (
                "-let n = old(1);\n+let n = new(1);",
                "-let n = [old](1);\n+let n = [new](1);",
            ),
            ("-a b\n-é d\n+a b é e", "-a b\n-é [d]\n+a b[ ]é [e]"),
            ("-one\n+another", "-one\n+another"),
            ("-\n-x\n y\n+\n+++ z", "-\n-x\n y\n+\n+++ z"),
            ("-a b\r\n+a b", "-a b[\r]\n+a b"),
        ] {
            let text = format!("--- a/f\n+++ b/f\n@@ -1 +1 @@\n{hunk}\n").into_bytes();
            let lines = lines(&FilePatch {
                path: "f".into(),
                renamed_from: None,
                lines: None,
                text,
            });
            let mark = |span: &DiffSpan| {
                if span.is_changed {
                    format!("[{}]", span.text)
                } else {
                    span.text.clone()
                }
            };
            let shown: Vec<String> = lines[3..]
                .iter()
                .map(|line| line.spans.iter().map(mark).collect())
                .collect();
            assert_eq!(shown.join("\n"), marked);
            assert!(
                lines[..2]
                    .iter()
                    .all(|line| line.kind == DiffLineKind::Header)
            );
        }
    }
}
