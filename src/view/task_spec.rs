//! Renders what the plan says about one task, for the screens that introduce a task.

use super::steps;
use super::text::{Text, bold, dim};
use super::text_builder::TextBuilder;
use super::words::{id_and_title, list, sign};
use crate::run::{RunState, TaskSpec};

pub fn title(spec: &TaskSpec) -> Text {
    bold(format!("Task {}: {}", spec.id, spec.title))
}

pub fn scope(spec: &TaskSpec) -> String {
    let scope = &spec.scope;
    if scope.everything {
        return "everything, as it declares no files".to_owned();
    }
    // A scope lists every lockfile that a manifest could have, which may be twenty names. A
    // repository uses only one of them, so they are summed up in a phrase.
    let lockfiles = (!scope.lockfiles.is_empty()).then_some("the lockfiles of its manifests");
    list(
        scope
            .patterns
            .iter()
            .chain(&scope.shared)
            .map(String::as_str)
            .chain(lockfiles),
    )
}

/// Adds the task's phase, complexity tier and dependencies.
pub fn add_facts(out: &mut TextBuilder, state: &RunState, task: usize, live: bool) {
    let spec = state.task_spec(task);
    out.field("phase", &spec.phase);
    out.field("tier", (!spec.tier_reason.is_empty()).then(|| tier(spec)));
    let needs = steps::dependencies(state, task).map(|need| {
        sign(state.task_status(need, live)) + " " + id_and_title(state.task_spec(need))
    });
    out.field("after", needs);
}

fn tier(spec: &TaskSpec) -> Text {
    Text::from(spec.tier.name()) + dim(format!(" ({})", spec.tier_reason))
}
