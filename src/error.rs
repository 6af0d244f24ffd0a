//! The one error type. `Err` means that git-sdd itself cannot go on; a failed task is a value.

use std::fmt::Display;
use std::ops::Range;

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Who can mend the error. The exit code follows from it.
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
    place: Option<Box<Place>>,
}

#[derive(Debug)]
struct Place {
    file: NamedSource<String>,
    span: Range<usize>,
    label: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, place: None }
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
    pub fn at(mut self, name: &str, text: &str, span: Range<usize>, label: impl Into<String>) -> Self {
        let (shown, span) = printable(text, &span);
        self.place = Some(Box::new(Place { file: NamedSource::new(name, shown), span, label: label.into() }));
        self
    }
}

/// `text` without control characters, and with long lines cut down to their start and what is near `span`,
/// as a minified file is one line. Also gives where `span` then lies.
fn printable(text: &str, span: &Range<usize>) -> (String, Range<usize>) {
    const REACH: usize = 160;
    let mut shown = String::new();
    let mut column = 0;
    let mut start = None;
    let mut end = None;
    for (at, c) in text.char_indices() {
        start = start.or((at >= span.start).then_some(shown.len()));
        end = end.or((at >= span.end).then_some(shown.len()));
        column = if c == '\n' { 0 } else { column + 1 };
        if column > REACH && at.abs_diff(span.start) > REACH {
            shown.extend((!shown.ends_with('…')).then_some('…'));
        } else {
            shown.push(if c.is_control() && !matches!(c, '\n' | '\t') { ' ' } else { c });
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
        self.place.as_ref().map(|place| &place.file as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let place = self.place.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::at(place.span.clone(), &place.label))))
    }
}

/// Says what was being done when a library call failed.
pub trait Doing<T> {
    /// `what` completes "could not ...".
    fn doing<S: Display>(self, what: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn doing<S: Display>(self, what: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|cause| Error::failure(format!("could not {}: {cause}", what())))
    }
}
