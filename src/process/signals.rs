//! What SIGINT and SIGTERM do to this process.
//!
//! A controller or a worker treats them as a request to stop. Any other subcommand dies of them,
//! but first ends the git or `gh` command that it is waiting for.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::error::{Doing, Result};

const SIGNALS: [i32; 2] = [SIGINT, SIGTERM];

/// Whether this process has been asked to stop.
pub(super) static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static POLICY: LazyLock<Mutex<SignalPolicy>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct SignalPolicy {
    has_handlers: bool,
    /// The signals that are a request to stop, and do not end the process.
    stop_signals: Vec<i32>,
    /// How many [`SignalDeferral`]s are alive.
    deferrals: usize,
    /// Read by the handlers: whether each of [`SIGNALS`] ends the process at once.
    is_fatal: [Arc<AtomicBool>; 2],
    /// Written by the handlers: the last signal, or 0.
    received: Arc<AtomicUsize>,
}

impl SignalPolicy {
    fn get() -> MutexGuard<'static, Self> {
        POLICY.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Updates the flags that the handlers read, and installs the handlers on the first call.
    fn apply(&mut self) -> io::Result<()> {
        let has_handlers = std::mem::replace(&mut self.has_handlers, true);
        for (signal, is_fatal) in SIGNALS.into_iter().zip(&self.is_fatal) {
            is_fatal.store(
                self.deferrals == 0 && !self.stop_signals.contains(&signal),
                Ordering::SeqCst,
            );
            if !has_handlers {
                flag::register_usize(signal, Arc::clone(&self.received), signal as usize)?;
                flag::register_conditional_default(signal, Arc::clone(is_fatal))?;
            }
        }
        Ok(())
    }
}

/// Treats each of `signals` as a request to stop from now on. Call this before adding any other
/// handler.
pub fn stop_on(signals: &[i32]) -> Result<()> {
    STOP.store(false, Ordering::Relaxed);
    for signal in signals {
        flag::register(*signal, Arc::clone(&STOP)).doing(|| "handle signals")?;
    }
    set_stop_signals(signals)
}

/// Lets SIGINT and SIGTERM end this process again, after a controller has listened for them.
pub fn die_on_signals() -> Result<()> {
    set_stop_signals(&[])
}

fn set_stop_signals(signals: &[i32]) -> Result<()> {
    let mut policy = SignalPolicy::get();
    policy.stop_signals = signals.to_vec();
    policy.received.store(0, Ordering::SeqCst);
    policy.apply().doing(|| "handle signals")
}

/// Postpones fatal signals. If one arrives, it ends the process when the last deferral is dropped.
pub(super) struct SignalDeferral(Arc<AtomicUsize>);

impl SignalDeferral {
    pub fn begin() -> io::Result<Self> {
        let mut policy = SignalPolicy::get();
        policy.deferrals += 1;
        policy.apply()?;
        Ok(Self(Arc::clone(&policy.received)))
    }

    /// Whether this process has been asked to stop, or has a fatal signal pending.
    pub fn is_stopping(&self) -> bool {
        STOP.load(Ordering::Relaxed) || self.0.load(Ordering::SeqCst) != 0
    }
}

impl Drop for SignalDeferral {
    fn drop(&mut self) {
        let mut policy = SignalPolicy::get();
        policy.deferrals -= 1;
        // The handlers are in place, so this cannot fail.
        let _ = policy.apply();
        let signal = self.0.load(Ordering::SeqCst) as i32;
        if signal != 0 && policy.deferrals == 0 && !policy.stop_signals.contains(&signal) {
            let _ = low_level::emulate_default_handler(signal);
        }
    }
}
