//! Reads a shell script one token at a time. This is the one place that knows the shell's quotes,
//! escapes, substitutions and here-documents.
//!
//! The lexer does not know where a word or a command ends, because its two users disagree on
//! purpose. The parser beside it makes the best of whatever a plan's author wrote, while
//! `agent::allow` gives up on anything unusual.

pub enum ShellToken<'a> {
    /// A character outside quotes, which may be an operator, a blank or the start of a comment.
    Unquoted(char),
    /// A character inside quotes that stands for itself.
    Quoted(char),
    /// The character after a backslash, or `None` if the backslash ends the script.
    Escaped(Option<char>),
    /// An opening or a closing quote.
    Quote(char),
    /// A quote with no partner in the rest of the script. It opens nothing, so that an apostrophe
    /// in a line of prose does not swallow the commands after it.
    StrayQuote(char),
    /// The closing quote that was still missing when the script ended.
    MissingQuote(char),
    /// The `$` of a variable, or a backtick.
    Expansion(char),
    /// A whole `$(...)`, as written.
    Substitution(&'a str),
    /// The text inside `$(cat <<EOF ... EOF)`, which is only a way to quote several lines.
    QuotedHereDocument(String),
}

#[derive(Default)]
pub struct ShellLexer<'a> {
    /// The part of the script that has not been read yet.
    pub rest: &'a str,
    open_quote: Option<char>,
}

impl<'a> ShellLexer<'a> {
    pub fn new(script: &'a str) -> Self {
        Self {
            rest: script,
            open_quote: None,
        }
    }

    pub fn next_token(&mut self) -> Option<ShellToken<'a>> {
        use ShellToken::*;
        if self.open_quote != Some('\'') && self.rest.starts_with("$(") {
            return Some(self.substitution());
        }
        let Some(c) = self.take_char() else {
            return self.open_quote.take().map(MissingQuote);
        };
        Some(match (self.open_quote, c) {
            (Some(quote), _) if quote == c => {
                self.open_quote = None;
                Quote(c)
            }
            (None, '\'' | '"') if self.rest.contains(c) => {
                self.open_quote = Some(c);
                Quote(c)
            }
            (None, '\'' | '"') => StrayQuote(c),
            (None, '\\') => Escaped(self.take_char()),
            (None, '$' | '`') | (Some('"'), '`') => Expansion(c),
            (None, _) => Unquoted(c),
            (Some('"'), '\\') if self.rest.starts_with(['"', '\\', '$', '`']) => {
                Escaped(self.take_char())
            }
            (Some('"'), '$')
                if self
                    .rest
                    .starts_with(|c: char| c.is_alphabetic() || c == '{') =>
            {
                Expansion(c)
            }
            _ => Quoted(c),
        })
    }

    /// Consumes `text` if it comes next, and returns whether it did.
    pub fn skip(&mut self, text: &str) -> bool {
        self.rest
            .strip_prefix(text)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Consumes characters for as long as `is_wanted` accepts them, without regard to quotes.
    pub fn take_while(&mut self, mut is_wanted: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self
            .rest
            .split_at(self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Consumes the rest of the line, but not its newline.
    pub fn take_line(&mut self) -> &'a str {
        self.take_while(|c| c != '\n')
    }

    /// Consumes the lines after the current one, up to `delimiter`, and returns them without the
    /// delimiter.
    pub fn here_document(&mut self, delimiter: &str) -> String {
        let mut lines = Vec::new();
        while self.skip("\n") {
            let before = self.rest;
            let line = self.take_line();
            if let Some(after) = line
                .trim()
                .strip_prefix(delimiter)
                .filter(|after| after.is_empty() || after.starts_with(')'))
            {
                self.rest = &before[line.trim_end().len() - after.len()..];
                break;
            }
            lines.push(line);
        }
        lines.join("\n")
    }

    fn take_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn substitution(&mut self) -> ShellToken<'a> {
        if self.skip("$(cat <<") || self.skip("$(cat<<") {
            let delimiter = bare_delimiter(self.take_line());
            let text = self.here_document(delimiter);
            self.rest = self.rest.trim_start();
            self.skip(")");
            return ShellToken::QuotedHereDocument(text);
        }
        let mut depth = 0;
        let mut is_closed = false;
        ShellToken::Substitution(self.take_while(|c| {
            let is_inside = !is_closed;
            depth += i32::from(c == '(') - i32::from(c == ')');
            is_closed = c == ')' && depth == 0;
            is_inside
        }))
    }
}

/// The word that ends a here-document, without the quotes and the dash that may be written around
/// it.
pub fn bare_delimiter(written: &str) -> &str {
    written.trim_matches(|c: char| c.is_whitespace() || "-'\"\\".contains(c))
}
