//! Waiting for a program of the user's, or for a git that may start one, with a bound on the wait.
//!
//! The program stays in our process group, where it can ask for a passphrase at the terminal. The calling
//! thread does all the work, so a quick program costs no more than it would without the bound.

use std::io;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::pipes::Pipes;
use super::signals::Deferral;
use super::tree::{self, Activity};
use super::{StepToken, Stopwatch};

/// Marks the program and all that it starts.
const VARIABLE: &str = "SDD_WAIT";

/// How often the progress of a slow program is measured. Each time reads the whole process table.
const SAMPLE_EVERY: Duration = Duration::from_secs(2);

/// What git's helpers have to write for that to be progress. A loop that only logs "still waiting" writes less.
const PROGRESS_BYTES: u64 = 16 << 10;

/// The least time that git is given, however short `check_timeout` is.
pub const LEAST_TIME: Duration = Duration::from_secs(8);

/// The first value holds in a command that reads no configuration.
static STALL_SECONDS: AtomicU64 = AtomicU64::new(5 * 60);

/// How long a git may make no progress before it is ended.
pub fn stall_time() -> Duration {
    Duration::from_secs(STALL_SECONDS.load(Ordering::Relaxed))
}

/// Sets [`stall_time`] for this whole process.
pub fn set_stall_time(check_timeout: Duration) {
    STALL_SECONDS.store(check_timeout.max(LEAST_TIME).as_secs(), Ordering::Relaxed);
}

#[derive(Clone, Copy)]
pub struct Limit {
    pub time: Duration,
    pub since: Since,
    /// How long the command may continue once this process has been asked to stop. With `None`, the runner pays no
    /// attention to signals: a request to stop does not shorten `time`, and a fatal signal ends this process at once.
    pub grace: Option<Duration>,
}

/// What the time of a [`Limit`] is counted from.
#[derive(Clone, Copy, PartialEq)]
pub enum Since {
    Start,
    /// The last time that git did any work, or that a program under it stored data, as a download does.
    LastProgress,
}

/// A program had to be ended, with all that it had started.
pub struct Overdue {
    pub after: Duration,
    /// The names of the programs that were running under it.
    pub waited_for: Vec<String>,
}

impl Limit {
    /// Runs `command`, gives `input` to a piped stdin, and collects the outputs that are piped.
    /// What a program leaves running when it ends by itself stays, such as a shared `ssh` connection.
    pub fn run(self, command: &mut Command, input: &[u8]) -> io::Result<Result<Output, Overdue>> {
        let token = StepToken::unique();
        let deferral = self.grace.map(|_| Deferral::begin()).transpose()?;
        let is_stopping = || deferral.as_ref().is_some_and(Deferral::is_stopping);
        let _own_child = tree::REAPING.read();
        let mut child = command.env(VARIABLE, &token.0).spawn()?;
        let mut pipes = Pipes::of(&mut child, input)?;
        let mut clock = Stopwatch::start();
        let mut progress = Progress::default();
        let mut asked_to_stop_at = None;
        loop {
            pipes.exchange()?;
            // The pipes cannot say that the program has ended: a child in the background may hold them open.
            if let Some(status) = child.try_wait()? {
                if is_stopping() && !status.success() {
                    tree::end(VARIABLE, &token, None);
                }
                let [stdout, stderr] = pipes.finish()?;
                return Ok(Ok(Output { status, stdout, stderr }));
            }
            let now = clock.elapsed();
            if self.since == Since::LastProgress && now >= progress.sampled_at + SAMPLE_EVERY {
                progress.sample(now, tree::activity(VARIABLE, &token), pipes.stderr_total);
            }
            let is_out_of_grace =
                is_stopping() && self.grace.is_some_and(|grace| now >= *asked_to_stop_at.get_or_insert(now) + grace);
            if is_out_of_grace || now - progress.made_at >= self.time {
                let waited_for = tree::names_under(VARIABLE, &token, &child);
                tree::end(VARIABLE, &token, None);
                child.kill().and_then(|()| child.wait())?;
                return Ok(Err(Overdue { after: now - progress.made_at, waited_for }));
            }
        }
    }
}

#[derive(Default)]
struct Progress {
    sampled_at: Duration,
    made_at: Duration,
    /// The counters at `made_at`.
    activity: Activity,
}

impl Progress {
    fn sample(&mut self, now: Duration, mut activity: Activity, printed: u64) {
        // What a program prints for us to read is no work.
        activity.written = activity.written.saturating_sub(printed);
        if activity.of_git != self.activity.of_git || activity.written >= self.activity.written + PROGRESS_BYTES {
            self.made_at = now;
            self.activity = activity;
        }
        self.sampled_at = now;
    }
}
