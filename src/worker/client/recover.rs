//! Finds out what became of a step that was running when the controller died.

use std::fs::{self, File, TryLockError};
use std::io;
use std::time::Duration;

use crate::error::{Doing, Result};
use crate::git::Location;
use crate::process::{StepToken, end_step_processes, wait_until};
use crate::run::job::Outcome;
use crate::worker::protocol::KILL_AFTER;
use crate::worker::{StepFiles, guard, receipt};

/// Waits for the step's worker to end, kills any process that it left behind, and returns the
/// step's outcome. Returns `None` if the step never reached an outcome.
pub fn recover_outcome(repo: &Location, files: &StepFiles) -> Result<Option<Outcome>> {
    let path = receipt::lock_path(&files.receipt);
    let mut tampered = None;
    if let Ok(lock) = File::open(&path) {
        let has_ended = || !matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        wait_until(KILL_AFTER, Duration::from_millis(5), has_ended);
        // A worker that ends normally removes the lock file. So a file that is still there belongs
        // to a worker that was killed or is stuck.
        if let Ok(token) = fs::read_to_string(&path)
            && !token.is_empty()
        {
            let token = StepToken(token);
            end_step_processes(&token);
            tampered = guard::finish_after_worker(repo, &token)?;
        }
        let _ = fs::remove_file(&path);
    }
    match fs::read(&files.receipt) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(tampered),
        // A receipt that cannot be parsed counts as missing, since a power cut can leave it empty.
        saved => Ok(
            serde_json::from_slice(&saved.doing_to("read", &files.receipt)?)
                .ok()
                .or(tampered),
        ),
    }
}
