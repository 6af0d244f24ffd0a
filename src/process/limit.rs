//! Waiting for a program of the user's, or for a git that may start one, with a bound on the wait.
//!
//! The program stays in our process group, where it can ask for a passphrase at the terminal. The calling
//! thread does all the work, so a quick program costs no more than it would without the bound.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Output};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

use super::signals::Deferral;
use super::tree::{self, Activity};
use super::{REAPING, StepToken, Stopwatch, TICK, table};

/// Marks the program and all that it starts.
const VARIABLE: &str = "SDD_WAIT";

/// How often the progress of a slow program is measured. Each time reads the whole process table.
const SAMPLE_EVERY: Duration = Duration::from_secs(2);

/// What git's helpers have to write for that to be progress. A loop that only logs "still waiting" writes less.
const PROGRESS_BYTES: u64 = 16 << 10;

/// How much of the end of stderr is kept.
const STDERR_BYTES: usize = 1 << 20;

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
    /// How long it may go on once this process has been asked to stop.
    pub grace: Duration,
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
    pub fn run(self, since: Since, command: &mut Command, input: &[u8]) -> io::Result<Result<Output, Overdue>> {
        let token = StepToken::unique();
        let signals = Deferral::begin()?;
        let _own_child = REAPING.read();
        let mut child = command.env(VARIABLE, &token.0).spawn()?;
        let mut pipes = Pipes::of(&mut child, input)?;
        let mut clock = Stopwatch::start();
        let mut progress = Progress::default();
        let mut asked_to_stop_at = None;
        loop {
            pipes.exchange()?;
            // The pipes cannot say that the program has ended: a child in the background may hold them open.
            if let Some(status) = child.try_wait()? {
                if signals.is_stopping() && !status.success() {
                    tree::end_marked(VARIABLE, &token);
                }
                let [stdout, stderr] = pipes.finish()?;
                return Ok(Ok(Output { status, stdout, stderr }));
            }
            let now = clock.elapsed();
            if since == Since::LastProgress && now >= progress.sampled_at + SAMPLE_EVERY {
                progress.sample(now, tree::activity(VARIABLE, &token), pipes.stderr_total);
            }
            let is_out_of_grace = signals.is_stopping() && now >= *asked_to_stop_at.get_or_insert(now) + self.grace;
            if is_out_of_grace || now - progress.made_at >= self.time {
                let waited_for = tree::names_under(VARIABLE, &token, &child);
                tree::end_marked(VARIABLE, &token);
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

/// Our ends of a program's pipes, none of which blocks. A pipe that has been closed is `None`.
struct Pipes<'a> {
    stdin: Option<io::PipeWriter>,
    unwritten: &'a [u8],
    /// Stdout and stderr, each with what it has given.
    outputs: [(Option<io::PipeReader>, Vec<u8>); 2],
    stderr_total: u64,
    /// Readable once the program has ended, where the system has such a descriptor.
    exit: Option<OwnedFd>,
}

impl<'a> Pipes<'a> {
    fn of(child: &mut Child, input: &'a [u8]) -> io::Result<Self> {
        fn unblocked<T: From<OwnedFd>>(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<T>> {
            let Some(pipe) = pipe.map(Into::into) else { return Ok(None) };
            rustix::io::ioctl_fionbio(&pipe, true)?;
            Ok(Some(pipe.into()))
        }
        Ok(Self {
            stdin: unblocked(child.stdin.take())?,
            unwritten: input,
            outputs: [(unblocked(child.stdout.take())?, Vec::new()), (unblocked(child.stderr.take())?, Vec::new())],
            stderr_total: 0,
            exit: table::exit_notice(child),
        })
    }

    /// Waits a moment for any pipe to be ready, then writes and reads what it can.
    fn exchange(&mut self) -> io::Result<()> {
        let readers = self.outputs.iter().flat_map(|(pipe, _)| pipe).map(|pipe| (pipe.as_fd(), PollFlags::IN));
        let writer = self.stdin.iter().map(|pipe| (pipe.as_fd(), PollFlags::OUT));
        let exit = self.exit.iter().map(|exit| (exit.as_fd(), PollFlags::IN));
        let awaited = readers.chain(writer).chain(exit);
        let mut polled: Vec<_> = awaited.map(|(fd, flags)| PollFd::from_borrowed_fd(fd, flags)).collect();
        if polled.is_empty() {
            // A program that has closed its pipes is about to end.
            std::thread::sleep(Duration::from_micros(200));
            return Ok(());
        }
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
        if let Some(stdin) = &mut self.stdin {
            match stdin.write(self.unwritten) {
                Ok(length) => self.unwritten = &self.unwritten[length..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // A program that stops reading has failed, and says why itself.
                Err(_) => self.unwritten = &[],
            }
            self.stdin.take_if(|_| self.unwritten.is_empty());
        }
        self.read()
    }

    fn read(&mut self) -> io::Result<()> {
        /// The most that a pipe can hold. A flood must not keep us from looking at the time.
        const AT_ONCE: u64 = 1 << 20;
        let stderr_before = self.outputs[1].1.len();
        for (open, bytes) in &mut self.outputs {
            match open.as_ref().map(|pipe| pipe.take(AT_ONCE).read_to_end(bytes)) {
                Some(Ok(length)) if (length as u64) < AT_ONCE => *open = None,
                Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        let stderr = &mut self.outputs[1].1;
        self.stderr_total += (stderr.len() - stderr_before) as u64;
        stderr.drain(..stderr.len().saturating_sub(STDERR_BYTES));
        Ok(())
    }

    /// Stdout and stderr, once the program has ended.
    fn finish(mut self) -> io::Result<[Vec<u8>; 2]> {
        self.read()?;
        Ok(self.outputs.map(|(_, bytes)| bytes))
    }
}
