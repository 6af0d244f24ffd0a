//! The entry point of `git-sdd worker`. It reads one request, carries it out within a time limit,
//! and reports the outcome.

use std::process::ExitCode;
use std::time::Duration;
use std::{io, thread};

use super::protocol::{STOPPING_TIME, WorkerMessage, WorkerMode, WorkerRequest, when_stdin_closes};
use super::receipt::Receipt;
use super::remote::relay;
use super::{EarlyExit, checks, confine, guard, secret_sources, setup, step};
use crate::error::{Doing, Error, Result};
use crate::git::{COMMIT_HOOKS, Repo};
use crate::process::{Stopwatch, Supervisor, set_stall_time, wait_until};
use crate::project::MOST_ALTERNATIVES;
use crate::run::job::{Environment, Job, JobKind, Outcome};
use crate::run::judge;

/// The time allowed for all the parts of a step that have no time-out of their own: checkouts,
/// filters, merge drivers, and waiting for locks.
const GIT_TIME: Duration = Duration::from_secs(60 * 60);

const TICK: Duration = Duration::from_millis(100);

pub fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(2);
    if args.next().is_some_and(|arg| arg == confine::ARGUMENT) {
        return confine::main(args);
    }
    let mut line = String::new();
    let done = io::stdin()
        .read_line(&mut line)
        .doing(|| "read a job")
        .and_then(|_| serve(&WorkerRequest::decode(&line)?));
    let code = if done.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    };
    WorkerMessage::Done(Box::new(done)).send();
    code
}

fn serve(request: &WorkerRequest) -> Result<Outcome> {
    let supervisor = Supervisor::install(request.token.clone())?;
    let receipt = request
        .receipt
        .as_ref()
        .map(|path| Receipt::open(path, &request.token))
        .transpose()?;
    let trigger = supervisor.clone();
    when_stdin_closes(move || trigger.stop());
    let (job, environment) = match &request.mode {
        WorkerMode::Step { job, .. } | WorkerMode::Relay { job, .. } => {
            (Some(&**job), &job.environment)
        }
        WorkerMode::ManualSetup { environment, .. } => (None, environment),
    };
    let allowed = time_allowed(job, environment);
    let is_relay = matches!(request.mode, WorkerMode::Relay { .. });
    // A relay keeps its own time, which starts only when the job leaves the launcher's queue.
    end_if_stuck(
        supervisor.clone(),
        if is_relay { Duration::MAX } else { allowed },
    );
    set_stall_time(environment.setup_timeout);
    let repo = Repo::open(&request.repo)?;
    let done = match &request.mode {
        WorkerMode::Step { job, slot } => step::perform(&repo, job, slot, &supervisor),
        WorkerMode::Relay { job, launcher } => {
            Ok(relay::perform(&repo, job, launcher, allowed, &supervisor)?)
        }
        WorkerMode::ManualSetup { dir, .. } => {
            setup::run_in_manual_worktree(&repo, dir, environment, &supervisor)
        }
    };
    // A launcher may leave a process behind on purpose, such as an ssh connection that other steps
    // share.
    if !is_relay {
        supervisor.end_orphans();
    }
    let outcome = match done {
        Ok(outcome) => outcome,
        Err(EarlyExit::Stopped) => Outcome::Interrupted,
        Err(EarlyExit::Tampered(changes)) => Outcome::Tampered(changes),
        Err(EarlyExit::Failed(error)) => {
            return Err(secret_sources::for_checkout(&request.repo, &[], None)?.mask_error(error));
        }
    };
    receipt.map_or(Ok(()), |receipt| receipt.write(&outcome))?;
    guard::finish(&request.repo, &request.token);
    Ok(outcome)
}

/// Starts a thread that ends the worker once it has run for longer than `allowed`, or has been too
/// slow to stop. This is needed because our own git commands can hang too, in a filter or on the
/// network. The slot's saved state tells the next step what is left to rescue.
fn end_if_stuck(supervisor: Supervisor, allowed: Duration) {
    thread::spawn(move || {
        let mut running_for = Stopwatch::start();
        while !supervisor.is_stopping() && running_for.elapsed() < allowed {
            thread::sleep(TICK);
            // While the controller is suspended, the step blocks in a write and holds this lock.
            // Waiting for the lock keeps that time from being counted.
            drop(io::stdout().lock());
        }
        let done = if supervisor.is_stopping() {
            wait_until(STOPPING_TIME, TICK, || false);
            Ok(Outcome::Interrupted)
        } else {
            Err(Error::failure("git did not finish within an hour")
                .hint("see whether a filter or a merge driver hangs"))
        };
        // While this thread holds stdout, the main thread cannot report the death of its git
        // command as an error.
        let _stdout = io::stdout().lock();
        supervisor.end_descendants();
        WorkerMessage::Done(Box::new(done)).send();
        std::process::exit(1);
    });
}

/// The longest that a worker may take: the sum of the time-outs of all the programs that it may
/// run, and time for git.
fn time_allowed(job: Option<&Job>, environment: &Environment) -> Duration {
    let for_setup = vec![environment.setup_timeout; environment.setup.len()];
    let for_job = job.into_iter().flat_map(|job| match &job.kind {
        JobKind::Check(checks) => {
            let timeouts = checks
                .own
                .iter()
                .chain(&checks.project)
                .map(|check| checks::timeout_of(check, job.timeout));
            // A judgment may run every check and every `setup` several times.
            let runs = judge::MOST_RUNS + MOST_ALTERNATIVES * checks.own.len();
            timeouts
                .chain(for_setup.clone())
                .collect::<Vec<_>>()
                .repeat(runs)
        }
        JobKind::TryMessages { messages, .. } => {
            vec![job.timeout; messages.len() * step::MOST_HOOK_RUNS]
        }
        JobKind::Hooks { .. } => vec![job.timeout; step::MOST_HOOK_RUNS],
        JobKind::Warm | JobKind::Edit { .. } | JobKind::Consult(_) | JobKind::Rebase { .. } => {
            vec![job.timeout; COMMIT_HOOKS.len()]
        }
    });
    for_job
        .chain(for_setup.clone())
        .fold(GIT_TIME, Duration::saturating_add)
}
