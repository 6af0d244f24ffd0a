//! A screen before it has a width: rows whose bodies wrap under themselves.

use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::terminal;
use super::text::{Text, accent, bold, dim, printed};
use super::words::count;

/// Longer lines of prose are hard to read, however wide the window.
const WIDEST_PROSE: usize = 120;
/// A minified file in an error message must not push all else off the screen.
const WIDEST_OUTPUT: usize = 240;
const LABEL_WIDTH: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct TextBuilder(Vec<Row>);

#[derive(Clone, Debug, Default)]
struct Row {
    lead: Text,
    body: Text,
    flow: Flow,
}

#[derive(Clone, Copy, Debug, Default)]
enum Flow {
    #[default]
    Wrap,
    /// A break would change what is copied, or what is approved.
    Whole,
}

impl TextBuilder {
    pub fn line(&mut self, body: impl Into<Text>) {
        self.item("", body);
    }

    pub fn item(&mut self, lead: impl Into<Text>, body: impl Into<Text>) {
        self.0.push(Row { lead: lead.into(), body: body.into(), flow: Flow::Wrap });
    }

    /// A row that is never broken: a command, or a program's output.
    pub fn verbatim(&mut self, lead: impl Into<Text>, body: impl Into<Text>) {
        self.0.push(Row { lead: lead.into(), body: body.into(), flow: Flow::Whole });
    }

    /// Rows of cells. In a narrow window the `elastic` column gives way, and a column of nothing takes no room.
    pub fn table(&mut self, rows: Vec<Vec<Text>>, elastic: usize) {
        const NARROWEST: usize = 12;
        let rows: Vec<Vec<_>> =
            rows.into_iter().map(|row| row.into_iter().map(|it| it.cut(usize::MAX)).collect()).collect();
        let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let mut widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        let whole: usize = widths.iter().filter(|width| **width > 0).map(|width| width + 2).sum();
        if let (Some(window), Some(width)) = (terminal::window(std::io::stdout()), widths.get_mut(elastic)) {
            *width = width.saturating_sub(whole.saturating_sub(window.columns + 2)).max(NARROWEST.min(*width));
        }
        for row in rows {
            let cells = row.into_iter().zip(&widths).filter(|(_, width)| **width > 0);
            self.verbatim("", Text::join(cells.map(|(cell, width)| cell.cut(*width).padded(*width)), "  "));
        }
    }

    /// One empty line, unless there is one or nothing has been said yet.
    pub fn gap(&mut self) {
        if self.0.last().is_some_and(|row| row.lead.width() + row.body.width() > 0) {
            self.line("");
        }
    }

    pub fn heading(&mut self, title: impl AsRef<str>) {
        self.gap();
        self.line(bold(title.as_ref()));
    }

    /// A label and a row for each value; nothing if there is none.
    pub fn field<T: Into<Text>>(&mut self, label: &str, values: impl IntoIterator<Item = T>) {
        self.labelled(label, values, Flow::Wrap);
    }

    /// As `field`, for commands.
    pub fn commands<T: Into<Text>>(&mut self, label: &str, values: impl IntoIterator<Item = T>) {
        self.labelled(label, values, Flow::Whole);
    }

    fn labelled<T: Into<Text>>(&mut self, label: &str, values: impl IntoIterator<Item = T>, flow: Flow) {
        for (at, value) in values.into_iter().enumerate() {
            let label = dim(if at == 0 { label } else { "" }).padded(LABEL_WIDTH - 1);
            self.0.push(Row { lead: Text::from("  ") + label + " ", body: value.into(), flow });
        }
    }

    /// The last `most` lines of what a program printed.
    pub fn output(&mut self, indent: &str, output: &str, most: usize) {
        let output = printed(output);
        let lines: Vec<_> = output.trim_end().lines().collect();
        let (left_out, shown) = lines.split_at(lines.len().saturating_sub(most));
        let bar = || Text::from(indent) + dim("│ ");
        if !left_out.is_empty() {
            self.verbatim(bar(), dim(format!("({})", count(left_out.len(), "earlier line"))));
        }
        shown.iter().for_each(|line| self.verbatim(bar(), Text::from(line.replace('\t', "    ")).cut(WIDEST_OUTPUT)));
    }

    /// A finding's first line, and the end of the output that follows it.
    pub fn finding(&mut self, indent: &str, finding: &str, most: usize) {
        let (first, output) = finding.split_once('\n').unwrap_or((finding, ""));
        self.item(format!("{indent}- "), first.trim_end());
        self.output(&format!("{indent}  "), output, most);
    }

    /// The first `most` findings, which share `lines` of output.
    pub fn findings(&mut self, findings: &[String], most: usize, lines: usize) {
        let (shown, rest) = findings.split_at(findings.len().min(most));
        shown.iter().for_each(|finding| self.finding("  ", finding, lines.div_ceil(shown.len())));
        if !rest.is_empty() {
            self.item("    ", dim(format!("and {} more", rest.len())));
        }
    }

    /// What the user may type next, each with what it does.
    pub fn offers(&mut self, offers: &[(String, String)]) {
        let width = offers.iter().map(|(command, _)| Text::from(command).width()).max().unwrap_or(0);
        for (command, purpose) in offers {
            // As a comment, the purpose does no harm when the whole line is pasted.
            self.verbatim("  ", accent(command).padded(width) + dim(format!("  # {purpose}")));
        }
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// For stdout: as wide as its terminal, and unbroken if it has none.
    pub fn fitted(&self) -> String {
        self.render(terminal::window(std::io::stdout()).map(|window| window.columns))
    }

    pub fn render(&self, columns: Option<usize>) -> String {
        let mut text = String::new();
        for Row { lead, body, flow } in &self.0 {
            let body = match (flow, columns) {
                (Flow::Wrap, Some(columns)) => wrap(body, columns.min(WIDEST_PROSE).saturating_sub(lead.width())),
                _ => body.to_string(),
            };
            let hanging = " ".repeat(lead.width());
            for (at, line) in body.split('\n').enumerate() {
                text.push_str(format!("{}{line}", if at == 0 { lead.as_str() } else { &hanging }).trim_end());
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
