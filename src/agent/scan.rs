//! Finds the block that counts in an agent's output, a line at a time and in bounded memory.
//!
//! The brief holds the block's template, and its task or diff may hold blocks that look real. A
//! block is told from those by its *letters*: what is left without spaces and punctuation, which no
//! re-indenting, quoting or wrapping changes.

use super::fields::indent;
use super::{ReplyBody, Role, block};

/// The most that a block, or a plan without its markers, may hold.
const MAX_BYTES: usize = 4 << 20;
/// How many of the letters before a block are compared with the brief.
const LEAD_IN: usize = 48;
/// Fewer letters than this before a block could match the brief by chance.
const MIN_LEAD_IN: usize = 16;
/// No marker is longer, with all that may surround it.
const MAX_MARKER_BYTES: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Completion,
    Review,
    Answer,
    Plan,
}

enum Marker {
    Open,
    Close,
}

impl Kind {
    fn of(role: Role) -> Self {
        match role {
            Role::Implementer | Role::Simplifier => Self::Completion,
            Role::SpecReviewer | Role::QualityReviewer | Role::FinalReviewer => Self::Review,
            Role::Explorer => Self::Answer,
            Role::Planner => Self::Plan,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Completion => "TASK COMPLETION",
            Self::Review => "REVIEW",
            Self::Answer => "ANSWER",
            Self::Plan => "PLAN",
        }
    }

    fn marker(self, line: &str) -> Option<Marker> {
        let line = line.trim();
        if line.len() > MAX_MARKER_BYTES {
            return None;
        }
        let bare = line.trim_matches(['*', '_', '`', '#', ' ', '\u{feff}']);
        let name = bare.strip_prefix("--")?.strip_suffix("--")?;
        let name: Vec<u8> = letters(name).collect();
        let (marker, name) = name.strip_prefix(b"end").map_or((Marker::Open, &name[..]), |name| (Marker::Close, name));
        let is_ours =
            name.iter().copied().eq(letters(self.name())) || (self == Self::Completion && name == b"completion");
        is_ours.then_some(marker)
    }

    fn read(self, body: &str) -> Result<ReplyBody, String> {
        match self {
            Self::Completion => block::report(body).map(|report| ReplyBody::Report(Box::new(report))),
            Self::Review => block::review(body).map(ReplyBody::Review),
            Self::Answer => block::answer(body).map(ReplyBody::Answer),
            Self::Plan => block::plan(body).map(ReplyBody::Plan),
        }
    }
}

fn letters(text: &str) -> impl DoubleEndedIterator<Item = u8> {
    text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(|byte| byte.to_ascii_lowercase())
}

/// Lines, until there are too many.
#[derive(Default)]
struct Lines {
    text: String,
    overflowed: bool,
}

impl Lines {
    fn push(&mut self, line: &str) {
        self.overflowed |= self.text.len() + line.len() >= MAX_BYTES;
        if !self.overflowed {
            self.text.push_str(line);
            self.text.push('\n');
        }
    }

    fn read(&self, kind: Kind) -> Result<ReplyBody, String> {
        if self.overflowed {
            return Err(format!("its reply is longer than {} MiB", MAX_BYTES >> 20));
        }
        kind.read(&self.text)
    }
}

struct OpenBlock {
    /// The letters before it, then those of its opening marker.
    letters: Vec<u8>,
    lead_in: usize,
    indent: usize,
    /// How many blocks that it quotes are still open.
    quoting: usize,
    body: Lines,
}

struct ClosedBlock {
    said: Result<ReplyBody, String>,
    /// The brief holds the same block, after other words.
    in_brief: bool,
}

pub(super) struct Scanner {
    kind: Kind,
    brief: Vec<u8>,
    /// The places in `brief` where a closing marker may end.
    ends: Vec<usize>,
    /// The last letters seen, the latest first.
    recent: Vec<u8>,
    open: Option<OpenBlock>,
    last: Option<ClosedBlock>,
    echoed: bool,
    /// What a planner wrote since it last echoed its brief.
    unmarked: Lines,
}

impl Scanner {
    pub fn new(role: Role, brief: &str) -> Self {
        let kind = Kind::of(role);
        let brief: Vec<u8> = brief.lines().flat_map(|line| letters(&plain(line)).collect::<Vec<_>>()).collect();
        let word: Vec<u8> = letters(kind.name().trim_start_matches("TASK ")).collect();
        let ends = (word.len()..=brief.len()).filter(|&end| brief[..end].ends_with(&word)).collect();
        Self {
            kind,
            brief,
            ends,
            recent: Vec::new(),
            open: None,
            last: None,
            echoed: false,
            unmarked: Lines::default(),
        }
    }

    pub fn line(&mut self, line: &str) {
        let line = &*plain(line);
        if self.kind == Kind::Plan {
            self.unmarked.push(line);
        }
        match (self.kind.marker(line), &mut self.open) {
            (Some(Marker::Open), Some(open)) if indent(line) > open.indent => {
                open.quoting += 1;
                open.body.push(line);
            }
            (Some(Marker::Close), Some(open)) if open.quoting > 0 && indent(line) > open.indent => {
                open.quoting -= 1;
                open.body.push(line);
            }
            (Some(Marker::Open), _) => {
                self.open = Some(OpenBlock {
                    letters: self.recent.iter().rev().copied().chain(letters(line)).collect(),
                    lead_in: self.recent.len(),
                    indent: indent(line),
                    quoting: 0,
                    body: Lines::default(),
                });
            }
            (Some(Marker::Close), _) => self.close(line),
            (None, Some(open)) => open.body.push(&line[indent(line).min(open.indent)..]),
            (None, None) => {}
        }
        let earlier = self.recent.len();
        self.recent.extend(letters(line).rev().take(LEAD_IN));
        self.recent.rotate_left(earlier);
        self.recent.truncate(LEAD_IN);
    }

    fn close(&mut self, marker: &str) {
        let Some(mut open) = self.open.take() else { return };
        open.letters.extend(letters(&open.body.text).chain(letters(marker)));
        let brief_holds = |letters: &[u8]| self.ends.iter().any(|&end| self.brief[..end].ends_with(letters));
        if open.lead_in >= MIN_LEAD_IN && brief_holds(&open.letters) {
            // An echo that began in the middle of the brief may have passed for a reply until now.
            self.last.take_if(|last| last.in_brief);
            self.unmarked = Lines::default();
            self.echoed = true;
            return;
        }
        let in_brief = brief_holds(&open.letters[open.lead_in..]);
        let said = open.body.read(self.kind);
        match &mut self.last {
            Some(own) if in_brief && !own.in_brief => {
                if own.said != said {
                    own.said = Err("after its own block it quoted another from its brief".to_owned());
                }
            }
            last => *last = Some(ClosedBlock { said, in_brief }),
        }
    }

    pub fn has_reply(&self) -> bool {
        self.open.is_none() && self.last.as_ref().is_some_and(|last| last.said.is_ok())
    }

    /// What the agent said, or why that cannot be read.
    pub fn finish(self) -> Result<ReplyBody, String> {
        let name = self.kind.name();
        match self.last {
            _ if self.open.is_some() => Err(format!("its last {name} block is not closed")),
            Some(last) => last.said,
            None if !self.unmarked.text.trim().is_empty() => self.unmarked.read(self.kind),
            None if self.echoed => Err("it only repeated its brief".to_owned()),
            None => Err(format!("its reply has no {name} block")),
        }
    }
}

/// A line without its ending and colour codes.
fn plain(line: &str) -> std::borrow::Cow<'_, str> {
    let line = line.trim_end_matches(['\r', '\n']);
    if line.contains('\x1b') { anstream::adapter::strip_str(line).to_string().into() } else { line.into() }
}

#[cfg(test)]
mod tests;
