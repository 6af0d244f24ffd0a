//! Reports a step's git commands that changed the HEAD or the index of one of the user's checkouts.
//!
//! Confinement prevents most such changes, but not all. A read-only mount on a file ends when the
//! user's own git replaces that file. And with the reftable format, HEAD has no file of its own to
//! protect.

use std::collections::BTreeSet;

use super::git_trace;
use crate::error::Result;
use crate::git::{Location, Repo};
use crate::plan::wording::is_listed_in;
use crate::process::StepToken;

/// The subcommands that can move HEAD or change what is staged.
const WRITING_SUBCOMMANDS: &str = "add am apply bisect checkout cherry-pick commit merge mv pull \
                                   read-tree rebase reset restore revert rm sparse-checkout stage \
                                   stash switch symbolic-ref update-index update-ref";

/// The files in a checkout's git directory that such a command writes.
const WRITTEN_FILES: [&str; 4] = ["HEAD", "index", "logs/HEAD", "reftable/tables.list"];

pub fn report_changes(location: &Location, token: &StepToken) -> Result<()> {
    let mut commands = git_trace::commands(location, token);
    commands.retain(|(_, subcommand)| is_listed_in(subcommand, WRITING_SUBCOMMANDS));
    if commands.is_empty() {
        return Ok(());
    }
    let repo = Repo::open(location)?;
    let step_start = git_trace::started_at(location, token);
    for checkout in repo.users_checkouts() {
        let Location { top, git_dir, .. } = checkout.location();
        let here = commands.iter().filter(|(worktree, _)| worktree == top);
        let named: BTreeSet<_> = here
            .map(|(_, subcommand)| format!("`git {subcommand}`"))
            .collect();
        let is_written = |file: &&str| {
            git_dir
                .join(file)
                .metadata()
                .is_ok_and(|it| it.modified().ok() >= step_start)
        };
        if !named.is_empty() && WRITTEN_FILES.iter().any(is_written) {
            repo.leave_notice(&format!(
                "A step ran {} in your checkout {}, and its HEAD or index has changed. Look at \
                 `git status` and `git reflog` there. `git fsck --lost-found` finds content that \
                 was only staged.",
                Vec::from_iter(named).join(", "),
                top.display()
            ))?;
        }
    }
    Ok(())
}
