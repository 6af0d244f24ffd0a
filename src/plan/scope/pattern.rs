//! One pattern of a scope: which of its characters are wildcards, and whether two patterns can
//! match the same path.
//!
//! Plans write real paths and not shell globs. So `[id]`, which a shell would read as a class of
//! characters, is usually part of a name. And `TIMESTAMP_x.rb`, which a shell would read as a name,
//! has a placeholder in it.

use globset::{Glob, GlobBuilder};

use super::components::{canonical, split};
use crate::plan::path::{expand_braces, with_wildcards};
use crate::plan::wording::Strings;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    segments: Vec<Segment>,
    descendants: Descendants,
}

/// Whether a pattern also owns the paths under those that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Descendants {
    Nothing,
    /// The pattern owns them, but its name looks like a file's. We assume that nothing lies under
    /// it, unless another pattern names something there.
    Unlikely,
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Segment {
    /// `**`
    Directories,
    Name(NamePattern),
}

/// The pattern for one component of a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamePattern {
    glob: String,
    /// The text before, between and after the wildcards. There is always at least one entry.
    fixed: Vec<String>,
}

impl Pattern {
    /// Gives one pattern for each alternative of the braces in `text`, or none if there are too
    /// many alternatives.
    pub fn parse(text: &str) -> Vec<Self> {
        let is_choice = |rest: &str| {
            rest.split_once('}')
                .is_some_and(|(inside, _)| inside.contains(','))
        };
        expand_braces(text)
            .iter()
            .filter(|text| !text.split('{').skip(1).any(is_choice))
            .map(|text| Self::single(text))
            .collect()
    }

    fn single(text: &str) -> Self {
        let path = canonical(text);
        let mut segments: Vec<_> = (with_wildcards(&path)
            .split('/')
            .filter(|name| !name.is_empty()))
        .map(|name| match name {
            "**" => Segment::Directories,
            _ => Segment::Name(NamePattern::parse(name)),
        })
        .collect();
        segments.dedup_by(|a, b| *a == Segment::Directories && a == b);
        let name = split(&path).1;
        let has_extension = name.trim_start_matches('.').contains('.');
        let descendants = if segments
            .pop_if(|last| *last == Segment::Directories)
            .is_some()
            || text.ends_with('/')
        {
            Descendants::Everything
        } else if name.ends_with(['*', '?']) || has_extension && name.contains(['*', '?']) {
            Descendants::Nothing
        } else if has_extension {
            Descendants::Unlikely
        } else {
            Descendants::Everything
        };
        Self {
            segments,
            descendants,
        }
    }

    /// The leading components that hold no wildcard.
    pub fn root(&self) -> String {
        self.segments.iter().map_while(Segment::plain).joined("/")
    }

    /// The pattern as a path, if it has no wildcard.
    pub fn plain(&self) -> Option<String> {
        self.segments
            .iter()
            .all(|segment| segment.plain().is_some())
            .then(|| self.root())
    }

    /// The globs that match what the pattern owns. A plain pattern needs none.
    pub fn globs(&self) -> Vec<Result<Glob, globset::Error>> {
        if self.plain().is_some() {
            return Vec::new();
        }
        let itself = self.segments.iter().map(Segment::glob).joined("/");
        let under = (self.descendants != Descendants::Nothing).then(|| format!("{itself}/**"));
        let build = |glob: String| {
            GlobBuilder::new(&glob)
                .literal_separator(true)
                .backslash_escape(false)
                .build()
        };
        under.into_iter().chain([itself]).map(build).collect()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let ours = &self.segments;
        let theirs = &other.segments;
        // A state `(i, j)` means that our first `i` segments and their first `j` segments can match
        // the same path.
        let mut states = vec![(0, 0)];
        let mut next = 0;
        while let Some(&(i, j)) = states.get(next) {
            next += 1;
            let mut reach = |state| {
                if !states.contains(&state) {
                    states.push(state);
                }
            };
            match (ours.get(i), theirs.get(j)) {
                (None, None) => return true,
                (None, Some(_)) if self.descendants == Descendants::Everything => return true,
                (Some(_), None) if other.descendants == Descendants::Everything => return true,
                (Some(Segment::Name(a)), Some(Segment::Name(b))) if a.overlaps(b) => {
                    if self.owns_all_under(i) || other.owns_all_under(j) {
                        return true;
                    }
                    reach((i + 1, j + 1));
                }
                (Some(Segment::Directories), Some(_)) | (Some(_), Some(Segment::Directories)) => {
                    reach((i + 1, j));
                    reach((i, j + 1));
                }
                _ => {}
            }
        }
        false
    }

    /// Whether `segment` is the last one, and the pattern owns the paths under it.
    fn owns_all_under(&self, segment: usize) -> bool {
        segment + 1 == self.segments.len() && self.descendants != Descendants::Nothing
    }
}

impl Segment {
    fn plain(&self) -> Option<&str> {
        match self {
            Self::Name(name) => name.plain(),
            Self::Directories => None,
        }
    }

    fn glob(&self) -> &str {
        match self {
            Self::Name(name) => &name.glob,
            Self::Directories => "**",
        }
    }
}

impl NamePattern {
    pub fn parse(text: &str) -> Self {
        if !text.contains(['*', '?', '[']) {
            return Self {
                glob: globset::escape(text),
                fixed: vec![text.to_owned()],
            };
        }
        let mut glob = String::new();
        let mut fixed = Vec::new();
        let mut run = String::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let wild = match first {
                '*' | '?' => Some(&rest[..1]),
                '[' => class(rest, !fixed.is_empty()),
                _ => None,
            };
            let length = wild.map_or(first.len_utf8(), str::len);
            match wild {
                Some("*") if glob.ends_with('*') => {}
                Some(wild) => {
                    glob.push_str(wild);
                    fixed.push(std::mem::take(&mut run));
                }
                None => {
                    glob.push_str(&globset::escape(&rest[..length]));
                    run.push_str(&rest[..length]);
                }
            }
            rest = &rest[length..];
        }
        fixed.push(run);
        Self { glob, fixed }
    }

    fn plain(&self) -> Option<&str> {
        (self.fixed.len() == 1).then(|| self.fixed[0].as_str())
    }

    /// The fixed text at the start and at the end of the name.
    fn ends(&self) -> (&str, &str) {
        (&self.fixed[0], &self.fixed[self.fixed.len() - 1])
    }

    /// Whether the pattern could match `name`, if every wildcard is taken for a `*`.
    pub fn could_match(&self, name: &str) -> bool {
        let [first, middle @ .., last] = &self.fixed[..] else {
            return self.plain() == Some(name);
        };
        let inner = name
            .strip_prefix(first.as_str())
            .and_then(|rest| rest.strip_suffix(last.as_str()));
        inner
            .and_then(|inner| {
                middle
                    .iter()
                    .try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
            })
            .is_some()
    }

    fn overlaps(&self, other: &Self) -> bool {
        match (self.plain(), other.plain()) {
            (Some(name), _) => other.could_match(name),
            (_, Some(name)) => self.could_match(name),
            (None, None) => {
                let (our_start, our_end) = self.ends();
                let (their_start, their_end) = other.ends();
                (our_start.starts_with(their_start) || their_start.starts_with(our_start))
                    && (our_end.ends_with(their_end) || their_end.ends_with(our_end))
            }
        }
    }
}

/// The square brackets at the start of `text`, if they are a class of characters and not part of a
/// name.
fn class(text: &str, follows_wildcard: bool) -> Option<&str> {
    let whole = &text[..=text.find(']')?];
    let inner = &whole[1..whole.len() - 1];
    let is_ranges = inner
        .as_bytes()
        .chunks(3)
        .all(|range| matches!(range, [_, b'-', _]));
    (inner.starts_with(|c: char| c.is_ascii_alphanumeric()) && (is_ranges || follows_wildcard))
        .then_some(whole)
}
