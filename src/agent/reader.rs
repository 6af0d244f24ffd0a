//! Builds a [`Reply`] from an agent's output, which arrives a line at a time, and from the way its
//! process ended.

use std::time::Duration;

use humantime::format_duration;
use serde_json::Value;

use super::cli::{Meter, StreamState};
use super::reply::{Scanner, last_lines};
use super::{Call, Failure, Program, Reply, ReplyBody, Usage};

/// The exit code, `EX_TEMPFAIL`, with which a custom agent says that it has no capacity.
const NO_CAPACITY: i32 = 75;
const MAX_MESSAGE_BYTES: usize = 8 << 20;

/// How an agent's process ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentExit {
    Exited(i32),
    /// A signal that git-sdd did not send ended the process.
    Killed,
    TimedOut {
        seconds: u64,
    },
    /// git-sdd ended a CLI that had been silent for this long, with no tool running.
    FellSilent(Duration),
    /// git-sdd ended the process, because [`ReplyReader::has_replied`] or
    /// [`ReplyReader::has_fatal_error`] was true.
    EndedEarly,
    /// Holds the operating system's reason.
    NotStarted(String),
}

/// Reads the output of one call. A built-in CLI prints JSON events, and only its last message is
/// searched for the reply block. A custom agent prints plain text, all of which is searched.
pub struct ReplyReader {
    program: Program,
    scanner: Scanner,
    stream: StreamState,
}

impl ReplyReader {
    pub fn new(call: &Call) -> Self {
        let mut stream = StreamState::default();
        let estimate_cost = call.program.cli().and_then(|cli| cli.estimate_cost);
        stream.meter = Meter::new(
            &call.brief,
            call.model.clone().unwrap_or_default(),
            estimate_cost,
        );
        Self {
            program: call.program.clone(),
            scanner: Scanner::new(call.role, &call.brief),
            stream,
        }
    }

    /// What the call has spent so far: the CLI's totals once it has given them, and until then an
    /// estimate.
    pub fn spent(&self) -> Usage {
        let StreamState {
            usage,
            meter,
            last_error,
            end,
            ..
        } = &self.stream;
        // A CLI that is ended, or that fails, may give totals of zero.
        let has_totals = usage.tokens() > 0
            || usage.cost_usd.is_some_and(|cost| cost > 0.0)
            || *end == Some(Ok(()));
        let was_refused = !meter.has_answer && last_error.is_some();
        if has_totals || was_refused || !self.program.reports_tokens() {
            *usage
        } else {
            meter.spent()
        }
    }

    /// Reads a line of stdout, and returns the text for the transcript, if there is any.
    pub fn line(&mut self, line: &str) -> Option<String> {
        let Some(cli) = self.program.cli() else {
            self.scanner.line(line);
            return Some(line.trim_end_matches(['\r', '\n']).to_owned());
        };
        let text = match serde_json::from_str::<Value>(line) {
            Ok(event) if event.is_object() => (cli.read_event)(&event, &mut self.stream)?,
            _ => line.to_owned(),
        };
        if self.stream.message.len() > MAX_MESSAGE_BYTES {
            self.stream.message.clear();
        }
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Reads a line of stderr, where some CLIs report retries and denials.
    pub fn stderr_line(&mut self, line: &str) {
        if let Some(cli) = self.program.cli() {
            (cli.read_stderr_line)(line, &mut self.stream);
        }
    }

    /// Whether the agent has given its final reply, so that its process may be ended if it lingers.
    pub fn has_replied(&self) -> bool {
        self.stream.end.is_some() || self.scanner.has_reply()
    }

    /// Whether the CLI is retrying an error in vain, so that its process should be ended now.
    pub fn has_fatal_error(&self) -> bool {
        self.stream.fatal_error.is_some()
    }

    /// Whether a long silence would mean that the agent has hung. A tool may take long, and a custom
    /// agent need print nothing until its end.
    pub fn awaits_an_event(&self) -> bool {
        self.program.cli().is_some() && !self.stream.is_tool_running()
    }

    pub fn finish(mut self, exit: AgentExit, stderr_tail: &str) -> Reply {
        let was_cut_short = matches!(
            exit,
            AgentExit::TimedOut { .. } | AgentExit::FellSilent(_) | AgentExit::Killed
        );
        // If the CLI exited by itself before the model answered, no request was served, and the
        // estimate does not apply.
        let usage = if was_cut_short || self.stream.meter.has_answer {
            self.spent()
        } else {
            self.stream.usage
        };
        let body = match self.failure(exit, stderr_tail) {
            Some(Failure::NoCapacity { detail, .. }) => ReplyBody::Failed(Failure::NoCapacity {
                detail,
                resets_at: self.stream.resets_at,
            }),
            Some(failure) => ReplyBody::Failed(failure),
            None => {
                for line in self.stream.message.lines() {
                    self.scanner.line(line);
                }
                self.scanner
                    .finish()
                    .unwrap_or_else(|detail| ReplyBody::Failed(Failure::Unreadable { detail }))
            }
        };
        Reply {
            body,
            usage,
            denials: self.stream.denials,
        }
    }

    /// Why the call failed. Returns `None` if the agent ended normally, in which case its reply
    /// block is read.
    fn failure(&self, exit: AgentExit, stderr: &str) -> Option<Failure> {
        let name = self.program.executable();
        let cli = self.program.cli();
        let with_stderr = |what: String| match last_lines(stderr) {
            lines if lines.is_empty() => what,
            lines => format!("{what}: {lines}"),
        };
        let install_hint = match cli {
            Some(cli) => &format!(
                "install it with `{}`, or choose another with --agent",
                cli.install_command
            ),
            None => {
                "mend its `command` under [agents] in the configuration; it runs in the task's \
                 worktree"
            }
        };
        let unusable = |detail| Failure::unusable(detail, install_hint);
        let crashed = |what| Failure::Crashed {
            detail: with_stderr(what),
        };
        let diagnosis = match exit {
            AgentExit::Exited(code) if code != 0 => {
                cli.and_then(|cli| (cli.diagnose)(code, stderr))
            }
            _ => None,
        };
        let reported = match &self.stream.end {
            // A CLI reports the signal that git-sdd sent as an error of its own, which must not
            // hide the real cause.
            _ if exit == AgentExit::EndedEarly && self.has_fatal_error() => {
                self.stream.fatal_error.clone()
            }
            Some(Err(Failure::Crashed { .. }))
                if matches!(exit, AgentExit::TimedOut { .. } | AgentExit::FellSilent(_)) =>
            {
                None
            }
            Some(Err(crash @ Failure::Crashed { .. })) => {
                return diagnosis.or_else(|| Some(crash.clone()));
            }
            Some(Err(failure)) => return Some(failure.clone()),
            Some(Ok(())) => None,
            None => self
                .stream
                .last_error
                .clone()
                .filter(|error| !matches!(error, Failure::Crashed { .. })),
        };
        if let Some(failure) = diagnosis.or(reported) {
            return Some(failure);
        }
        Some(match exit {
            AgentExit::Exited(0) | AgentExit::EndedEarly
                if cli.is_none() || self.stream.end.is_some() =>
            {
                return None;
            }
            AgentExit::Exited(0) | AgentExit::EndedEarly => {
                crashed(format!("{name} ended before its reply did"))
            }
            AgentExit::Exited(NO_CAPACITY) if cli.is_none() => {
                let detail = with_stderr(format!("{name} exited with code {NO_CAPACITY}"));
                Failure::NoCapacity {
                    detail,
                    resets_at: None,
                }
            }
            AgentExit::Exited(126 | 127) => {
                unusable(with_stderr(format!("{name} could not be started")))
            }
            AgentExit::NotStarted(why) => unusable(format!("{name} could not be started: {why}")),
            AgentExit::Exited(code) => crashed(format!("{name} exited with code {code}")),
            AgentExit::Killed => crashed(format!("{name} was killed by a signal")),
            AgentExit::FellSilent(time) => crashed(format!(
                "{name} was ended after {} of silence",
                format_duration(time)
            )),
            AgentExit::TimedOut { seconds } => Failure::TimedOut { seconds },
        })
    }
}

#[cfg(test)]
mod tests;
