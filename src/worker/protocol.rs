//! All that passes between the controller and a worker: one [`Request`] on its stdin, then
//! [`Message`]s on its stdout, each a line of JSON. Closing its stdin asks it to stop.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::confine;
use crate::config::Launcher;
use crate::error::{Doing, Error, Result};
use crate::git::Location;
use crate::process::{STEP_VARIABLE, StepToken};
use crate::run::job::{Environment, Job, Outcome};
use crate::slots::Slot;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Request {
    version: String,
    pub token: StepToken,
    pub repo: Location,
    pub receipt: Option<PathBuf>,
    pub order: Order,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Step {
        job: Box<Job>,
        slot: Slot,
    },
    /// Have the job done behind a launcher.
    Launch {
        job: Box<Job>,
        launcher: Launcher,
    },
    /// Run `setup` in a person's own worktree. Gives [`Outcome::CheckedCommit`].
    Furnish {
        dir: PathBuf,
        environment: Environment,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// Whole lines for the transcript.
    Text(String),
    /// The last message.
    Done(Box<Result<Outcome>>),
}

impl Request {
    pub fn new(repo: &Location, mut order: Order, receipt: Option<PathBuf>) -> Self {
        // The machine is tried here, once for all the workers that this process starts.
        match &mut order {
            Order::Step { job, .. } => job.environment.confine = confine::is_possible(&job.environment),
            Order::Furnish { environment, .. } => environment.confine = confine::is_possible(environment),
            Order::Launch { .. } => {}
        }
        Self { version: VERSION.to_owned(), token: StepToken::unique(), repo: repo.clone(), receipt, order }
    }

    /// The command that starts a worker for this request.
    pub fn worker(&self) -> Result<Command> {
        let mut command = Command::new(own_program()?);
        command.arg0("git-sdd").arg("worker").env(STEP_VARIABLE, &self.token.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Ok(command)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        line(self).doing(|| "write a job for its worker")
    }

    pub fn decode(line: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: String,
        }
        let unreadable =
            |error| Error::usage(format!("`worker` is for git-sdd's own use, and was given no job: {error}"));
        match serde_json::from_str(line).map_err(unreadable)? {
            Versioned { version } if version == VERSION => serde_json::from_str(line).map_err(unreadable),
            Versioned { version } => Err(Error::failure(format!("git-sdd {version} gave a job to git-sdd {VERSION}"))
                .hint("run `git sdd run` again, to go on with the version that is installed now")),
        }
    }
}

impl Message {
    /// Failure means that the controller is gone, which the worker learns from its stdin.
    pub fn send(&self) {
        if let Ok(line) = line(self) {
            let _ = io::stdout().write_all(&line);
        }
    }

    /// `None` for a line that a dying worker left unfinished.
    pub fn decode(line: &str) -> Option<Self> {
        serde_json::from_str(line).ok()
    }
}

pub fn own_program() -> Result<PathBuf> {
    // This link leads to the running program even after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() };
    program.doing(|| "find the git-sdd program")
}

pub fn line(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
