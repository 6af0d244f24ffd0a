//! The JSON that scripts read. docs/json.md describes it; a field may be added, and never changed.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::history;
use super::question::Wording;
use super::text::{is_hazard, plain};
use super::words::stage;
use crate::agent::{ReplyBody, Usage};
use crate::plan::Check;
use crate::run::{Question, RunState, Step};

const VERSION: u32 = 1;

/// One line, which reads back exactly and still cannot command a terminal.
pub fn encode(value: &Value) -> String {
    value.to_string().chars().fold(String::new(), |mut line, c| {
        if is_hazard(c) {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c)
        }
        line
    })
}

/// The plan as understood.
pub fn overview_json(state: &RunState) -> String {
    let tasks = state.task_specs().iter().enumerate().map(|(task, card)| {
        json!({
            "id": card.id,
            "title": card.title,
            "status": state.task_status(task, false),
            "files": card.files,
            "scope": card.scope.listed(),
            "checks": card.checks.iter().filter_map(Check::shell).collect::<Vec<_>>(),
            "needs": card.needs.iter().map(|need| &need.task).collect::<Vec<_>>(),
            "tier": card.tier,
            "tier_reason": card.tier_reason,
            "need_reasons": card.needs,
            "phase": card.phase,
            "group": card.group,
            "criteria": card.checks,
            "commands": card.commands,
            "withheld": card.withheld,
            "manual": card.manual,
            "message": card.message,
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
        "notices": state.spec.notices,
    }))
}

/// `live` says whether a controller has the run.
pub fn status_json(state: &RunState, live: bool) -> String {
    encode(&status(state, live))
}

/// Each run, with whether a controller has it.
pub fn runs_json(runs: &[(RunState, bool)]) -> String {
    let runs: Value = runs.iter().map(|(state, live)| status(state, *live)).collect();
    encode(&json!({ "version": VERSION, "runs": runs }))
}

fn status(state: &RunState, live: bool) -> Value {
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
        "tasks": (0..state.tasks.len()).map(|place| task(state, place, live)).collect::<Value>(),
        "calls": calls(state.steps.iter().filter(|step| step.task.is_none())),
        "final_review": state.final_review,
        "questions": state.questions.iter().map(|open| question(state, open)).collect::<Value>(),
    })
}

fn task(state: &RunState, task: usize, live: bool) -> Value {
    let card = state.task_spec(task);
    let mut value = merged(json!({ "id": card.id, "title": card.title }), outcome(state, task, live));
    value["calls"] = calls(history::steps(state, task).into_iter());
    value
}

/// What has become of a task so far.
pub fn outcome(state: &RunState, task: usize, live: bool) -> Value {
    let landed = state.checkpoint(task);
    let checkpoint = landed.map(|(_, checkpoint)| checkpoint.clone()).unwrap_or_default();
    json!({
        "status": state.task_status(task, live),
        "attempts": state.tasks[task].attempt,
        "commit": landed.map(|(commit, _)| &commit.rev.commit),
        "concerns": checkpoint.concerns,
        "notes": checkpoint.notes,
        "unjudged": checkpoint.unjudged.iter().map(Check::to_string).collect::<Vec<_>>(),
        "seconds": seconds(history::time(state, task)),
        "usage": usage(state.task_usage(task)),
    })
}

/// The fields of both objects.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

fn calls<'a>(steps: impl Iterator<Item = &'a Step>) -> Value {
    steps.filter(|it| it.purpose.role().is_some()).map(step).collect()
}

/// A step as far as it has come.
pub fn step(step: &Step) -> Value {
    let mut value = json!({
        "step": step.id,
        "stage": stage(&step.purpose).0,
        "attempt": step.attempt,
        "agent": step.agent,
    });
    if let Some(close) = history::close(step) {
        value["result"] = close.result.into();
        value["detail"] = close.detail.into();
        value["seconds"] = history::took(step).map(seconds).into();
    }
    if let Some(reply) = step.reply() {
        value["usage"] = usage(reply.usage);
        if let ReplyBody::Review(review) = &reply.body {
            value["findings"] = review.findings.iter().map(ToString::to_string).collect();
        }
    }
    value
}

pub fn question(state: &RunState, question: &Question) -> Value {
    let wording = Wording::new(state, question);
    let options = wording.outcomes().iter().map(|(choice, outcome)| {
        json!({ "key": choice.key(), "label": outcome, "recommended": wording.recommended == Some(*choice) })
    });
    json!({
        "id": question.id.to_string(),
        "kind": question.kind.name(),
        "task": question.task,
        "text": plain(&wording.matter().render(None)).trim_end(),
        "options": options.collect::<Value>(),
        "reason": wording.reason,
        "command": wording.command(),
    })
}

pub fn usage(usage: Usage) -> Value {
    json!({ "input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost_usd": usage.cost_usd })
}

pub fn seconds(time: SignedDuration) -> f64 {
    time.as_millis() as f64 / 1000.0
}
