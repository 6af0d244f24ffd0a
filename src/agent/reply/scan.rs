//! Finds the reply block in an agent's output, a line at a time and in bounded memory.
//!
//! An agent may echo its brief. The brief holds the template of the block, and the task or diff in
//! it may hold blocks that look real. To tell the agent's own block from those, the scanner
//! compares *letters*: the text in lower case, without spaces and punctuation. Indenting, quoting
//! or wrapping a text does not change its letters.

use super::fields::indent;
use super::{Proposal, ReplyBody, block};
use crate::agent::Role;
use crate::plan::Outline;

/// The most that a block, or a plan without its markers, may hold.
const MAX_BYTES: usize = 4 << 20;
/// How many of the letters before a block are compared with the brief.
const LEAD_IN: usize = 48;
/// Fewer letters than this before a block could match the brief by chance.
const MIN_LEAD_IN: usize = 16;
/// A longer line is not a marker, however it is decorated.
const MAX_MARKER_BYTES: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BlockKind {
    Completion,
    Review,
    Answer,
    Plan,
    Proposal,
    Outline,
}

enum BlockMarker {
    Open,
    Close,
}

impl BlockKind {
    fn of(role: Role) -> Self {
        match role {
            Role::Implementer | Role::Simplifier => Self::Completion,
            Role::SpecReviewer | Role::QualityReviewer | Role::FinalReviewer => Self::Review,
            Role::Explorer => Self::Answer,
            Role::Planner => Self::Plan,
            Role::Proposer => Self::Proposal,
            Role::Outliner => Self::Outline,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Completion => "TASK COMPLETION",
            Self::Review => "REVIEW",
            Self::Answer => "ANSWER",
            Self::Plan => "PLAN",
            Self::Proposal => "PROPOSAL",
            Self::Outline => "OUTLINE",
        }
    }

    /// Recognizes a line that opens or closes a block of this kind.
    fn marker(self, line: &str) -> Option<BlockMarker> {
        let line = line.trim();
        if line.len() > MAX_MARKER_BYTES {
            return None;
        }
        let bare = line.trim_matches(['*', '_', '`', '#', ' ', '\u{feff}']);
        let name = bare.strip_prefix("--")?.strip_suffix("--")?;
        let name: Vec<u8> = letters(name).collect();
        let (marker, name) = match name.strip_prefix(b"end") {
            Some(name) => (BlockMarker::Close, name),
            None => (BlockMarker::Open, &name[..]),
        };
        let is_this_kind = name.iter().copied().eq(letters(self.name()))
            || (self == Self::Completion && name == b"completion");
        is_this_kind.then_some(marker)
    }

    fn read(self, body: &str) -> Result<ReplyBody, String> {
        match self {
            Self::Completion => block::report(body).map(Box::new).map(ReplyBody::Report),
            Self::Review => block::review(body).map(ReplyBody::Review),
            Self::Answer => block::answer(body).map(ReplyBody::Answer),
            Self::Plan => block::plan(body).map(ReplyBody::Plan),
            Self::Proposal => Proposal::parse(body).map(ReplyBody::Proposal),
            Self::Outline => Outline::parse(body).map(ReplyBody::Outline),
        }
    }
}

fn letters(text: &str) -> impl DoubleEndedIterator<Item = u8> {
    text.bytes()
        .filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        .map(|byte| byte.to_ascii_lowercase())
}

/// Collects lines up to `MAX_BYTES`, and remembers whether more came.
#[derive(Default)]
struct BoundedLines {
    text: String,
    overflowed: bool,
}

impl BoundedLines {
    fn push(&mut self, line: &str) {
        self.overflowed |= self.text.len() + line.len() >= MAX_BYTES;
        if !self.overflowed {
            self.text.push_str(line);
            self.text.push('\n');
        }
    }

    fn read(&self, kind: BlockKind) -> Result<ReplyBody, String> {
        if self.overflowed {
            return Err(format!("its reply is longer than {} MiB", MAX_BYTES >> 20));
        }
        kind.read(&self.text)
    }
}

struct OpenBlock {
    /// The letters that came before the block, followed by those of its opening marker.
    letters: Vec<u8>,
    /// How many of `letters` came before the block.
    lead_in: usize,
    indent: usize,
    /// How many blocks that are quoted inside this one are still open.
    open_quotes: usize,
    body: BoundedLines,
}

struct ClosedBlock {
    parsed: Result<ReplyBody, String>,
    /// Whether the brief holds the same block, but after different text.
    in_brief: bool,
}

pub struct Scanner {
    kind: BlockKind,
    /// The letters of the brief.
    brief: Vec<u8>,
    /// The offsets in `brief` at which a closing marker may end.
    marker_ends: Vec<usize>,
    /// The last letters seen, the latest first.
    recent: Vec<u8>,
    open: Option<OpenBlock>,
    /// The block that counts as the reply so far.
    last: Option<ClosedBlock>,
    /// Whether the agent has repeated a block of its brief together with the text before that
    /// block.
    echoed: bool,
    /// All that a planner wrote since it last echoed its brief. If the planner writes no markers,
    /// this is its plan.
    unmarked: BoundedLines,
}

impl Scanner {
    pub fn new(role: Role, brief: &str) -> Self {
        let kind = BlockKind::of(role);
        let brief: Vec<u8> =
            letters(&brief.lines().map(strip_escapes).collect::<String>()).collect();
        let word: Vec<u8> = letters(kind.name().trim_start_matches("TASK ")).collect();
        let marker_ends = (word.len()..=brief.len())
            .filter(|&end| brief[..end].ends_with(&word))
            .collect();
        Self {
            kind,
            brief,
            marker_ends,
            recent: Vec::new(),
            open: None,
            last: None,
            echoed: false,
            unmarked: BoundedLines::default(),
        }
    }

    pub fn line(&mut self, line: &str) {
        let line = &*strip_escapes(line);
        if self.kind == BlockKind::Plan {
            self.unmarked.push(line);
        }
        match (self.kind.marker(line), &mut self.open) {
            (Some(BlockMarker::Open), Some(open)) if indent(line) > open.indent => {
                open.open_quotes += 1;
                open.body.push(line);
            }
            (Some(BlockMarker::Close), Some(open))
                if open.open_quotes > 0 && indent(line) > open.indent =>
            {
                open.open_quotes -= 1;
                open.body.push(line);
            }
            (Some(BlockMarker::Open), _) => {
                self.open = Some(OpenBlock {
                    letters: self
                        .recent
                        .iter()
                        .rev()
                        .copied()
                        .chain(letters(line))
                        .collect(),
                    lead_in: self.recent.len(),
                    indent: indent(line),
                    open_quotes: 0,
                    body: BoundedLines::default(),
                });
            }
            (Some(BlockMarker::Close), _) => self.close(line),
            (None, Some(open)) => open.body.push(&line[indent(line).min(open.indent)..]),
            (None, None) => {}
        }
        let earlier = self.recent.len();
        self.recent.extend(letters(line).rev().take(LEAD_IN));
        self.recent.rotate_left(earlier);
        self.recent.truncate(LEAD_IN);
    }

    fn close(&mut self, marker: &str) {
        let Some(mut open) = self.open.take() else {
            return;
        };
        open.letters
            .extend(letters(&open.body.text).chain(letters(marker)));
        let brief_holds = |letters: &[u8]| {
            self.marker_ends
                .iter()
                .any(|&end| self.brief[..end].ends_with(letters))
        };
        if open.lead_in >= MIN_LEAD_IN && brief_holds(&open.letters) {
            // This block is an echo of the brief. If the echo began in the middle of the brief, an
            // earlier block of the echo may have been taken for a reply.
            self.last.take_if(|last| last.in_brief);
            self.unmarked = BoundedLines::default();
            self.echoed = true;
            return;
        }
        let in_brief = brief_holds(&open.letters[open.lead_in..]);
        let parsed = open.body.read(self.kind);
        match &mut self.last {
            Some(own) if in_brief && !own.in_brief => {
                if own.parsed != parsed {
                    own.parsed =
                        Err("after its own block it quoted another from its brief".to_owned());
                }
            }
            last => *last = Some(ClosedBlock { parsed, in_brief }),
        }
    }

    pub fn has_reply(&self) -> bool {
        self.open.is_none() && self.last.as_ref().is_some_and(|last| last.parsed.is_ok())
    }

    /// Returns the agent's reply, or why it cannot be read.
    pub fn finish(self) -> Result<ReplyBody, String> {
        let name = self.kind.name();
        match self.last {
            _ if self.open.is_some() => Err(format!("its last {name} block is not closed")),
            Some(last) => last.parsed,
            None if !self.unmarked.text.trim().is_empty() => self.unmarked.read(self.kind),
            None if self.echoed => Err("it only repeated its brief".to_owned()),
            None => Err(format!("its reply has no {name} block")),
        }
    }
}

/// Removes the line ending and any colour codes.
fn strip_escapes(line: &str) -> std::borrow::Cow<'_, str> {
    let line = line.trim_end_matches(['\r', '\n']);
    if line.contains('\x1b') {
        anstream::adapter::strip_str(line).to_string().into()
    } else {
        line.into()
    }
}

#[cfg(test)]
mod tests;
