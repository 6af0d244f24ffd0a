//! What would stop or hamper a run. It spends no tokens, and starts nothing but git and the agent CLIs' own help.

use std::path::Path;
use std::thread;

use rustix::fs::{Access, access, statvfs};

use crate::agent::{Program, Role};
use crate::config::{Choices, FILE_NAME, Team};
use crate::controller::ensure_room;
use crate::controller::{ManualTask, StepContext, is_installed, read_config};
use crate::error::{Error, Result};
use crate::git::{Git, Repo};
use crate::id::RunName;
use crate::process;
use crate::run::RunStatus;
use crate::store::branch;
use crate::store::{RunFiles, trust};
use crate::worker;

const OLDEST_GIT: (u32, u32) = (2, 39);
/// Below this not even a journal is safe.
const NO_ROOM_BYTES: u64 = 16 << 20;
/// Below this a few worktrees with their builds may not fit.
const LITTLE_ROOM_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Fine,
    Note,
    /// It would stop a run.
    Fault,
}

#[derive(Debug, serde::Serialize)]
pub struct Observation {
    pub topic: &'static str,
    pub level: Level,
    pub text: String,
    pub cure: Option<String>,
}

pub fn examine() -> Vec<Observation> {
    let mut seen = Chart::default();
    seen.check("git", git_version());
    let repo = seen.require("checkout", Repo::discover());
    let context = repo.and_then(|repo| {
        let has_start = branch::head(&repo).and_then(|_| ensure_room(&repo, "sdd", &RunName::new("NAME")));
        seen.check("checkout", has_start.map(|()| repo.location().top.display().to_string()));
        let identity = || repo.git().args(["var", "GIT_COMMITTER_IDENT"]).run();
        seen.check(
            "identity",
            repo.author().and_then(|_| identity()).map(|it| it.split_inclusive('>').take(1).collect()),
        );
        seen.require(
            "config",
            read_config(&repo, &Choices::default()).and_then(|config| StepContext::new(repo, config)),
        )
    });
    let team = context.as_ref().and_then(|context| seen.configuration(context));
    seen.clis(team.as_ref());
    if let Some(context) = &context {
        seen.confinement(context.config.confine);
        seen.disk("worktrees", context.pool.dir(), "Or set `worktrees` to another directory.");
        seen.disk("records", &context.repo.sdd_dir(), "They are kept in the git directory.");
        if let Err(error) = seen.leftovers(context) {
            seen.add(
                "leftovers",
                Level::Note,
                error.message,
                error.hint.or(Some("`git sdd clean` removes a run.".into())),
            );
        }
    }
    seen.0
}

#[derive(Default)]
struct Chart(Vec<Observation>);

impl Chart {
    fn add(&mut self, topic: &'static str, level: Level, text: impl Into<String>, cure: Option<String>) {
        self.0.push(Observation { topic, level, text: text.into(), cure });
    }

    fn note(&mut self, topic: &'static str, text: impl Into<String>, cure: impl Into<String>) {
        self.add(topic, Level::Note, text, Some(cure.into()));
    }

    fn require<T>(&mut self, topic: &'static str, found: Result<T>) -> Option<T> {
        found.map_err(|error| self.add(topic, Level::Fault, error.message, error.hint)).ok()
    }

    fn check(&mut self, topic: &'static str, found: Result<String>) {
        if let Some(text) = self.require(topic, found) {
            self.add(topic, Level::Fine, text, None);
        }
    }

    fn configuration(&mut self, context: &StepContext) -> Option<Team> {
        let StepContext { repo, config, .. } = context;
        let has_file = repo.location().top.join(FILE_NAME).exists();
        self.check(
            "config",
            Ok(format!("{FILE_NAME} {}", if has_file { "is valid" } else { "is not there, and is not needed" })),
        );
        if let unapproved @ 1.. = trust::unapproved(repo.location(), &config.from_repository).len() {
            let text = format!("{unapproved} of the commands and files in {FILE_NAME} have yet to be approved");
            self.note("config", text, "The first command that needs them shows them, and asks.");
        }
        // With no commit there is no project to look at, and that is a finding already.
        if let Ok(head) = branch::head(repo) {
            let checks = context.project_checks(&head, &head, &[]).unwrap_or_default();
            if checks.is_empty() {
                let cure = format!("Set `check` in {FILE_NAME}, unless your projects lie in subdirectories.");
                self.note("checks", "there is no project check at the top, so a task may land unverified", cure);
            }
            checks.iter().for_each(|check| self.check("checks", Ok(check.to_string())));
            self.require("config", context.check_launchers(&head));
        }
        let team = self.require("agents", Team::new(config, &|program| is_installed(repo, program)))?;
        let name = |role, otherwise| team.agent(role).map_or(otherwise, |agent| agent.name.as_str());
        let agent = name(Role::Implementer, "literal");
        let reviewer = name(Role::SpecReviewer, "nobody");
        self.check("agents", Ok(format!("{agent} implements, and {reviewer} reviews; logins are not tried")));
        Some(team)
    }

    fn confinement(&mut self, is_wanted: bool) {
        let (why, cure) = match is_wanted.then(worker::confinement_obstacle) {
            Some(None) => return self.check("confine", Ok("steps cannot write to your checkout".into())),
            Some(Some(obstacle)) => {
                (obstacle, "Allow unprivileged user namespaces, or set a `launcher` with a sandbox.")
            }
            None => ("you set `confine = false`", "Remove it from your git-sdd/config.toml to confine them."),
        };
        let text = format!("steps can write to your checkout, where a change to a task's paths is a concern: {why}");
        self.note("confine", text, cure);
    }

    /// A flag that is missing stops a run only if that CLI is on its team.
    fn clis(&mut self, team: Option<&Team>) {
        let installed = Program::BUILT_IN.into_iter().filter(|(_, it)| which::which(it.executable()).is_ok());
        thread::scope(|scope| {
            let probes: Vec<_> =
                installed.map(|(name, it)| (name, it.clone(), scope.spawn(move || missing_flags(&it)))).collect();
            for (name, program, probe) in probes {
                let is_used = team.is_some_and(|team| team.members().iter().any(|agent| agent.program == program));
                match probe.join().unwrap_or_else(|_| Err(Error::failure("its help could not be read"))) {
                    Ok(missing) if missing.is_empty() => {
                        self.check(name, Ok("has every flag that git-sdd passes".into()))
                    }
                    Ok(missing) => {
                        let level = if is_used { Level::Fault } else { Level::Note };
                        self.add(
                            name,
                            level,
                            format!("its help does not list {}", missing.join(", ")),
                            program.update_cure(),
                        );
                    }
                    Err(error) => self.add(name, Level::Note, error.message, program.update_cure()),
                }
            }
        });
    }

    fn disk(&mut self, topic: &'static str, dir: &Path, advice: &str) {
        let there = dir.ancestors().find(|above| above.exists()).unwrap_or(dir);
        let writable = if there.is_dir() { access(there, Access::WRITE_OK) } else { Err(rustix::io::Errno::NOTDIR) };
        let (level, text, cure) = match writable.and_then(|()| statvfs(there)) {
            Err(cause) => (
                Level::Fault,
                format!("cannot write in {}: {cause}", there.display()),
                "Make it a directory that you can write.",
            ),
            Ok(disk) => {
                let free = disk.f_bavail.saturating_mul(disk.f_frsize);
                let level = match free {
                    ..NO_ROOM_BYTES => Level::Fault,
                    NO_ROOM_BYTES..LITTLE_ROOM_BYTES => Level::Note,
                    _ => Level::Fine,
                };
                (level, format!("{:.1} GB free in {}", free as f64 / 1e9, dir.display()), "Free some space.")
            }
        };
        self.add(topic, level, text, (level != Level::Fine).then(|| format!("{cure} {advice}")));
    }

    fn leftovers(&mut self, StepContext { repo, pool, .. }: &StepContext) -> Result<()> {
        let before = self.0.len();
        for records in RunFiles::all(repo.location()) {
            let name = &records.name;
            let status = match records.read() {
                Ok(state) => state.status(records.is_live()),
                Err(error) => {
                    self.add("leftovers", Level::Note, error.message, error.hint);
                    continue;
                }
            };
            let cure = match status {
                RunStatus::Running => continue,
                RunStatus::Done => {
                    format!("Once it is merged, `git sdd clean --run {name}` removes its branches and records.")
                }
                _ => format!("`git sdd status --run {name}` says how to go on."),
            };
            self.note("leftovers", format!("the run {name} is {status}"), cure);
        }
        let out = ManualTask::all(repo)?;
        for (branch, dir) in repo.manual_worktrees() {
            let cure = match out.iter().find(|out| out.worktree == dir) {
                Some(out) => {
                    format!("`git sdd submit --run {0}`, or `git sdd next --give-back --run {0}`.", out.target.name)
                }
                None => "Take what you need, and remove it with `git worktree remove --force --force`.".to_owned(),
            };
            self.note("leftovers", format!("{branch} is lent to a person, in {}", dir.display()), cure);
        }
        match pool.idle()?.len() {
            0 if self.0.len() == before => self.check("leftovers", Ok("none".into())),
            0 => {}
            idle => self.note(
                "leftovers",
                format!("idle worktrees, kept warm for the next run: {idle}"),
                "`git sdd clean` removes them.",
            ),
        }
        Ok(())
    }
}

fn git_version() -> Result<String> {
    let said = Git::at(Path::new("/")).arg("--version").run()?;
    let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|version| version < OLDEST_GIT) {
        let (major, minor) = OLDEST_GIT;
        return Err(Error::usage(format!("{said} is too old")).hint(format!("Install git {major}.{minor} or later.")));
    }
    Ok(said)
}

fn missing_flags(program: &Program) -> Result<Vec<&'static str>> {
    let (args, mut flags) = program.help_probe().unwrap_or_default();
    let help = process::hear(program.executable(), &args)?;
    flags.retain(|flag| !help.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == *flag));
    Ok(flags)
}
