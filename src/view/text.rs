//! Styled text that is safe to print.
//!
//! Plans, agents and checks can write anything, including escape sequences. Every way to make a
//! [`Text`] sanitizes its input, so the only escape sequences in a `Text` are the styles of this
//! module.

use std::fmt::{self, Display};
use std::ops::Add;

use anstyle::{AnsiColor, Style};

/// Spells out each character that could control a terminal or reorder a line, in the notation of a
/// pager. Dropping such characters would hide a part of a command from the person who approves it.
pub fn sanitize(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\r' if chars.peek() == Some(&'\n') => {}
            _ if !is_unsafe_char(c) => safe.push(c),
            _ if c.is_ascii() => safe.extend(['^', char::from(c as u8 ^ 0x40)]),
            _ => safe += &format!("<U+{:04X}>", u32::from(c)),
        }
    }
    safe
}

pub(super) fn is_unsafe_char(c: char) -> bool {
    let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && !matches!(c, '\n' | '\t'))
}

/// Removes the styles from `text`, for output that goes to a file or to another program.
pub fn strip_styles(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// A program's output as a terminal would finally show it, but without colours. Of a line that was
/// redrawn with carriage returns, such as a progress bar, only the last version is kept.
pub(super) fn as_displayed(output: &str) -> String {
    let output = strip_styles(output);
    let lines = output
        .split('\n')
        .map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default());
    join(lines, "\n")
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(separator)
}

/// Replaces each run of white space in `text` by a single space.
pub(super) fn one_line(text: &str) -> String {
    join(text.split_whitespace(), " ")
}

#[derive(Clone, Default, PartialEq)]
pub struct Text(String);

impl Text {
    pub fn styled(style: Style, text: impl Display) -> Self {
        let text = sanitize(&text.to_string());
        // Each line is styled separately, because a pager resets the style at the end of a line.
        let paint = |line: &str| {
            if line.is_empty() {
                String::new()
            } else {
                format!("{style}{line}{style:#}")
            }
        };
        Self(join(text.split('\n').map(paint), "\n"))
    }

    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        Self(join(parts, separator))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn width(&self) -> usize {
        console::measure_text_width(&self.0)
    }

    /// Pads the text with spaces to at least `width` columns.
    #[must_use]
    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self + " ".repeat(missing)
    }

    /// Joins the text into one line, and shortens it to at most `width` columns.
    #[must_use]
    pub fn cut(self, width: usize) -> Self {
        let line = Self(self.0.replace(['\n', '\t'], " "));
        if line.width() <= width {
            line
        } else {
            Self(console::truncate_str(&line.0, width, "…").into_owned())
        }
    }
}

impl<S: AsRef<str>> From<S> for Text {
    fn from(text: S) -> Self {
        Self(sanitize(text.as_ref()))
    }
}

impl<T: Into<Self>> Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self.0.push_str(&more.into().0);
        self
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a piece of text means to its reader. It selects a colour in the terminal, and a CSS class
/// in the report.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Dim,
    Good,
    Warn,
    Bad,
    Accent,
}

impl Tone {
    pub fn paint(self, text: impl Display) -> Text {
        match self {
            Self::Plain => text.to_string().into(),
            Self::Dim => dim(text),
            Self::Good => good(text),
            Self::Warn => warn(text),
            Self::Bad => bad(text),
            Self::Accent => accent(text),
        }
    }
}

pub fn bold(text: impl Display) -> Text {
    Text::styled(Style::new().bold(), text)
}

pub fn dim(text: impl Display) -> Text {
    Text::styled(Style::new().dimmed(), text)
}

pub fn good(text: impl Display) -> Text {
    Text::styled(AnsiColor::Green.on_default(), text)
}

pub fn warn(text: impl Display) -> Text {
    Text::styled(AnsiColor::Yellow.on_default(), text)
}

pub fn bad(text: impl Display) -> Text {
    Text::styled(AnsiColor::Red.on_default(), text)
}

/// The style of commands that the user may type, and of work in progress.
pub fn accent(text: impl Display) -> Text {
    Text::styled(AnsiColor::Cyan.on_default(), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_commands_the_terminal_and_nothing_is_hidden() {
        for (text, shown) in [
            ("plain\ttext\r\n计划", "plain\ttext\n计划"),
            ("ls\x1b]0;; rm -r x\x07", "ls^[]0;; rm -r x^G"),
            ("rm -r x\rls     ", "rm -r x^Mls     "),
            ("a\u{202e}b\u{9b}2J\x7f", "a<U+202E>b<U+009B>2J^?"),
        ] {
            assert_eq!(sanitize(text), shown);
            assert_eq!(strip_styles((bold(text) + text).as_str()), shown.repeat(2));
        }
    }

    #[test]
    fn a_programs_output_reads_as_it_looked() {
        assert_eq!(
            as_displayed("\x1b[31mred\x1b[0m\r\n 10%\r100%\r\n\tdone\n"),
            "red\n100%\n\tdone\n"
        );
    }

    #[test]
    fn a_cut_counts_columns() {
        for (text, width, cut) in [
            ("abcd", 4, "abcd"),
            ("abcde", 4, "abc…"),
            ("计划计划", 6, "计划…"),
            ("a\nb", 9, "a b"),
        ] {
            assert_eq!(strip_styles(bold(text).cut(width).as_str()), cut);
        }
    }
}
