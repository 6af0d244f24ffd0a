//! The agent with no model: it applies a task that spells out its whole change.
//!
//! A new file needs one block that holds all of it. An existing file needs a unified diff, or a
//! block with words that say to replace the whole file. If the task may be asking for anything
//! else, it is refused and nothing is changed.

mod content;
mod diff;
mod prose;
mod shell;
mod task;
#[cfg(test)]
mod tests;

pub use task::apply;

/// A clause that says why the task cannot be applied without judgement.
type Refusal = String;

/// The item of `items`, if there is exactly one.
fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
