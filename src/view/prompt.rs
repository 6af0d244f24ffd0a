//! Reads what the user types. Nothing is read ahead, so that a pager or `ssh` that runs later still
//! gets its input.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};

use super::terminal::{self, print_prompt, print_stderr};
use super::text::{Text, accent, bold, good};
use super::text_builder::TextBuilder;

/// Whether a person can be asked, which needs a terminal on both stdin and stderr.
pub fn is_interactive() -> bool {
    terminal::is_foreground(io::stdin()) && terminal::window(io::stderr()).is_some()
}

pub enum UserInput {
    /// The trimmed input. Several lines that were pasted at once arrive as one value.
    Line(String),
    End,
}

/// Shows `prompt`, and discards any input that was typed before it, which cannot have been meant as
/// an answer.
pub fn open(prompt: &Text) {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    print_prompt(prompt);
}

/// Returns the input that has been entered so far, without waiting for more.
pub fn poll_input() -> Option<UserInput> {
    let stdin = io::stdin();
    let mut entered = Vec::new();
    while poll(
        &mut [PollFd::new(&stdin, PollFlags::IN)],
        Some(&Timespec::default()),
    )
    .is_ok_and(|ready| ready > 0)
    {
        let mut line = [0; 4096];
        match rustix::io::read(&stdin, &mut line) {
            Ok(length @ 1..) => entered.extend(&line[..length]),
            _ if entered.is_empty() => {
                print_stderr("\n");
                return Some(UserInput::End);
            }
            _ => break,
        }
    }
    (!entered.is_empty())
        .then(|| UserInput::Line(String::from_utf8_lossy(&entered).trim().to_owned()))
}

/// Blocks until a line is entered, `timeout` has passed, or a signal is handled.
pub fn wait(timeout: Option<Duration>) {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    let _ = poll(
        &mut [PollFd::new(&io::stdin(), PollFlags::IN)],
        timeout.as_ref(),
    );
}

/// Shows `prompt` and waits for a line. Returns `None` at the end of the input.
pub fn line(prompt: &Text) -> Option<String> {
    open(prompt);
    wait(None);
    match poll_input()? {
        UserInput::Line(line) => Some(line),
        UserInput::End => None,
    }
}

/// Asks a question that takes yes or no. An empty line, the end of the input and a missing terminal
/// all mean no.
pub fn confirm(prompt: &str) -> bool {
    while is_interactive() {
        match line(&(bold(prompt) + " [y/N] "))
            .map(|line| line.to_lowercase())
            .as_deref()
        {
            Some("y" | "yes") => return true,
            None | Some("" | "n" | "no") => break,
            Some(_) => print_stderr("Type y or n."),
        }
    }
    false
}

/// Returns the index of the option that the user picks, or `None` if nobody can be asked. An empty
/// line picks the recommended option.
pub fn choose(prompt: &str, options: &[impl AsRef<str>], recommended: usize) -> Option<usize> {
    if !is_interactive() {
        return None;
    }
    let mut out = TextBuilder::default();
    out.heading(prompt);
    for (at, option) in options.iter().enumerate() {
        let advice = good(if at == recommended {
            " (recommended)"
        } else {
            ""
        });
        out.item(
            accent(format!("  {}  ", at + 1)),
            Text::from(option) + advice,
        );
    }
    print_stderr(&out.fitted());
    loop {
        let line = line(&bold(format!(
            "Type 1 to {} [{}]: ",
            options.len(),
            recommended + 1
        )))?;
        match line.parse() {
            _ if line.is_empty() => return Some(recommended),
            Ok(number) if (1..=options.len()).contains(&number) => return Some(number - 1),
            _ => {}
        }
    }
}
