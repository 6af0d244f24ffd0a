//! Prints an error without giving away a secret.

use crate::config::FlagSettings;
use crate::controller::read_config;
use crate::error::Error;
use crate::git::Repo;
use crate::{view, worker};

/// Prints `error` on stderr. Secrets are masked, because an error may quote the output of a hook, a
/// filter or a remote.
pub(super) fn print_error(error: Error) {
    let text = view::error(error);
    let masked = Repo::discover().and_then(|repo| {
        let mask = |copy: &[String]| worker::mask_secrets_in(repo.location(), copy, text.clone());
        // The error may be that the configuration or a `copy` file cannot be read. The secrets that
        // are known without those files are still masked.
        read_config(&repo, &FlagSettings::default())
            .and_then(|config| mask(&config.copy))
            .or_else(|_| mask(&[]))
    });
    view::print_stderr(&masked.unwrap_or(text));
}
