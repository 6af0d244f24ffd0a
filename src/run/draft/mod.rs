//! Works out what a task's checkpoint will say of it: its checks, its verdicts, its concerns and
//! the lifted gates.

mod checks;

use super::attempt::{HookGate, Reviewer};
use super::job::checkout_notice;
use super::{Candidate, Checkpoint, REVIEWERS, RunState, SELF_REVIEW};
use crate::agent::{ReportStatus, Role, Severity, Verdict};
use crate::distinct::distinct;
use crate::id::ObjectId;

/// All that the commit of a checkpoint is made from.
pub struct CheckpointDraft {
    pub tree: ObjectId,
    pub message: String,
    pub checkpoint: Checkpoint,
    /// An agent raised a concern, the plan has a flaw, or a person lifted a gate. What plain code
    /// has found and a reviewer has passed does not count toward `concern_limit`.
    pub counts_toward_limit: bool,
}

impl RunState {
    /// The differences between the files that the implementer's report lists and the files that
    /// changed.
    pub fn false_claims(&self, task: usize) -> Vec<String> {
        let task = &self.tasks[task];
        let report = task.report().filter(|report| !report.files.is_empty());
        let Some((report, work)) = report.zip(task.work()) else {
            return Vec::new();
        };
        let covers = |claim: &str, path: &str| {
            path.strip_prefix(claim.trim_end_matches('/'))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let untouched = report
            .files
            .iter()
            .filter(|claim| !work.paths.iter().any(|path| covers(claim, path)));
        let unnamed = work
            .paths
            .iter()
            .filter(|path| !report.files.iter().any(|claim| covers(claim, path)));
        [
            (
                "claims files that did not change",
                untouched.cloned().collect::<Vec<_>>(),
            ),
            ("does not name changed files", unnamed.cloned().collect()),
        ]
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(what, paths)| format!("the implementer's report {what}: {}", paths.join(", ")))
        .collect()
    }

    /// The checkpoint for a task that has passed its gates. `None` unless the task's work rests on
    /// the tip.
    pub fn draft_checkpoint(&self, index: usize) -> Option<CheckpointDraft> {
        let spec = self.task_spec(index);
        let submission = self.tasks[index].submission()?;
        let candidate = submission
            .candidate
            .as_ref()
            .filter(|it| it.work.base.tree == self.tip.tree)?;
        let mut checkpoint = Checkpoint {
            task: spec.id.clone(),
            hash: spec.hash.clone(),
            agent: submission.attempt.agent.clone(),
            setup: spec.setup.clone(),
            decisions: self.decisions_to_record(index),
            advance_answers: self.advance_answers_to_record(index),
            for_later: self.left_for_later(index),
            ..Checkpoint::default()
        };
        if let Some(report) = submission.report() {
            checkpoint.concerns = report.concerns.clone();
            if report.status == ReportStatus::DoneWithConcerns && report.concerns.is_empty() {
                let concern = format!(
                    "the implementer has concerns, and lists none. {}",
                    report.notes
                );
                checkpoint.concerns.push(concern.trim().to_owned());
            }
        }
        let has_own_concerns = !checkpoint.concerns.is_empty();
        self.describe_scope(index, candidate, &mut checkpoint);
        let lifted_by_reviewer = self.describe_checks(index, candidate, &mut checkpoint);
        self.describe_tests(index, candidate, &mut checkpoint);
        let found_by_code = checkpoint.concerns.len();
        describe_reviews(candidate, submission.accepted, &mut checkpoint);
        checkpoint.concerns.extend(
            checkpoint
                .waived
                .iter()
                .map(|gate| format!("the user lifted a gate: {gate}")),
        );
        let counts_toward_limit = has_own_concerns
            || checkpoint.concerns.len() > found_by_code
            || !self.tasks[index].exceptions.granted_paths.is_empty();
        checkpoint.waived.extend(lifted_by_reviewer);
        let about_checkout = checkout_notice(&self.name.task_branch(&spec.id));
        checkpoint.concerns.extend(
            self.notices
                .iter()
                .filter(|it| it.starts_with(&about_checkout))
                .cloned(),
        );
        checkpoint.with_concerns |= !checkpoint.concerns.is_empty();
        let message = candidate
            .hooks
            .message()
            .filter(|message| !message.trim().is_empty())
            .unwrap_or(&spec.message);
        Some(CheckpointDraft {
            tree: candidate.work.rev.tree.clone(),
            message: message.to_owned(),
            checkpoint,
            counts_toward_limit,
        })
    }

    fn describe_scope(&self, index: usize, candidate: &Candidate, checkpoint: &mut Checkpoint) {
        let task = &self.tasks[index];
        let extra = candidate.scope.extra();
        if !extra.is_empty() {
            let reasons = task
                .exceptions
                .requested_paths
                .iter()
                .map(|request| request.reason.as_str());
            let reasons = distinct(reasons.filter(|reason| !reason.is_empty()));
            let why = if reasons.is_empty() {
                String::new()
            } else {
                format!(" ({})", reasons.join("; "))
            };
            checkpoint.concerns.push(format!(
                "granted paths outside its scope: {}{why}",
                extra.join(", ")
            ));
        }
        if task.is_accepted() {
            checkpoint.waived.push(format!(
                "revisions: accepted as attempt {} left it",
                task.attempt
            ));
            if let Some((_, paths)) = &task.feedback.restored {
                checkpoint.notes.push(format!(
                    "left out, as outside its scope: {}",
                    paths.join(", ")
                ));
            }
        } else if candidate.work.paths.is_empty()
            && !self.task_spec(index).files.is_empty()
            && !candidate.reviews.verdicts.contains_key(&Role::SpecReviewer)
        {
            checkpoint.concerns.push(
                "it changes none of its files, and no reviewer agreed that none had to change"
                    .into(),
            );
        }
        if matches!(candidate.hooks, HookGate::Refused { .. }) {
            checkpoint
                .waived
                .push("hooks: a commit hook refused it".to_owned());
        }
        if let Some(run) = &candidate.checks.run
            && !run.restored.is_empty()
        {
            let paths = run.restored.join(", ");
            checkpoint.notes.push(format!(
                "the checks change files that were left as they are: {paths}"
            ));
        }
        checkpoint.notes.extend(self.false_claims(index));
    }
}

fn describe_reviews(candidate: &Candidate, accepted: bool, checkpoint: &mut Checkpoint) {
    let reviews = &candidate.reviews;
    for role in REVIEWERS {
        let Some((review, by)) = reviews.verdicts.get(&role) else {
            if reviews.self_reviewed {
                checkpoint
                    .reviews
                    .push(format!("{role} {SELF_REVIEW} no model gave this verdict"));
            } else if reviews.waived {
                checkpoint.reviews.push(format!("{role} gave no verdict"));
            }
            continue;
        };
        // Findings outrank the verdict, so a call for revision that no finding backs is a pass with
        // notes.
        let overruled = review.verdict == Verdict::NeedsRevision && !accepted && !reviews.waived;
        let verdict = if overruled {
            Verdict::PassWithNotes
        } else {
            review.verdict
        };
        checkpoint.with_concerns |= verdict != Verdict::Pass;
        checkpoint.reviews.push(match by {
            Reviewer::Agent(agent) => format!("{role} {} by {agent}", verdict.name()),
            Reviewer::Implementer => format!("{role} {} {by}", verdict.name()),
        });
        for finding in &review.findings {
            let is_concern = finding.dictated_by_plan || finding.severity > Severity::Minor;
            let list = if is_concern {
                &mut checkpoint.concerns
            } else {
                &mut checkpoint.notes
            };
            list.push(format!("{role}: {finding}"));
        }
    }
    if reviews.waived {
        checkpoint
            .waived
            .push("review: accepted without a pass from both reviewers".into());
    }
    if reviews.self_reviewed {
        checkpoint.concerns.push(format!(
            "{SELF_REVIEW} the controller's own gates stood in for a reviewer"
        ));
    }
}
