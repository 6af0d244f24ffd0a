//! The rules for tasks that the user names: whether they can run now, and whether they can be done
//! again.

use std::collections::BTreeSet;

use super::merge_queue::Waits;
use super::{Decision, RunState};
use crate::error::{Error, Result};
use crate::id::TaskId;

impl RunState {
    /// The task that the user means by `name`: its id, in any case, perhaps after the word "task".
    pub fn find(&self, name: &str) -> Result<usize> {
        let lower = name.trim().to_lowercase();
        let bare = lower
            .strip_prefix("task")
            .map(|rest| rest.trim_start_matches(['-', ' ']));
        let like = |wanted: &str| {
            self.task_specs()
                .iter()
                .position(|spec| spec.id.as_str().to_lowercase() == wanted)
        };
        self.index_of(&name.into())
            .or_else(|| like(&lower))
            .or_else(|| like(bare?))
            .ok_or_else(|| {
                const LISTED: usize = 30;
                let mut ids: Vec<_> = self
                    .task_specs()
                    .iter()
                    .map(|spec| spec.id.as_str())
                    .collect();
                if ids.len() > LISTED {
                    ids.truncate(LISTED);
                    ids.push("...");
                }
                Error::usage(format!("the run `{}` has no task `{name}`", self.name))
                    .hint(format!("Its tasks: {}", ids.join(", ")))
            })
    }

    /// The named tasks, refused if one of them waits for a task that is neither settled nor among
    /// them.
    pub fn select(&self, ids: &[String]) -> Result<BTreeSet<usize>> {
        let chosen: BTreeSet<_> = ids.iter().map(|id| self.find(id)).collect::<Result<_>>()?;
        if let Some(&left) = chosen
            .iter()
            .find(|task| self.is_settled(**task) && !self.is_done(**task))
        {
            let id = &self.task_spec(left).id;
            return Err(
                Error::usage(format!("task {id} was skipped or reverted")).hint(format!(
                    "`git sdd redo {id} --run {}` runs it after all.",
                    self.name
                )),
            );
        }
        let waits = Waits::new(self).with_named(Some(&chosen));
        for task in chosen.iter().filter(|task| !self.is_settled(**task)) {
            let id = &self.task_spec(*task).id;
            if let Some(need) = self.missing_dependency(*task) {
                return Err(Error::usage(format!(
                    "task {id} depends on task {need}, which has not landed"
                ))
                .hint(format!(
                    "`git sdd redo {need}` runs that one, and `git sdd run` asks whether to go on \
                     without it."
                )));
            }
            let missing: Vec<_> = waits
                .sorted(*task)
                .into_iter()
                .filter(|need| !chosen.contains(need))
                .map(|need| self.task_spec(need).id.as_str())
                .collect();
            if let Some(first) = missing.first() {
                return Err(Error::usage(format!(
                    "task {id} waits for what has not landed: task {}",
                    missing.join(", ")
                ))
                .hint(format!(
                    "Start with `git sdd run --task {first}`, or let `git sdd run --next` take \
                     what is ready."
                )));
            }
        }
        Ok(chosen)
    }

    /// The decision that opens a task again. `None` if the task is open already and there is
    /// nothing new to tell its agent, so that the same command after an interruption goes on
    /// with the work that is there.
    pub fn reopening(&self, index: usize, note: Option<&str>) -> Result<Option<Decision>> {
        let id = &self.task_spec(index).id;
        let task = &self.tasks[index];
        if let Some(worktree) = &task.manual {
            return Err(Error::usage(format!(
                "task {id} is being done by hand, in {}",
                worktree.dir
            ))
            .hint("Hand it in with `git sdd submit`."));
        }
        let missing = self.waits_for(index);
        if !missing.is_empty() {
            return Err(Error::usage(format!(
                "task {id} waits for what has not landed: {}",
                name_tasks(missing.iter().map(|need| &self.task_spec(*need).id))
            ))
            .hint(format!(
                "Let `git sdd run --run {}` do that first.",
                self.name
            )));
        }
        let note = note
            .map(str::trim)
            .filter(|note| !note.is_empty())
            .filter(|note| {
                self.user_notes(index)
                    .last()
                    .is_none_or(|it| it.text != *note)
            })
            .map(str::to_owned);
        let is_new = self.is_settled(index) || self.question_for(index).is_some() || note.is_some();
        Ok(is_new.then_some(Decision::Reopen { note }))
    }
}

/// Gives "task 3" or "tasks 3, 4".
pub fn name_tasks<'a>(ids: impl IntoIterator<Item = &'a TaskId>) -> String {
    let ids: Vec<_> = ids.into_iter().map(TaskId::as_str).collect();
    format!(
        "task{} {}",
        if ids.len() == 1 { "" } else { "s" },
        ids.join(", ")
    )
}
