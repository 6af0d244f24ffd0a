//! The relay's connection to a running launcher. Threads do all the reading and writing, so that
//! the relay never blocks: any of the pipes may stall for good when a remote machine freezes.

use std::io::{BufReader, Read};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use super::wire::{self, FromHost, PackChunk, ToHost};
use crate::error::{Doing, Error, Result};
use crate::git::Pack;
use crate::process::ProcessGroup;
use crate::worker::protocol::{WorkerMessage, write_line};
use crate::worker::tail::Tail;

/// How long to wait for a message before the relay checks whether it was asked to stop.
const TICK: Duration = Duration::from_millis(50);

/// How many lines may be waiting for the relay to read them.
const BACKLOG: usize = 16;

/// How long a launcher has to exit by itself once the host has exited.
const EXIT_TIME: Duration = Duration::from_secs(5);

pub struct Connection {
    launcher: ProcessGroup,
    outbox: Option<Sender<Outgoing>>,
    inbox: Receiver<LauncherLine>,
    /// The last part of what the launcher has printed, other than messages.
    other_output: Tail,
    has_ended: bool,
}

pub enum Outgoing {
    Message(ToHost),
    Pack(Pack),
}

pub enum Received {
    Message(FromHost),
    Nothing,
    End,
}

/// A line that the launcher printed: a message, or else its text.
type LauncherLine = Result<FromHost, String>;

impl Connection {
    pub fn open(mut command: Command) -> Result<Self> {
        let mut launcher = ProcessGroup::start(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped()),
        )
        .map_err(|cause| Error::usage(format!("the launcher cannot start: {cause}")))?;
        let child = &mut launcher.0;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes").doing(|| "connect to the launcher");
        };
        let (outbox, outgoing) = mpsc::channel();
        let (lines, inbox) = mpsc::sync_channel(BACKLOG);
        thread::spawn(move || write(stdin, &outgoing));
        read(stdout, lines.clone(), |line| {
            serde_json::from_slice(line).ok()
        });
        read(stderr, lines, |_| None);
        Ok(Self {
            launcher,
            outbox: Some(outbox),
            inbox,
            other_output: Tail::new(2000),
            has_ended: false,
        })
    }

    /// Queues `item` for the host. A broken pipe is not reported here: it shows when the launcher's
    /// output ends.
    pub fn send(&self, item: Outgoing) {
        let _ = self.outbox.as_ref().map(|outbox| outbox.send(item));
    }

    /// Closes the launcher's stdin once everything that is queued has been written.
    pub fn close_stdin(&mut self) {
        self.outbox = None;
    }

    /// Waits briefly for a message. The launcher's other output, such as news of its queue, goes to
    /// the transcript.
    pub fn receive(&mut self) -> Received {
        match self.inbox.recv_timeout(TICK) {
            Ok(Ok(message)) => Received::Message(message),
            Ok(Err(text)) => {
                self.other_output.push(&text);
                WorkerMessage::Text(text).send();
                Received::Nothing
            }
            Err(RecvTimeoutError::Disconnected) => Received::End,
            // The launcher has exited, but a process that it left behind holds its output open.
            Err(RecvTimeoutError::Timeout) if self.has_ended => Received::End,
            Err(RecvTimeoutError::Timeout) => {
                self.has_ended = self.launcher.status().is_some();
                Received::Nothing
            }
        }
    }

    /// Gives the launcher time to clean up and exit. Returns its exit status, if it did exit, and
    /// the last of its output.
    pub fn close(mut self) -> (Option<ExitStatus>, String) {
        self.close_stdin();
        (
            self.launcher.wait(EXIT_TIME),
            self.other_output.finish().trim_end().to_owned(),
        )
    }
}

fn write(stdin: ChildStdin, outgoing: &Receiver<Outgoing>) -> Result<()> {
    outgoing.iter().try_for_each(|item| match item {
        Outgoing::Message(message) => {
            write_line(&stdin, &message).doing(|| "write to the launcher")
        }
        Outgoing::Pack(pack) => {
            PackChunk::split(pack, |chunk| write_line(&stdin, &ToHost::Pack(chunk)))
        }
    })
}

/// Passes on the lines of `output` from a new thread. A line for which `decode` gives `None`, such
/// as a line of a login banner, is not a message.
fn read(
    output: impl Read + Send + 'static,
    lines: SyncSender<LauncherLine>,
    decode: fn(&[u8]) -> Option<FromHost>,
) {
    thread::spawn(move || {
        let mut output = BufReader::new(output);
        while let Some(line) = wire::read_line(&mut output) {
            let line = match decode(&line) {
                Some(message) => Ok(message),
                None if line.trim_ascii().is_empty() => continue,
                None => Err(format!(
                    "{}\n",
                    String::from_utf8_lossy(line.trim_ascii_end())
                )),
            };
            if lines.send(line).is_err() {
                return;
            }
        }
    });
}
