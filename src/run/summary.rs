//! What the facts add up to: the statuses that users see, and what a checkpoint will say of its task.

use std::collections::BTreeSet;

use std::fmt;

use serde::Serialize;

use super::merge_queue::Waits;
use super::{Checkpoint, QuestionKind, REVIEWERS, RunEnd, RunState, SELF_REVIEW, red_concern, waiver};
use crate::agent::{Role, Severity, Status, Usage, Verdict};
use crate::plan::wording::distinct;
use crate::plan::{Check, Mark};
use crate::run::job::{CheckEnd, Work};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TaskStatus {
    Pending,
    Running,
    Done,
    DoneWithConcerns,
    NeedsContext,
    Blocked,
    Rejected,
    Skipped,
    Reverted,
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "PENDING",
            Self::Running => "RUNNING",
            Self::Done => "DONE",
            Self::DoneWithConcerns => "DONE_WITH_CONCERNS",
            Self::NeedsContext => "NEEDS_CONTEXT",
            Self::Blocked => "BLOCKED",
            Self::Rejected => "REJECTED",
            Self::Skipped => "SKIPPED",
            Self::Reverted => "REVERTED",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Waiting,
    Interrupted,
    Paused,
    Done,
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Interrupted => "interrupted",
            Self::Paused => "paused",
            Self::Done => "done",
        })
    }
}

impl RunState {
    /// `live` says whether a controller has the run.
    pub fn status(&self, live: bool) -> RunStatus {
        let all_settled = (0..self.tasks.len()).all(|task| self.is_settled(task));
        let green = self.turned_red().is_empty() || self.red_end_accepted;
        match &self.ending {
            _ if live && (self.questions.is_empty() || !self.running.is_empty()) => RunStatus::Running,
            None | Some(RunEnd::Interrupted { .. })
                if !live && (self.questions.is_empty() || !self.running.is_empty()) =>
            {
                RunStatus::Interrupted
            }
            _ if !self.questions.is_empty() => RunStatus::Waiting,
            _ if all_settled && green => RunStatus::Done,
            _ => RunStatus::Paused,
        }
    }

    pub fn task_status(&self, task: usize, live: bool) -> TaskStatus {
        let progress = &self.tasks[task];
        match (self.checkpoint(task), self.question_for(task).map(|question| &question.kind)) {
            (Some((_, checkpoint)), _) if checkpoint.with_concerns => TaskStatus::DoneWithConcerns,
            _ if self.is_reverted(task) => TaskStatus::Reverted,
            _ if self.is_done(task) => TaskStatus::Done,
            _ if progress.skipped || self.mark(task) == Mark::Skipped => TaskStatus::Skipped,
            (_, Some(QuestionKind::Context { .. })) => TaskStatus::NeedsContext,
            (_, Some(QuestionKind::Revisions { .. })) => TaskStatus::Rejected,
            (_, Some(_)) => TaskStatus::Blocked,
            _ if self.is_held(task) => TaskStatus::Blocked,
            _ if (progress.active && live) || progress.manual.is_some() => TaskStatus::Running,
            _ => TaskStatus::Pending,
        }
    }

    /// The unsettled tasks that have to land before this one can start.
    pub fn waits_for(&self, task: usize) -> Vec<usize> {
        self.waits_among(task, None)
    }

    /// The same, when the user asks for the tasks that are `named`.
    pub fn waits_among(&self, task: usize, named: Option<&BTreeSet<usize>>) -> Vec<usize> {
        let mut open: Vec<_> = Waits::new(self).with_named(named).of(task).collect();
        open.sort_unstable();
        open.dedup();
        open
    }

    /// The tasks that could start now, those already under way first.
    pub fn ready(&self) -> Vec<usize> {
        let waits = Waits::new(self);
        let ready =
            self.by_rank.iter().copied().filter(|task| !waits.settled[*task] && waits.of(*task).next().is_none());
        let mut ready: Vec<_> = ready.collect();
        ready.sort_by_key(|task| {
            (self.tasks[*task].manual.is_some(), self.question_for(*task).is_some(), !self.tasks[*task].active)
        });
        ready
    }

    /// The tasks that have not begun, and wait for nothing but those that have.
    pub fn up_next(&self) -> Vec<usize> {
        let waits = Waits::new(self);
        let fresh = (0..self.tasks.len()).filter(|task| !waits.settled[*task] && !self.tasks[*task].active);
        fresh.filter(|task| waits.of(*task).all(|need| self.tasks[need].active)).collect()
    }

    pub fn task_usage(&self, task: usize) -> Usage {
        total(self.tasks[task].steps.iter().filter_map(|step| self.step(*step).reply()).map(|reply| reply.usage))
    }

    /// What was spent on attempts that were redone because their predecessor changed.
    pub fn wasted(&self) -> Usage {
        total(self.steps.iter().filter(|step| step.wasted).filter_map(|step| step.reply()).map(|reply| reply.usage))
    }

    /// Where the implementer's word on its files differs from the diff.
    pub fn false_claims(&self, task: usize) -> Vec<String> {
        let task = &self.tasks[task];
        let (Some(report), Some(work)) = (task.current.report().filter(|report| !report.files.is_empty()), &task.work)
        else {
            return Vec::new();
        };
        let covers = |claim: &str, path: &str| {
            path.strip_prefix(claim.trim_end_matches('/')).is_some_and(|r| r.is_empty() || r.starts_with('/'))
        };
        let untouched = report.files.iter().filter(|claim| !work.paths.iter().any(|path| covers(claim, path)));
        let unnamed = work.paths.iter().filter(|path| !report.files.iter().any(|claim| covers(claim, path)));
        [
            ("claims files that did not change", untouched.cloned().collect::<Vec<_>>()),
            ("does not name changed files", unnamed.cloned().collect()),
        ]
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(what, paths)| format!("the implementer's report {what}: {}", paths.join(", ")))
        .collect()
    }

    /// What the trailers will say, for a task that has passed its gates with this `work`.
    pub fn draft_checkpoint(&self, place: usize, work: &Work) -> Checkpoint {
        let card = self.task_spec(place);
        let round = &self.tasks[place].current;
        let mut checkpoint = Checkpoint {
            task: card.id.clone(),
            hash: card.hash.clone(),
            agent: round.agent.clone(),
            ..Checkpoint::default()
        };
        if let Some(report) = round.report() {
            checkpoint.concerns.extend(report.concerns.iter().cloned());
            if report.status == Status::DoneWithConcerns && report.concerns.is_empty() {
                checkpoint
                    .concerns
                    .push(format!("the implementer has concerns, and lists none. {}", report.notes).trim().to_owned());
            }
        }
        self.describe_scope(place, work, &mut checkpoint);
        self.describe_checks(place, work, &mut checkpoint);
        self.describe_reviews(place, &mut checkpoint);
        let lifted: Vec<_> = checkpoint.waived.iter().map(|gate| format!("the user lifted a gate: {gate}")).collect();
        checkpoint.concerns.extend(lifted);
        checkpoint.with_concerns |= !checkpoint.concerns.is_empty();
        checkpoint
    }

    fn describe_scope(&self, place: usize, work: &Work, checkpoint: &mut Checkpoint) {
        let task = &self.tasks[place];
        if let Some(extra) = task.current.extra.as_ref().filter(|extra| !extra.is_empty()) {
            let reasons = task.requests.iter().map(|request| request.reason.as_str());
            let reasons = distinct(reasons.filter(|reason| !reason.is_empty()));
            let why = if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join("; ")) };
            checkpoint.concerns.push(format!("granted paths outside its scope: {}{why}", extra.join(", ")));
        }
        if task.current.accepted {
            checkpoint.waived.push(format!("revisions: accepted as attempt {} left it", task.attempt));
            checkpoint.waived.extend(task.current.refusal.iter().map(|_| "hooks: a commit hook refused it".to_owned()));
            checkpoint.notes.extend(
                task.restored.iter().map(|(_, paths)| format!("left out, as outside its scope: {}", paths.join(", "))),
            );
        } else if work.paths.is_empty()
            && !self.task_spec(place).files.is_empty()
            && !task.current.reviews.contains_key(&Role::SpecReviewer)
        {
            checkpoint
                .concerns
                .push("it changes none of its files, and no reviewer agreed that none had to change".into());
        }
        if !task.current.disturbed.is_empty() {
            checkpoint.notes.push(format!(
                "the checks change files that were left as they are: {}",
                task.current.disturbed.join(", ")
            ));
        }
        checkpoint.notes.extend(self.false_claims(place));
    }

    fn describe_checks(&self, place: usize, work: &Work, checkpoint: &mut Checkpoint) {
        let task = &self.tasks[place];
        checkpoint.waived.extend(task.waived.iter().map(waiver));
        for step in self.task_spec(place).withheld.iter().filter(|step| step.is_check) {
            let reason = step.reason.label();
            checkpoint
                .concerns
                .push(format!("not verified: its check `{}` was withheld, as it makes {reason}", step.command));
        }
        let suite = task.current.checked.clone().unwrap_or_default();
        for check in suite.all() {
            match self.result(&work.rev.tree, check).map(|result| result.end) {
                Some(CheckEnd::Unjudged) => checkpoint.unjudged.push(check.clone()),
                Some(CheckEnd::Passed) => {
                    checkpoint.checks.push(check.clone());
                    checkpoint.red.extend(matches!(check, Check::Fails { .. }).then(|| check.clone()));
                }
                _ if suite.own.contains(check) => checkpoint.waived.push(waiver(check)),
                // A later task's check that the plan has since outgrown says nothing of this commit.
                _ if suite.later.contains(check) && !self.failures(&work.base, [check]).is_empty() => {}
                _ if suite.later.contains(check) => checkpoint.waived.push(format!("a later task's check: {check}")),
                _ => {
                    checkpoint.checks.push(check.clone());
                    checkpoint.red.push(check.clone());
                    checkpoint.concerns.push(red_concern(check));
                }
            }
        }
        if let (Some(true), Some(command)) = (task.current.proves_nothing, &self.task_spec(place).proof) {
            checkpoint
                .concerns
                .push(format!("its tests prove nothing: `{command}` passes without the rest of the change"));
        }
    }

    fn describe_reviews(&self, place: usize, checkpoint: &mut Checkpoint) {
        let round = &self.tasks[place].current;
        for role in REVIEWERS {
            let Some((review, by)) = round.reviews.get(&role) else {
                if round.self_reviewed {
                    checkpoint.reviews.push(format!("{role} {SELF_REVIEW} no model gave this verdict"));
                } else if round.review_waived {
                    checkpoint.reviews.push(format!("{role} gave no verdict"));
                }
                continue;
            };
            // Findings outrank the verdict, so a call for revision that nothing backs is a pass with notes.
            let overruled = review.verdict == Verdict::NeedsRevision && !round.accepted && !round.review_waived;
            let verdict = if overruled { Verdict::PassWithNotes } else { review.verdict };
            checkpoint.with_concerns |= verdict != Verdict::Pass;
            checkpoint.reviews.push(if by == SELF_REVIEW {
                format!("{role} {} {by}", verdict.name())
            } else {
                format!("{role} {} by {by}", verdict.name())
            });
            for finding in &review.findings {
                let is_concern = finding.plan || finding.severity > Severity::Minor;
                if is_concern { &mut checkpoint.concerns } else { &mut checkpoint.notes }
                    .push(format!("{role}: {finding}"));
            }
        }
        if round.review_waived {
            checkpoint.waived.push("review: accepted without a pass from both reviewers".into());
        }
        if round.self_reviewed {
            checkpoint.concerns.push(format!("{SELF_REVIEW} the controller's own gates stood in for a reviewer"));
        }
    }
}

fn total(usages: impl Iterator<Item = Usage>) -> Usage {
    usages.fold(Usage::default(), |mut total, usage| {
        total += usage;
        total
    })
}
