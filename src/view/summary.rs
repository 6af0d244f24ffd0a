//! Renders the summary that ends a run: what the user should look at, what the run cost, and what
//! to type next.

use super::attention::{self, TopicItem};
use super::question::add_questions;
use super::steps;
use super::text::{Text, dim};
use super::text_builder::{TextBuilder, screen};
use super::words::{self, Suggestion, duration, list, suggest, usage_parts, with_usage};
use crate::run::{Implementer, RunEnd, RunState, RunStatus, Step};

pub fn summary(state: &RunState) -> String {
    screen(|out| {
        out.line("");
        add(out, state, false);
    })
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
    out.heading(headline(state, live));
    let totals = totals(state);
    if !totals.is_empty() {
        out.line(totals);
    }
    add_questions(out, state, &state.questions);
    add_next(out, state, live);
}

/// Only the suggested commands, for a command that prints its own result.
pub fn next_steps(state: &RunState) -> String {
    screen(|out| {
        out.line("");
        add_next(out, state, false);
    })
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
    let mut facts = vec![words::progress(state)];
    facts.extend(state.begun.then(|| format!("on {}", state.name.branch())));
    facts.extend(state.pushed.as_ref().map(|to| format!("pushed to {to}")));
    facts.extend(state.merged_into().map(|to| format!("merged into {to}")));
    format!("The run {} {how}: {}.", state.name, list(facts))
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
    let needs_more_than_an_option = state.questions.iter().any(|it| it.options().is_empty());
    match state.status(live) {
        _ if live && state.questions.is_empty() => vec![suggest(state, "watch", "follow it")],
        _ if live || needs_more_than_an_option || state.is_cleaned => Vec::new(),
        RunStatus::Done if steps::landed(state).next().is_none() => Vec::new(),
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
