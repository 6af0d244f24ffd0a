//! Reads a run's plan from the user's checkout or from a commit, and says what is on record of its
//! earlier versions.

use std::io::Read;

use super::branch;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::RunName;
use crate::plan::{self, Plan, Tree};
use crate::run::{Commit, EarlierPlan, Landing, RunState};
use crate::worker::redirect;

/// The plan at `source`: from the user's checkout, or from the run branch if only that has it.
pub fn load_plan(repo: &Repo, run: &RunName, source: &str) -> Result<Plan> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(repo.location().top.join(source));
    if let Err(cause) = file.and_then(|file| {
        file.take(plan::MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    }) {
        let committed =
            branch::tip(repo, run)?.and_then(|tip| repo.tree_files(&tip).ok()?.read(source));
        bytes = committed.ok_or_else(|| {
            Error::usage(format!("cannot read the plan {source}: {cause}"))
                .hint("A plan is one file, and its run needs it where it was.")
        })?;
    }
    read_plan(repo, source, &bytes)
}

/// The plan in `bytes`, which may name files of the user's checkout by their absolute paths.
pub fn read_plan(repo: &Repo, path: &str, bytes: &[u8]) -> Result<Plan> {
    plan::read_in_checkout(redirect::user_checkout(&repo.location().top), path, bytes)
}

pub fn earlier_plan(repo: &Repo, state: &RunState) -> EarlierPlan {
    let last = state
        .landings
        .values()
        .filter_map(Landing::checkpoint)
        .max_by_key(|commit| commit.at);
    with_committed_title(repo, EarlierPlan::of_run(state), last)
}

/// What a plan's `commits`, oldest first, say of that plan.
pub fn earlier_plan_of(repo: &Repo, commits: &[&Commit]) -> EarlierPlan {
    with_committed_title(
        repo,
        EarlierPlan::of_commits(commits.iter().copied()),
        commits.last().copied(),
    )
}

/// The trailers of 0.1.0 do not tell a plan's title, but the plan itself may have been committed.
fn with_committed_title(
    repo: &Repo,
    mut earlier: EarlierPlan,
    last: Option<&Commit>,
) -> EarlierPlan {
    if let Some(Commit { rev, origin, .. }) = last
        && !earlier.has_title()
        && let Ok(files) = repo.tree_files(rev)
        && let Some(bytes) = files.read(&origin.plan)
        && let Ok(committed) = read_plan(repo, &origin.plan, &bytes)
    {
        earlier.learn_from(&committed);
    }
    earlier
}
