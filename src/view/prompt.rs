//! Reads what the user types. Nothing is read ahead, so a pager or `ssh` that runs later gets its keys.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};

use super::terminal::{self, invite, narrate};
use super::text::{Text, accent, bold, good, plain};
use super::text_builder::TextBuilder;

/// Whether a person can be asked: they see stderr, and type on stdin.
pub fn is_interactive() -> bool {
    terminal::is_foreground(io::stdin()) && terminal::window(io::stderr()).is_some()
}

#[derive(Debug, PartialEq, Eq)]
pub enum Typed {
    /// Trimmed. Lines that were pasted together are one.
    Line(String),
    End,
}

/// Shows `prompt`. What was typed before it was not meant for it, and is dropped.
pub fn open(prompt: &Text) {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    invite(prompt);
}

/// What has been entered by now.
pub fn typed() -> Option<Typed> {
    let stdin = io::stdin();
    let mut entered = Vec::new();
    while poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())).is_ok_and(|ready| ready > 0) {
        let mut line = [0; 4096];
        match rustix::io::read(&stdin, &mut line) {
            Ok(length @ 1..) => entered.extend(&line[..length]),
            _ if entered.is_empty() => {
                narrate("\n");
                return Some(Typed::End);
            }
            _ => break,
        }
    }
    (!entered.is_empty()).then(|| Typed::Line(String::from_utf8_lossy(&entered).trim().to_owned()))
}

/// Returns when a line is entered, `patience` is over, or a signal comes that we outlive.
pub fn wait(patience: Option<Duration>) {
    let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
    let _ = poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], patience.as_ref());
}

fn ask(prompt: &Text) -> Option<String> {
    line(prompt).map(|line| line.to_lowercase())
}

/// `None` at the end of the input.
pub fn line(prompt: &Text) -> Option<String> {
    open(prompt);
    wait(None);
    match typed()? {
        Typed::Line(line) => Some(line),
        Typed::End => None,
    }
}

/// Only a typed yes is a yes.
pub fn confirm(prompt: &str) -> bool {
    while is_interactive() {
        match ask(&(bold(plain(prompt).trim_end()) + " [y/N] ")).as_deref() {
            Some("y" | "yes") => return true,
            None | Some("" | "n" | "no") => break,
            Some(_) => narrate("Type y or n."),
        }
    }
    false
}

/// The place of the option that the user picks. Enter alone takes the recommended one.
pub fn choose(prompt: &str, options: &[String], recommended: usize) -> Option<usize> {
    if !is_interactive() {
        return None;
    }
    let mut sheet = TextBuilder::default();
    sheet.heading(plain(prompt));
    for (at, option) in options.iter().enumerate() {
        let advice = good(if at == recommended { " (recommended)" } else { "" });
        sheet.item(accent(format!("  {}  ", at + 1)), Text::from(plain(option)) + advice);
    }
    narrate(&sheet.fitted());
    loop {
        let line = ask(&bold(format!("Type 1 to {} [{}]: ", options.len(), recommended + 1)))?;
        match (line.as_str(), line.parse::<usize>()) {
            ("", _) => return Some(recommended),
            (_, Ok(number)) if (1..=options.len()).contains(&number) => return Some(number - 1),
            _ => {}
        }
    }
}
