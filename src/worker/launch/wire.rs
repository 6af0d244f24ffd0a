//! All that passes through a launcher, as lines of JSON. Closing the host's stdin asks it to stop.
//!
//! ```text
//! host:  Hello           Holds          Text… Pack… Done
//! relay:       Dispatch        Pack… Go
//! ```

use std::io::{self, BufRead, Read, Write};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result};
use crate::git::{Conventions, Pack};
use crate::id::{Digest, ObjectId, Rev};
use crate::run::job::{Job, Outcome};
use crate::slots::Copies;
use crate::worker::protocol::line;

/// How often the host says hello.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

const PIECE_BYTES: u64 = 48 << 10;

/// A longer line is read in parts, none of which is a message.
const LONGEST_LINE: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToHost {
    Dispatch(Box<Dispatch>),
    Pack(Piece),
    /// The pack is whole, or there is none.
    Go,
}

#[derive(Serialize, Deserialize)]
pub struct Dispatch {
    /// Jobs share a mirror and slots only if they have the same key.
    pub key: Digest,
    pub conventions: Conventions,
    pub copies: Copies,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromHost {
    /// With its version, and spelt the same in all versions. It is repeated, as the heartbeat, and
    /// for an engine that attaches to the host's output late.
    Hello(String),
    /// The commits that it need not be sent.
    Holds(Vec<Rev>),
    /// Whole lines for the transcript.
    Text(String),
    Pack(Piece),
    Done(Box<Result<Claim>>),
}

/// What a host says has come of a job.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub outcome: Outcome,
    /// The tree of the step's snapshot, if it made one. The pack holds what is new in it.
    pub tree: Option<ObjectId>,
}

/// A part of a pack, in base64: engines pass lines of text best.
#[derive(Serialize, Deserialize)]
pub struct Piece(String);

impl Piece {
    /// Gives `send` the whole of `pack`.
    pub fn split(pack: Pack, mut send: impl FnMut(Self) -> io::Result<()>) -> Result<()> {
        let mut file = pack.rewound()?;
        let mut bytes = Vec::new();
        while (&mut file).take(PIECE_BYTES).read_to_end(&mut bytes).doing(|| "read a pack")? > 0 {
            send(Self(BASE64_STANDARD.encode(&bytes))).doing(|| "send a pack")?;
            bytes.clear();
        }
        Ok(())
    }

    pub fn add_to(self, pack: &mut Pack) -> Result<()> {
        pack.0.write_all(&BASE64_STANDARD.decode(self.0).doing(|| "read a pack")?).doing(|| "write a pack")
    }
}

pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all(&line(message)?)
}

/// The next line, or `None` at the end.
pub fn read_line(from: impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    from.take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0).then_some(line)
}

/// `None` for a line that is no message, such as one of a login banner.
pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    serde_json::from_slice(line).ok()
}
