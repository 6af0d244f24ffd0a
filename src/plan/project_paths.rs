//! The paths that tell which projects of a repository a plan works in, and so which setup commands
//! it needs.

use super::commands::shell::{self, CommandEffect, programs};
use super::wording::up_to;
use super::{Check, Plan, Task, path};
use crate::distinct::distinct;

impl Plan {
    /// The project paths of all the tasks.
    pub fn project_paths(&self) -> Vec<String> {
        distinct(self.tasks.iter().flat_map(Task::project_paths))
    }
}

impl Task {
    /// The paths that the task declares, or those that it mentions if it declares none, and then
    /// the directories in which its checks run, and the tests that they name.
    pub fn project_paths(&self) -> Vec<String> {
        let named = Some(self.declared_paths())
            .filter(|paths| !paths.is_empty())
            .unwrap_or_else(|| self.mentions.clone());
        let commands = self.checks.iter().filter_map(Check::shell_command);
        distinct(named.into_iter().chain(commands.flat_map(paths_used_by)))
    }
}

fn paths_used_by(command: &str) -> Vec<String> {
    let entered = shell::directory_of(command);
    let parts = shell::parse(command).into_iter().flat_map(|it| it.parts);
    let test_runs = parts.filter(|part| programs::effect(&part.words) == CommandEffect::Test);
    let tests = test_runs
        .flat_map(|part| part.words.into_iter().skip(1))
        .filter(|word| word.contains('/') && !word.starts_with('-') && !word.contains(['=', '$']))
        .map(|word| path::join(entered.as_deref().unwrap_or(""), up_to(&word, &["::"])))
        .filter(|test| path::is_possible(test) && !path::is_outside(test));
    Vec::from_iter(entered.iter().cloned().chain(tests))
}
