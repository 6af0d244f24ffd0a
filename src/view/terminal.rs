//! The ways out: stdout, stderr, the pager, and the live lines at the foot of the window.
//!
//! A reader that has gone away is no error, so nothing here fails or panics on a closed pipe.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};

use super::text::{Text, plain};
use crate::git::{Git, Repo};

/// The lines that [`draw`] left above the cursor.
static LIVE: Mutex<Vec<Text>> = Mutex::new(Vec::new());

/// What `color.ui` says, unless `NO_COLOR` has spoken.
static COLOUR: LazyLock<ColorChoice> = LazyLock::new(|| {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return ColorChoice::Never;
    }
    let setting = Git::at(Path::new(".")).args(["config", "--get", "color.ui"]).run().unwrap_or_default();
    match setting.to_ascii_lowercase().as_str() {
        "always" => ColorChoice::Always,
        "never" | "false" | "no" | "off" | "0" => ColorChoice::Never,
        _ => ColorChoice::Auto,
    }
});

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub columns: usize,
    pub rows: usize,
}

/// The size of the terminal behind `stream`, if there is one.
pub fn window(stream: impl AsFd) -> Option<Window> {
    let size = rustix::termios::tcgetwinsize(stream).ok()?;
    let or = |size: u16, usual| if size == 0 { usual } else { usize::from(size) };
    Some(Window { columns: or(size.ws_col, 80), rows: or(size.ws_row, 24) })
}

/// Whether stderr is a terminal whose lines can be redrawn, and ours to draw on.
pub fn can_draw() -> bool {
    is_foreground(io::stderr()) && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

/// A job in the background must neither read its terminal nor draw over the shell's prompt.
pub fn is_foreground(stream: impl AsFd) -> bool {
    rustix::termios::tcgetpgrp(stream).is_ok_and(|group| group == rustix::process::getpgrp())
}

fn is_coloured(stream: &impl RawStream) -> bool {
    match *COLOUR {
        ColorChoice::Auto => AutoStream::choice(stream) != ColorChoice::Never,
        choice => choice == ColorChoice::Always,
    }
}

/// `text` as `stream` should get it.
fn styled_for(stream: &impl RawStream, text: &str) -> String {
    if !text.contains('\x1b') || is_coloured(stream) { text.to_owned() } else { plain(text) }
}

fn whole_lines(mut text: String) -> String {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

/// Whether anybody still reads.
fn write(mut stream: impl Write, bytes: &[u8]) -> bool {
    stream.write_all(bytes).and_then(|()| stream.flush()).is_ok()
}

/// An answer, on stdout.
pub fn say(text: &str) {
    stream(text);
}

/// As `say`, for an answer that has no end of its own. Says whether anybody still reads.
pub fn stream(text: &str) -> bool {
    if io::stdout().is_terminal() {
        draw(&[], Vec::new());
    }
    write(io::stdout(), whole_lines(styled_for(&io::stdout(), text)).as_bytes())
}

/// Whether stdout leads to a program or a file, and not to a person's eyes.
pub fn is_piped() -> bool {
    !io::stdout().is_terminal() && !is_coloured(&io::stdout())
}

/// Exactly these bytes, for a stdout that [`is_piped`].
pub fn pipe(bytes: &[u8]) {
    write(io::stdout(), bytes);
}

/// Narration, on stderr.
pub fn narrate(text: &str) {
    draw(&[text.to_owned()], Vec::new());
}

/// On stderr, leaving the cursor at the end of the text.
pub fn invite(text: &Text) {
    draw(&[], Vec::new());
    write(io::stderr(), styled_for(&io::stderr(), text.as_str()).as_bytes());
}

/// Replaces the live lines on stderr by `lasting` text and the `live` lines under it, in one write.
pub fn draw(lasting: &[String], live: Vec<Text>) {
    let mut drawn = LIVE.lock().unwrap_or_else(PoisonError::into_inner);
    if lasting.is_empty() && *drawn == live {
        return;
    }
    let mut frame = String::new();
    if let Some(window) = window(io::stderr()).filter(|_| !drawn.is_empty()) {
        // A window that has been narrowed since has folded the lines.
        let rows: usize = drawn.iter().map(|line| line.width().div_ceil(window.columns).max(1)).sum();
        frame = format!("\r\x1b[{rows}A\x1b[J");
    }
    frame.extend(lasting.iter().map(|text| whole_lines(styled_for(&io::stderr(), text))));
    frame.extend(live.iter().map(|line| styled_for(&io::stderr(), line.as_str()) + "\n"));
    write(io::stderr(), frame.as_bytes());
    *drawn = live;
}

/// Rewrites the line above the cursor, and leaves what the user is typing alone.
pub fn redraw_line_above(line: &Text) {
    let line = styled_for(&io::stderr(), line.as_str());
    write(io::stderr(), format!("\x1b7\x1b[A\r{line}\x1b[K\x1b8").as_bytes());
}

/// A long answer: through git's pager at a terminal, and else on stdout.
pub fn page(repo: &Repo, text: &str) {
    let pager = io::stdout().is_terminal().then(|| repo.git().args(["var", "GIT_PAGER"]).run().ok()).flatten();
    let Some(pager) = pager.filter(|pager| !matches!(pager.as_str(), "" | "cat")) else { return say(text) };
    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    for (name, value) in [("LESS", "FRX"), ("LV", "-c")] {
        command.env(name, std::env::var_os(name).unwrap_or_else(|| value.into()));
    }
    let Ok(mut child) = command.spawn() else { return say(text) };
    // Ctrl-C is the pager's: if it ended us, the shell and the pager would share the terminal.
    let _ = crate::process::stop_on(&[signal_hook::consts::SIGINT]);
    if let Some(input) = child.stdin.take() {
        write(input, whole_lines(styled_for(&io::stdout(), text)).as_bytes());
    }
    // The shell's codes for a pager that is not installed.
    if child.wait().is_ok_and(|status| matches!(status.code(), Some(126 | 127))) {
        say(text);
    }
}
