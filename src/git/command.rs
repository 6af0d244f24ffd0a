//! The one way to run the `git` binary. Almost any git command can wait on a filter, a merge
//! driver, a file system monitor or a promisor remote, so every command is ended once it stops
//! making progress.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use crate::error::{Doing, Error, Result};
use crate::process::{Limit, Overdue, REPOSITORY_VARIABLES, Since, stall_time};

/// How long git may continue after a request to stop. A step that is stopping still needs git to
/// save its work.
pub(super) const STOPPING_GRACE: Duration = Duration::from_secs(4);

const STALL_HINT: &str = "See why the filter, merge driver, hook, file system monitor or remote \
                          that git waited for hangs, or raise `check_timeout`. Then run again.";

/// A builder for one git command.
#[must_use]
pub struct Git {
    command: Command,
    input: Vec<u8>,
    limit: Limit,
    /// The hint of the error for a git that exceeds `limit`.
    overdue_hint: &'static str,
}

impl Git {
    /// Git in the directory, and with the environment, that git-sdd was started with.
    pub(super) fn with_inherited_env() -> Self {
        let limit = Limit {
            time: stall_time(),
            since: Since::LastProgress,
            grace: Some(STOPPING_GRACE),
        };
        let mut command = Command::new("git");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self {
            command,
            input: Vec::new(),
            limit,
            overdue_hint: STALL_HINT,
        }
    }

    /// Git in whichever repository contains `dir`, regardless of inherited `GIT_*` variables.
    pub fn at(dir: &Path) -> Self {
        let mut git = Self::with_inherited_env();
        git.command.current_dir(dir);
        for name in REPOSITORY_VARIABLES {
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

    /// Adds a `-c` setting. Call this before adding the subcommand.
    pub fn setting(self, assignment: impl AsRef<OsStr>) -> Self {
        self.arg("-c").arg(assignment)
    }

    /// Turns off hooks and the file system monitor. Call this before adding the subcommand.
    pub fn without_hooks(self) -> Self {
        self.setting("core.hooksPath=/dev/null")
            .setting("core.fsmonitor=false")
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets what git reads on stdin. By default it reads nothing.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = bytes.into();
        self
    }

    /// Makes `file` git's stdin.
    pub(super) fn input_from(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Sends git's stdout to `file` instead of returning it.
    pub(super) fn output_to(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Limits the command's whole time, whatever progress it makes. After `time`, or `grace` after
    /// a request to stop, git is ended along with every process that it started, and the error
    /// carries `hint`.
    pub(super) fn within(mut self, time: Duration, grace: Duration, hint: &'static str) -> Self {
        self.limit = Limit {
            time,
            since: Since::Start,
            grace: Some(grace),
        };
        self.overdue_hint = hint;
        self
    }

    /// Runs git, and returns its stdout without the final newline. If git fails, the error holds
    /// its stderr.
    pub fn run(self) -> Result<String> {
        let stdout = self.bytes()?;
        Ok(String::from_utf8_lossy(stdout.strip_suffix(b"\n").unwrap_or(&stdout)).into_owned())
    }

    /// Runs git, and returns its stdout unchanged. If git fails, the error holds its stderr.
    pub fn bytes(self) -> Result<Vec<u8>> {
        self.accepting(&[0])
    }

    /// Like [`Self::bytes`], but each exit code in `codes` counts as success.
    pub fn accepting(self, codes: &[i32]) -> Result<Vec<u8>> {
        let name = self.subcommand();
        let output = self.output()?;
        if output
            .status
            .code()
            .is_some_and(|code| codes.contains(&code))
        {
            return Ok(output.stdout);
        }
        Err(failure(&name, &output))
    }

    /// Runs git, and returns its status and output. It is an error only if git cannot be run or
    /// exceeds its limit.
    pub fn output(mut self) -> Result<Output> {
        let started = Instant::now();
        let ended = self.limit.run(&mut self.command, &self.input);
        tracing::debug!(args = ?self.command.get_args().collect::<Vec<_>>(), took = ?started.elapsed(), "git");
        match ended {
            Err(error)
                if error.kind() == io::ErrorKind::NotFound && which::which("git").is_err() =>
            {
                Err(Error::usage("git is not on PATH").hint("install git 2.39 or later"))
            }
            ended => ended
                .doing(|| "start git")?
                .map_err(|overdue| self.overdue_error(overdue)),
        }
    }

    fn overdue_error(&self, overdue: Overdue) -> Error {
        let what = match self.limit.since {
            Since::Start => "had not finished after",
            Since::LastProgress => "made no progress for",
        };
        let mut message = format!(
            "`git {}` {what} {} s",
            self.subcommand(),
            overdue.after.as_secs()
        );
        if !overdue.waited_for.is_empty() {
            message += &format!(
                ", while it waited for `{}`",
                Vec::from_iter(overdue.waited_for).join("`, `")
            );
        }
        Error::failure(message).hint(self.overdue_hint)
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
    let cause = match String::from_utf8_lossy(&output.stderr).trim() {
        "" => output.status.to_string(),
        stderr => stderr.to_owned(),
    };
    Error::failure(format!("`git {subcommand}` failed: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variable_that_git_calls_local_is_kept_from_children() {
        let local = Git::at(Path::new("/"))
            .args(["rev-parse", "--local-env-vars"])
            .run()
            .unwrap();
        let mut child = Command::new("true");
        crate::process::remove_git_variables(&mut child);
        let is_removed = |name: &str| {
            child
                .get_envs()
                .any(|(key, value)| key == name && value.is_none())
        };
        let missed: Vec<_> = local.lines().filter(|name| !is_removed(name)).collect();
        assert!(local.contains("GIT_DIR") && missed.is_empty(), "{missed:?}");
    }
}
