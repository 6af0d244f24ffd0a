//! What an agent's call is given: how capable a model, and which commands it may run.

use super::{Purpose, RunState};
use crate::distinct::distinct;
use crate::plan::{Check, Tier};

impl RunState {
    /// The tier of the model for a step. It means nothing for a step that calls no agent.
    pub fn tier_for(&self, task: Option<usize>, purpose: &Purpose) -> Tier {
        match (purpose, task) {
            (Purpose::Implement { tier, .. }, _) => *tier,
            (Purpose::FinalReview, _) => Tier::Architecture,
            // A reviewer on the cheapest tier misses what it is there to find.
            (Purpose::Review { .. } | Purpose::Simplify, Some(task)) => {
                self.task_spec(task).tier.max(Tier::Integration)
            }
            _ => Tier::Integration,
        }
    }

    /// The commands that an agent may run while it edits the task. `usual` are those of the task's
    /// projects.
    pub fn allowed_commands(
        &self,
        task: usize,
        project_checks: Vec<Check>,
        usual: Vec<String>,
    ) -> Vec<String> {
        let spec = self.task_spec(task);
        let checks = spec
            .checks
            .iter()
            .cloned()
            .chain(project_checks)
            .chain(self.later_checks(task))
            .filter_map(|check| check.shell_command().map(str::to_owned));
        // The approved list also covers the projects that this task is about to create.
        let approved = self
            .spec
            .commands
            .iter()
            .filter(|command| command.usage.is_for_agents());
        distinct(
            checks
                .chain(spec.commands.clone())
                .chain(usual)
                .chain(approved.map(|it| it.text.clone())),
        )
    }
}
