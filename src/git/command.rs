//! The one way to run the `git` binary. Almost any git command can wait on a filter, a merge driver, a file
//! system monitor or a promisor remote, so every one is ended once it has stalled.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use crate::error::{Doing, Error, Result};
use crate::process::{Limit, Overdue, Since, stall_time};

/// The variables that tie a process to one repository: `git rev-parse --local-env-vars` but for
/// [`SETTINGS`], and what git leaves behind when it runs an alias, a hook or `rebase --exec`.
const REPOSITORY: [&str; 22] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
    "GIT_CHERRY_PICK_HELP",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
];

/// How the user called git: `git -c` and `--exec-path`. These hold for our own git commands only.
const SETTINGS: [&str; 3] = ["GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", "GIT_EXEC_PATH"];

/// A step that is asked to stop still saves its work.
pub(super) const STOPPING_GRACE: Duration = Duration::from_secs(4);

const STALL_CURE: &str = "See why the filter, merge driver, hook, file system monitor or remote that git waited for \
    hangs, or raise `check_timeout`. Then run again.";

/// Keeps git's own variables from a program that is not ours, which would work on the user's checkout with them.
pub fn forget_repository(command: &mut Command) {
    for name in REPOSITORY.iter().chain(&SETTINGS) {
        command.env_remove(name);
    }
}

#[must_use]
pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
    stdin: Option<File>,
    stdout: Option<File>,
    /// With the cure for a git that outlasts it.
    limit: Option<(Limit, &'static str)>,
}

impl Git {
    /// In the directory, and with the variables, that git-sdd was started with.
    pub(super) fn as_invoked() -> Self {
        Self { command: Command::new("git"), input: None, stdin: None, stdout: None, limit: None }
    }

    /// In whichever repository holds `dir`.
    pub fn at(dir: &Path) -> Self {
        let mut git = Self::as_invoked();
        git.command.current_dir(dir);
        for name in REPOSITORY {
            git.command.env_remove(name);
        }
        git
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// A `-c` setting. It must come before the subcommand.
    pub fn setting(self, assignment: impl AsRef<OsStr>) -> Self {
        self.arg("-c").arg(assignment)
    }

    /// Runs no hook and no file system monitor. It must come before the subcommand.
    pub fn unhooked(self) -> Self {
        self.setting("core.hooksPath=/dev/null").setting("core.fsmonitor=false")
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// What it reads on stdin; otherwise nothing.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// As [`Self::input`], for more than memory should hold.
    pub(super) fn input_from(mut self, file: File) -> Self {
        self.stdin = Some(file);
        self
    }

    /// Its stdout goes there, and is not given back.
    pub(super) fn output_to(mut self, file: File) -> Self {
        self.stdout = Some(file);
        self
    }

    /// Bounds the whole time, whatever progress is made. Past `limit` git is ended with all that it started,
    /// and the error gives `cure`.
    pub(super) fn within(mut self, limit: Limit, cure: &'static str) -> Self {
        self.limit = Some((limit, cure));
        self
    }

    /// Its stdout without the final newline. Failure is an error that holds its stderr.
    pub fn run(self) -> Result<String> {
        let stdout = self.bytes()?;
        Ok(String::from_utf8_lossy(stdout.strip_suffix(b"\n").unwrap_or(&stdout)).into_owned())
    }

    /// Its stdout exactly. Failure is an error that holds its stderr.
    pub fn bytes(self) -> Result<Vec<u8>> {
        self.accepting(&[0])
    }

    /// Its stdout, for a command that gives an answer by exiting with one of `codes`.
    pub fn accepting(self, codes: &[i32]) -> Result<Vec<u8>> {
        let name = self.subcommand();
        let output = self.output()?;
        if output.status.code().is_some_and(|code| codes.contains(&code)) {
            return Ok(output.stdout);
        }
        Err(failure(&name, &output))
    }

    /// How it ended and what it printed. Only a git that cannot be run, or outlasts its limit, is an error.
    pub fn output(mut self) -> Result<Output> {
        let started = Instant::now();
        let stdin =
            if self.input.is_some() { Stdio::piped() } else { self.stdin.take().map_or_else(Stdio::null, Stdio::from) };
        let stdout = self.stdout.take().map_or_else(Stdio::piped, Stdio::from);
        self.command.stdin(stdin).stdout(stdout).stderr(Stdio::piped());
        let stalled = Limit { time: stall_time(), grace: STOPPING_GRACE };
        let (limit, since) = self.limit.map_or((stalled, Since::LastProgress), |(limit, _)| (limit, Since::Start));
        let ended = limit.run(since, &mut self.command, self.input.as_deref().unwrap_or_default());
        tracing::debug!(args = ?self.command.get_args().collect::<Vec<_>>(), took = ?started.elapsed(), "git");
        match ended {
            Err(error) if error.kind() == io::ErrorKind::NotFound && which::which("git").is_err() => {
                Err(Error::usage("git is not on PATH").hint("install git 2.39 or later"))
            }
            ended => ended.doing(|| "start git")?.map_err(|overdue| self.too_slow(&overdue)),
        }
    }

    fn too_slow(&self, overdue: &Overdue) -> Error {
        let (what, cure) = match self.limit {
            Some((_, cure)) => ("had not finished after", cure),
            None => ("made no progress for", STALL_CURE),
        };
        let mut message = format!("`git {}` {what} {} s", self.subcommand(), overdue.after.as_secs());
        if !overdue.waited_for.is_empty() {
            message += &format!(", while it waited for `{}`", overdue.waited_for.join("`, `"));
        }
        Error::failure(message).hint(cure)
    }

    fn subcommand(&self) -> String {
        let mut args = self.command.get_args().map(OsStr::to_string_lossy);
        while let Some(arg) = args.next() {
            if arg == "-c" {
                args.next();
            } else if !arg.starts_with('-') {
                return arg.into_owned();
            }
        }
        String::new()
    }
}

pub(super) fn failure(subcommand: &str, output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = if said.trim().is_empty() { output.status.to_string() } else { said.trim().to_owned() };
    Error::failure(format!("`git {subcommand}` failed: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variable_that_git_calls_local_is_kept_from_children() {
        let local = Git::at(Path::new("/")).args(["rev-parse", "--local-env-vars"]).run().unwrap();
        let missed: Vec<_> =
            local.lines().filter(|name| !REPOSITORY.contains(name) && !SETTINGS.contains(name)).collect();
        assert!(local.contains("GIT_DIR") && missed.is_empty(), "{missed:?}");
    }
}
