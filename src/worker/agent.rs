//! Calling an agent, and the editor that needs none.

mod env_files;
mod placeholders;
pub(super) mod settings;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use self::placeholders::Placeholders;
use super::protocol::Message;
use super::secrets::Secrets;
use super::shell::Shell;
use super::transcript::Tail;
use super::{Halt, StepFiles};
use crate::agent::{self, Call, Program, Reply, ReplyBody, ReplyReader, Report, Status, Usage, literal};
use crate::error::{Doing, Result};
use crate::git::AGENT_EMAIL;
use crate::process::{Listener, ProcessEnd, Stream, Wiring};
use crate::slots::disk;

/// How long an agent may stay silent and alive after its reply.
const LINGERING: Duration = Duration::from_secs(5);

const STDERR_BYTES: usize = 16 << 10;

/// The most by which the spending of a lost worker is counted short.
const SPENDING_STEP_PERCENT: u64 = 20;

pub(super) fn call(shell: &Shell<'_>, call: &Call, timeout: Duration) -> Result<Reply, Halt> {
    let call = shell.redirect_call(call);
    let project = Box::new(settings::in_worktree(&call.program, *call.project, shell.dir));
    let call = Call { brief: shell.secrets.mask(&call.brief).into_owned(), project, ..call };
    let scratch = tempfile::Builder::new().prefix("git-sdd-").tempdir().doing(|| "create a temporary directory")?;
    let invocation = match agent::invocation(&call, scratch.path()) {
        Ok(invocation) => invocation,
        Err(failure) => return Ok(reply(ReplyBody::Failed(failure))),
    };
    for (path, content) in &invocation.files {
        fs::write(path, content).doing(|| format!("write {}", path.display()))?;
    }
    let mut argv = invocation.argv.iter();
    let mut command = shell.command(argv.next().map_or("", String::as_str));
    for name in &invocation.unset {
        command.env_remove(name);
    }
    command.args(argv).env("GIT_COMMITTER_EMAIL", AGENT_EMAIL).envs(invocation.env);
    let _placeholders = match call.program {
        Program::Gemini => env_files::shut_out(&mut command, shell.dir, call.role.writes()),
        // Codex's sandbox puts an empty file at a restricted path that is free, and does not always remove it.
        _ => Placeholders::expect(shell.dir, call.project.restricted_paths().filter(|_| call.role.writes())),
    };
    let stderr = Tail::new(STDERR_BYTES);
    let mut heard =
        Conversation { reader: ReplyReader::new(&call), secrets: &shell.secrets, stderr, noted: Usage::default() };
    heard.note_spending(0);
    let ending = shell.supervisor.run(command, Wiring::Dialogue(invocation.stdin), timeout, &mut heard);
    heard.note_spending(0);
    let ending = match ending? {
        ProcessEnd::Stopped => return Err(Halt::Stopped),
        ProcessEnd::Exited(code) => agent::AgentExit::Exited(code),
        ProcessEnd::Killed => agent::AgentExit::Killed,
        ProcessEnd::TimedOut => agent::AgentExit::TimedOut { seconds: timeout.as_secs() },
        ProcessEnd::Dismissed => agent::AgentExit::Dismissed,
        ProcessEnd::NotStarted(why) => agent::AgentExit::NotStarted(why),
    };
    let mut reply = heard.reader.finish(ending, &heard.stderr.finish());
    reply.date_reset(&jiff::ZonedDateTime::now());
    // A CLI may send a secret in two pieces, which only the reply puts together.
    Ok(shell.secrets.mask_all(reply)?)
}

struct Conversation<'a> {
    reader: ReplyReader,
    secrets: &'a Secrets,
    stderr: Tail,
    /// The spending that the transcript has last been told of.
    noted: Usage,
}

impl Conversation<'_> {
    /// Notes the spending so far, if it differs from the last note by more than `percent`.
    fn note_spending(&mut self, percent: u64) {
        let spent = self.reader.spent();
        if spent.tokens().abs_diff(self.noted.tokens()) > self.noted.tokens() / 100 * percent {
            Message::Text(spent.note()).send();
            self.noted = spent;
        }
    }
}

impl StepFiles {
    /// What the step's agent had spent when it was last heard of. It stands in where the outcome has no reply.
    pub fn spending(&self) -> Option<Usage> {
        Usage::last_noted(&String::from_utf8_lossy(&fs::read(&self.transcript).ok()?))
    }
}

impl Listener for Conversation<'_> {
    fn hear(&mut self, stream: Stream, lines: &str) {
        let lines = self.secrets.mask(lines);
        let text = match stream {
            Stream::Stdout => {
                let said: String =
                    lines.lines().filter_map(|line| self.reader.line(line)).map(|text| text + "\n").collect();
                self.secrets.mask(&said).into_owned()
            }
            Stream::Stderr => {
                lines.lines().for_each(|line| self.reader.stderr_line(line));
                self.stderr.push(&lines);
                lines.into_owned()
            }
        };
        self.note_spending(SPENDING_STEP_PERCENT);
        if !text.is_empty() {
            Message::Text(text).send();
        }
    }

    fn patience(&self) -> Option<Duration> {
        if self.reader.is_hopeless() { Some(Duration::ZERO) } else { self.reader.has_replied().then_some(LINGERING) }
    }
}

/// Makes the change that `text` spells out, or asks.
pub(super) fn apply_literally(shell: &Shell<'_>, text: &str, files: &[String]) -> Result<Reply> {
    let place = |path: &str| disk::inside(shell.dir, Path::new(path));
    let read = |path: &str| place(path).ok().filter(|file| !file.is_symlink()).and_then(|file| fs::read(file).ok());
    let doubt = |question: String| {
        shell.note(&question);
        let question = Some(shell.secrets.mask(&question).into_owned());
        Ok(reply(ReplyBody::Report(Box::new(Report { status: Status::NeedsContext, question, ..Report::default() }))))
    };
    let writes = match literal::apply(text, files, &read) {
        Ok(writes) => writes,
        Err(question) => return doubt(question),
    };
    let is_file_or_free =
        |path: &str| place(path).is_ok_and(|it| it.symlink_metadata().ok().is_none_or(|it| it.is_file()));
    if let Some(write) = writes.iter().find(|write| !is_file_or_free(&write.path)) {
        return doubt(format!(
            "`{}` is a link or a directory, or lies behind a link. Which file is meant?",
            write.path
        ));
    }
    for write in &writes {
        let written = place(&write.path).and_then(|file| match &write.content {
            Some(content) => {
                let was_executable = file.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
                disk::replace(&file, content, if write.executable || was_executable { 0o777 } else { 0o666 })
            }
            None => disk::remove(&file),
        });
        if let Err(error) = written {
            return doubt(format!("`{}` could not be written: {error}. Where should it go?", write.path));
        }
        shell.note(&format!("{} {}", if write.content.is_some() { "wrote" } else { "deleted" }, write.path));
    }
    let files = writes.into_iter().map(|write| write.path).collect();
    Ok(reply(ReplyBody::Report(Box::new(Report { files, ..Report::default() }))))
}

fn reply(said: ReplyBody) -> Reply {
    Reply { body: said, usage: Usage::default(), denials: Vec::new() }
}
