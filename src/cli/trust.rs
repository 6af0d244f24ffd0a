//! Asks for the approval of commands outside a run. A repository's configuration and commits may
//! come from anyone, so no command that they name runs before the user has seen it.

use crate::config::Approvable;
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::store::trust;
use crate::view;

/// Shows those of `commands` that were never approved here, and fails unless the user approves them
/// now.
pub(super) fn require(repo: &Repo, commands: &[Approvable], yes: bool) -> Result<()> {
    let new = trust::unapproved(repo.location(), commands);
    if new.is_empty() {
        return Ok(());
    }
    view::print_stderr(&format!(
        "These have not been approved in this repository:\n{}",
        view::approvables(&new)
    ));
    if yes || (view::is_interactive() && view::confirm("Approve them?")) {
        return trust::approve(repo.location(), new);
    }
    Err(Error::new(
        ErrorKind::NeedsPerson,
        "the commands above need your approval",
    )
    .hint("Read them, and run this again with --yes."))
}
