//! Renders `git sdd plan`: the tasks of the plan that was written, and how to run it.

use serde_json::json;

use super::json;
use super::text::{Text, dim};
use super::text_builder::screen;
use super::words::{Suggestion, count, list_some, shell_quoted, with_usage};
use crate::agent::Usage;
use crate::plan::Plan;

pub fn planned(plan: &Plan, path: &str, usage: Usage) -> String {
    screen(|out| {
        let facts = with_usage([count(plan.tasks.len(), "task")], usage);
        out.heading(format!("Wrote {path}: {facts}."));
        let rows = plan.tasks.iter().map(|task| {
            vec![
                Text::from(format!("  {}", task.id)),
                Text::from(&task.title),
                dim(list_some(&task.files, 1)),
            ]
        });
        out.table(rows, 1);
        out.heading("Read it, and then");
        let run = format!("git sdd run {}", shell_quoted(path));
        out.suggestions([
            Suggestion::new(format!("{run} --dry-run"), "see how it is understood"),
            Suggestion::new(
                format!("git sdd plan --revise {} FEEDBACK", shell_quoted(path)),
                "have it changed",
            ),
            Suggestion::new(run, "carry it out"),
        ]);
    })
}

pub fn planned_json(plan: &Plan, path: &str, usage: Usage) -> String {
    let tasks = plan
        .tasks
        .iter()
        .map(|task| json!({ "id": task.id, "title": task.title, "files": task.files }));
    json::encode(
        &json!({ "plan": path, "tasks": Vec::from_iter(tasks), "usage": json::usage(usage) }),
    )
}
