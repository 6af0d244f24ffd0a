//! What is worth telling of the journal's events, and its two forms: a line of JSON, and lines for people.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::question::Wording;
use super::text::{Text, accent, bad, bold, dim, good, warn};
use super::text_builder::TextBuilder;
use super::words::{self, duration, list, moment, sign, spent, stage};
use super::{card, history, json};
use crate::id::{QuestionId, TaskId};
use crate::plan::Format;
use crate::run::job::{CheckEnd, Outcome};
use crate::run::{Choice, Decision, Event, Implementer, Purpose, Question, Response, RunEnd, RunState, Step};

/// How many findings a line about a revision brings along; `git sdd show` has them all.
const FINDINGS: usize = 3;
const OUTPUT_LINES: usize = 3;

/// Tasks are given by their place in the plan.
pub enum News<'a> {
    RunStarted,
    TaskStarted(usize),
    StepStarted(&'a Step),
    StepFinished(&'a Step),
    SentBack { task: usize, findings: &'a [String], uses_revision: bool },
    Landed(usize),
    Asked(&'a Question),
    Answered(Option<TaskId>, &'a Response),
    Withdrawn(Option<TaskId>, QuestionId),
    Pausing { until: Timestamp },
    Pushed { remote: &'a str },
    Notice(&'a str),
    Stopped(&'a RunEnd),
}

/// Remembers what has been told already.
#[derive(Default)]
pub struct Teller {
    has_begun: bool,
    started: HashSet<TaskId>,
    notices: HashSet<String>,
    /// Those that were open before the event.
    questions: Vec<(QuestionId, Option<TaskId>)>,
    pause: Option<Timestamp>,
}

impl Teller {
    /// `state` already includes `event`.
    pub fn event<'a>(&mut self, state: &'a RunState, event: &'a Event) -> Vec<News<'a>> {
        let about = |id| self.questions.iter().find(|(open, _)| *open == id).and_then(|(_, task)| task.clone());
        let mut news = Vec::new();
        match event {
            Event::Started { step, task, .. } => {
                let first = task.as_ref().filter(|task| self.started.insert((*task).clone()));
                news.extend(first.and_then(|task| state.index_of(task)).map(News::TaskStarted));
                news.extend(Some(state.step(*step)).filter(|step| is_news(state, step)).map(News::StepStarted));
            }
            Event::Finished { step, .. } => {
                news.extend(Some(state.step(*step)).filter(|step| is_news(state, step)).map(News::StepFinished));
            }
            Event::Ruled { task, ruling } => news.extend(state.index_of(task).and_then(|task| sent_back(task, ruling))),
            Event::Landed { commit } => {
                news.extend(commit.trailers.task().and_then(|id| state.index_of(id)).map(News::Landed))
            }
            Event::Asked { question } => news.push(News::Asked(question)),
            Event::Answered(response) => news.push(News::Answered(about(response.question), response)),
            Event::Withdrawn { question } => news.push(News::Withdrawn(about(*question), *question)),
            // Steps that run side by side notice the same things.
            Event::Noticed { text } if self.notices.insert(text.clone()) => news.push(News::Notice(text)),
            Event::Pushed { remote } => news.push(News::Pushed { remote }),
            Event::Stopped { ending } => news.push(News::Stopped(ending)),
            _ => {}
        }
        self.questions = state.questions.iter().map(|question| (question.id, question.task.clone())).collect();
        if !news.is_empty() && !std::mem::replace(&mut self.has_begun, true) {
            news.insert(0, News::RunStarted);
        }
        news
    }

    /// The end of the pause for capacity, as of the last tick.
    pub fn pause(&self) -> Option<Timestamp> {
        self.pause
    }

    pub fn tick(&mut self, resumes: Option<Timestamp>) -> Option<News<'static>> {
        let is_new = std::mem::replace(&mut self.pause, resumes) != resumes;
        resumes.filter(|_| is_new).map(|until| News::Pausing { until })
    }
}

/// A `literal` that goes first may give way to the agent, so nothing that it does for free is told.
fn is_news(state: &RunState, step: &Step) -> bool {
    let task = step.task.as_ref().and_then(|task| state.index_of(task));
    let on_trial = task
        .is_some_and(|task| state.tasks[task].current_attempt().is_some_and(|it| it.by == Implementer::LiteralFirst));
    !(history::is_literal_first(step) || (on_trial && step.purpose.role().is_none()) || history::is_idle(step))
}

fn sent_back(task: usize, ruling: &Decision) -> Option<News<'_>> {
    let findings = match ruling {
        Decision::Revise { findings } | Decision::Redo { findings } | Decision::Defer { findings } => findings,
        Decision::Escalate { blocker } => std::slice::from_ref(blocker),
        _ => return None,
    };
    Some(News::SentBack { task, findings, uses_revision: matches!(ruling, Decision::Revise { .. }) })
}

impl News<'_> {
    pub fn json(&self, state: &RunState, at: Timestamp) -> String {
        let id = |task: &usize| Some(state.task_spec(*task).id.clone());
        let (event, task, details) = match self {
            Self::RunStarted => (
                "run_started",
                None,
                json!({ "run": state.name, "branch": state.name.branch(), "tasks": state.tasks.len() }),
            ),
            Self::TaskStarted(task) => ("task_started", id(task), json!({ "title": state.task_spec(*task).title })),
            Self::StepStarted(step) => ("step_started", step.task.clone(), json::step(step)),
            Self::StepFinished(step) => ("step_finished", step.task.clone(), json::step(step)),
            Self::SentBack { task, findings, uses_revision } => {
                ("task_sent_back", id(task), json!({ "findings": findings, "uses_revision": uses_revision }))
            }
            Self::Landed(task) => ("task_landed", id(task), json::outcome(state, *task, true)),
            Self::Asked(question) => {
                ("question_asked", question.task.clone(), json!({ "question": json::question(state, question) }))
            }
            Self::Answered(task, Response { question, choice, text }) => (
                "question_answered",
                task.clone(),
                json!({ "id": question.to_string(), "option": choice, "text": text }),
            ),
            Self::Withdrawn(task, question) => {
                ("question_withdrawn", task.clone(), json!({ "id": question.to_string() }))
            }
            Self::Pausing { until } => ("waiting_for_capacity", None, json!({ "until": until })),
            Self::Pushed { remote } => ("pushed", None, json!({ "remote": remote, "branch": state.name.branch() })),
            Self::Notice(text) => ("notice", None, json!({ "text": text })),
            Self::Stopped(ending) => ("run_stopped", None, stopped(state, ending)),
        };
        json::encode(&json::merged(json!({ "event": event, "at": at, "task": task }), details))
    }

    /// `is_live` says that the stages are on view anyway.
    pub fn sheet(&self, state: &RunState, is_live: bool) -> TextBuilder {
        let mut sheet = TextBuilder::default();
        let is_project = state.spec.format == Format::Project;
        match self {
            Self::RunStarted if !is_live => sheet.line(bold(format!("Run {}: {}", state.name, words::progress(state)))),
            Self::TaskStarted(task) if is_project => {
                sheet.item(accent("▸ "), card::title(state.task_spec(*task)));
                card::facts(&mut sheet, state, *task, true);
                sheet.field("outputs", &state.task_spec(*task).files);
            }
            Self::TaskStarted(task) if !is_live => sheet.item(accent("▸ "), card::title(state.task_spec(*task))),
            Self::StepStarted(step) if !is_live => {
                let whose = step.task.as_ref().map_or("run".to_owned(), |task| format!("task {task}"));
                let agent = step.agent.as_ref().map(|agent| format!(" ({agent})")).unwrap_or_default();
                sheet.item("  ", dim(format!("{whose}: {}{agent}", stage(&step.purpose).1)));
            }
            // `submit` ends with the findings in full.
            Self::SentBack { task, .. } if state.tasks[*task].manual.is_some() => {}
            Self::SentBack { task, findings, uses_revision } => {
                let what = match state.tasks[*task].attempt {
                    attempt if *uses_revision => format!("is sent back for attempt {attempt}"),
                    _ => "starts over, using no revision".to_owned(),
                };
                sheet.item(
                    warn("↻ "),
                    format!("Task {} {what}{}", state.task_spec(*task).id, if findings.is_empty() { "." } else { ":" }),
                );
                sheet.findings(findings, FINDINGS, OUTPUT_LINES);
            }
            Self::StepFinished(step) if is_project && step.purpose == Purpose::Check => {
                criteria(&mut sheet, state, step)
            }
            Self::Landed(task) => landed(&mut sheet, state, *task),
            Self::Asked(question) => {
                let headline = Wording::new(state, question).headline;
                // What leads into the evidence is left out with it.
                let whole =
                    headline.strip_suffix(':').map(|lead| lead.rsplit_once(". ").map_or(lead, |(first, _)| first));
                sheet.item(warn("? "), format!("Question {}: {}", question.id, whole.unwrap_or(&headline)));
                sheet.offers(&[(words::command(state, "answer"), "read it and answer".to_owned())]);
            }
            Self::Answered(_, response) => {
                let choice = response.choice.map_or("in words", Choice::key);
                sheet.item("  ", dim(format!("{} is answered: {choice}", response.question)));
            }
            Self::Withdrawn(_, question) => sheet.item("  ", dim(format!("{question} no longer needs an answer"))),
            Self::Pausing { until } if !is_live => {
                let left = duration(until.duration_since(Timestamp::now()));
                sheet.item(warn("… "), format!("Waiting {left} for capacity, until {}", moment(*until)));
            }
            Self::Notice(text) => sheet.item(warn("! "), *text),
            Self::Pushed { remote } => sheet.item(good("↑ "), format!("Pushed {} to {remote}", state.name.branch())),
            _ => {}
        }
        sheet
    }
}

fn stopped(state: &RunState, ending: &RunEnd) -> Value {
    let reason = match ending {
        RunEnd::Done => "done",
        RunEnd::Paused => "paused",
        RunEnd::Waiting => "waiting",
        RunEnd::NoCapacity => "no_capacity",
        RunEnd::Unusable { .. } => "unusable",
        RunEnd::Interrupted { .. } => "interrupted",
    };
    json!({ "reason": reason, "seconds": json::seconds(state.elapsed), "usage": json::usage(state.usage) })
}

fn criteria(sheet: &mut TextBuilder, state: &RunState, step: &Step) {
    let (Some(task), (passed, judged, others)) = (&step.task, history::criteria(state, step)) else { return };
    if step.suite.own.is_empty() || !matches!(step.finished, Some((_, Outcome::Checked { work: None, .. }))) {
        return;
    }
    let score = format!("{passed}/{judged} passed");
    sheet.item(
        "  ",
        Text::from(format!("task {task}: criteria ")) + if passed == judged { good(score) } else { bad(score) },
    );
    for result in others {
        sheet.item(if result.end == CheckEnd::Unjudged { warn("    ? ") } else { bad("    ✗ ") }, result.summary());
    }
}

fn landed(sheet: &mut TextBuilder, state: &RunState, task: usize) {
    let Some((commit, checkpoint)) = state.checkpoint(task) else { return };
    let steps = history::steps(state, task);
    // The checks of a `literal` that went first were no news until now.
    let is_untold =
        steps.iter().rfind(|step| history::is_attempt(step)).is_some_and(|it| history::is_literal_first(it));
    let checked = steps.iter().rfind(|step| step.purpose == Purpose::Check);
    if let Some(step) = checked.filter(|_| is_untold && state.spec.format == Format::Project) {
        criteria(sheet, state, step);
    }
    let facts = [commit.rev.commit.short().to_owned(), duration(history::time(state, task))];
    let facts = list(facts.into_iter().chain(spent(state.task_usage(task))));
    let title = format!("Task {}: {}", checkpoint.task, state.task_spec(task).title);
    sheet.item(sign(state.task_status(task, true)) + " ", Text::from(title) + dim(format!(" ({facts})")));
}
