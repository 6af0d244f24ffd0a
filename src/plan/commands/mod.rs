//! Sorts a task's commands into checks, commands that its agent may run, and commands that nobody
//! runs.
//!
//! `find` finds the commands in the task's text, `collector` rewrites each one so that it runs from
//! the top of a worktree, and `checks` chooses the checks among them. `permits` later applies what
//! the user permits. They all ask `shell` what a command does.
//!
//! A check that fails on good work stops a run for nothing. So a command that may or may not be a
//! check is only allowed to the agent, and is not checked.

mod checks;
mod collector;
mod expectation;
mod find;
mod git;
mod permit_rules;
pub mod permits;
pub mod shell;
#[cfg(test)]
mod tests;
mod working_directory;

use std::collections::HashSet;

pub use find::{is_bare_command, is_shell_fence, is_source_code};
pub use shell::{directory_of, is_command};

use self::collector::CommandCollector;
use super::blocks::Block;
use super::files::DeclaredFiles;
use super::layout::RepoLayout;
use super::{Check, Task};
use crate::distinct::distinct;

/// A task with only the fields that come from its commands. `blocks` are the task's Markdown, and
/// `files` are the paths that it declares.
pub fn read(blocks: &[Block], files: &DeclaredFiles, layout: &RepoLayout) -> Task {
    let mut collector = CommandCollector::new(files, layout);
    for occurrence in find::occurrences(blocks, files) {
        collector.add(&occurrence);
    }
    let (mut task, candidates) = collector.finish();
    checks::choose(&mut task, &candidates, blocks);
    let checked: HashSet<&str> = task
        .checks
        .iter()
        .filter_map(Check::shell_command)
        .collect();
    let unchecked = candidates.into_iter().map(|run| run.command);
    let commands = task
        .commands
        .into_iter()
        .chain(unchecked)
        .filter(|command| !checked.contains(command.as_str()));
    task.commands = distinct(commands);
    task
}
