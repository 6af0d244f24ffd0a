//! The controller's end of a step: it starts the worker and listens to it.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout, Command};
use tokio_util::sync::CancellationToken;

use super::protocol::{Message, Order, Request};
use super::serve::STOPPING_TIME;
use super::transcript::{Tail, Transcript, boundary_before};
use super::{StepFiles, vigil};
use crate::config::Launchers;
use crate::error::{Doing, Error, Result};
use crate::git::Location;
use crate::process::{Stopwatch, sweep};
use crate::run::job::{Job, Outcome};
use crate::slots::Slot;

/// More than a terminal shows on one line.
const ACTIVITY_BYTES: usize = 400;

#[derive(Clone)]
pub struct WorkerClient {
    repo: Location,
    launchers: Launchers,
}

impl WorkerClient {
    pub fn new(repo: &Location, launchers: &Launchers) -> Self {
        Self { repo: repo.clone(), launchers: launchers.clone() }
    }

    /// Performs `job` behind its launcher, or if it has none, in `slot`. `activity` is given the latest
    /// line of the transcript. To `cancel` stops the step in order, and so does dropping this future,
    /// which only does not wait for that.
    pub async fn perform(
        &self,
        job: Job,
        slot: Slot,
        record: Option<StepFiles>,
        activity: impl Fn(String) + Send,
        cancel: CancellationToken,
    ) -> Result<Outcome> {
        let order = match job.kind.launcher(&self.launchers) {
            Some(launcher) => Order::Launch { launcher: launcher.clone(), job: Box::new(job) },
            None => Order::Step { job: Box::new(job), slot },
        };
        let mut transcript = record.as_ref().map(|record| Transcript::new(&record.transcript));
        let mut written = Ok(());
        let open = &mut transcript;
        let result = &mut written;
        let hear = move |text: String| {
            if let Some(latest) = text.rsplit(['\n', '\r']).map(str::trim).find(|line| !line.is_empty()) {
                activity(latest[..boundary_before(latest, ACTIVITY_BYTES)].to_owned());
            }
            if let (Some(transcript), Ok(())) = (&mut *open, &*result) {
                *result = transcript.add(&text);
            }
        };
        let outcome = ask(Request::new(&self.repo, order, record.map(|it| it.receipt)), hear, cancel).await;
        // The outcome is in the receipt, so a full disk stops the run without losing it.
        written.and_then(|()| transcript.map_or(Ok(()), Transcript::close)).and(outcome)
    }
}

/// Starts a worker for `request`, and gives `hear` its transcript.
pub(super) async fn ask(request: Request, hear: impl FnMut(String), cancel: CancellationToken) -> Result<Outcome> {
    let line = request.encode()?;
    let mut worker = Command::from(request.worker()?).stderr(Stdio::piped()).spawn().doing(|| "start a worker")?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (worker.stdin.take(), worker.stdout.take(), worker.stderr.take())
    else {
        return Err(Error::failure("could not connect to a worker"));
    };
    let lifeline = async {
        // A worker that dies before it has read its job is reported as lost, below.
        let _ = stdin.write_all(&line).await;
        drop(line);
        cancel.cancelled().await;
        drop(stdin);
        let mut waited = Stopwatch::start();
        while waited.elapsed() < STOPPING_TIME + Duration::from_secs(5) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let (done, last_words) = tokio::select! {
        heard = async { tokio::join!(listen(stdout, hear), last_words(stderr)) } => heard,
        () = lifeline => (None, String::new()),
    };
    if done.is_none() {
        let token = request.token.clone();
        tokio::task::spawn_blocking(move || sweep(&token)).await.doing(|| "end a step's processes")?;
    }
    let status = worker.wait().await.doing(|| "wait for a worker")?;
    let tampered = tokio::task::spawn_blocking(move || vigil::take_over(&request.repo, &request.token));
    let tampered = tampered.await.doing(|| "see what a step has changed")??;
    tampered.map(Ok).or(done).unwrap_or_else(|| {
        let why = format!("its worker ended with {status}\n{last_words}").trim_end().to_owned();
        Ok(if cancel.is_cancelled() { Outcome::Interrupted } else { Outcome::Lost(why) })
    })
}

/// `None` if the worker went away without an outcome.
async fn listen(stdout: ChildStdout, mut hear: impl FnMut(String)) -> Option<Result<Outcome>> {
    let mut lines = BufReader::new(stdout).lines();
    let mut done = None;
    while let Ok(Some(line)) = lines.next_line().await {
        match Message::decode(&line) {
            Some(Message::Text(text)) => hear(text),
            Some(Message::Done(outcome)) => done = Some(*outcome),
            None => {}
        }
    }
    done
}

async fn last_words(stderr: ChildStderr) -> String {
    let mut lines = BufReader::new(stderr).lines();
    let mut tail = Tail::new(2000);
    while let Ok(Some(line)) = lines.next_line().await {
        tracing::debug!("worker: {line}");
        tail.push(&(line + "\n"));
    }
    tail.finish()
}
