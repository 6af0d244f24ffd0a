//! A Markdown book: `## ` sections of `### [id] Title` records.

use std::ops::Range;

use super::splice::Splices;
use crate::plan::blocks::{self, Shape};
use crate::plan::wording::{Wording, one_line};

pub(super) struct Ledger<'a> {
    text: &'a str,
    /// The heading that it gets if it is still empty.
    title: &'a str,
    parts: Vec<Part<'a>>,
    removed: Vec<Range<usize>>,
    /// Blocks of text, each with the section that it goes to; none is the end of the file.
    added: Vec<(Option<&'a str>, String)>,
}

/// A heading, and all that follows up to the next of its level or higher.
#[derive(Clone)]
pub(super) struct Part<'a> {
    level: usize,
    heading: &'a str,
    /// The heading of the section that it lies in, or is.
    section: &'a str,
    text: &'a str,
    start: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(text: &'a str, title: &'a str) -> Self {
        let body = text.trim_start_matches('\u{feff}');
        let mut parts: Vec<Part> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for block in blocks::parse(body) {
            let Shape::Heading { level } = block.shape else { continue };
            let start = blocks::offset(text, body) + block.span.start;
            while let Some(ended) = open.pop_if(|above| parts[*above].level >= level) {
                parts[ended].text = &text[parts[ended].start..start];
            }
            let section = if level > 2 { open.last().map_or("", |&above| parts[above].section) } else { block.content };
            open.push(parts.len());
            parts.push(Part { level, heading: block.content, section, text: &text[start..], start });
        }
        Self { text, title, parts, removed: Vec::new(), added: Vec::new() }
    }

    pub fn records(&self) -> Vec<Part<'a>> {
        self.parts.iter().filter(|part| part.level == 3).cloned().collect()
    }

    /// Adds a record of these paragraphs to the end of the file.
    pub fn append(&mut self, paragraphs: &[String]) {
        self.added.push((None, record(paragraphs)));
    }

    /// Adds one to the end of a section, which is made if it is missing.
    pub fn add(&mut self, section: &'a str, paragraphs: &[String]) {
        self.added.push((Some(section), record(paragraphs)));
    }

    pub fn remove(&mut self, record: &Part) {
        let start = self.text[..record.start].trim_end().len();
        self.removed.push(start..record.start + without_rule(record.text).len());
    }

    pub fn finish(mut self) -> String {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut splices = Splices::default();
        let mut tail = String::new();
        let mut made = None;
        self.added.sort_by_key(|(section, _)| *section);
        for (section, record) in &self.added {
            let existing = section.and_then(|name| self.parts.iter().find(|it| it.level == 2 && it.is_under(name)));
            if let Some(existing) = existing {
                let end = existing.start + without_rule(existing.text).len();
                self.removed.extend(existing.placeholder());
                splices.replace(end..end, format!("\n\n{record}").replace('\n', newline));
                continue;
            }
            if let Some(name) = section.filter(|_| made != *section) {
                tail += &format!("## {name}\n\n");
                made = *section;
            }
            tail += &format!("{record}\n\n");
        }
        self.removed.sort_by_key(|span| span.start);
        self.removed.dedup();
        self.removed.into_iter().for_each(|span| splices.replace(span, ""));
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

impl Part<'_> {
    pub fn id(&self) -> Option<&str> {
        Some(self.heading.strip_prefix('[')?.split_once(']')?.0)
    }

    pub fn title(&self) -> &str {
        self.heading.split_once(']').map_or("", |(_, title)| title.trim())
    }

    pub fn is_about(&self, id: &str) -> bool {
        self.heading.starts_with(&format!("[{}]", inline(id)))
    }

    pub fn is_under(&self, section: &str) -> bool {
        Wording::of(self.section).opens_with(&section.to_lowercase().replace(' ', "-"))
    }

    pub fn has_line(&self, wanted: &str) -> bool {
        self.text.lines().any(|line| line.trim_end() == wanted)
    }

    pub fn text(&self) -> String {
        without_rule(self.text).replace("\r\n", "\n")
    }

    /// The lone "None yet" of a section that is empty.
    fn placeholder(&self) -> Option<Range<usize>> {
        let text = without_rule(self.text);
        let heading = text.lines().next()?.trim_end().len();
        let body = text[heading..].trim();
        let is_placeholder = !body.contains('\n') && Wording::of(body).opens_with("none no nothing");
        is_placeholder.then_some(self.start + heading..self.start + text.len())
    }
}

fn record(paragraphs: &[String]) -> String {
    paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).cloned().collect::<Vec<_>>().join("\n\n")
}

/// A part's text, less the rule that sets it off from the next.
fn without_rule(text: &str) -> &str {
    let text = text.trim_end();
    text.rsplit_once('\n').filter(|(_, last)| last.trim() == "---").map_or(text, |(rest, _)| rest.trim_end())
}

/// Someone else's text, made safe to stand within a line or a heading.
pub(super) fn inline(text: &str) -> String {
    one_line(&plain(text)).trim_end_matches(['#', ' ']).to_owned()
}

/// Someone else's text under a label, quoted, so that no line of it can pass for one of the book's own.
pub(super) fn quote(label: &str, text: &str) -> String {
    let lines = text.trim().lines().map(|line| {
        let line = plain(line);
        let line = line.trim_end();
        let marks = line.len() - line.trim_start_matches(|c: char| " >-*+.)".contains(c) || c.is_ascii_digit()).len();
        let is_underline = !line.is_empty() && line.chars().all(|c| matches!(c, '-' | '=' | ' '));
        match line.split_at(marks) {
            _ if is_underline => format!("\n> \\{}", line.trim_start()),
            (marks, heading) if heading.starts_with('#') => format!("\n> {marks}\\{heading}"),
            _ => format!("\n> {line}").trim_end().to_owned(),
        }
    });
    if text.trim().is_empty() { String::new() } else { format!("**{label}:**\n{}", lines.collect::<String>()) }
}

/// Without control characters, and without the means to open or close an HTML comment.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ").replace("<!--", "&lt;!--").replace("-->", "--&gt;")
}
