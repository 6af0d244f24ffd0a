//! Reads paths as plans write them: with line ranges, braces, placeholders and backslashes. It
//! works on the text alone, and never looks at the file system.

use super::wording::{Strings, has_prefix, is_listed_in};
use crate::text::{compose_accents, starts_with_digit};

/// Braces that would make more paths than this stay a glob.
const MAX_EXPANSIONS: usize = 256;
/// No file system takes a longer path.
pub const MAX_BYTES: usize = 4096;

/// In a command, this stands for the top of the worktree that the command runs in.
pub const TOP: &str = "$SDD_TOP";

const DOCUMENT_EXTENSIONS: &str = "md mdx markdown rst adoc txt";
const OTHER_EXTENSIONS: &str = "astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv cts dart env erb ex example \
     exs gif go gradle graphql h hpp hs htm html ico ini ipynb java jpg jpeg js json jsonc jsonl \
     jsx kt kts less lock lua m mjs ml mli mm mod mts nix opam pdf php plist png prisma \
     properties proto ps1 py pyi rb rs sass scala scss sh sln sql sum svelte svg swift tf toml ts \
     tsx vue webp xaml xml yaml yml zig zsh";
const NAMES_WITHOUT_EXTENSION: &str = "Makefile Dockerfile Gemfile Rakefile Procfile Justfile \
                                       justfile LICENSE NOTICE README CHANGELOG CODEOWNERS \
                                       VERSION dune dune-project";

/// The path as git would name it: with forward slashes, and without `./`, a line range or an
/// anchor. A path that leaves the repository keeps its leading `/` or `../`, so that validation can
/// refuse it.
pub fn normalise(written: &str) -> String {
    let path = compose_accents(without_location(written.trim()));
    // A backslash is a Windows separator, unless it only escapes a character for Markdown or for a
    // shell.
    let only_escapes = path.contains('/')
        && path
            .split('\\')
            .skip(1)
            .all(|rest| rest.starts_with(['_', '[', ']', '(', ')', '*', ' ']));
    let path = path.replace('\\', if only_escapes { "" } else { "/" });
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    let directory = if path.ends_with('/') && !parts.is_empty() {
        "/"
    } else {
        ""
    };
    format!("{root}{}{directory}", parts.join("/"))
}

/// Cuts off a location within the file, such as `:12-40`, `::test_name` or `#L3`.
fn without_location(path: &str) -> &str {
    let from = if has_drive(path) { 2 } else { 0 };
    let starts_location = |&(at, sign): &(usize, &str)| {
        let before = &path[..from + at];
        let after = &path[from + at + 1..];
        let is_line = starts_with_digit(after.trim_start_matches(['L', '~', ' ']));
        extension(before).is_some() || (sign == ":" && is_line)
    };
    path[from..]
        .match_indices([':', '#'])
        .take(8)
        .find(starts_location)
        .map_or(path, |(at, _)| &path[..from + at])
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

pub fn is_absolute(path: &str) -> bool {
    path == "~"
        || has_drive(path)
        || is_within(path, TOP)
        || has_prefix(path, &["/", "~/", "$HOME", "${HOME}"])
}

/// Whether a normalised path lies outside the repository.
pub fn is_outside(path: &str) -> bool {
    is_absolute(path) || path == ".." || path.starts_with("../")
}

pub fn is_in_git_directory(path: &str) -> bool {
    path.split('/')
        .any(|part| part.eq_ignore_ascii_case(".git"))
}

/// The path from the top of the repository, for a `path` that was written relative to `directory`.
pub fn join(directory: &str, path: &str) -> String {
    if directory.is_empty() || is_absolute(path) {
        normalise(path)
    } else {
        normalise(&format!("{directory}/{path}"))
    }
}

pub fn parent(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit_once('/')
        .map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A file's name without its last dot and what follows that.
pub fn stem(path: &str) -> &str {
    let name = name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The names between a path's slashes.
pub fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

/// The directories above a path, outermost first. For a path that starts with a slash, the first is
/// empty.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

pub fn extension(path: &str) -> Option<&str> {
    let (_, extension) = name(path).rsplit_once('.')?;
    (!extension.is_empty() && extension.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        .then_some(extension)
}

/// Whether `path` is `directory` or lies under it.
pub fn is_within(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn has_extension(path: &str, vocabulary: &str) -> bool {
    extension(path)
        .is_some_and(|extension| is_listed_in(&extension.to_ascii_lowercase(), vocabulary))
}

pub fn is_document(path: &str) -> bool {
    has_extension(path, DOCUMENT_EXTENSIONS)
}

/// Whether a normalised word could name a file at all, unlike a call, a URL, a flag or a variable.
pub fn is_possible(path: &str) -> bool {
    let is_call = path.ends_with(')') && !name(path).starts_with('(');
    let is_variable = path.starts_with('$') && !is_absolute(path);
    (1..=MAX_BYTES).contains(&path.len())
        && !path.starts_with(['-', ':', '#'])
        && !path.contains(|c: char| c.is_control() || "=\"|;`".contains(c))
        && (!path.contains(':') || has_drive(path))
        && path.contains(|c: char| c.is_alphanumeric() || c == '*')
        && !is_call
        && !is_variable
}

/// Whether a normalised word is plainly a file's name, unlike `user.name` or `and/or`.
pub fn is_file(path: &str) -> bool {
    let is_hidden_or_nested = name(path).starts_with('.') || path.contains('/');
    is_possible(path)
        && (has_extension(path, OTHER_EXTENSIONS)
            || is_document(path)
            || is_listed_in(name(path), NAMES_WITHOUT_EXTENSION)
            || (is_hidden_or_nested && extension(path).is_some()))
}

/// Expands `a/{b,c}.rs` into `a/b.rs` and `a/c.rs`.
pub fn expand_braces(path: &str) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![path.to_owned()];
    while let Some(next) = pending.pop() {
        if done.len() + pending.len() > MAX_EXPANSIONS {
            return vec![path.to_owned()];
        }
        let group = next.match_indices('}').find_map(|(close, _)| {
            let open = next[..close]
                .rfind(['{', '}'])
                .filter(|&open| next[open..].starts_with('{'))?;
            next[open..close].contains(',').then_some((open, close))
        });
        match group {
            Some((open, close)) => {
                let choices = next[open + 1..close].rsplit(',');
                pending.extend(choices.map(|choice| {
                    format!("{}{}{}", &next[..open], choice.trim(), &next[close + 1..])
                }));
            }
            None => done.push(next),
        }
    }
    done
}

/// Turns each placeholder for a name that is not known yet, such as `<timestamp>` or `YYYY-MM-DD`,
/// into a wildcard.
pub fn with_wildcards(path: &str) -> String {
    let names = path.split('/').map(|name| {
        if matches!(name, "..." | "…") {
            "**".into()
        } else {
            name_with_wildcards(name)
        }
    });
    names.joined("/")
}

fn name_with_wildcards(name: &str) -> String {
    let mut glob = String::new();
    let mut rest = name;
    while let Some(first) = rest.chars().next() {
        let length = placeholder_length(rest);
        let (taken, after) =
            rest.split_at(length.unwrap_or(first_word(rest).len().max(first.len_utf8())));
        match length {
            Some(_) if glob.ends_with('*') => {}
            Some(_) => glob.push('*'),
            None => glob.push_str(taken),
        }
        rest = after;
    }
    glob
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric())
        .next()
        .unwrap_or(text)
}

/// The length in bytes of the placeholder that `text` starts with, if there is one.
fn placeholder_length(text: &str) -> Option<usize> {
    if let Some(inside) = text.strip_prefix(['<', '{']) {
        let end = inside.find(['<', '>', '{', '}', ','])?;
        inside[end..].starts_with(['>', '}']).then_some(end + 2)
    } else if let Some(inside) = text.strip_prefix('[') {
        // Square brackets around any other word are part of the file's name, as in the route
        // `[id]`.
        let word = first_word(inside);
        (inside[word.len()..].starts_with(']') && is_placeholder_word(&word.to_ascii_uppercase()))
            .then_some(word.len() + 2)
    } else {
        let date = ["YYYY-MM-DD", "YYYY_MM_DD", "YYYY-MM"]
            .into_iter()
            .find(|date| text.starts_with(date));
        date.or(Some(first_word(text)).filter(|word| is_placeholder_word(word)))
            .map(str::len)
    }
}

/// Whether a word is a placeholder such as `TIMESTAMP`, `YYYYMMDD`, `NNNN` or `00XX`. A word of two
/// letters, as in `NN.py`, may well be a real name.
fn is_placeholder_word(word: &str) -> bool {
    let letters = word.trim_start_matches(|c: char| c.is_ascii_digit());
    let min_letters = if word.starts_with("00") { 1 } else { 2 };
    let repeats = |sign| letters.len() >= min_letters && letters.chars().all(|c| c == sign);
    let is_field =
        |pair: &[u8]| matches!(pair, b"YY" | b"MM" | b"DD" | b"HH" | b"mm" | b"SS" | b"ss");
    let is_date = letters.len() >= 4 && letters.as_bytes().chunks(2).all(is_field);
    word.len() > 2 && (word == "TIMESTAMP" || is_date || ['X', 'N', 'x'].into_iter().any(repeats))
}
