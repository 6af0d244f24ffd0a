//! A bound on a program that a thread waits for, deaf to all else. The program stays in our process
//! group, where it can ask for a passphrase at the terminal.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use super::{Stopwatch, Token, tree};
use crate::error::{Doing, Result};

/// Marks the program and all that it starts.
const VARIABLE: &str = "SDD_WAIT";

const TICK: Duration = Duration::from_millis(50);

/// Whether this process has been asked to stop.
pub(super) static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, takes each of `signals` as a request to stop.
pub fn stop_on(signals: &[i32]) -> Result<()> {
    STOP.store(false, Ordering::Relaxed);
    let register = |&signal| signal_hook::flag::register(signal, Arc::clone(&STOP)).map(drop);
    signals.iter().try_for_each(register).doing(|| "handle signals")
}

#[derive(Clone, Copy)]
pub struct Limit {
    pub time: Duration,
    /// How long it may go on once this process has been asked to stop.
    pub grace: Duration,
}

impl Limit {
    /// Lets `run` start `command` and wait for it. If that had to be ended, gives how long it had run.
    pub fn enforce<T>(self, mut command: Command, run: impl FnOnce(Command) -> T) -> Result<T, Duration> {
        let (token, (running, finished)) = (Token::unique(), mpsc::channel::<()>());
        command.env(VARIABLE, &token.0);
        let watchdog = thread::spawn(move || {
            let (mut started, mut allowed, mut overdue) = (Stopwatch::start(), self.time, None);
            while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if STOP.load(Ordering::Relaxed) {
                    allowed = allowed.min(started.elapsed() + self.grace);
                }
                if started.elapsed() >= allowed {
                    overdue = Some(allowed);
                    tree::end_marked(VARIABLE, &token);
                }
            }
            overdue
        });
        let done = run(command);
        drop(running);
        watchdog.join().ok().flatten().map_or(Ok(done), Err)
    }
}
