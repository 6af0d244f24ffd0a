//! Finds the files of an agent's call that has not replied: one that is at work, or was ended midway.

use super::RunStore;
use crate::error::Result;
use crate::git::Repo;
use crate::id::Rev;
use crate::run::job::Work;
use crate::run::{Decision, JournalEntry, Purpose, RunState, Step};
use crate::slots::EditsInSlot;
use crate::worker;

/// The base of the edits that an agent is making for the task, and the files as they are now. Behind a
/// launcher they cannot be seen.
pub fn edits_so_far(repo: &Repo, state: &RunState, task: usize) -> Result<Option<(Rev, Rev)>> {
    let in_slot =
        |step: &Step| EditsInSlot::find(repo.location(), &state.step_ref(Some(task), step.id));
    let Some(edits) = state.running_for(Some(task)).find_map(in_slot) else {
        return Ok(None);
    };
    let base = edits.unsaved.base.clone();
    let now = Rev {
        tree: worker::tree_of_edits(repo, &edits)?,
        ..base.clone()
    };
    Ok(Some((base, now)))
}

impl RunStore {
    /// If the task's last call was ended midway, makes the files that it left the start of the next.
    pub fn keep_unfinished_work(
        &mut self,
        repo: &Repo,
        task: usize,
    ) -> Result<Option<JournalEntry>> {
        let state = &self.state;
        let Some(Step {
            id,
            purpose: Purpose::Implement { base, .. },
            ..
        }) = state.cut_short_attempt(task)
        else {
            return Ok(None);
        };
        let started_from = state.tasks[task].work().map_or(base, |work| &work.rev);
        match saved_work(repo, &state.step_ref(Some(task), *id), base) {
            Ok(Some(work)) if work.rev.tree != started_from.tree => self
                .decide(task, Decision::KeepUnfinished { work })
                .map(Some),
            Ok(_) => Ok(None),
            // The files stay in their slot, whose next step saves them under a ref.
            Err(error) => {
                let id = &state.task_spec(task).id;
                let text = format!("Task {id} cannot go on from its unfinished work: {error}");
                self.notice(text).map(Some)
            }
        }
    }
}

/// The work that a step has saved under `keep_as`, or that its worker did not live to save.
fn saved_work(repo: &Repo, keep_as: &str, base: &Rev) -> Result<Option<Work>> {
    match EditsInSlot::find(repo.location(), keep_as) {
        // The call has replied, and the next step finds the reply with the files.
        Some(edits) if edits.unsaved.finished.is_some() => Ok(None),
        Some(edits) => {
            let tree = worker::tree_of_edits(repo, &edits)?;
            repo.commit_work(base, &tree, keep_as).map(Some)
        }
        None => {
            let work = |rev: Rev| {
                Ok(Work {
                    paths: repo.changed_paths(base, &rev)?,
                    base: base.clone(),
                    rev,
                })
            };
            repo.resolve(keep_as)?.map(work).transpose()
        }
    }
}
