//! Which run is meant: by its name, by its plan, or by being the latest.

use std::path::Path;

use super::naming::{self, Found};
use super::{RunCommits, RunStore, reconcile};
use crate::error::{Doing, Error, Result};
use crate::git::Repo;
use crate::id::{Digest, PlanId, Rev, RunName};
use crate::plan::{self, Plan};
use crate::project::Tree;
use crate::run::{Commit, Event, Fingerprint, PlanOrigin, RunEnd, RunSpec, RunState, TaskSpec, Trailers};
use crate::store::RunFiles;
use crate::worker::redirect;

/// The plan that `run` takes when there is no other.
const PROJECT_PLAN: &str = ".claude/tasks.json";

/// A run that exists, or is about to.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub name: RunName,
    /// What `Sdd-Plan` says.
    pub plan: String,
    pub plan_id: PlanId,
    /// Where the plan is read from: a path from the top of the repository, or an absolute one.
    pub source: String,
    /// A wording that is known to be this run's plan. Any other may be a new plan in the same file.
    pub fingerprint: Option<Fingerprint>,
    /// The run of the merged plan that this one has taken the place of, until this one has a run.
    pub follows: Option<RunName>,
    /// The plan, if it had to be read to find the run.
    pub parsed: Option<Plan>,
}

impl Target {
    pub fn of(state: &RunState) -> Self {
        let PlanOrigin { run, plan, plan_id, fingerprint } = state.origin();
        Self { name: run, plan, plan_id, source: state.source.clone(), fingerprint, ..Self::default() }
    }

    /// The run of the plan at `path`, as the user typed it.
    pub fn of_plan(repo: &Repo, path: &Path, name: Option<&str>) -> Result<Self> {
        let missing = |cause| {
            Error::usage(format!("cannot read the plan {}: {cause}", path.display()))
                .hint("Check the path. `git sdd plan GOAL` writes a plan.")
        };
        path.metadata().map_err(missing)?;
        // The plan may itself be a link, and is known by where that link is.
        let absolute = std::path::absolute(path).map_err(missing)?;
        let dir = absolute.parent().unwrap_or(&absolute).canonicalize().map_err(missing)?;
        let file = absolute.file_name().unwrap_or_default();
        let absolute = dir.join(file);
        let (plan, source) = match absolute.strip_prefix(&repo.location().top) {
            Ok(within) => (within.display().to_string(), within.display().to_string()),
            // A checkpoint is published, and must not tell where the user keeps their files.
            Err(_) => {
                let place = Digest::of([dir.as_os_str().as_encoded_bytes()]);
                (format!("outside-{}/{}", &place.as_str()[..8], file.display()), absolute.display().to_string())
            }
        };
        let plan = plan.replace(char::is_control, " ").trim().to_owned();
        let target = Self { plan, source, ..Self::default() };
        let parsed = read_plan(repo, &target.source, &target.read(repo)?)?;
        let Found { name, plan_id, follows } = naming::run_for(repo, &target.plan, &parsed, name)?;
        Ok(Self { name, plan_id, follows, parsed: Some(parsed), ..target })
    }

    /// The run's plan as its file has it now. A file that holds a new plan is refused.
    pub fn take_plan(&mut self, repo: &Repo) -> Result<Plan> {
        if let Some(plan) = self.parsed.take() {
            return Ok(plan);
        }
        let plan = read_plan(repo, &self.source, &self.read(repo)?)?;
        if self.fingerprint != Some(Fingerprint::of(&plan))
            && naming::is_replaced(repo, &view_run(repo, Some(self.name.as_str()))?.1, &plan)?
        {
            let Self { name, source, .. } = self;
            return Err(Error::usage(format!("{source} now holds another plan than that of the run `{name}`")).hint(
                format!("`git sdd run {source}` starts the new one. To go on with `{name}`, put its plan back."),
            ));
        }
        Ok(plan)
    }

    /// The named run; or the latest that is unfinished, else the project's, else the latest.
    pub fn to_resume(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let project = repo.location().top.join(PROJECT_PLAN);
        let names = run_names(repo)?;
        if let Some(wanted) = name {
            return match names.contains(&RunName::new(wanted)) || !project.exists() {
                true => Ok(Self::of(&view_run(repo, name)?.1)),
                false => Self::of_plan(repo, &project, name),
            };
        }
        for (_, state) in RunFiles::readable(repo.location()) {
            if !state.plan.is_empty() && state.ending != Some(RunEnd::Done) {
                return Ok(Self::of(&state));
            }
        }
        if project.exists() {
            Self::of_plan(repo, &project, None)
        } else if names.is_empty() {
            Err(Error::usage(format!("there is no run to resume, and no {PROJECT_PLAN}"))
                .hint("Name a plan: `git sdd run PLAN`. `git sdd demo` shows a sample run."))
        } else {
            Ok(Self::of(&view_run(repo, None)?.1))
        }
    }

    /// The plan's bytes: from the user's checkout, or from the run branch if only that has them.
    pub fn read(&self, repo: &Repo) -> Result<Vec<u8>> {
        use std::io::Read;
        let mut bytes = Vec::new();
        let file = std::fs::File::open(repo.location().top.join(&self.source));
        match file.and_then(|file| file.take(plan::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Ok(_) => Ok(bytes),
            Err(cause) => {
                let tip = reconcile::branch_tip(repo, &self.name)?;
                let committed = tip.and_then(|tip| repo.files(&tip).ok()?.read(&self.source));
                committed.ok_or_else(|| {
                    Error::usage(format!("cannot read the plan {}: {cause}", self.source))
                        .hint("A plan is one file, and its run needs it where it was.")
                })
            }
        }
    }

    pub fn opened(&self, head: Rev) -> Event {
        let Self { name, plan, plan_id, source, .. } = self.clone();
        Event::Opened { run: name, plan, plan_id, source, head }
    }
}

/// The plan in `bytes`, which may name files of the user's checkout by their absolute paths.
pub fn read_plan(repo: &Repo, path: &str, bytes: &[u8]) -> Result<Plan> {
    plan::read_in(redirect::checkout(&repo.location().top), path, bytes)
}

pub fn commits_of(repo: &Repo, name: &RunName) -> Result<Vec<Commit>> {
    let Some(tip) = reconcile::branch_tip(repo, name)? else { return Ok(Vec::new()) };
    Ok(repo.stamped(&tip.commit, None)?.into_iter().filter(|commit| commit.origin.run == *name).collect())
}

/// Every run, the latest first: those with a journal, then those that only have checkpoints.
pub fn run_names(repo: &Repo) -> Result<Vec<RunName>> {
    let mut names = Vec::new();
    for records in RunFiles::all(repo.location()) {
        names.extend(records.plan().map(|_| records.name));
    }
    let mut others = Vec::new();
    for (branch, tip) in repo.refs("refs/heads/sdd/")?.into_iter().chain(repo.refs("refs/remotes/")?) {
        let name = branch
            .strip_suffix("/main")
            .and_then(|rest| rest.rsplit_once('/'))
            .filter(|(above, _)| above.ends_with("/sdd"));
        if let Some(name) = name.map(|(_, name)| RunName::from(name)).filter(|name| !names.contains(name)) {
            let last = repo.stamped(&tip, None)?.into_iter().rfind(|commit| commit.origin.run == name);
            others.extend(last.map(|commit| (std::cmp::Reverse(commit.at), name)));
        }
    }
    others.sort();
    for (_, name) in others {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

/// The named run, or the latest, of those that have not been cleaned away.
pub fn kept_run(repo: &Repo, name: Option<&str>) -> Result<Option<RunName>> {
    let names = run_names(repo)?;
    match name.map(RunName::new) {
        Some(name) if !names.contains(&name) => Err(no_run_named(&name, &names)),
        name => Ok(name.or(names.into_iter().next())),
    }
}

fn no_run() -> Error {
    Error::usage("there is no run in this repository").hint("Start one with `git sdd run PLAN`.")
}

fn no_run_named(name: &RunName, known: &[RunName]) -> Error {
    let known: Vec<_> = known.iter().map(RunName::as_str).collect();
    let cure =
        if known.is_empty() { "There is none.".to_owned() } else { format!("The runs here: {}.", known.join(", ")) };
    Error::usage(format!("there is no run named `{name}`")).hint(cure)
}

/// Our commits in HEAD's history, oldest first: all that is left of a run that was merged and cleaned.
pub fn merged_commits(repo: &Repo) -> Result<Vec<Commit>> {
    repo.head()?.map_or(Ok(Vec::new()), |head| repo.stamped(&head.commit, None))
}

/// A remote keeps the branch of a run that was merged and cleaned long ago, so such a branch does not outrank the history.
fn latest_run(repo: &Repo) -> Result<RunName> {
    let Some(kept) = kept_run(repo, None)? else {
        return Ok(merged_commits(repo)?.pop().ok_or_else(no_run)?.origin.run);
    };
    if RunFiles::new(repo.location(), &kept).plan().is_some() || reconcile::local_tip(repo, &kept)?.is_some() {
        return Ok(kept);
    }
    let pushed_at = commits_of(repo, &kept)?.pop().map(|commit| commit.at);
    let merged = merged_commits(repo)?;
    let is_merged = merged.iter().any(|commit| commit.origin.run == kept);
    Ok(merged
        .last()
        .filter(|last| is_merged && Some(last.at) >= pushed_at)
        .map_or(kept, |last| last.origin.run.clone()))
}

/// Refuses to guess that the user means the run of a plan which they have replaced since.
pub fn ensure_plan_is_current(repo: &Repo, state: &RunState) -> Result<()> {
    let plan = Target::of(state).read(repo).and_then(|bytes| read_plan(repo, &state.source, &bytes));
    if !plan.map_or(Ok(false), |plan| naming::is_replaced(repo, state, &plan))? {
        return Ok(());
    }
    let RunState { name, source, .. } = state;
    Err(Error::usage(format!("the latest run, `{name}`, is of an earlier plan than the one that {source} holds now"))
        .hint(format!("Name the run that you mean, as in --run {name}.")))
}

/// The named run, or the latest, as it stands. It changes nothing, and where there is no journal, as
/// in a clone or after `clean`, it goes by git alone.
pub fn view_run(repo: &Repo, name: Option<&str>) -> Result<(RunFiles, RunState)> {
    let name = match name {
        Some(name) => RunName::new(name),
        None => latest_run(repo)?,
    };
    let mut store = RunStore::preview(RunFiles::new(repo.location(), &name))?;
    if store.state.plan.is_empty() {
        recall(repo, &mut store)?;
        store.state.is_cleaned = reconcile::branch_tip(repo, &name)?.is_none();
    }
    let updated = store.state.updated;
    let elapsed = store.state.elapsed;
    store.reconcile(repo)?;
    store.state.updated = updated;
    store.state.elapsed = elapsed;
    Ok((store.files, store.state))
}

/// Records what the checkpoints, and the plan if it is at hand, say of a run that has no journal here.
pub fn recall(repo: &Repo, store: &mut RunStore) -> Result<()> {
    let name = store.files.name.clone();
    let branch = reconcile::branch_tip(repo, &name)?;
    let is_cleaned = branch.is_none();
    let mut commits = if is_cleaned { merged_commits(repo)? } else { commits_of(repo, &name)? };
    commits.retain(|commit| commit.origin.run == name);
    let Some(last) = commits.last().cloned() else { return Err(no_run_named(&name, &run_names(repo)?)) };
    let PlanOrigin { plan, plan_id, .. } = last.origin.clone();
    // `--name` can give a new plan the name of one that was cleaned away.
    commits.retain(|commit| commit.origin.plan == plan && commit.origin.plan_id == plan_id);
    let tip = branch.unwrap_or_else(|| last.on_branch().0.clone());
    let target = Target { name, source: plan.clone(), plan, plan_id, ..Target::default() };
    // A trailer may come from anyone, so it does not get to name a file outside the checkout.
    let inside = Path::new(&target.source).components().all(|part| matches!(part, std::path::Component::Normal(_)));
    let plan =
        inside.then(|| target.read(repo).and_then(|bytes| read_plan(repo, &target.source, &bytes)).ok()).flatten();
    let plan = plan.filter(|plan| naming::earlier_plan_of(repo, &Vec::from_iter(&commits)).is_continued_by(plan));
    let config = crate::config::Config::new(Default::default(), Default::default(), &Default::default());
    let mut agenda = plan.map(|plan| RunSpec::new(&plan, &target.source, &config, Vec::new())).unwrap_or_default();
    for commit in &commits {
        if let Trailers::Task(checkpoint) = &commit.trailers
            && !agenda.tasks.iter().any(|card| card.id == checkpoint.task)
        {
            let id = checkpoint.task.clone();
            let hash = checkpoint.hash.clone();
            let rank = agenda.tasks.len();
            agenda.tasks.push(TaskSpec {
                id,
                hash,
                rank,
                title: commit.subject.clone(),
                message: commit.subject.clone(),
                ..TaskSpec::default()
            });
        }
    }
    let from = repo.current_branch()?.filter(|branch| !branch.starts_with("sdd/"));
    let base = commits[0].on_branch().1.clone();
    store.record(target.opened(base.clone()))?;
    let all = repo.stamped(&tip.commit, None)?.into_iter().filter(|commit| store.state.owns(commit)).collect();
    store.record(Event::Stopped { ending: RunEnd::Paused })?;
    store.record(Event::Planned { agenda: Box::new(agenda) })?;
    store.record(Event::Began { base, from: from.clone() })?;
    if is_cleaned {
        store.record(Event::Followed { commit: tip.commit.clone() })?;
    }
    store.record(Event::Reconciled { tip, commits: all, complete: true })?;
    let head = head(repo)?;
    let is_merged =
        is_cleaned || RunCommits::new(repo, &store.state).compare(&store.state.tip, &head)?.missing.is_empty();
    from.filter(|_| is_merged).map_or(Ok(()), |into| store.record(Event::Merged { into, books: Vec::new() }).map(drop))
}

impl RunStore {
    /// Becomes the only writer of a run that exists, with or without its plan, to move its branch.
    pub fn open(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let (records, _) = view_run(repo, name)?;
        let mut store = Self::lock(repo, records)?;
        if store.state.plan.is_empty() {
            recall(repo, &mut store)?;
        }
        if store.state.begun {
            super::branch::ensure_exists(repo, &store.state)?;
        }
        store.reconcile(repo)?;
        Ok(store)
    }

    /// The same, but a run that was cleaned away is not brought back.
    pub fn open_kept(repo: &Repo, name: Option<&str>) -> Result<Self> {
        Self::open(repo, Some(kept_run(repo, name)?.ok_or_else(no_run)?.as_str()))
    }
}

pub fn head(repo: &Repo) -> Result<Rev> {
    repo.head().doing(|| "read HEAD")?.ok_or_else(|| {
        Error::usage("this repository has no commit to start from")
            .hint("Make one: `git commit --allow-empty -m \"Start\"`.")
    })
}
