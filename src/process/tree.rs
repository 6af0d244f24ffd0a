//! Finding and ending the processes of a step. Agents start their tools in new sessions, so a
//! process group is not enough: they are found by descent, and by the token in their environment.

use std::collections::{BTreeSet, HashSet};
use std::process::Child;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process};

use super::table::{self, Process};
use super::{STEP_VARIABLE, StepToken, Stopwatch};

/// Between SIGTERM and SIGKILL. The agent CLIs clean up within a second.
const GRACE: Duration = Duration::from_secs(2);

/// After this, what is left is stuck in the kernel.
const GIVE_UP: Duration = Duration::from_secs(7);

/// Counters of what a git and the processes under it have done so far.
#[derive(Default)]
pub(super) struct Activity {
    /// It changes whenever a git among them computes, reads or writes.
    pub of_git: u64,
    /// The bytes that all of them have written.
    pub written: u64,
}

pub(super) fn activity(variable: &str, token: &StepToken) -> Activity {
    let mut activity = Activity::default();
    for process in family(variable, token, None) {
        let transferred = process.transferred();
        let (read, written) = transferred.unwrap_or_default();
        activity.written += written;
        // Where the system counts no bytes, processor time is the only sign of a download.
        if process.name == "git" || transferred.is_none() {
            activity.of_git += process.cpu + read + written;
        }
    }
    activity
}

/// The names of the marked programs, but for `child` itself.
pub(super) fn names_under(variable: &str, token: &StepToken, child: &Child) -> Vec<String> {
    let others = family(variable, token, None).into_iter().filter(|process| process.pid != Pid::from_child(child));
    others.map(|process| process.name).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Ends the processes that carry `token`, and all under them: those of a step whose worker was killed.
pub fn sweep(token: &StepToken) {
    end_marked(STEP_VARIABLE, token);
}

pub(super) fn end_marked(variable: &str, token: &StepToken) {
    end(|| family(variable, token, None));
}

pub(super) fn end_descendants(token: &StepToken) {
    end(|| family(STEP_VARIABLE, token, Some(getpid())));
}

/// Collects the children that have died, and says whether any is still alive.
pub(super) fn reap() -> bool {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Where orphans come to us, having no child is having no descendant.
pub(super) fn may_have_descendants() -> bool {
    reap() || !cfg!(target_os = "linux")
}

fn end(find: impl Fn() -> Vec<Process>) {
    let mut waited = Stopwatch::start();
    let mut asked = HashSet::new();
    let mut pause = Duration::from_millis(1);
    loop {
        let alive = find();
        if alive.is_empty() || waited.elapsed() > GIVE_UP {
            return;
        }
        for Process { pid, .. } in alive {
            // A failure means that it has gone meanwhile.
            if waited.elapsed() > GRACE {
                let _ = kill_process(pid, Signal::KILL);
            } else if asked.insert(pid) {
                let _ = kill_process(pid, Signal::TERM);
            }
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

/// The processes that are marked with `token` or are children of `root`, with their descendants.
fn family(variable: &str, token: &StepToken, root: Option<Pid>) -> Vec<Process> {
    let mut others = table::processes(&format!("{variable}={}", token.0));
    others.retain(|process| process.pid != getpid());
    let mut family: HashSet<Pid> = HashSet::new();
    loop {
        let known = family.len();
        for process in &others {
            if process.is_marked
                || process.parent.is_some_and(|parent| Some(parent) == root || family.contains(&parent))
            {
                family.insert(process.pid);
            }
        }
        if family.len() == known {
            others.retain(|process| family.contains(&process.pid));
            return others;
        }
    }
}
