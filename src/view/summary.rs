//! Renders the summary that ends a run: what the user should look at, what the run cost, and what
//! to type next.

use super::attention::{self, TopicItem};
use super::question::QuestionText;
use super::text::{Text, bold, dim};
use super::text_builder::TextBuilder;
use super::words::{self, Suggestion, duration, suggest, usage_parts, with_usage};
use crate::run::{Implementer, RunEnd, RunState, RunStatus, Step};

pub fn summary(state: &RunState) -> String {
    let mut out = TextBuilder::default();
    out.line("");
    add(&mut out, state, false);
    out.fitted()
}

pub fn add(out: &mut TextBuilder, state: &RunState, live: bool) {
    for topic in attention::topics(state) {
        out.heading(topic.title);
        for TopicItem { task, text } in topic.items {
            out.item(
                "  - ",
                task.map_or(Text::default(), |task| dim(format!("task {task}: "))) + text,
            );
        }
    }
    out.gap();
    out.line(bold(headline(state, live)));
    let totals = totals(state);
    if !totals.is_empty() {
        out.line(totals);
    }
    add_questions(out, state);
    add_next(out, state, live);
}

/// Only the suggested commands, for a command that prints its own result.
pub fn next_steps(state: &RunState) -> String {
    let mut out = TextBuilder::default();
    out.line("");
    add_next(&mut out, state, false);
    out.fitted()
}

fn add_next(out: &mut TextBuilder, state: &RunState, live: bool) {
    let next = suggestions(state, live);
    if !next.is_empty() {
        out.heading(if state.questions.is_empty() {
            "Next"
        } else {
            "Then"
        });
        out.suggestions(next);
    }
}

pub fn add_questions(out: &mut TextBuilder, state: &RunState) {
    for question in &state.questions {
        out.gap();
        out.append(QuestionText::new(state, question).layout());
    }
}

pub fn headline(state: &RunState, live: bool) -> String {
    let how = match (state.status(live), &state.ending) {
        (RunStatus::Running, _) => "is running",
        (RunStatus::Waiting, _) => "waits for you",
        (RunStatus::Interrupted, _) => "was interrupted",
        (RunStatus::Paused, Some(RunEnd::NoCapacity)) => "is out of capacity",
        (RunStatus::Paused, Some(RunEnd::Unusable { .. })) => "has stopped",
        (RunStatus::Paused, _) => "is paused",
        (RunStatus::Done, _) => "is done",
    };
    let branch = if state.begun {
        format!(", on {}", state.name.branch())
    } else {
        String::new()
    };
    let pushed = state
        .pushed
        .as_ref()
        .map(|remote| format!(", pushed to {remote}"))
        .unwrap_or_default();
    let merged = state
        .merged_into()
        .map(|into| format!(", merged into {into}"))
        .unwrap_or_default();
    format!(
        "The run {} {how}: {}{branch}{pushed}{merged}.",
        state.name,
        words::progress(state)
    )
}

/// A sentence on the run's time, tokens and cost. It is empty if no step is recorded.
pub fn totals(state: &RunState) -> String {
    if state.steps.is_empty() {
        return String::new();
    }
    let mut text = format!(
        "It has taken {}",
        with_usage([duration(state.elapsed)], state.usage)
    );
    let mut usages = state
        .steps
        .iter()
        .filter_map(|step| Some(step.reply()?.usage));
    if usages.any(|usage| usage.tokens() > 0 && usage.cost_usd.is_none()) {
        text += if state.usage.cost_usd.is_some() {
            " (some calls reported no cost)"
        } else {
            " (no cost was reported)"
        };
    }
    let wasted = usage_parts(state.wasted());
    if !wasted.is_empty() {
        text += &format!(
            "; work that had to be redone wasted {}",
            wasted.join(" and ")
        );
    }
    text + "."
}

fn suggestions(state: &RunState, live: bool) -> Vec<Suggestion> {
    match state.status(live) {
        _ if live
            || state
                .questions
                .iter()
                .any(|question| question.options().is_empty()) =>
        {
            Vec::new()
        }
        RunStatus::Done if !(0..state.tasks.len()).any(|task| state.checkpoint(task).is_some()) => {
            Vec::new()
        }
        _ if state.is_cleaned => Vec::new(),
        RunStatus::Done if state.merged_into().is_some() => {
            vec![suggest(state, "clean", "remove its branches and records")]
        }
        RunStatus::Done => {
            let force = if state.turned_red().is_empty() {
                ""
            } else {
                " --force"
            };
            vec![
                suggest(state, "report", "read it all in one page"),
                suggest(
                    state,
                    format!("merge{force}"),
                    &format!(
                        "bring it to {}",
                        state.from.as_deref().unwrap_or("your branch")
                    ),
                ),
            ]
        }
        _ if state.manual_tasks().next().is_some() => manual_suggestions(state),
        _ if state.steps.iter().rev().find_map(Step::implementer) == Some(Implementer::Person) => {
            vec![
                suggest(state, "next", "take the next task"),
                suggest(state, "run", "leave the rest to agents"),
            ]
        }
        _ => vec![suggest(state, "run", "go on from here")],
    }
}

/// The commands for a person who is doing a task by hand.
pub fn manual_suggestions(state: &RunState) -> Vec<Suggestion> {
    vec![
        suggest(state, "submit", "hand it in"),
        suggest(state, "next --give-back", "leave it to an agent"),
    ]
}
