//! Finds a run by its name, or the latest run, and rebuilds one that has no journal here from its
//! checkpoints.

use std::path::{Component, Path};

use super::branch::{self, commits_of, merged_commits};
use super::plan_file::{current_tag, earlier_plan_of, load_plan};
use super::{RunCommits, RunFiles, RunStore};
use crate::config::Config;
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::RunName;
use crate::run::{Commit, PlanOrigin, RunEnd, RunSpec, RunState, TaskSpec, Trailers};

/// Every run, the latest first: those with a journal, then those that only have checkpoints.
pub fn run_names(repo: &Repo) -> Result<Vec<RunName>> {
    let mut names = Vec::new();
    for files in RunFiles::all(repo.location()) {
        names.extend(files.plan().map(|_| files.name));
    }
    let mut others = Vec::new();
    for (branch, tip) in repo
        .refs("refs/heads/sdd/")?
        .into_iter()
        .chain(repo.refs("refs/remotes/")?)
    {
        if let Some((above, name)) = branch
            .strip_suffix("/main")
            .and_then(|rest| rest.rsplit_once('/'))
            && above.ends_with("/sdd")
            && let name = RunName::from(name)
            && !names.contains(&name)
        {
            let last = repo
                .sdd_commits(&tip, None)?
                .into_iter()
                .rfind(|commit| commit.origin.run == name);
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
    let hint = if known.is_empty() {
        "There is none.".to_owned()
    } else {
        format!("The runs here: {}.", known.join(", "))
    };
    Error::usage(format!("there is no run named `{name}`")).hint(hint)
}

/// A remote keeps the branch of a run that was merged and cleaned long ago, so such a branch does
/// not outrank the history.
fn latest_run(repo: &Repo) -> Result<RunName> {
    let Some(kept) = kept_run(repo, None)? else {
        return Ok(merged_commits(repo)?.pop().ok_or_else(no_run)?.origin.run);
    };
    if RunFiles::new(repo.location(), &kept).plan().is_some()
        || branch::local_tip(repo, &kept)?.is_some()
    {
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

/// The named run, or the latest, as it stands. It changes nothing, and where there is no journal,
/// as in a clone or after `clean`, it goes by git alone.
pub fn view_run(repo: &Repo, name: Option<&str>) -> Result<(RunFiles, RunState)> {
    let name = match name {
        Some(name) => RunName::new(name),
        None => latest_run(repo)?,
    };
    let mut store = RunStore::preview(RunFiles::new(repo.location(), &name))?;
    if store.state.plan.is_empty() {
        rebuild(repo, &mut store)?;
        store.state.is_only_run = false;
        store.state.is_cleaned = branch::tip(repo, &name)?.is_none();
    }
    let updated = store.state.updated;
    let elapsed = store.state.elapsed;
    store.reconcile(repo)?;
    store.state.updated = updated;
    store.state.elapsed = elapsed;
    Ok((store.files, store.state))
}

/// As [`view_run`], for a command that acts on a run which is going. Without a name it takes the live
/// run, and does not guess among several.
pub fn view_live_run(repo: &Repo, name: Option<&str>) -> Result<(RunFiles, RunState)> {
    let runs = RunFiles::all(repo.location());
    let live = runs.iter().filter(|run| name.is_none() && run.is_live());
    let live: Vec<_> = live.map(|run| run.name.as_str()).collect();
    match live[..] {
        [] => view_run(repo, name),
        [only] => view_run(repo, Some(only)),
        _ => Err(Error::usage("several runs are live")
            .hint(format!("Name one with --run: {}.", live.join(", ")))),
    }
}

/// Records what the checkpoints, and the plan if it is at hand, say of a run that has no journal
/// here.
fn rebuild(repo: &Repo, store: &mut RunStore) -> Result<()> {
    let name = store.files.name.clone();
    let branch = branch::tip(repo, &name)?;
    let is_cleaned = branch.is_none();
    let mut commits = if is_cleaned {
        merged_commits(repo)?
    } else {
        commits_of(repo, &name)?
    };
    commits.retain(|commit| commit.origin.run == name);
    let Some(last) = commits.last().cloned() else {
        return Err(no_run_named(&name, &run_names(repo)?));
    };
    // `--name` can give a new plan the name of one that was cleaned away.
    commits.retain(|commit| {
        commit.origin.plan == last.origin.plan && commit.origin.plan_id == last.origin.plan_id
    });
    let tip = branch.unwrap_or_else(|| last.on_branch().0.clone());
    let from = branch::starting_branch(repo)?;
    let base = commits[0].on_branch().1.clone();
    store.open_run(&last.origin, &last.origin.plan, base.clone())?;
    store.stop(RunEnd::Paused)?;
    store.set_spec(spec_of(repo, &last.origin, &commits))?;
    store.begin(base, from.clone())?;
    if is_cleaned {
        store.follow(&tip)?;
    }
    store.take_whole_history(repo, &tip)?;
    let head = branch::head(repo)?;
    let is_merged = is_cleaned
        || RunCommits::new(repo, &store.state)
            .compare(&tip, &head)?
            .missing
            .is_empty();
    from.filter(|_| is_merged)
        .map_or(Ok(()), |into| store.merged(into, Vec::new()))
}

/// The tasks of the plan, if its file still holds the plan that `commits` come from, and any others
/// that have landed.
fn spec_of(repo: &Repo, origin: &PlanOrigin, commits: &[Commit]) -> RunSpec {
    // A trailer may come from anyone, so it does not get to name a file outside the checkout.
    let is_inside = Path::new(&origin.plan)
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    // The trailers do not say which Taskmaster tag the tasks are from.
    let tags = is_inside.then(|| distinct([None, current_tag(repo, &origin.plan).ok().flatten()]));
    let plan = tags
        .into_iter()
        .flatten()
        .filter_map(|tag| load_plan(repo, &origin.run, &origin.plan, tag.as_deref()).ok())
        .find(|plan| earlier_plan_of(repo, &Vec::from_iter(commits)).is_continued_by(plan));
    let config = Config::new(Default::default(), Default::default(), &Default::default());
    let mut spec = plan
        .map(|plan| RunSpec::new(&plan, &origin.plan, &config, Vec::new()))
        .unwrap_or_default();
    for commit in commits {
        if let Trailers::Task(checkpoint) = &commit.trailers
            && !spec.tasks.iter().any(|task| task.id == checkpoint.task)
        {
            spec.tasks.push(TaskSpec {
                id: checkpoint.task.clone(),
                hash: checkpoint.hash.clone(),
                rank: spec.tasks.len(),
                title: commit.subject.clone(),
                message: commit.subject.clone(),
                ..TaskSpec::default()
            });
        }
    }
    spec
}

impl RunStore {
    /// Becomes the only writer of a run that exists, with or without its plan, to move its branch.
    pub fn open(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let (files, _) = view_run(repo, name)?;
        let mut store = Self::lock(repo, files)?;
        if store.state.plan.is_empty() {
            rebuild(repo, &mut store)?;
        }
        if store.state.begun {
            branch::ensure_exists(repo, &store.state)?;
        }
        store.reconcile(repo)?;
        Ok(store)
    }

    /// As [`Self::open`], but a run that was cleaned away is not brought back.
    pub fn open_kept(repo: &Repo, name: Option<&str>) -> Result<Self> {
        Self::open(
            repo,
            Some(kept_run(repo, name)?.ok_or_else(no_run)?.as_str()),
        )
    }
}
