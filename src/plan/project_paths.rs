//! The paths that tell which projects of a repository a plan works in, and so which setup commands
//! it needs.

use super::{Check, Plan, Task, commands};
use crate::distinct::distinct;

impl Plan {
    /// The project paths of all the tasks.
    pub fn project_paths(&self) -> Vec<String> {
        distinct(self.tasks.iter().flat_map(Task::project_paths))
    }
}

impl Task {
    /// The paths that the task declares, or those that it mentions if it declares none, and then
    /// the directories in which its checks run.
    pub fn project_paths(&self) -> Vec<String> {
        let named = Some(self.declared_paths())
            .filter(|paths| !paths.is_empty())
            .unwrap_or_else(|| self.mentions.clone());
        let entered = self
            .checks
            .iter()
            .filter_map(Check::shell_command)
            .filter_map(commands::directory_of);
        named.into_iter().chain(entered).collect()
    }
}
