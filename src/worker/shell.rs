//! Starts a step's programs in its worktree, with the right variables and confinement, and sends
//! their output to the transcript with secrets masked.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::EarlyExit;
use super::confine::Confinement;
use super::guard::git_trace;
use super::protocol::{ORIGIN_VARIABLE, WorkerMessage};
use super::redirect::{CheckoutPathFinder, Redirect};
use super::secrets::Secrets;
use super::tail::Tail;
use crate::agent::{Call, SET_UP, SETTING_UP};
use crate::error::{Doing, Result};
use crate::git::Repo;
use crate::plan::commands::shell::past_failing_tests;
use crate::plan::path::TOP;
use crate::process::{
    OutputListener, ProcessEnd, ProgramIo, Stream, Supervisor, remove_git_variables, variable_of,
};
use crate::project::{Setup, SetupRole};
use crate::results::{TestId, TestResult, TestSet};
use crate::run::job::Environment;
use crate::runners::{Capture, CaptureSite};
use crate::text::one_line;

/// How much of a command's output is kept, to be compared with what it prints on another tree.
const OUTPUT_BYTES: usize = 1 << 20;

const MISE_TRUSTED: &str = "MISE_TRUSTED_CONFIG_PATHS";

/// The variables that are removed because they would make all worktrees share one build directory
/// or environment. One task's tests could then run another task's code.
const SHARED_BUILD_VARIABLES: [&str; 5] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "UV_PROJECT_ENVIRONMENT",
    "VIRTUAL_ENV",
];

/// The user's Cargo configuration may give one build directory to all projects. These are the
/// variables that have to be set to override it.
static SHARED_BY_CARGO: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let text = home.and_then(|home| std::fs::read_to_string(home.join("config.toml")).ok());
    let config: toml::Table = text.unwrap_or_default().parse().unwrap_or_default();
    let is_set = |key| {
        config
            .get("build")
            .and_then(|build| build.get(key))
            .is_some()
    };
    let overrides = [
        ("target-dir", "CARGO_TARGET_DIR"),
        ("build-dir", "CARGO_BUILD_BUILD_DIR"),
    ];
    overrides
        .into_iter()
        .filter(|(key, _)| is_set(*key))
        .map(|(_, variable)| variable)
        .collect()
});

/// All that is needed to start programs in one worktree.
pub struct StepShell<'a> {
    pub supervisor: &'a Supervisor,
    /// The worktree.
    pub dir: &'a Path,
    /// The user's checkout.
    top: &'a Path,
    environment: &'a Environment,
    pub confinement: Confinement,
    /// The file in which git logs the commands that the step's programs run.
    trace: PathBuf,
    /// A directory beside the worktree that lasts as long as its build directories.
    caches: PathBuf,
    pub secrets: Secrets,
    variables: Vec<(&'static str, OsString)>,
}

/// How a command ended, and the last part of its output with secrets masked.
pub struct LoggedRun {
    pub end: ProcessEnd,
    pub output: String,
}

impl<'a> StepShell<'a> {
    /// A shell for the worktree `dir`. `caches` is a directory that no other worktree uses.
    pub fn new(
        repo: &'a Repo,
        environment: &'a Environment,
        dir: &'a Path,
        caches: &Path,
        secrets: Secrets,
        supervisor: &'a Supervisor,
    ) -> Result<Self> {
        let confinement = Confinement::new(repo, environment, dir, caches)?;
        let trace = git_trace::begin(repo.location(), supervisor.token())?;
        Ok(Self {
            supervisor,
            dir,
            top: &repo.location().top,
            environment,
            confinement,
            trace,
            caches: caches.to_owned(),
            secrets,
            variables: Vec::new(),
        })
    }

    /// The same shell, with further variables for every program.
    pub fn with_variables(self, variables: Vec<(&'static str, OsString)>) -> Self {
        Self { variables, ..self }
    }

    /// Adds a line of our own to the transcript.
    pub fn note(&self, text: &str) {
        WorkerMessage::Text(format!("{}\n", self.secrets.mask(text))).send();
    }

    /// Builds the command that runs `program` in the worktree. Variables that point into the user's
    /// checkout are redirected to the worktree.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.locate(program));
        let redirect = self.redirect();
        for (name, value) in env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
                && let redirected = redirect.variable(name, value)
                && redirected != value
            {
                command.env(name, redirected);
            }
        }
        command
            .env(TOP.trim_start_matches('$'), self.dir)
            .env_remove(ORIGIN_VARIABLE)
            .current_dir(self.dir)
            .env("PWD", self.dir)
            .env_remove("OLDPWD");
        remove_git_variables(&mut command);
        for name in SHARED_BUILD_VARIABLES {
            command.env_remove(name);
        }
        for name in SHARED_BY_CARGO.iter() {
            command.env(name, "target");
        }
        let bins: Vec<_> = self
            .environment
            .bins
            .iter()
            .map(|bin| self.dir.join(bin))
            .collect();
        if let Some(venv) = bins
            .iter()
            .filter_map(|bin| bin.parent())
            .find(|dir| dir.join("pyvenv.cfg").exists())
        {
            command.env("VIRTUAL_ENV", venv);
        }
        let users_venv = env::var_os("VIRTUAL_ENV").map(|venv| Path::new(&venv).join("bin"));
        let inherited = listed_in(&command, "PATH")
            .into_iter()
            .filter(|dir| Some(dir) != users_venv.as_ref());
        // A directory with a colon in its name cannot be listed in `PATH`. In that case `PATH`
        // stays as it was.
        command.envs(env::join_paths(bins.into_iter().chain(inherited)).map(|list| ("PATH", list)));
        let mut python_candidates = listed_in(&command, "PATH");
        python_candidates.extend(
            env::vars_os()
                .map(|(_, value)| PathBuf::from(value))
                .filter(|it| it.starts_with(self.top)),
        );
        self.import_from_worktree(&mut command, python_candidates);
        if self.environment.is_trusted_by_mise {
            let trusted = listed_in(&command, MISE_TRUSTED)
                .into_iter()
                .chain([self.dir.to_owned()]);
            command.envs(env::join_paths(trusted).map(|list| (MISE_TRUSTED, list)));
        }
        command.envs(self.variables.clone());
        command.env(git_trace::VARIABLE, &self.trace);
        self.confinement.apply(command)
    }

    /// Returns `call` with the paths into the user's checkout redirected to the worktree, both in
    /// its brief and in its commands.
    pub fn redirect_call(&self, call: &Call) -> Call {
        let redirect = self.redirect();
        let commands = call
            .commands
            .iter()
            .map(|command| redirect.command(command))
            .collect();
        Call {
            brief: redirect.brief(&call.brief, &call.commands),
            commands,
            ..call.clone()
        }
    }

    fn redirect(&self) -> Redirect<'_> {
        let finder = match &self.environment.origin {
            Some(origin) => {
                CheckoutPathFinder::new(&origin.top).with_spellings(origin.spellings.clone())
            }
            None => CheckoutPathFinder::new(self.top),
        };
        Redirect {
            finder,
            worktree: self.dir,
        }
    }

    /// Runs the command of a check.
    pub fn script(&self, script: &str, timeout: Duration) -> Result<LoggedRun, EarlyExit> {
        self.note(&format!("$ {script}"));
        self.run_logged(self.bash(script, &self.redirect().script(script)), timeout)
    }

    /// Runs the command of a check, and reads the outcome of each test that it runs.
    pub fn script_with_tests(
        &self,
        script: &str,
        timeout: Duration,
    ) -> Result<(LoggedRun, TestSet), EarlyExit> {
        let preparing = || "prepare to read the tests' results";
        let tally = tempfile::NamedTempFile::with_prefix("sdd-tests-").doing(preparing)?;
        let chain = tally
            .path()
            .to_str()
            .and_then(|tally| past_failing_tests(script, tally));
        self.note(&format!("$ {script}"));
        let mut bash = self.bash(
            script,
            &self.redirect().script(chain.as_deref().unwrap_or(script)),
        );
        let program = env::current_exe().doing(|| "find the git-sdd program")?;
        // Linux adds this word to the path once an upgrade has replaced the file.
        let replaced = program
            .to_str()
            .and_then(|it| it.strip_suffix(" (deleted)"));
        let site = CaptureSite {
            top: self.dir,
            shims: &self.caches.join(".git-sdd-shims"),
            junit: &self.environment.junit,
            program: replaced.map_or(&program, Path::new),
        };
        let capture = Capture::install(&mut bash, site).doing(preparing)?;
        let run = self.run_logged(bash, timeout)?;
        let mut report = capture.read();
        for run in report.runs.iter_mut().filter(|_| !self.secrets.is_empty()) {
            let mask = |(id, result): (TestId, TestResult)| {
                let output = self.secrets.mask(&result.output);
                (
                    self.secrets.mask(id.as_str()).into(),
                    TestResult { output, ..result },
                )
            };
            run.tests = std::mem::take(&mut run.tests)
                .into_iter()
                .map(mask)
                .collect();
        }
        let failed_parts = tally
            .as_file()
            .metadata()
            .map_or(0, |file| file.len() as usize);
        let has_other_failure =
            failed_parts > report.runs.iter().filter(|run| run.has_failure()).count();
        Ok((
            run,
            TestSet {
                has_other_failure,
                ..report.into()
            },
        ))
    }

    /// Runs a `setup` command. Its output goes to the transcript only if it does not pass, since an
    /// install's downloads would bury what the agent did.
    pub fn setup(&self, setup: &Setup, timeout: Duration) -> Result<LoggedRun, EarlyExit> {
        let mut bash = self.bash(&setup.command, &self.redirect().setup(&setup.command));
        if setup.role != SetupRole::Project {
            // Where the slot has no pip of its own, a plan's would install for the whole machine.
            bash.env("PIP_REQUIRE_VIRTUALENV", "true");
        }
        self.note(&format!("{SETTING_UP}{}", one_line(&setup.command)));
        let started = Instant::now();
        let run = self.run(bash, timeout, Echo::OnFailure)?;
        if run.end == ProcessEnd::Exited(0) {
            self.note(&format!("{SET_UP}{:.1}s.", started.elapsed().as_secs_f64()));
        }
        Ok(run)
    }

    fn bash(&self, written: &str, redirected: &str) -> Command {
        let mut bash = self.command("bash");
        bash.args(["-o", "pipefail", "-c", redirected]);
        self.import_from_worktree(&mut bash, self.redirect().paths_in_checkout(written));
        bash
    }

    /// Makes Python import the worktree's sources if one of `paths` lies in an environment that
    /// would import the user's.
    fn import_from_worktree(&self, command: &mut Command, paths: Vec<PathBuf>) {
        let sources = self.redirect().python_sources(&paths);
        if !sources.is_empty() {
            let dirs = listed_in(command, "PYTHONPATH").into_iter().chain(sources);
            command.envs(env::join_paths(dirs).map(|list| ("PYTHONPATH", list)));
        }
    }

    /// Runs a command that takes no input, and copies its output to the transcript.
    pub fn run_logged(&self, command: Command, timeout: Duration) -> Result<LoggedRun, EarlyExit> {
        self.run(command, timeout, Echo::AtOnce)
    }

    fn run(
        &self,
        mut command: Command,
        timeout: Duration,
        echo: Echo,
    ) -> Result<LoggedRun, EarlyExit> {
        command.env("CI", "true");
        let mut collector = OutputCollector {
            secrets: &self.secrets,
            tail: Tail::new(OUTPUT_BYTES),
            echo,
        };
        let end = self
            .supervisor
            .run(command, ProgramIo::MergedOutput, timeout, &mut collector)?;
        match &end {
            ProcessEnd::NotStarted(why) => {
                collector.on_lines(Stream::Stderr, &format!("it could not be started: {why}\n"))
            }
            ProcessEnd::TimedOut => collector.on_lines(
                Stream::Stderr,
                &format!(
                    "it was ended after {}\n",
                    humantime::format_duration(timeout)
                ),
            ),
            ProcessEnd::Killed => collector.on_lines(Stream::Stderr, "it was killed by a signal\n"),
            ProcessEnd::Exited(_)
            | ProcessEnd::EndedAfterResult
            | ProcessEnd::FellSilent
            | ProcessEnd::Stopped => {}
        }
        let mut output = collector.tail.finish().trim_end().to_owned();
        if echo == Echo::OnFailure && end != ProcessEnd::Exited(0) {
            self.note(&output);
        }
        if end == ProcessEnd::Stopped {
            return Err(EarlyExit::Stopped);
        }
        if end != ProcessEnd::Exited(0)
            && let Some(hint) = self.confinement.hint(&output)
        {
            self.note(hint);
            output = format!("{output}\n{hint}");
        }
        Ok(LoggedRun { end, output })
    }

    /// Finds `program` in the user's checkout or on the user's `PATH`. The worktree is only the
    /// last resort, since a task could put its own reviewer in `node_modules/.bin`.
    fn locate(&self, program: &str) -> PathBuf {
        let found = if program.contains('/') {
            Some(self.top.join(program)).filter(|it| it.exists())
        } else {
            which::which(program).ok()
        };
        found.unwrap_or_else(|| program.into())
    }
}

/// The directories that `command` would find listed in a variable such as `PATH`.
fn listed_in(command: &Command, variable: &str) -> Vec<PathBuf> {
    variable_of(command, variable)
        .map(|list| env::split_paths(&list).collect())
        .unwrap_or_default()
}

/// When a command's output goes to the transcript.
#[derive(Clone, Copy, PartialEq)]
enum Echo {
    AtOnce,
    OnFailure,
}

struct OutputCollector<'a> {
    secrets: &'a Secrets,
    tail: Tail,
    echo: Echo,
}

impl OutputListener for OutputCollector<'_> {
    fn on_lines(&mut self, _: Stream, lines: &str) {
        let text = self
            .secrets
            .mask(&anstream::adapter::strip_str(lines).to_string());
        self.tail.push(&text);
        if self.echo == Echo::AtOnce {
            WorkerMessage::Text(text).send();
        }
    }
}
