//! `git-sdd worker`: the process that performs one step.

use std::io;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use super::checks::time_for;
use super::launch::relay;
use super::protocol::{Message, Order, Request};
use super::receipt::Receipt;
use super::secrets::Secrets;
use super::{Halt, confine, directory, errand, vigil};
use crate::error::{Doing, Error, Result};
use crate::git::Repo;
use crate::process::{Stopwatch, Supervisor, set_stall_time, wait_until};
use crate::run::job::{Environment, JobKind, Outcome};

/// How long a worker has to end its programs and save their work once it is asked to stop.
pub(super) const STOPPING_TIME: Duration = Duration::from_secs(10);

/// For all of a step that has no time-out of its own: checkout, filters, merge drivers, waiting for a lock.
const GIT_TIME: Duration = Duration::from_secs(60 * 60);

const TICK: Duration = Duration::from_millis(100);

pub fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(2);
    if args.next().is_some_and(|arg| arg == confine::ARGUMENT) {
        return confine::main(args);
    }
    let mut line = String::new();
    let done = io::stdin().read_line(&mut line).doing(|| "read a job").and_then(|_| serve(&Request::decode(&line)?));
    let code = if done.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    Message::Done(Box::new(done)).send();
    code
}

fn serve(request: &Request) -> Result<Outcome> {
    let supervisor = Supervisor::assume(request.token.clone())?;
    let receipt = request.receipt.as_ref().map(|path| Receipt::open(path, &request.token)).transpose()?;
    stop_when_stdin_closes(supervisor.clone());
    let allowed = time_allowed(&request.order);
    let is_relay = matches!(request.order, Order::Launch { .. });
    // A relay's time starts only when its job leaves the engine's queue.
    end_if_stuck(supervisor.clone(), if is_relay { Duration::MAX } else { allowed });
    set_stall_time(match &request.order {
        Order::Furnish { environment, .. } => environment.setup_timeout,
        Order::Step { job, .. } | Order::Launch { job, .. } => job.environment.setup_timeout,
    });
    let repo = Repo::open(&request.repo)?;
    let done = match &request.order {
        Order::Step { job, slot } => errand::perform(&repo, job, slot, &supervisor),
        Order::Launch { job, launcher } => Ok(relay::perform(&repo, job, launcher, allowed, &supervisor)?),
        Order::Furnish { dir, environment } => directory::furnish(&repo, dir, environment, &supervisor),
    };
    // What a launcher has detached, such as a shared connection, serves other steps too.
    if !is_relay {
        supervisor.end_stragglers();
    }
    let outcome = match done {
        Ok(outcome) => outcome,
        Err(Halt::Stopped) => Outcome::Interrupted,
        Err(Halt::Tampered(changes)) => Outcome::Tampered(changes),
        Err(Halt::Failed(error)) => return Err(Secrets::at(&request.repo, &[], None)?.mask_error(error)),
    };
    receipt.map_or(Ok(()), |receipt| receipt.write(&outcome))?;
    vigil::forget(&request.repo, &request.token);
    Ok(outcome)
}

fn stop_when_stdin_closes(supervisor: Supervisor) {
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        supervisor.stop();
    });
}

/// Our own git commands can hang too, in a filter or on the network. The slot's state says what is left to save.
fn end_if_stuck(supervisor: Supervisor, allowed: Duration) {
    thread::spawn(move || {
        let mut running_for = Stopwatch::start();
        while !supervisor.is_stopping() && running_for.elapsed() < allowed {
            thread::sleep(TICK);
            // While the controller is suspended, the step blocks in a write that holds this lock. That time must not count.
            drop(io::stdout().lock());
        }
        let done = if supervisor.is_stopping() {
            wait_until(STOPPING_TIME, TICK, || false);
            Ok(Outcome::Interrupted)
        } else {
            Err(Error::failure("git did not finish within an hour")
                .hint("see whether a filter or a merge driver hangs"))
        };
        // Holding stdout keeps the main thread from reporting the death of its git as an error.
        let _stdout = io::stdout().lock();
        supervisor.end_descendants();
        Message::Done(Box::new(done)).send();
        std::process::exit(1);
    });
}

fn time_allowed(order: &Order) -> Duration {
    let for_setup = |environment: &Environment| vec![environment.setup_timeout; environment.setup.len()];
    let mut times = vec![GIT_TIME];
    match order {
        Order::Furnish { environment, .. } => times.extend(for_setup(environment)),
        Order::Step { job, .. } | Order::Launch { job, .. } => {
            times.extend(for_setup(&job.environment));
            times.extend(match &job.kind {
                JobKind::Check { own, project, .. } => {
                    own.iter().chain(project).map(|it| time_for(it, job.timeout)).collect()
                }
                JobKind::TryMessages(messages) => vec![job.timeout; messages.len()],
                _ => vec![job.timeout; crate::git::COMMIT_HOOKS.len()],
            });
        }
    }
    times.into_iter().fold(Duration::ZERO, Duration::saturating_add)
}
