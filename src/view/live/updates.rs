//! Picks out the journal's events that are worth reporting while a run is live, and renders each of
//! them either as a line of JSON or as text for people.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::id::{QuestionId, TaskId};
use crate::plan::Format;
use crate::run::job::Outcome;
use crate::run::{
    CheckEnd, Decision, Event, Implementer, Purpose, Question, Response, RunEnd, RunState,
    Steering, SteeringRequest, Step,
};
use crate::view::question::QuestionText;
use crate::view::steps::{self, CriteriaScore};
use crate::view::text::{Text, accent, bad, bold, dim, good, warn};
use crate::view::text_builder::TextBuilder;
use crate::view::words::{self, duration, local_time, sign, stage, with_usage};
use crate::view::{json, task_spec};

/// How many findings are shown when a task is sent back. `git sdd show` has them all.
const FINDINGS: usize = 3;
const OUTPUT_LINES: usize = 3;

/// Something to report about a live run. A `usize` is a task's index in the plan.
pub enum RunUpdate<'a> {
    RunStarted,
    TaskStarted(usize),
    StepStarted(&'a Step),
    StepFinished(&'a Step),
    SentBack {
        task: usize,
        findings: &'a [String],
        uses_revision: bool,
    },
    Landed(usize),
    Asked(&'a Question),
    Answered(Option<TaskId>, &'a Response),
    Withdrawn(Option<TaskId>, QuestionId),
    Steered(&'a SteeringRequest),
    GoesOnFromSavedWork(usize),
    PlanEdited,
    Pausing {
        until: Timestamp,
    },
    Pushed {
        remote: &'a str,
    },
    Notice(&'a str),
    Stopped(&'a RunEnd),
}

/// Turns events into updates, and remembers enough of the earlier ones to report nothing twice.
#[derive(Default)]
pub struct UpdateTracker {
    has_begun: bool,
    started: HashSet<TaskId>,
    notices: HashSet<String>,
    /// The questions that were open before the current event, each with its task. The state no
    /// longer has a question once it is answered or withdrawn.
    questions: HashMap<QuestionId, Option<TaskId>>,
    /// When the pause for capacity ends, as of the last tick.
    pub pause: Option<Timestamp>,
}

impl UpdateTracker {
    /// The updates that `event` causes. `state` already includes `event`.
    pub fn event<'a>(&mut self, state: &'a RunState, event: &'a Event) -> Vec<RunUpdate<'a>> {
        let task_of = |id| self.questions.get(&id).cloned().flatten();
        let reported = |step| Some(state.step(step)).filter(|step| is_reported(state, step));
        let mut updates = Vec::new();
        match event {
            Event::Started { step, task, .. } => {
                if let Some(task) = task
                    && self.started.insert(task.clone())
                {
                    updates.extend(state.index_of(task).map(RunUpdate::TaskStarted));
                }
                updates.extend(reported(*step).map(RunUpdate::StepStarted));
            }
            Event::Finished { step, .. } => {
                updates.extend(reported(*step).map(RunUpdate::StepFinished));
            }
            Event::Decided {
                task,
                decision: Decision::KeepUnfinished { .. },
            } => updates.extend(state.index_of(task).map(RunUpdate::GoesOnFromSavedWork)),
            Event::Steered { request } => updates.push(RunUpdate::Steered(request)),
            Event::Planned { .. } if state.approved.is_some() && !state.is_approved() => {
                updates.push(RunUpdate::PlanEdited)
            }
            Event::Decided { task, decision } => updates.extend(
                state
                    .index_of(task)
                    .and_then(|task| sent_back(task, decision)),
            ),
            Event::Landed { commit } => updates.extend(
                commit
                    .trailers
                    .task()
                    .and_then(|id| state.index_of(id))
                    .map(RunUpdate::Landed),
            ),
            Event::Asked { question } => updates.push(RunUpdate::Asked(question)),
            Event::Answered(response) => {
                updates.push(RunUpdate::Answered(task_of(response.question), response))
            }
            Event::Withdrawn { question } => {
                updates.push(RunUpdate::Withdrawn(task_of(*question), *question))
            }
            // Steps that run at the same time may each notice the same thing.
            Event::Noticed { text } if self.notices.insert(text.clone()) => {
                updates.push(RunUpdate::Notice(text))
            }
            Event::Pushed { remote } => updates.push(RunUpdate::Pushed { remote }),
            Event::Stopped { ending } => updates.push(RunUpdate::Stopped(ending)),
            Event::Noticed { .. }
            | Event::Opened { .. }
            | Event::Requested { .. }
            | Event::Resumed
            | Event::Chose { .. }
            | Event::Planned { .. }
            | Event::Read { .. }
            | Event::Approved
            | Event::Began { .. }
            | Event::Reconciled { .. }
            | Event::Followed { .. }
            | Event::Spent { .. }
            | Event::Waited
            | Event::Repaired { .. }
            | Event::Merged { .. } => {}
        }
        self.note_questions(state);
        if !updates.is_empty() && !std::mem::replace(&mut self.has_begun, true) {
            updates.insert(0, RunUpdate::RunStarted);
        }
        updates
    }

    /// The updates that bring a user up to `state`.
    pub fn join<'a>(&mut self, state: &'a RunState) -> Vec<RunUpdate<'a>> {
        self.has_begun = true;
        self.note_questions(state);
        let mut updates = vec![RunUpdate::RunStarted];
        for task in state.in_order() {
            if state.checkpoint(task).is_some() {
                updates.push(RunUpdate::Landed(task));
            } else if state.tasks[task].is_active() {
                self.started.insert(state.task_spec(task).id.clone());
                updates.push(RunUpdate::TaskStarted(task));
                updates.extend(state.running_for(Some(task)).map(RunUpdate::StepStarted));
            }
        }
        updates.extend(state.questions.iter().map(RunUpdate::Asked));
        updates
    }

    fn note_questions(&mut self, state: &RunState) {
        let open = state.questions.iter();
        self.questions = open.map(|it| (it.id, it.task.clone())).collect();
    }

    /// Returns an update if a pause for capacity has just begun, or if its end has moved.
    pub fn tick(&mut self, resumes: Option<Timestamp>) -> Option<RunUpdate<'static>> {
        let is_new = std::mem::replace(&mut self.pause, resumes) != resumes;
        resumes
            .filter(|_| is_new)
            .map(|until| RunUpdate::Pausing { until })
    }
}

/// Whether the user should hear of this step. When the `literal` agent tries a task first, the
/// configured agent may still replace its work, so the steps of that try are not reported unless
/// they call a model.
fn is_reported(state: &RunState, step: &Step) -> bool {
    let attempt = step
        .task
        .as_ref()
        .and_then(|task| state.tasks[state.index_of(task)?].current_attempt());
    let is_literal_try = attempt.is_some_and(|it| it.by == Implementer::LiteralFirst);
    !(steps::is_literal_first(step)
        || (is_literal_try && step.purpose.role().is_none())
        || steps::had_nothing_to_check(step))
}

fn sent_back(task: usize, decision: &Decision) -> Option<RunUpdate<'_>> {
    let findings = match decision {
        Decision::Revise { findings }
        | Decision::Redo { findings }
        | Decision::Defer { findings } => findings,
        Decision::Escalate { blocker } => std::slice::from_ref(blocker),
        Decision::Admitted { .. }
        | Decision::Steer
        | Decision::KeepUnfinished { .. }
        | Decision::TakeOver
        | Decision::Recheck
        | Decision::Unsimplify
        | Decision::Reopen { .. }
        | Decision::Manual { .. }
        | Decision::SelfReview { .. } => return None,
    };
    Some(RunUpdate::SentBack {
        task,
        findings,
        uses_revision: matches!(decision, Decision::Revise { .. }),
    })
}

impl RunUpdate<'_> {
    pub fn json(&self, state: &RunState, at: Timestamp) -> String {
        let id = |task: &usize| Some(state.task_spec(*task).id.clone());
        let (event, task, details) = match self {
            Self::RunStarted => (
                "run_started",
                None,
                json!({ "run": state.name, "branch": state.name.branch(), "tasks": state.tasks.len() }),
            ),
            Self::TaskStarted(task) => (
                "task_started",
                id(task),
                json!({ "title": state.task_spec(*task).title }),
            ),
            Self::StepStarted(step) => ("step_started", step.task.clone(), json::step(step)),
            Self::StepFinished(step) => ("step_finished", step.task.clone(), json::step(step)),
            Self::SentBack {
                task,
                findings,
                uses_revision,
            } => (
                "task_sent_back",
                id(task),
                json!({ "findings": findings, "uses_revision": uses_revision }),
            ),
            Self::Landed(task) => ("task_landed", id(task), json::outcome(state, *task, true)),
            Self::Asked(question) => (
                "question_asked",
                question.task.clone(),
                json!({ "question": QuestionText::new(state, question).json() }),
            ),
            Self::Answered(task, response) => (
                "question_answered",
                task.clone(),
                json!({
                    "id": response.question.to_string(),
                    "option": response.choice,
                    "text": response.text.as_ref().filter(|_| !response.is_private),
                    "in_advance": response.in_advance,
                }),
            ),
            Self::Steered(SteeringRequest { task, steering, .. }) => match steering {
                Steering::Tell(note) => {
                    let text = (!note.is_private).then_some(&note.text);
                    ("task_told", Some(task.clone()), json!({ "text": text }))
                }
                Steering::Stop => ("task_stopped", Some(task.clone()), json!({})),
            },
            Self::GoesOnFromSavedWork(task) => ("work_saved", id(task), json!({})),
            Self::PlanEdited => ("plan_edited", None, json!({})),
            Self::Withdrawn(task, question) => (
                "question_withdrawn",
                task.clone(),
                json!({ "id": question.to_string() }),
            ),
            Self::Pausing { until } => ("waiting_for_capacity", None, json!({ "until": until })),
            Self::Pushed { remote } => (
                "pushed",
                None,
                json!({ "remote": remote, "branch": state.name.branch() }),
            ),
            Self::Notice(text) => ("notice", None, json!({ "text": text })),
            Self::Stopped(ending) => ("run_stopped", None, stopped_json(state, ending)),
        };
        json::encode(&json::concat(
            json!({ "event": event, "at": at, "task": task }),
            details,
        ))
    }

    /// Renders the update for people. With `has_status_area`, updates that the status area shows
    /// anyway are empty.
    pub fn layout(&self, state: &RunState, has_status_area: bool) -> TextBuilder {
        let mut out = TextBuilder::default();
        let is_project = state.spec.format == Format::Project;
        match self {
            Self::RunStarted if !has_status_area => out.line(bold(format!(
                "Run {}: {}",
                state.name,
                words::progress(state)
            ))),
            Self::TaskStarted(task) if is_project => {
                out.item(accent("▸ "), task_spec::title(state.task_spec(*task)));
                task_spec::add_facts(&mut out, state, *task, true);
                out.field("outputs", &state.task_spec(*task).files);
            }
            Self::TaskStarted(task) if !has_status_area => {
                out.item(accent("▸ "), task_spec::title(state.task_spec(*task)))
            }
            Self::StepStarted(step) if !has_status_area => {
                let whose = step
                    .task
                    .as_ref()
                    .map_or("run".to_owned(), |task| format!("task {task}"));
                let agent = step
                    .agent
                    .as_ref()
                    .map(|agent| format!(" ({agent})"))
                    .unwrap_or_default();
                out.item(
                    "  ",
                    dim(format!("{whose}: {}{agent}", stage(&step.purpose).label)),
                );
            }
            // For a manual task, `submit` prints the findings in full when it ends.
            Self::SentBack { task, .. } if state.tasks[*task].manual.is_some() => {}
            Self::SentBack {
                task,
                findings,
                uses_revision,
            } => {
                let what = match state.tasks[*task].attempt {
                    attempt if *uses_revision => format!("is sent back for attempt {attempt}"),
                    _ => "starts over, using no revision".to_owned(),
                };
                out.item(
                    warn("↻ "),
                    format!(
                        "Task {} {what}{}",
                        state.task_spec(*task).id,
                        if findings.is_empty() { "." } else { ":" }
                    ),
                );
                out.findings(findings, FINDINGS, OUTPUT_LINES);
            }
            Self::StepFinished(step) if is_project && step.purpose == Purpose::Check => {
                add_criteria(&mut out, state, step)
            }
            Self::Landed(task) => add_landed(&mut out, state, *task),
            Self::Asked(question) => {
                let question_text = QuestionText::new(state, question);
                let headline = question_text.headline();
                // A headline that ends in a colon introduces the evidence. The evidence is not
                // shown here, so the colon goes, and so does the last sentence if there are
                // several.
                let whole = headline
                    .strip_suffix(':')
                    .map(|lead| lead.rsplit_once(". ").map_or(lead, |(first, _)| first));
                out.item(
                    warn("? "),
                    format!("Question {}: {}", question.id, whole.unwrap_or(headline)),
                );
                out.suggestions([words::suggest(state, "answer", "read it and answer")]);
            }
            Self::Answered(_, response) => {
                let id = response.question;
                out.item("  ", dim(match response.choice {
                    Some(choice) if response.in_advance => format!("{id} was answered in advance: {choice}"),
                    Some(choice) => format!("{id} is answered: {choice}"),
                    None => format!("{id} is answered"),
                }));
            }
            Self::Steered(SteeringRequest { task, steering, .. }) => out.item("  ", dim(match steering {
                Steering::Tell(_) => format!("task {task}: has a note from you"),
                Steering::Stop => format!("task {task}: stopped by you"),
            })),
            Self::GoesOnFromSavedWork(task) => {
                let id = &state.task_spec(*task).id;
                out.item("  ", dim(format!("task {id}: its files so far are kept")))
            }
            Self::PlanEdited => out.item(
                warn("! "),
                "The plan or its commands have changed. Nothing starts or lands until you approve that.",
            ),
            Self::Withdrawn(_, question) => {
                out.item("  ", dim(format!("{question} no longer needs an answer")))
            }
            Self::Pausing { until } if !has_status_area => {
                let left = duration(until.duration_since(Timestamp::now()));
                out.item(
                    warn("… "),
                    format!("Waiting {left} for capacity, until {}", local_time(*until)),
                );
            }
            Self::Notice(text) => out.item(warn("! "), *text),
            Self::Pushed { remote } => out.item(
                good("↑ "),
                format!("Pushed {} to {remote}", state.name.branch()),
            ),
            Self::RunStarted
            | Self::TaskStarted(_)
            | Self::StepStarted(_)
            | Self::StepFinished(_)
            | Self::Pausing { .. }
            | Self::Stopped(_) => {}
        }
        out
    }
}

fn stopped_json(state: &RunState, ending: &RunEnd) -> Value {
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

fn add_criteria(out: &mut TextBuilder, state: &RunState, step: &Step) {
    let Some(task) = &step.task else { return };
    let CriteriaScore {
        passed,
        judged,
        not_passed,
    } = steps::criteria(state, step);
    if step.suite.own.is_empty()
        || !matches!(
            step.finished,
            Some((_, Outcome::Checked { work: None, .. }))
        )
    {
        return;
    }
    let score = format!("{passed}/{judged} passed");
    out.item(
        "  ",
        Text::from(format!("task {task}: criteria "))
            + if passed == judged {
                good(score)
            } else {
                bad(score)
            },
    );
    for result in not_passed {
        out.item(
            if result.end == CheckEnd::Unjudged {
                warn("    ? ")
            } else {
                bad("    ✗ ")
            },
            result.summary(),
        );
    }
}

fn add_landed(out: &mut TextBuilder, state: &RunState, task: usize) {
    let Some((commit, checkpoint)) = state.checkpoint(task) else {
        return;
    };
    let steps = steps::of_task(state, task);
    // If the `literal` agent did the task on its first try, its checks have not been reported yet.
    let is_unreported = steps
        .iter()
        .rfind(|step| steps::is_attempt(step))
        .is_some_and(|it| steps::is_literal_first(it));
    let checked = steps.iter().rfind(|step| step.purpose == Purpose::Check);
    if let Some(step) = checked.filter(|_| is_unreported && state.spec.format == Format::Project) {
        add_criteria(out, state, step);
    }
    let facts = [
        commit.rev.commit.short().to_owned(),
        duration(steps::time(state, task)),
    ];
    let facts = with_usage(facts, state.task_usage(task));
    let title = format!("Task {}: {}", checkpoint.task, state.task_spec(task).title);
    out.item(
        sign(state.task_status(task, true)) + " ",
        Text::from(title) + dim(format!(" ({facts})")),
    );
}
