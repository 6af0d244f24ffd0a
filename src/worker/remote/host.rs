//! The entry point of `git-sdd worker-host`, the far end of a launcher. The host knows only what
//! arrives on its stdin and what its own cache holds.

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use tokio_util::sync::CancellationToken;

use super::wire::{self, FromHost, HEARTBEAT, HostResult, PackChunk, RemoteJob, ToHost};
use crate::error::{Doing, Error, Result};
use crate::git::{Mirror, Pack};
use crate::process::StepToken;
use crate::run::job::{CheckoutOrigin, Job};
use crate::slots::{SlotPool, user_dirs};
use crate::worker::client::spawn::run_worker_blocking;
use crate::worker::protocol::{
    ORIGIN_VARIABLE, VERSION, WorkerMode, when_stdin_closes, write_line,
};

pub fn main() -> ExitCode {
    let hello = || send_to_relay(&FromHost::Hello(VERSION.to_owned()));
    // A login banner may not have ended its last line.
    let _ = io::stdout().write_all(b"\n").and_then(|()| hello());
    thread::spawn(move || {
        loop {
            thread::sleep(HEARTBEAT);
            let _ = hello();
        }
    });
    // The host exits with success even if the step failed, since the message carries the failure. A
    // scheduler would only report the failure again, or restart the job.
    send_to_relay(&FromHost::Done(Box::new(serve())))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn serve() -> Result<HostResult> {
    let Some(ToHost::RemoteJob(remote_job)) = receive_from_relay() else {
        return Err(Error::usage("it was given no job on its stdin").hint(
            "A launcher has to forward stdin, as `docker run -i` does, and must not give it a \
             terminal.",
        ));
    };
    let RemoteJob {
        key,
        conventions,
        copies,
        mut job,
    } = *remote_job;
    let root = user_dirs::cache()?.join("worker");
    let mirror = Mirror::open(&root.join("repositories"), &key, &conventions)?;
    let repo = &mirror.0;
    let location = repo.location();
    fetch(&mirror, &job)?;
    mirror.refuse_filters(&conventions, &job.at)?;
    mirror
        .lock()
        .and_then(|_lock| copies.write_to(&location.top))?;

    // The ref gets a unique name, because an earlier attempt that the controller gave up on may
    // still be running here.
    job.keep_as = format!("refs/sdd/made/{}", StepToken::unique().0);
    // A launcher that passes on the user's variables may well share the user's files too, which
    // then need protecting here.
    if let Some(top) = std::env::var_os(ORIGIN_VARIABLE) {
        job.environment.origin.get_or_insert(CheckoutOrigin {
            top: top.into(),
            spellings: Vec::new(),
        });
    }
    // Without an origin, this machine has only the mirror, which holds nothing of the user's to
    // protect.
    job.environment.confine &= job.environment.origin.is_some();
    let lease = SlotPool::new(location, &root.join("slots")).lease()?;
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    when_stdin_closes(move || trigger.cancel());
    let mode = WorkerMode::Step {
        job: Box::new(job.clone()),
        slot: lease.slot(),
    };
    let outcome = run_worker_blocking(
        location,
        mode,
        |text| drop(send_to_relay(&FromHost::Text(text))),
        cancel,
    )?;
    let made = repo.resolve(&job.keep_as)?;
    if let Some(made) = &made {
        PackChunk::split(repo.pack_tree(&made.tree, &job.at)?, |chunk| {
            send_to_relay(&FromHost::Pack(chunk))
        })?;
        mirror.record_complete(&[made])?;
        repo.delete_ref(&job.keep_as)?;
    }
    Ok(HostResult {
        outcome,
        tree: made.map(|made| made.tree),
    })
}

/// Gets the commits that `job` needs from the relay.
fn fetch(mirror: &Mirror, job: &Job) -> Result<()> {
    send_to_relay(&FromHost::Has(mirror.complete_commits()?)).doing(|| "reach the controller")?;
    let mut pack = Pack::empty()?;
    let mut is_empty = true;
    loop {
        match receive_from_relay() {
            Some(ToHost::Pack(chunk)) => chunk.add_to(&mut pack)?,
            Some(ToHost::Go) => break,
            _ => {
                return Err(Error::failure(
                    "its stdin ended before the job's files had come",
                ));
            }
        }
        is_empty = false;
    }
    if !is_empty {
        mirror.0.unpack(pack)?;
    }
    mirror.record_complete(&job.commits())
}

fn send_to_relay(message: &FromHost) -> io::Result<()> {
    write_line(io::stdout(), message)
}

fn receive_from_relay() -> Option<ToHost> {
    serde_json::from_slice(&wire::read_line(io::stdin().lock())?).ok()
}
