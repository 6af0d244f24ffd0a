//! Applies a unified diff exactly: every line of a hunk must match the file, in exactly one place.
//!
//! Authors often miscount lines, so a hunk's line number is used only to choose between several
//! places that match.

use super::Refusal;
use crate::plan::blocks::Block;
use crate::plan::wording::has_prefix;

#[derive(Default)]
pub struct Patch<'a> {
    pub path: Option<&'a str>,
    pub makes_executable: bool,
    creates: bool,
    deletes: bool,
    hunks: Vec<Hunk<'a>>,
}

#[derive(Default)]
struct Hunk<'a> {
    /// The number of the hunk's first line in the old file, counted from 1.
    line: Option<usize>,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    /// Whether the new file ends in a newline, if the hunk has a `\ No newline at end of file`
    /// line.
    final_newline: Option<bool>,
}

pub fn is_diff(fence: &Block) -> bool {
    match fence.fence_tag() {
        Some("") => has_prefix(
            fence.content.trim_start(),
            &["diff --git ", "--- a/", "--- /dev/null"],
        ),
        tag => matches!(tag, Some("diff" | "patch" | "udiff")),
    }
}

pub fn parse(diff: &str) -> Result<Vec<Patch<'_>>, Refusal> {
    let mut patches = Vec::new();
    let mut patch = Patch::default();
    let mut lines = diff.trim_end_matches('\n').lines().peekable();
    let mut previous = "";
    while let Some(line) = lines.next() {
        let names = line
            .strip_prefix("--- ")
            .and_then(|old| Some((old, lines.next_if(|it| it.starts_with("+++ "))?)));
        let starts_patch =
            line.starts_with("diff --git ") || (names.is_some() && !patch.hunks.is_empty());
        if starts_patch && !previous.is_empty() {
            patches.push(std::mem::take(&mut patch));
        }
        match (
            names,
            patch.hunks.last_mut(),
            line.split_at_checked(1).unwrap_or((" ", "")),
        ) {
            (Some((old, new)), ..) => {
                let old = named(old, "a/");
                let new = named(&new["+++ ".len()..], "b/");
                if old.zip(new).is_some_and(|(old, new)| old != new) {
                    return Err("a diff renames a file".to_owned());
                }
                patch.path = new.or(old);
                patch.creates = old.is_none();
                patch.deletes = new.is_none();
            }
            _ if line.starts_with("@@") => {
                let number = line
                    .strip_prefix("@@ -")
                    .and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
                patch.hunks.push(Hunk {
                    line: number,
                    ..Hunk::default()
                });
            }
            (_, Some(hunk), (" ", text)) if line.is_empty() || line.starts_with(' ') => {
                hunk.old.push(text);
                hunk.new.push(text);
            }
            (_, Some(hunk), ("-", text)) => hunk.old.push(text),
            (_, Some(hunk), ("+", text)) => hunk.new.push(text),
            (_, Some(hunk), ("\\", _)) => hunk.final_newline = Some(previous.starts_with('-')),
            (_, None, _) if matches!(line, "new file mode 100755" | "new mode 100755") => {
                patch.makes_executable = true
            }
            (_, None, _) if has_prefix(line, PREAMBLE) => {}
            _ => return Err(format!("a diff is not a unified one at {line:?}")),
        }
        previous = if line.is_empty() { " " } else { line };
    }
    patches.push(patch);
    if patches.iter().any(|patch| patch.hunks.is_empty()) {
        Err("a diff has no hunk".to_owned())
    } else {
        Ok(patches)
    }
}

/// The lines that git writes before a hunk, and that change nothing here.
const PREAMBLE: &[&str] = &[
    "diff --git ",
    "index ",
    "new file mode 100644",
    "deleted file mode ",
    "old mode 100644",
];

/// The path in a `---` or `+++` line, or `None` for `/dev/null`.
fn named<'a>(header: &'a str, prefix: &str) -> Option<&'a str> {
    let path = header.split('\t').next()?.trim();
    (path != "/dev/null").then(|| path.strip_prefix(prefix).unwrap_or(path))
}

impl Patch<'_> {
    /// Returns the new text, or `None` if the file is deleted. An error is worded to follow "the
    /// diff of FILE".
    pub fn apply(&self, old: Option<&str>) -> Result<Option<String>, &'static str> {
        let old = match old {
            Some(_) if self.creates => return Err("creates it, and it exists"),
            None if !self.creates => return Err("changes it, and it does not exist"),
            _ => old.unwrap_or(""),
        };
        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        if old.matches(newline).count() != old.matches('\n').count() {
            return Err("meets line ends of two kinds");
        }
        let lines: Vec<_> = old.lines().collect();
        let mut new: Vec<&str> = Vec::new();
        let mut copied = 0;
        for hunk in &self.hunks {
            let start = hunk
                .locate(&lines)
                .ok_or("does not match it in exactly one place")?;
            new.extend(lines.get(copied..start).ok_or("has hunks out of order")?);
            new.extend(&hunk.new);
            copied = start + hunk.old.len();
        }
        new.extend(&lines[copied..]);
        if self.deletes {
            return if new.is_empty() {
                Ok(None)
            } else {
                Err("deletes it without listing all its lines")
            };
        }
        let stated = self.hunks.last().and_then(|hunk| hunk.final_newline);
        let ends_line = stated.unwrap_or(old.is_empty() || old.ends_with('\n')) && !new.is_empty();
        new.extend(ends_line.then_some(""));
        Ok(Some(new.join(newline)))
    }
}

impl Hunk<'_> {
    /// The index in `lines` at which the hunk applies.
    fn locate(&self, lines: &[&str]) -> Option<usize> {
        if self.old.is_empty() {
            return lines.is_empty().then_some(0);
        }
        let matching_starts = || {
            lines
                .windows(self.old.len())
                .enumerate()
                .filter(|(_, it)| *it == self.old)
                .map(|(at, _)| at)
        };
        super::only(matching_starts())
            .or_else(|| matching_starts().find(|at| Some(at + 1) == self.line))
    }
}
