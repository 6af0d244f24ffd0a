//! A task as the plan gives it.

use super::text::{Text, bold, dim};
use super::text_builder::TextBuilder;
use super::words::{list, sign};
use crate::run::{RunState, TaskSpec};

pub fn title(card: &TaskSpec) -> Text {
    bold(format!("Task {}: {}", card.id, card.title))
}

pub fn scope(card: &TaskSpec) -> String {
    let scope = &card.scope;
    if scope.everything {
        return "everything, as it declares no files".to_owned();
    }
    // One manifest can have a score of lockfiles, of which a repository has one.
    let lockfiles = (!scope.lockfiles.is_empty()).then_some("the lockfiles of its manifests");
    list(scope.patterns.iter().chain(&scope.shared).map(String::as_str).chain(lockfiles))
}

/// Its phase, complexity and dependencies.
pub fn facts(sheet: &mut TextBuilder, state: &RunState, task: usize, live: bool) {
    let card = state.task_spec(task);
    sheet.field("phase", &card.phase);
    sheet.field("tier", (!card.tier_reason.is_empty()).then(|| tier(card)));
    let needs = card.needs.iter().filter_map(|need| state.index_of(&need.task)).map(|need| {
        sign(state.task_status(need, live)) + format!(" {} {}", state.task_spec(need).id, state.task_spec(need).title)
    });
    sheet.field("after", needs);
}

pub fn tier(card: &TaskSpec) -> Text {
    Text::from(card.tier.name()) + dim(format!(" ({})", card.tier_reason))
}
