//! What a task's steps add up to: its attempts, its time, and how each step ended.

use jiff::{SignedDuration, Timestamp};

use super::text::one_line;
use crate::agent::{Failure, ReplyBody, Status, Verdict};
use crate::id::Rev;
use crate::plan::Check;
use crate::run::job::{CheckEnd, CheckResult, Outcome, Work};
use crate::run::{Commit, Implementer, Landing, Purpose, RunState, Step};

/// The task's steps, without those of a `literal` that went first and gave way to the agent.
pub fn steps(state: &RunState, task: usize) -> Vec<&Step> {
    let all: Vec<_> = state.tasks[task].steps.iter().map(|step| state.step(*step)).collect();
    let rounds: Vec<_> = all.chunk_by(|_, next| !is_attempt(next)).collect();
    let gave_way = |at: usize| {
        let free = rounds[at].iter().all(|step| is_literal_first(step) || step.purpose.role().is_none());
        is_literal_first(rounds[at][0]) && free && at + 1 < rounds.len()
    };
    (0..rounds.len()).filter(|at| !gave_way(*at)).flat_map(|at| rounds[at]).copied().collect()
}

pub fn is_attempt(step: &Step) -> bool {
    matches!(step.purpose, Purpose::Implement { .. })
}

pub fn is_literal_first(step: &Step) -> bool {
    matches!(step.purpose, Purpose::Implement { by: Implementer::LiteralFirst, .. })
}

/// A step that was due to check, and had no check.
pub fn is_idle(step: &Step) -> bool {
    step.purpose.runs_checks() && step.purpose != Purpose::Prove && step.suite.is_empty() && results(step).is_empty()
}

/// Each change that the task's steps made, the latest first, with its attempt.
pub fn works(state: &RunState, task: usize) -> impl Iterator<Item = (u32, &Work)> {
    steps(state, task).into_iter().rev().filter_map(|step| match &step.finished.as_ref()?.1 {
        Outcome::Edited { work, .. } | Outcome::Checked { work, .. } | Outcome::Hooked { work, .. } => {
            Some((step.attempt, work.as_ref()?))
        }
        Outcome::Carried(work) => Some((step.attempt, work)),
        _ => None,
    })
}

/// The task's latest checkpoint, even if it has been reverted or reworded since.
pub fn commit(state: &RunState, task: usize) -> Option<&Commit> {
    match state.landings.get(&state.task_spec(task).id)? {
        Landing::Landed(commit) => Some(commit),
        Landing::Reverted { checkpoint, .. } => checkpoint.as_deref(),
    }
}

/// Both ends of the task's change: the work in hand, else its checkpoint, else its last attempt.
pub fn change(state: &RunState, task: usize) -> Option<(&Rev, &Rev)> {
    let in_hand = state.tasks[task].work();
    let last = works(state, task).next().map(|(_, work)| work);
    match (in_hand, commit(state, task)) {
        (None, Some(commit)) => Some((&commit.parent, &commit.rev)),
        _ => in_hand.or(last).map(|work| (&work.base, &work.rev)),
    }
}

/// `None` while it runs, and if it was interrupted: one that died with its controller is closed only
/// when the run resumes.
pub fn took(step: &Step) -> Option<SignedDuration> {
    let (end, _) = step.finished.as_ref().filter(|(_, outcome)| *outcome != Outcome::Interrupted)?;
    Some(end.duration_since(step.started))
}

/// The time during which at least one of the task's steps ran: no wait for a person or a turn counts.
pub fn time(state: &RunState, task: usize) -> SignedDuration {
    let mut total = SignedDuration::ZERO;
    let mut covered = Timestamp::MIN;
    for step in state.tasks[task].steps.iter().map(|step| state.step(*step)) {
        let end = match &step.finished {
            Some((_, Outcome::Interrupted)) => continue,
            Some((end, _)) => *end,
            None => state.updated,
        };
        if end > covered {
            total += end.duration_since(step.started.max(covered));
            covered = end;
        }
    }
    total
}

/// How a step ended.
pub struct Close {
    /// Its name in JSON.
    pub result: &'static str,
    pub is_good: bool,
    pub detail: String,
}

pub fn close(step: &Step) -> Option<Close> {
    let (result, is_good, detail) = match &step.finished.as_ref()?.1 {
        Outcome::Edited { reply, .. } | Outcome::Consulted(reply) => said(&reply.body),
        Outcome::Checked { results, .. } => match results.iter().find(|result| result.end.is_failure()) {
            Some(failure) => ("failed", step.purpose == Purpose::Prove, failure.summary()),
            None => ("passed", step.purpose != Purpose::Prove || results.is_empty(), String::new()),
        },
        Outcome::Hooked { refusal: Some(refusal), .. } => ("refused", false, refusal.clone()),
        Outcome::Tried(refusals) if refusals.iter().any(Option::is_some) => ("refused", false, String::new()),
        Outcome::Ready | Outcome::Hooked { .. } | Outcome::Tried(_) | Outcome::Carried(_) => {
            ("done", true, String::new())
        }
        Outcome::Conflict(paths) => ("conflict", false, paths.join(", ")),
        Outcome::Tampered(changes) => ("tampered", false, changes.join("; ")),
        Outcome::Interrupted => ("interrupted", false, String::new()),
        Outcome::Lost(detail) => ("lost", false, detail.clone()),
    };
    Some(Close { result, is_good, detail: one_line(&detail) })
}

fn said(said: &ReplyBody) -> (&'static str, bool, String) {
    match said {
        ReplyBody::Report(report) => match report.status {
            Status::Done => ("done", true, String::new()),
            Status::DoneWithConcerns => ("done_with_concerns", true, String::new()),
            Status::NeedsContext => ("needs_context", false, report.question.clone().unwrap_or_default()),
            Status::Blocked => ("blocked", false, report.blocker.clone().unwrap_or_default()),
            Status::Failed => ("failed", false, report.blocker.clone().unwrap_or_default()),
        },
        ReplyBody::Review(review) => match review.verdict {
            Verdict::Pass => ("pass", true, String::new()),
            Verdict::PassWithNotes => ("pass_with_notes", true, String::new()),
            Verdict::NeedsRevision => ("needs_revision", false, String::new()),
        },
        ReplyBody::Answer(answer) if answer.found => ("found", true, String::new()),
        ReplyBody::Answer(_) => ("not_found", false, String::new()),
        ReplyBody::Plan(_) => ("done", true, String::new()),
        ReplyBody::Failed(Failure::NoCapacity { detail, .. }) => ("no_capacity", false, detail.clone()),
        ReplyBody::Failed(failure) => ("no_reply", false, failure.to_string()),
    }
}

/// The results of the checks that the step ran.
pub fn results(step: &Step) -> &[CheckResult] {
    match &step.finished {
        Some((_, Outcome::Checked { results, .. })) => results,
        _ => &[],
    }
}

/// The task's own checks in a step that ran them: how many passed, of how many that can be judged, and
/// the results that are no pass. One that the step did not have to run is known to pass on its tree.
pub fn criteria<'a>(state: &RunState, step: &'a Step) -> (usize, usize, Vec<&'a CheckResult>) {
    // Criteria that are the same check run once, and each of them counts.
    let listed =
        step.task.as_ref().and_then(|id| state.index_of(id)).map_or(&[][..], |task| &state.task_spec(task).checks);
    let times = |check: &Check| listed.iter().filter(|it| *it == check).count().max(1);
    let not_passed =
        results(step).iter().filter(|it| it.end != CheckEnd::Passed && !step.suite.project.contains(&it.check));
    let not_passed: Vec<_> = not_passed.collect();
    let own = |end: fn(CheckEnd) -> bool| -> usize {
        not_passed
            .iter()
            .filter(|it| end(it.end) && step.suite.own.contains(&it.check))
            .map(|it| times(&it.check))
            .sum()
    };
    let judged = step.suite.own.iter().map(times).sum::<usize>().saturating_sub(own(|end| end == CheckEnd::Unjudged));
    // After a failed `setup`, nothing ran.
    let ran = not_passed.iter().all(|it| step.suite.own.contains(&it.check));
    (if ran { judged.saturating_sub(own(CheckEnd::is_failure)) } else { 0 }, judged, not_passed)
}
