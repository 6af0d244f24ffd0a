//! Runs a tool in the foreground, and passes its output on line by line through a function that
//! may read and rewrite it.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

use crate::process::Stream;

/// The most that a pipe can hold, and the length at which a line is passed on unfinished.
const PIPE_BYTES: usize = 1 << 20;

/// This process's own stdout and stderr.
pub struct OwnOutput {
    stdout: File,
    stderr: File,
    is_closed: bool,
}

impl OwnOutput {
    pub fn print(&mut self, stream: Stream, bytes: impl AsRef<[u8]>) {
        let file = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        self.is_closed |= file.write_all(bytes.as_ref()).is_err();
    }
}

/// Whether stdout and stderr lead to the same place. The tool then gets one pipe for both, which
/// keeps their order, and every line arrives as stdout.
pub fn is_merged() -> bool {
    let identity = |stat: rustix::fs::Stat| (stat.st_dev, stat.st_ino);
    rustix::fs::fstat(io::stdout()).map(identity) == rustix::fs::fstat(io::stderr()).map(identity)
}

/// Returns when the tool has ended, even if a process that it left behind holds its output open.
pub fn run(
    mut command: Command,
    mut on_line: impl FnMut(&mut OwnOutput, Stream, &[u8]),
) -> io::Result<ExitStatus> {
    let mut own = OwnOutput {
        stdout: io::stdout().as_fd().try_clone_to_owned()?.into(),
        stderr: io::stderr().as_fd().try_clone_to_owned()?.into(),
        is_closed: false,
    };
    let (stdout, stdout_end) = io::pipe()?;
    let mut pipes = vec![LinePipe::new(Stream::Stdout, stdout)?];
    if is_merged() {
        command.stderr(stdout_end.try_clone()?);
    } else {
        let (stderr, stderr_end) = io::pipe()?;
        command.stderr(stderr_end);
        pipes.push(LinePipe::new(Stream::Stderr, stderr)?);
    }
    let (exit, exit_end) = io::pipe()?;
    let mut child = command.stdout(stdout_end).spawn()?;
    drop(command);
    let pid = Pid::from_child(&child);
    let signal = Arc::<AtomicUsize>::default();
    let (signalled, signalled_end) = io::pipe()?;
    for number in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        flag::register_usize(number, signal.clone(), number as usize)?;
        signal_hook::low_level::pipe::register(number, signalled_end.try_clone()?)?;
    }
    let waiter = thread::spawn(move || {
        let _closes_on_exit = exit_end;
        child.wait()
    });

    let mut has_exited = false;
    while !has_exited {
        let outputs = pipes.iter().map(|pipe| &pipe.reader);
        let awaited = [&exit, &signalled].into_iter().chain(outputs);
        let mut polled: Vec<_> = awaited.map(|it| PollFd::new(it, PollFlags::IN)).collect();
        rustix::io::retry_on_intr(|| poll(&mut polled, None))?;
        has_exited = !polled[0].revents().is_empty();
        if !has_exited && !polled[1].revents().is_empty() {
            (&signalled).read_exact(&mut [0])?;
            let number = signal.load(Ordering::SeqCst);
            if let Some(signal) = Signal::from_named_raw(number as i32) {
                let _ = kill_process(pid, signal);
            }
        }
        pipes.retain_mut(|pipe| {
            let stream = pipe.stream;
            let is_open = pipe.read(has_exited, |line| on_line(&mut own, stream, line));
            // If our reader has gone, the tool has to meet a closed pipe, as it would without us.
            is_open & !std::mem::take(&mut own.is_closed)
        });
    }
    waiter.join().expect("waiting does not panic")
}

struct LinePipe {
    stream: Stream,
    reader: PipeReader,
    unfinished: Vec<u8>,
}

impl LinePipe {
    fn new(stream: Stream, reader: PipeReader) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok(Self {
            stream,
            reader,
            unfinished: Vec::new(),
        })
    }

    /// Hands over the lines that have arrived, and returns whether more may follow.
    fn read(&mut self, is_last: bool, on_line: impl FnMut(&[u8])) -> bool {
        let mut limited = (&self.reader).take(PIPE_BYTES as u64);
        let is_open = match limited.read_to_end(&mut self.unfinished) {
            Ok(length) => length == PIPE_BYTES,
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        };
        let length = self.unfinished.len();
        let end = match self.unfinished.iter().rposition(|byte| *byte == b'\n') {
            _ if is_last || !is_open => length,
            Some(newline) => newline + 1,
            None if length >= PIPE_BYTES => length,
            None => 0,
        };
        let lines = self.unfinished[..end].split_inclusive(|byte| *byte == b'\n');
        lines.for_each(on_line);
        self.unfinished.drain(..end);
        is_open
    }
}
