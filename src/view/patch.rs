//! A change as git shows it, with the words that differ picked out of each changed line.

use anstyle::{AnsiColor, Style};
use similar::{ChangeTag, TextDiff};

use super::text::{Text, bad, good};
use super::text_builder::TextBuilder;
use super::words::count;
use crate::git::FilePatch;

/// Comparing words takes quadratic time, and nobody reads a rewrite this long word by word.
const MOST_WORDS: usize = 2000;
/// Lines that have less than this in common are different lines, not changed ones.
const LEAST_LIKENESS: f32 = 0.5;
const WIDEST_BAR: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Header,
    Hunk,
    Context,
    Removed,
    Added,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    pub kind: Kind,
    /// Its pieces, each with whether it is what changed.
    pub pieces: Vec<(bool, String)>,
}

pub fn lines(file: &FilePatch) -> Vec<Line> {
    let text = String::from_utf8_lossy(&file.text);
    let mut in_hunks = false;
    let lines = text.split_terminator('\n').map(|line| {
        in_hunks |= line.starts_with('@');
        let kind = match line.as_bytes().first() {
            _ if !in_hunks => Kind::Header,
            Some(b'@') => Kind::Hunk,
            Some(b'-') => Kind::Removed,
            Some(b'+') => Kind::Added,
            _ => Kind::Context,
        };
        Line { kind, pieces: vec![(false, line.to_owned())] }
    });
    let mut lines: Vec<_> = lines.collect();
    let goes_on = |a: &Line, b: &Line| a.kind == b.kind || (a.kind, b.kind) == (Kind::Removed, Kind::Added);
    for block in lines.chunk_by_mut(goes_on).filter(|block| block[0].kind == Kind::Removed) {
        let (removed, added) = block.split_at_mut(block.partition_point(|line| line.kind == Kind::Removed));
        pick_out(removed, added);
    }
    lines
}

fn pick_out(removed: &mut [Line], added: &mut [Line]) {
    let body = |lines: &[Line]| lines.iter().map(|line| &line.pieces[0].1[1..]).collect::<Vec<_>>().join("\n");
    let old = body(removed);
    let new = body(added);
    let old = words(&old);
    let new = words(&new);
    if added.is_empty() || old.len().max(new.len()) > MOST_WORDS {
        return;
    }
    let diff = TextDiff::from_slices(&old, &new);
    if diff.ratio() < LEAST_LIKENESS {
        return;
    }
    for (side, other) in [(removed, ChangeTag::Insert), (added, ChangeTag::Delete)] {
        side.iter_mut().for_each(|line| line.pieces[0].1.truncate(1));
        let mut at = 0;
        for word in diff.iter_all_changes().filter(|word| word.tag() != other) {
            let is_changed = word.tag() != ChangeTag::Equal;
            match side[at].pieces.last_mut() {
                _ if word.value() == "\n" => at += 1,
                Some((was_changed, piece)) if *was_changed == is_changed => piece.push_str(word.value()),
                _ => side[at].pieces.push((is_changed, word.value().to_owned())),
            }
        }
    }
}

/// Names and numbers whole, and every other character by itself.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let name = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (word, rest) = text.split_at(name.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}

pub fn diff(files: &[FilePatch]) -> String {
    let lines = files.iter().flat_map(lines).map(|line| {
        let style = match line.kind {
            Kind::Header => Style::new().bold(),
            Kind::Hunk => AnsiColor::Cyan.on_default(),
            Kind::Context => Style::new(),
            Kind::Removed => AnsiColor::Red.on_default(),
            Kind::Added => AnsiColor::Green.on_default(),
        };
        let pieces = line.pieces.iter();
        Text::join(
            pieces.map(|(is_changed, piece)| Text::styled(if *is_changed { style.invert() } else { style }, piece)),
            "",
        )
    });
    Text::join(lines, "\n").to_string()
}

pub fn name(file: &FilePatch) -> String {
    file.renamed_from.as_ref().map_or(file.path.clone(), |old| format!("{old} => {}", file.path))
}

/// "+3 -1".
pub fn amount(file: &FilePatch) -> String {
    file.lines.map_or("binary".to_owned(), |(added, removed)| format!("+{added} -{removed}"))
}

pub fn stat(files: &[FilePatch]) -> String {
    let sizes = || files.iter().filter_map(|file| file.lines);
    let largest = sizes().map(|(added, removed)| added + removed).max().unwrap_or(0);
    let bar = |lines: usize, sign: &str| sign.repeat((lines * WIDEST_BAR).div_ceil(largest.max(WIDEST_BAR)));
    let width = files.iter().map(|file| Text::from(name(file)).width()).max().unwrap_or(0);
    let mut sheet = TextBuilder::default();
    let digits = largest.to_string().len();
    for file in files {
        let size = file.lines.map_or("Bin".into(), |(added, removed)| {
            Text::from(format!("{:>digits$} ", added + removed)) + good(bar(added, "+")) + bad(bar(removed, "-"))
        });
        sheet.verbatim(" ", Text::from(name(file)).padded(width) + " | " + size);
    }
    let (added, removed) = sizes().fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
    let files = count(files.len(), "file");
    let added = count(added, "insertion");
    let removed = count(removed, "deletion");
    sheet.item(" ", format!("{files} changed, {added}(+), {removed}(-)"));
    sheet.fitted()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_changed_are_picked_out() {
        for (hunk, marked) in [
            ("-let n = old(1);\n+let n = new(1);", "-let n = [old](1);\n+let n = [new](1);"),
            ("-a b\n-é d\n+a b é e", "-a b\n-é [d]\n+a b[ ]é [e]"),
            ("-one\n+another", "-one\n+another"),
            ("-\n-x\n y\n+\n+++ z", "-\n-x\n y\n+\n+++ z"),
            ("-a b\r\n+a b", "-a b[\r]\n+a b"),
        ] {
            let text = format!("--- a/f\n+++ b/f\n@@ -1 +1 @@\n{hunk}\n").into_bytes();
            let lines = lines(&FilePatch { path: "f".into(), renamed_from: None, lines: None, text });
            let mark = |(changed, piece): &(bool, String)| if *changed { format!("[{piece}]") } else { piece.clone() };
            let shown: Vec<String> = lines[3..].iter().map(|line| line.pieces.iter().map(mark).collect()).collect();
            assert_eq!(shown.join("\n"), marked);
            assert!(lines[..2].iter().all(|line| line.kind == Kind::Header));
        }
    }
}
