//! Renders an error with its hint and, where it has one, its position in the user's file.

use miette::{GraphicalReportHandler, GraphicalTheme};

use super::text::sanitize;
use crate::error::Error;

pub fn error(mut error: Error) -> String {
    error.message = sanitize(&error.message);
    error.hint = error.hint.as_deref().map(sanitize);
    // Wrapping would break the paths and commands that people copy out of a message.
    let handler =
        GraphicalReportHandler::new_themed(GraphicalTheme::unicode()).with_wrap_lines(false);
    let mut text = String::new();
    match handler.render_report(&mut text, &error) {
        Ok(()) => text,
        Err(_) => format!("{error}\n"),
    }
}
