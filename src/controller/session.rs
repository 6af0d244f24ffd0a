//! Everything that comes before the first step: the plan and the configuration are read and
//! checked, and the run's state is brought up to date with them and with git.

use jiff::Timestamp;

use super::plan_file::PlanFile;
use super::{StepContext, is_installed, progress_file_digests, read_config};
use crate::agent::Program;
use crate::config::{Approvable, CommandUse, FlagSettings, Team};
use crate::distinct::distinct;
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::id::{Rev, RunName};
use crate::plan::{self, Plan};
use crate::project;
use crate::run::{Rules, RunSpec, RunState, Trailers};
use crate::store::{RunFiles, RunStore, Target, branch, trust};

pub struct Session {
    pub context: StepContext,
    pub store: RunStore,
    pub target: Target,
    pub plan: Plan,
    /// The agents, or why there are none. The error matters only to a command that needs an agent.
    pub team: Result<Team>,
    choices: FlagSettings,
    /// `None` if the tasks were typed.
    pub(super) plan_file: Option<PlanFile>,
}

impl Session {
    /// The run as it would be if it started now. Nothing is created or changed.
    pub fn preview(repo: Repo, target: Target, plan: Plan, flags: FlagSettings) -> Result<Self> {
        let store = RunStore::preview(RunFiles::new(repo.location(), &target.name))?;
        let choices = flags.over(store.state.choices.clone());
        let config = Rules::fit_order(read_config(&repo, &choices)?, plan.format)?;
        let team = Team::new(&config, &|program| is_installed(&repo, program));
        let mut session = Self {
            context: StepContext::new(repo, config)?,
            store,
            target,
            plan,
            team,
            choices,
            plan_file: None,
        };
        session.update_state()?;
        Ok(session)
    }

    /// As [`Self::preview`], for a plan in a file, or in the run's records if it was typed.
    pub fn of_file(repo: Repo, mut target: Target, flags: FlagSettings) -> Result<Self> {
        if let Some(requests) = target.requests(&repo)? {
            return Self::preview(repo, target, plan::adhoc(&requests)?, flags);
        }
        let plan_file = Some(PlanFile::new(&repo, &target.source)?);
        let plan = target.take_plan(&repo)?;
        Ok(Self {
            plan_file,
            ..Self::preview(repo, target, plan, flags)?
        })
    }

    /// The same preview under further flags.
    pub fn with_choices(self, flags: FlagSettings) -> Result<Self> {
        let flags = flags.over(self.choices);
        Ok(Self {
            plan_file: self.plan_file,
            ..Self::preview(self.context.repo, self.target, self.plan, flags)?
        })
    }

    pub fn state(&self) -> &RunState {
        &self.store.state
    }

    pub fn repo(&self) -> &Repo {
        &self.context.repo
    }

    /// The team, or the reason why there is none that can keep to the budget. The error is given
    /// only once.
    pub fn resolve_team(&mut self) -> Result<Team> {
        let team = std::mem::replace(&mut self.team, Ok(Team::default()))?;
        team.check_budget(&self.context.config)?;
        self.team = Ok(team.clone());
        Ok(team)
    }

    /// Becomes the run's controller. Nothing is created until every check has passed.
    pub fn take(&mut self) -> Result<()> {
        let repo = &self.context.repo;
        let name = &self.target.name;
        ensure_room(repo, "sdd", name)?;
        ensure_room(repo, &format!("sdd/{name}"), name)?;
        let has_work = self.state().unsettled().next().is_some();
        if has_work {
            branch::ensure_free(repo, &name.branch())?;
            self.context.check_launchers(&self.state().tip)?;
            branch::ensure_pulled(repo, self.state())?;
        }
        self.store = RunStore::lock(repo, self.store.files.clone())?;
        if self.state().begun {
            branch::ensure_exists(repo, self.state())?;
            self.store.adopt(repo)?;
            if has_work {
                self.store.follow_head(repo)?;
            }
        }
        self.update_state()?;
        self.store
            .set_progress_file_digests(progress_file_digests(self.repo(), self.state()))?;
        if self.state().is_shortage_over(
            self.team.as_ref().ok(),
            self.context.config.capacity_wait,
            Timestamp::now(),
        ) {
            self.store.end_shortage()?;
        }
        self.store.sync()
    }

    /// Brings the state up to date with the plan, the flags and git.
    fn update_state(&mut self) -> Result<()> {
        let target = &self.target;
        if self.state().plan.is_empty() {
            self.store
                .open_run(&target.origin(), &target.source, branch::head(self.repo())?)?;
        } else if self.state().plan != target.plan || self.state().plan_id != target.plan_id {
            let message = format!("another plan has just taken the name `{}`", target.name);
            return Err(Error::new(ErrorKind::TryLater, message));
        }
        self.store.set_typed_tasks(self.plan.typed_tasks.clone())?;
        self.store.resume()?;
        self.store.set_choices(self.choices.clone())?;
        self.with_plan(|session, plan| session.keep_task_ids(plan));
        self.update_spec()?;
        if self.state().approval_needs_renewal() {
            self.store.approve()?;
        }
        self.store.reconcile(&self.context.repo)?;
        // Git may know of checkpoints that the journal did not.
        match self.with_plan(|session, plan| session.keep_task_ids(plan)) {
            true => self.update_spec(),
            false => Ok(()),
        }
    }

    /// Calls `change` with the session and its plan apart.
    fn with_plan<T>(&mut self, change: impl FnOnce(&mut Self, &mut Plan) -> T) -> T {
        let mut plan = std::mem::take(&mut self.plan);
        let result = change(self, &mut plan);
        self.plan = plan;
        result
    }

    /// A task that has landed, or that the run knows anything of, keeps its id when it is moved.
    pub(super) fn keep_task_ids(&self, plan: &mut Plan) -> bool {
        let commits = self.store.state.landings.values();
        let landed = commits.filter_map(|landing| match &landing.checkpoint()?.trailers {
            Trailers::Task(checkpoint) => Some((&checkpoint.task, &checkpoint.hash)),
            _ => None,
        });
        let tasks = self.state().task_specs().iter().zip(&self.state().tasks);
        let taken_up = tasks.filter(|(_, task)| task.has_history());
        let known = landed.chain(taken_up.map(|(spec, _)| (&spec.id, &spec.hash)));
        plan.keep_ids(&distinct(known))
    }

    pub(super) fn update_spec(&mut self) -> Result<()> {
        let spec = self.with_plan(Self::spec_of)?;
        self.store.set_spec(spec)
    }

    /// Also resolves the paths in `plan`.
    pub(super) fn spec_of(&mut self, plan: &mut Plan) -> Result<RunSpec> {
        if let Some(proposal) = &self.store.state.proposals.adopted {
            self.context.adopt(proposal);
        }
        // The run's base decides, so that paths and commands do not change, and need approval
        // again, as tasks land.
        let base = match self.state().begun {
            true => self.state().base.clone(),
            false => branch::first_base(self.repo(), self.state())?,
        };
        plan.locate(&self.context.repo.tree_files(&base)?);
        let commands = self.commands(plan, &base)?;
        let spec = RunSpec::new(plan, &self.target.source, &self.context.config, commands);
        Ok(self.state().with_our_notes(spec))
    }

    /// The commands of the run as a whole.
    fn commands(&mut self, plan: &Plan, base: &Rev) -> Result<Vec<Approvable>> {
        let repo = &self.context.repo;
        let config = &self.context.config;
        let predicted = project::predict(&repo.tree_files(base)?, plan, |it| {
            self.context.is_wanted(it)
        });
        let each = |usage, configured: &Option<Vec<String>>, usual: Vec<String>| {
            configured
                .clone()
                .unwrap_or(usual)
                .into_iter()
                .map(move |command| Approvable::new(usage, command))
        };
        let agents = self
            .team
            .iter()
            .flat_map(Team::members)
            .filter_map(|agent| match &agent.program {
                Program::Custom(argv) => Some(Approvable::argv(CommandUse::Agent, argv)),
                _ => None,
            });
        let commands = agents
            .chain(config.approvables())
            .chain(each(CommandUse::Setup, &config.setup, predicted.setups))
            .chain(each(CommandUse::Lock, &None, predicted.locks))
            .chain(each(CommandUse::Check, &config.check, predicted.checks))
            .chain(each(CommandUse::Allowed, &None, predicted.commands));
        let mut commands = distinct(commands);
        commands.sort_by_key(|command| command.usage);
        let keep = std::mem::take(&mut self.context.keep);
        self.context.keep = distinct(keep.into_iter().chain(predicted.keep));
        Ok(commands)
    }

    pub(super) fn remember_approval(&self) -> Result<()> {
        trust::approve(self.repo().location(), &self.state().spec.approvables())
    }

    pub fn rules(&self, team: &Team) -> Result<Rules> {
        let mut rules = Rules::new(&self.context.config, team, self.plan.format);
        rules.has_hooks = self.repo().has_commit_hooks()?;
        rules.untested = self.untested_files()?;
        Ok(rules)
    }
}

/// Git cannot have both a branch `above` and branches under that name.
pub fn ensure_room(repo: &Repo, above: &str, name: &RunName) -> Result<()> {
    if repo.resolve(&format!("refs/heads/{above}"))?.is_none() {
        return Ok(());
    }
    Err(Error::usage(format!(
        "the branch `{above}` leaves git no room for `{}`",
        name.branch()
    ))
    .hint(format!("Rename it: `git branch -m {above} NEW-NAME`.")))
}
