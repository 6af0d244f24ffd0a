//! The gate of the checks: whether they have to run, and what their results ask for.

use super::{Gates, Next, fault_on};
use crate::agent::Role;
use crate::run::attempt::{CheckRun, Conflict};
use crate::run::{Candidate, CheckEnd, CheckResult, Purpose, QuestionKind, Standing};

impl Gates<'_> {
    pub(super) fn checks(&self, candidate: &Candidate) -> Option<Next> {
        let work = &candidate.work;
        if let Some(Conflict { onto, paths }) = &candidate.queue.conflict {
            let finding = format!(
                "The change conflicts with work that has landed since, in {}.",
                paths.join(", ")
            );
            return Some(fault_on(onto, vec![finding], None));
        }
        let check_again = || Some(Next::Queue(vec![Purpose::Check]));
        let Some(CheckRun { suite, results, .. }) = &candidate.checks.run else {
            return check_again();
        };
        // What a failure means depends on what is known of the base. 0.1.0 made no comparison at
        // all.
        let is_current = || {
            self.state
                .known_failures(&work.base.tree)
                .ids()
                .eq(candidate.checks.known_on_base.ids())
        };
        let mut failed = results.iter().filter(|it| it.end.is_failure()).peekable();
        if failed.peek().is_some() && (failed.any(|it| it.parent.is_none()) || !is_current()) {
            return check_again();
        }
        if self.submission.accepted {
            return None;
        }
        if results.iter().any(|it| self.rules.has_more_time_for(it)) {
            return check_again();
        }
        let is_waived = |it: &CheckResult| {
            self.task.exceptions.waived_checks.contains(&it.check) || self.state.was_lifted(it)
        };
        let faults: Vec<_> = results
            .iter()
            .filter(|it| it.is_fault() && !is_waived(it))
            .collect();
        let those = |wanted: &dyn Fn(&CheckResult) -> bool| -> Vec<_> {
            faults
                .iter()
                .copied()
                .filter(|it| wanted(it))
                .cloned()
                .collect()
        };
        let failed = those(&CheckResult::is_red_on_parent);
        if !failed.is_empty() {
            return Some(Next::Ask(QuestionKind::RedOnParent { failed }));
        }
        let claim = self
            .submission
            .report()
            .and_then(|report| report.wrong_check.clone());
        let goes_to_reviewer = claim.is_some()
            && !candidate.insisted
            && self.has_spec_reviewer(candidate)
            && (candidate.reviews.verdicts.contains_key(&Role::SpecReviewer)
                || !candidate.reviews.waived);
        if faults
            .iter()
            .all(|it| it.is_disputable() && goes_to_reviewer)
        {
            // A check with no result has not passed.
            return if results.len() < suite.all().count() {
                check_again()
            } else {
                None
            };
        }
        let suspect = those(&|it| {
            let never_starts = it.end == CheckEnd::CouldNotStart
                && self.task.feedback.unstartable.contains(&it.check);
            (suite.own.contains(&it.check) || it.is_disputable())
                && (claim.is_some() || never_starts)
        });
        let denials = self.submission.reply.denials.clone();
        let question = if !suspect.is_empty() && !candidate.insisted {
            Some(QuestionKind::Check {
                failed: suspect,
                claim,
            })
        } else {
            (!denials.is_empty() && self.task.feedback.had_denials)
                .then_some(QuestionKind::Denied { denials })
        };
        Some(fault_on(
            &work.base,
            faults.into_iter().map(finding).collect(),
            question,
        ))
    }
}

/// What the next implementer is told of a check that failed.
fn finding(result: &CheckResult) -> String {
    let hint = match result.standing {
        Standing::Disputable { .. } => {
            "\nIt fails in the same way without this task's change. If the task is not meant to \
             mend that, say so under `wrong_check`."
        }
        _ => "",
    };
    format!("The check {}{hint}", result.report())
}
