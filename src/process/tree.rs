//! Finding and ending the processes of a step. Agents start their tools in new sessions, so a
//! process group is not enough: they are found by descent, and by the token in their environment.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process};

use super::{STEP_VARIABLE, Stopwatch, Token};

/// Between SIGTERM and SIGKILL. The agent CLIs clean up within a second.
const GRACE: Duration = Duration::from_secs(2);

/// After this, what is left is stuck in the kernel.
const GIVE_UP: Duration = Duration::from_secs(7);

/// A live process. Zombies are not listed.
struct Process {
    pid: Pid,
    parent: Option<Pid>,
    is_marked: bool,
}

/// Ends the processes that carry `token`, and all under them: those of a step whose worker was killed.
pub fn sweep(token: &Token) {
    end_marked(STEP_VARIABLE, token);
}

pub(super) fn end_marked(variable: &str, token: &Token) {
    end(|| family(variable, token, None));
}

pub(super) fn end_descendants(token: &Token) {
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

fn end(find: impl Fn() -> HashSet<Pid>) {
    let mut waited = Stopwatch::start();
    let mut asked = HashSet::new();
    let mut pause = Duration::from_millis(1);
    loop {
        let alive = find();
        if alive.is_empty() || waited.elapsed() > GIVE_UP {
            return;
        }
        for pid in alive {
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
fn family(variable: &str, token: &Token, root: Option<Pid>) -> HashSet<Pid> {
    let mut others = system::processes(&format!("{variable}={}", token.0));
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
            return family;
        }
    }
}

pub(super) use system::adopt_orphans;

#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use bstr::ByteSlice;

    use super::{Pid, Process, getpid};

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(rustix::process::set_child_subreaper(Some(getpid()))?)
    }

    pub(super) fn processes(mark: &str) -> Vec<Process> {
        let describe = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let stat = fs::read(entry.path().join("stat")).ok()?;
            // The name before the last parenthesis may hold anything.
            let mut fields = stat.rsplit_once_str(")")?.1.to_str().ok()?.split_whitespace();
            let (state, parent) = (fields.next()?, Pid::from_raw(fields.next()?.parse().ok()?));
            let is_marked = fs::read(entry.path().join("environ")).is_ok_and(|environ| environ.contains_str(mark));
            (state != "Z").then_some(Process { pid, parent, is_marked })
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::{Command, Stdio};

    use super::{Pid, Process};

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub(super) fn processes(mark: &str) -> Vec<Process> {
        let mut ps = Command::new("/bin/ps");
        ps.args(["-axEww", "-o", "pid=,ppid=,stat=,command="]).stdout(Stdio::piped());
        let Ok(ps) = ps.spawn() else { return Vec::new() };
        let itself = Pid::from_child(&ps);
        let listing = ps.wait_with_output().map(|output| output.stdout).unwrap_or_default();
        let describe = |line: &str| {
            let mut fields = line.split_whitespace();
            let pid = Pid::from_raw(fields.next()?.parse().ok()?)?;
            let parent = Pid::from_raw(fields.next()?.parse().ok()?);
            let is_alive = !fields.next()?.starts_with('Z') && pid != itself;
            is_alive.then(|| Process { pid, parent, is_marked: line.contains(mark) })
        };
        String::from_utf8_lossy(&listing).lines().filter_map(describe).collect()
    }
}
