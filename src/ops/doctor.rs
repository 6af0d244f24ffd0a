//! `git sdd doctor`: finds what would stop or hamper a run.
//!
//! It spends no tokens. The only programs that it starts are git, the agent CLIs for their help,
//! and the probe for confinement.

use std::path::Path;
use std::thread;

use rustix::fs::{Access, access, statvfs};

use crate::agent::{BuiltInCli, Role};
use crate::config::{FILE_NAME, FlagSettings, Team};
use crate::controller::{ManualTask, StepContext, ensure_room, is_installed, read_config};
use crate::error::{Error, Result};
use crate::git::{Git, Repo};
use crate::id::RunName;
use crate::run::RunStatus;
use crate::store::{RunFiles, branch, trust};
use crate::{process, worker};

const OLDEST_GIT: (u32, u32) = (2, 39);
/// With less free space than this, even the journal may fail to be written.
const MIN_FREE_BYTES: u64 = 16 << 20;
/// With less free space than this, a few worktrees with their builds may not fit.
const LOW_FREE_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingLevel {
    Fine,
    /// The finding is worth knowing, but a run would work.
    Note,
    /// The finding would stop a run.
    Fault,
}

#[derive(serde::Serialize)]
pub struct DoctorFinding {
    pub topic: &'static str,
    pub level: FindingLevel,
    pub text: String,
    /// What the user should do about it.
    #[serde(rename = "cure")]
    pub hint: Option<String>,
}

/// Runs every check. A check is skipped if it depends on one that failed.
pub fn examine() -> Vec<DoctorFinding> {
    let mut findings = Findings::default();
    findings.check("git", git_version());
    let repo = findings.require("checkout", Repo::discover());
    let context = repo.and_then(|repo| {
        let can_start_run =
            branch::head(&repo).and_then(|_| ensure_room(&repo, "sdd", &RunName::new("NAME")));
        findings.check(
            "checkout",
            can_start_run.map(|()| repo.location().top.display().to_string()),
        );
        let identity = || repo.git().args(["var", "GIT_COMMITTER_IDENT"]).run();
        findings.check(
            "identity",
            repo.author()
                .and_then(|_| identity())
                .map(|it| it.split_inclusive('>').take(1).collect()),
        );
        findings.require(
            "config",
            read_config(&repo, &FlagSettings::default())
                .and_then(|config| StepContext::new(repo, config)),
        )
    });
    let team = context
        .as_ref()
        .and_then(|context| findings.configuration(context));
    findings.clis(team.as_ref());
    if let Some(context) = &context {
        findings.confinement(context.config.confine);
        findings.disk(
            "worktrees",
            context.pool.dir(),
            "Or set `worktrees` to another directory.",
        );
        findings.disk(
            "records",
            &context.repo.sdd_dir(),
            "They are kept in the git directory.",
        );
        if let Err(error) = findings.leftovers(context) {
            let hint = error
                .hint
                .unwrap_or("`git sdd clean` removes a run.".into());
            findings.note("leftovers", error.message, hint);
        }
    }
    findings.0
}

#[derive(Default)]
struct Findings(Vec<DoctorFinding>);

impl Findings {
    fn add(
        &mut self,
        topic: &'static str,
        level: FindingLevel,
        text: impl Into<String>,
        hint: Option<String>,
    ) {
        self.0.push(DoctorFinding {
            topic,
            level,
            text: text.into(),
            hint,
        });
    }

    fn fine(&mut self, topic: &'static str, text: impl Into<String>) {
        self.add(topic, FindingLevel::Fine, text, None);
    }

    fn note(&mut self, topic: &'static str, text: impl Into<String>, hint: impl Into<String>) {
        self.add(topic, FindingLevel::Note, text, Some(hint.into()));
    }

    /// Records a fault if `result` is an error, and otherwise returns its value and records
    /// nothing.
    fn require<T>(&mut self, topic: &'static str, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| self.add(topic, FindingLevel::Fault, error.message, error.hint))
            .ok()
    }

    /// Records a fault if `result` is an error, and otherwise records its text as fine.
    fn check(&mut self, topic: &'static str, result: Result<String>) {
        if let Some(text) = self.require(topic, result) {
            self.fine(topic, text);
        }
    }

    fn configuration(&mut self, context: &StepContext) -> Option<Team> {
        let StepContext { repo, config, .. } = context;
        let has_file = repo.location().top.join(FILE_NAME).exists();
        let state = if has_file {
            "is valid"
        } else {
            "is not there, and is not needed"
        };
        self.fine("config", format!("{FILE_NAME} {state}"));
        if let unapproved @ 1.. =
            trust::unapproved(repo.location(), &config.repository_approvables).len()
        {
            let text = format!(
                "{unapproved} of the commands and files in {FILE_NAME} have yet to be approved"
            );
            self.note(
                "config",
                text,
                "The first command that needs them shows them, and asks.",
            );
        }
        // Without a commit there is no project to look at. The missing commit has been reported
        // already.
        if let Ok(head) = branch::head(repo) {
            let checks = context
                .project_checks(&head, &head, &[])
                .unwrap_or_default();
            if checks.is_empty() {
                let hint = format!(
                    "Set `check` in {FILE_NAME}, unless your projects lie in subdirectories."
                );
                self.note(
                    "checks",
                    "there is no project check at the top, so a task may land unverified",
                    hint,
                );
            }
            for check in checks {
                self.fine("checks", check.to_string());
            }
            self.require("config", context.check_launchers(&head));
        }
        let team = self.require(
            "agents",
            Team::new(config, &|program| is_installed(repo, program)),
        )?;
        let name = |role, otherwise| {
            team.agent(role)
                .map_or(otherwise, |agent| agent.name.as_str())
        };
        let agent = name(Role::Implementer, "literal");
        let reviewer = name(Role::SpecReviewer, "nobody");
        self.fine(
            "agents",
            format!("{agent} implements, and {reviewer} reviews; logins are not tried"),
        );
        Some(team)
    }

    fn confinement(&mut self, is_wanted: bool) {
        let (why, hint) = match is_wanted.then(worker::confinement_obstacle) {
            Some(None) => return self.fine("confine", "steps cannot write to your checkout"),
            Some(Some(obstacle)) => (
                obstacle,
                "Allow unprivileged user namespaces, or set a `launcher` with a sandbox.",
            ),
            None => (
                "you set `confine = false`",
                "Remove it from your git-sdd/config.toml to confine them.",
            ),
        };
        let text = format!(
            "steps can write to your checkout, where a change to a task's paths is a concern: \
             {why}"
        );
        self.note("confine", text, hint);
    }

    /// Checks the help of every installed CLI. A missing flag is a fault only if the team uses that
    /// CLI.
    fn clis(&mut self, team: Option<&Team>) {
        let installed = BuiltInCli::all().filter(|cli| which::which(cli.name).is_ok());
        let probes: Vec<_> = installed
            .map(|cli| (cli, thread::spawn(move || missing_flags(cli))))
            .collect();
        for (cli, probe) in probes {
            let hint = format!("Update it with `{}`.", cli.install_command);
            match probe.join() {
                Ok(Ok(missing)) if missing.is_empty() => {
                    self.fine(cli.name, "has every flag that git-sdd passes")
                }
                Ok(Ok(missing)) => {
                    let level = if team.is_some_and(|team| team.uses(cli)) {
                        FindingLevel::Fault
                    } else {
                        FindingLevel::Note
                    };
                    let text = format!("its help does not list {}", missing.join(", "));
                    self.add(cli.name, level, text, Some(hint));
                }
                Ok(Err(error)) => self.note(cli.name, error.message, hint),
                Err(_) => self.note(cli.name, "its help could not be read", hint),
            }
        }
    }

    fn disk(&mut self, topic: &'static str, dir: &Path, advice: &str) {
        let existing = dir.ancestors().find(|above| above.exists()).unwrap_or(dir);
        let writable = if existing.is_dir() {
            access(existing, Access::WRITE_OK)
        } else {
            Err(rustix::io::Errno::NOTDIR)
        };
        let (level, text, hint) = match writable.and_then(|()| statvfs(existing)) {
            Err(cause) => (
                FindingLevel::Fault,
                format!("cannot write in {}: {cause}", existing.display()),
                "Make it a directory that you can write.",
            ),
            Ok(disk) => {
                let free = disk.f_bavail.saturating_mul(disk.f_frsize);
                let level = match free {
                    ..MIN_FREE_BYTES => FindingLevel::Fault,
                    MIN_FREE_BYTES..LOW_FREE_BYTES => FindingLevel::Note,
                    _ => FindingLevel::Fine,
                };
                (
                    level,
                    format!("{:.1} GB free in {}", free as f64 / 1e9, dir.display()),
                    "Free some space.",
                )
            }
        };
        self.add(
            topic,
            level,
            text,
            (level != FindingLevel::Fine).then(|| format!("{hint} {advice}")),
        );
    }

    /// Reports earlier runs, worktrees of manual tasks, and idle slots.
    fn leftovers(&mut self, StepContext { repo, pool, .. }: &StepContext) -> Result<()> {
        let before = self.0.len();
        for run_files in RunFiles::all(repo.location()) {
            let name = &run_files.name;
            let status = match run_files.read() {
                Ok(state) => state.status(run_files.is_live()),
                Err(error) => {
                    self.add("leftovers", FindingLevel::Note, error.message, error.hint);
                    continue;
                }
            };
            let hint = match status {
                RunStatus::Running => continue,
                RunStatus::Done => {
                    format!(
                        "Once it is merged, `git sdd clean --run {name}` removes its branches and \
                         records."
                    )
                }
                _ => format!("`git sdd status --run {name}` says how to go on."),
            };
            self.note("leftovers", format!("the run {name} is {status}"), hint);
        }
        let manual_tasks = ManualTask::all(repo)?;
        for (branch, dir) in repo.manual_worktrees() {
            let hint = match manual_tasks.iter().find(|task| task.worktree == dir) {
                Some(task) => {
                    format!(
                        "`git sdd submit --run {0}`, or `git sdd next --give-back --run {0}`.",
                        task.target.name
                    )
                }
                None => "Take what you need, and remove it with `git worktree remove --force \
                         --force`."
                    .to_owned(),
            };
            self.note(
                "leftovers",
                format!("{branch} is being done by hand, in {}", dir.display()),
                hint,
            );
        }
        match pool.idle()?.len() {
            0 if self.0.len() == before => self.fine("leftovers", "none"),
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
    let printed = Git::at(Path::new("/")).arg("--version").run()?;
    let mut numbers = printed
        .split([' ', '.'])
        .filter_map(|word| word.parse::<u32>().ok());
    if numbers
        .next()
        .zip(numbers.next())
        .is_some_and(|version| version < OLDEST_GIT)
    {
        let (major, minor) = OLDEST_GIT;
        return Err(Error::usage(format!("{printed} is too old"))
            .hint(format!("Install git {major}.{minor} or later.")));
    }
    Ok(printed)
}

/// The flags that git-sdd passes to `cli` and that its help does not list.
fn missing_flags(cli: BuiltInCli) -> Result<Vec<&'static str>> {
    let help = process::capture_output(cli.name, cli.help_args)?;
    let mut flags = cli.required_flags.to_vec();
    flags.retain(|flag| {
        !help
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .any(|word| word == *flag)
    });
    Ok(flags)
}
