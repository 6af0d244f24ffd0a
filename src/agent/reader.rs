//! From an agent's output, a line at a time, and the way its process ended, to a [`Reply`].

use serde_json::Value;

use super::event::{StreamState, last_lines};
use super::meter::Meter;
use super::scan::Scanner;
use super::{Call, Failure, Program, Reply, ReplyBody, Usage};

/// `EX_TEMPFAIL`: how a custom agent says that it has no capacity.
const NO_CAPACITY: i32 = 75;
const MAX_MESSAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentExit {
    Exited(i32),
    /// By a signal that we did not send.
    Killed,
    TimedOut {
        seconds: u64,
    },
    /// We ended it, after [`ReplyReader::has_replied`] or [`ReplyReader::is_hopeless`].
    Dismissed,
    NotStarted(String),
}

pub struct ReplyReader {
    program: Program,
    scanner: Scanner,
    heard: StreamState,
}

impl ReplyReader {
    pub fn new(call: &Call) -> Self {
        let mut heard = StreamState::default();
        heard.meter = Meter::new(&call.brief, call.model.as_deref(), call.program.reports_cost());
        Self { program: call.program.clone(), scanner: Scanner::new(call.role, &call.brief), heard }
    }

    /// What the call has spent so far: the CLI's totals once it has given them, and until then an estimate.
    pub fn spent(&self) -> Usage {
        let StreamState { usage, meter, trouble, end, .. } = &self.heard;
        // A CLI that is ended, or that fails, may give totals of zero.
        let has_totals = usage.tokens() > 0 || usage.cost_usd.is_some_and(|cost| cost > 0.0) || *end == Some(Ok(()));
        let was_refused = !meter.has_answer() && trouble.is_some();
        if has_totals || was_refused || !self.program.reports_tokens() { *usage } else { meter.spent() }
    }

    /// Takes a line of stdout, and gives what the transcript should say of it.
    pub fn line(&mut self, line: &str) -> Option<String> {
        let Some(cli) = self.program.cli() else {
            self.scanner.line(line);
            return Some(line.trim_end_matches(['\r', '\n']).to_owned());
        };
        let text = match serde_json::from_str::<Value>(line) {
            Ok(event) if event.is_object() => cli.hear(&event, &mut self.heard)?,
            _ => line.to_owned(),
        };
        if self.heard.message.len() > MAX_MESSAGE_BYTES {
            self.heard.message.clear();
        }
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Takes a line of stderr, which is where some CLIs tell of retries and denials.
    pub fn stderr_line(&mut self, line: &str) {
        if let Some(cli) = self.program.cli() {
            cli.overhear(line, &mut self.heard);
        }
    }

    /// Its final reply has been seen, so a process that lingers may be ended.
    pub fn has_replied(&self) -> bool {
        self.heard.end.is_some() || self.scanner.has_reply()
    }

    /// Its own retries are not worth waiting for, so it should be ended now.
    pub fn is_hopeless(&self) -> bool {
        self.heard.hopeless.is_some()
    }

    pub fn finish(mut self, ending: AgentExit, stderr_tail: &str) -> Reply {
        let was_cut_short = matches!(ending, AgentExit::TimedOut { .. } | AgentExit::Killed);
        // A CLI that gave up by itself, with no word from the model, has had no request served.
        let usage = if was_cut_short || self.heard.meter.has_answer() { self.spent() } else { self.heard.usage };
        let said = match self.failure(ending, stderr_tail) {
            Some(Failure::NoCapacity { detail, .. }) => {
                ReplyBody::Failed(Failure::NoCapacity { detail, resets_at: self.heard.resets_at })
            }
            Some(failure) => ReplyBody::Failed(failure),
            None => {
                self.heard.message.lines().for_each(|line| self.scanner.line(line));
                self.scanner.finish().unwrap_or_else(|detail| ReplyBody::Failed(Failure::Unreadable { detail }))
            }
        };
        Reply { body: said, usage, denials: self.heard.denials }
    }

    fn failure(&self, ending: AgentExit, stderr: &str) -> Option<Failure> {
        let name = self.program.executable();
        let cli = self.program.cli();
        let with_stderr = |what: String| match last_lines(stderr) {
            lines if lines.is_empty() => what,
            lines => format!("{what}: {lines}"),
        };
        let unusable = |detail| Failure::Unusable { detail, cure: self.program.install_cure() };
        let crashed = |what| Failure::Crashed { detail: with_stderr(what) };
        let diagnosis = match ending {
            AgentExit::Exited(code) if code != 0 => cli.and_then(|cli| cli.diagnose(code, stderr)),
            _ => None,
        };
        let trouble = match &self.heard.end {
            // A CLI reports our own signal as an error.
            _ if ending == AgentExit::Dismissed && self.is_hopeless() => self.heard.hopeless.clone(),
            Some(Err(Failure::Crashed { .. })) if matches!(ending, AgentExit::TimedOut { .. }) => None,
            Some(Err(crash @ Failure::Crashed { .. })) => return diagnosis.or_else(|| Some(crash.clone())),
            Some(Err(failure)) => return Some(failure.clone()),
            Some(Ok(())) => None,
            None => self.heard.trouble.clone().filter(|trouble| !matches!(trouble, Failure::Crashed { .. })),
        };
        if let Some(failure) = diagnosis.or(trouble) {
            return Some(failure);
        }
        Some(match ending {
            AgentExit::Exited(0) | AgentExit::Dismissed if cli.is_none() || self.heard.end.is_some() => return None,
            AgentExit::Exited(0) | AgentExit::Dismissed => crashed(format!("{name} ended before its reply did")),
            AgentExit::Exited(NO_CAPACITY) if cli.is_none() => {
                let detail = with_stderr(format!("{name} exited with code {NO_CAPACITY}"));
                Failure::NoCapacity { detail, resets_at: None }
            }
            AgentExit::Exited(126 | 127) => unusable(with_stderr(format!("{name} could not be started"))),
            AgentExit::NotStarted(why) => unusable(format!("{name} could not be started: {why}")),
            AgentExit::Exited(code) => crashed(format!("{name} exited with code {code}")),
            AgentExit::Killed => crashed(format!("{name} was killed by a signal")),
            AgentExit::TimedOut { seconds } => Failure::TimedOut { seconds },
        })
    }
}

#[cfg(test)]
mod tests;
