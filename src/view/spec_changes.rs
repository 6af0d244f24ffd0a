//! Renders how a run's plan and commands differ from the version that the user approved.

use std::collections::{HashMap, HashSet};

use similar::{ChangeTag, TextDiff};

use super::text::{bad, good, join};
use super::text_builder::TextBuilder;
use crate::run::{RunSpec, TaskSpec};

pub fn add(out: &mut TextBuilder, old: &RunSpec, new: &RunSpec) {
    let commands = |run: &RunSpec| {
        join(
            run.commands
                .iter()
                .map(|it| format!("{}: {}", it.usage, it.text)),
            "\n",
        )
    };
    add_difference(out, "The run's commands", &commands(old), &commands(new));
    add_difference(out, "The title", &old.title, &new.title);
    if new.drops_strict_scope_of(old) {
        out.item(
            "  ",
            "The scope is no longer strict: a task may be granted paths that it does not declare.",
        );
    }
    let shared = |run: &RunSpec| {
        run.tasks
            .first()
            .map(|spec| spec.scope.shared.join("\n"))
            .unwrap_or_default()
    };
    add_difference(
        out,
        "The paths that every task may change (`allow`)",
        &shared(old),
        &shared(new),
    );
    add_difference(out, "The preamble", &old.preamble, &new.preamble);
    let mut before: HashMap<_, _> = old.tasks.iter().map(|spec| (&spec.id, spec)).collect();
    let mut phases_shown = HashSet::new();
    for spec in &new.tasks {
        let id = &spec.id;
        let what = |part| format!("The {part} of task {id}");
        let Some(old_spec) = before.remove(id) else {
            out.item("  ", format!("Task {id} is new: {}", spec.title));
            add_difference(out, &format!("Task {id}"), "", &spec.text);
            if !old
                .tasks
                .iter()
                .any(|old| old.phase_text == spec.phase_text)
                && phases_shown.insert(("", phase(spec)))
            {
                add_difference(out, &what("phase"), "", phase(spec));
            }
            add_difference(out, &what("commands"), "", &task_commands(spec));
            continue;
        };
        if !spec.has_phase_of(old_spec) && phases_shown.insert((phase(old_spec), phase(spec))) {
            add_difference(out, &what("phase"), phase(old_spec), phase(spec));
        }
        if !spec.has_words_of(old_spec, new.format) {
            add_difference(out, &format!("Task {id}"), &old_spec.text, &spec.text);
            // The hash of a JSON task also covers fields that its text leaves out.
            if old_spec.phase != spec.phase {
                add_difference(
                    out,
                    &what("phase"),
                    phase_title(old_spec),
                    phase_title(spec),
                );
            } else if old_spec.text == spec.text {
                out.item(
                    "  ",
                    format!("Task {id} has changed in a field that its brief does not show."),
                );
            }
        }
        add_difference(out, &what("scope"), &own_scope(old_spec), &own_scope(spec));
        add_difference(
            out,
            &what("commands"),
            &task_commands(old_spec),
            &task_commands(spec),
        );
    }
    for spec in old
        .tasks
        .iter()
        .filter(|spec| before.contains_key(&spec.id))
    {
        out.item("  ", format!("Task {} is gone: {}", spec.id, spec.title));
    }
    let order = |of: &RunSpec, among: &RunSpec| {
        let is_shared = |spec: &&TaskSpec| among.tasks.iter().any(|it| it.id == spec.id);
        join(of.tasks.iter().filter(is_shared).map(|it| &it.id), "\n")
    };
    add_difference(
        out,
        "The order of the tasks",
        &order(old, new),
        &order(new, old),
    );
}

fn phase(spec: &TaskSpec) -> &str {
    spec.phase_text.as_deref().unwrap_or_default()
}

fn phase_title(spec: &TaskSpec) -> &str {
    spec.phase.as_deref().unwrap_or_default()
}

fn own_scope(spec: &TaskSpec) -> String {
    if spec.scope.everything {
        "everything".to_owned()
    } else {
        spec.scope.patterns.join("\n")
    }
}

fn task_commands(spec: &TaskSpec) -> String {
    let checks = spec.checks.iter().map(|check| format!("check: {check}"));
    let commands = spec.commands.iter().map(|it| format!("may run: {it}"));
    join(checks.chain(commands), "\n")
}

/// Adds the lines that differ between `old` and `new` under the label `what`. Adds nothing if they
/// are equal.
fn add_difference(out: &mut TextBuilder, what: &str, old: &str, new: &str) {
    if old == new {
        return;
    }
    out.item("  ", format!("{what}:"));
    let old: Vec<_> = old.lines().collect();
    let new: Vec<_> = new.lines().collect();
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
        match change.tag() {
            ChangeTag::Delete => out.verbatim("    ", bad(format!("- {}", change.value()))),
            ChangeTag::Insert => out.verbatim("    ", good(format!("+ {}", change.value()))),
            ChangeTag::Equal => {}
        }
    }
}
