//! The protocol between a relay and a host, as lines of JSON. Closing the host's stdin asks it to
//! stop.
//!
//! ```text
//! host:  Hello            Has          Text… Pack… Done
//! relay:       RemoteJob      Pack… Go
//! ```

use std::io::{self, BufRead, Read, Write};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result};
use crate::git::{CheckoutConfig, Pack};
use crate::id::{Digest, ObjectId, Rev};
use crate::run::job::{Job, Outcome};
use crate::slots::CopiedFiles;

/// How often the host says hello.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

/// How much of a pack one message carries.
const CHUNK_BYTES: u64 = 48 << 10;

/// A longer line is read in parts, none of which parses as a message.
const LONGEST_LINE: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub enum ToHost {
    RemoteJob(Box<RemoteJob>),
    Pack(PackChunk),
    /// The whole pack has been sent, or no pack is needed.
    Go,
}

#[derive(Serialize, Deserialize)]
pub struct RemoteJob {
    /// Jobs share a mirror and slots only if they have the same key.
    pub key: Digest,
    pub conventions: CheckoutConfig,
    pub copies: CopiedFiles,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromHost {
    /// Carries the host's version, and must be spelled the same in every version. It is repeated as
    /// a heartbeat, which also serves a launcher that attaches to the host's output late.
    Hello(String),
    /// The commits that the host has already, and need not be sent.
    Has(Vec<Rev>),
    /// Whole lines for the transcript.
    Text(String),
    Pack(PackChunk),
    Done(Box<Result<HostResult>>),
}

/// A host's report of a job, which has not been validated yet.
#[derive(Serialize, Deserialize)]
pub struct HostResult {
    pub outcome: Outcome,
    /// The tree of the step's snapshot, if it made one. The pack holds what is new in it.
    pub tree: Option<ObjectId>,
}

/// A part of a git pack. It is in base64 because launchers pass lines of text most reliably.
#[derive(Serialize, Deserialize)]
pub struct PackChunk(String);

impl PackChunk {
    /// Calls `send` with each chunk of `pack` in turn.
    pub fn split(pack: Pack, mut send: impl FnMut(Self) -> io::Result<()>) -> Result<()> {
        let mut file = pack.rewound()?;
        let mut bytes = Vec::new();
        while (&mut file)
            .take(CHUNK_BYTES)
            .read_to_end(&mut bytes)
            .doing(|| "read a pack")?
            > 0
        {
            send(Self(BASE64_STANDARD.encode(&bytes))).doing(|| "send a pack")?;
            bytes.clear();
        }
        Ok(())
    }

    pub fn add_to(self, pack: &mut Pack) -> Result<()> {
        pack.0
            .write_all(&BASE64_STANDARD.decode(self.0).doing(|| "read a pack")?)
            .doing(|| "write a pack")
    }
}

/// The next line, or `None` at the end.
pub fn read_line(from: impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    from.take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .is_ok_and(|length| length > 0)
        .then_some(line)
}
