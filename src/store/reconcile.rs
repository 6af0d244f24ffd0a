//! Git says what has landed. This module compares that with what the journal knows, and changes
//! neither.

use super::branch;
use crate::error::Result;
use crate::git::Repo;
use crate::id::Rev;
use crate::run::{Event, RunState};

/// The event that records what is new on the run branch, if anything is.
pub fn missing_event(repo: &Repo, state: &RunState) -> Result<Option<Event>> {
    let tip = if state.begun {
        branch::local_tip(repo, &state.name)?
    } else {
        Some(branch::first_tip(repo, state)?)
    };
    let Some(tip) = tip.filter(|tip| !state.begun || *tip != state.tip) else {
        return Ok(None);
    };
    let complete = !state.begun || !repo.is_ancestor(&state.tip.commit, &tip.commit)?;
    let mut commits = repo.sdd_commits(&tip.commit, (!complete).then_some(&state.tip.commit))?;
    commits.retain(|commit| state.owns(commit));
    let known = tip == state.tip && commits.is_empty() && state.landings.is_empty();
    Ok((!known).then_some(Event::Reconciled {
        tip,
        commits,
        complete,
    }))
}

/// Leaves a notice if somebody else has moved the run branch from `earlier` to the state's tip.
pub fn report_foreign_move(repo: &Repo, state: &RunState, earlier: &Rev) -> Result<()> {
    let branch = state.name.branch();
    let old = earlier.commit.short();
    let new = state.tip.commit.short();
    if !repo.has_commit(earlier) || !repo.is_ancestor(&earlier.commit, &state.tip.commit)? {
        return repo.leave_notice(&format!(
            "{branch} was reset from {old} to {new}. The tasks that it no longer has run again."
        ));
    }
    let range = format!("{}..{}", earlier.commit, state.tip.commit);
    let foreign = repo
        .git()
        .args([
            "rev-list",
            "--count",
            "--invert-grep",
            "--grep=^Sdd-Run: ",
            &range,
        ])
        .run()?;
    let commits = match foreign.as_str() {
        "0" => return Ok(()),
        "1" => "a commit".to_owned(),
        count => format!("{count} commits"),
    };
    repo.leave_notice(&format!(
        "The run goes on from {commits} on {branch} that it did not make or review: {old}..{new}."
    ))
}
