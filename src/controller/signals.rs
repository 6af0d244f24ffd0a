//! Listens for SIGINT and SIGTERM, which stop a run cleanly.

use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Doing, Result};
use crate::process::stop_on;

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        // A git command does not listen to the runtime. This makes a signal end one that hangs.
        stop_on(&[SIGINT, SIGTERM])?;
        let listen = |kind| signal(kind).doing(|| "listen for signals");
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
        })
    }

    /// The number of a signal that came while the thread was waiting for a program.
    pub async fn just_sent(&mut self) -> Option<i32> {
        tokio::time::timeout(std::time::Duration::from_millis(5), self.next())
            .await
            .ok()
    }

    /// Waits for the next signal, and gives its number.
    pub async fn next(&mut self) -> i32 {
        tokio::select! {
            _ = self.interrupt.recv() => SIGINT,
            _ = self.terminate.recv() => SIGTERM,
        }
    }
}
