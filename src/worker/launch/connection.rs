//! A running launcher, whose pipes never block the relay: either may stall for good when a node freezes.

use std::io::{BufReader, Read};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use super::wire::{self, FromHost, Piece, ToHost};
use crate::error::{Doing, Error, Result};
use crate::git::Pack;
use crate::process::Group;
use crate::worker::protocol::Message;
use crate::worker::transcript::Tail;

/// How often a request to stop is looked for.
const TICK: Duration = Duration::from_millis(50);

/// Lines that may wait for the relay.
const BACKLOG: usize = 16;

/// How long a launcher has to leave by itself, once the host has.
const LEAVING: Duration = Duration::from_secs(5);

pub struct Connection {
    launcher: Group,
    outbox: Option<Sender<Parcel>>,
    inbox: Receiver<Line>,
    /// The end of all that it has printed beside messages.
    chatter: Tail,
    has_ended: bool,
}

pub enum Parcel {
    Message(ToHost),
    Pack(Pack),
}

pub enum Heard {
    Message(FromHost),
    Nothing,
    End,
}

enum Line {
    Message(FromHost),
    Chatter(String),
}

impl Connection {
    pub fn open(mut command: Command) -> Result<Self> {
        let mut launcher = Group::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
            .map_err(|cause| Error::usage(format!("the launcher cannot start: {cause}")))?;
        let child = &mut launcher.0;
        let ((stdin, stdout), stderr) = (child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take()))
            .ok_or("it has no pipes")
            .doing(|| "connect to the launcher")?;
        let (outbox, parcels) = mpsc::channel();
        let (lines, inbox) = mpsc::sync_channel(BACKLOG);
        thread::spawn(move || write(stdin, &parcels));
        read(stdout, lines.clone(), wire::decode);
        read(stderr, lines, |_| None);
        Ok(Self { launcher, outbox: Some(outbox), inbox, chatter: Tail::new(2000), has_ended: false })
    }

    /// If the pipe is broken, that shows when the launcher's output ends.
    pub fn send(&self, parcel: Parcel) {
        let _ = self.outbox.as_ref().map(|outbox| outbox.send(parcel));
    }

    /// Closes the launcher's stdin, after all that was sent.
    pub fn hang_up(&mut self) {
        self.outbox = None;
    }

    /// Waits a moment for a message. What the launcher itself says, as of its queue, goes to the transcript.
    pub fn listen(&mut self) -> Heard {
        match self.inbox.recv_timeout(TICK) {
            Ok(Line::Message(message)) => Heard::Message(message),
            Ok(Line::Chatter(text)) => {
                self.chatter.push(&text);
                Message::Text(text).send();
                Heard::Nothing
            }
            Err(RecvTimeoutError::Disconnected) => Heard::End,
            // Something that it left behind holds its output open.
            Err(RecvTimeoutError::Timeout) if self.has_ended => Heard::End,
            Err(RecvTimeoutError::Timeout) => {
                self.has_ended = self.launcher.status().is_some();
                Heard::Nothing
            }
        }
    }

    /// Lets the launcher finish with its engine. Gives how it ended, and its last words.
    pub fn close(mut self) -> (Option<ExitStatus>, String) {
        self.hang_up();
        (self.launcher.wait(LEAVING), self.chatter.finish().trim_end().to_owned())
    }
}

fn write(stdin: ChildStdin, parcels: &Receiver<Parcel>) -> Result<()> {
    parcels.iter().try_for_each(|parcel| match parcel {
        Parcel::Message(message) => wire::send(&stdin, &message).doing(|| "write to the launcher"),
        Parcel::Pack(pack) => Piece::split(pack, |piece| wire::send(&stdin, &ToHost::Pack(piece))),
    })
}

fn read(output: impl Read + Send + 'static, lines: SyncSender<Line>, decode: fn(&[u8]) -> Option<FromHost>) {
    thread::spawn(move || {
        let mut output = BufReader::new(output);
        let chatter = |line: &[u8]| Line::Chatter(format!("{}\n", String::from_utf8_lossy(line.trim_ascii_end())));
        std::iter::from_fn(|| wire::read_line(&mut output))
            .filter(|line| !line.trim_ascii().is_empty())
            .try_for_each(|line| lines.send(decode(&line).map_or_else(|| chatter(&line), Line::Message)).ok())
    });
}
