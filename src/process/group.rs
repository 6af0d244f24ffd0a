//! A long-lived child in a process group of its own, such as a launcher.
//!
//! Dropping the handle ends the whole group, unless the child has exited with success. In that
//! case, what it left running stays, such as the connection that several `ssh` commands share and
//! that connection's proxy.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, WaitOptions, kill_process_group, test_kill_process_group, waitpgid};

use super::terminate::Termination;
use super::{tree, wait_until};

/// The grace period is long because a container engine's client has to tell its server to stop the
/// container.
const TERMINATION: Termination = Termination {
    send: kill_process_group,
    grace: Duration::from_secs(4),
    give_up_after: Duration::from_secs(8),
};

pub struct ProcessGroup(pub Child);

impl ProcessGroup {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    /// The child's exit status, if it has exited.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }

    /// Waits up to `timeout` for the child to exit by itself.
    pub fn wait(&mut self, timeout: Duration) -> Option<ExitStatus> {
        wait_until(timeout, Duration::from_millis(1), || {
            self.status().is_some()
        });
        self.status()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.status().is_some_and(|status| status.success()) {
            return;
        }
        let group = Pid::from_child(&self.0);
        // A supervisor adopts the members whose parent has died, so it can wait for them all. There
        // is no point in waiting for a group that this process may not signal.
        let is_alive = || {
            tree::reap(|| waitpgid(group, WaitOptions::NOHANG))
                && test_kill_process_group(group).is_ok()
        };
        TERMINATION.run(vec![group], || Vec::from_iter(is_alive().then_some(group)));
    }
}
