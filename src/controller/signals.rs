//! The two signals that stop a run in order.

use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Doing, Error, Result};
use crate::process::stop_on;

pub struct Signals([(Signal, i32); 2]);

impl Signals {
    pub fn listen() -> Result<Self> {
        // The runtime hears nothing while its thread waits for a signature or a push.
        stop_on(&[SIGINT, SIGTERM])?;
        let listen = |kind: SignalKind| {
            Ok::<_, Error>((
                signal(kind).doing(|| "listen for signals")?,
                kind.as_raw_value(),
            ))
        };
        Ok(Self([
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
        ]))
    }

    /// The number of one that came while the thread was waiting for a program.
    pub async fn just_sent(&mut self) -> Option<i32> {
        tokio::time::timeout(std::time::Duration::from_millis(5), self.next())
            .await
            .ok()
    }

    /// The number of the next one.
    pub async fn next(&mut self) -> i32 {
        let [(interrupt, interrupted), (terminate, terminated)] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => *interrupted,
            _ = terminate.recv() => *terminated,
        }
    }
}
