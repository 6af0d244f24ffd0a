//! A program that is ended with its process group, unless it has succeeded. What it leaves on purpose
//! stays, such as the connection that several `ssh` commands share, and that connection's proxy.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, WaitOptions, kill_process_group, test_kill_process_group, waitpgid};

use super::terminate::Termination;
use super::{tree, wait_until};

/// The grace period is long because a container engine's client has to tell its server to stop the container.
const TERMINATION: Termination =
    Termination { send: kill_process_group, grace: Duration::from_secs(4), give_up_after: Duration::from_secs(8) };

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
        wait_until(patience, Duration::from_millis(1), || self.status().is_some());
        self.status()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.status().is_some_and(|status| status.success()) {
            return;
        }
        let group = Pid::from_child(&self.0);
        // A supervisor adopts the members whose parent has died, so it can wait for them all. There is no point in
        // waiting for a group that this process may not signal.
        let is_alive = || tree::reap(|| waitpgid(group, WaitOptions::NOHANG)) && test_kill_process_group(group).is_ok();
        TERMINATION.run(vec![group], || Vec::from_iter(is_alive().then_some(group)));
    }
}
