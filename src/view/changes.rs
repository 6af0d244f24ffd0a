//! How an agenda differs from the one that the user approved.

use std::collections::{HashMap, HashSet};

use similar::{ChangeTag, TextDiff};

use super::text::{bad, good};
use super::text_builder::TextBuilder;
use crate::run::{RunSpec, TaskSpec};

pub fn add(sheet: &mut TextBuilder, old: &RunSpec, new: &RunSpec) {
    let commands = |agenda: &RunSpec| lines(agenda.commands.iter().map(|it| format!("{}: {}", it.usage, it.text)));
    difference(sheet, "The run's commands", &commands(old), &commands(new));
    difference(sheet, "The title", &old.title, &new.title);
    if new.drops_strict_scope_of(old) {
        sheet.item("  ", "The scope is no longer strict: a task may be granted paths that it does not declare.");
    }
    let shared = |agenda: &RunSpec| agenda.tasks.first().map(|card| card.scope.shared.join("\n")).unwrap_or_default();
    difference(sheet, "The paths that every task may change (`allow`)", &shared(old), &shared(new));
    difference(sheet, "The preamble", &old.preamble, &new.preamble);
    let mut before: HashMap<_, _> = old.tasks.iter().map(|card| (&card.id, card)).collect();
    let mut phases_shown = HashSet::new();
    for card in &new.tasks {
        let Some(was) = before.remove(&card.id) else {
            sheet.item("  ", format!("Task {} is new: {}", card.id, card.title));
            difference(sheet, &format!("Task {}", card.id), "", &card.text);
            if !old.tasks.iter().any(|old| old.phase_text == card.phase_text) && phases_shown.insert(("", phase(card)))
            {
                difference(sheet, &format!("The phase of task {}", card.id), "", phase(card));
            }
            difference(sheet, &format!("The commands of task {}", card.id), "", &task_commands(card));
            continue;
        };
        if !card.has_phase_of(was) && phases_shown.insert((phase(was), phase(card))) {
            difference(sheet, &format!("The phase of task {}", card.id), phase(was), phase(card));
        }
        if !card.has_words_of(was, new.format) {
            difference(sheet, &format!("Task {}", card.id), &was.text, &card.text);
            // The hash of a JSON task also covers fields that its text leaves out.
            if was.phase != card.phase {
                difference(sheet, &format!("The phase of task {}", card.id), phase_title(was), phase_title(card));
            } else if was.text == card.text {
                sheet.item("  ", format!("Task {} has changed in a field that its brief does not show.", card.id));
            }
        }
        difference(sheet, &format!("The scope of task {}", card.id), &own_scope(was), &own_scope(card));
        difference(sheet, &format!("The commands of task {}", card.id), &task_commands(was), &task_commands(card));
    }
    for card in old.tasks.iter().filter(|card| before.contains_key(&card.id)) {
        sheet.item("  ", format!("Task {} is gone: {}", card.id, card.title));
    }
    let order = |of: &RunSpec, among: &RunSpec| {
        lines(of.tasks.iter().filter(|card| among.tasks.iter().any(|it| it.id == card.id)).map(|it| it.id.to_string()))
    };
    difference(sheet, "The order of the tasks", &order(old, new), &order(new, old));
}

fn phase(card: &TaskSpec) -> &str {
    card.phase_text.as_deref().unwrap_or_default()
}

fn phase_title(card: &TaskSpec) -> &str {
    card.phase.as_deref().unwrap_or_default()
}

fn own_scope(card: &TaskSpec) -> String {
    if card.scope.everything { "everything".to_owned() } else { card.scope.patterns.join("\n") }
}

fn task_commands(card: &TaskSpec) -> String {
    let checks = card.checks.iter().map(|check| format!("check: {check}"));
    lines(checks.chain(card.commands.iter().map(|command| format!("may run: {command}"))))
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

fn difference(sheet: &mut TextBuilder, what: &str, old: &str, new: &str) {
    if old == new {
        return;
    }
    sheet.item("  ", format!("{what}:"));
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
        match change.tag() {
            ChangeTag::Delete => sheet.verbatim("    ", bad(format!("- {}", change.value()))),
            ChangeTag::Insert => sheet.verbatim("    ", good(format!("+ {}", change.value()))),
            ChangeTag::Equal => {}
        }
    }
}
