//! Edits a progress file that is Markdown: `CONTEXT.md`, `PROGRESS-NOTES.md` or `BLOCKERS.md`.
//!
//! Such a file has `## ` sections, which hold *entries* that start with `### [id] Title`.

use std::ops::Range;

use super::splice::Splices;
use crate::plan::blocks;
use crate::plan::wording::{ProseWords, Strings};
use crate::text::one_line;

/// A file's text, with the changes that [`ProgressFile::finish`] will make to it.
pub struct ProgressFile<'a> {
    text: &'a str,
    /// The title to give the file if it is still empty.
    title: &'a str,
    parts: Vec<HeadedPart<'a>>,
    removed: Vec<Range<usize>>,
    /// The new entries, each with the name of its section. An entry without a section goes to the
    /// end of the file.
    added: Vec<(Option<&'a str>, String)>,
}

/// A section or an entry: a heading, and all that follows up to the next heading of its level or
/// higher.
#[derive(Clone)]
pub struct HeadedPart<'a> {
    level: usize,
    heading: &'a str,
    /// The heading of the section that this part lies in. For a section, that is its own heading.
    section: &'a str,
    text: &'a str,
    start: usize,
}

impl<'a> ProgressFile<'a> {
    pub fn new(text: &'a str, title: &'a str) -> Self {
        let body = text.trim_start_matches('\u{feff}');
        let mut parts: Vec<HeadedPart> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for block in blocks::parse(body) {
            let Some(level) = block.heading_level() else {
                continue;
            };
            let start = blocks::offset(text, body) + block.span.start;
            while let Some(ended) = open.pop_if(|above| parts[*above].level >= level) {
                parts[ended].text = &text[parts[ended].start..start];
            }
            let section = if level > 2 {
                open.last().map_or("", |&above| parts[above].section)
            } else {
                block.content
            };
            open.push(parts.len());
            parts.push(HeadedPart {
                level,
                heading: block.content,
                section,
                text: &text[start..],
                start,
            });
        }
        Self {
            text,
            title,
            parts,
            removed: Vec::new(),
            added: Vec::new(),
        }
    }

    pub fn entries(&self) -> Vec<HeadedPart<'a>> {
        self.parts
            .iter()
            .filter(|part| part.level == 3)
            .cloned()
            .collect()
    }

    /// Adds an entry made of these paragraphs to the end of the file.
    pub fn append(&mut self, paragraphs: &[String]) {
        self.added.push((None, join_paragraphs(paragraphs)));
    }

    /// Adds an entry to the end of a section. The section is created if it is missing.
    pub fn add_to_section(&mut self, section: &'a str, paragraphs: &[String]) {
        self.added
            .push((Some(section), join_paragraphs(paragraphs)));
    }

    pub fn remove(&mut self, entry: &HeadedPart) {
        let start = self.text[..entry.start].trim_end().len();
        self.removed
            .push(start..entry.start + without_rule(entry.text).len());
    }

    /// The file's text with all the changes made, in the file's own line ends.
    pub fn finish(mut self) -> String {
        let newline = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let mut splices = Splices::default();
        let mut tail = String::new();
        let mut new_section = None;
        self.added.sort_by_key(|(section, _)| *section);
        for (section, entry) in &self.added {
            let existing = section.and_then(|name| {
                self.parts
                    .iter()
                    .find(|part| part.level == 2 && part.is_under(name))
            });
            if let Some(existing) = existing {
                let end = existing.start + without_rule(existing.text).len();
                self.removed.extend(existing.placeholder());
                splices.replace(end..end, format!("\n\n{entry}").replace('\n', newline));
                continue;
            }
            if let Some(name) = section.filter(|_| new_section != *section) {
                tail += &format!("## {name}\n\n");
                new_section = *section;
            }
            tail += &format!("{entry}\n\n");
        }
        self.removed.sort_by_key(|span| span.start);
        self.removed.dedup();
        for span in self.removed {
            splices.replace(span, "");
        }
        let text = splices.apply(self.text);
        if tail.is_empty() {
            return text;
        }
        let ending = &text[text.trim_end().len()..];
        let opening = match text.trim_start_matches('\u{feff}').trim() {
            "" => format!("# {}\n\n", self.title),
            _ => "\n".repeat(2_usize.saturating_sub(ending.matches('\n').count())),
        };
        text + &format!("{opening}{}\n", tail.trim_end()).replace('\n', newline)
    }
}

impl HeadedPart<'_> {
    pub fn id(&self) -> Option<&str> {
        Some(self.heading.strip_prefix('[')?.split_once(']')?.0)
    }

    pub fn title(&self) -> &str {
        self.heading
            .split_once(']')
            .map_or("", |(_, title)| title.trim())
    }

    pub fn is_about(&self, id: &str) -> bool {
        self.heading.starts_with(&format!("[{}]", inline(id)))
    }

    pub fn is_under(&self, section: &str) -> bool {
        ProseWords::of(self.section).starts_with_any(&section.to_lowercase().replace(' ', "-"))
    }

    pub fn has_line(&self, wanted: &str) -> bool {
        self.text.lines().any(|line| line.trim_end() == wanted)
    }

    pub fn text(&self) -> String {
        without_rule(self.text).replace("\r\n", "\n")
    }

    /// The bytes of a line such as "None yet", if that is all that this section holds.
    fn placeholder(&self) -> Option<Range<usize>> {
        let text = without_rule(self.text);
        let heading = text.lines().next()?.trim_end().len();
        let body = text[heading..].trim();
        let is_placeholder =
            !body.contains('\n') && ProseWords::of(body).starts_with_any("none no nothing");
        is_placeholder.then_some(self.start + heading..self.start + text.len())
    }
}

fn join_paragraphs(paragraphs: &[String]) -> String {
    paragraphs
        .iter()
        .filter(|paragraph| !paragraph.is_empty())
        .cloned()
        .joined("\n\n")
}

/// A part's text without the horizontal rule that separates it from the next.
fn without_rule(text: &str) -> &str {
    let text = text.trim_end();
    text.rsplit_once('\n')
        .filter(|(_, last)| last.trim() == "---")
        .map_or(text, |(rest, _)| rest.trim_end())
}

/// Makes text from an agent or a plan safe to put within a line or a heading.
pub fn inline(text: &str) -> String {
    one_line(&sanitise(text))
        .trim_end_matches(['#', ' '])
        .to_owned()
}

/// Puts text from an agent or a plan under a label, as a block quote, so that none of its lines can
/// pass for a heading or a field of the file itself. Blank text gives an empty string.
pub fn quote(label: &str, text: &str) -> String {
    if text.trim().is_empty() {
        return String::new();
    }
    let lines = text.trim().lines().map(|line| {
        let line = sanitise(line);
        let line = line.trim_end();
        let marks = line.len()
            - line
                .trim_start_matches(|c: char| " >-*+.)".contains(c) || c.is_ascii_digit())
                .len();
        let is_underline = !line.is_empty() && line.chars().all(|c| matches!(c, '-' | '=' | ' '));
        match line.split_at(marks) {
            _ if is_underline => format!("\n> \\{}", line.trim_start()),
            (marks, heading) if heading.starts_with('#') => format!("\n> {marks}\\{heading}"),
            _ => format!("\n> {line}").trim_end().to_owned(),
        }
    });
    format!("**{label}:**\n{}", lines.collect::<String>())
}

/// Replaces control characters, and escapes whatever would open or close an HTML comment.
fn sanitise(text: &str) -> String {
    text.replace(char::is_control, " ")
        .replace("<!--", "&lt;!--")
        .replace("-->", "--&gt;")
}
