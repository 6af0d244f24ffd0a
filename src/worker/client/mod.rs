//! The code that runs in the process that starts workers. That is the controller, another command
//! that the user has typed, or the host behind a launcher. None of this code runs in a worker.

pub mod manual_worktree;

pub mod recover;
pub mod spawn;
pub mod staging;
mod transcript;

use tokio_util::sync::CancellationToken;

use self::transcript::Transcript;
use super::StepFiles;
use super::protocol::WorkerMode;
use crate::agent::Activity;
use crate::config::Launchers;
use crate::error::Result;
use crate::git::Location;
use crate::run::job::{Job, Outcome};
use crate::slots::Slot;

/// Starts the workers of one repository.
#[derive(Clone)]
pub struct WorkerClient {
    repo: Location,
    launchers: Launchers,
}

impl WorkerClient {
    pub fn new(repo: &Location, launchers: &Launchers) -> Self {
        Self {
            repo: repo.clone(),
            launchers: launchers.clone(),
        }
    }

    /// Performs `job` behind its launcher, or in `slot` if the job has no launcher. `on_activity` is
    /// called whenever the transcript grows.
    ///
    /// Triggering `cancel` asks the worker to stop, and this call returns once the worker has saved
    /// its work. Dropping the future asks the same, but does not wait.
    pub async fn perform(
        &self,
        job: Job,
        slot: Slot,
        files: Option<StepFiles>,
        mut on_activity: impl FnMut(Activity) + Send,
        cancel: CancellationToken,
    ) -> Result<Outcome> {
        let job = Box::new(job);
        let mode = match job.kind.launcher(&self.launchers) {
            Some(launcher) => WorkerMode::Relay {
                launcher: launcher.clone(),
                job,
            },
            None => WorkerMode::Step { job, slot },
        };
        let mut transcript = files
            .as_ref()
            .map(|files| Transcript::new(&files.transcript));
        let mut written = Ok(());
        let mut activity = Activity::default();
        let on_text = |text: String| {
            activity.read(&text);
            on_activity(activity.clone());
            if let Some(transcript) = &mut transcript
                && written.is_ok()
            {
                written = transcript.add(&text);
            }
        };
        let outcome = spawn::run_worker(
            &self.repo,
            mode,
            files.map(|it| it.receipt),
            on_text,
            cancel,
        )
        .await;
        // A transcript that cannot be written, as on a full disk, stops the run. The outcome is not
        // lost, because the receipt holds it.
        written?;
        transcript.map_or(Ok(()), Transcript::close)?;
        outcome
    }
}
