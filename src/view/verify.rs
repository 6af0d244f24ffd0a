//! Renders the summary of `git sdd verify`. The lines for each commit come from `checked_commit`.

use super::text::bold;
use super::words::count;
use crate::ops::commit_checker::CheckedCommit;
use crate::run::{RunState, name_tasks};

pub fn verified(state: &RunState, all: &[CheckedCommit]) -> String {
    let failed: Vec<_> = all
        .iter()
        .filter(|it| !it.holds())
        .filter_map(|it| it.commit.trailers.task())
        .collect();
    let branch = state.name.branch();
    let unverified = all.iter().filter(|it| it.results.is_empty()).count();
    let mut text = match (all.len() - unverified, &failed[..]) {
        (0, _) => format!("No commit on {branch} names a check."),
        (ran, []) => format!(
            "Checked {} on {branch}: all is as the trailers say.",
            count(ran, "commit")
        ),
        (ran, _) => format!(
            "Checked {} on {branch}: failures at {}.",
            count(ran, "commit"),
            name_tasks(failed)
        ),
    };
    if unverified > 0 && unverified < all.len() {
        text += &format!(" {} had no check to run.", count(unverified, "other"));
    }
    bold(text).to_string()
}
