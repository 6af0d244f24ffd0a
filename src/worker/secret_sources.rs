//! Collects the secrets that a step could reveal: those of the `copy` files, of this process's
//! variables, and of the variables that the agent CLIs' settings add. This is kept apart from
//! [`super::secrets`], which knows of no agent.

use super::agent::cli_files;
use super::secrets::Secrets;
use crate::error::Result;
use crate::git::Location;
use crate::id::Rev;
use crate::run::job::Job;
use crate::slots::CopiedFiles;

/// The secrets of a step. Values in the commit that the task started from are public. A value that
/// only the task's own earlier work holds is still a secret.
pub fn for_job(repo: &Location, copies: &CopiedFiles, job: &Job) -> Result<Secrets> {
    gather(repo, copies, Some(job.base().unwrap_or(&job.at)))
}

/// The secrets outside a step. `copy` names the `copy` files, and values in the commit `rev` are
/// public.
pub fn for_checkout(repo: &Location, copy: &[String], rev: Option<&Rev>) -> Result<Secrets> {
    gather(repo, &CopiedFiles::read(&repo.top, copy)?, rev)
}

fn gather(repo: &Location, copies: &CopiedFiles, rev: Option<&Rev>) -> Result<Secrets> {
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Secrets::new(
        repo,
        copies,
        inherited.chain(cli_files::variables(repo)),
        rev,
    )
}
