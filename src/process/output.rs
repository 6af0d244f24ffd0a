//! One output of a program, cut into lines. However much it prints, the memory and the listener's
//! work stay bounded: of a flood, only the end is heard.

use std::io::{self, PipeReader, Read};
use std::time::Duration;

use bstr::ByteSlice;

/// The longest line that is heard whole, and how much of a flood's end.
const KEPT_BYTES: usize = 4 << 20;

/// How much is passed on as it comes. Past this, lines wait for a pause.
const LIVE_BYTES: usize = 32 << 20;

/// What a line costs its listener beside its bytes, so that a flood of empty lines is one too.
const LINE_COST: usize = 128;

/// The most lines that are heard at once.
const KEPT_LINES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Receives what a program prints.
pub trait Listener {
    /// One or more whole lines.
    fn hear(&mut self, stream: Stream, lines: &str);

    /// Once the program has said all that is wanted of it: how long it may be silent before it is ended.
    fn patience(&self) -> Option<Duration> {
        None
    }
}

pub(super) struct Output {
    stream: Stream,
    pipe: Option<PipeReader>,
    unheard: Vec<u8>,
    cost: usize,
}

impl Output {
    pub fn new(stream: Stream, pipe: PipeReader) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self { stream, pipe: Some(pipe), unheard: Vec::new(), cost: 0 })
    }

    pub fn pipe(&self) -> Option<&PipeReader> {
        self.pipe.as_ref()
    }

    pub fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    /// Takes what the pipe holds now, and says whether that was anything.
    pub fn read(&mut self, listener: &mut dyn Listener) -> io::Result<bool> {
        let Some(pipe) = &mut self.pipe else { return Ok(false) };
        let mut chunk = [0; 64 << 10];
        let length = match pipe.read(&mut chunk) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                return Ok(false);
            }
            length => length?,
        };
        if length == 0 {
            self.pipe = None;
        }
        self.unheard.extend_from_slice(&chunk[..length]);
        if self.unheard.len() > 2 * KEPT_BYTES {
            self.unheard.drain(..self.unheard.len() - KEPT_BYTES);
        }
        self.cost = self.cost.saturating_add(length);
        if self.cost < LIVE_BYTES && chunk[..length].find_byte(b'\n').is_some() {
            self.catch_up(listener);
        }
        Ok(length > 0)
    }

    /// Passes on the whole lines that have not been heard yet.
    pub fn catch_up(&mut self, listener: &mut dyn Listener) {
        let Some(last) = self.unheard.rfind_byte(b'\n') else { return };
        let mut start = 0;
        let mut lines = 1;
        for newline in self.unheard[..last].rfind_iter("\n") {
            if lines == KEPT_LINES {
                start = newline + 1;
                break;
            }
            lines += 1;
        }
        listener.hear(self.stream, &String::from_utf8_lossy(&self.unheard[start..=last]));
        self.cost = self.cost.saturating_add(lines * LINE_COST);
        self.unheard.drain(..=last);
    }

    /// Passes on the rest, once the writers are gone. One that could not be ended does not hold this up.
    pub fn finish(&mut self, listener: &mut dyn Listener) {
        for _ in 0..64 {
            if !self.read(listener).unwrap_or(false) {
                break;
            }
        }
        if self.unheard.last().is_some_and(|&byte| byte != b'\n') {
            self.unheard.push(b'\n');
        }
        self.catch_up(listener);
    }
}
