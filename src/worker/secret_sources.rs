//! Collects the secrets that a step could reveal: those of the `copy` files, of this process's
//! variables, and of the variables that the agent CLIs' settings add. This is kept apart from
//! [`super::secrets`], which knows of no agent.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::agent::cli_files;
use super::secrets::Secrets;
use crate::error::Result;
use crate::git::Location;
use crate::id::Rev;
use crate::run::job::{Environment, Job};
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

/// Masks the secrets in text that has not passed through a worker, before it is stored or shown.
pub fn mask_secrets(repo: &Location, environment: &Environment, text: &str) -> Result<String> {
    Ok(for_checkout(repo, &environment.copy, None)?.mask(text))
}

/// Like [`mask_secrets`], for every string in `data`. `copy` names the `copy` files.
pub fn mask_secrets_in<T: Serialize + DeserializeOwned>(
    repo: &Location,
    copy: &[String],
    data: T,
) -> Result<T> {
    for_checkout(repo, copy, None)?.mask_all(data)
}
