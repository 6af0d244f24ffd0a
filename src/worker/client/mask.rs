//! Masks secrets in text that has not passed through a worker, before that text is stored or shown.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::git::Location;
use crate::run::job::Environment;
use crate::worker::secret_sources;

pub fn mask_secrets(repo: &Location, environment: &Environment, text: &str) -> Result<String> {
    mask_secrets_in(repo, &environment.copy, text.to_owned())
}

/// Masks every string in `data`. `copy` names the `copy` files.
pub fn mask_secrets_in<T: Serialize + DeserializeOwned>(
    repo: &Location,
    copy: &[String],
    data: T,
) -> Result<T> {
    secret_sources::for_checkout(repo, copy, None)?.mask_all(data)
}
