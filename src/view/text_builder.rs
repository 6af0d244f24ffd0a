//! Builds a screen as a list of rows, and wraps the rows to a width only when they are rendered.
//! Each row has a prefix and a body, and the wrapped lines of a body are indented to where the body
//! starts.

use std::fmt::Display;

use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::terminal;
use super::text::{Text, accent, as_displayed, bold, dim};
use super::words::{Suggestion, count};

/// Longer lines of prose are hard to read, however wide the window.
const WIDEST_PROSE: usize = 120;
/// Lines of a program's output are cut to this width, so that a minified file in an error message
/// does not push everything else off the screen.
const WIDEST_OUTPUT: usize = 240;
const LABEL_WIDTH: usize = 10;

/// Builds a screen, and renders it for stdout.
pub fn screen(build: impl FnOnce(&mut TextBuilder)) -> String {
    let mut out = TextBuilder::default();
    build(&mut out);
    out.fitted()
}

#[derive(Clone, Default)]
pub struct TextBuilder(Vec<TextRow>);

#[derive(Clone)]
struct TextRow {
    prefix: Text,
    body: Text,
    flow: RowFlow,
}

#[derive(Clone, Copy)]
enum RowFlow {
    Wrap,
    /// The row is never wrapped, because a line break would change a command that the user copies
    /// or approves.
    Verbatim,
}

impl TextBuilder {
    pub fn line(&mut self, body: impl Into<Text>) {
        self.item("", body);
    }

    pub fn item(&mut self, prefix: impl Into<Text>, body: impl Into<Text>) {
        self.0.push(TextRow {
            prefix: prefix.into(),
            body: body.into(),
            flow: RowFlow::Wrap,
        });
    }

    /// Adds a row that is never wrapped, such as a command or a program's output.
    pub fn verbatim(&mut self, prefix: impl Into<Text>, body: impl Into<Text>) {
        self.0.push(TextRow {
            prefix: prefix.into(),
            body: body.into(),
            flow: RowFlow::Verbatim,
        });
    }

    /// Adds a table. If stdout's window is too narrow, the column with the index `elastic` is
    /// shortened. A column whose cells are all empty is left out.
    pub fn table(&mut self, rows: impl Iterator<Item = Vec<Text>>, elastic: usize) {
        const NARROWEST: usize = 12;
        let rows: Vec<Vec<_>> = rows
            .map(|row| row.into_iter().map(|it| it.cut(usize::MAX)).collect())
            .collect();
        let widest = |column: usize| {
            rows.iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
        };
        let mut widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        let whole: usize = widths
            .iter()
            .filter(|width| **width > 0)
            .map(|width| width + 2)
            .sum();
        if let Some(columns) = terminal::columns(std::io::stdout())
            && let Some(width) = widths.get_mut(elastic)
        {
            *width = width
                .saturating_sub(whole.saturating_sub(columns + 2))
                .max(NARROWEST.min(*width));
        }
        for row in rows {
            let cells = row
                .into_iter()
                .zip(&widths)
                .filter(|(_, width)| **width > 0);
            self.verbatim(
                "",
                Text::join(
                    cells.map(|(cell, width)| cell.cut(*width).padded(*width)),
                    "  ",
                ),
            );
        }
    }

    /// Adds an empty line, except at the very start or after another empty line.
    pub fn gap(&mut self) {
        if self
            .0
            .last()
            .is_some_and(|row| row.prefix.width() + row.body.width() > 0)
        {
            self.line("");
        }
    }

    pub fn heading(&mut self, title: impl Display) {
        self.gap();
        self.line(bold(title));
    }

    /// Adds a heading, and a row that starts with `prefix` for each item. Adds nothing if there are
    /// no items.
    pub fn section(
        &mut self,
        title: &str,
        prefix: impl Into<Text> + Clone,
        items: impl IntoIterator<Item: Into<Text>>,
    ) {
        for (at, item) in items.into_iter().enumerate() {
            if at == 0 {
                self.heading(title);
            }
            self.item(prefix.clone(), item);
        }
    }

    /// Adds a row for each value, with `label` before the first. Adds nothing if there are no
    /// values.
    pub fn field(&mut self, label: &str, values: impl IntoIterator<Item: Into<Text>>) {
        self.labelled(label, values, RowFlow::Wrap);
    }

    /// Like `field`, but the values are never wrapped.
    pub fn commands(&mut self, label: &str, values: impl IntoIterator<Item: Into<Text>>) {
        self.labelled(label, values, RowFlow::Verbatim);
    }

    fn labelled(
        &mut self,
        label: &str,
        values: impl IntoIterator<Item: Into<Text>>,
        flow: RowFlow,
    ) {
        for (at, value) in values.into_iter().enumerate() {
            let label = dim(if at == 0 { label } else { "" }).padded(LABEL_WIDTH - 1);
            self.0.push(TextRow {
                prefix: Text::from("  ") + label + " ",
                body: value.into(),
                flow,
            });
        }
    }

    /// Adds the last `most` lines of a program's output.
    pub fn output(&mut self, indent: &str, output: &str, most: usize) {
        let output = as_displayed(output);
        let lines: Vec<_> = output.trim_end().lines().collect();
        let (left_out, shown) = lines.split_at(lines.len().saturating_sub(most));
        let bar = || Text::from(indent) + dim("│ ");
        if !left_out.is_empty() {
            self.verbatim(
                bar(),
                dim(format!("({})", count(left_out.len(), "earlier line"))),
            );
        }
        for line in shown {
            self.verbatim(
                bar(),
                Text::from(line.replace('\t', "    ")).cut(WIDEST_OUTPUT),
            );
        }
    }

    /// Adds a finding's first line, and the last `most` lines of the output that follows that line.
    pub fn finding(&mut self, indent: &str, finding: &str, most: usize) {
        let (first, output) = finding.split_once('\n').unwrap_or((finding, ""));
        self.item(format!("{indent}- "), first.trim_end());
        self.output(&format!("{indent}  "), output, most);
    }

    /// Adds the first `most` findings. About `lines` lines of output are divided among them.
    pub fn findings(&mut self, findings: &[String], most: usize, lines: usize) {
        let (shown, rest) = findings.split_at(findings.len().min(most));
        for finding in shown {
            self.finding("  ", finding, lines.div_ceil(shown.len()));
        }
        if !rest.is_empty() {
            self.item("    ", dim(format!("and {} more", rest.len())));
        }
    }

    /// Adds commands that the user may type next, each with its purpose.
    pub fn suggestions(&mut self, suggestions: impl IntoIterator<Item = Suggestion>) {
        let suggestions = Vec::from_iter(suggestions);
        let width = suggestions
            .iter()
            .map(|it| Text::from(&it.command).width())
            .max()
            .unwrap_or(0);
        for Suggestion { command, purpose } in suggestions {
            // The purpose is a shell comment, so that the whole line can be pasted.
            self.verbatim(
                "  ",
                accent(command).padded(width) + dim(format!("  # {purpose}")),
            );
        }
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Renders the rows for stdout. They are wrapped to its terminal's width, or not at all if it
    /// is no terminal.
    pub fn fitted(&self) -> String {
        self.render(terminal::columns(std::io::stdout()))
    }

    pub fn render(&self, columns: Option<usize>) -> String {
        let mut text = String::new();
        for TextRow { prefix, body, flow } in &self.0 {
            let body = match (flow, columns) {
                (RowFlow::Wrap, Some(columns)) => wrap(
                    body,
                    columns.min(WIDEST_PROSE).saturating_sub(prefix.width()),
                ),
                _ => body.to_string(),
            };
            let hanging = " ".repeat(prefix.width());
            for (at, line) in body.split('\n').enumerate() {
                text.push_str(
                    format!("{}{line}", if at == 0 { prefix.as_str() } else { &hanging })
                        .trim_end(),
                );
                text.push('\n');
            }
        }
        text
    }
}

fn wrap(body: &Text, width: usize) -> String {
    const NARROWEST: usize = 20;
    let options = Options::new(width.max(NARROWEST))
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit)
        .break_words(false);
    textwrap::fill(body.as_str(), options)
}
