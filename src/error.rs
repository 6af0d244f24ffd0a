//! The one error type. An `Err` means that git-sdd itself cannot go on. A task that fails is not an
//! error, but an ordinary outcome.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What it takes to get past the error. The exit code follows from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Failure,
    /// Bad usage, plan or configuration.
    Usage,
    NeedsPerson,
    TryLater,
}

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// What to type or change next.
    pub hint: Option<String>,
    #[serde(skip)]
    location: Option<Box<ErrorLocation>>,
}

/// The part of a file that an error points at.
#[derive(Debug)]
struct ErrorLocation {
    file: NamedSource<String>,
    span: Range<usize>,
    label: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            location: None,
        }
    }

    pub fn failure(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failure, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Points the error at the bytes `span` of the file `name`.
    #[must_use]
    pub fn at(
        mut self,
        name: &str,
        text: &str,
        span: Range<usize>,
        label: impl Into<String>,
    ) -> Self {
        let (shown, span) = printable(text, &span);
        self.location = Some(Box::new(ErrorLocation {
            file: NamedSource::new(name, shown),
            span,
            label: label.into(),
        }));
        self
    }
}

/// Prepares `text` to be shown in a terminal, and gives where `span` lies in the result. Control
/// characters become spaces. A long line is cut down to its start and the part near `span`, because
/// a minified file is all one line.
fn printable(text: &str, span: &Range<usize>) -> (String, Range<usize>) {
    const MAX_CONTEXT: usize = 160;
    let mut shown = String::new();
    let mut column = 0;
    let mut start = None;
    let mut end = None;
    for (at, c) in text.char_indices() {
        start = start.or((at >= span.start).then_some(shown.len()));
        end = end.or((at >= span.end).then_some(shown.len()));
        column = if c == '\n' { 0 } else { column + 1 };
        if column > MAX_CONTEXT && at.abs_diff(span.start) > MAX_CONTEXT {
            shown.extend((!shown.ends_with('…')).then_some('…'));
        } else {
            shown.push(if c.is_control() && !matches!(c, '\n' | '\t') {
                ' '
            } else {
                c
            });
        }
    }
    let span = start.unwrap_or(shown.len())..end.unwrap_or(shown.len());
    (shown, span)
}

impl Diagnostic for Error {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        self.hint.as_ref().map(|hint| Box::new(hint) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.location.as_ref().map(|location| &location.file as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let location = self.location.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::at(
            location.span.clone(),
            &location.label,
        ))))
    }
}

/// Turns the error of a library call into an [`Error`] that says what was being done.
pub trait Doing<T>: Sized {
    /// The text that `what` returns completes the sentence "could not ...".
    fn doing<S: Display>(self, what: impl FnOnce() -> S) -> Result<T>;

    /// Says "could not `verb` `path`".
    fn doing_to(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.doing(|| format!("{verb} {}", path.as_ref().display()))
    }
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn doing<S: Display>(self, what: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|cause| Error::failure(format!("could not {}: {cause}", what())))
    }
}
