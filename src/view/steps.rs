//! Derives facts from the recorded steps of a task: its attempts, its changes, its time, and how
//! each step ended. Several screens share these facts. Nothing here lays out text.

use jiff::{SignedDuration, Timestamp};

use super::text::one_line;
use crate::agent::{Failure, ReplyBody, ReportStatus, Verdict};
use crate::id::Rev;
use crate::plan::Check;
use crate::run::job::{Outcome, Work};
use crate::run::{
    CheckEnd, CheckResult, Checkpoint, Commit, Implementer, Landing, Purpose, RunState, Standing,
    Step, Suite, TaskSpec,
};

/// The task's steps, in order.
///
/// The `literal` agent may try a task before the configured agent does. If such a try called no
/// model and was replaced by another attempt, its steps are left out, because it cost the user
/// nothing.
pub fn of_task(state: &RunState, task: usize) -> Vec<&Step> {
    let all: Vec<_> = state.tasks[task]
        .steps
        .iter()
        .map(|step| state.step(*step))
        .collect();
    let mut attempts = all.chunk_by(|_, next| !is_attempt(next)).peekable();
    let is_free = |step: &&Step| is_literal_first(step) || step.purpose.role().is_none();
    let mut shown = Vec::new();
    while let Some(attempt) = attempts.next() {
        let is_replaced = attempts.peek().is_some();
        if !(is_replaced && is_literal_first(attempt[0]) && attempt.iter().all(is_free)) {
            shown.extend(attempt);
        }
    }
    shown
}

pub fn is_attempt(step: &Step) -> bool {
    matches!(step.purpose, Purpose::Implement { .. })
}

pub fn is_literal_first(step: &Step) -> bool {
    matches!(
        step.purpose,
        Purpose::Implement {
            by: Implementer::LiteralFirst,
            ..
        }
    )
}

/// Whether this is a check step that had no check to run. Such steps are not shown.
pub fn had_nothing_to_check(step: &Step) -> bool {
    step.purpose.runs_checks()
        && step.purpose != Purpose::Prove
        && step.suite.is_empty()
        && results(step).is_empty()
}

/// Each snapshot that the task's steps made, with the number of its attempt. The latest comes
/// first.
pub fn snapshots(state: &RunState, task: usize) -> impl Iterator<Item = (u32, &Work)> {
    of_task(state, task)
        .into_iter()
        .rev()
        .filter_map(|step| match &step.finished.as_ref()?.1 {
            Outcome::Edited { work, .. }
            | Outcome::Checked { work, .. }
            | Outcome::Hooked { work, .. } => Some((step.attempt, work.as_ref()?)),
            Outcome::Rebased(work) => Some((step.attempt, work)),
            _ => None,
        })
}

/// The tasks that `task` depends on.
pub fn dependencies(state: &RunState, task: usize) -> impl Iterator<Item = usize> {
    let needs = state.task_spec(task).needs.iter();
    needs.filter_map(|need| state.index_of(&need.task))
}

/// The tasks that have landed, each with its commit, in the plan's order.
pub fn landed(state: &RunState) -> impl Iterator<Item = (&TaskSpec, &Commit, &Checkpoint)> {
    (0..state.tasks.len()).filter_map(|task| {
        let (commit, checkpoint) = state.checkpoint(task)?;
        Some((state.task_spec(task), commit, checkpoint))
    })
}

/// The task's latest checkpoint, even if it has been reverted or reworded since.
pub fn commit(state: &RunState, task: usize) -> Option<&Commit> {
    match state.landings.get(&state.task_spec(task).id)? {
        Landing::Landed(commit) => Some(commit),
        Landing::Reverted { checkpoint, .. } => checkpoint.as_deref(),
    }
}

/// The two revisions between which the task's change lies. The change is the work in progress if
/// there is any, otherwise the checkpoint, and otherwise the last attempt.
pub fn change(state: &RunState, task: usize) -> Option<(&Rev, &Rev)> {
    let in_progress = state.tasks[task].work();
    let last = snapshots(state, task).next().map(|(_, work)| work);
    match (in_progress, commit(state, task)) {
        (None, Some(commit)) => Some((&commit.parent, &commit.rev)),
        _ => in_progress.or(last).map(|work| (&work.base, &work.rev)),
    }
}

/// How long the step took. Returns `None` for a step that is still running or was interrupted.
pub fn took(step: &Step) -> Option<SignedDuration> {
    match &step.finished {
        None | Some((_, Outcome::Interrupted)) => None,
        Some((end, _)) => Some(end.duration_since(step.started)),
    }
}

/// The time during which at least one of the task's steps was running. Time spent waiting for a
/// person or for other tasks does not count.
pub fn time(state: &RunState, task: usize) -> SignedDuration {
    let mut total = SignedDuration::ZERO;
    let mut covered = Timestamp::MIN;
    for step in state.tasks[task].steps.iter().map(|step| state.step(*step)) {
        let end = step
            .finished
            .as_ref()
            .map_or(state.updated, |(end, _)| *end);
        if end > covered {
            total += end.duration_since(step.started.max(covered));
            covered = end;
        }
    }
    total
}

/// How a step ended.
pub struct StepResult {
    /// The value of `result` in JSON.
    pub key: &'static str,
    /// The same for people, who would misread a failure that stops nothing.
    pub label: String,
    pub is_good: bool,
    pub detail: String,
}

fn good(key: &'static str) -> StepResult {
    StepResult {
        key,
        label: key.replace('_', " "),
        is_good: true,
        detail: String::new(),
    }
}

fn bad(key: &'static str, detail: &str) -> StepResult {
    StepResult {
        is_good: false,
        detail: one_line(detail),
        ..good(key)
    }
}

/// Returns `None` for a step that has not finished.
pub fn result(step: &Step) -> Option<StepResult> {
    Some(match &step.finished.as_ref()?.1 {
        Outcome::Edited { reply, .. } | Outcome::Consulted(reply) => reply_result(&reply.body),
        Outcome::Checked { results, .. } => checks_result(step, results),
        Outcome::Hooked {
            refusal: Some(refusal),
            ..
        } => bad("refused", refusal),
        Outcome::Tried(refusals) if refusals.iter().any(Option::is_some) => bad("refused", ""),
        Outcome::Ready | Outcome::Hooked { .. } | Outcome::Tried(_) | Outcome::Rebased(_) => {
            good("done")
        }
        Outcome::Conflict(paths) => bad("conflict", &paths.join(", ")),
        Outcome::Tampered(changes) => bad("tampered", &changes.join("; ")),
        Outcome::Interrupted => bad("interrupted", ""),
        Outcome::Lost(detail) => bad("lost", detail),
    })
}

fn checks_result(step: &Step, results: &[CheckResult]) -> StepResult {
    let fault = results
        .iter()
        .find(|it| it.is_fault() && !is_old_failure(step, it));
    let failure = fault.or(results
        .iter()
        .find(|it| it.end.is_failure() && it.standing != Standing::SetAside));
    let result = failure.map_or(good("passed"), |it| bad("failed", &it.summary()));
    let (label, is_good) = match (&step.purpose, failure) {
        // This step ran a new test without the code under test, where it has to fail.
        (Purpose::Prove, None) if !results.is_empty() => ("they prove nothing", false),
        (Purpose::Prove, _) => ("done", true),
        (_, Some(_)) if fault.is_none() => ("known failures", true),
        _ => return result,
    };
    StepResult {
        label: label.to_owned(),
        is_good,
        ..result
    }
}

/// Whether this is a first look at a suite that fails some tests, and can still catch a fault.
fn is_old_failure(step: &Step, result: &CheckResult) -> bool {
    matches!(step.purpose, Purpose::Baseline { .. })
        && result.tests.is_some_and(|counts| counts.can_gate())
}

fn reply_result(body: &ReplyBody) -> StepResult {
    match body {
        ReplyBody::Report(report) => match report.status {
            ReportStatus::Done => good("done"),
            ReportStatus::DoneWithConcerns => good("done_with_concerns"),
            ReportStatus::NeedsContext => bad(
                "needs_context",
                report.question.as_deref().unwrap_or_default(),
            ),
            ReportStatus::Blocked => bad("blocked", report.blocker.as_deref().unwrap_or_default()),
            ReportStatus::Failed => bad("failed", report.blocker.as_deref().unwrap_or_default()),
        },
        ReplyBody::Review(review) => match review.verdict {
            Verdict::Pass => good("pass"),
            Verdict::PassWithNotes => good("pass_with_notes"),
            Verdict::NeedsRevision => bad("needs_revision", ""),
        },
        ReplyBody::Answer(answer) if answer.found => good("found"),
        ReplyBody::Answer(_) => bad("not_found", ""),
        ReplyBody::Plan(_) | ReplyBody::Proposal(_) | ReplyBody::Outline(_) => good("done"),
        ReplyBody::Failed(Failure::NoCapacity { detail, .. }) => bad("no_capacity", detail),
        ReplyBody::Failed(failure) => bad("no_reply", &failure.to_string()),
    }
}

/// The results of the checks that the step ran.
pub fn results(step: &Step) -> &[CheckResult] {
    match &step.finished {
        Some((_, Outcome::Checked { results, .. })) => results,
        _ => &[],
    }
}

/// How a task did on its own checks in one step.
pub struct CriteriaScore<'a> {
    pub passed: usize,
    /// How many of the checks a program can judge.
    pub judged: usize,
    /// The results that are failures, or that only a person can judge.
    pub not_passed: Vec<&'a CheckResult>,
}

/// Counts the task's own checks in a step that ran checks. A check without a result counts as
/// passed, because the step skips only checks that are known to pass on its tree.
pub fn criteria<'a>(state: &RunState, step: &'a Step) -> CriteriaScore<'a> {
    // If the plan lists the same check for several criteria, the check runs once and counts once
    // for each.
    let listed = step
        .task
        .as_ref()
        .and_then(|id| state.index_of(id))
        .map_or(&[][..], |task| &state.task_spec(task).checks);
    let times = |check: &Check| listed.iter().filter(|it| *it == check).count().max(1);
    let Suite {
        own,
        project,
        later,
        earlier,
    } = &step.suite;
    let not_passed: Vec<_> = results(step)
        .iter()
        .filter(|it| it.is_fault() || it.end == CheckEnd::Unjudged)
        .filter(|it| {
            ![project, later, earlier]
                .iter()
                .any(|others| others.contains(&it.check))
        })
        .collect();
    let mut judged = 0;
    let mut passed = 0;
    for check in own {
        match not_passed.iter().find(|it| it.check == *check) {
            Some(result) if result.end == CheckEnd::Unjudged => continue,
            Some(_) => {}
            None => passed += times(check),
        }
        judged += times(check);
    }
    // A result that is not in the suite is that of a failed `setup` command, after which no check
    // ran.
    if not_passed.iter().any(|it| !own.contains(&it.check)) {
        passed = 0;
    }
    CriteriaScore {
        passed,
        judged,
        not_passed,
    }
}
