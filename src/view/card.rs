//! A task as the plan gives it.

use super::text::{Text, bold, dim};
use super::text_builder::Sheet;
use super::words::{list, sign};
use crate::run::{Card, State};

pub fn title(card: &Card) -> Text {
    bold(format!("Task {}: {}", card.id, card.title))
}

pub fn scope(card: &Card) -> String {
    let scope = &card.scope;
    if scope.everything {
        return "everything, as it declares no files".to_owned();
    }
    // One manifest can have a score of lockfiles, of which a repository has one.
    let lockfiles = (!scope.lockfiles.is_empty()).then_some("the lockfiles of its manifests");
    list(scope.patterns.iter().chain(&scope.shared).map(String::as_str).chain(lockfiles))
}

/// Its phase, complexity and dependencies.
pub fn facts(sheet: &mut Sheet, state: &State, task: usize, live: bool) {
    let card = state.card(task);
    sheet.field("phase", &card.phase);
    sheet.field("tier", (!card.tier_reason.is_empty()).then(|| tier(card)));
    let needs = card.needs.iter().filter_map(|need| state.place(&need.task)).map(|need| {
        sign(state.task_status(need, live)) + format!(" {} {}", state.card(need).id, state.card(need).title)
    });
    sheet.field("after", needs);
}

pub fn tier(card: &Card) -> Text {
    Text::from(card.tier.name()) + dim(format!(" ({})", card.tier_reason))
}
