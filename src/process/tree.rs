//! Finding and ending the processes of a step. Agents start their tools in new sessions, so a
//! process group is not enough: they are found by descent, and by the token in their environment.

use std::collections::{BTreeSet, HashSet};
use std::process::Child;
use std::sync::RwLock;
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpid, kill_process, wait, waitid};

use super::table::{self, Process};
use super::terminate::Termination;
use super::{STEP_VARIABLE, StepToken};

/// The agent CLIs clean up within a second of SIGTERM.
const TERMINATION: Termination =
    Termination { send: kill_process, grace: Duration::from_secs(2), give_up_after: Duration::from_secs(7) };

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
    end(STEP_VARIABLE, token, None);
}

/// Ends the processes that [`family`] finds, and any that they start in the meantime.
pub(super) fn end(variable: &str, token: &StepToken, root: Option<Pid>) {
    let find = || family(variable, token, root).iter().map(|process| process.pid).collect();
    TERMINATION.run(find(), find);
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

/// Reaps the dead children that `wait` reports, and returns whether a live one remains. `wait` must not block.
pub(super) fn reap<T>(wait: impl Fn() -> rustix::io::Result<Option<T>>) -> bool {
    loop {
        match wait() {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Held for reading by whoever waits for a child of their own, whose status [`reap_until`] would otherwise take.
pub(super) static REAPING: RwLock<()> = RwLock::new(());

/// Reaps adopted orphans meanwhile: a script that waits for a daemon to go would wait for ever on its zombie.
pub(super) fn reap_until(child: Pid) -> Option<WaitStatus> {
    loop {
        rustix::io::retry_on_intr(|| waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)).ok()?;
        let _alone = REAPING.write();
        if let Some((_, status)) = wait(WaitOptions::NOHANG).ok()?.filter(|(pid, _)| *pid == child) {
            return Some(status);
        }
    }
}
