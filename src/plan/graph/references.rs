//! Finds what a task's text refers to: other tasks, and the files, modules and symbols that it
//! provides or uses.
//!
//! This module matches words, and parses no programming language.

use std::collections::HashMap;

use crate::plan::scope::{self, Scope};
use crate::plan::wording::{has_prefix, has_substring, has_suffix, is_camel_case, is_listed_in};
use crate::plan::{Plan, Task, files};

/// Something that one task may provide and another may use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reference<'a> {
    /// A path, or its last components.
    File(&'a str),
    Module(&'a str),
    Symbol(&'a str),
}

/// The other tasks whose ids a task's text names, as indices into the plan's tasks.
pub fn named_tasks(plan: &Plan, index: usize) -> Vec<usize> {
    let mut named = TaskIndices::of(plan).named_in(&plan.tasks[index].text);
    named.retain(|&other| other != index);
    named
}

/// The index of each task, by its id.
pub struct TaskIndices<'a>(HashMap<&'a str, usize>);

impl<'a> TaskIndices<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        Self(
            plan.tasks
                .iter()
                .enumerate()
                .map(|(index, task)| (task.id.as_str(), index))
                .collect(),
        )
    }

    pub fn get(&self, id: &str) -> Option<usize> {
        self.0.get(id).copied()
    }

    /// The tasks that `text` names, as in `Task 3`, `tasks 1, 2 and 4`, `Tasks 2-5`, or an id such
    /// as `T005` by itself.
    pub fn named_in(&self, text: &str) -> Vec<usize> {
        let mut named = Vec::new();
        let mut is_list = false;
        let mut last = None;
        for WordInText {
            before, text: word, ..
        } in words(text, &['.'])
        {
            let word = word.trim_end_matches('.');
            let gap = before.trim_end_matches([' ', '#', '*']);
            let is_bare = word.len() > 3 && word.starts_with(|c: char| c.is_ascii_alphabetic());
            let is_listed =
                is_list && gap.ends_with(|c: char| c.is_alphanumeric() || ",-–/&+、".contains(c));
            match self
                .get(word)
                .filter(|_| is_bare || is_listed || gap.ends_with("任务"))
            {
                Some(index) => {
                    let is_range = has_suffix(gap, &["-", "–", " through", " to"]);
                    named.extend(last.filter(|_| is_range).unwrap_or(index).min(index)..=index);
                    is_list = true;
                    last = Some(index);
                }
                None if last.is_some() && matches!(word, "and" | "or" | "to" | "through") => {}
                None => {
                    is_list =
                        word.eq_ignore_ascii_case("task") || word.eq_ignore_ascii_case("tasks");
                    last = None;
                }
            }
        }
        named.sort_unstable();
        named.dedup();
        named
    }
}

/// A word, with all the text before it and after it.
struct WordInText<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

/// Splits `text` into runs of ASCII letters, digits, underscores and the characters in `also`.
fn words<'a>(text: &'a str, also: &'static [char]) -> impl Iterator<Item = WordInText<'a>> {
    let is_inside = move |c: char| c.is_ascii_alphanumeric() || c == '_' || also.contains(&c);
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_inside)?;
        end = text[start..]
            .find(|c| !is_inside(c))
            .map_or(text.len(), |length| start + length);
        Some(WordInText {
            before: &text[..start],
            text: &text[start..end],
            after: &text[end..],
        })
    })
}

/// The files, modules and symbols that a task provides to later tasks.
pub fn provided<'a>(task: &'a Task, scope: &'a Scope) -> impl Iterator<Item = Reference<'a>> {
    // A file that the task only modifies existed before, so a later mention of the file does not
    // show a dependency. An import of it does, which is why every file counts as a module
    // below.
    let changes: Vec<_> = task
        .text
        .lines()
        .filter(|line| files::says_to_modify(line))
        .collect();
    let created = scope
        .patterns
        .iter()
        .filter(move |path| !changes.iter().any(|line| line.contains(path.as_str())));
    let files = created.flat_map(|path| {
        let path = path.trim_end_matches(['/', '*']);
        let tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let spellings = tails.chain([path]).filter(|tail| tail.contains(['.', '/']));
        spellings.map(Reference::File)
    });
    let modules = scope
        .patterns
        .iter()
        .filter_map(|path| module(path.trim_end_matches(['/', '*'])));
    files
        .chain(modules.map(Reference::Module))
        .chain(task.text.lines().flat_map(defined).map(Reference::Symbol))
}

/// The name that other code imports a file by.
fn module(path: &str) -> Option<&str> {
    let (dir, name) = scope::split(path);
    if scope::is_configuration(path)
        || name.ends_with(".md")
        || (scope::is_test_file(path) && name.contains("test"))
    {
        return None;
    }
    let stem = name.split('.').next()?;
    let is_named_by_directory =
        matches!(stem, "index" | "mod" | "__init__" | "lib") || name.ends_with(".go");
    Some(if is_named_by_directory {
        scope::split(dir.trim_end_matches("/src")).1
    } else {
        stem
    })
}

/// The symbols that a line of code defines, or that a `Produces:` line lists.
fn defined(line: &str) -> Vec<&str> {
    const MODIFIERS: &str =
        "pub crate export default async public static final abstract data self sealed";
    const KEYWORDS: &str = "fn def func fun function class struct enum trait interface type module";
    if line
        .trim_start_matches(['-', '*', ' '])
        .starts_with("Produces")
    {
        let spans = line.split('`').skip(1).step_by(2);
        return spans
            .filter_map(|span| {
                words(span, &[])
                    .map(|word| word.text)
                    .find(|name| is_identifier(name))
            })
            .collect();
    }
    // A Go method's receiver stands between the keyword and the name.
    let method = line
        .strip_prefix("func (")
        .and_then(|rest| rest.split_once(") "))
        .map(|(_, method)| method);
    let mut words =
        words(method.unwrap_or(line), &[]).skip_while(|word| is_listed_in(word.text, MODIFIERS));
    let Some(first) = words.next() else {
        return Vec::new();
    };
    let is_exported = first.before.trim_start().starts_with(['p', 'e']);
    let is_constant =
        |name: &str| name.len() > 3 && !name.contains(|c: char| c.is_ascii_lowercase());
    let name = match first.text {
        _ if method.is_some() => Some(first.text),
        name if first.before.is_empty() && first.after.starts_with(" = ") && is_constant(name) => {
            Some(name)
        }
        "const" | "let" | "var" => words
            .next()
            .map(|word| word.text)
            .filter(|name| is_exported || is_constant(name)),
        keyword if is_listed_in(keyword, KEYWORDS) => (words.find(|word| word.text != "self"))
            .filter(|word| {
                word.before.ends_with([' ', '.']) && !word.before.contains(['=', '{', ':', '"'])
            })
            .map(|word| word.text)
            // A method with a plain name, such as `get`, shares that name with too many others.
            .filter(|name| !line.starts_with([' ', '\t']) || is_identifier(name)),
        _ => None,
    };
    name.filter(|name| !name.starts_with("__") && !matches!(*name, "main" | "setUp" | "tearDown"))
        .into_iter()
        .collect()
}

/// Whether a word is `snake_case` or `camelCase`, and so is an identifier even in prose.
fn is_identifier(word: &str) -> bool {
    word.trim_matches('_').contains('_') || is_camel_case(word)
}

/// The files, modules and symbols that a line of a task may be using.
pub fn used(line: &str) -> impl Iterator<Item = Reference<'_>> {
    const IMPORTS: [&str; 9] = [
        "import ", "from ", "use ", "pub use ", "mod ", "pub mod ", "require", "#include",
        "source ",
    ];
    let code = line.trim_start();
    let is_import = has_prefix(code, &IMPORTS)
        || has_substring(
            code,
            &["require(", "import(", " from '", " from \"", "mock("],
        )
        || (code.starts_with('"') && code.ends_with('"') && code.contains('/'));
    let paths = words(line, &['.', '/', '-', '[', ']']).flat_map(|word| {
        let path = word.text.trim_end_matches(['.', '/']);
        // The end of a path counts if it still has a directory. A bare file name could be any
        // file's, so it counts only if what comes before it has no lower-case letter, as
        // with `../` or a placeholder.
        let tails = path
            .match_indices('/')
            .map(move |(slash, _)| (&path[..slash], &path[slash + 1..]));
        let tails = tails.filter(|(head, tail)| {
            tail.contains('/') || head.chars().all(|c| !c.is_ascii_lowercase())
        });
        tails
            .map(|(_, tail)| tail)
            .chain([path])
            .map(Reference::File)
    });
    let modules = words(line, &['-']).filter(move |word| {
        let is_qualifier = word.after.starts_with("::") && !word.before.ends_with("std::");
        is_qualifier || is_identifier(word.text) || (is_import && !word.after.starts_with('/'))
    });
    let symbols = words(line, &[]).filter(
        move |WordInText {
                  before,
                  text,
                  after,
              }| {
            let is_call = after.starts_with('(')
                && (!before.ends_with('.') || text.starts_with(char::is_uppercase));
            let is_quoted = before.ends_with('`') && after.starts_with('`');
            let is_type = text.starts_with(char::is_uppercase)
                && (before.ends_with(['<', '&', '[', '.']) || has_prefix(after, &["::", " {"]));
            is_import || is_call || is_quoted || is_type || is_identifier(text)
        },
    );
    paths
        .chain(modules.map(|word| Reference::Module(word.text)))
        .chain(symbols.map(|word| Reference::Symbol(word.text)))
}
