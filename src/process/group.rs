//! A program that is ended with its process group, unless it has succeeded. What it leaves on purpose
//! stays, such as the connection that several `ssh` commands share, and that connection's proxy.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};

use super::wait_until;

/// Between SIGTERM and SIGKILL: an engine's client has to tell its server.
const GRACE: Duration = Duration::from_secs(4);

const PAUSE: Duration = Duration::from_millis(1);

pub struct Group(pub Child);

impl Group {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    /// How it ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }

    /// Waits for it to end by itself, for at most `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<ExitStatus> {
        wait_until(patience, PAUSE, || self.status().is_some());
        self.status()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.status().is_some_and(|status| status.success()) {
            return;
        }
        let group = Pid::from_child(&self.0);
        // A supervisor adopts the members whose parent has gone, so it can wait for them all.
        let is_empty = || waitpgid(group, WaitOptions::NOHANG).is_err();
        for signal in [Signal::TERM, Signal::KILL] {
            if kill_process_group(group, signal).is_err() || wait_until(GRACE, PAUSE, is_empty) {
                return;
            }
        }
    }
}
