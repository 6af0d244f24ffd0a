//! The one way to start a worker, follow its messages, and clean up after it.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout, Command};
use tokio_util::sync::CancellationToken;

use crate::error::{Doing, Error, Result};
use crate::git::Location;
use crate::process::{STEP_VARIABLE, StepToken, Stopwatch, end_step_processes};
use crate::run::job::Outcome;
use crate::worker::protocol::{
    KILL_AFTER, VERSION, WorkerMessage, WorkerMode, WorkerRequest, own_program, write_line,
};
use crate::worker::tail::Tail;
use crate::worker::{confine, guard};

/// Like [`run_worker`] with no receipt, for a caller that is not inside an async runtime.
pub fn run_worker_blocking(
    repo: &Location,
    mode: WorkerMode,
    on_text: impl FnMut(String),
    cancel: CancellationToken,
) -> Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .doing(|| "start the runtime")?;
    runtime.block_on(run_worker(repo, mode, None, on_text, cancel))
}

/// Starts a worker and waits for its outcome. `on_text` is given each piece of the transcript as it
/// arrives.
pub async fn run_worker(
    repo: &Location,
    mut mode: WorkerMode,
    receipt: Option<PathBuf>,
    on_text: impl FnMut(String),
    cancel: CancellationToken,
) -> Result<Outcome> {
    // Finding out whether this machine can confine a program takes a trial run. The client makes
    // that trial once, so that its workers need not each repeat it.
    match &mut mode {
        WorkerMode::Step { job, .. } => confine::turn_off_if_impossible(&mut job.environment),
        WorkerMode::ManualSetup { environment, .. } => confine::turn_off_if_impossible(environment),
        WorkerMode::Relay { .. } => {}
    }
    let request = WorkerRequest {
        version: VERSION.to_owned(),
        token: StepToken::unique(),
        repo: repo.clone(),
        receipt,
        mode,
    };
    let mut line = Vec::new();
    write_line(&mut line, &request).doing(|| "write a job for its worker")?;
    let mut command = Command::new(own_program()?);
    command
        .arg0("git-sdd")
        .arg("worker")
        .env(STEP_VARIABLE, &request.token.0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut worker = command.spawn().doing(|| "start a worker")?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (
        worker.stdin.take(),
        worker.stdout.take(),
        worker.stderr.take(),
    ) else {
        return Err(Error::failure("could not connect to a worker"));
    };
    // Sends the request, and then holds the worker's stdin open until the step is cancelled. This
    // future ends only if the worker then takes too long to stop.
    let deadline = async {
        // If the worker dies before it has read the request, it is reported as lost below.
        let _ = stdin.write_all(&line).await;
        drop(line);
        cancel.cancelled().await;
        drop(stdin);
        let mut waited = Stopwatch::start();
        while waited.elapsed() < KILL_AFTER {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let (done, stderr_tail) = tokio::select! {
        output = async { tokio::join!(read_messages(stdout, on_text), stderr_tail(stderr)) } => output,
        () = deadline => (None, String::new()),
    };
    if done.is_none() {
        let token = request.token.clone();
        tokio::task::spawn_blocking(move || end_step_processes(&token))
            .await
            .doing(|| "end a step's processes")?;
    }
    let status = worker.wait().await.doing(|| "wait for a worker")?;
    let tampered = tokio::task::spawn_blocking(move || {
        guard::finish_after_worker(&request.repo, &request.token)
    });
    let tampered = tampered.await.doing(|| "see what a step has changed")??;
    tampered.map(Ok).or(done).unwrap_or_else(|| {
        let why = format!("its worker ended with {status}\n{stderr_tail}")
            .trim_end()
            .to_owned();
        Ok(if cancel.is_cancelled() {
            Outcome::Interrupted
        } else {
            Outcome::Lost(why)
        })
    })
}

/// Passes the transcript to `on_text` and returns the outcome, or `None` if the worker ended
/// without one.
async fn read_messages(
    stdout: ChildStdout,
    mut on_text: impl FnMut(String),
) -> Option<Result<Outcome>> {
    let mut lines = BufReader::new(stdout).lines();
    let mut done = None;
    while let Ok(Some(line)) = lines.next_line().await {
        match serde_json::from_str(&line) {
            Ok(WorkerMessage::Text(text)) => on_text(text),
            Ok(WorkerMessage::Done(outcome)) => done = Some(*outcome),
            // A dying worker may leave a line unfinished.
            Err(_) => {}
        }
    }
    done
}

async fn stderr_tail(stderr: ChildStderr) -> String {
    let mut lines = BufReader::new(stderr).lines();
    let mut tail = Tail::new(2000);
    while let Ok(Some(line)) = lines.next_line().await {
        tracing::debug!("worker: {line}");
        tail.push(&(line + "\n"));
    }
    tail.finish()
}
