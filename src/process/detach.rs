//! Lets a process leave its terminal without starting again.
//!
//! A shell waits for the process that it started. So that one only starts a copy of itself, which does
//! the work in the same process group, and waits until the copy ends or says that it has detached.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use rustix::process::{Pid, Signal, getppid, kill_process, setsid};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

/// The copy's first argument.
const MARK: &str = "detachable";

/// The right to detach, which only the copy has.
#[derive(Clone, Copy)]
pub struct Detachable {
    waiting_parent: Option<Pid>,
}

impl Detachable {
    /// Takes the mark out of the arguments if this process is the copy.
    pub fn from_arguments(args: &mut Vec<OsString>) -> Option<Self> {
        args.get(1).filter(|arg| *arg == MARK)?;
        args.remove(1);
        die_with_parent(true);
        Some(Self {
            waiting_parent: getppid(),
        })
    }

    /// Leaves the terminal and its session, and lets the parent exit. All that this process prints
    /// goes to `output` from now on.
    pub fn detach(self, output: &File) -> io::Result<()> {
        die_with_parent(false);
        setsid()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(output)?;
        rustix::stdio::dup2_stderr(output)?;
        match self
            .waiting_parent
            .filter(|parent| getppid() == Some(*parent))
        {
            Some(parent) => Ok(kill_process(parent, Signal::USR1)?),
            None => Ok(()),
        }
    }
}

/// Until it has detached, the copy is ended by whatever kills the process that the user knows of.
fn die_with_parent(is_bound: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(is_bound.then_some(Signal::KILL));
    #[cfg(not(target_os = "linux"))]
    let _ = is_bound;
}

/// Runs the copy with `args`, and ends as it does. Gives 0 as soon as the copy has detached.
pub fn run_detachable(args: &[OsString]) -> io::Result<u8> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1])?;
    let modes = tcgetattr(io::stdin());
    let mut copy = Command::new(std::env::current_exe()?)
        .arg0("git-sdd")
        .arg(MARK)
        .args(args)
        .spawn()?;
    let status = loop {
        if let Some(status) = copy.try_wait()? {
            break status;
        }
        let mut received: Vec<_> = signals.wait().collect();
        if received.contains(&SIGUSR1) {
            return Ok(0);
        }
        received.retain(|signal| *signal != SIGCHLD);
        for signal in received.into_iter().filter_map(Signal::from_named_raw) {
            let _ = kill_process(Pid::from_child(&copy), signal);
        }
    };
    // A short run may have detached and ended before its signal was looked at.
    if signals.pending().any(|signal| signal == SIGUSR1) {
        return Ok(0);
    }
    if let Some(signal) = status.signal() {
        // The copy may have been reading single keys.
        if let Ok(modes) = modes {
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &modes);
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        return Ok(128 + signal as u8);
    }
    Ok(status.code().map_or(1, |code| code as u8))
}
