//! Gets the outcome of each test from the user's own, unchanged command.
//!
//! A command such as `make test` does not show which runner it starts, so every runner's hook is
//! put in place for every command, through variables and programs on `PATH`. A hook does nothing
//! unless its runner starts. It never changes the command's verdict or what the command does,
//! except that the runner goes on past a failure. To add a runner, write one file with a [`Runner`]
//! and list it in [`RUNNERS`]. The sources of the hooks and shims are in `hooks/`.

mod bun;
mod cargo;
mod cargo_artifact;
mod ctest;
mod fresh_files;
mod go;
mod hook_variable;
mod junit_files;
mod junit_xml;
mod libtest;
mod nextest;
mod node;
mod package_run;
mod phpunit;
mod python;
mod records;
mod ruby;
mod runner;
mod shim;
mod stand_in;
mod tee;

use std::cell::OnceCell;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{fs, io};

pub use runner::CaptureSite;
pub use stand_in::COMMAND as STAND_IN_COMMAND;
use tempfile::TempDir;

use self::runner::{Runner, RunnerPaths};
use self::stand_in::ToolCall;
use crate::results::TestReport;

const RUNNERS: [Runner; 9] = [
    python::RUNNER,
    node::RUNNER,
    bun::RUNNER,
    cargo::RUNNER,
    go::RUNNER,
    ctest::RUNNER,
    junit_files::RUNNER,
    ruby::RUNNER,
    phpunit::RUNNER,
];

/// The hooks for one run of one command.
pub struct Capture<'a> {
    site: CaptureSite<'a>,
    scratch: TempDir,
    searched: OnceCell<Vec<PathBuf>>,
}

impl<'a> Capture<'a> {
    /// Prepares `command`, whose own variables must already be set, to run in the site's worktree.
    pub fn install(command: &mut Command, site: CaptureSite<'a>) -> io::Result<Self> {
        fs::create_dir_all(site.shims)?;
        let began = fresh_files::set_mark(site.shims)?;
        let capture = Self {
            site,
            scratch: tempfile::Builder::new().prefix("sdd-tests-").tempdir()?,
            searched: OnceCell::new(),
        };
        // A test of another project may have started this program.
        command.env_remove(records::INSIDE_RUN);
        for runner in &RUNNERS {
            let paths = capture.paths(runner);
            fs::create_dir(&paths.dir)?;
            (runner.install)(&paths, command)?;
        }
        fresh_files::set_mark_after(site.shims, began)?;
        Ok(capture)
    }

    /// Returns the results, once the command has ended.
    pub fn read(self) -> TestReport {
        let read = |runner: &Runner| (runner.read)(&self.paths(runner));
        TestReport {
            runs: RUNNERS.iter().flat_map(read).collect(),
        }
    }

    fn paths(&self, runner: &Runner) -> RunnerPaths<'_> {
        RunnerPaths {
            site: self.site,
            dir: self.scratch.path().join(runner.name),
            searched: &self.searched,
        }
    }
}

/// The hidden command that a stand-in on `PATH` starts.
pub fn stand_in_main() -> ExitCode {
    let Some(call) = ToolCall::from_args() else {
        let _ = writeln!(io::stderr(), "git-sdd: only a shim can start this command");
        return ExitCode::from(127);
    };
    match call.tool.as_str() {
        "cargo" => match cargo::subcommand(&call.args) {
            Some((at, "test" | "t")) => cargo::test(&call, at),
            Some((at, "nextest")) => nextest::run(&call, at),
            _ => call.stand_aside(),
        },
        "ctest" => ctest::run(&call),
        "go" => go::run(&call),
        _ => call.stand_aside(),
    }
}
