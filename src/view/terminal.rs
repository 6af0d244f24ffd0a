//! Writes to stdout, to stderr and to the pager, and redraws the status area at the bottom of the
//! window.
//!
//! It is not an error if the reader goes away, so nothing here fails or panics on a closed pipe.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};

use super::text::{Text, strip_styles};
use crate::git::{Git, Repo};

/// The lines of the status area that [`draw`] left above the cursor.
static STATUS_AREA: Mutex<Vec<Text>> = Mutex::new(Vec::new());

/// Whether to use colour. `NO_COLOR` takes precedence over git's `color.ui`.
static COLOUR: LazyLock<ColorChoice> = LazyLock::new(|| {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return ColorChoice::Never;
    }
    let setting = Git::at(Path::new("."))
        .args(["config", "--get", "color.ui"])
        .run()
        .unwrap_or_default();
    match setting.to_ascii_lowercase().as_str() {
        "always" => ColorChoice::Always,
        "never" | "false" | "no" | "off" | "0" => ColorChoice::Never,
        _ => ColorChoice::Auto,
    }
});

#[derive(Clone, Copy)]
pub struct Window {
    pub columns: usize,
    pub rows: usize,
}

/// The size of the terminal behind `stream`, if there is one.
pub fn window(stream: impl AsFd) -> Option<Window> {
    let size = rustix::termios::tcgetwinsize(stream).ok()?;
    let or = |size: u16, usual| if size == 0 { usual } else { usize::from(size) };
    Some(Window {
        columns: or(size.ws_col, 80),
        rows: or(size.ws_row, 24),
    })
}

pub fn columns(stream: impl AsFd) -> Option<usize> {
    Some(window(stream)?.columns)
}

/// Whether stderr is a terminal that can redraw lines, with this process in its foreground.
pub fn can_draw() -> bool {
    is_foreground(io::stderr()) && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

/// Whether this process is in the foreground of the terminal behind `stream`. A background job must
/// neither read from the terminal nor draw over the shell's prompt.
pub fn is_foreground(stream: impl AsFd) -> bool {
    rustix::termios::tcgetpgrp(stream).is_ok_and(|group| group == rustix::process::getpgrp())
}

fn is_coloured(stream: &impl RawStream) -> bool {
    match *COLOUR {
        ColorChoice::Auto => AutoStream::choice(stream) != ColorChoice::Never,
        choice => choice == ColorChoice::Always,
    }
}

/// Returns `text`, without its styles if `stream` takes no colour.
fn styled_for(stream: &impl RawStream, text: &str) -> String {
    if !text.contains('\x1b') || is_coloured(stream) {
        text.to_owned()
    } else {
        strip_styles(text)
    }
}

/// Like `styled_for`, but the text ends with a line break unless it is empty.
fn lines_for(stream: &impl RawStream, text: &str) -> String {
    let mut text = styled_for(stream, text);
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

/// Writes and flushes `bytes`. Returns false if that fails, as it does when the reader has gone
/// away.
fn write(mut stream: impl Write, bytes: impl AsRef<[u8]>) -> bool {
    stream
        .write_all(bytes.as_ref())
        .and_then(|()| stream.flush())
        .is_ok()
}

/// Prints a command's result on stdout.
pub fn print_stdout(text: &str) {
    try_print_stdout(text);
}

/// Prints a part of an open-ended result on stdout. Returns false once the reader has gone away.
pub fn try_print_stdout(text: &str) -> bool {
    if io::stdout().is_terminal() {
        draw(&[], Vec::new());
    }
    write(io::stdout(), lines_for(&io::stdout(), text))
}

/// Whether stdout is a pipe or a file, and the user has not forced colour on it.
pub fn is_piped() -> bool {
    !io::stdout().is_terminal() && !is_coloured(&io::stdout())
}

/// Writes `bytes` to stdout unchanged, for a program to read.
pub fn pipe(bytes: &[u8]) {
    write(io::stdout(), bytes);
}

/// Prints progress or a diagnostic on stderr.
pub fn print_stderr(text: &str) {
    draw(&[text.to_owned()], Vec::new());
}

/// Prints a prompt on stderr, and leaves the cursor at its end.
pub fn print_prompt(text: &Text) {
    draw(&[], Vec::new());
    write(io::stderr(), styled_for(&io::stderr(), text.as_str()));
}

/// Erases the status area on stderr, prints the `permanent` text, and draws `status_area` under it.
/// All of that is one write, so that the window does not flicker.
pub fn draw(permanent: &[String], status_area: Vec<Text>) {
    let mut drawn = STATUS_AREA.lock().unwrap_or_else(PoisonError::into_inner);
    if permanent.is_empty() && *drawn == status_area {
        return;
    }
    let mut frame = String::new();
    if let Some(window) = window(io::stderr()).filter(|_| !drawn.is_empty()) {
        // If the window has been narrowed since the lines were drawn, each of them may now take
        // several rows.
        let rows: usize = drawn
            .iter()
            .map(|line| line.width().div_ceil(window.columns).max(1))
            .sum();
        frame = format!("\r\x1b[{rows}A\x1b[J");
    }
    frame.extend(permanent.iter().map(|text| lines_for(&io::stderr(), text)));
    frame.extend(
        status_area
            .iter()
            .map(|line| styled_for(&io::stderr(), line.as_str()) + "\n"),
    );
    write(io::stderr(), frame);
    *drawn = status_area;
}

/// Rewrites the line above the cursor, and leaves what the user is typing alone.
pub fn redraw_line_above(line: &Text) {
    let line = styled_for(&io::stderr(), line.as_str());
    write(io::stderr(), format!("\x1b7\x1b[A\r{line}\x1b[K\x1b8"));
}

/// Prints a long result, through git's pager if stdout is a terminal.
pub fn page(repo: &Repo, text: &str) {
    let pager = io::stdout()
        .is_terminal()
        .then(|| repo.git().args(["var", "GIT_PAGER"]).run().ok())
        .flatten();
    let Some(pager) = pager.filter(|pager| !matches!(pager.as_str(), "" | "cat")) else {
        return print_stdout(text);
    };
    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    for (name, value) in [("LESS", "FRX"), ("LV", "-c")] {
        command.env(name, std::env::var_os(name).unwrap_or_else(|| value.into()));
    }
    let Ok(mut child) = command.spawn() else {
        return print_stdout(text);
    };
    // Only the pager may act on Ctrl-C. If it ended this process, the shell would take the terminal
    // back while the pager still uses it.
    let _ = crate::process::stop_on(&[signal_hook::consts::SIGINT]);
    if let Some(input) = child.stdin.take() {
        write(input, lines_for(&io::stdout(), text));
    }
    // The shell exits with 126 or 127 if it cannot start the pager.
    if child
        .wait()
        .is_ok_and(|status| matches!(status.code(), Some(126 | 127)))
    {
        print_stdout(text);
    }
}
