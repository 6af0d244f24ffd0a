//! The ways to get a [`Plan`]: from a file in any format, or from requests on the command line.

use super::validate::{path_fault, refuse_endless, validate};
use serde::{Deserialize, Serialize};

use super::wording::{Wording, distinct, one_line};
use super::{Check, Draft, Format, Plan, Source, Task, UserCheckout, checklist, json, markdown, path};
use crate::error::{Error, Result};
use crate::id::{Digest, TaskId};

const SMALLEST_PLAN: &str = "the smallest plan is a heading for each task, and what to do under it:

### Task 1: Add a greeting
Make `hello.sh` print \"hello\".";

/// Git's own advice for the length of a subject.
const MAX_TITLE_CHARS: usize = 72;

/// As [`read_in`], where it is not known which paths lead into the checkout.
#[cfg(test)]
pub fn read(path: &str, bytes: &[u8]) -> Result<Plan> {
    read_in(UserCheckout::default(), path, bytes)
}

/// Reads and validates the plan at `path`, from the top of the repository. Its content says which format it is in.
pub fn read_in(checkout: UserCheckout, path: &str, bytes: &[u8]) -> Result<Plan> {
    let source = Source { checkout, ..Source::decode(path, bytes)? };
    if source.text.trim().is_empty() {
        return Err(Error::usage(format!("{path} is empty")).hint(SMALLEST_PLAN));
    }
    refuse_endless(&source)?;
    let Some(draft) = detect(&source)?.filter(|draft| !draft.plan.tasks.is_empty()) else {
        let first_line = 0..source.text.find('\n').unwrap_or(source.text.len());
        let message = format!("{path} is not a plan: it has no tasks");
        return Err(source.error(first_line, message, "no task heading or task list follows").hint(SMALLEST_PLAN));
    };
    let mut plan = validate(&source, draft)?;
    locate(&mut plan.references, path);
    for task in &mut plan.tasks {
        locate(&mut task.references, path);
    }
    Ok(plan)
}

pub(super) fn detect(source: &Source) -> Result<Option<Draft>> {
    if let Some(draft) = json::read(source)? {
        return Ok(Some(draft));
    }
    if let Some(headed) = markdown::read(source) {
        return Ok(saved_plan(source, &headed).or(Some(headed)));
    }
    Ok(match checklist::read(source) {
        Some(draft) if matches!(draft.plan.format, Format::SpecKit | Format::Saved) => Some(draft),
        // Other checkboxes may be the steps of tasks whose headings are only numbered.
        listed => markdown::read_numbered(source).or(listed),
    })
}

/// A saved plan may discuss its tasks under headings too. Its checkboxes count, unless they are those tasks' steps.
fn saved_plan(source: &Source, headed: &Draft) -> Option<Draft> {
    let mut headings = source.text.lines().filter(|line| line.starts_with('#'));
    headings.find(|line| Wording::of(line).opens_with("section-4"))?;
    let saved = checklist::read(source).filter(|draft| draft.plan.format == Format::Saved)?;
    let first = saved.spans.first()?.start;
    let mut extents =
        headed.spans.iter().zip(&headed.plan.tasks).map(|(span, task)| span.start..span.start + task.text.len());
    (!extents.any(|extent| extent.contains(&first))).then_some(saved)
}

/// Adds where a link would lead from the plan's own folder. The plan itself is no reference: it holds other tasks.
fn locate(references: &mut Vec<String>, plan: &str) {
    let places = references.drain(..).flat_map(|written| {
        let beside = path::join(path::parent(plan), &written);
        [written, beside]
    });
    *references = distinct(places.filter(|place| place != plan && !path::is_outside(place)));
}

/// One task that was asked for on the command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TypedTask {
    pub text: String,
    /// The paths and globs that it owns, from the top of the repository. None: everything.
    pub own: Vec<String>,
    pub checks: Vec<String>,
}

/// A plan of requests that may run side by side. No command is taken from their text.
pub fn adhoc(requests: &[TypedTask]) -> Result<Plan> {
    let tasks = requests.iter().zip(1..).map(|(request, number)| adhoc_task(request, number));
    let mut tasks = tasks.collect::<Result<Vec<_>>>()?;
    if let [only] = &mut tasks[..] {
        only.group = None;
    }
    let title = tasks.first().map(|task| task.title.clone()).unwrap_or_default();
    Ok(Plan { title, tasks, requests: requests.to_vec(), ..Plan::default() })
}

fn adhoc_task(request: &TypedTask, number: usize) -> Result<Task> {
    let said = request.text.trim();
    let Some(first_line) = said.lines().next() else {
        return Err(Error::usage("the task is empty").hint("say what to do: git sdd do \"Add a --verbose flag\""));
    };
    let own =
        request.own.iter().map(|own| path::normalise(own)).map(|own| if own.is_empty() { "**".into() } else { own });
    let files = distinct(own.flat_map(|own| path::expand_braces(&own)));
    if let Some((file, (fault, cure))) = files.iter().find_map(|file| Some((file, path_fault(file)?))) {
        return Err(Error::usage(format!("--own {file} {fault}")).hint(cure));
    }
    let title = shortened(&one_line(first_line));
    Ok(Task {
        id: TaskId::from(number.to_string()),
        text: format!("### Task {number}: {title}\n\n{said}"),
        hash: Digest::of([said]),
        title,
        files,
        checks: distinct(request.checks.iter().map(Check::command)),
        group: Some(super::heading::UNNAMED_GROUP.to_owned()),
        tier_reason: "described in prose".to_owned(),
        ..Task::default()
    })
}

/// A line that is short enough for a subject, cut between words if it has any.
fn shortened(line: &str) -> String {
    if line.chars().count() <= MAX_TITLE_CHARS {
        return line.to_owned();
    }
    let head: String = line.chars().take(MAX_TITLE_CHARS - 1).collect();
    format!("{}…", head.rsplit_once(' ').map_or(head.as_str(), |(words, _)| words))
}
