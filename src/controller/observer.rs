//! How a view follows a run. An observer only watches: it answers a question by leaving an answer
//! file, as `git sdd answer` does.

use jiff::Timestamp;

use crate::agent::Activity;
use crate::id::StepId;
use crate::run::{JournalEntry, RunState};

pub trait Observer {
    /// `state` already includes `entry`.
    fn event(&mut self, state: &RunState, entry: &JournalEntry);

    fn activity(&mut self, _step: StepId, _activity: Activity) {}

    /// Called before the controller waits for a git that may ask for a passphrase at the terminal.
    fn release_terminal(&mut self) {}

    /// Called whenever the controller has nothing to do but wait, and about ten times a second
    /// while it does. `resumes` is the end of a pause for capacity.
    fn tick(&mut self, _state: &RunState, _resumes: Option<Timestamp>) {}

    /// Whether somebody is there who may yet answer a question, so that the run should wait for
    /// that.
    fn is_attended(&self, _state: &RunState) -> bool {
        false
    }
}
