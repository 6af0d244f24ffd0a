//! Opening a task again. The wish is in the journal before anything runs, so any later `run` meets it.

use super::tasks;
use crate::error::{Error, Result};
use crate::run::{Event, Ruling};
use crate::store::Ledger;

pub fn reopen(ledger: &mut Ledger, task: usize, note: Option<&str>) -> Result<()> {
    let (state, note) = (&ledger.state, note.map(str::trim).filter(|note| !note.is_empty()));
    let (id, progress) = (&state.card(task).id, &state.tasks[task]);
    if let Some((worktree, _)) = &progress.hand {
        return Err(Error::usage(format!("{} is being done by hand, in {worktree}", tasks([id])))
            .help("Hand it in with `git sdd submit`."));
    }
    let missing: Vec<_> = state.waits_for(task).into_iter().map(|need| &state.card(need).id).collect();
    if !missing.is_empty() {
        return Err(Error::usage(format!("{} waits for what has not landed: {}", tasks([id]), tasks(missing)))
            .help(format!("Let `git sdd run --run {}` do that first.", state.name)));
    }
    let note = note.map(|note| format!("The user said: {note}")).filter(|note| progress.answers.last() != Some(note));
    // The same command after an interruption goes on with the work that is there.
    if state.is_settled(task) || state.question_for(task).is_some() || note.is_some() {
        ledger.record(Event::Ruled { task: id.clone(), ruling: Ruling::Reopen { note } })?;
    }
    ledger.sync()
}
