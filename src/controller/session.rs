//! Everything that comes before the first step: the plan and the configuration are read and checked,
//! and the run's state is brought up to date with them and with git.

use jiff::Timestamp;
use std::collections::BTreeSet;

use super::{StepContext, book_digests, is_installed, read_config};
use crate::agent::{Program, ReplyBody, Role};
use crate::config::{Approvable, Choices, CommandUse, FILE_NAME, Team};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::id::{RunName, TaskId};
use crate::plan::Tier;
use crate::plan::scope;
use crate::plan::wording::distinct;
use crate::plan::{self, Format, Parallel, Plan};
use crate::project;
use crate::run::{Event, Rules, RunSpec, RunState, Shortage, TaskSpec};
use crate::store::branch;
use crate::store::{RunFiles, trust};
use crate::store::{RunStore, Target, locate, reconcile};

pub struct Session {
    pub context: StepContext,
    pub store: RunStore,
    pub target: Target,
    pub plan: Plan,
    /// An error only matters to a command that needs an agent.
    pub team: Result<Team>,
    choices: Choices,
}

impl Session {
    /// The run as it would be if it started now. Nothing is created or changed.
    pub fn preview(repo: Repo, target: Target, plan: Plan, flags: Choices) -> Result<Self> {
        let store = RunStore::preview(RunFiles::new(repo.location(), &target.name))?;
        let choices = flags.over(store.state.choices.clone());
        let mut config = read_config(&repo, &choices)?;
        if plan.format == Format::Saved && (config.lookahead || config.parallel == Parallel::Infer) {
            return Err(Error::usage("a saved plan (Section 4) runs strictly in sequence")
                .hint("Leave out --lookahead and --parallel infer."));
        }
        if config.step == Some(true) {
            config.parallel = Parallel::Off;
        }
        let team = Team::new(&config, &|program| is_installed(&repo, program));
        let mut session = Self { context: StepContext::new(repo, config)?, store, target, plan, team, choices };
        session.catch_up()?;
        Ok(session)
    }

    /// As [`Self::preview`], for a plan in a file, or in the run's records if it was typed.
    pub fn of_file(repo: Repo, mut target: Target, flags: Choices) -> Result<Self> {
        let plan = match target.requests(&repo)? {
            Some(requests) => plan::adhoc(&requests)?,
            None => target.take_plan(&repo)?,
        };
        Self::preview(repo, target, plan, flags)
    }

    /// The same preview under further flags.
    pub fn with_choices(self, flags: Choices) -> Result<Self> {
        Self::preview(self.context.repo, self.target, self.plan, flags.over(self.choices))
    }

    pub fn state(&self) -> &RunState {
        &self.store.state
    }

    pub fn repo(&self) -> &Repo {
        &self.context.repo
    }

    /// Takes the team out, or says why there is none that can keep the budget.
    pub fn resolve_team(&mut self) -> Result<Team> {
        let team = std::mem::replace(&mut self.team, Ok(Team::default()))?;
        team.check_budget(&self.context.config)?;
        self.team = Ok(team.clone());
        Ok(team)
    }

    /// Becomes the run's controller. The first thing is created only after all else was found in order.
    pub fn take(&mut self) -> Result<()> {
        let repo = &self.context.repo;
        let name = &self.target.name;
        ["sdd".to_owned(), format!("sdd/{name}")].iter().try_for_each(|above| ensure_room(repo, above, name))?;
        let has_work = (0..self.state().tasks.len()).any(|task| !self.state().is_settled(task));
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
                branch::follow_head(repo, &mut self.store)?;
            }
        }
        self.catch_up()?;
        let books = book_digests(self.repo(), self.state());
        if books != self.state().books {
            self.store.record(Event::Read { books })?;
        }
        let state = self.state();
        // To come back after the reset time is to say "try again".
        let due =
            state.capacity_returns(self.context.config.capacity_wait).is_some_and(|time| time <= Timestamp::now());
        if (due && !state.shortage_is_answered()) || self.shortage_is_moot() {
            self.store.record(Event::Waited)?;
        }
        self.store.sync()
    }

    /// Another agent or model has the role now, or the task that was waiting for it is gone.
    fn shortage_is_moot(&self) -> bool {
        let (Some(Shortage { role, agent: starved, .. }), Ok(team)) = (&self.state().shortage, &self.team) else {
            return false;
        };
        let tiers = [Tier::Mechanical, Tier::Integration, Tier::Architecture];
        let is_same =
            team.agent(*role).is_some_and(|agent| tiers.iter().any(|tier| agent.label(*role, *tier) == *starved));
        !is_same || (*role != Role::FinalReviewer && !self.state().tasks.iter().any(|task| task.awaiting_capacity))
    }

    fn catch_up(&mut self) -> Result<()> {
        if self.state().plan.is_empty() {
            self.store.record(self.target.opened(locate::head(self.repo())?))?;
        } else if self.state().plan != self.target.plan || self.state().plan_id != self.target.plan_id {
            return Err(Error::new(
                ErrorKind::TryLater,
                format!("another plan has just taken the name `{}`", self.target.name),
            ));
        }
        if self.state().requests != self.plan.requests {
            self.store.record(Event::Requested { requests: self.plan.requests.clone() })?;
        }
        self.store.record(Event::Resumed)?;
        if self.state().choices != self.choices {
            self.store.record(Event::Chose { choices: self.choices.clone() })?;
        }
        let commands = self.commands()?;
        let mut agenda = RunSpec::new(&self.plan, &self.target.source, &self.context.config, commands);
        if agenda.format == Format::Project {
            agenda.tasks.iter_mut().for_each(|card| card.our_notes = self.our_notes(card));
        }
        if *self.state().spec != agenda {
            self.store.record(Event::Planned { agenda: Box::new(agenda) })?;
        }
        // An approval that 0.1.0 stored still holds. It is renewed, so that edits to what it left out are noticed.
        if self.state().is_approved() && self.state().approved.as_ref().is_some_and(|agenda| agenda.is_partial()) {
            self.store.record(Event::Approved)?;
        }
        self.store.reconcile(&self.context.repo).map(drop)
    }

    /// The notes of the task's own reports that its text holds.
    fn our_notes(&self, card: &TaskSpec) -> Vec<String> {
        let state = self.state();
        let steps = state.index_of(&card.id).into_iter().flat_map(|task| &state.tasks[task].steps);
        let notes = steps.filter_map(|step| match &state.step(*step).reply()?.body {
            ReplyBody::Report(report) => Some(report.notes.trim()),
            _ => None,
        });
        distinct(notes.filter(|notes| !notes.is_empty() && card.text.contains(notes)).map(str::to_owned))
    }

    /// What will run for the run as a whole. It is read from the run's base, so that it does not change,
    /// and need approval again, as tasks land.
    fn commands(&mut self) -> Result<Vec<Approvable>> {
        let repo = &self.context.repo;
        let config = &self.context.config;
        let state = &self.store.state;
        let base = match state.begun {
            true => state.base.clone(),
            false => reconcile::base_of(repo, state, &reconcile::first_tip(repo, state)?)?,
        };
        let outlook = project::predict(&repo.files(&base)?, &self.plan);
        let each = |usage, configured: &Option<Vec<String>>, usual: Vec<String>| {
            configured.clone().unwrap_or(usual).into_iter().map(move |command| Approvable::new(usage, command))
        };
        let agents = self.team.iter().flat_map(Team::members).filter_map(|agent| match &agent.program {
            Program::Custom(argv) => Some(Approvable::argv(CommandUse::Agent, argv)),
            _ => None,
        });
        let commands = agents
            .chain(config.approvables())
            .chain(each(CommandUse::Setup, &config.setup, outlook.setups))
            .chain(each(CommandUse::Check, &config.check, outlook.checks))
            .chain(each(CommandUse::Allowed, &None, outlook.commands));
        let mut commands = distinct(commands);
        commands.sort_by_key(|command| command.usage);
        let keep = std::mem::take(&mut self.context.keep);
        self.context.keep = distinct(keep.into_iter().chain(outlook.keep));
        Ok(commands)
    }

    /// Every command that approving the run approves.
    pub fn approvables(&self) -> Vec<Approvable> {
        let cards = self.state().task_specs().iter();
        let own = cards.flat_map(|card| {
            card.checks.iter().filter_map(|check| check.shell()).chain(card.commands.iter().map(String::as_str))
        });
        self.state()
            .spec
            .commands
            .iter()
            .cloned()
            .chain(own.map(|command| Approvable::new(CommandUse::Check, command)))
            .collect()
    }

    pub(super) fn remember_approval(&self) -> Result<()> {
        trust::approve(self.repo().location(), &self.approvables())
    }

    /// What the user should know before approving: files that the run will not see, or cannot commit.
    pub fn warnings(&self) -> Result<Vec<String>> {
        self.warnings_given(self.repo().uncommitted()?)
    }

    /// Those that need no walk of the user's checkout, whose time grows with the repository.
    pub fn quick_warnings(&self) -> Result<Vec<String>> {
        self.warnings_given(Vec::new())
    }

    fn warnings_given(&self, mut unseen: Vec<String>) -> Result<Vec<String>> {
        const LISTED: usize = 8;
        let list = |paths: &[String]| match paths.len().saturating_sub(LISTED) {
            0 => paths.join(", "),
            more => format!("{} and {more} more", paths[..LISTED].join(", ")),
        };
        unseen.retain(|path| {
            *path != self.target.source
                && path != FILE_NAME
                && !(path.ends_with('/') && self.target.source.starts_with(path.as_str()))
        });
        let declared: BTreeSet<_> = self.plan.tasks.iter().flat_map(|task| &task.files).map(String::as_str).collect();
        let ignored =
            self.repo().ignored(&Vec::from_iter(declared.into_iter().filter(|path| scope::is_one_file(path))))?;
        let ignored = ignored.into_iter().filter(|(_, rule)| rule.is_in_tree()).map(|(path, _)| path).collect();
        let warnings = [
            (unseen, "The run starts from commits, and will not see your uncommitted changes to"),
            (ignored, "Git ignores these declared paths, so no checkpoint will hold them:"),
        ];
        let is_launched = self.context.config.launchers.iter().next().is_some();
        let hooks = (is_launched && self.repo().has_commit_hooks()?)
            .then(|| "The commit hooks, and `setup` for them, run on this machine, not behind the launcher".to_owned());
        let is_new = self.target.follows.as_ref().map(|earlier| {
            format!(
                "This is taken for a new plan, so no task of the merged run `{earlier}` counts as done. \
                 If it is an edit, keep that plan's title or its first task"
            )
        });
        Ok(warnings
            .iter()
            .filter(|(paths, _)| !paths.is_empty())
            .map(|(paths, what)| format!("{what} {}", list(paths)))
            .chain(hooks)
            .chain(is_new)
            .collect())
    }

    /// Says so if the starting branch has commits that the run does not see, such as a fix meant for it.
    pub fn unseen_commits(&self) -> Result<Option<String>> {
        let repo = self.repo();
        let state = self.state();
        let Some(from) = state.from.as_ref().filter(|_| !state.ready().is_empty()) else { return Ok(None) };
        let Some(theirs) = repo.resolve(&format!("refs/heads/{from}"))? else { return Ok(None) };
        Ok((!repo.is_ancestor(&theirs.commit, &state.tip.commit)?).then(|| {
            format!(
                "{from} has commits that the run does not see. To bring the two together, stop and run `git sdd merge`."
            )
        }))
    }

    pub fn rules(&self, team: &Team) -> Result<Rules> {
        Ok(Rules { hooks: self.repo().has_commit_hooks()?, ..Rules::new(&self.context.config, team, self.plan.format) })
    }

    /// The named tasks, refused if one of them waits for a task that is neither settled nor among them.
    pub fn select(&self, ids: &[String]) -> Result<BTreeSet<usize>> {
        let state = self.state();
        let chosen: BTreeSet<_> = ids.iter().map(|id| state.find(id)).collect::<Result<_>>()?;
        if let Some(left) = chosen.iter().find(|task| state.is_settled(**task) && !state.is_done(**task)) {
            let card = state.task_spec(*left);
            return Err(Error::usage(format!("task {} was skipped or reverted", card.id))
                .hint(format!("`git sdd redo {} --run {}` runs it after all.", card.id, state.name)));
        }
        for task in chosen.iter().filter(|task| !state.is_settled(**task)) {
            if let Some(need) = state.missing_dependency(*task) {
                return Err(Error::usage(format!(
                    "task {} depends on task {need}, which has not landed",
                    state.task_spec(*task).id
                ))
                .hint(format!(
                    "`git sdd redo {need}` runs that one, and `git sdd run` asks whether to go on without it."
                )));
            }
            let missing = state.waits_among(*task, Some(&chosen)).into_iter().filter(|need| !chosen.contains(need));
            let missing: Vec<&TaskId> = missing.map(|need| &state.task_spec(need).id).collect();
            if let Some(first) = missing.first() {
                let names: Vec<_> = missing.iter().map(|id| id.as_str()).collect();
                return Err(Error::usage(format!(
                    "task {} waits for what has not landed: task {}",
                    state.task_spec(*task).id,
                    names.join(", ")
                ))
                .hint(format!(
                    "Start with `git sdd run --task {first}`, or let `git sdd run --next` take what is ready."
                )));
            }
        }
        Ok(chosen)
    }
}

/// Git cannot have both a branch `above` and branches under that name.
pub fn ensure_room(repo: &Repo, above: &str, name: &RunName) -> Result<()> {
    if repo.resolve(&format!("refs/heads/{above}"))?.is_none() {
        return Ok(());
    }
    Err(Error::usage(format!("the branch `{above}` leaves git no room for `{}`", name.branch()))
        .hint(format!("Rename it: `git branch -m {above} NEW-NAME`.")))
}
