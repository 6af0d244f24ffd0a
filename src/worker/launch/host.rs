//! The far end of a launcher. It knows only what comes on its stdin, and what its own cache holds.

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use tokio_util::sync::CancellationToken;

use super::relay::ORIGIN_VARIABLE;
use super::wire::{self, Claim, Dispatch, FromHost, HEARTBEAT, Piece, ToHost};
use crate::error::{Doing, Error, Result};
use crate::git::{Mirror, Pack};
use crate::process::StepToken;
use crate::run::job::{CheckoutOrigin, Job, Outcome};
use crate::slots::{Pool, places};
use crate::worker::protocol::{Order, Request, VERSION};
use crate::worker::runner;

pub fn main() -> ExitCode {
    let hello = || say(&FromHost::Hello(VERSION.to_owned()));
    // A banner may have left its line open.
    let _ = io::stdout().write_all(b"\n").and_then(|()| hello());
    thread::spawn(move || {
        loop {
            thread::sleep(HEARTBEAT);
            let _ = hello();
        }
    });
    // The step's failure is in the message. An engine would only report it again, or restart the job.
    say(&FromHost::Done(Box::new(serve()))).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn serve() -> Result<Claim> {
    let Some(ToHost::Dispatch(dispatch)) = hear() else {
        return Err(Error::usage("it was given no job on its stdin")
            .hint("A launcher has to forward stdin, as `docker run -i` does, and must not give it a terminal."));
    };
    let Dispatch { key, conventions, copies, job } = *dispatch;
    let root = places::cache()?.join("worker");
    let mirror = Mirror::open(&root.join("repositories"), &key, &conventions)?;
    let repo = &mirror.0;
    let location = mirror.0.location();
    fetch(&mirror, &job)?;
    mirror.refuse_filters(&conventions, &job.at)?;
    mirror.lock().and_then(|_lock| copies.write_to(&location.top))?;

    // An attempt that the controller has given up on may still be at work here.
    let mut job = Job { keep_as: format!("refs/sdd/made/{}", StepToken::unique().0), ..job };
    // A launcher that passes on the user's variables may well share their files, which then need protecting here.
    let inherited =
        std::env::var_os(ORIGIN_VARIABLE).map(|top| CheckoutOrigin { top: top.into(), spellings: Vec::new() });
    job.environment.origin = job.environment.origin.or(inherited);
    // Otherwise there is only the mirror here, which holds nothing of the user's to protect.
    job.environment.confine &= job.environment.origin.is_some();
    let lease = Pool::new(location, &root.join("slots")).lease()?;
    let outcome =
        perform(Request::new(location, Order::Step { job: Box::new(job.clone()), slot: lease.slot() }, None))?;
    let made = repo.resolve(&job.keep_as)?;
    if let Some(made) = &made {
        Piece::split(repo.pack_tree(&made.tree, &job.at)?, |piece| say(&FromHost::Pack(piece)))?;
        mirror.hold(&[made])?;
        repo.delete_ref(&job.keep_as)?;
    }
    Ok(Claim { outcome, tree: made.map(|made| made.tree) })
}

/// Gets the commits that `job` names.
fn fetch(mirror: &Mirror, job: &Job) -> Result<()> {
    say(&FromHost::Holds(mirror.held()?)).doing(|| "reach the controller")?;
    let mut pack = Pack::empty()?;
    let mut is_empty = true;
    loop {
        match hear() {
            Some(ToHost::Pack(piece)) => piece.add_to(&mut pack)?,
            Some(ToHost::Go) => break,
            _ => return Err(Error::failure("its stdin ended before the job's files had come")),
        }
        is_empty = false;
    }
    if !is_empty {
        mirror.0.unpack(pack)?;
    }
    mirror.hold(&job.commits())
}

fn perform(request: Request) -> Result<Outcome> {
    let cancel = CancellationToken::new();
    let guard = cancel.clone().drop_guard();
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        drop(guard);
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing(|| "start the runtime")?;
    runtime.block_on(runner::ask(request, |text| drop(say(&FromHost::Text(text))), cancel))
}

fn say(message: &FromHost) -> io::Result<()> {
    wire::send(io::stdout(), message)
}

fn hear() -> Option<ToHost> {
    wire::decode(&wire::read_line(io::stdin().lock())?)
}
