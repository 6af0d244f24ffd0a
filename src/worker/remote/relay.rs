//! The near end of a launcher. The relay sends a job to a host, enforces the time limits, and
//! receives the result.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use super::connection::{Connection, Outgoing, Received};
use super::wire::{FromHost, HostResult, RemoteJob, ToHost};
use super::{HOST_COMMAND, find_launcher, validate};
use crate::config::Launcher;
use crate::distinct::distinct;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::{Pack, Repo};
use crate::id::Digest;
use crate::plan::Check;
use crate::process::{Stopwatch, Supervisor, remove_git_variables};
use crate::run::job::{CheckoutOrigin, Editor, Job, JobKind, Outcome};
use crate::slots::CopiedFiles;
use crate::worker::protocol::{ORIGIN_VARIABLE, VERSION, WorkerMessage};
use crate::worker::redirect::CheckoutPathFinder;
use crate::worker::secret_sources;
use crate::worker::secrets::Secrets;

/// A host counts as lost once it has been silent for the job's time-out, but for no less than this.
const MIN_SILENCE: Duration = Duration::from_secs(10);
/// A host that has been silent for this long counts as lost, whatever the job's time-out.
const MAX_SILENCE: Duration = Duration::from_secs(60);

/// How an exchange with a host ended.
enum ExchangeEnd {
    /// The host sent its result, and the pack holds any new files.
    Finished(Box<Result<HostResult>>, Pack),
    /// The launcher ended before any host had said hello.
    Unanswered,
    /// The launcher ended after the host's hello, but before its result.
    Broken,
    /// The relay stopped waiting, for this reason.
    GivenUp(String),
}

/// Has `job` performed behind `launcher`. `allowed` is the time for the whole step, counted from
/// the host's first hello.
pub fn perform(
    repo: &Repo,
    job: &Job,
    launcher: &Launcher,
    allowed: Duration,
    supervisor: &Supervisor,
) -> Result<Outcome> {
    let top = &repo.location().top;
    let copies = CopiedFiles::read(top, &job.environment.copy)?;
    let secrets = secret_sources::for_job(repo.location(), &copies, job)?;
    let remote_job = describe_for_host(repo, job, launcher.send_copy.then_some(copies), &secrets)?;
    if let Some(branch) = &job.branch {
        repo.set_task_branch(branch, Some(&job.at.commit))?;
    }
    let worker = match &launcher.worker {
        Some(path) => path.clone(),
        None => std::env::current_exe()
            .doing(|| "find the git-sdd program")?
            .display()
            .to_string(),
    };
    let mut command = Command::new(find_launcher(launcher, top)?);
    remove_git_variables(
        command
            .args(&launcher.args)
            .args([&worker, HOST_COMMAND])
            .current_dir(top)
            .env(ORIGIN_VARIABLE, top),
    );

    let mut connection = Connection::open(command)?;
    let outcome = match exchange(
        &mut connection,
        repo,
        remote_job,
        allowed,
        &secrets,
        supervisor,
    )? {
        ExchangeEnd::Finished(result, pack) => {
            connection.close();
            match *result {
                Ok(result) => {
                    validate::accept(repo, job, result, pack, &secrets).unwrap_or_else(|error| {
                        Outcome::Lost(format!("its worker's result was refused: {error}"))
                    })
                }
                Err(mut error) => {
                    error.message =
                        format!("the worker behind `{}` failed: {error}", launcher.program);
                    // Only a usage error ends the run. After any other error the step is tried
                    // again, since another machine may have the disk space or the memory that this
                    // one lacked.
                    if error.kind == ErrorKind::Usage && !supervisor.is_stopping() {
                        return Err(secrets.mask_error(error));
                    }
                    Outcome::Lost(error.message)
                }
            }
        }
        ExchangeEnd::GivenUp(why) => Outcome::Lost(why),
        end @ (ExchangeEnd::Unanswered | ExchangeEnd::Broken) => {
            let (status, output) = connection.close();
            let output = secrets.mask(&output);
            let ending = status.map_or_else(
                || "closed its output".to_owned(),
                |it| format!("ended with {it}"),
            );
            let why = format!("the launcher `{}` {ending}\n{output}", launcher.program)
                .trim_end()
                .to_owned();
            if matches!(end, ExchangeEnd::Unanswered) && cannot_run(&worker, status, &output) {
                return Err(Error::usage(format!(
                        "the worker `{worker}` did not start: {why}"
                    ))
                    .hint(format!(
                        "Install git-sdd {VERSION} where the launcher runs it, and set `worker` \
                         to its path."
                    )));
            }
            Outcome::Lost(why)
        }
    };
    Ok(match outcome {
        Outcome::Lost(_) if supervisor.is_stopping() => Outcome::Interrupted,
        // The host may lack our variables, and then could not mask their secrets.
        Outcome::Lost(why) => Outcome::Lost(secrets.mask(&why)),
        // An interrupted step is started again without limit. So an interruption that we did not
        // ask for counts as a lost worker, whose retries are limited.
        Outcome::Interrupted if !supervisor.is_stopping() => {
            Outcome::Lost("the engine stopped its worker".to_owned())
        }
        outcome => outcome,
    })
}

fn describe_for_host(
    repo: &Repo,
    job: &Job,
    copies: Option<CopiedFiles>,
    secrets: &Secrets,
) -> Result<RemoteJob> {
    let mut job = job.clone();
    job.environment.origin = origin(&repo.location().top, &job);
    // The brief is masked here, because a host that lacks the `copy` files cannot know what to
    // mask.
    if let JobKind::Consult(call)
    | JobKind::Edit {
        editor: Editor::Agent(call),
        ..
    } = &mut job.kind
    {
        call.brief = secrets.mask(&call.brief);
    }
    // A slot keeps the `copy` files that it was once given. Their paths are a part of the key, so
    // that a job that is not sent them never gets such a slot.
    let sent = copies
        .iter()
        .flat_map(CopiedFiles::iter)
        .map(|(path, _)| path);
    let key = Digest::of(
        [repo.location().identity()?.as_str()]
            .into_iter()
            .chain(sent),
    );
    Ok(RemoteJob {
        key,
        conventions: repo.checkout_config(&job.at)?,
        copies: copies.unwrap_or_default(),
        job,
    })
}

/// What a host needs in order to redirect the job's paths from the user's checkout to its own slot.
/// Returns `None` if the job mentions no such path, so that the checkout's location is not revealed
/// without need.
fn origin(top: &Path, job: &Job) -> Option<CheckoutOrigin> {
    let mut texts: Vec<&str> = job
        .environment
        .setup
        .iter()
        .map(|setup| setup.command.as_str())
        .collect();
    match &job.kind {
        JobKind::Consult(call)
        | JobKind::Edit {
            editor: Editor::Agent(call),
            ..
        } => {
            texts.extend(
                call.commands
                    .iter()
                    .chain([&call.brief])
                    .map(String::as_str),
            );
        }
        JobKind::Check(job) => texts.extend(
            job.own
                .iter()
                .chain(&job.project)
                .filter_map(Check::shell_command),
        ),
        JobKind::Edit {
            editor: Editor::Literal { .. },
            ..
        }
        | JobKind::Warm
        | JobKind::Hooks { .. }
        | JobKind::TryMessages { .. }
        | JobKind::Rebase { .. } => {}
    }
    // The variables are searched too, because a launcher may pass on any of them, as `docker run
    // -e` does.
    let values: Vec<_> = std::env::vars_os()
        .filter(|(name, _)| name != "PWD" && name != "OLDPWD")
        .filter_map(|(_, value)| value.into_string().ok())
        .collect();
    texts.extend(values.iter().map(String::as_str));
    let finder = CheckoutPathFinder::new(top);
    let spellings = distinct(texts.into_iter().flat_map(|text| finder.spellings(text)));
    (!spellings.is_empty()).then(|| CheckoutOrigin {
        top: top.to_owned(),
        spellings,
    })
}

fn exchange(
    connection: &mut Connection,
    repo: &Repo,
    remote_job: RemoteJob,
    allowed: Duration,
    secrets: &Secrets,
    supervisor: &Supervisor,
) -> Result<ExchangeEnd> {
    if let Some(end) = wait_in_queue(connection, supervisor)? {
        return Ok(end);
    }
    let job = remote_job.job.clone();
    let mut pack = Pack::empty()?;
    connection.send(Outgoing::Message(ToHost::RemoteJob(Box::new(remote_job))));
    let silence = job.timeout.clamp(MIN_SILENCE, MAX_SILENCE);
    let mut running_for = Stopwatch::start();
    let mut silent_for = Stopwatch::start();
    while running_for.elapsed() < allowed.saturating_add(silence) {
        if supervisor.is_stopping() {
            connection.close_stdin();
        }
        let received = connection.receive();
        let is_silent = silent_for.elapsed() >= silence;
        match received {
            Received::End => return Ok(ExchangeEnd::Broken),
            Received::Nothing if !is_silent => continue,
            Received::Nothing => {
                return Ok(ExchangeEnd::GivenUp(format!(
                    "its worker was silent for {} s",
                    silence.as_secs()
                )));
            }
            Received::Message(FromHost::Hello(_)) => {}
            Received::Message(FromHost::Has(held)) => {
                if let Some(pack) = repo.pack_commits(&job.commits(), &held)? {
                    connection.send(Outgoing::Pack(pack));
                }
                connection.send(Outgoing::Message(ToHost::Go));
            }
            Received::Message(FromHost::Text(text)) => {
                WorkerMessage::Text(secrets.mask(&text)).send()
            }
            Received::Message(FromHost::Pack(chunk)) => {
                if let Err(error) = chunk.add_to(&mut pack) {
                    return Ok(ExchangeEnd::GivenUp(error.message));
                }
            }
            Received::Message(FromHost::Done(result)) => {
                return Ok(ExchangeEnd::Finished(result, pack));
            }
        }
        silent_for = Stopwatch::start();
    }
    Ok(ExchangeEnd::GivenUp(
        "its worker went on past every time-out".to_owned(),
    ))
}

/// Waits for a host's hello, for as long as the launcher keeps the job in its queue. Returns `None`
/// once the hello has come, and otherwise how the exchange ended.
fn wait_in_queue(
    connection: &mut Connection,
    supervisor: &Supervisor,
) -> Result<Option<ExchangeEnd>> {
    while !supervisor.is_stopping() {
        match connection.receive() {
            Received::Message(FromHost::Hello(version)) if version == VERSION => return Ok(None),
            Received::Message(FromHost::Hello(version)) => {
                return Err(Error::usage(format!(
                    "the launcher's worker is git-sdd {version}, and this is {VERSION}"
                ))
                .hint(
                    "Install the same version in both places, or set `worker` to its path there.",
                ));
            }
            Received::End => return Ok(Some(ExchangeEnd::Unanswered)),
            Received::Message(_) | Received::Nothing => {}
        }
    }
    Ok(Some(ExchangeEnd::GivenUp(
        "it was stopped in the engine's queue".to_owned(),
    )))
}

/// Whether a launcher that started no host has failed permanently, and not because of one machine
/// or the network. A shell shows that by its exit code. `srun` and `bwrap` name the program that
/// they could not run.
fn cannot_run(worker: &str, status: Option<ExitStatus>, output: &str) -> bool {
    matches!(status.and_then(|status| status.code()), Some(0 | 126 | 127))
        || output.contains(&format!("{worker}: "))
}
