//! Runs a step's programs in a worker. The supervisor streams their output, enforces their time-outs, and leaves
//! none of their processes alive.

use std::io::{self, PipeReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, WaitOptions, WaitStatus, getpid, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::output::{Listener, Output, Stream};
use super::signals::{STOP, stop_on};
use super::stopwatch::{Stopwatch, TICK};
use super::{STEP_VARIABLE, StepToken, table, tree};
use crate::error::{Doing, Result};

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
        tree::end(STEP_VARIABLE, &self.token, Some(getpid()));
    }

    /// Ends and reaps what has outlived its parent. With nothing left, that is one system call.
    pub fn end_stragglers(&self) {
        let reap = || tree::reap(|| wait(WaitOptions::NOHANG));
        // Only on Linux does this process adopt orphans, so only there does having no child mean having no descendant.
        if reap() || !cfg!(target_os = "linux") {
            self.end_descendants();
            reap();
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
            if let Some(status) = tree::reap_until(pid) {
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
