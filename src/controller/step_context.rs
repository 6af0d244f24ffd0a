//! Where steps run: a repository's slots, and what its configuration and its manifests say a
//! worktree needs. Every command that runs an agent or a check uses a [`StepContext`].

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use super::local_files;
use crate::agent::{Call, Proposal, Role};
use crate::config::{Agent, Config};
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::{ObjectId, Rev};
use crate::plan::{Check, Tier};
use crate::process::set_stall_time;
use crate::project::{self, Project};
use crate::run::job::{Environment, Job, JobKind};
use crate::run::judge::{CommandKind, ProjectRole};
use crate::slots::user_dirs::{self, base_dir, home};
use crate::slots::{CopiedFiles, SlotPool};
use crate::worker::{WorkerClient, remote};

type Detected = HashMap<(ObjectId, Vec<String>), Rc<[Project]>>;

pub struct StepContext {
    pub repo: Repo,
    pub config: Config,
    pub pool: SlotPool,
    pub runner: WorkerClient,
    /// The caches of every project in the plan, so that a task in one does not wipe another's.
    pub(super) keep: Vec<String>,
    detected: RefCell<Detected>,
    is_trusted_by_mise: OnceCell<bool>,
}

impl StepContext {
    /// Creates nothing.
    pub fn new(repo: Repo, config: Config) -> Result<Self> {
        set_stall_time(config.check_timeout);
        let root = match &config.worktrees {
            Some(dir) => match dir.strip_prefix("~/") {
                Some(rest) => home()?.join(rest),
                None => dir.into(),
            },
            None => user_dirs::cache()?,
        };
        let top = &repo.location().top;
        let has_parent_dir = root
            .components()
            .any(|part| part == std::path::Component::ParentDir);
        if config.worktrees.is_some() && !has_parent_dir && top.join(&root).starts_with(top) {
            return Err(Error::usage(format!(
                "`worktrees` names {}, which is inside the checkout",
                root.display()
            ))
            .hint(
                "Name a directory outside it: tools in a worktree would find the checkout's files \
                 above them.",
            ));
        }
        CopiedFiles::read(top, &config.copy)?;
        Ok(Self {
            keep: project::default_keep(|dir| repo.would_ignore(dir)),
            pool: SlotPool::new(repo.location(), &root),
            runner: WorkerClient::new(repo.location(), &config.launchers),
            detected: RefCell::default(),
            is_trusted_by_mise: OnceCell::new(),
            repo,
            config,
        })
    }

    /// Refuses a launcher that is missing, or whose worker could not reproduce a checkout of `at`.
    pub fn check_launchers(&self, at: &Rev) -> Result<()> {
        for launcher in self.config.launchers.iter() {
            remote::find_launcher(launcher, &self.repo.location().top)?;
        }
        if self.config.launchers.iter().next().is_some() {
            self.repo.checkout_config(at)?;
        }
        Ok(())
    }

    /// A project with no manifest is only a guess at how its tests run, which a `check` replaces.
    pub(super) fn is_wanted(&self, project: &Project) -> bool {
        project.manifest.is_some() || self.config.check.is_none()
    }

    pub(super) fn adopt(&mut self, proposal: &Proposal) {
        self.config.adopt(proposal);
        self.detected.get_mut().clear();
    }

    pub(super) fn projects(&self, at: &Rev, paths: &[String]) -> Result<Rc<[Project]>> {
        const REMEMBERED: usize = 64;
        let mut detected = self.detected.borrow_mut();
        let key = (at.tree.clone(), paths.to_vec());
        if let Some(projects) = detected.get(&key) {
            return Ok(Rc::clone(projects));
        }
        if detected.len() >= REMEMBERED {
            detected.clear();
        }
        let found = project::detect(&self.repo.tree_files(at)?, paths).into_iter();
        let projects: Rc<[Project]> = found.filter(|it| self.is_wanted(it)).collect();
        detected.insert(key, Rc::clone(&projects));
        Ok(projects)
    }

    /// What a worktree at `at` needs for work on `paths`. `of_plan` are the plan's commands that
    /// install or generate something.
    pub fn environment(
        &self,
        at: &Rev,
        paths: &[String],
        of_plan: &[String],
    ) -> Result<Environment> {
        let projects = self.projects(at, paths)?;
        let tree = self.repo.tree_files(at)?;
        let mut setup = match &self.config.setup {
            Some(commands) => project::configured_setup(commands, &tree, paths, &projects),
            None => distinct(projects.iter().flat_map(Project::setup).cloned()),
        };
        setup.extend(project::plan_setup(
            of_plan, &setup, &tree, paths, &projects,
        ));
        let instructions = local_files::instructions(&self.repo, &tree, paths);
        let usual = self
            .keep
            .iter()
            .chain(projects.iter().flat_map(|project| &project.keep))
            .cloned();
        Ok(Environment {
            keep: self.config.keep.clone().unwrap_or_else(|| distinct(usual)),
            copy: distinct(self.config.copy.iter().cloned().chain(instructions)),
            neighbours: project::beside_checkout(&tree, paths),
            is_trusted_by_mise: *self
                .is_trusted_by_mise
                .get_or_init(|| local_files::is_trusted_by_mise(&self.repo)),
            junit: self.config.junit.clone(),
            setup,
            setup_timeout: self.config.check_timeout,
            // The innermost project's tools come first.
            bins: distinct(
                projects
                    .iter()
                    .rev()
                    .flat_map(|project| project.bins.clone()),
            ),
            confine: self.config.confine,
            origin: None,
        })
    }

    /// The project check for a change to `paths` that leads from `base` to `at`.
    pub fn project_checks(&self, base: &Rev, at: &Rev, paths: &[String]) -> Result<Vec<Check>> {
        if let Some(commands) = &self.config.check {
            return Ok(distinct(commands.iter().map(Check::command)));
        }
        let before = self.projects(base, paths)?;
        let now = self.projects(at, paths)?;
        let files = self.repo.tree_files(at)?;
        Ok(project::check_commands(&before, &now, &files)
            .into_iter()
            .map(Check::command)
            .collect())
    }

    /// The same, with what each command is to the change.
    pub fn project_roles(
        &self,
        base: &Rev,
        at: &Rev,
        paths: &[String],
    ) -> Result<Vec<(Check, ProjectRole)>> {
        let before = self.project_checks(base, base, paths)?;
        let projects = self.projects(at, paths)?;
        let checks = self.project_checks(base, at, paths)?;
        let kind = |check: &Check| CommandKind::of(&check.to_string());
        let has_tests = checks.iter().any(|it| kind(it) == CommandKind::Tests);
        let is_lint = |check: &Check| {
            let mut found = projects
                .iter()
                .flat_map(|it| it.lints.iter().chain(&it.build));
            match self.config.check {
                None => found.any(|it| Some(it.as_str()) == check.shell_command()),
                // Beside tests, a lint that a model proposed is no more of a gate than a detected one.
                Some(_) => {
                    !self.config.sets_check() && has_tests && kind(check) == CommandKind::Lint
                }
            }
        };
        let with_role = |check: &Check| {
            let role = match before.contains(check) {
                false => ProjectRole::New,
                true if is_lint(check) => ProjectRole::Lint,
                true => ProjectRole::Tests,
            };
            (check.clone(), role)
        };
        Ok(checks.iter().map(with_role).collect())
    }

    /// The usual build, test and format commands of the projects above `paths`.
    pub fn project_commands(&self, at: &Rev, paths: &[String]) -> Result<Vec<String>> {
        Ok(distinct(
            self.projects(at, paths)?
                .iter()
                .flat_map(|project| project.commands.clone()),
        ))
    }

    /// A job with HEAD detached at `at`. `keep_as` is the ref for any commit that it makes.
    pub fn job(
        &self,
        at: &Rev,
        paths: &[String],
        of_plan: &[String],
        keep_as: String,
        kind: JobKind,
    ) -> Result<Job> {
        let timeout = match kind {
            JobKind::Edit { .. } | JobKind::Consult(_) => self.config.agent_timeout,
            _ => self.config.check_timeout,
        };
        Ok(Job {
            branch: None,
            at: at.clone(),
            keep_as,
            paths: paths.to_vec(),
            environment: self.environment(at, paths, of_plan)?,
            timeout,
            kind,
        })
    }

    /// A call that may run no command, outside any run.
    pub fn call(&self, agent: &Agent, role: Role, tier: Tier, brief: String) -> Call {
        Call {
            program: agent.program.clone(),
            role,
            model: agent.model(role, tier),
            permissions: self.config.permissions,
            commands: Vec::new(),
            brief,
            env: BTreeMap::new(),
            settings: self.config.settings_for(&agent.program),
            silence_timeout: self.config.silence_timeout,
        }
    }

    /// Where worktrees are that hold a person's own work. A cache directory may be emptied at any
    /// time.
    pub fn data_dir(&self) -> Result<PathBuf> {
        Ok(base_dir("XDG_DATA_HOME", ".local/share")?
            .join("git-sdd")
            .join(self.pool.dir().file_name().unwrap_or_default()))
    }
}

/// What an agent's environment says of its call. The run and the task are empty for a call outside
/// any run.
pub fn call_variables(run: &str, task: &str, attempt: u32) -> BTreeMap<String, String> {
    let variables = [
        ("SDD_RUN", run),
        ("SDD_TASK", task),
        ("SDD_ATTEMPT", &attempt.to_string()),
    ];
    variables
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into()
}
