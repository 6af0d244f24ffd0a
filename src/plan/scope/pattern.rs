//! One pattern of a scope: which of its characters are wild, and whether two can match one path.
//!
//! Plans write real paths, so what a shell would read as a class is mostly a name (`[id]`), and what
//! it would read as a name is sometimes a blank to fill in (`TIMESTAMP_x.rb`).

use globset::{Glob, GlobBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::plan::path::{expand_braces, with_wildcards};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    segments: Vec<Segment>,
    below: Below,
}

/// What a pattern says of the paths under those that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Below {
    Nothing,
    /// They are owned, but the name looks like a file's: only another pattern can show that there are any.
    Unlikely,
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Segment {
    /// `**`
    Directories,
    Name(Name),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Name {
    glob: String,
    /// The text before, between and after its wildcards. Never empty.
    fixed: Vec<String>,
}

/// The one spelling of a path: NFC, with no `.` and no empty component.
pub(super) fn normal(path: &str) -> String {
    let path = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/");
    if path.is_ascii() { path } else { path.nfc().collect() }
}

impl Pattern {
    /// One pattern for each alternative of the braces; none if they are too many.
    pub fn parse(text: &str) -> Vec<Self> {
        let is_choice = |rest: &str| rest.split_once('}').is_some_and(|(inside, _)| inside.contains(','));
        expand_braces(text)
            .iter()
            .filter(|text| !text.split('{').skip(1).any(is_choice))
            .map(|text| Self::single(text))
            .collect()
    }

    fn single(text: &str) -> Self {
        let path = normal(text);
        let mut segments: Vec<_> = (with_wildcards(&path).split('/').filter(|name| !name.is_empty()))
            .map(|name| match name {
                "**" => Segment::Directories,
                _ => Segment::Name(Name::parse(name)),
            })
            .collect();
        segments.dedup_by(|a, b| *a == Segment::Directories && a == b);
        let name = super::split(&path).1;
        let has_extension = name.trim_start_matches('.').contains('.');
        let below = if segments.pop_if(|last| *last == Segment::Directories).is_some() || text.ends_with('/') {
            Below::Everything
        } else if name.ends_with(['*', '?']) || has_extension && name.contains(['*', '?']) {
            Below::Nothing
        } else if has_extension {
            Below::Unlikely
        } else {
            Below::Everything
        };
        Self { segments, below }
    }

    /// The leading components that hold no wildcard.
    pub fn root(&self) -> String {
        self.segments.iter().map_while(Segment::plain).collect::<Vec<_>>().join("/")
    }

    /// The path that it is, if it holds no wildcard.
    pub fn plain(&self) -> Option<String> {
        self.segments.iter().all(|segment| segment.plain().is_some()).then(|| self.root())
    }

    /// The globs that match what it owns, unless it is plain.
    pub fn globs(&self) -> Vec<Result<Glob, globset::Error>> {
        if self.plain().is_some() {
            return Vec::new();
        }
        let itself = self.segments.iter().map(Segment::glob).collect::<Vec<_>>().join("/");
        let under = (self.below != Below::Nothing).then(|| format!("{itself}/**"));
        let build = |glob: String| GlobBuilder::new(&glob).literal_separator(true).backslash_escape(false).build();
        under.into_iter().chain([itself]).map(build).collect()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let ours = &self.segments;
        let theirs = &other.segments;
        // Each state is how many segments of each have matched the same path so far.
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
                (None, Some(_)) if self.below == Below::Everything => return true,
                (Some(_), None) if other.below == Below::Everything => return true,
                (Some(Segment::Name(a)), Some(Segment::Name(b))) if a.overlaps(b) => {
                    if self.holds_all_after(i) || other.holds_all_after(j) {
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

    fn holds_all_after(&self, segment: usize) -> bool {
        segment + 1 == self.segments.len() && self.below != Below::Nothing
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

impl Name {
    pub fn parse(text: &str) -> Self {
        if !text.contains(['*', '?', '[']) {
            return Self { glob: globset::escape(text), fixed: vec![text.to_owned()] };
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

    /// The fixed text at its start and at its end.
    fn ends(&self) -> (&str, &str) {
        (&self.fixed[0], &self.fixed[self.fixed.len() - 1])
    }

    /// Whether it could match `name`, every wildcard taken for a star.
    pub fn admits(&self, name: &str) -> bool {
        let [first, middle @ .., last] = &self.fixed[..] else { return self.plain() == Some(name) };
        let inner = name.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
        inner.and_then(|inner| middle.iter().try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
    }

    fn overlaps(&self, other: &Self) -> bool {
        match (self.plain(), other.plain()) {
            (Some(name), _) => other.admits(name),
            (_, Some(name)) => self.admits(name),
            (None, None) => {
                let (a, y) = self.ends();
                let (b, z) = other.ends();
                (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y))
            }
        }
    }
}

/// The square brackets that open `text`, if they are a class of characters.
fn class(text: &str, follows_wildcard: bool) -> Option<&str> {
    let whole = &text[..=text.find(']')?];
    let inner = &whole[1..whole.len() - 1];
    let is_ranges = inner.as_bytes().chunks(3).all(|range| matches!(range, [_, b'-', _]));
    (inner.starts_with(|c: char| c.is_ascii_alphanumeric()) && (is_ranges || follows_wildcard)).then_some(whole)
}
