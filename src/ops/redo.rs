//! Opening a task again. The wish is in the journal before anything runs, so any later `run` meets it.

use super::tasks;
use crate::error::{Error, Result};
use crate::run::{Decision, Event};
use crate::store::RunStore;

pub fn reopen(store: &mut RunStore, task: usize, note: Option<&str>) -> Result<()> {
    let state = &store.state;
    let note = note.map(str::trim).filter(|note| !note.is_empty());
    let id = &state.task_spec(task).id;
    let progress = &state.tasks[task];
    if let Some((worktree, _)) = &progress.manual {
        return Err(Error::usage(format!("{} is being done by hand, in {worktree}", tasks([id])))
            .hint("Hand it in with `git sdd submit`."));
    }
    let missing: Vec<_> = state.waits_for(task).into_iter().map(|need| &state.task_spec(need).id).collect();
    if !missing.is_empty() {
        return Err(Error::usage(format!("{} waits for what has not landed: {}", tasks([id]), tasks(missing)))
            .hint(format!("Let `git sdd run --run {}` do that first.", state.name)));
    }
    let note = note.map(|note| format!("The user said: {note}")).filter(|note| progress.answers.last() != Some(note));
    // The same command after an interruption goes on with the work that is there.
    if state.is_settled(task) || state.question_for(task).is_some() || note.is_some() {
        store.record(Event::Ruled { task: id.clone(), ruling: Decision::Reopen { note } })?;
    }
    store.sync()
}
