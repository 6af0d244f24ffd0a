//! Which run a plan's file belongs to: one that exists, one that was merged and cleaned, or a new
//! one.

use std::path::Path;

use super::branch::{self, commits_of, merged_commits};
use super::plan_file::{earlier_plan, earlier_plan_of};
use super::{RunCommits, RunFiles, view_run};
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::{PlanId, RunName};
use crate::plan::Plan;
use crate::run::{Commit, EarlierPlan, Fingerprint, Landing, RunState};

/// The run that a plan belongs to.
pub struct PlanRun {
    pub name: RunName,
    pub plan_id: PlanId,
    /// The run of an earlier plan in the same file, if this one is new.
    pub follows: Option<RunName>,
}

impl PlanRun {
    fn existing(name: RunName, plan_id: PlanId) -> Self {
        Self {
            name,
            plan_id,
            follows: None,
        }
    }
}

/// `path` is what `Sdd-Plan` says of `plan`.
pub fn run_for(repo: &Repo, path: &str, plan: &Plan, given: Option<&str>) -> Result<PlanRun> {
    if let Some(given) = given {
        return named_run(repo, path, plan, given);
    }
    // The runs of this path that are still here, and that were made for a different plan.
    let mut others = Vec::new();
    for files in RunFiles::all(repo.location()) {
        if files.plan().as_deref() == Some(path) {
            // A run of this path that cannot be read is an error: a second run would do its tasks
            // twice.
            let state = files.read()?;
            if EarlierPlan::of_run(&state).is_continued_by(plan) {
                return Ok(PlanRun::existing(files.name, state.plan_id));
            }
            others.push(files.name);
        }
    }
    let history = PlanHistory::of(repo, path)?;
    let merged_id = history.id_of(repo, plan);
    let mut names = usual_names(path);
    let free = loop {
        let name = names.next().expect("the names never end");
        match plan_of_run(repo, &name)? {
            // The name of an earlier plan still finds that plan in the history, and may name a
            // branch on a remote.
            None if history.has_other_plan_under(&name, merged_id) => {}
            None => break name,
            Some(bound) if bound != path || others.contains(&name) => {}
            Some(_) => {
                let (_, state) = view_run(repo, Some(name.as_str()))?;
                if earlier_plan(repo, &state).is_continued_by(plan) {
                    return Ok(PlanRun::existing(name, state.plan_id));
                }
                others.push(name);
            }
        }
    };
    if let Some(id) = merged_id {
        return Ok(PlanRun::existing(free, id.clone()));
    }
    let mut follows = None;
    for name in &others {
        let (_, state) = view_run(repo, Some(name.as_str()))?;
        if state.spec.tag != plan.tag {
            continue;
        }
        if !has_merged_work(repo, &state)? {
            return Ok(PlanRun::existing(name.clone(), state.plan_id));
        }
        follows.get_or_insert(name);
    }
    let follows = follows
        .or(history.last_run().filter(|name| !others.contains(name)))
        .cloned();
    Ok(PlanRun {
        name: free,
        plan_id: Fingerprint::of(plan).plan_id(),
        follows,
    })
}

fn named_run(repo: &Repo, path: &str, plan: &Plan, given: &str) -> Result<PlanRun> {
    let name = RunName::new(given);
    if name.as_str() != given {
        return Err(
            Error::usage(format!("`{given}` cannot be part of a branch's name"))
                .hint(format!("Try --name {name}.")),
        );
    }
    let taken = |by: &str| {
        Error::usage(format!("the run `{name}` belongs to {by}")).hint("Choose another --name.")
    };
    match plan_of_run(repo, &name)? {
        Some(other) if other != path => Err(taken(&format!("the plan {other}"))),
        Some(_) => match view_run(repo, Some(given))? {
            (_, state) if is_replaced(repo, &state, plan)? => {
                Err(taken(&format!("an earlier plan in {path}")))
            }
            (_, state) => Ok(PlanRun::existing(name, state.plan_id)),
        },
        None => {
            let history = PlanHistory::of(repo, path)?;
            Ok(match history.id_of(repo, plan) {
                Some(id) => PlanRun::existing(name, id.clone()),
                None => PlanRun {
                    name,
                    plan_id: Fingerprint::of(plan).plan_id(),
                    follows: history.last_run().cloned(),
                },
            })
        }
    }
}

/// Whether `plan` is a new plan that has taken the place of the run's plan in its file. Until some
/// of a run is merged, any change but that of Taskmaster's tag counts as an edit.
pub fn is_replaced(repo: &Repo, state: &RunState, plan: &Plan) -> Result<bool> {
    Ok(!earlier_plan(repo, state).is_continued_by(plan)
        && (state.spec.tag != plan.tag || has_merged_work(repo, state)?))
}

fn has_merged_work(repo: &Repo, state: &RunState) -> Result<bool> {
    let commits = RunCommits::new(repo, state);
    for branch in commits.destinations()? {
        let missing = commits.compare(&state.tip, &branch)?.missing;
        let is_missing =
            |checkpoint: &Commit| missing.iter().any(|it| it.commit.rev == checkpoint.rev);
        if !state
            .landings
            .values()
            .filter_map(Landing::checkpoint)
            .all(is_missing)
        {
            return Ok(true);
        }
    }
    Ok(state.is_cleaned)
}

/// The commits in HEAD's history that name one plan's path, oldest first.
struct PlanHistory(Vec<Commit>);

impl PlanHistory {
    fn of(repo: &Repo, path: &str) -> Result<Self> {
        Ok(Self(
            merged_commits(repo)?
                .into_iter()
                .filter(|commit| commit.origin.plan == path)
                .collect(),
        ))
    }

    /// The id of the latest plan that `plan` continues.
    fn id_of(&self, repo: &Repo, plan: &Plan) -> Option<&PlanId> {
        distinct(self.0.iter().rev().map(|commit| &commit.origin.plan_id))
            .into_iter()
            .find(|id| {
                let commits: Vec<_> = self
                    .0
                    .iter()
                    .filter(|commit| commit.origin.plan_id == **id)
                    .collect();
                earlier_plan_of(repo, &commits).is_continued_by(plan)
            })
    }

    fn last_run(&self) -> Option<&RunName> {
        self.0.last().map(|commit| &commit.origin.run)
    }

    fn has_other_plan_under(&self, name: &RunName, id: Option<&PlanId>) -> bool {
        let last = self.0.iter().rfind(|commit| commit.origin.run == *name);
        last.is_some_and(|commit| Some(&commit.origin.plan_id) != id)
    }
}

/// The names to try for a run: the plan's file stem, then `DIRECTORY-STEM`, then the stem with a
/// number.
fn usual_names(path: &str) -> impl Iterator<Item = RunName> {
    let path = Path::new(path);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let with_dir = path
        .parent()
        .and_then(Path::file_name)
        .map(|dir| RunName::new(&format!("{}-{stem}", dir.display())));
    let mut names = numbered(RunName::new(&stem));
    names.next().into_iter().chain(with_dir).chain(names)
}

/// The first name like `wanted` that no run has.
pub fn unused_name(repo: &Repo, wanted: RunName) -> Result<RunName> {
    for name in numbered(wanted) {
        if plan_of_run(repo, &name)?.is_none() && branch::tip(repo, &name)?.is_none() {
            return Ok(name);
        }
    }
    unreachable!("the names never end")
}

/// `name`, `name-2`, `name-3` and so on.
pub fn numbered(name: RunName) -> impl Iterator<Item = RunName> {
    std::iter::once(name.clone())
        .chain((2u64..).map(move |number| format!("{name}-{number}").into()))
}

/// The path of the plan that has this name already, by the journal or else by the branch's
/// checkpoints.
fn plan_of_run(repo: &Repo, name: &RunName) -> Result<Option<String>> {
    match RunFiles::new(repo.location(), name).plan() {
        Some(plan) => Ok(Some(plan)),
        None => Ok(commits_of(repo, name)?
            .pop()
            .map(|commit| commit.origin.plan)),
    }
}
