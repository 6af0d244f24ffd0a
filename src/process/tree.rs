//! Finds, ends and reaps the processes under a step or a bounded command. Agents start their tools
//! in new sessions, so a process group is not enough. Processes are found by parentage, and by a
//! token in their environment.

use std::collections::HashSet;
use std::sync::RwLock;
use std::time::Duration;

use rustix::process::{
    Pid, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpid, kill_process, wait, waitid,
};

use super::table::{self, Process};
use super::terminate::Termination;
use super::{STEP_VARIABLE, StepToken};

/// The agent CLIs clean up within a second of SIGTERM.
const TERMINATION: Termination = Termination {
    send: kill_process,
    grace: Duration::from_secs(2),
    give_up_after: Duration::from_secs(7),
};

/// Ends the processes that carry a step's `token`, and their descendants. This cleans up after a
/// killed worker.
pub fn end_step_processes(token: &StepToken) {
    end(STEP_VARIABLE, token, None);
}

/// Ends the processes that [`marked_tree`] finds, and any that they start in the meantime.
pub(super) fn end(variable: &str, token: &StepToken, root: Option<Pid>) {
    let find = || {
        marked_tree(variable, token, root)
            .iter()
            .map(|process| process.pid)
            .collect()
    };
    TERMINATION.run(find(), find);
}

/// The processes that have `token` in `variable` or are children of `root`, with their descendants.
/// This process is never among them.
pub(super) fn marked_tree(variable: &str, token: &StepToken, root: Option<Pid>) -> Vec<Process> {
    let mut others = table::processes(&format!("{variable}={}", token.0));
    others.retain(|process| process.pid != getpid());
    let mut members = HashSet::new();
    loop {
        let known = members.len();
        for process in &others {
            if process.is_marked
                || process
                    .parent
                    .is_some_and(|parent| Some(parent) == root || members.contains(&parent))
            {
                members.insert(process.pid);
            }
        }
        if members.len() == known {
            others.retain(|process| members.contains(&process.pid));
            return others;
        }
    }
}

/// Reaps the dead children that `wait` reports, and returns whether a live one remains. `wait` must
/// not block.
pub(super) fn reap<T>(wait: impl Fn() -> rustix::io::Result<Option<T>>) -> bool {
    loop {
        match wait() {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// A thread that waits for a child of its own holds this for reading. Otherwise [`reap_until`]
/// could reap that child and take its exit status.
pub(super) static REAPING: RwLock<()> = RwLock::new(());

/// Waits for `child` to exit, and reaps adopted orphans in the meantime. If they stayed as zombies,
/// a script that waits for a daemon to disappear would wait for ever.
pub(super) fn reap_until(child: Pid) -> Option<WaitStatus> {
    loop {
        rustix::io::retry_on_intr(|| {
            waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        })
        .ok()?;
        let _alone = REAPING.write();
        if let Some((_, status)) = wait(WaitOptions::NOHANG)
            .ok()?
            .filter(|(pid, _)| *pid == child)
        {
            return Some(status);
        }
    }
}
