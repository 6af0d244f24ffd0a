//! Reads the paths that one line of a Files block lists, and leaves out those that a comment on the
//! line merely mentions.

use super::links::without_links;
use crate::plan::blocks::{self, Inline};
use crate::plan::layout::RepoLayout;
use crate::plan::wording::{ProseWords, Strings, is_listed_in};
use crate::plan::{commands, path, scope};

pub const WRITING_VERBS: &str = "create modify update edit add delete remove rename move replace \
                                 rewrite write new generate 创建 新建 新增 修改 删除 建立 刪除";
/// Words that turn a verb into a prohibition.
pub const NEGATIONS: &str = "not never don-t dont 不要 不得 勿 禁止";
/// Remarks that take back the right to write the path before them.
pub const LEFT_ALONE: &str = "do-not-modify do-not-edit do-not-touch do-not-change don-t-modify \
                              don-t-edit don-t-touch don-t-change read-only readonly unchanged untouched as-is \
                              no-change no-changes no-changes-needed reference-only";
const CONNECTORS: &str = "and or and/or to plus also then и 和 与 與 及 或";
/// Files that are taken to be at the top of the repository, whatever path precedes them in a list.
const TOP_FILES: &str = "README.md CHANGELOG.md CLAUDE.md AGENTS.md CONTRIBUTING.md package.json \
                         tsconfig.json setup.py manage.py conftest.py build.rs Cargo.toml \
                         pyproject.toml requirements.txt";

pub struct FilesLine {
    /// The words of the line without its paths, so that the verb comes first.
    pub prose: ProseWords,
    pub paths: Vec<String>,
    /// The paths are in code spans. A later path may then be abbreviated, and lie near the first.
    pub has_code_spans: bool,
    /// The line says that its paths are temporary, or lie outside the repository.
    pub is_known_to_be_outside: bool,
}

impl FilesLine {
    /// Gives `None` if the line lists no path. `list` is the part of `line` after its label.
    pub fn read(list: &str, line: &str) -> Option<Self> {
        let list = without_links(list.trim());
        let list = list.as_ref();
        if !starts_with_path(list)
            && !list.starts_with('`')
            && ProseWords::of(list).starts_with_any("none no n-a nothing 无 無 なし 없음 нет")
        {
            return None;
        }
        let mut paths = Vec::new();
        let mut has_code_spans = false;
        let mut position = WordPosition::First;
        let mut is_forbidding = false;
        for token in tokens(list) {
            match token {
                _ if is_forbidding => break,
                FilesToken::Dash if !paths.is_empty() => break,
                FilesToken::Dash => {}
                FilesToken::Connector => position = WordPosition::Listed,
                FilesToken::Word(word) if ProseWords::of(word).is_any(NEGATIONS) => {
                    is_forbidding = true
                }
                FilesToken::Word(word) if is_verb(word) => {
                    position = position.max(WordPosition::Listed)
                }
                FilesToken::Word(word) | FilesToken::Code(word) => {
                    let is_code = matches!(token, FilesToken::Code(_));
                    let word = word
                        .split_once(": ")
                        .filter(|(verb, _)| is_verb(verb))
                        .map_or(word, |(_, rest)| rest);
                    let candidate = path::normalise(word);
                    let may_be_path = position != WordPosition::InProse || paths.is_empty();
                    let is_likely =
                        is_path(&candidate, is_code, position) && path::is_possible(&candidate);
                    if may_be_path && is_likely
                        || word == list.trim_matches('`') && is_lone_path(&candidate, is_code)
                    {
                        has_code_spans |= is_code;
                        paths.extend(path::expand_braces(&candidate));
                    }
                    position = WordPosition::InProse;
                }
            }
        }
        let text = blocks::without_code(&without_links(line));
        let prose = ProseWords::of(
            &text
                .split_whitespace()
                .filter(|word| !word.contains(['/', '\\']))
                .joined(" "),
        );
        let is_known_to_be_outside =
            prose.contains_any("outside not-committed temp temporary scratch not-in untracked");
        (!paths.is_empty() && !leaves_alone(&prose)).then_some(Self {
            prose,
            paths,
            has_code_spans,
            is_known_to_be_outside,
        })
    }

    /// The line's paths from the top of the repository, with abbreviated ones written out. After
    /// `src/a.py`, for example, `b.py` means `src/b.py`.
    pub fn resolve(&self, layout: &RepoLayout) -> Vec<String> {
        let mut paths: Vec<String> = Vec::new();
        let mut is_abbreviating = false;
        for candidate in self
            .paths
            .iter()
            .map(|candidate| layout.make_relative(candidate))
            .filter(|candidate| !candidate.is_empty())
        {
            let may_be_short =
                self.has_code_spans && !path::is_outside(&candidate) && !layout.knows(&candidate);
            let full = paths
                .first()
                .zip(paths.last())
                .filter(|_| may_be_short)
                .and_then(|(first, last)| match candidate.split_once('/') {
                    None => resolve_bare_name(first, last, &candidate, layout),
                    Some((top, _)) if layout.knows(top) || top.starts_with('.') => None,
                    Some((top, _)) => {
                        let mut folders = scope::ancestors(path::parent(first));
                        let known = folders.find(|folder| layout.knows(&path::join(folder, top)));
                        let alike = (is_abbreviating
                            && path::extension(first) == path::extension(&candidate)
                            && !is_listed_in(top, "test tests"))
                        .then(|| path::parent(first));
                        known.or(alike).map(|folder| path::join(folder, &candidate))
                    }
                });
            is_abbreviating |= full.is_some();
            paths.push(full.unwrap_or(candidate));
        }
        paths
    }
}

/// Whether the words of a line say no more than that its paths are not to be changed.
fn leaves_alone(prose: &ProseWords) -> bool {
    let is_of_the_remark = |word| {
        is_listed_in(word, "leave left keep as is it this file and for")
            || LEFT_ALONE.split([' ', '-']).any(|known| known == word)
    };
    prose.contains_any(LEFT_ALONE) && prose.words().all(is_of_the_remark)
}

/// The full path of a name without a folder, if it seems to lie beside the `first` or the `last` of
/// the paths before it. An extension alone, such as `.css`, means the last path with that
/// extension.
fn resolve_bare_name(first: &str, last: &str, name: &str, layout: &RepoLayout) -> Option<String> {
    fn stem(file: &str) -> Option<&str> {
        path::name(file).split('.').next()
    }
    if name.starts_with('.') && !name.starts_with(".env") && path::is_file(&format!("x{name}")) {
        return stem(last).map(|stem| path::join(path::parent(last), &format!("{stem}{name}")));
    }
    let [near_first, near_last] = [first, last].map(|file| path::join(path::parent(file), name));
    if layout.knows(&near_first) {
        Some(near_first)
    } else if layout.knows(&near_last) || stem(last) == stem(name) {
        Some(near_last)
    } else if path::extension(last) != path::extension(name) || is_listed_in(name, TOP_FILES) {
        None
    } else {
        Some(if path::is_within(last, path::parent(first)) {
            near_first
        } else {
            near_last
        })
    }
}

pub fn starts_with_path(text: &str) -> bool {
    let text = without_links(text);
    let word = text
        .trim_start_matches(['`', '*', '['])
        .split(|c: char| c.is_whitespace() || "`,]".contains(c))
        .next();
    word.map(path::normalise)
        .is_some_and(|word| path::is_file(&word) || word.ends_with('/'))
}

/// Whether a word that stands alone on its line names a file. Such a word may look much less like a
/// path than a word in a list has to.
fn is_lone_path(candidate: &str, is_code: bool) -> bool {
    let is_variable = candidate
        .trim_start_matches(['$', '{'])
        .starts_with(char::is_uppercase)
        && candidate.starts_with('$');
    let has_name = if is_code {
        path::extension(candidate).is_some() || candidate.starts_with('-')
    } else {
        candidate.contains('/')
    };
    has_name
        && !is_variable
        && !candidate.contains([':', '\n'])
        && candidate.len() <= path::MAX_BYTES
        && !commands::is_command(candidate)
}

fn is_verb(word: &str) -> bool {
    let word = word.to_lowercase();
    is_listed_in(&word, WRITING_VERBS)
        || is_listed_in(&word, "optionally possibly maybe its test tests")
}

/// Where a word stands on its line. The less a path is expected there, the more the word has to
/// look like one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WordPosition {
    First,
    /// After a comma, a connecting word or a verb.
    Listed,
    InProse,
}

fn is_path(candidate: &str, is_code: bool, position: WordPosition) -> bool {
    let is_listed = position != WordPosition::InProse;
    let has_folder = candidate.contains('/');
    let has_braces = candidate.contains('{') && candidate.contains(',');
    if candidate.contains(' ') && !has_braces {
        is_listed && path::is_file(candidate) && !commands::is_command(candidate)
    } else if path::is_file(candidate) {
        is_code || is_listed || has_folder
    } else if candidate.ends_with('/') || candidate.contains('*') || has_braces {
        is_code || is_listed && has_folder
    } else if is_code {
        position == WordPosition::First || has_folder && !candidate.starts_with(['/', '@'])
    } else {
        is_listed && candidate.matches('/').count() > 1
    }
}

#[derive(Clone, Copy)]
enum FilesToken<'a> {
    Code(&'a str),
    Word(&'a str),
    /// A comma, an arrow or a word such as "and", after which another path may follow.
    Connector,
    /// A dash or a similar sign, after which the rest of the line is a comment.
    Dash,
}

/// Splits a line into tokens, and leaves out whatever stands in parentheses.
fn tokens(text: &str) -> Vec<FilesToken<'_>> {
    let mut tokens = Vec::new();
    let mut depth = 0_usize;
    for piece in blocks::split_inline(text) {
        let mut rest = match piece {
            Inline::Code(code) => {
                let ends = code
                    .split(" → ")
                    .flat_map(|part| part.split(" -> "))
                    .filter(|_| depth == 0);
                tokens.extend(
                    ends.flat_map(|end| [FilesToken::Connector, FilesToken::Code(end)])
                        .skip(1),
                );
                continue;
            }
            Inline::Text(text) => text,
        };
        while let Some(c) = rest.chars().next() {
            let length = if depth == 0 { word_length(rest) } else { 0 };
            let (word, after) = rest.split_at(length.max(c.len_utf8()));
            rest = after;
            match c {
                '(' | '（' if length == 0 => depth += 1,
                ')' | '）' if length == 0 => depth = depth.saturating_sub(1),
                _ if depth > 0 => {}
                _ if is_listed_in(word, "— – - -- # : ： 。 . //") => {
                    tokens.push(FilesToken::Dash)
                }
                _ if is_listed_in(word, ", ， 、 ; ； + & / → -> =>")
                    || word == "\n"
                    || is_listed_in(&word.to_lowercase(), CONNECTORS) =>
                {
                    tokens.push(FilesToken::Connector);
                }
                _ if word.contains(char::is_alphanumeric) => {
                    tokens.push(FilesToken::Word(undecorated(word)))
                }
                _ => {}
            }
        }
    }
    tokens
}

/// The length in bytes of the word that `text` starts with. Commas within braces and a folder such
/// as `(group)` are part of the word.
fn word_length(text: &str) -> usize {
    let mut in_braces = false;
    let mut in_folder = false;
    let ends_word = |&(at, c): &(usize, char)| {
        match c {
            '{' | '}' => in_braces = c == '{',
            '(' if text[..at].ends_with('/') => in_folder = true,
            ')' if in_folder => in_folder = false,
            ',' | ' ' if in_braces => {}
            _ => return c.is_whitespace() || "(),;（），、；：。→—".contains(c),
        }
        false
    };
    text.char_indices()
        .find(ends_word)
        .map_or(text.len(), |(at, _)| at)
}

/// A word without the emphasis, quotes, link brackets or full stop around it.
fn undecorated(word: &str) -> &str {
    let word = word.trim_end_matches(['.', ':']);
    let marks = [
        ("**", "**"),
        ("\"", "\""),
        ("'", "'"),
        ("“", "”"),
        ("[", "]"),
    ];
    marks.iter().fold(word, |word, (open, close)| {
        word.strip_prefix(open)
            .and_then(|word| word.strip_suffix(close))
            .unwrap_or(word)
    })
}
