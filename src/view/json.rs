//! The JSON that scripts read, as docs/json.md describes it. Fields may be added, but existing ones
//! never change.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::question::QuestionText;
use super::steps;
use super::test_changes::{self, RunTests};
use super::text::is_unsafe_char;
use super::words::stage;
use crate::agent::{ReplyBody, Usage};
use crate::controller::Session;
use crate::plan::Check;
use crate::run::{RunState, Step};

pub const VERSION: u32 = 1;

/// Encodes `value` as one line. Characters that could control a terminal are escaped, so the line
/// is safe to print and still parses to the same value.
pub fn encode(value: &Value) -> String {
    let mut line = String::new();
    for c in value.to_string().chars() {
        if is_unsafe_char(c) {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
    }
    line
}

/// The plan as git-sdd has understood it, for `run --dry-run --json`.
pub fn overview_json(session: &Session) -> String {
    let state = session.state();
    let tasks = state.task_specs().iter().enumerate().map(|(task, spec)| {
        json!({
            "id": spec.id,
            "title": spec.title,
            "status": state.task_status(task, false),
            "files": spec.files,
            "scope": spec.scope.shown_patterns(),
            "checks": Vec::from_iter(spec.checks.iter().filter_map(Check::shell_command)),
            "needs": Vec::from_iter(spec.needs.iter().map(|need| &need.task)),
            "tier": spec.tier,
            "tier_reason": spec.tier_reason,
            "need_reasons": spec.needs,
            "phase": spec.phase,
            "group": spec.group,
            "criteria": spec.checks,
            "commands": spec.commands,
            "withheld": spec.withheld,
            "manual": spec.manual,
            "message": spec.message,
        })
    });
    encode(&json!({
        "version": VERSION,
        "run": state.name,
        "format": state.spec.format,
        "plan": state.plan,
        "title": state.spec.title,
        "tasks": tasks.collect::<Value>(),
        "commands": state.spec.commands,
        "manual": state.spec.manual,
        "notices": ([state.spec.notices.clone(), session.plan.notices.clone(), session.task_notices()].concat()),
        "parts": session.plan.parts,
        "outlined_by": session.plan.outlined_by,
    }))
}

pub fn status(state: &RunState, live: bool) -> Value {
    json!({
        "version": VERSION,
        "run": state.name,
        "state": state.status(live),
        "branch": state.name.branch(),
        "base": state.base.commit,
        "plan": state.plan,
        "seconds": seconds(state.elapsed),
        "usage": usage(state.usage),
        "wasted": usage(state.wasted()),
        "tasks": (0..state.tasks.len()).map(|index| task(state, index, live)).collect::<Value>(),
        "calls": calls(state.steps.iter().filter(|step| step.task.is_none())),
        "tests": RunTests::of(state).json(),
        "advance_answers": state.used_answers.iter().map(|it| json!({ "task": it.task, "kind": it.kind, "option": it.choice })).collect::<Value>(),
        "final_review": state.final_review,
        "questions": questions(state),
    })
}

fn task(state: &RunState, task: usize, live: bool) -> Value {
    let spec = state.task_spec(task);
    let named = json!({ "id": spec.id, "title": spec.title });
    let mut value = concat(named, outcome(state, task, live));
    value["calls"] = calls(steps::of_task(state, task));
    value
}

/// The task's status, commit, concerns and cost so far.
pub fn outcome(state: &RunState, task: usize, live: bool) -> Value {
    let landed = state.checkpoint(task);
    let checkpoint = landed
        .map(|(_, checkpoint)| checkpoint.clone())
        .unwrap_or_default();
    json!({
        "status": state.task_status(task, live),
        "attempts": state.tasks[task].attempt,
        "commit": landed.map(|(commit, _)| &commit.rev.commit),
        "concerns": checkpoint.concerns,
        "notes": checkpoint.notes,
        "decisions": state.decisions(task),
        "for_later": checkpoint.for_later,
        "tests": test_changes::json(&checkpoint.tests),
        "unjudged": Vec::from_iter(checkpoint.unjudged.iter().map(Check::to_string)),
        "seconds": seconds(steps::time(state, task)),
        "usage": usage(state.task_usage(task)),
    })
}

/// Combines the fields of two JSON objects.
pub fn concat(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

fn calls<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Value {
    steps
        .into_iter()
        .filter(|it| it.purpose.role().is_some())
        .map(step)
        .collect()
}

/// Describes a step. The fields about its result are present only once the step has finished.
pub fn step(step: &Step) -> Value {
    let mut value = json!({
        "step": step.id,
        "stage": stage(&step.purpose).key,
        "attempt": step.attempt,
        "agent": step.agent,
    });
    if let Some(result) = steps::result(step) {
        value["result"] = result.key.into();
        value["detail"] = result.detail.into();
        value["seconds"] = steps::took(step).map(seconds).into();
    }
    if let Some(reply) = step.reply() {
        value["usage"] = usage(reply.usage);
        if let ReplyBody::Review(review) = &reply.body {
            value["findings"] = review.findings.iter().map(ToString::to_string).collect();
        }
    }
    value
}

/// Encodes `fields` together with the run's name, state and open questions, for `next` and
/// `submit`.
pub fn encode_with_run(fields: Value, state: &RunState) -> String {
    encode(&concat(
        fields,
        json!({ "run": state.name, "state": state.status(false), "questions": questions(state) }),
    ))
}

fn questions(state: &RunState) -> Value {
    state
        .questions
        .iter()
        .map(|question| QuestionText::new(state, question).json())
        .collect()
}

pub fn usage(usage: Usage) -> Value {
    json!({ "input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost_usd": usage.cost_usd })
}

pub fn seconds(time: SignedDuration) -> f64 {
    time.as_millis() as f64 / 1000.0
}
