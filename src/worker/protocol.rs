//! The protocol between a client and a worker. The client writes one [`WorkerRequest`] to the
//! worker's stdin, and the worker writes messages to its stdout. Each is one line of JSON. Closing
//! the worker's stdin asks it to stop.

use std::io::{self, Write};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::Launcher;
use crate::error::{Doing, Error, Result};
use crate::git::Location;
use crate::process::StepToken;
use crate::run::job::{Environment, Job, Outcome};
use crate::slots::Slot;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How long a worker has to end its programs and save their work once it is asked to stop.
pub const STOPPING_TIME: Duration = Duration::from_secs(10);

/// How long a client waits for a stopping worker before it kills the step's processes.
pub const KILL_AFTER: Duration = STOPPING_TIME.saturating_add(Duration::from_secs(5));

/// The variable in which a relay passes the path of the user's checkout. A host that inherits the
/// relay's variables most likely shares its files too, and then has to protect that checkout.
pub const ORIGIN_VARIABLE: &str = "SDD_ORIGIN";

#[derive(Serialize, Deserialize)]
pub struct WorkerRequest {
    pub version: String,
    pub token: StepToken,
    pub repo: Location,
    /// Where the worker saves its outcome before it reports it.
    pub receipt: Option<PathBuf>,
    pub mode: WorkerMode,
}

/// What a worker is started for.
#[derive(Serialize, Deserialize)]
pub enum WorkerMode {
    /// Perform the job in a slot of this machine.
    Step { job: Box<Job>, slot: Slot },
    /// Send the job through a launcher, and validate what comes back.
    Relay { job: Box<Job>, launcher: Launcher },
    /// Run the `setup` commands in a manual worktree. The outcome is [`Outcome::Checked`], with the
    /// commands that failed.
    ManualSetup {
        dir: PathBuf,
        environment: Environment,
    },
}

#[derive(Serialize, Deserialize)]
pub enum WorkerMessage {
    /// Whole lines for the transcript, with secrets masked.
    Text(String),
    /// The worker's last message.
    Done(Box<Result<Outcome>>),
}

impl WorkerRequest {
    pub fn decode(line: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: String,
        }
        let unreadable = |error| {
            Error::usage(format!(
                "`worker` is for git-sdd's own use, and was given no job: {error}"
            ))
        };
        let Versioned { version } = serde_json::from_str(line).map_err(unreadable)?;
        if version != VERSION {
            return Err(Error::failure(format!(
                "git-sdd {version} gave a job to git-sdd {VERSION}"
            ))
            .hint("run `git sdd run` again, to go on with the version that is installed now"));
        }
        serde_json::from_str(line).map_err(unreadable)
    }
}

impl WorkerMessage {
    /// Writes the message to stdout. A failed write is ignored: it means that the client is gone,
    /// and the worker learns that when its stdin closes.
    pub fn send(&self) {
        let _ = write_line(io::stdout(), self);
    }
}

/// Calls `stop` on another thread once stdin closes, which is how a worker and a host are both
/// asked to stop.
pub fn when_stdin_closes(stop: impl FnOnce() + Send + 'static) {
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        stop();
    });
}

/// The path by which this program starts another copy of itself.
pub fn own_program() -> Result<PathBuf> {
    // This link leads to the running program even after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    };
    program.doing(|| "find the git-sdd program")
}

/// Writes `message` as one line of JSON. It is a single write, so that the messages of two threads
/// cannot mix.
pub fn write_line(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}
