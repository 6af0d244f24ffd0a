//! What an approval covers, and which changes to a task's text are not the user's edits.

use super::{RunSpec, RunState, TaskSpec};
use crate::config::{Approvable, CommandUse};
use crate::distinct::distinct;
use crate::plan::Format;

impl RunSpec {
    /// Every command that approving the run approves.
    pub fn approvables(&self) -> Vec<Approvable> {
        let own = self.tasks.iter().flat_map(|task| {
            task.checks
                .iter()
                .filter_map(|check| check.shell_command())
                .chain(task.commands.iter().map(String::as_str))
        });
        self.commands
            .iter()
            .cloned()
            .chain(own.map(|command| Approvable::new(CommandUse::Check, command)))
            .collect()
    }

    /// Whether approving `old` also approved this spec: agents get no new text, and may change and
    /// run nothing more.
    pub fn is_covered_by(&self, old: &Self) -> bool {
        let is_covered = |(task, old): (&TaskSpec, &TaskSpec)| {
            task.id == old.id
                && task.has_words_of(old, self.format)
                && task.has_phase_of(old)
                && task.scope.is_within(&old.scope)
                && task.checks.iter().all(|check| old.checks.contains(check))
                && task
                    .commands
                    .iter()
                    .all(|command| old.commands.contains(command))
        };
        self.title == old.title
            && self.preamble == old.preamble
            && !self.drops_strict_scope_of(old)
            && old.commands.iter().all(|command| {
                command.usage != CommandUse::Launcher || self.commands.contains(command)
            })
            && self.tasks.len() == old.tasks.len()
            && self.tasks.iter().zip(&old.tasks).all(is_covered)
            && self
                .commands
                .iter()
                .all(|command| old.commands.contains(command))
    }

    pub fn drops_strict_scope_of(&self, old: &Self) -> bool {
        old.strict_scope == Some(true) && self.strict_scope == Some(false)
    }
}

impl RunState {
    pub fn is_approved(&self) -> bool {
        self.is_approved
    }

    /// A plan that git shows to be done already runs no command.
    pub fn needs_approval(&self) -> bool {
        !self.is_approved && (self.any_attempt || self.unsettled().next().is_some())
    }

    /// An approval that 0.1.0 stored covers neither the phases' text nor whether the scope is
    /// strict. It still holds, and is recorded again so that later edits to those are noticed.
    pub fn approval_needs_renewal(&self) -> bool {
        self.is_approved
            && self
                .approved
                .as_ref()
                .is_some_and(|spec| spec.strict_scope.is_none())
    }

    /// Marks the notes in each task's text that git-sdd wrote back from that task's own reports.
    pub fn with_our_notes(&self, mut spec: RunSpec) -> RunSpec {
        for task in spec
            .tasks
            .iter_mut()
            .filter(|_| spec.format == Format::Project)
        {
            let notes = self
                .index_of(&task.id)
                .into_iter()
                .flat_map(|index| self.steps_of(index))
                .filter_map(|step| Some(step.report()?.notes.trim()));
            task.our_notes = distinct(
                notes
                    .filter(|it| !it.is_empty() && task.text.contains(it))
                    .map(str::to_owned),
            );
        }
        spec
    }
}
