//! Reads the paths of one line of a Files block, without those that its comments mention.

use crate::plan::blocks::{self, Piece};
use crate::plan::layout::Layout;
use crate::plan::scope;
use crate::plan::wording::{Wording, among};
use crate::plan::{commands, path};

pub const WRITING_VERBS: &str = "create modify update edit add delete remove rename move replace rewrite write new \
    generate 创建 新建 新增 修改 删除 建立 刪除";
const CONNECTORS: &str = "and or and/or to plus also then и 和 与 與 及 或";
/// Files that are at the top of a project, whatever path stands before them in a list.
const TOP_FILES: &str = "README.md CHANGELOG.md CLAUDE.md AGENTS.md CONTRIBUTING.md package.json tsconfig.json \
    setup.py manage.py conftest.py build.rs Cargo.toml pyproject.toml requirements.txt";

pub struct Entry {
    /// The words of its line, the verb first.
    pub said: Wording,
    pub paths: Vec<String>,
    /// Code spans mark its paths, and a later one may be short for a neighbour of the first.
    pub is_quoted: bool,
    /// It says that its paths are not to be committed.
    pub is_known_to_be_outside: bool,
}

impl Entry {
    /// `list` is the part of `line` after its label.
    pub fn read(list: &str, line: &str) -> Option<Self> {
        let list = list.trim();
        if !opens_with_path(list)
            && !list.starts_with('`')
            && Wording::of(list).opens_with("none no n-a nothing 无 無 なし 없음 нет")
        {
            return None;
        }
        let mut paths = Vec::new();
        let mut is_quoted = false;
        let mut position = Position::First;
        for token in tokens(list) {
            match token {
                Token::Dash if !paths.is_empty() => break,
                Token::Dash => {}
                Token::Connector => position = Position::Listed,
                Token::Word(word) if is_verb(word) => position = position.max(Position::Listed),
                Token::Word(word) | Token::Code(word) => {
                    let is_code = matches!(token, Token::Code(_));
                    let word = word.split_once(": ").filter(|(verb, _)| is_verb(verb)).map_or(word, |(_, rest)| rest);
                    let found = path::normalise(word);
                    let may_be_path = position != Position::InProse || paths.is_empty();
                    let is_likely = is_path(&found, is_code, position) && path::is_possible(&found);
                    if may_be_path && is_likely || word == list.trim_matches('`') && is_odd_path(&found, is_code) {
                        is_quoted |= is_code;
                        paths.extend(path::expand_braces(&found));
                    }
                    position = Position::InProse;
                }
            }
        }
        let prose = blocks::without_code(line);
        let said = Wording::of(
            &prose.split_whitespace().filter(|word| !word.contains(['/', '\\'])).collect::<Vec<_>>().join(" "),
        );
        let is_known_to_be_outside = said.has("outside not-committed temp temporary scratch not-in untracked");
        (!paths.is_empty()).then_some(Self { said, paths, is_quoted, is_known_to_be_outside })
    }

    /// Its paths from the top of the repository.
    pub fn resolve(&self, layout: &Layout) -> Vec<String> {
        let mut paths: Vec<String> = Vec::new();
        let mut is_abbreviating = false;
        for found in self.paths.iter().map(|found| layout.localise(found)).filter(|found| !found.is_empty()) {
            let may_be_short = self.is_quoted && !path::is_outside(&found) && !layout.knows(&found);
            let full = paths.first().zip(paths.last()).filter(|_| may_be_short).and_then(|(first, last)| {
                match found.split_once('/') {
                    None => name_beside(first, last, &found, layout),
                    Some((top, _)) if layout.knows(top) || top.starts_with('.') => None,
                    Some((top, _)) => {
                        let mut folders = scope::lineage(path::parent(first));
                        let known = folders.find(|folder| layout.knows(&path::join(folder, top)));
                        let alike = (is_abbreviating
                            && path::extension(first) == path::extension(&found)
                            && !among(top, "test tests"))
                        .then(|| path::parent(first));
                        known.or(alike).map(|folder| path::join(folder, &found))
                    }
                }
            });
            is_abbreviating |= full.is_some();
            paths.push(full.unwrap_or(found));
        }
        paths
    }
}

/// Where a bare name is, if it is a neighbour of the paths before it. `.css` stands for a whole name.
fn name_beside(first: &str, last: &str, name: &str, layout: &Layout) -> Option<String> {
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
    } else if path::extension(last) != path::extension(name) || among(name, TOP_FILES) {
        None
    } else {
        Some(if path::is_within(last, path::parent(first)) { near_first } else { near_last })
    }
}

pub fn opens_with_path(text: &str) -> bool {
    let word = text.trim_start_matches(['`', '*', '[']).split(|c: char| c.is_whitespace() || "`,]".contains(c)).next();
    word.map(path::normalise).is_some_and(|word| path::is_file(&word) || word.ends_with('/'))
}

/// Whether a word that has the line to itself names a file, however unlike a path it looks.
fn is_odd_path(found: &str, is_code: bool) -> bool {
    let is_variable = found.trim_start_matches(['$', '{']).starts_with(char::is_uppercase) && found.starts_with('$');
    let has_name =
        if is_code { path::extension(found).is_some() || found.starts_with('-') } else { found.contains('/') };
    has_name
        && !is_variable
        && !found.contains([':', '\n'])
        && found.len() <= path::MAX_BYTES
        && !commands::is_command(found)
}

fn is_verb(word: &str) -> bool {
    let word = word.to_lowercase();
    among(&word, WRITING_VERBS) || among(&word, "optionally possibly maybe its test tests")
}

/// Where a word stands on its line. The less a list expects a path there, the more it must look like one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    First,
    Listed,
    InProse,
}

fn is_path(found: &str, is_code: bool, position: Position) -> bool {
    let is_listed = position != Position::InProse;
    let has_folder = found.contains('/');
    let has_braces = found.contains('{') && found.contains(',');
    if found.contains(' ') && !has_braces {
        is_listed && path::is_file(found) && !commands::is_command(found)
    } else if path::is_file(found) {
        is_code || is_listed || has_folder
    } else if found.ends_with('/') || found.contains('*') || has_braces {
        is_code || is_listed && has_folder
    } else if is_code {
        position == Position::First || has_folder && !found.starts_with(['/', '@'])
    } else {
        is_listed && found.matches('/').count() > 1
    }
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Code(&'a str),
    Word(&'a str),
    /// A comma, an arrow, "and": another path may follow.
    Connector,
    /// A comment follows.
    Dash,
}

/// Cuts a line into tokens, and leaves out what stands in brackets.
fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut depth = 0_usize;
    for piece in blocks::pieces(text) {
        let mut rest = match piece {
            Piece::Code(code) => {
                let ends = code.split(" → ").flat_map(|part| part.split(" -> ")).filter(|_| depth == 0);
                tokens.extend(ends.flat_map(|end| [Token::Connector, Token::Code(end)]).skip(1));
                continue;
            }
            Piece::Text(text) => text,
        };
        while let Some(c) = rest.chars().next() {
            let length = if depth == 0 { word_length(rest) } else { 0 };
            let (word, after) = rest.split_at(length.max(c.len_utf8()));
            rest = after;
            match c {
                '(' | '（' if length == 0 => depth += 1,
                ')' | '）' if length == 0 => depth = depth.saturating_sub(1),
                _ if depth > 0 => {}
                _ if among(word, "— – - -- # : ： 。 . //") => tokens.push(Token::Dash),
                _ if among(word, ", ， 、 ; ； + & / → -> =>")
                    || word == "\n"
                    || among(&word.to_lowercase(), CONNECTORS) =>
                {
                    tokens.push(Token::Connector);
                }
                _ if word.contains(char::is_alphanumeric) => tokens.push(Token::Word(bare(word))),
                _ => {}
            }
        }
    }
    tokens
}

/// How far the word at the start of `text` reaches. Commas in braces and a `(group)` folder are part of it.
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
    text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at)
}

/// A word without the emphasis, quotes, link brackets or full stop around it.
fn bare(word: &str) -> &str {
    let word = word.trim_end_matches(['.', ':']);
    let marks = [("**", "**"), ("\"", "\""), ("'", "'"), ("“", "”"), ("[", "]")];
    marks.iter().fold(word, |word, (open, close)| {
        word.strip_prefix(open).and_then(|word| word.strip_suffix(close)).unwrap_or(word)
    })
}
