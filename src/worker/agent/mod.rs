//! Runs an agent's process in a worktree, streams its output to the transcript, and returns its
//! reply.
//!
//! Nothing here knows one CLI from another. Whatever a CLI needs is described by its `CliSpec`.

pub(super) mod cli_files;
mod env_files;
pub(super) mod literal;
mod placeholders;
pub(super) mod settings;

use std::fs;
use std::time::Duration;

use self::placeholders::Placeholders;
use super::protocol::WorkerMessage;
use super::secrets::Secrets;
use super::shell::StepShell;
use super::tail::Tail;
use super::{EarlyExit, StepFiles};
use crate::agent::{AgentExit, Call, Reply, ReplyBody, ReplyReader, Usage};
use crate::error::{Doing, Result};
use crate::git::AGENT_EMAIL;
use crate::process::{OutputListener, ProcessEnd, ProgramIo, Stopwatch, Stream};

/// How long an agent's process may live on in silence after it has given its reply.
const GRACE_AFTER_REPLY: Duration = Duration::from_secs(5);

/// How much of the end of stderr is kept, to explain a failure.
const STDERR_BYTES: usize = 16 << 10;

/// The transcript gets a new note of the spending whenever that has changed by this much. If the
/// worker is lost, the last note is therefore off by no more than this.
const SPENDING_STEP_PERCENT: u64 = 2;

/// Makes one call. A failure of the agent is returned as a reply, and not as an error.
pub(super) fn call(
    shell: &StepShell<'_>,
    call: &Call,
    timeout: Duration,
) -> Result<Reply, EarlyExit> {
    let mut call = shell.redirect_call(call);
    call.brief = shell.secrets.mask(&call.brief);
    let cli = call.program.cli();
    if let Some(cli) = cli {
        settings::fit_to_worktree(cli, &mut call.settings, shell.dir);
    }
    let scratch =
        tempfile::TempDir::with_prefix("git-sdd-").doing(|| "create a temporary directory")?;
    let invocation = match call.invocation(scratch.path()) {
        Ok(invocation) => invocation,
        Err(failure) => return Ok(Reply::without_usage(ReplyBody::Failed(failure))),
    };
    for (path, content) in &invocation.files {
        fs::write(path, content).doing_to("write", path)?;
    }
    let mut argv = invocation.argv.iter();
    let mut command = shell.command(argv.next().map_or("", String::as_str));
    for name in &invocation.unset {
        command.env_remove(name);
    }
    command
        .args(argv)
        .env("GIT_COMMITTER_EMAIL", AGENT_EMAIL)
        .envs(invocation.env);
    let _placeholders = Placeholders::expect(
        shell.dir,
        invocation.placeholders.iter().map(String::as_str),
    );
    let _env_placeholder = cli.and_then(|cli| {
        env_files::neutralize(&cli.settings, &mut command, shell.dir, call.role.writes())
    });

    let mut listener = AgentListener {
        reader: ReplyReader::new(&call),
        secrets: &shell.secrets,
        stderr: Tail::new(STDERR_BYTES),
        noted: Usage::default(),
        worktree: format!("{}/", shell.dir.display()),
        silence_timeout: call.silence_timeout,
        since_event: Stopwatch::start(),
    };
    listener.note_spending(0);
    let exit = shell.supervisor.run(
        command,
        ProgramIo::WithInput(invocation.stdin),
        timeout,
        &mut listener,
    );
    listener.note_spending(0);
    let exit = match exit? {
        ProcessEnd::Stopped => return Err(EarlyExit::Stopped),
        ProcessEnd::Exited(code) => AgentExit::Exited(code),
        ProcessEnd::Killed => AgentExit::Killed,
        ProcessEnd::TimedOut => AgentExit::TimedOut {
            seconds: timeout.as_secs(),
        },
        ProcessEnd::FellSilent => AgentExit::FellSilent(call.silence_timeout),
        ProcessEnd::EndedAfterResult => AgentExit::EndedEarly,
        ProcessEnd::NotStarted(why) => AgentExit::NotStarted(why),
    };
    let mut reply = listener.reader.finish(exit, &listener.stderr.finish());
    reply.fill_in_reset_time(&jiff::ZonedDateTime::now());
    // A CLI may send a secret in two events, which are only joined in the reply. So the reply is
    // masked once more.
    Ok(shell.secrets.mask_all(reply)?)
}

/// Passes an agent's output, with secrets masked, to the reply reader and to the transcript.
struct AgentListener<'a> {
    reader: ReplyReader,
    secrets: &'a Secrets,
    stderr: Tail,
    /// The spending in the latest note in the transcript.
    noted: Usage,
    /// The start of every path into the worktree, which a transcript is plainer without.
    worktree: String,
    silence_timeout: Duration,
    since_event: Stopwatch,
}

impl AgentListener<'_> {
    /// Writes the spending so far to the transcript, if it differs from the latest note by more
    /// than `percent`.
    fn note_spending(&mut self, percent: u64) {
        let spent = self.reader.spent();
        if spent.tokens().abs_diff(self.noted.tokens()) > self.noted.tokens() / 100 * percent {
            WorkerMessage::Text(spent.note()).send();
            self.noted = spent;
        }
    }
}

impl StepFiles {
    /// What the step's agent had spent according to the last note in the transcript. It is used
    /// when the step gave no reply.
    pub fn spending(&self) -> Option<Usage> {
        Usage::last_noted(&String::from_utf8_lossy(&fs::read(&self.transcript).ok()?))
    }
}

impl OutputListener for AgentListener<'_> {
    fn on_lines(&mut self, stream: Stream, lines: &str) {
        let lines = self.secrets.mask(lines);
        let text = match stream {
            Stream::Stdout => {
                let transcript: String = lines
                    .lines()
                    .filter_map(|line| self.reader.line(line))
                    .map(|text| text + "\n")
                    .collect();
                self.since_event = Stopwatch::start();
                self.secrets.mask(&transcript).replace(&self.worktree, "")
            }
            Stream::Stderr => {
                lines.lines().for_each(|line| self.reader.stderr_line(line));
                self.stderr.push(&lines);
                lines
            }
        };
        self.note_spending(SPENDING_STEP_PERCENT);
        if !text.is_empty() {
            WorkerMessage::Text(text).send();
        }
    }

    fn has_fallen_silent(&mut self) -> bool {
        // The stopwatch has to be read on every tick, or it would take the gap for a suspension.
        self.since_event.elapsed() >= self.silence_timeout && self.reader.awaits_an_event()
    }

    fn idle_timeout(&self) -> Option<Duration> {
        if self.reader.has_fatal_error() {
            Some(Duration::ZERO)
        } else {
            self.reader.has_replied().then_some(GRACE_AFTER_REPLY)
        }
    }
}
