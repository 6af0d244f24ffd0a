//! Lets a run go on without its terminal, after `--detach` or a key.

use std::ffi::OsString;
use std::sync::OnceLock;

use jiff::Timestamp;

use crate::agent::Activity;
use crate::controller::Observer;
use crate::error::{Doing, Result};
use crate::id::StepId;
use crate::process::Detachable;
use crate::run::{JournalEntry, RunState};
use crate::store::RunFiles;
use crate::view::{self, LiveView};

static DETACHABLE: OnceLock<Detachable> = OnceLock::new();
/// The run that this process has gone on with since it left its terminal.
static DETACHED: OnceLock<RunFiles> = OnceLock::new();

/// The program's arguments. They also say whether this process may detach.
pub(super) fn arguments() -> Vec<OsString> {
    let mut args: Vec<_> = std::env::args_os().collect();
    if let Some(detachable) = Detachable::from_arguments(&mut args) {
        DETACHABLE.get_or_init(|| detachable);
    }
    args
}

pub(super) fn is_possible() -> bool {
    DETACHABLE.get().is_some()
}

pub(super) fn is_detached() -> bool {
    DETACHED.get().is_some()
}

pub(super) fn detach(files: &RunFiles, state: &RunState) -> Result<()> {
    let Some(detachable) = DETACHABLE.get() else {
        return Ok(());
    };
    let output = files.open_detached_output()?;
    view::print_stderr(&view::detached(state));
    detachable.detach(&output).doing(|| "leave the terminal")?;
    DETACHED.get_or_init(|| files.clone());
    Ok(())
}

/// Leaves the exit code of a detached process for `watch`.
pub(super) fn record_exit(code: u8) {
    if let Some(files) = DETACHED.get() {
        let _ = files.record_detached_exit(code);
    }
}

/// The live view, until the user detaches the run.
pub(super) struct UntilDetached {
    pub view: Option<LiveView>,
    pub files: RunFiles,
}

impl Observer for UntilDetached {
    fn event(&mut self, state: &RunState, entry: &JournalEntry) {
        if let Some(view) = &mut self.view {
            view.event(state, entry);
        }
    }

    fn activity(&mut self, step: StepId, activity: Activity) {
        if let Some(view) = &mut self.view {
            view.activity(step, activity);
        }
    }

    fn release_terminal(&mut self) {
        if let Some(view) = &mut self.view {
            view.release_terminal();
        }
    }

    fn tick(&mut self, state: &RunState, resumes: Option<Timestamp>) {
        let Some(view) = &mut self.view else { return };
        view.tick(state, resumes);
        if view.is_left() {
            self.view = None;
            detach(&self.files, state).unwrap_or_else(super::print_error);
        }
    }

    fn is_attended(&self, state: &RunState) -> bool {
        self.view.as_ref().is_some_and(|it| it.is_attended(state))
    }
}
