//! A run as one HTML file, with no script and nothing to fetch. maud escapes all that goes into it.

mod graph;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::patch::{self, Kind};
use super::question::Wording;
use super::task_details::{Remark, TaskDetails};
use super::text::{Tone, clean, plain, printed};
use super::words::{count, look};
use super::{attention, summary};
use crate::git::FilePatch;
use crate::run::RunState;

/// How every report starts, and no other file.
pub const REPORT_OPENING: &str = r#"<!DOCTYPE html><html lang="en" data-generator="git-sdd">"#;

/// A lockfile's thousands of lines would make the page too heavy to attach.
const MOST_LINES: usize = 1500;
/// Longer diffs start folded.
const MOST_OPEN_LINES: usize = 150;

/// `changes` holds each task's change.
pub fn report(state: &RunState, live: bool, changes: &[Vec<FilePatch>]) -> String {
    let title = clean(if state.spec.title.is_empty() { state.name.as_str() } else { &state.spec.title });
    let page = html! {
        (DOCTYPE)
        html lang="en" data-generator="git-sdd" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (title) }
                p { (clean(&summary::headline(state, live))) " " (summary::totals(state)) }
                p.dim { "Plan " code { (clean(&state.plan)) } ", from commit " code { (state.base.commit.short()) } }
                (needs_an_eye(state))
                h2 { "Task graph" }
                (graph::graph(state, live))
                @if !state.steps.is_empty() {
                    h2 { "Timeline" }
                    (timeline::timeline(state, live))
                }
                h2 { "Tasks" }
                @for (task, files) in changes.iter().enumerate() {
                    (section(&TaskDetails { state, task, live, files }))
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn needs_an_eye(state: &RunState) -> Markup {
    html! {
        @for topic in attention::topics(state) {
            aside {
                h3 { (topic.title) }
                ul { @for (task, text) in &topic.items {
                    li {
                        @if let Some(task) = task.as_ref().and_then(|id| state.index_of(id)) {
                            a href=(link(task)) { "Task " (clean(state.task_spec(task).id.as_str())) } ": "
                        }
                        (clean(text))
                    }
                } }
            }
        }
        @for question in &state.questions {
            aside {
                h3 { "Question " (question.id) " is open" }
                pre { (plain(&Wording::new(state, question).matter().render(None))) }
            }
        }
    }
}

fn link(task: usize) -> String {
    format!("#task-{task}")
}

/// "3 Add the cart".
fn label(state: &RunState, task: usize) -> String {
    clean(&format!("{} {}", state.task_spec(task).id, state.task_spec(task).title))
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Dim => "dim",
        Tone::Good => "good",
        Tone::Warn => "warn",
        Tone::Bad => "bad",
        Tone::Accent => "accent",
    }
}

fn remark((tone, text): &Remark) -> Markup {
    html! { span class=(class(*tone)) { (clean(text)) } }
}

fn section(dossier: &TaskDetails) -> Markup {
    let state = dossier.state;
    let task = dossier.task;
    let (sign, _, tone) = look(state.task_status(task, dossier.live));
    let attempts = dossier.attempts();
    html! {
        section id=(link(task)[1..]) {
            h3 { (remark(&(tone, sign.to_owned()))) " " (label(state, task)) }
            dl { @for (label, remarks) in dossier.facts().iter().filter(|(_, remarks)| !remarks.is_empty()) {
                dt { (label) }
                dd { @for one in remarks { div { (remark(one)) } } }
            } }
            @if dossier.knows_the_plan() {
                details { summary { "What the plan says" } pre { (clean(&state.task_spec(task).text)) } }
            }
            @if !attempts.is_empty() {
                details open[attempts.len() > 1] {
                    summary { (count(attempts.len(), "attempt")) }
                    table { @for (attempt, acts) in &attempts { @for (at, act) in acts.iter().enumerate() {
                        tr {
                            td.dim { @if at == 0 { "#" (attempt) } }
                            td { (act.stage) }
                            td {
                                (remark(&act.result)) " " span.dim { (clean(&act.effort)) }
                                @for finding in &act.evidence { pre { (clean(printed(finding).trim_end())) } }
                            }
                        }
                    } } }
                }
            }
            @for file in dossier.files { (diff(file)) }
        }
    }
}

fn diff(file: &FilePatch) -> Markup {
    let mut lines = patch::lines(file);
    // The summary says what a header would, unless there is nothing else: a new mode, a binary file.
    if lines.iter().any(|line| line.kind == Kind::Hunk) {
        lines.retain(|line| line.kind != Kind::Header || line.pieces[0].1.contains(" mode "));
    }
    let (shown, rest) = lines.split_at(lines.len().min(MOST_LINES));
    let class = |kind| match kind {
        Kind::Header | Kind::Hunk => Some("dim"),
        Kind::Context => None,
        Kind::Removed => Some("removed"),
        Kind::Added => Some("added"),
    };
    html! {
        details.diff open[lines.len() <= MOST_OPEN_LINES] {
            summary { code { (clean(&patch::name(file))) } " " span.dim { (patch::amount(file)) } }
            div.lines {
                @for line in shown {
                    div class=[class(line.kind)] { @for (is_changed, piece) in &line.pieces {
                        @if *is_changed { mark { (clean(piece)) } } @else { (clean(piece)) }
                    } }
                }
                @if !rest.is_empty() { div.warn { (count(rest.len(), "more line")) " left out: see `git sdd diff`" } }
            }
        }
    }
}
