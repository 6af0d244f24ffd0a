//! Runs programs that are not ours, in bounded time and memory, and leaves none of their processes behind.

mod group;
mod limit;
mod output;
mod signals;
mod stopwatch;
mod table;
mod tell;
mod tree;

use std::io::{self, PipeReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{RwLock, mpsc};
use std::thread;
use std::time::{Duration, SystemTime};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, WaitStatus, waitid};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub use self::group::Group;
pub use self::limit::{LEAST_TIME, Limit, Overdue, Since, set_stall_time, stall_time};
use self::output::Output;
use self::signals::STOP;
pub use self::signals::{die_on_signals, stop_on};
pub use self::stopwatch::{Stopwatch, wait_until};
pub use self::table::is_git_running_in;
pub use self::tell::{hear, tell};
pub use self::tree::sweep;
use crate::error::{Doing, Result};
use crate::id::Digest;

/// Set for every process of a step, to its [`StepToken`].
pub const STEP_VARIABLE: &str = "SDD_STEP";

/// How often a silent program's time-out, and a request to stop, are looked at.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Marks the processes of one step, so that they can be found when their supervisor is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepToken(pub String);

impl StepToken {
    pub fn unique() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let seed = (std::process::id(), SystemTime::now(), MADE.fetch_add(1, Ordering::Relaxed));
        Self(Digest::of([format!("{seed:?}")]).to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Receives what a program prints.
pub trait Listener {
    /// One or more whole lines.
    fn hear(&mut self, stream: Stream, lines: &str);

    /// Once the program has said all that is wanted of it: how long it may be silent before it is ended.
    fn patience(&self) -> Option<Duration> {
        None
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum ProcessEnd {
    Exited(i32),
    /// By a signal that we did not send.
    Killed,
    TimedOut,
    /// We ended it after it had said all that was wanted.
    Dismissed,
    /// We ended it because the step was asked to stop.
    Stopped,
    NotStarted(String),
}

/// What a program reads, and how its two outputs are heard.
pub enum Wiring {
    /// It reads this text, and its outputs stay apart.
    Dialogue(String),
    /// It reads nothing, and both outputs are heard as stdout, in the order printed.
    Log,
}

/// This process as the parent of all that it starts, orphans included. It reaps every child, so
/// only a process that does nothing else may be one.
#[derive(Clone)]
pub struct Supervisor {
    token: StepToken,
}

impl Supervisor {
    /// Leaves the terminal's session, so that Ctrl-C reaches the controller alone, and takes a signal as a request to stop.
    pub fn assume(token: StepToken) -> Result<Self> {
        stop_on(&[SIGTERM, SIGINT, SIGHUP])?;
        // This fails only for the leader of a process group, which is apart from the controller already.
        let _ = rustix::process::setsid();
        table::adopt_orphans().doing(|| "become the parent of orphaned processes")?;
        Ok(Self { token })
    }

    pub fn token(&self) -> &StepToken {
        &self.token
    }

    pub fn stop(&self) {
        STOP.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        STOP.load(Ordering::Relaxed)
    }

    /// Ends every process under this one.
    pub fn end_descendants(&self) {
        tree::end_descendants(&self.token);
    }

    /// Ends and reaps what has outlived its parent. With nothing left, that is one system call.
    pub fn end_stragglers(&self) {
        if tree::may_have_descendants() {
            self.end_descendants();
            tree::reap();
        }
    }

    /// Runs `command`. When this returns, nothing that it started is alive.
    pub fn run(
        &self,
        command: Command,
        wiring: Wiring,
        timeout: Duration,
        listener: &mut dyn Listener,
    ) -> Result<ProcessEnd> {
        if self.is_stopping() {
            return Ok(ProcessEnd::Stopped);
        }
        let mut running = match Running::start(command, wiring) {
            Ok(running) => running,
            Err(error) => return Ok(ProcessEnd::NotStarted(error.to_string())),
        };
        let cut_short = self.watch(&mut running, timeout, listener);
        if !matches!(cut_short, Ok(None)) {
            self.end_descendants();
        }
        // Only a process that the kernel cannot kill makes this wait. A suspension uses up only one of the tries.
        let status = (0..4).find_map(|_| running.status.recv_timeout(Duration::from_millis(250)).ok());
        self.end_stragglers();
        for output in &mut running.outputs {
            output.finish(listener);
        }
        let exited = || match status.and_then(WaitStatus::exit_status) {
            // A shutdown signals every process at once, and is no fault of this one.
            None | Some(129..) if self.is_stopping() => ProcessEnd::Stopped,
            None => ProcessEnd::Killed,
            Some(code) => ProcessEnd::Exited(code),
        };
        Ok(cut_short.doing(|| "read a program's output")?.unwrap_or_else(exited))
    }

    /// Passes on output until the program exits, or gives the reason to end it.
    fn watch(
        &self,
        running: &mut Running,
        timeout: Duration,
        listener: &mut dyn Listener,
    ) -> io::Result<Option<ProcessEnd>> {
        let mut running_for = Stopwatch::start();
        let mut silent_for = Stopwatch::start();
        loop {
            let (has_exited, readable) = running.wait_for_news()?;
            if has_exited {
                return Ok(None);
            }
            for (output, is_readable) in running.outputs.iter_mut().filter(|output| output.is_open()).zip(&readable) {
                if *is_readable {
                    output.read(listener)?;
                    silent_for = Stopwatch::start();
                } else if !readable.contains(&true) {
                    output.catch_up(listener);
                }
            }
            let is_late = running_for.elapsed() >= timeout;
            let silence = silent_for.elapsed();
            match listener.patience() {
                Some(patience) if is_late || self.is_stopping() || silence >= patience => {
                    return Ok(Some(ProcessEnd::Dismissed));
                }
                None if self.is_stopping() => return Ok(Some(ProcessEnd::Stopped)),
                None if is_late => return Ok(Some(ProcessEnd::TimedOut)),
                _ => {}
            }
        }
    }
}

struct Running {
    outputs: Vec<Output>,
    /// Closed when the program exits. Its outputs cannot say so: a child may hold them open.
    exit: PipeReader,
    status: mpsc::Receiver<WaitStatus>,
}

impl Running {
    fn start(mut command: Command, wiring: Wiring) -> io::Result<Self> {
        let (stdout, stdout_end) = io::pipe()?;
        let mut outputs = vec![Output::new(Stream::Stdout, stdout)?];
        let input = match wiring {
            Wiring::Dialogue(input) => {
                let (stderr, stderr_end) = io::pipe()?;
                outputs.push(Output::new(Stream::Stderr, stderr)?);
                command.stdin(Stdio::piped()).stderr(stderr_end);
                input
            }
            Wiring::Log => {
                command.stdin(Stdio::null()).stderr(stdout_end.try_clone()?);
                String::new()
            }
        };
        let (exit, exit_end) = io::pipe()?;
        // In a group of its own, a script's `kill 0` does not reach its supervisor.
        let mut child = command.stdout(stdout_end).process_group(0).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // If the input is never read, this ends with the last process that could have read it.
            thread::spawn(move || stdin.write_all(input.as_bytes()));
        }
        let pid = Pid::from_child(&child);
        let (sender, status) = mpsc::channel();
        thread::spawn(move || {
            if let Some(status) = reap_until(pid) {
                let _ = sender.send(status);
            }
            drop(exit_end);
        });
        Ok(Self { outputs, exit, status })
    }

    /// Whether the program has exited, and which of the open outputs can be read.
    fn wait_for_news(&self) -> io::Result<(bool, Vec<bool>)> {
        let pipes = std::iter::once(&self.exit).chain(self.outputs.iter().filter_map(Output::pipe));
        let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
        let mut ready = polled.iter().map(|pipe| !pipe.revents().is_empty());
        Ok((ready.next() == Some(true), ready.collect()))
    }
}

/// Held for reading by whoever waits for a child of their own, whose status [`reap_until`] would otherwise take.
static REAPING: RwLock<()> = RwLock::new(());

/// Reaps adopted orphans meanwhile: a script that waits for a daemon to go would wait for ever on its zombie.
fn reap_until(child: Pid) -> Option<WaitStatus> {
    loop {
        rustix::io::retry_on_intr(|| waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)).ok()?;
        let _alone = REAPING.write();
        if let Some((_, status)) = rustix::process::wait(WaitOptions::NOHANG).ok()?.filter(|(pid, _)| *pid == child) {
            return Some(status);
        }
    }
}
