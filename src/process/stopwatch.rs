//! The clock for every time-out. It does not count time in which nothing could run: a stopped
//! process, a sleeping laptop, a paused virtual machine, or a write to a pipe whose reader is
//! stopped.
//!
//! No system clock excludes all of these. But a loop that reads the time several times a second
//! sees each of them as one long gap between two readings, and can discount that gap.

use std::time::{Duration, Instant};

use rustix::event::Timespec;

/// The longest wait for a silent program before its time limit and the request to stop are checked
/// again.
pub(super) const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};

/// The most that one gap between two readings counts for.
const LONGEST_GAP: Duration = Duration::from_millis(250);

pub struct Stopwatch {
    last_read: Instant,
    counted: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            last_read: Instant::now(),
            counted: Duration::ZERO,
        }
    }

    /// The time since the start, without suspensions. Call it at least four times a second, or it
    /// runs slow.
    pub fn elapsed(&mut self) -> Duration {
        let now = Instant::now();
        self.counted += now.duration_since(self.last_read).min(LONGEST_GAP);
        self.last_read = now;
        self.counted
    }
}

/// Tests `condition` every `pause`, for `timeout` at most. Returns whether it became true.
pub fn wait_until(timeout: Duration, pause: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let mut waited = Stopwatch::start();
    while !condition() {
        if waited.elapsed() >= timeout {
            return false;
        }
        std::thread::sleep(pause);
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_gap_between_two_readings_is_not_counted() {
        let mut stopwatch = Stopwatch::start();
        stopwatch.last_read -= Duration::from_secs(5);
        assert_eq!(stopwatch.elapsed(), LONGEST_GAP);
    }

    #[test]
    fn a_wait_lasts_for_all_of_its_timeout() {
        let started = Instant::now();
        assert!(!wait_until(
            2 * LONGEST_GAP,
            Duration::from_millis(5),
            || false
        ));
        assert!(started.elapsed() >= 2 * LONGEST_GAP);
    }
}
