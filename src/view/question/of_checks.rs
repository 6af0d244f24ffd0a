//! What the questions about a project's checks and hooks say.

use super::composer::Composer;
use super::kind_text::{KindText, recommend};
use crate::agent::Proposal;
use crate::config::{Approvable, FILE_NAME};
use crate::run::{CheckResult, Choice, Standing, list_tests};
use crate::view::test_changes;
use crate::view::words::list;

impl Composer<'_> {
    pub fn hook(&mut self, output: &str) -> KindText {
        self.add_output(output);
        self.add_fact(
            "That is not for the task's change, so no revision is used. If the hook wants another \
             branch name, start the run from such a branch, and not from the default one.",
        );
        recommend(
            format!("{} cannot land, because of a commit hook:", self.subject()),
            Choice::Retry,
            "once you have mended the hook, as the task's work is kept",
        )
    }

    pub fn untested(&mut self, files: &[String], count: usize, may_propose: bool) -> KindText {
        let more = match count - files.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        self.evidence.field("tests", [list(files) + &more]);
        self.add_setbacks();
        self.add_fact(format!(
            "You can also set `check` in {FILE_NAME} and run again. `check = []` ends this \
             question for good."
        ));
        let headline = "This repository has tests, and no command was found that runs them.";
        if may_propose {
            recommend(
                headline,
                Choice::Propose,
                "as a task could otherwise break them and land",
            )
        } else {
            recommend(
                headline,
                Choice::Continue,
                "only if these tests cannot run on this machine",
            )
        }
    }

    pub fn proposal(&mut self, proposal: &Proposal) -> KindText {
        for Approvable { usage, text } in Approvable::all_in(proposal) {
            self.evidence.verbatim("  ", format!("{usage:9} {text}"));
        }
        self.evidence
            .field("why", Some(proposal.why.trim()).filter(|it| !it.is_empty()));
        recommend(
            "A model proposes these commands to install and test the repository:",
            Choice::Approve,
            "if you have read them, since they run here as you",
        )
    }

    fn add_setbacks(&mut self) {
        self.add_findings(
            self.state
                .proposals
                .setbacks
                .last()
                .map_or(&[], std::slice::from_ref),
        );
    }

    pub fn red_at_start(&mut self, failed: &[CheckResult], may_propose: bool) -> KindText {
        self.add_failures(failed);
        for result in failed {
            self.add_fact(match result.tests {
                None => format!(
                    "`{}` gives no per-test results, so an old failure cannot be told from a new \
                     one.",
                    result.check
                ),
                Some(counts) => format!(
                    "`{}` has {counts}, which leaves too few tests to catch a fault.",
                    result.check
                ),
            });
        }
        self.add_fact(
            "It ran on the committed files alone. Ignored files that it needs go under `copy` in \
             .sdd.toml.",
        );
        self.add_setbacks();
        let headline = "The project check fails before any task has run.";
        if may_propose
            && failed
                .iter()
                .all(|it| it.tests.is_none_or(|counts| counts.passed == 0))
        {
            recommend(
                headline,
                Choice::Propose,
                "as no test has passed, so the commands may be wrong",
            )
        } else {
            recommend(
                headline,
                Choice::Retry,
                "once you have mended it, as a check that already fails catches nothing",
            )
        }
    }

    pub fn red_at_end(&mut self, failed: &[CheckResult]) -> KindText {
        let state = self.state;
        self.add_failures(&Vec::from_iter(
            failed.iter().filter(|it| it.tests.is_none()).cloned(),
        ));
        let tests = list_tests(state.tests.left_failing(), test_changes::NAMED);
        let headline = if failed.iter().any(|it| it.tests.is_some())
            || failed.is_empty() && !tests.is_empty()
        {
            self.add_output(&tests);
            "No task is left, but tests that tasks have left failing still fail:"
        } else if state
            .turned_red()
            .into_iter()
            .all(|check| state.has_ever_passed(check))
        {
            "No task is left, but the project check, which has passed in this run, now fails."
        } else {
            "No task is left, and the project check fails. It has not passed in this run."
        };
        recommend(
            headline,
            Choice::Retry,
            "once a new task or a commit on that branch has mended it, as it cannot merge red",
        )
    }

    pub fn red_on_parent(&mut self, failed: &[CheckResult]) -> KindText {
        self.add_failures(failed);
        self.add_fact("No task is blamed for it, and no revision is used.");
        let passed_earlier = failed.iter().any(|it| {
            it.standing
                == Standing::RedOnParent {
                    passed_earlier: true,
                }
        });
        let headline = if passed_earlier {
            self.add_fact(
                "Something that it needs may be down, or a commit on the run's branch may have \
                 broken it.",
            );
            "A check that passed earlier in this run now fails, with a task's change and without \
             it."
        } else {
            "A check that is new to this run fails, with a task's change and without it."
        };
        recommend(
            headline,
            Choice::Retry,
            "once you have mended it, as what fails already catches nothing",
        )
    }
}
