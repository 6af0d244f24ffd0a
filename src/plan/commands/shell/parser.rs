//! Splits a shell script into statements and simple commands. It runs nothing and expands nothing.
//!
//! Scripts in plans hold prose, placeholders and Windows paths, so the parser accepts any text and
//! never fails.

use super::lexer::ShellToken::{self, *};
use super::lexer::{ShellLexer, bare_delimiter};
use crate::plan::wording::{Strings, is_listed_in};

/// One line of a script, or one whole loop, conditional or function.
#[derive(Default)]
pub struct Statement {
    pub parts: Vec<SimpleCommand>,
    /// The comment after the statement, or else the one on the line above.
    pub comment: String,
    /// The statement is more than a list of pipelines, so its parts cannot be judged or run one by
    /// one.
    pub is_compound: bool,
    /// The statement is in brackets, so a `cd` in it does not affect later statements.
    pub is_subshell: bool,
}

/// One program with its arguments. It has at least one word.
#[derive(Default)]
pub struct SimpleCommand {
    /// The operator that joins this command to the one before it.
    pub connector: Connector,
    /// The command as written, without its here-document.
    pub text: String,
    /// The words without their quotes. A redirection gives words too, such as `>` and `out.txt`.
    pub words: Vec<String>,
    /// The command uses a variable or another command's output.
    pub expands: bool,
    pub redirects: bool,
    pub in_background: bool,
    pub here_document: Option<String>,
}

impl SimpleCommand {
    pub fn word_refs(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }

    /// The scripts inside the command's `$(...)`, each up to its first closing bracket.
    pub fn substitutions(&self) -> impl Iterator<Item = &str> {
        self.text
            .split("$(")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Connector {
    /// A semicolon, a single `&` or the start of a line.
    #[default]
    Sequence,
    And,
    Or,
    Pipe,
}

pub fn parse(script: &str) -> Vec<Statement> {
    let mut parser = ScriptParser {
        lexer: ShellLexer::new(script),
        ..ScriptParser::default()
    };
    while let Some(token) = parser.lexer.next_token() {
        parser.token(token);
    }
    parser.end_part(Connector::Sequence);
    parser.end_statement();
    parser.statements
}

#[derive(Default)]
struct ScriptParser<'a> {
    lexer: ShellLexer<'a>,
    statements: Vec<Statement>,
    statement: Statement,
    part: SimpleCommand,
    /// The word that is being read, or `None` between words.
    word: Option<String>,
    /// How many loops, conditionals, braces and brackets are open.
    depth: usize,
    /// The here-documents that start on the next line.
    pending: Vec<PendingHereDocument<'a>>,
}

struct PendingHereDocument<'a> {
    delimiter: &'a str,
    /// The index, in the statement, of the command that reads the document.
    part_index: usize,
}

impl ScriptParser<'_> {
    fn push(&mut self, c: char) {
        self.part.text.push(c);
        self.word.get_or_insert_default().push(c);
    }

    fn token(&mut self, token: ShellToken) {
        match token {
            Unquoted(c) => self.unquoted(c),
            Quoted(c) => self.push(c),
            Escaped(None) => {}
            Escaped(Some('\n')) => self.space(),
            // Inside a word, a backslash before a letter is the separator of a Windows path.
            Escaped(Some(c)) if self.word.is_some() && (c.is_alphanumeric() || c == '_') => {
                self.push('/');
                self.push(c);
            }
            Escaped(Some(c)) => {
                self.part.text.push('\\');
                self.push(c);
            }
            Quote(c) | MissingQuote(c) => {
                self.part.text.push(c);
                self.word.get_or_insert_default();
            }
            StrayQuote(c) => {
                self.statement.is_compound = true;
                self.push(c);
            }
            Expansion(c) => {
                self.part.expands = true;
                self.push(c);
            }
            Substitution(text) => {
                self.part.expands = true;
                text.chars().for_each(|c| self.push(c));
            }
            QuotedHereDocument(text) => {
                self.part.text.push('…');
                self.word.get_or_insert_default().push_str(&text);
            }
        }
    }

    fn unquoted(&mut self, c: char) {
        match c {
            '\n' => self.end_line(),
            '#' if self.word.is_none() => {
                self.statement.comment = self.lexer.take_line().to_owned()
            }
            '&' if self.lexer.skip("&") => self.end_part(Connector::And),
            '|' if self.lexer.skip("|") => self.end_part(Connector::Or),
            '|' => {
                self.lexer.skip("&");
                self.end_part(Connector::Pipe);
            }
            ';' => self.end_part(Connector::Sequence),
            // `2>&1` is dropped, because a check's stdout and stderr are captured together anyway.
            '2' if self.word.is_none() && self.lexer.skip(">&1") => {}
            '&' if !self.lexer.rest.starts_with('>') && !self.part.text.ends_with('>') => {
                self.part.in_background = true;
                self.end_part(Connector::Sequence);
            }
            '<' if self.lexer.skip("<") => self.await_here_document(),
            '<' | '>' => {
                self.end_word();
                self.push(c);
                self.end_word();
                self.part.redirects = true;
            }
            '(' if self.part.text.is_empty()
                && self.statement.parts.is_empty()
                && self.depth == 0 =>
            {
                self.statement.is_subshell = true;
            }
            ')' if self.statement.is_subshell && self.depth == 0 => self.end_word(),
            _ if c.is_whitespace() => self.space(),
            _ => {
                self.statement.is_compound |= matches!(c, '(' | ')');
                self.push(c);
            }
        }
    }

    fn space(&mut self) {
        self.end_word();
        if !self.part.text.is_empty() && !self.part.text.ends_with(' ') {
            self.part.text.push(' ');
        }
    }

    fn await_here_document(&mut self) {
        self.end_word();
        self.part.redirects = true;
        if self.lexer.skip("<") {
            return self.part.text.push_str("<<<");
        }
        self.lexer.take_while(|c| c == '-' || c == ' ');
        let delimiter = bare_delimiter(self.lexer.take_while(|c| !c.is_whitespace()));
        self.pending.push(PendingHereDocument {
            delimiter,
            part_index: self.statement.parts.len(),
        });
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        let is_keyword = self.part.words.iter().all_listed_in("then do else");
        if is_keyword && is_listed_in(&word, "if for while until case") || word == "{" {
            self.depth += 1;
            self.statement.is_compound = true;
        } else if is_keyword && is_listed_in(&word, "fi done esac") || word == "}" {
            self.depth = self.depth.saturating_sub(1);
        }
        self.part.words.push(word);
    }

    fn end_part(&mut self, next: Connector) {
        self.end_word();
        if self.part.words.is_empty() {
            self.part.text.clear();
            return;
        }
        let mut part = std::mem::take(&mut self.part);
        self.part.connector = next;
        part.text.truncate(part.text.trim_end().len());
        self.statement.parts.push(part);
    }

    fn end_line(&mut self) {
        self.end_part(Connector::Sequence);
        for PendingHereDocument {
            delimiter,
            part_index,
        } in self.pending.drain(..)
        {
            // The newline before the document's first line is already consumed, so that line is
            // read separately.
            let line = self.lexer.take_line();
            let rest = if line.trim() == delimiter {
                String::new()
            } else {
                format!("{line}\n{}", self.lexer.here_document(delimiter))
            };
            if let Some(part) = self.statement.parts.get_mut(part_index) {
                part.here_document = Some(rest);
            }
        }
        if self.depth == 0 && self.part.connector == Connector::Sequence {
            self.end_statement();
        }
    }

    fn end_statement(&mut self) {
        if !self.statement.parts.is_empty() {
            self.statements.push(std::mem::take(&mut self.statement));
        }
    }
}
