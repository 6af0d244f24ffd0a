//! Reads a `.claude/tasks.json` project.

use super::criteria::{self, Criterion};
use super::task::{compose, ids, mark};
use super::{Node, Object};
use crate::error::Result;
use crate::plan::wording::{Strings, up_to};
use crate::plan::{Check, Phase, Plan, Source, Task, UserCheckout, path, scope};

/// Keys that only the tasks of this format have.
const PROJECT_KEYS: [&str; 5] = [
    "success_criteria",
    "output_files",
    "context_files",
    "estimated_complexity",
    "subagent_prompt",
];

/// The list of tasks, if the file is in this format.
pub fn tasks<'a>(root: &Object<'a>) -> Option<Vec<Node<'a>>> {
    let tasks = root.get("tasks")?.array()?;
    let has_project = root.child("project").is_some();
    let is_project_task = |task: Object| {
        task.has_any(&PROJECT_KEYS)
            || (task.has_any(&["name"]) && (has_project || task.has_any(&["depends_on"])))
    };
    (tasks.iter().filter_map(Node::object).any(is_project_task)
        || (has_project && tasks.is_empty()))
    .then_some(tasks)
}

pub fn plan(root: &Object, source: &Source) -> Plan {
    let project = root.child("project");
    let field = |key| project.as_ref()?.nonblank(key);
    let requirements = field("requirements_path").map(|written| path::normalise(&written));
    let relative = requirements.iter().map(|path| {
        source
            .checkout
            .relative(path)
            .unwrap_or_else(|| path.clone())
    });
    let preamble = [
        field("name").map(|name| format!("**Project:** {name}")),
        field("description"),
        requirements
            .as_ref()
            .map(|path| format!("**Requirements:** `{path}`")),
    ];
    Plan {
        title: field("name").unwrap_or_default(),
        preamble: preamble.into_iter().flatten().joined("\n\n"),
        documents: vec![scope::join(scope::split(&source.path).0, "CONTEXT.md")],
        references: relative
            .filter(|path| scope::validate(path).is_ok())
            .collect(),
        ..Plan::default()
    }
}

pub fn task(object: &Object, checkout: &UserCheckout) -> Result<Task> {
    let name = object.required("name", "a task")?;
    let criteria = object.list("success_criteria");
    let criteria = criteria
        .iter()
        .map(|node| criteria::read(node, checkout))
        .collect::<Result<Vec<_>>>()?;
    let listed =
        criteria.iter().map(
            |Criterion { check, description }| match description.as_str() {
                "" => format!("- {check}"),
                _ => format!("- {description} ({check})"),
            },
        );
    let parts = [
        ("Complexity", object.prose("estimated_complexity")),
        ("Category", object.prose("category")),
        ("", object.prose("description")),
        ("", object.prose("subagent_prompt")),
        ("Outputs", object.prose("output_files")),
        ("Success criteria", listed.joined("\n")),
        ("Notes", object.prose("notes")),
    ];
    let mut task = compose(object, &name, &parts, checkout)?;
    // Only the success criteria are checks. The checks that were found in the task's prose become
    // commands that the agent may run.
    let checks = criteria.into_iter().map(|Criterion { mut check, .. }| {
        if let Check::Command { command, .. } = &mut check {
            *command = checkout.portable(command);
        }
        check
    });
    let prose_checks = std::mem::replace(&mut task.checks, checks.collect());
    task.commands.extend(
        prose_checks
            .iter()
            .filter_map(Check::shell_command)
            .map(String::from),
    );
    let phase = object.nonblank("phase");
    let titled = |phase: String| match phase.trim_end_matches(".0") {
        number if number.chars().all(|c| c.is_ascii_digit() || c == '.') => {
            format!("Phase {number}")
        }
        _ => phase,
    };
    Ok(Task {
        mark: mark(object)?,
        phase: phase.map(|phase| Phase {
            title: titled(phase),
            ..Phase::default()
        }),
        depends_on: ids(object, "depends_on")?,
        files: object
            .list("output_files")
            .iter()
            .map(|node| criteria::repository_path(node, checkout))
            .collect::<Result<_>>()?,
        staged: Vec::new(),
        documents: object
            .list("context_files")
            .iter()
            .map(|node| document(node, checkout))
            .collect::<Result<_>>()?,
        proof: None,
        guessed: Vec::new(),
        ..task
    })
}

/// The path of a context file, with its `#anchor` if it has one.
fn document(node: &Node, checkout: &UserCheckout) -> Result<String> {
    let path = criteria::repository_path(node, checkout)?;
    let written = node.text("a path")?;
    let anchor = written
        .find('#')
        .map_or("", |start| written[start..].trim_end());
    Ok(format!("{}{anchor}", up_to(&path, &["#"])))
}
