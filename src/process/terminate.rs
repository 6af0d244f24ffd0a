//! The one way to end processes: SIGTERM, a grace period, then SIGKILL.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal};

use super::Stopwatch;

pub(super) struct Termination {
    /// Sends a signal to one target, which is a process or a process group.
    pub send: fn(Pid, Signal) -> rustix::io::Result<()>,
    /// The time between SIGTERM and SIGKILL.
    pub grace: Duration,
    /// When to stop waiting. A process that is still alive by then is stuck in the kernel.
    pub give_up_after: Duration,
}

impl Termination {
    /// Ends `targets`. After each round of signals, `survivors` lists the targets that are alive,
    /// new ones included.
    pub fn run(&self, mut targets: Vec<Pid>, survivors: impl Fn() -> Vec<Pid>) {
        let mut waited = Stopwatch::start();
        let mut got_sigterm = HashSet::new();
        let mut pause = Duration::from_millis(1);
        while !targets.is_empty() && waited.elapsed() <= self.give_up_after {
            for target in targets {
                // Sending fails if the target has exited since it was listed.
                if waited.elapsed() > self.grace {
                    let _ = (self.send)(target, Signal::KILL);
                } else if got_sigterm.insert(target) {
                    let _ = (self.send)(target, Signal::TERM);
                }
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
            targets = survivors();
        }
    }
}
