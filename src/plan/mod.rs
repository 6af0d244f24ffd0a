//! Plans: what they hold, how they are read, and how progress is written back into them. Nothing
//! here touches a file.
//!
//! To follow a plan from bytes to a [`Plan`], start in `read`:
//!
//! - `formats` has one reader for each format. A reader finds the tasks in a document.
//! - `extract` is shared by the readers. It works out what a task's text means: files, checks,
//!   tier.
//! - `commands` sorts the shell commands of a task, on behalf of `extract`.
//! - `markdown` is the syntax under all of these: blocks, task headings and `Label: value` fields.
//! - `validate` refuses a plan that cannot be run.
//! - `outlining` checks a model's outline of a plan in which no reader finds the tasks.
//! - `locate` compares a plan's paths with the repository's files.
//!
//! `model` defines the result. From it, `scope` tells which paths a task owns, and `graph` tells
//! which tasks wait for which. `writeback` records a run's progress in the plan's own files.

mod adhoc;
mod check;
mod checkout;
pub(crate) mod commands;
pub mod edits;
mod extract;
pub(crate) mod files;
pub mod forge;
mod formats;
pub mod graph;
pub(crate) mod layout;
mod locate;
mod markdown;
mod model;
mod outline;
pub mod outlining;
mod part;
pub mod path;
mod project_paths;
mod read;
mod renumber;
pub mod scope;
mod source;
#[cfg(test)]
pub(crate) mod tests;

pub mod test_wording;
mod tree;
mod validate;
pub(crate) mod wording;
pub mod writeback;

pub use adhoc::adhoc;
pub use check::Check;
pub use checkout::UserCheckout;
pub(crate) use extract::files_block;
pub(crate) use markdown::blocks;
pub use model::{
    Format, Mark, Parallel, Phase, Plan, Task, Tier, TypedTask, WithheldCommand, WithheldReason,
};
pub use outline::{Outline, OutlinedTask};
pub use part::{Destination, Lines, Part};
#[cfg(test)]
pub use read::read;
pub use read::{has_no_tasks, no_tasks_error, read_source, refuse_unreadable};
pub use source::{MAX_BYTES, Source};
pub use tree::{Tree, entries_among};
