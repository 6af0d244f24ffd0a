//! Finds the paths in a text that lead into the user's checkout, however they are spelled.
//!
//! A text does not say where a path ends, or which of its directories are links, so the file system
//! is asked.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::git::real_path;
use crate::plan::path::{MAX_BYTES, TOP};

/// The variable that stands for the user's checkout itself in a command. A path that starts with it
/// is never redirected.
pub const USERS_CHECKOUT: &str = "$SDD_CHECKOUT";

/// No file system takes a longer name.
const MAX_NAME_BYTES: usize = 255;

/// How many words a name with spaces in it may have.
const MAX_NAME_WORDS: usize = 12;

/// Finds the paths that lead into one checkout.
#[derive(Clone)]
pub struct CheckoutPathFinder {
    pub(super) top: PathBuf,
    /// The main checkout, if `top` is a linked worktree. A plan that was written in the main
    /// checkout has paths into it.
    main: Option<PathBuf>,
    /// The prefixes other than a slash that a path may start with, longest first, each with the
    /// real path that it stands for.
    starts: Vec<(String, PathBuf)>,
    /// Whether the checkout contains the home directory, as a repository of dotfiles does.
    pub(super) holds_home: bool,
}

/// A path in a text that leads into the checkout.
pub struct Mention {
    /// The top of the checkout that the path leads into.
    pub top: PathBuf,
    /// Where the first part of the path is in the text: just enough of the path to get inside the
    /// checkout.
    pub span: Range<usize>,
    /// Where `span` leads, from the top. It is empty unless a link leads to something below the
    /// top.
    pub entry: PathBuf,
    /// Where the whole path leads, from the top.
    pub path: PathBuf,
    /// Whether the path starts with [`USERS_CHECKOUT`].
    pub is_pinned: bool,
}

impl Mention {
    pub fn users_path(&self) -> PathBuf {
        joined(&self.top, &self.path)
    }
}

impl CheckoutPathFinder {
    /// `top` is the checkout's real path.
    pub fn new(top: &Path) -> Self {
        Self::with_home(top, std::env::home_dir().as_deref())
    }

    pub(super) fn with_home(top: &Path, home: Option<&Path>) -> Self {
        let home = home.map(real_path);
        let mut starts =
            Vec::from([TOP, USERS_CHECKOUT].map(|name| (name.to_owned(), top.to_owned())));
        if let Some(home) = &home {
            let by_name = format!("~{}", home.file_name().unwrap_or_default().display());
            let spellings = [
                "~",
                "$HOME",
                "${HOME}",
                "\"$HOME\"",
                "\"${HOME}\"",
                &by_name,
            ];
            starts.extend(spellings.map(|spelling| (spelling.to_owned(), home.clone())));
        }
        let holds_home = |dir: &Path| home.as_ref().is_some_and(|home| home.starts_with(dir));
        let main = main_checkout(top).filter(|main| !holds_home(main));
        Self {
            top: top.to_owned(),
            main,
            starts: Vec::new(),
            holds_home: holds_home(top),
        }
        .with_spellings(starts)
    }

    /// Adds path prefixes that were resolved on the machine that has the checkout.
    pub fn with_spellings(mut self, spellings: Vec<(String, PathBuf)>) -> Self {
        self.starts.splice(..0, spellings);
        self.starts
            .sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));
        self
    }

    /// The prefixes by which the paths in `text` get into the checkout, each with its real path.
    /// Another machine passes them to [`Self::with_spellings`].
    pub fn spellings(&self, text: &str) -> Vec<(String, PathBuf)> {
        self.mentions(text)
            .into_iter()
            .map(|mention| {
                (
                    text[mention.span].to_owned(),
                    joined(&self.top, &mention.entry),
                )
            })
            .collect()
    }

    /// The paths in `text` that lead into the checkout, in order. Paths into `.git` are left out,
    /// since a worktree has no such directory.
    pub(super) fn mentions(&self, text: &str) -> Vec<Mention> {
        let mut mentions = Vec::new();
        let mut next = 0;
        for (at, _) in text.match_indices(['/', '~', '$', '"']) {
            if at < next || text[at..].starts_with("//") || !may_start_path(&text[..at]) {
                continue;
            }
            if let Some(mention) = self.mention_at(text, at) {
                next = mention.span.end;
                if mention.is_pinned || !is_in_pattern(&text[..at], &text[at..]) {
                    mentions.push(mention);
                }
            } else if text[at..].starts_with('/') {
                // This path leads elsewhere. Skip it, so that its later slashes are not taken for
                // the start of a path.
                next = text[at..]
                    .find(ends_name)
                    .map_or(text.len(), |length| at + length);
            }
        }
        mentions
    }

    fn mention_at(&self, text: &str, at: usize) -> Option<Mention> {
        let own = self.mention_of(&self.top, text, at);
        let Some(main) = &self.main else { return own };
        let Some(mut own) = own else {
            return self.mention_of(main, text, at);
        };
        // Our variables may stand for either checkout. They mean the main one if only that one has
        // the file.
        let is_variable = [TOP, USERS_CHECKOUT]
            .iter()
            .any(|name| text[at..].starts_with(name));
        if is_variable && !own.users_path().exists() && main.join(&own.path).exists() {
            own.top = main.clone();
        }
        Some(own)
    }

    fn mention_of(&self, top: &Path, text: &str, at: usize) -> Option<Mention> {
        let text = &text[..text.floor_char_boundary(at + MAX_BYTES)];
        let (mut dir, mut rest) = self.start(&text[..at], &text[at..])?;
        loop {
            while !dir.starts_with(top) {
                let mut longest_first = names(rest).into_iter().rev();
                (dir, rest) = longest_first
                    .find_map(|(name, rest)| Some((self.enter(&dir, &name)?, rest)))?;
            }
            let entry = dir.strip_prefix(top).ok()?.to_owned();
            match Self::follow(top, entry.clone(), rest) {
                Ok(path) if path.iter().any(|name| name == ".git") => {
                    return None;
                }
                Ok(path) => {
                    let is_pinned = text[at..].starts_with(USERS_CHECKOUT);
                    let span = at..text.len() - rest.len();
                    return Some(Mention {
                        top: top.to_owned(),
                        span,
                        entry,
                        path,
                        is_pinned,
                    });
                }
                Err(outside) => (dir, rest) = (top.parent()?.to_owned(), outside),
            }
        }
    }

    /// Follows the text `rest` from `path`, and returns where it leads. Both paths are relative to
    /// `top`. If a `..` leaves the checkout, the error holds the text after that `..`.
    fn follow<'a>(top: &Path, mut path: PathBuf, mut rest: &'a str) -> Result<PathBuf, &'a str> {
        loop {
            let names = names(rest.strip_prefix(['"', '\'']).unwrap_or(rest));
            let exists =
                |(name, _): &&(String, &str)| top.join(&path).join(name).symlink_metadata().is_ok();
            let Some((name, after)) = names.iter().rfind(exists).or(names.first()) else {
                return Ok(path);
            };
            match name.as_str() {
                "." => {}
                ".." if path.pop() => {}
                ".." => return Err(after),
                name => path.push(name),
            }
            rest = after;
        }
    }

    /// The directory that `text` starts from, and the text that follows.
    fn start<'a>(&self, before: &str, text: &'a str) -> Option<(PathBuf, &'a str)> {
        // A lone `~` or `$HOME` is more often a symbol or a value than a directory to work in.
        let is_entered = before.ends_with("cd ") || before.ends_with("-C ");
        let known = self.starts.iter().find_map(|(spelling, dir)| {
            let rest = text.strip_prefix(spelling.as_str())?;
            let may_stand_alone = is_entered
                || [TOP, USERS_CHECKOUT].contains(&spelling.as_str())
                || spelling.contains('/');
            (rest.starts_with('/') || may_stand_alone && is_past_name(rest))
                .then(|| (dir.clone(), rest))
        });
        // Where the links under these directories lead depends on the process that follows them, so
        // they are not resolved here.
        let is_special = text.starts_with("/dev/") || text.starts_with("/proc/");
        let is_absolute = text.starts_with('/')
            && (!is_special || text.starts_with(&*self.top.to_string_lossy()));
        known.or_else(|| is_absolute.then(|| (PathBuf::from("/"), text)))
    }

    /// The real path of `name` in `dir`. The checkout and its ancestors resolve even on a machine
    /// that lacks them.
    fn enter(&self, dir: &Path, name: &str) -> Option<PathBuf> {
        let path = dir.join(name);
        if self.top.starts_with(&path) {
            Some(path)
        } else {
            path.canonicalize().ok()
        }
    }
}

/// The checkout whose `.git` directory the linked worktree at `top` belongs to.
fn main_checkout(top: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(top.join(".git")).ok()?;
    let git_dir = top
        .join(link.strip_prefix("gitdir: ")?.trim_end())
        .canonicalize()
        .ok()?;
    let worktrees = git_dir
        .parent()
        .filter(|dir| dir.ends_with(".git/worktrees"))?;
    worktrees.ancestors().nth(2).map(Path::to_owned)
}

/// Like [`Path::join`], but adds no trailing slash if `within` is empty.
pub fn joined(dir: &Path, within: &Path) -> PathBuf {
    dir.components().chain(within.components()).collect()
}

/// Whether a path can start right after the text `before`, as opposed to continuing a word or a
/// path that ends there.
fn may_start_path(before: &str) -> bool {
    // Looking further back would take quadratic time on a long word.
    let before = &before[before.floor_char_boundary(before.len().saturating_sub(32))..];
    let before_slashes = before.trim_end_matches('/');
    if before_slashes.ends_with(':') {
        // Two slashes lead to a host, as in `https://app/`, and three to a path.
        return before.len() - before_slashes.len() != 1;
    }
    let before = before_slashes
        .strip_suffix(['"', '\'', '`'])
        .unwrap_or(before_slashes);
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_-.+~%*})]".contains(c);
    let before_word = before.trim_end_matches(is_in_word);
    let word = &before[before_word.len()..];
    // A path may directly follow an option or a dash, as in `-I/path` and `${DIR:-/path}`.
    let is_option = word
        .strip_prefix('-')
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic()));
    word.is_empty() || is_option && !before_word.ends_with('/')
}

/// Whether `after` is certainly a part of the pattern that `grep` looks for, and so names no file.
/// In doubt the answer is no, because a check that is not redirected reads the user's file and
/// could pass broken work.
fn is_in_pattern(before: &str, after: &str) -> bool {
    const MAX_COMMAND_BYTES: usize = 256;
    /// A `grep` with options that take no value, and then the start of its pattern.
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let program = r#"(^|[!&|;(`\n]|-c ['"]|git |if |xargs ) *[ef]?grep +"#;
        let long =
            r"--(quiet|recursive|fixed-strings|ignore-case|(include|exclude|exclude-dir)=[!-~]+)";
        let options =
            format!(r"((-[EFGHILPRachilnoqrsvwx]+|{long}) +)*((--|-[EFGHILPRachilnoqrsvwx]*e) +)?");
        let pattern = r#"('[^'\n]*|"[^"`(\n]*|[A-Za-z0-9_^][A-Za-z0-9_=:.]*)?$"#;
        Regex::new(&format!("{program}{options}{pattern}")).expect("the pattern is valid")
    });
    let before =
        &before[before.floor_char_boundary(before.len().saturating_sub(MAX_COMMAND_BYTES))..];
    let rest = after[..after.floor_char_boundary(MAX_COMMAND_BYTES)]
        .split(['&', '|', ';', '`', '\n'])
        .next();
    // With a later `-e`, the first word is a file.
    let has_later_option = rest.is_some_and(|rest| {
        [" -e", " -f", " --regexp", " --file"]
            .iter()
            .any(|it| rest.contains(it))
    });
    before.contains("grep ") && !has_later_option && START.is_match(before)
}

fn ends_name(c: char) -> bool {
    c.is_whitespace()
        || "\"'`:;,&|<>()[]{}=*?!\\$#".contains(c)
        || !c.is_ascii() && !c.is_alphanumeric()
}

/// Whether a name may end where `rest` starts. A full stop there may be the end of a sentence.
fn is_past_name(rest: &str) -> bool {
    rest.starts_with('/')
        || rest
            .trim_start_matches('.')
            .chars()
            .next()
            .is_none_or(ends_name)
}

/// Each name that may follow the slash at the start of `text`, shortest first, with the text after
/// it.
fn names(text: &str) -> Vec<(String, &str)> {
    if !text.starts_with('/') {
        return Vec::new();
    }
    let text = text.trim_start_matches('/');
    let limit = text.floor_char_boundary(MAX_NAME_BYTES);
    let limit = text[..limit].find(['/', '\n']).unwrap_or(limit);
    if let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let quoted = text[1..limit.max(1)].split_once(quote);
        return Vec::from_iter(quoted.map(|(name, _)| (name.to_owned(), &text[name.len() + 2..])));
    }
    if text.starts_with(|c| ends_name(c) && !"([".contains(c)) {
        return Vec::new();
    }
    let ends = (1..=limit).filter(|end| text.is_char_boundary(*end) && is_past_name(&text[*end..]));
    // The dots of `..` and of Go's `...` are one name.
    let ends = ends.filter(|end| !(text[..*end].ends_with('.') && text[*end..].starts_with('.')));
    let unescaped = |end: usize| {
        (
            text[..end].replace('\\', "").replace("%20", " "),
            &text[end..],
        )
    };
    ends.filter(|end| !text[..*end].ends_with('\\'))
        .take(MAX_NAME_WORDS)
        .map(unescaped)
        .collect()
}
