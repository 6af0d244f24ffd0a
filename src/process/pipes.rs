//! Feeds a bounded command its input and collects its output, on the calling thread and without
//! blocking.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::process::Child;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

use super::stopwatch::TICK;
use super::table;

/// How much of the end of stderr is kept.
const STDERR_BYTES: usize = 1 << 20;

/// Our ends of a program's pipes, all non-blocking. A pipe that has been closed is `None`.
pub(super) struct Pipes<'a> {
    stdin: Option<io::PipeWriter>,
    unwritten: &'a [u8],
    /// The pipes for stdout and stderr, each with the bytes read from it so far.
    outputs: [(Option<io::PipeReader>, Vec<u8>); 2],
    /// How many bytes the program has printed on stderr, including those that were not kept.
    pub stderr_total: u64,
    /// Becomes readable when the program exits. Not every system has such a descriptor.
    exit: Option<OwnedFd>,
}

impl<'a> Pipes<'a> {
    pub fn of(child: &mut Child, input: &'a [u8]) -> io::Result<Self> {
        fn unblocked<T: From<OwnedFd>>(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<T>> {
            let Some(pipe) = pipe.map(Into::into) else {
                return Ok(None);
            };
            rustix::io::ioctl_fionbio(&pipe, true)?;
            Ok(Some(pipe.into()))
        }
        Ok(Self {
            stdin: unblocked(child.stdin.take())?,
            unwritten: input,
            outputs: [
                (unblocked(child.stdout.take())?, Vec::new()),
                (unblocked(child.stderr.take())?, Vec::new()),
            ],
            stderr_total: 0,
            exit: table::exit_descriptor(child),
        })
    }

    /// Waits a moment for any pipe to be ready, then writes and reads what it can.
    pub fn exchange(&mut self) -> io::Result<()> {
        let readers = self
            .outputs
            .iter()
            .flat_map(|(pipe, _)| pipe)
            .map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let writer = self
            .stdin
            .iter()
            .map(|pipe| PollFd::new(pipe, PollFlags::OUT));
        let exit = self
            .exit
            .iter()
            .map(|exit| PollFd::new(exit, PollFlags::IN));
        let mut polled: Vec<_> = readers.chain(writer).chain(exit).collect();
        if polled.is_empty() {
            // There is nothing to poll. A program that has closed its pipes is usually about to
            // exit, so the pause is short.
            std::thread::sleep(Duration::from_micros(200));
            return Ok(());
        }
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
        if let Some(stdin) = &mut self.stdin {
            match stdin.write(self.unwritten) {
                Ok(length) => self.unwritten = &self.unwritten[length..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // A program that stops reading has failed, and its own error says more than a
                // broken pipe would.
                Err(_) => self.unwritten = &[],
            }
            self.stdin.take_if(|_| self.unwritten.is_empty());
        }
        self.read()
    }

    fn read(&mut self) -> io::Result<()> {
        /// The most that a pipe can hold. Reading stops there, so that endless output cannot keep
        /// the caller from checking its time limit.
        const AT_ONCE: u64 = 1 << 20;
        let stderr_before = self.outputs[1].1.len();
        for (open, bytes) in &mut self.outputs {
            match open
                .as_ref()
                .map(|pipe| pipe.take(AT_ONCE).read_to_end(bytes))
            {
                Some(Ok(length)) if (length as u64) < AT_ONCE => *open = None,
                Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        let stderr = &mut self.outputs[1].1;
        self.stderr_total += (stderr.len() - stderr_before) as u64;
        stderr.drain(..stderr.len().saturating_sub(STDERR_BYTES));
        Ok(())
    }

    /// Returns all of stdout and the end of stderr. Call it once the program has exited.
    pub fn finish(mut self) -> io::Result<[Vec<u8>; 2]> {
        self.read()?;
        Ok(self.outputs.map(|(_, bytes)| bytes))
    }
}
