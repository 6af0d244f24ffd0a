//! The one way to run a command to its end within a time limit. It serves git, `gh`, the `notify`
//! command and probes, and works on any thread.
//!
//! The command stays in our process group, where it can ask for a passphrase at the terminal. The
//! calling thread does all the work, so a quick command costs no more than it would without a
//! limit.

use std::collections::BTreeSet;
use std::io;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::process::Pid;

use super::pipes::Pipes;
use super::signals::SignalDeferral;
use super::table::Process;
use super::{StepToken, Stopwatch, tree};

/// The environment variable that marks the command and every process that it starts.
const WAIT_VARIABLE: &str = "SDD_WAIT";

/// How often the progress of a slow command is measured. Each measurement reads the whole process
/// table.
const SAMPLE_EVERY: Duration = Duration::from_secs(2);

/// How many bytes the programs under git have to write for that to count as progress. A loop that
/// only logs "still waiting" writes fewer.
const PROGRESS_BYTES: u64 = 16 << 10;

/// The least time that git is given, however short `check_timeout` is.
pub const MIN_GIT_TIME: Duration = Duration::from_secs(8);

/// The initial value applies in a subcommand that reads no configuration.
static STALL_SECONDS: AtomicU64 = AtomicU64::new(5 * 60);

/// How long a git may make no progress before it is ended.
pub fn stall_time() -> Duration {
    Duration::from_secs(STALL_SECONDS.load(Ordering::Relaxed))
}

/// Sets [`stall_time`] for this whole process.
pub fn set_stall_time(check_timeout: Duration) {
    STALL_SECONDS.store(check_timeout.max(MIN_GIT_TIME).as_secs(), Ordering::Relaxed);
}

/// How long a command may run.
#[derive(Clone, Copy)]
pub struct Limit {
    pub time: Duration,
    pub since: Since,
    /// How long the command may continue once this process has been asked to stop. With `None`,
    /// the runner pays no attention to signals: a request to stop does not shorten `time`, and
    /// a fatal signal ends this process at once.
    pub grace: Option<Duration>,
}

/// What the time of a [`Limit`] is counted from.
#[derive(Clone, Copy, PartialEq)]
pub enum Since {
    Start,
    /// The last time that git did any work, or that a program under git wrote data, as a download
    /// does.
    LastProgress,
}

/// A command exceeded its limit, and was ended along with every process that it had started.
pub struct Overdue {
    /// The time from the command's start, or from its last progress, until it was ended.
    pub after: Duration,
    /// The names of the programs that were running under the command.
    pub waited_for: BTreeSet<String>,
}

impl Limit {
    /// Runs `command`, writes `input` to its stdin if that is piped, and collects the outputs that
    /// are piped. The outer error means that the command could not be run at all.
    ///
    /// Processes that the command leaves behind when it exits by itself keep running, such as a
    /// shared `ssh` connection. They are ended only if the command fails while this process is
    /// stopping.
    pub fn run(self, command: &mut Command, input: &[u8]) -> io::Result<Result<Output, Overdue>> {
        let token = StepToken::unique();
        let deferral = self.grace.map(|_| SignalDeferral::begin()).transpose()?;
        let is_stopping = || deferral.as_ref().is_some_and(SignalDeferral::is_stopping);
        let _own_child = tree::REAPING.read();
        let mut child = command.env(WAIT_VARIABLE, &token.0).spawn()?;
        let mut pipes = Pipes::of(&mut child, input)?;
        let mut clock = Stopwatch::start();
        let mut progress = ProgressMeter::default();
        let mut asked_to_stop_at = None;
        let processes = || tree::marked_tree(WAIT_VARIABLE, &token, None);
        loop {
            pipes.exchange()?;
            // End of file on the pipes is no sign of an exit, because a background child may hold
            // them open.
            if let Some(status) = child.try_wait()? {
                if is_stopping() && !status.success() {
                    tree::end(WAIT_VARIABLE, &token, None);
                }
                let [stdout, stderr] = pipes.finish()?;
                return Ok(Ok(Output {
                    status,
                    stdout,
                    stderr,
                }));
            }
            let now = clock.elapsed();
            if self.since == Since::LastProgress && now >= progress.sampled_at + SAMPLE_EVERY {
                progress.sample(now, processes(), pipes.stderr_total);
            }
            let is_out_of_grace = is_stopping()
                && self
                    .grace
                    .is_some_and(|grace| now >= *asked_to_stop_at.get_or_insert(now) + grace);
            if is_out_of_grace || now - progress.made_at >= self.time {
                let others = processes()
                    .into_iter()
                    .filter(|process| process.pid != Pid::from_child(&child));
                let waited_for = others.map(|process| process.name).collect();
                tree::end(WAIT_VARIABLE, &token, None);
                child.kill().and_then(|()| child.wait())?;
                return Ok(Err(Overdue {
                    after: now - progress.made_at,
                    waited_for,
                }));
            }
        }
    }
}

/// Tracks when a command last made progress. Times are counted from the command's start.
#[derive(Default)]
struct ProgressMeter {
    sampled_at: Duration,
    made_at: Duration,
    /// As of `made_at`, a sum that changes whenever a git among the processes computes, reads or
    /// writes.
    git_work: u64,
    /// As of `made_at`, the bytes that all of the processes have written.
    written: u64,
}

impl ProgressMeter {
    /// Measures the command's `processes`, which have so far printed `stderr_bytes` on stderr.
    fn sample(&mut self, now: Duration, processes: Vec<Process>, stderr_bytes: u64) {
        let mut git_work = 0;
        let mut written = 0;
        for process in processes {
            let transferred = process.transferred();
            let (bytes_read, bytes_written) = transferred.unwrap_or_default();
            written += bytes_written;
            // Where the system counts no bytes, processor time is the only sign of a download.
            if process.name == "git" || transferred.is_none() {
                git_work += process.cpu + bytes_read + bytes_written;
            }
        }
        // Messages on stderr do not count as progress.
        written = written.saturating_sub(stderr_bytes);
        if git_work != self.git_work || written >= self.written + PROGRESS_BYTES {
            self.made_at = now;
            self.git_work = git_work;
            self.written = written;
        }
        self.sampled_at = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overdue_command_is_ended_from_any_thread() {
        let limit = Limit {
            time: Duration::from_secs(1),
            since: Since::Start,
            grace: None,
        };
        let run = move || {
            limit
                .run(Command::new("sh").args(["-c", "sleep 60; true"]), &[])
                .unwrap()
        };
        let overdue = std::thread::spawn(run).join().unwrap().unwrap_err();
        assert!(overdue.after >= limit.time);
        assert_eq!(Vec::from_iter(overdue.waited_for), ["sleep"]);
    }
}
