//! Reads one output of a supervised program, and passes it to a listener in whole lines. Memory and
//! the listener's work stay bounded however much the program prints: of a flood of output, the
//! listener gets only the end.

use std::io::{self, PipeReader, Read};
use std::time::Duration;

use bstr::ByteSlice;

/// The longest line that is sure to be passed on whole. It is also how much is kept of the end of a
/// flood.
const KEPT_BYTES: usize = 4 << 20;

/// How much output is passed on as soon as it arrives. Beyond this, lines are passed on only when
/// the program pauses.
const LIVE_BYTES: usize = 32 << 20;

/// What each line adds to the cost beyond its bytes, so that a stream of empty lines counts as a
/// flood too.
const LINE_COST: usize = 128;

/// The most lines that are passed on in one call. Earlier lines are dropped.
const KEPT_LINES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Receives what a program prints.
pub trait OutputListener {
    /// Receives one or more whole lines.
    fn on_lines(&mut self, stream: Stream, lines: &str);

    /// Returns `Some` once the program has printed its result. The program is then ended if it
    /// stays silent for this long.
    fn idle_timeout(&self) -> Option<Duration> {
        None
    }

    /// Whether the program has hung, to judge by what it has printed and when.
    fn has_fallen_silent(&mut self) -> bool {
        false
    }
}

pub(super) struct OutputReader {
    stream: Stream,
    /// `None` once the output has ended.
    pub pipe: Option<PipeReader>,
    /// Bytes that have been read and not yet passed on.
    pending: Vec<u8>,
    /// A measure of the listener's work so far, to compare with [`LIVE_BYTES`].
    cost: usize,
}

impl OutputReader {
    pub fn new(stream: Stream, pipe: PipeReader) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self {
            stream,
            pipe: Some(pipe),
            pending: Vec::new(),
            cost: 0,
        })
    }

    /// Reads one chunk from the pipe without blocking, and returns whether there was any.
    pub fn read(&mut self, listener: &mut dyn OutputListener) -> io::Result<bool> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(false);
        };
        let mut chunk = [0; 64 << 10];
        let length = match pipe.read(&mut chunk) {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) =>
            {
                return Ok(false);
            }
            length => length?,
        };
        if length == 0 {
            self.pipe = None;
        }
        self.pending.extend_from_slice(&chunk[..length]);
        if self.pending.len() > 2 * KEPT_BYTES {
            self.pending.drain(..self.pending.len() - KEPT_BYTES);
        }
        self.cost = self.cost.saturating_add(length);
        if self.cost < LIVE_BYTES && chunk[..length].find_byte(b'\n').is_some() {
            self.flush_lines(listener);
        }
        Ok(length > 0)
    }

    /// Passes on the whole lines that are pending.
    pub fn flush_lines(&mut self, listener: &mut dyn OutputListener) {
        let Some(last) = self.pending.rfind_byte(b'\n') else {
            return;
        };
        let mut start = 0;
        let mut lines = 1;
        for newline in self.pending[..last].rfind_iter("\n") {
            if lines == KEPT_LINES {
                start = newline + 1;
                break;
            }
            lines += 1;
        }
        listener.on_lines(
            self.stream,
            &String::from_utf8_lossy(&self.pending[start..=last]),
        );
        self.cost = self.cost.saturating_add(lines * LINE_COST);
        self.pending.drain(..=last);
    }

    /// Passes on the remaining output, once the writers have been ended. The number of reads is
    /// bounded, in case a writer could not be killed.
    pub fn finish(&mut self, listener: &mut dyn OutputListener) {
        for _ in 0..64 {
            if !self.read(listener).unwrap_or(false) {
                break;
            }
        }
        if self.pending.last().is_some_and(|&byte| byte != b'\n') {
            self.pending.push(b'\n');
        }
        self.flush_lines(listener);
    }
}
