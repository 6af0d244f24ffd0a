//! A run whose tasks were typed. Its journal stands in for a plan file.

use super::Session;
use crate::config::FlagSettings;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::RunName;
use crate::plan::{self, TypedTask};
use crate::process::StepToken;
use crate::store::{RunFiles, Target, naming};

/// What `Sdd-Plan` starts with.
const PREFIX: &str = "do:";

impl Session {
    /// Previews a new run of typed tasks.
    pub fn of_requests(repo: Repo, requests: &[TypedTask], flags: FlagSettings) -> Result<Self> {
        let plan = plan::adhoc(requests)?;
        let name = naming::unused_name(&repo, RunName::of_words(&plan.title))?;
        // The same words may be typed again after this run is merged and cleaned, and are then a
        // new task.
        let unique = format!("{PREFIX}{name}-{}", &StepToken::unique().0[..8]);
        let target = Target {
            name,
            plan: unique.clone(),
            source: unique,
            ..Target::default()
        };
        Self::preview(repo, target, plan, flags)
    }
}

impl Target {
    /// The run's typed tasks. `None` for a run of a plan file.
    pub(super) fn requests(&self, repo: &Repo) -> Result<Option<Vec<TypedTask>>> {
        if !self.plan.starts_with(PREFIX) || repo.location().top.join(&self.source).exists() {
            return Ok(None);
        }
        let requests = RunFiles::new(repo.location(), &self.name).read()?.requests;
        if requests.is_empty() {
            return Err(Error::usage(format!(
                "the tasks of the run `{}` are not on record here",
                self.name
            ))
            .hint(
                "They were typed for `git sdd do`, and only that repository has them. Type them \
                 again.",
            ));
        }
        Ok(Some(requests))
    }
}
