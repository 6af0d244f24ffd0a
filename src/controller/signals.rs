//! Listens for SIGINT and SIGTERM, which stop a run cleanly.

use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Doing, Result};
use crate::process::stop_on;

/// Ctrl-C reaches the whole process group, and each process above this one also passes it on. The
/// same signal within this time is such an echo, and no second Ctrl-C.
const ECHO_TIME: Duration = Duration::from_millis(150);

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    last: Option<(i32, Instant)>,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        // A git command does not listen to the runtime. This makes a signal end one that hangs.
        stop_on(&[SIGINT, SIGTERM])?;
        let listen = |kind| signal(kind).doing(|| "listen for signals");
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
            last: None,
        })
    }

    /// The number of a signal that came while the thread was waiting for a program.
    pub async fn just_sent(&mut self) -> Option<i32> {
        tokio::time::timeout(Duration::from_millis(5), self.next())
            .await
            .ok()
    }

    /// Waits for the next signal, and gives its number.
    pub async fn next(&mut self) -> i32 {
        loop {
            let signal = tokio::select! {
                _ = self.interrupt.recv() => SIGINT,
                _ = self.terminate.recv() => SIGTERM,
            };
            if self
                .last
                .is_none_or(|(last, at)| last != signal || at.elapsed() > ECHO_TIME)
            {
                self.last = Some((signal, Instant::now()));
                return signal;
            }
        }
    }
}
