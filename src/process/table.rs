//! Reads the system's table of processes: from `/proc` on Linux, and from `ps` elsewhere.

use std::path::PathBuf;

use rustix::process::Pid;

pub(super) use self::system::{adopt_orphans, exit_descriptor, processes};

/// A live process. Zombies are not listed.
pub(super) struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    /// The program's file name.
    pub name: String,
    /// Whether its environment contains the `NAME=value` entry that was passed to [`processes`].
    pub is_marked: bool,
    /// The processor time that it has used, in the system's own unit.
    pub cpu: u64,
}

/// Git commands that may live long, and never lock a ref.
const GIT_READERS: [&str; 9] = [
    "sdd",
    "log",
    "show",
    "diff",
    "blame",
    "grep",
    "cat-file",
    "fsmonitor--daemon",
    "credential-cache--daemon",
];

/// Whether a git that could hold the lock of a ref is running in one of `dirs`, or names one in its
/// arguments or environment. A git whose working directory cannot be read is assumed to be in
/// `dirs`.
pub fn is_git_running_in(dirs: &[PathBuf]) -> bool {
    let may_write = |git: &Process| {
        let arguments = system::arguments(git.pid);
        let subcommand = arguments
            .iter()
            .skip(1)
            .find(|word| !word.starts_with('-') && !word.contains(['=', '/']));
        !subcommand.is_some_and(|word| GIT_READERS.contains(&word.as_str()))
    };
    processes("")
        .into_iter()
        .filter(|process| process.name == "git" && may_write(process))
        .any(|git| dirs.iter().any(|dir| system::may_work_in(git.pid, dir)))
}

impl Process {
    /// The bytes read and the bytes written by the process and its reaped children, if the system
    /// counts them.
    pub fn transferred(&self) -> Option<(u64, u64)> {
        let counters =
            std::fs::read_to_string(format!("/proc/{}/io", self.pid.as_raw_nonzero())).ok()?;
        let counter = |name| {
            counters
                .lines()
                .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
        };
        counter("rchar:").zip(counter("wchar:"))
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};
    use std::process::Child;

    use bstr::ByteSlice;
    use rustix::process::{PidfdFlags, getpid, pidfd_open};

    use super::{Pid, Process};

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(rustix::process::set_child_subreaper(Some(getpid()))?)
    }

    pub fn exit_descriptor(child: &Child) -> Option<OwnedFd> {
        pidfd_open(Pid::from_child(child), PidfdFlags::empty()).ok()
    }

    pub fn processes(mark: &str) -> Vec<Process> {
        let describe = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let stat = fs::read(entry.path().join("stat")).ok()?;
            // The program's name is in parentheses and may contain any character, so the split is
            // at the last one.
            let (start, rest) = stat.rsplit_once_str(")")?;
            let fields: Vec<_> = rest.to_str().ok()?.split_whitespace().collect();
            let ticks = |field: usize| fields.get(field)?.parse::<u64>().ok();
            let process = Process {
                pid,
                parent: Pid::from_raw(fields.get(1)?.parse().ok()?),
                name: start.split_once_str("(")?.1.to_str_lossy().into_owned(),
                is_marked: read(pid, "environ")
                    .split_str("\0")
                    .any(|entry| entry == mark.as_bytes()),
                cpu: ticks(11)? + ticks(12)?,
            };
            (fields[0] != "Z").then_some(process)
        };
        fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(describe)
            .collect()
    }

    pub fn arguments(pid: Pid) -> Vec<String> {
        read(pid, "cmdline")
            .split_str("\0")
            .map(|word| word.to_str_lossy().into_owned())
            .collect()
    }

    pub fn may_work_in(pid: Pid, dir: &Path) -> bool {
        let names_it = |file| read(pid, file).contains_str(dir.as_os_str().as_encoded_bytes());
        fs::read_link(path(pid, "cwd")).map_or(true, |cwd| cwd.starts_with(dir))
            || names_it("cmdline")
            || names_it("environ")
    }

    fn read(pid: Pid, file: &str) -> Vec<u8> {
        fs::read(path(pid, file)).unwrap_or_default()
    }

    fn path(pid: Pid, file: &str) -> PathBuf {
        format!("/proc/{}/{file}", pid.as_raw_nonzero()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::process::{Child, Command, Stdio};

    use super::{Pid, Process};

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub fn exit_descriptor(_: &Child) -> Option<OwnedFd> {
        None
    }

    pub fn processes(mark: &str) -> Vec<Process> {
        let mut ps = Command::new("/bin/ps");
        ps.args(["-axEww", "-o", "pid=,ppid=,stat=,time=,command="])
            .stdout(Stdio::piped());
        let Ok(ps) = ps.spawn() else {
            return Vec::new();
        };
        let itself = Pid::from_child(&ps);
        let listing = ps
            .wait_with_output()
            .map(|output| output.stdout)
            .unwrap_or_default();
        let describe = |line: &str| {
            let mut fields = line.split_whitespace();
            let pid = Pid::from_raw(fields.next()?.parse().ok()?)?;
            let parent = Pid::from_raw(fields.next()?.parse().ok()?);
            let is_alive = !fields.next()?.starts_with('Z') && pid != itself;
            let cpu = fields
                .next()?
                .replace([':', '.', '-'], "")
                .parse()
                .unwrap_or(0);
            let name = fields.next()?.rsplit('/').next()?.to_owned();
            is_alive.then(|| Process {
                pid,
                parent,
                name,
                is_marked: fields.any(|word| word == mark),
                cpu,
            })
        };
        String::from_utf8_lossy(&listing)
            .lines()
            .filter_map(describe)
            .collect()
    }

    pub fn arguments(pid: Pid) -> Vec<String> {
        let ps = Command::new("/bin/ps")
            .args(["-o", "command=", "-p", &pid.as_raw_nonzero().to_string()])
            .output();
        let line = ps.map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&line)
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    }

    pub fn may_work_in(_: Pid, _: &Path) -> bool {
        true
    }
}
