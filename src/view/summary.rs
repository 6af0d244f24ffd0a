//! The last word of a run: what needs the user's eye, what it took, and what to type next.

use super::attention;
use super::question::Wording;
use super::text::{Text, bold, dim};
use super::text_builder::TextBuilder;
use super::words::{self, command, duration, list, spent};
use crate::run::{Implementer, RunEnd, RunState, RunStatus, Step};

pub fn summary(state: &RunState) -> String {
    let mut sheet = TextBuilder::default();
    sheet.line("");
    add(&mut sheet, state, false);
    sheet.fitted()
}

/// `live` says whether a controller has the run.
pub fn add(sheet: &mut TextBuilder, state: &RunState, live: bool) {
    for topic in attention::topics(state) {
        sheet.heading(topic.title);
        for (task, text) in topic.items {
            sheet.item("  - ", task.map_or(Text::default(), |task| dim(format!("task {task}: "))) + text);
        }
    }
    sheet.gap();
    sheet.line(bold(headline(state, live)));
    let totals = totals(state);
    if !totals.is_empty() {
        sheet.line(totals);
    }
    add_questions(sheet, state);
    add_next(sheet, state, live);
}

/// The end of the summary alone, for a command that has said the rest.
pub fn next_steps(state: &RunState) -> String {
    let mut sheet = TextBuilder::default();
    sheet.line("");
    add_next(&mut sheet, state, false);
    sheet.fitted()
}

fn add_next(sheet: &mut TextBuilder, state: &RunState, live: bool) {
    let offers = next(state, live);
    if !offers.is_empty() {
        sheet.heading(if state.questions.is_empty() { "Next" } else { "Then" });
        sheet.offers(&offers);
    }
}

fn add_questions(sheet: &mut TextBuilder, state: &RunState) {
    for question in &state.questions {
        sheet.gap();
        sheet.append(Wording::new(state, question).sheet());
    }
}

/// The open questions in full.
pub fn questions(state: &RunState) -> String {
    let mut sheet = TextBuilder::default();
    add_questions(&mut sheet, state);
    if state.questions.is_empty() {
        sheet.line(format!("The run {} has no open question.", state.name));
    }
    sheet.fitted()
}

/// What follows an answer. `live` says whether a controller has the run.
pub fn answered(state: &RunState, live: bool) -> String {
    let mut sheet = TextBuilder::default();
    sheet.line(if live { "The answer is saved, and the live run takes it up." } else { "The answer is saved." });
    let open = (!state.questions.is_empty())
        .then(|| format!("{} still open", words::count(state.questions.len(), "question")));
    let open = open.map(|open| (command(state, "answer"), open));
    let way_on = if state.manual_tasks().next().is_some() { "submit" } else { "run" };
    let resume = (!live).then(|| (command(state, way_on), "go on with it".to_owned()));
    sheet.offers(&open.into_iter().chain(resume).collect::<Vec<_>>());
    sheet.fitted()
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
    let branch = if state.begun { format!(", on {}", state.name.branch()) } else { String::new() };
    let pushed = state.pushed.as_ref().map(|remote| format!(", pushed to {remote}")).unwrap_or_default();
    let merged = state.merged_into().map(|into| format!(", merged into {into}")).unwrap_or_default();
    format!("The run {} {how}: {}{branch}{pushed}{merged}.", state.name, words::progress(state))
}

/// Time, tokens and cost; empty if no step is on record.
pub fn totals(state: &RunState) -> String {
    if state.steps.is_empty() {
        return String::new();
    }
    let mut text = format!("It has taken {}", list([duration(state.elapsed)].into_iter().chain(spent(state.usage))));
    let mut usages = state.steps.iter().filter_map(|step| Some(step.reply()?.usage));
    if usages.any(|usage| usage.tokens() > 0 && usage.cost_usd.is_none()) {
        text +=
            if state.usage.cost_usd.is_some() { " (some calls reported no cost)" } else { " (no cost was reported)" };
    }
    let wasted = spent(state.wasted());
    if !wasted.is_empty() {
        text += &format!("; work that had to be redone wasted {}", wasted.join(" and "));
    }
    text + "."
}

fn next(state: &RunState, live: bool) -> Vec<(String, String)> {
    let offer = |words: &str, purpose: &str| (command(state, words), purpose.to_owned());
    match state.status(live) {
        _ if live || state.questions.iter().any(|question| question.options().is_empty()) => Vec::new(),
        RunStatus::Done if !(0..state.tasks.len()).any(|task| state.checkpoint(task).is_some()) => Vec::new(),
        _ if state.is_cleaned => Vec::new(),
        RunStatus::Done if state.merged_into().is_some() => vec![offer("clean", "remove its branches and records")],
        RunStatus::Done => {
            let force = if state.turned_red().is_empty() { "" } else { " --force" };
            vec![
                offer("report", "read it all in one page"),
                offer(
                    &format!("merge{force}"),
                    &format!("bring it to {}", state.from.as_deref().unwrap_or("your branch")),
                ),
            ]
        }
        _ if state.manual_tasks().next().is_some() => super::manual::offers(state),
        _ if state.steps.iter().rev().find_map(Step::implementer) == Some(Implementer::Person) => {
            vec![offer("next", "take the next task"), offer("run", "leave the rest to agents")]
        }
        _ => vec![offer("run", "go on from here")],
    }
}
