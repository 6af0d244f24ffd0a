//! Makes a plan from tasks that were typed on the command line, as with `git sdd do`.

use super::markdown::heading::{UNNAMED_GROUP, shortened};
use super::validate::{PathFault, path_fault};
use super::{Check, Plan, Task, TypedTask, path};
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::id::Digest;
use crate::text::one_line;

/// A plan whose tasks may all run at the same time. Commands in their text are not taken for
/// checks.
pub fn adhoc(requests: &[TypedTask]) -> Result<Plan> {
    let tasks = requests
        .iter()
        .zip(1..)
        .map(|(request, number)| adhoc_task(request, number));
    let mut tasks = tasks.collect::<Result<Vec<_>>>()?;
    if let [only] = &mut tasks[..] {
        only.group = None;
    }
    let title = tasks
        .first()
        .map(|task| task.title.clone())
        .unwrap_or_default();
    Ok(Plan {
        title,
        tasks,
        typed_tasks: requests.to_vec(),
        ..Plan::default()
    })
}

fn adhoc_task(request: &TypedTask, number: usize) -> Result<Task> {
    let text = request.text.trim();
    let Some(first_line) = text.lines().next() else {
        return Err(Error::usage("the task is empty")
            .hint("say what to do: git sdd do \"Add a --verbose flag\""));
    };
    let own = request
        .own
        .iter()
        .map(|own| path::normalise(own))
        .map(|own| if own.is_empty() { "**".into() } else { own });
    let files = distinct(own.flat_map(|own| path::expand_braces(&own)));
    for file in &files {
        if let Some(PathFault { problem, hint }) = path_fault(file) {
            return Err(Error::usage(format!("--own {file} {problem}")).hint(hint));
        }
    }
    let title = shortened(&one_line(first_line));
    Ok(Task {
        id: number.to_string().into(),
        text: format!("### Task {number}: {title}\n\n{text}"),
        hash: Digest::of([text]),
        title,
        files,
        checks: distinct(request.checks.iter().map(Check::command)),
        group: Some(UNNAMED_GROUP.to_owned()),
        tier_reason: "described in prose".to_owned(),
        ..Task::default()
    })
}
