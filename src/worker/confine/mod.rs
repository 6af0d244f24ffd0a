//! Keeps a step's programs from writing to the user's checkout.
//!
//! Each program is started through `git-sdd worker confine`, which makes a mount namespace in which
//! the checkout is read-only, and then replaces itself with the program. The worker stays outside
//! the namespace, so it sees the files as they really are. This guards against mistakes, such as an
//! agent following an absolute path. It is not a sandbox.

mod caches;
mod layout;
mod mount;
#[cfg(target_os = "linux")]
mod namespace;
#[cfg(target_os = "linux")]
mod ssh;

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::LazyLock;
use std::{env, io};

use self::mount::Mount;
use super::protocol::own_program;
use crate::error::{Doing, Result};
use crate::git::{Repo, real_path};
use crate::process::variable_of;
use crate::run::job::Environment;

/// The argument after `worker` that selects [`main`].
pub const ARGUMENT: &str = "confine";

/// What programs print when they fail because of the read-only checkout, or because of the user
/// namespace that confinement needs unless it runs as root.
const SYMPTOMS: [&str; 13] = [
    "Read-only file system",
    "read-only file system",
    "EROFS",
    "failed to run reflog",
    "Invalid cross-device link",
    "cross-device link not permitted",
    "is owned by uid 65534",
    "must be owned by uid 0",
    "effective uid is not 0",
    "newuidmap",
    "cannot set up namespace",
    "Cannot change ownership",
    "Bad owner or permissions",
];

const HINT: &str = "git-sdd runs steps where your checkout is read-only, and where hard links to \
                    its files, `sudo` and rootless containers do not work. If this command needs \
                    one of those, set `confine = false` in your own git-sdd/config.toml.";

/// The mounts under which a step's programs run. The default has none, and confines nothing.
#[derive(Default)]
pub struct Confinement {
    mounts: RefCell<Vec<Mount>>,
    wrapper: PathBuf,
}

impl Confinement {
    /// Plans the mounts for programs that work in `dir`, a worktree of `repo`. `caches` is a
    /// directory that no other worktree uses.
    pub fn new(repo: &Repo, environment: &Environment, dir: &Path, caches: &Path) -> Result<Self> {
        match users_repo(repo, environment) {
            Some(users) if environment.confine => Ok(Self {
                mounts: layout::mounts(&users, repo, dir, caches)?.into(),
                wrapper: own_program()?,
            }),
            _ => Ok(Self::default()),
        }
    }

    pub fn is_on(&self) -> bool {
        !self.mounts.borrow().is_empty()
    }

    /// Calls `run`. The programs that it starts see the directory `by` in place of the directory at
    /// `path`.
    pub fn replacing<T>(&self, path: &Path, by: &Path, run: impl FnOnce() -> T) -> T {
        self.mounts.borrow_mut().push(Mount::Replaced {
            path: real_path(path),
            by: by.to_owned(),
        });
        let done = run();
        self.mounts.borrow_mut().pop();
        done
    }

    /// Returns a command that runs the same program confined, in the same directory and with the
    /// same variables. The caller can still add arguments.
    pub fn apply(&self, command: Command) -> Command {
        // A missing program is not wrapped. It then fails in `spawn`, which is how callers tell it
        // from a program that ran and failed.
        if !self.is_on() || !can_be_found(&command) {
            return command;
        }
        let mut confined = wrapper(&self.wrapper, &self.mounts.borrow());
        confined.arg(command.get_program()).args(command.get_args());
        // To mount a cache that does not exist, its parent is rebuilt in memory. That parent is
        // then on a different file system from its subdirectories, and git would stop there when it
        // looks for the repository.
        if self
            .mounts
            .borrow()
            .iter()
            .any(|mount| matches!(mount, Mount::Replaced { path, .. } if !path.exists()))
        {
            confined.env("GIT_DISCOVERY_ACROSS_FILESYSTEM", "true");
        }
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => confined.env(name, value),
                None => confined.env_remove(name),
            };
        }
        if let Some(dir) = command.get_current_dir() {
            confined.current_dir(dir);
        }
        confined
    }

    /// A hint for the user, if the `output` of a failed command suggests that confinement caused
    /// the failure.
    pub fn hint(&self, output: &str) -> Option<&'static str> {
        (self.is_on() && SYMPTOMS.iter().any(|symptom| output.contains(symptom))).then_some(HINT)
    }
}

/// The user's own repository, if this worker can see it. Behind a launcher, `repo` is only a mirror
/// of it.
pub fn users_repo(repo: &Repo, environment: &Environment) -> Option<Repo> {
    match &environment.origin {
        Some(origin) => Repo::of_checkout(&origin.top),
        None => Repo::open(repo.location()).ok(),
    }
}

/// Turns confinement off unless the user's checkout is on this machine and the machine allows it.
pub fn turn_off_if_impossible(environment: &mut Environment) {
    environment.confine = environment.confine
        && environment
            .origin
            .as_ref()
            .is_none_or(|origin| origin.top.exists())
        && obstacle().is_none();
}

/// The reason why this machine cannot confine a program, or `None` if it can. Only a trial shows
/// that: Ubuntu, for example, grants a user namespace and then refuses every mount in it.
pub fn obstacle() -> Option<&'static str> {
    static OBSTACLE: LazyLock<Option<String>> = LazyLock::new(|| {
        let trial = own_program().and_then(|program| {
            wrapper(&program, &[Mount::ReadOnly("/etc".into())])
                .current_dir("/")
                .stdin(Stdio::null())
                .output()
                .doing(|| "try a mount namespace")
        });
        match trial {
            Ok(output) if output.status.success() => None,
            Ok(output) => Some(
                String::from_utf8_lossy(&output.stderr)
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            ),
            Err(error) => Some(error.message),
        }
    });
    OBSTACLE.as_deref()
}

/// The entry point of `git-sdd worker confine MOUNT... -- [PROGRAM ARGUMENT...]`. If it cannot run
/// the program, it exits with 126 or 127, as a shell does.
pub fn main(mut args: impl Iterator<Item = OsString>) -> ExitCode {
    let mounts: io::Result<Vec<_>> = args
        .by_ref()
        .take_while(|arg| arg != "--")
        .map(|arg| Ok(serde_json::from_slice(arg.as_encoded_bytes())?))
        .collect();
    let (code, message) = match (mounts.and_then(|mounts| enter(&mounts)), args.next()) {
        (Ok(()), None) => return ExitCode::SUCCESS,
        (Ok(()), Some(program)) => (
            127,
            format!(
                "{}: {}",
                program.display(),
                Command::new(&program).args(args).exec()
            ),
        ),
        (Err(error), _) => (126, format!("{error}\n{HINT}")),
    };
    let _ = writeln!(io::stderr(), "{message}");
    code.into()
}

#[cfg(target_os = "linux")]
use namespace::enter;

#[cfg(not(target_os = "linux"))]
fn enter(_: &[Mount]) -> io::Result<()> {
    Err(io::Error::other("only Linux has mount namespaces"))
}

fn wrapper(program: &Path, mounts: &[Mount]) -> Command {
    let mut command = Command::new(program);
    // A path that is not UTF-8 gives an empty argument, which `main` refuses.
    let mounts = mounts
        .iter()
        .map(|mount| serde_json::to_string(mount).unwrap_or_default());
    command
        .arg0("git-sdd")
        .args(["worker", ARGUMENT])
        .args(mounts)
        .arg("--");
    command
}

fn can_be_found(command: &Command) -> bool {
    let path = variable_of(command, "PATH");
    let dir = command.get_current_dir().unwrap_or(Path::new("."));
    let program = Path::new(command.get_program());
    let candidates = match program.components().count() {
        1 => path
            .iter()
            .flat_map(env::split_paths)
            .map(|entry| entry.join(program))
            .collect(),
        _ => vec![program.to_owned()],
    };
    candidates
        .iter()
        .any(|candidate| which::which(dir.join(candidate)).is_ok())
}
