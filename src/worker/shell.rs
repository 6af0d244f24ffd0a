//! How a step starts other programs in a worktree, and what it does with their output.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use super::confine::Confinement;
use super::launch::relay::ORIGIN_VARIABLE;
use super::protocol::Message;
use super::secrets::Secrets;
use super::transcript::Tail;
use super::{Halt, trace};
use crate::agent::Call;
use crate::git::forget_repository;
use crate::plan::path::TOP;
use crate::process::{Listener, ProcessEnd, Stream, Supervisor, Wiring};
use crate::run::job::Environment;
use crate::worker::redirect::{Finder, Redirect};

/// How much of a failed command's output is kept for the next agent.
const OUTPUT_BYTES: usize = 12 << 10;

/// With these, worktrees would share a build or an environment, and one task's tests would run another's code.
const SHARED_PLACES: [&str; 5] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"];

/// The variables that override a build directory which the user's Cargo configuration gives to all projects.
static SHARED_BY_CARGO: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let config =
        home.and_then(|home| std::fs::read_to_string(home.join("config.toml")).ok()?.parse::<toml::Table>().ok());
    let is_set = |key: &str| config.as_ref().and_then(|config| config.get("build")?.get(key)).is_some();
    let overrides = [("target-dir", "CARGO_TARGET_DIR"), ("build-dir", "CARGO_BUILD_BUILD_DIR")];
    overrides.into_iter().filter(|(key, _)| is_set(key)).map(|(_, variable)| variable).collect()
});

pub(super) struct Shell<'a> {
    pub supervisor: &'a Supervisor,
    pub dir: &'a Path,
    /// The user's checkout.
    pub top: &'a Path,
    pub environment: &'a Environment,
    pub confinement: Confinement,
    /// Where git logs the commands that the step's programs give it.
    pub trace: PathBuf,
    pub secrets: Secrets,
}

/// How a command ended, and the end of what it printed, secrets masked.
pub(super) struct Logged {
    pub ending: ProcessEnd,
    pub output: String,
}

impl Shell<'_> {
    /// Adds a line of our own to the transcript.
    pub fn note(&self, text: &str) {
        Message::Text(format!("{}\n", self.secrets.mask(text))).send();
    }

    /// `program`, to be run in the worktree.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.locate(program));
        let redirect = self.redirect();
        for (name, value) in env::vars_os() {
            let redirected = name.to_str().zip(value.to_str()).map(|(name, value)| redirect.variable(name, value));
            command.envs(redirected.filter(|redirected| value != **redirected).map(|redirected| (name, redirected)));
        }
        command.env(TOP.trim_start_matches('$'), self.dir).env_remove(ORIGIN_VARIABLE);
        forget_repository(&mut command);
        command.current_dir(self.dir).env("PWD", self.dir).env_remove("OLDPWD");
        for name in SHARED_PLACES {
            command.env_remove(name);
        }
        for name in SHARED_BY_CARGO.iter() {
            command.env(name, "target");
        }
        let bins: Vec<PathBuf> = self.environment.bins.iter().map(|bin| self.dir.join(bin)).collect();
        if let Some(venv) = bins.iter().filter_map(|bin| bin.parent()).find(|dir| dir.join("pyvenv.cfg").exists()) {
            command.env("VIRTUAL_ENV", venv);
        }
        let users_venv = env::var_os("VIRTUAL_ENV").map(|venv| Path::new(&venv).join("bin"));
        let inherited = listed_in(&command, "PATH").into_iter().filter(|dir| Some(dir) != users_venv.as_ref());
        // A directory with a colon in its name cannot be listed, so the variable then stays as it was.
        command.envs(env::join_paths(bins.into_iter().chain(inherited)).map(|list| ("PATH", list)));
        let mut places = listed_in(&command, "PATH");
        places.extend(env::vars_os().map(|(_, value)| PathBuf::from(value)).filter(|it| it.starts_with(self.top)));
        self.import_from_worktree(&mut command, places);
        command.env(trace::VARIABLE, &self.trace);
        self.confinement.apply(command)
    }

    /// `call` with the paths into the user's checkout, in its brief and its commands, sent to the worktree.
    pub fn redirect_call(&self, call: &Call) -> Call {
        let redirect = self.redirect();
        let commands = call.commands.iter().map(|command| redirect.command(command)).collect();
        Call { brief: redirect.brief(&call.brief, &call.commands), commands, ..call.clone() }
    }

    fn redirect(&self) -> Redirect<'_> {
        let finder = match &self.environment.origin {
            Some(origin) => Finder::new(&origin.top).knowing(origin.spellings.clone()),
            None => Finder::new(self.top),
        };
        Redirect { finder, worktree: self.dir }
    }

    /// Runs a check.
    pub fn script(&self, script: &str, timeout: Duration) -> Result<Logged, Halt> {
        self.bash(script, &self.redirect().script(script), timeout)
    }

    /// Runs a `setup` command.
    pub fn setup(&self, script: &str, timeout: Duration) -> Result<Logged, Halt> {
        self.bash(script, &self.redirect().setup(script), timeout)
    }

    fn bash(&self, written: &str, redirected: &str, timeout: Duration) -> Result<Logged, Halt> {
        self.note(&format!("$ {written}"));
        let mut bash = self.command("bash");
        bash.args(["-o", "pipefail", "-c", redirected]);
        self.import_from_worktree(&mut bash, self.redirect().paths_in_checkout(written));
        self.log(bash, timeout)
    }

    /// Has Python import the worktree's sources, where one of `paths` is in an environment that imports the user's.
    fn import_from_worktree(&self, command: &mut Command, paths: Vec<PathBuf>) {
        let sources = self.redirect().python_sources(&paths);
        if !sources.is_empty() {
            let dirs = listed_in(command, "PYTHONPATH").into_iter().chain(sources);
            command.envs(env::join_paths(dirs).map(|list| ("PYTHONPATH", list)));
        }
    }

    /// Runs a command that nobody talks to.
    pub fn log(&self, mut command: Command, timeout: Duration) -> Result<Logged, Halt> {
        command.env("CI", "true");
        let mut log = Log { secrets: &self.secrets, tail: Tail::new(OUTPUT_BYTES) };
        let ending = self.supervisor.run(command, Wiring::Log, timeout, &mut log)?;
        match &ending {
            ProcessEnd::Stopped => return Err(Halt::Stopped),
            ProcessEnd::NotStarted(why) => log.hear(Stream::Stderr, &format!("it could not be started: {why}\n")),
            ProcessEnd::TimedOut => {
                log.hear(Stream::Stderr, &format!("it was ended after {}\n", humantime::format_duration(timeout)))
            }
            ProcessEnd::Killed => log.hear(Stream::Stderr, "it was killed by a signal\n"),
            ProcessEnd::Exited(_) | ProcessEnd::Dismissed => {}
        }
        let mut output = log.tail.finish().trim_end().to_owned();
        if let Some(hint) = self.confinement.hint(&output).filter(|_| ending != ProcessEnd::Exited(0)) {
            self.note(hint);
            output = format!("{output}\n{hint}");
        }
        Ok(Logged { ending, output })
    }

    /// Never from the worktree if it is anywhere else: a task could put its own reviewer in `node_modules/.bin`.
    fn locate(&self, program: &str) -> PathBuf {
        let found = if program.contains('/') {
            Some(self.top.join(program)).filter(|it| it.exists())
        } else {
            which::which(program).ok()
        };
        found.unwrap_or_else(|| program.into())
    }
}

/// The directories of a variable such as `PATH` that `command` would get.
fn listed_in(command: &Command, variable: &str) -> Vec<PathBuf> {
    let changed = command.get_envs().find(|(name, _)| *name == variable).and_then(|(_, list)| Some(list?.to_owned()));
    changed.or_else(|| env::var_os(variable)).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

struct Log<'a> {
    secrets: &'a Secrets,
    tail: Tail,
}

impl Listener for Log<'_> {
    fn hear(&mut self, _: Stream, lines: &str) {
        let text = self.secrets.mask(&anstream::adapter::strip_str(lines).to_string()).into_owned();
        self.tail.push(&text);
        Message::Text(text).send();
    }
}
