//! `git sdd next`: takes a run as far as it goes without an implementer, so that a person can do
//! the next task.

use crate::controller::Session;
use crate::error::Result;
use crate::run::{Rules, RunEnd};

/// Returns the task that a person may start now, if there is one, and how the run ended. `drive`
/// runs the controller's loop.
pub fn make_ready(
    session: &mut Session,
    rules: &Rules,
    drive: impl Fn(&mut Session, Rules) -> Result<RunEnd>,
) -> Result<(Option<usize>, RunEnd)> {
    session.end_shortage()?;
    loop {
        let task = session.state().next_manual_task(rules);
        let ending = drive(session, rules.for_person(task))?;
        match task {
            _ if matches!(ending, RunEnd::Interrupted { .. }) => return Ok((None, ending)),
            // The task's work was waiting in the gates, and has landed.
            Some(task) if session.state().is_settled(task) => session.store.resume()?,
            _ => {
                return Ok((
                    task.filter(|task| session.state().may_start_manually(*task)),
                    ending,
                ));
            }
        }
    }
}
