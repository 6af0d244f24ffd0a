//! The run that a command is to start or resume, found from a plan's path or from a name.

use std::path::Path;

use super::naming::{self, PlanRun};
use super::plan_file::{PlanPath, current_tag, load_plan};
use super::{RunFiles, run_names, view_run};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::{PlanId, RunName};
use crate::plan::Plan;
use crate::run::{Fingerprint, PlanOrigin, RunEnd, RunState};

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
    /// The Taskmaster tag that the run has taken its tasks from.
    pub tag: Option<String>,
    /// A version of the plan that is known to be this run's. Any other may be a new plan in the
    /// same file.
    pub fingerprint: Option<Fingerprint>,
    /// The run of the merged plan that this plan replaces. It is set only until the new run
    /// exists.
    pub follows: Option<RunName>,
    /// The plan, if it had to be read to find the run.
    pub parsed: Option<Plan>,
}

impl Target {
    pub fn of(state: &RunState) -> Self {
        let PlanOrigin {
            run,
            plan,
            plan_id,
            fingerprint,
        } = state.origin();
        Self {
            name: run,
            plan,
            plan_id,
            source: state.source.clone(),
            tag: state.spec.tag.clone(),
            fingerprint,
            ..Self::default()
        }
    }

    /// The run of the plan at `path`, as the user typed it.
    pub fn of_plan(repo: &Repo, path: &Path, name: Option<&str>) -> Result<Self> {
        let PlanPath { plan, source } = PlanPath::of(repo, path)?;
        let tag = current_tag(repo, &source)?;
        let parsed = load_plan(repo, &RunName::default(), &source, tag.as_deref())?;
        let PlanRun {
            name,
            plan_id,
            follows,
        } = naming::run_for(repo, &plan, &parsed, name)?;
        Ok(Self {
            name,
            plan,
            plan_id,
            source,
            tag,
            fingerprint: None,
            follows,
            parsed: Some(parsed),
        })
    }

    /// The run's plan as its file has it now. A file that holds a new plan is refused.
    pub fn take_plan(&mut self, repo: &Repo) -> Result<Plan> {
        if let Some(plan) = self.parsed.take() {
            return Ok(plan);
        }
        let plan = load_plan(repo, &self.name, &self.source, self.tag.as_deref())?;
        if self.fingerprint != Some(Fingerprint::of(&plan))
            && naming::is_replaced(repo, &view_run(repo, Some(self.name.as_str()))?.1, &plan)?
        {
            let Self { name, source, .. } = self;
            return Err(Error::usage(format!(
                "{source} now holds another plan than that of the run `{name}`"
            ))
            .hint(format!(
                "`git sdd run {source}` starts the new one. To go on with `{name}`, put its plan \
                 back."
            )));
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
            Err(
                Error::usage(format!("there is no run to resume, and no {PROJECT_PLAN}"))
                    .hint("Name a plan: `git sdd run PLAN`. `git sdd demo` shows a sample run."),
            )
        } else {
            Ok(Self::of(&view_run(repo, None)?.1))
        }
    }

    pub fn path(&self) -> PlanPath {
        PlanPath {
            plan: self.plan.clone(),
            source: self.source.clone(),
        }
    }

    pub fn origin(&self) -> PlanOrigin {
        PlanOrigin {
            run: self.name.clone(),
            plan: self.plan.clone(),
            plan_id: self.plan_id.clone(),
            fingerprint: None,
        }
    }
}

/// Refuses to guess that the user means the run of a plan which they have replaced since.
pub fn ensure_plan_is_current(repo: &Repo, state: &RunState) -> Result<()> {
    let plan = load_plan(repo, &state.name, &state.source, state.spec.tag.as_deref());
    if !plan.map_or(Ok(false), |plan| naming::is_replaced(repo, state, &plan))? {
        return Ok(());
    }
    let RunState { name, source, .. } = state;
    Err(Error::usage(format!(
        "the latest run, `{name}`, is of an earlier plan than the one that {source} holds now"
    ))
    .hint(format!("Name the run that you mean, as in --run {name}.")))
}
