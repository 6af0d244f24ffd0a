//! The near end of a launcher: it hands a job to a host, and keeps the time.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use super::connection::{Connection, Heard, Parcel};
use super::wire::{Claim, Dispatch, FromHost, ToHost};
use super::{HOST_COMMAND, locate, vet};
use crate::config::Launcher;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::{Pack, Repo, forget_repository};
use crate::id::Digest;
use crate::plan::Check;
use crate::plan::wording::distinct;
use crate::process::{Stopwatch, Supervisor};
use crate::run::job::{CheckoutOrigin, Editor, Job, JobKind, Outcome};
use crate::slots::Copies;
use crate::worker::protocol::{Message, VERSION};
use crate::worker::redirect::Finder;
use crate::worker::secrets::Secrets;

/// A host is lost once it has been silent for its step's time-out, within these bounds.
const SILENCE: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(60));

/// Tells a host that shares our variables, and so most likely our files, where the user's checkout is.
pub const ORIGIN_VARIABLE: &str = "SDD_ORIGIN";

/// How an exchange with a host ended.
enum End {
    Claimed(Box<Result<Claim>>, Pack),
    /// The launcher went away before any host had spoken.
    Unanswered,
    /// It went away later.
    Broken,
    GivenUp(String),
}

/// `allowed` is the time for all of the step, from the host's first word.
pub fn perform(
    repo: &Repo,
    job: &Job,
    launcher: &Launcher,
    allowed: Duration,
    supervisor: &Supervisor,
) -> Result<Outcome> {
    let top = &repo.location().top;
    let copies = Copies::read(top, &job.environment.copy)?;
    let secrets = Secrets::of_job(repo.location(), &copies, job)?;
    let dispatch = dispatch(repo, job, launcher.send_copy.then_some(copies), &secrets)?;
    if let Some(branch) = &job.branch {
        repo.set_task_branch(branch, Some(&job.at.commit))?;
    }
    let worker = match &launcher.worker {
        Some(path) => path.clone(),
        None => std::env::current_exe().doing(|| "find the git-sdd program")?.display().to_string(),
    };
    let mut command = Command::new(locate(launcher, top)?);
    forget_repository(command.args(&launcher.args).args([&worker, HOST_COMMAND]).current_dir(top));
    command.env(ORIGIN_VARIABLE, top);

    let mut connection = Connection::open(command)?;
    let outcome = match exchange(&mut connection, repo, dispatch, allowed, &secrets, supervisor)? {
        End::Claimed(claim, pack) => {
            connection.close();
            match *claim {
                Ok(claim) => vet::accept(repo, job, claim, pack, &secrets)
                    .unwrap_or_else(|error| Outcome::Lost(format!("its worker's result was refused: {error}"))),
                Err(mut error) => {
                    error.message = format!("the worker behind `{}` failed: {error}", launcher.program);
                    error.message = secrets.mask(&error.message).into_owned();
                    // Another node may have the disk or the memory that this one lacked.
                    if error.kind == ErrorKind::Usage && !supervisor.is_stopping() {
                        return Err(error);
                    }
                    Outcome::Lost(error.message)
                }
            }
        }
        End::GivenUp(why) => Outcome::Lost(why),
        end @ (End::Unanswered | End::Broken) => {
            let (status, words) = connection.close();
            let words = secrets.mask(&words);
            let ending = status.map_or_else(|| "closed its output".to_owned(), |it| format!("ended with {it}"));
            let why = format!("the launcher `{}` {ending}\n{words}", launcher.program).trim_end().to_owned();
            if matches!(end, End::Unanswered) && cannot_run(&worker, status, &words) {
                return Err(Error::usage(format!("the worker `{worker}` did not start: {why}")).hint(format!(
                    "Install git-sdd {VERSION} where the launcher runs it, and set `worker` to its path."
                )));
            }
            Outcome::Lost(why)
        }
    };
    Ok(match outcome {
        Outcome::Lost(_) if supervisor.is_stopping() => Outcome::Interrupted,
        // A host may lack our variables, and so cannot mask them.
        Outcome::Lost(why) => Outcome::Lost(secrets.mask(&why).into_owned()),
        // An interrupted step is started again without limit.
        Outcome::Interrupted if !supervisor.is_stopping() => Outcome::Lost("the engine stopped its worker".to_owned()),
        outcome => outcome,
    })
}

fn dispatch(repo: &Repo, job: &Job, copies: Option<Copies>, secrets: &Secrets) -> Result<Dispatch> {
    let mut job = job.clone();
    job.environment.origin = origin(&repo.location().top, &job);
    // A host that lacks the `copy` files cannot know what to mask.
    if let JobKind::Consult(call) | JobKind::Edit { editor: Editor::Agent(call), .. } = &mut job.kind {
        call.brief = secrets.mask(&call.brief).into_owned();
    }
    // A slot keeps the `copy` files that it was once given.
    let sent = copies.iter().flat_map(Copies::iter).map(|(path, _)| path);
    let key = Digest::of([repo.location().identity()?.as_str()].into_iter().chain(sent));
    Ok(Dispatch { key, conventions: repo.conventions(&job.at)?, copies: copies.unwrap_or_default(), job })
}

/// What a host needs to send the job's paths into the checkout to its slot. A job that has none gives no path away.
fn origin(top: &Path, job: &Job) -> Option<CheckoutOrigin> {
    let mut texts: Vec<&str> = job.environment.setup.iter().map(|setup| setup.command.as_str()).collect();
    match &job.kind {
        JobKind::Consult(call) | JobKind::Edit { editor: Editor::Agent(call), .. } => {
            texts.extend(call.commands.iter().chain([&call.brief]).map(String::as_str));
        }
        JobKind::Check { own, project, .. } => texts.extend(own.iter().chain(project).filter_map(Check::shell)),
        _ => {}
    }
    // A launcher may pass on some variables and not others, as `docker run -e` does.
    let variables = std::env::vars_os().filter(|(name, _)| name != "PWD" && name != "OLDPWD");
    let values: Vec<String> = variables.filter_map(|(_, value)| value.into_string().ok()).collect();
    texts.extend(values.iter().map(String::as_str));
    let finder = Finder::new(top);
    let spellings = distinct(texts.into_iter().flat_map(|text| finder.spellings(text)));
    (!spellings.is_empty()).then(|| CheckoutOrigin { top: top.to_owned(), spellings })
}

fn exchange(
    connection: &mut Connection,
    repo: &Repo,
    dispatch: Dispatch,
    allowed: Duration,
    secrets: &Secrets,
    supervisor: &Supervisor,
) -> Result<End> {
    if let Some(end) = wait_in_queue(connection, supervisor)? {
        return Ok(end);
    }
    let job = dispatch.job.clone();
    let mut pack = Pack::empty()?;
    connection.send(Parcel::Message(ToHost::Dispatch(Box::new(dispatch))));
    let silence = job.timeout.clamp(SILENCE.0, SILENCE.1);
    let mut running_for = Stopwatch::start();
    let mut silent_for = Stopwatch::start();
    while running_for.elapsed() < allowed.saturating_add(silence) {
        if supervisor.is_stopping() {
            connection.hang_up();
        }
        let heard = connection.listen();
        let is_silent = silent_for.elapsed() >= silence;
        match heard {
            Heard::End => return Ok(End::Broken),
            Heard::Nothing if !is_silent => continue,
            Heard::Nothing => return Ok(End::GivenUp(format!("its worker was silent for {} s", silence.as_secs()))),
            Heard::Message(FromHost::Hello(_)) => {}
            Heard::Message(FromHost::Holds(held)) => {
                repo.pack_commits(&job.commits(), &held)?.into_iter().for_each(|it| connection.send(Parcel::Pack(it)));
                connection.send(Parcel::Message(ToHost::Go));
            }
            Heard::Message(FromHost::Text(text)) => Message::Text(secrets.mask(&text).into_owned()).send(),
            Heard::Message(FromHost::Pack(piece)) => {
                if let Err(error) = piece.add_to(&mut pack) {
                    return Ok(End::GivenUp(error.message));
                }
            }
            Heard::Message(FromHost::Done(claim)) => return Ok(End::Claimed(claim, pack)),
        }
        silent_for = Stopwatch::start();
    }
    Ok(End::GivenUp("its worker went on past every time-out".to_owned()))
}

/// Waits for a host's hello, for as long as the engine takes. Gives the end if none came.
fn wait_in_queue(connection: &mut Connection, supervisor: &Supervisor) -> Result<Option<End>> {
    while !supervisor.is_stopping() {
        match connection.listen() {
            Heard::Message(FromHost::Hello(version)) if version == VERSION => return Ok(None),
            Heard::Message(FromHost::Hello(version)) => {
                return Err(Error::usage(format!("the launcher's worker is git-sdd {version}, and this is {VERSION}"))
                    .hint("Install the same version in both places, or set `worker` to its path there."));
            }
            Heard::End => return Ok(Some(End::Unanswered)),
            Heard::Message(_) | Heard::Nothing => {}
        }
    }
    Ok(Some(End::GivenUp("it was stopped in the engine's queue".to_owned())))
}

/// Whether a launcher that brought no host has failed for good, and not for a node or a network.
/// Shells say so by their exit code; `srun` and `bwrap` name the program that they could not run.
fn cannot_run(worker: &str, status: Option<ExitStatus>, words: &str) -> bool {
    matches!(status.and_then(|status| status.code()), Some(0 | 126 | 127)) || words.contains(&format!("{worker}: "))
}
