//! Renders a commit whose checks have just run again, for the commands that work on a run's
//! commits.

use super::test_changes;
use super::text::{Text, bad, dim, good, warn};
use super::text_builder::screen;
use super::words::count;
use crate::ops::commit_checker::CheckedCommit;
use crate::results::TestChanges;
use crate::run::{CheckEnd, Commit, Trailers, list_tests};

pub const OUTPUT_LINES: usize = 15;

/// Names a commit, as in "1a2b3c4d task 3: Add the token type".
pub fn commit(commit: &Commit) -> Text {
    let what = match &commit.trailers {
        Trailers::Task(checkpoint) => format!(" task {}: ", checkpoint.task),
        Trailers::Reverts { .. } | Trailers::Bookkeeping => " ".to_owned(),
    };
    dim(commit.rev.commit.short()) + what + &commit.subject
}

/// One line for the commit, followed by the details of each check that did not pass.
pub fn checked(checked: &CheckedCommit) -> String {
    screen(|out| {
        let unexpected = Vec::from_iter(checked.unexpected_failures());
        let (passed, others): (Vec<_>, Vec<_>) = checked
            .results
            .iter()
            .partition(|result| result.end == CheckEnd::Passed);
        let passed = passed.len();
        let (sign, tally) = match checked.results.len() {
            _ if !checked.differences.is_empty() => (bad("✗"), "its tests differ".to_owned()),
            0 => (dim("-"), "unverified: it names no check".to_owned()),
            all if all == passed => (good("✓"), format!("{} passed", count(all, "check"))),
            all if unexpected.is_empty() && others.iter().all(|it| it.tests.is_some()) => {
                (good("✓"), format!("{} held", count(all, "check")))
            }
            all => (
                if unexpected.is_empty() {
                    warn("!")
                } else {
                    bad("✗")
                },
                format!("{passed} of {all} passed"),
            ),
        };
        out.item(
            sign + " ",
            commit(&checked.commit) + dim(format!(" ({tally})")),
        );
        for result in others {
            if unexpected.contains(&result) {
                out.item("    ", bad(result.summary()));
                out.output("    ", &result.evidence(), OUTPUT_LINES);
            } else if result.end.is_failure() && result.tests.is_none() {
                out.item("    ", result.summary() + ", as the commit says");
            } else {
                out.item("    ", result.summary());
            }
        }
        for difference in &checked.differences {
            out.item("    ", bad(difference));
        }
        let changes: TestChanges = checked.results.iter().map(|it| &it.changes).collect();
        for (change, ids) in changes.iter() {
            out.item(
                "    ",
                format!(
                    "{}: {}",
                    test_changes::label(change),
                    list_tests(ids, test_changes::NAMED)
                ),
            );
        }
    })
}
