//! Runs a step's programs in a worker. The supervisor streams their output, enforces their
//! time-outs, and leaves none of their processes alive.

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

use super::output::{OutputListener, OutputReader, Stream};
use super::signals::{STOP, stop_on};
use super::stopwatch::{Stopwatch, TICK};
use super::{STEP_VARIABLE, StepToken, table, tree};
use crate::error::{Doing, Result};

/// How a supervised program ended.
#[derive(Debug, PartialEq, Eq)]
pub enum ProcessEnd {
    Exited(i32),
    /// A signal that the supervisor did not send killed the program.
    Killed,
    TimedOut,
    /// The supervisor ended the program, which had printed its result but did not exit.
    EndedAfterResult,
    /// The supervisor ended the program, which the listener took to have hung.
    FellSilent,
    /// The step was asked to stop.
    Stopped,
    /// The program could not be started, for this reason.
    NotStarted(String),
}

/// What a program gets on stdin, and how its two outputs reach the listener.
pub enum ProgramIo {
    /// The program reads this text, and its stdout and stderr stay separate.
    WithInput(String),
    /// The program reads nothing, and both outputs arrive as stdout, in the order in which they
    /// were printed.
    MergedOutput,
}

/// Makes this process the parent of everything that it starts, orphans included. A supervisor reaps
/// every child of the process, so only a worker, which does nothing else, may have one.
#[derive(Clone)]
pub struct Supervisor {
    token: StepToken,
}

impl Supervisor {
    /// Makes this process a supervisor. It leaves the terminal's session, so that Ctrl-C reaches
    /// only the controller, and treats SIGTERM, SIGINT and SIGHUP as a request to stop.
    pub fn install(token: StepToken) -> Result<Self> {
        stop_on(&[SIGTERM, SIGINT, SIGHUP])?;
        // This fails only for the leader of a process group, which is outside the controller's
        // group already.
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

    /// Ends and reaps the processes that have outlived their parents. If there are none, this costs
    /// one system call.
    pub fn end_orphans(&self) {
        let reap = || tree::reap(|| wait(WaitOptions::NOHANG));
        // Only on Linux does this process adopt orphans, so only there does having no child mean
        // having no descendant.
        if reap() || !cfg!(target_os = "linux") {
            self.end_descendants();
            reap();
        }
    }

    /// Runs `command`. When this returns, nothing that it started is alive.
    pub fn run(
        &self,
        command: Command,
        wiring: ProgramIo,
        timeout: Duration,
        listener: &mut dyn OutputListener,
    ) -> Result<ProcessEnd> {
        if self.is_stopping() {
            return Ok(ProcessEnd::Stopped);
        }
        let mut running = match RunningProgram::start(command, wiring) {
            Ok(running) => running,
            Err(error) => return Ok(ProcessEnd::NotStarted(error.to_string())),
        };
        let cut_short = self.stream_output(&mut running, timeout, listener);
        if !matches!(cut_short, Ok(None)) {
            self.end_descendants();
        }
        // This waits only for a process that the kernel cannot kill. The second is split into four
        // waits, so that a suspension of this process uses up only one of them.
        let status =
            (0..4).find_map(|_| running.status.recv_timeout(Duration::from_millis(250)).ok());
        self.end_orphans();
        for output in &mut running.outputs {
            output.finish(listener);
        }
        let exited = || match status.and_then(WaitStatus::exit_status) {
            // A system shutdown signals every process at once, so a death by signal is not this
            // program's fault.
            None | Some(129..) if self.is_stopping() => ProcessEnd::Stopped,
            None => ProcessEnd::Killed,
            Some(code) => ProcessEnd::Exited(code),
        };
        Ok(cut_short
            .doing(|| "read a program's output")?
            .unwrap_or_else(exited))
    }

    /// Passes output to `listener` until the program exits, which gives `None`, or until there is a
    /// reason to end the program, which is returned.
    fn stream_output(
        &self,
        running: &mut RunningProgram,
        timeout: Duration,
        listener: &mut dyn OutputListener,
    ) -> io::Result<Option<ProcessEnd>> {
        let mut running_for = Stopwatch::start();
        let mut silent_for = Stopwatch::start();
        loop {
            let (has_exited, readable) = running.poll_pipes()?;
            if has_exited {
                return Ok(None);
            }
            let open = running
                .outputs
                .iter_mut()
                .filter(|output| output.pipe.is_some());
            for (output, is_readable) in open.zip(&readable) {
                if *is_readable {
                    output.read(listener)?;
                    silent_for = Stopwatch::start();
                } else if !readable.contains(&true) {
                    output.flush_lines(listener);
                }
            }
            let is_late = running_for.elapsed() >= timeout;
            let silence = silent_for.elapsed();
            match listener.idle_timeout() {
                Some(idle_timeout) if is_late || self.is_stopping() || silence >= idle_timeout => {
                    return Ok(Some(ProcessEnd::EndedAfterResult));
                }
                None if self.is_stopping() => return Ok(Some(ProcessEnd::Stopped)),
                None if is_late => return Ok(Some(ProcessEnd::TimedOut)),
                None if listener.has_fallen_silent() => return Ok(Some(ProcessEnd::FellSilent)),
                _ => {}
            }
        }
    }
}

struct RunningProgram {
    outputs: Vec<OutputReader>,
    /// Reaches end of file when the program exits. The outputs cannot show that, because a child
    /// may hold them open.
    exit: PipeReader,
    status: mpsc::Receiver<WaitStatus>,
}

impl RunningProgram {
    fn start(mut command: Command, wiring: ProgramIo) -> io::Result<Self> {
        let (stdout, stdout_end) = io::pipe()?;
        let mut outputs = vec![OutputReader::new(Stream::Stdout, stdout)?];
        let input = match wiring {
            ProgramIo::WithInput(input) => {
                let (stderr, stderr_end) = io::pipe()?;
                outputs.push(OutputReader::new(Stream::Stderr, stderr)?);
                command.stdin(Stdio::piped()).stderr(stderr_end);
                input
            }
            ProgramIo::MergedOutput => {
                command.stdin(Stdio::null()).stderr(stdout_end.try_clone()?);
                String::new()
            }
        };
        let (exit, exit_end) = io::pipe()?;
        // The program gets its own process group, so that a script's `kill 0` does not reach the
        // supervisor.
        let mut child = command.stdout(stdout_end).process_group(0).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // If the input is never read, this thread ends when the last process that holds the
            // pipe does.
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
        Ok(Self {
            outputs,
            exit,
            status,
        })
    }

    /// Waits up to one tick. Returns whether the program has exited, and which of the open outputs
    /// can be read.
    fn poll_pipes(&self) -> io::Result<(bool, Vec<bool>)> {
        let pipes =
            std::iter::once(&self.exit).chain(self.outputs.iter().flat_map(|output| &output.pipe));
        let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
        let mut ready = polled.iter().map(|pipe| !pipe.revents().is_empty());
        Ok((ready.next() == Some(true), ready.collect()))
    }
}
