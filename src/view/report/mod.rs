//! Renders `git sdd report`: a run as one HTML file that has no script and fetches nothing. maud
//! escapes all the text that goes into the page.

mod graph;
mod markup;
mod timeline;

use markup::{class, label, link};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::diff::{self, DiffLine, DiffLineKind};
use super::question::QuestionText;
use super::task_details::{Remark, TaskDetails, effort, result};
use super::text::{as_displayed, sanitize, strip_styles};
use super::words::{count, run_title, stage, status_style};
use super::{attention, summary};
use crate::git::FilePatch;
use crate::plan::wording::up_to;
use crate::run::RunState;

/// The first bytes of every report, by which `git sdd report` recognises a file that it may
/// overwrite.
pub const REPORT_OPENING: &str = r#"<!DOCTYPE html><html lang="en" data-generator="git-sdd">"#;

/// The diff of one file is cut off after this many lines. A lockfile could otherwise make the page
/// too large to attach to a review.
const MOST_LINES: usize = 1500;
/// Longer diffs start folded.
const MOST_OPEN_LINES: usize = 150;

/// `changes` holds the changed files of each task, in the plan's order.
pub fn report(state: &RunState, live: bool, changes: &[Vec<FilePatch>]) -> String {
    let title = sanitize(run_title(state));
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
                p { (sanitize(&summary::headline(state, live))) " " (summary::totals(state)) }
                p.dim { "Plan " code { (sanitize(&state.plan)) } ", from commit " code { (state.base.commit.short()) } }
                (topics_and_questions(state))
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

fn topics_and_questions(state: &RunState) -> Markup {
    html! {
        @for topic in attention::topics(state) {
            aside {
                h3 { (topic.title) }
                ul { @for item in &topic.items {
                    li {
                        @if let Some(task) = item.task.as_ref().and_then(|id| state.index_of(id)) {
                            a href=(link(task)) { "Task " (sanitize(state.task_spec(task).id.as_str())) } ": "
                        }
                        (sanitize(&item.text))
                    }
                } }
            }
        }
        @for question in &state.questions {
            aside {
                h3 { "Question " (question.id) " is open" }
                pre { (strip_styles(&QuestionText::new(state, question).description().render(None))) }
            }
        }
    }
}

fn remark(Remark { tone, text }: &Remark) -> Markup {
    html! { span class=(class(*tone)) { (sanitize(text)) } }
}

fn section(details: &TaskDetails) -> Markup {
    let TaskDetails {
        state,
        task,
        live,
        files,
    } = *details;
    let style = status_style(state.task_status(task, live));
    let attempts = details.attempts();
    html! {
        section id=(link(task)[1..]) {
            h3 { (remark(&style.tone.remark(style.sign))) " " (label(state, task)) }
            dl { @for (label, remarks) in details.facts().iter().filter(|(_, remarks)| !remarks.is_empty()) {
                dt { (label) }
                dd { @for one in remarks { div { (remark(one)) } } }
            } }
            @if details.has_plan_text() {
                details { summary { "What the plan says" } pre { (sanitize(&state.task_spec(task).text)) } }
            }
            @if !attempts.is_empty() {
                details open[attempts.len() > 1] {
                    summary { (count(attempts.len(), "attempt")) }
                    table { @for (attempt, steps) in &attempts { @for (at, step) in steps.iter().enumerate() {
                        tr {
                            td.dim { @if at == 0 { "#" (attempt) } }
                            td { (stage(&step.purpose).label) }
                            td {
                                (remark(&result(step, live))) " " span.dim { (sanitize(&effort(step))) }
                                @for finding in &details.evidence(step) { pre { (sanitize(as_displayed(finding).trim_end())) } }
                            }
                        }
                    } } }
                }
            }
            @for file in files { (file_diff(file)) }
        }
    }
}

fn file_diff(file: &FilePatch) -> Markup {
    let mut lines = diff::lines(file);
    // The `summary` element already names the file, so git's header lines are dropped, except for a
    // change of mode. A patch without hunks, such as that of a binary file, has nothing else to
    // show and keeps them all.
    if lines.iter().any(|line| line.kind == DiffLineKind::Hunk) {
        lines.retain(|line| {
            line.kind != DiffLineKind::Header || line.spans[0].text.contains(" mode ")
        });
    }
    let (shown, rest) = lines.split_at(lines.len().min(MOST_LINES));
    let class = |kind| match kind {
        DiffLineKind::Header | DiffLineKind::Hunk => Some("dim"),
        DiffLineKind::Context => None,
        DiffLineKind::Removed => Some("removed"),
        DiffLineKind::Added => Some("added"),
    };
    html! {
        details.diff open[lines.len() <= MOST_OPEN_LINES] {
            summary { code { (sanitize(&diff::name(file))) } " " span.dim { (diff::amount(file)) } }
            div.lines {
                @for (line, numbers) in shown.iter().zip(line_numbers(shown)) {
                    div class=[class(line.kind)] data-lines=(numbers) { @for span in &line.spans {
                        @if span.is_changed { mark { (sanitize(&span.text)) } } @else { (sanitize(&span.text)) }
                    } }
                }
                @if !rest.is_empty() { div.warn { (count(rest.len(), "more line")) " left out: see `git sdd diff`" } }
            }
        }
    }
}

/// For each line of a patch, its numbers in the old file and in the new one, as two columns.
fn line_numbers(lines: &[DiffLine]) -> impl Iterator<Item = String> {
    let mut next = [0, 0];
    lines.iter().map(move |line| {
        let text = &line.spans[0].text;
        let is_in = match line.kind {
            DiffLineKind::Hunk => {
                next = ['-', '+'].map(|sign| {
                    let after = text.split_once(sign).map_or("", |(_, after)| after);
                    up_to(after, &[",", " "]).parse::<usize>().unwrap_or(0)
                });
                [false, false]
            }
            // Git's remark on a missing line end is no line of either file.
            DiffLineKind::Context if text.starts_with('\\') => [false, false],
            DiffLineKind::Header => [false, false],
            DiffLineKind::Context => [true, true],
            DiffLineKind::Removed => [true, false],
            DiffLineKind::Added => [false, true],
        };
        let [old, new] = [0, 1].map(|side| {
            let number = is_in[side].then(|| next[side].to_string());
            next[side] += usize::from(is_in[side]);
            number.unwrap_or_default()
        });
        format!("{old:>5} {new:>5}")
    })
}
