//! What a task's text shows that it needs of the tasks before it.
//!
//! This reads words, not programs. A false edge costs time and a missed one costs an attempt, so
//! it leans toward the edge.

use std::collections::{HashMap, HashSet};

use super::{Edge, Why, overlaps};
use crate::plan::scope::{self, Scope, ScopeIndex};
use crate::plan::{Plan, Task, files};

/// The tasks that have come so far, by what a later one could need of them.
pub(super) struct Earlier<'a> {
    plan: &'a Plan,
    scopes: &'a [Scope],
    ids: Ids<'a>,
    has_come: Vec<bool>,
    owners: ScopeIndex<'a>,
    /// The tasks that provide each thing; namesakes cannot be told apart.
    providers: HashMap<Thing<'a>, Vec<usize>>,
    /// The latest stage's tasks without a scope, which all later tasks wait for.
    barriers: Vec<usize>,
    /// The tasks of that stage and of those after it.
    since_barrier: Vec<usize>,
    /// For each directory, its manifests and the latest task to change each.
    manifests: HashMap<&'a str, HashMap<&'a str, usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Thing<'a> {
    /// A path, or its last components.
    File(&'a str),
    Module(&'a str),
    Symbol(&'a str),
}

impl<'a> Earlier<'a> {
    pub fn new(plan: &'a Plan, scopes: &'a [Scope]) -> Self {
        Self {
            plan,
            scopes,
            ids: Ids::of(plan),
            has_come: vec![false; plan.tasks.len()],
            owners: ScopeIndex::default(),
            providers: HashMap::new(),
            barriers: Vec::new(),
            since_barrier: Vec::new(),
            manifests: HashMap::new(),
        }
    }

    pub fn edges(&self, place: usize) -> Vec<Edge> {
        let task = &self.plan.tasks[place];
        let scope = &self.scopes[place];
        let unscoped = |&on: &usize| Edge { on, why: Why::Unscoped };
        if scope.everything {
            return self.since_barrier.iter().map(unscoped).collect();
        }
        let mut edges: Vec<_> = overlaps(&self.owners, scope.own()).collect();
        let named = self.ids.named_in(&task.text).into_iter().filter(|&on| self.has_come[on]);
        edges.extend(named.map(|on| Edge { on, why: Why::NamesTask }));

        // What a task provides itself is its own namesake, or already an overlap.
        let mut seen: HashSet<_> = provided(task, scope).collect();
        let documents = task.documents.iter().map(|path| Thing::File(path.split('#').next().unwrap_or(path)));
        for thing in task.text.lines().flat_map(used).chain(documents) {
            if let Some(providers) = self.providers.get(&thing).filter(|_| seen.insert(thing)) {
                let (Thing::File(name) | Thing::Module(name) | Thing::Symbol(name)) = thing;
                edges.extend(providers.iter().map(|&on| Edge { on, why: Why::Uses(name.to_owned()) }));
            }
        }

        let code = scope.patterns.iter().filter(|path| !path.ends_with(".md"));
        let mut manifests: Vec<_> =
            code.flat_map(|path| scope::lineage(path)).filter_map(|dir| self.manifests.get(dir)).flatten().collect();
        manifests.sort();
        edges.extend(manifests.into_iter().map(|(&path, &on)| Edge { on, why: Why::Manifest(path.to_owned()) }));
        edges.extend(self.barriers.iter().map(unscoped));
        edges
    }

    /// Tasks that are declared parallel come all at once, so that none is inferred to need another.
    pub fn extend(&mut self, stage: &[usize]) {
        let barriers: Vec<_> = stage.iter().copied().filter(|&place| self.scopes[place].everything).collect();
        if !barriers.is_empty() {
            self.barriers = barriers;
            self.since_barrier.clear();
        }
        self.since_barrier.extend(stage);
        for &place in stage {
            let scope = &self.scopes[place];
            self.has_come[place] = true;
            self.owners.insert(scope.own(), place);
            for thing in provided(&self.plan.tasks[place], scope) {
                self.providers.entry(thing).or_default().push(place);
            }
            for manifest in scope.patterns.iter().filter(|path| scope::is_manifest(path)) {
                self.manifests.entry(scope::split(manifest).0).or_default().insert(manifest, place);
            }
        }
    }
}

/// The other tasks whose ids a task's text names, as indices into the plan's tasks.
pub fn named_tasks(plan: &Plan, place: usize) -> Vec<usize> {
    let mut named = Ids::of(plan).named_in(&plan.tasks[place].text);
    named.retain(|&other| other != place);
    named
}

struct Ids<'a>(HashMap<&'a str, usize>);

impl<'a> Ids<'a> {
    fn of(plan: &'a Plan) -> Self {
        Self(plan.tasks.iter().enumerate().map(|(place, task)| (task.id.as_str(), place)).collect())
    }

    /// Reads `Task 3`, `tasks 1, 2 and 4`, `Tasks 2-5`, and an id such as `T005` by itself.
    fn named_in(&self, text: &str) -> Vec<usize> {
        let mut named = Vec::new();
        let mut is_list = false;
        let mut last = None;
        for Word { before, text: word, .. } in words(text, &['.']) {
            let word = word.trim_end_matches('.');
            let gap = before.trim_end_matches([' ', '#', '*']);
            let is_bare = word.len() > 3 && word.starts_with(|c: char| c.is_ascii_alphabetic());
            let is_listed = is_list && gap.ends_with(|c: char| c.is_alphanumeric() || ",-–/&+、".contains(c));
            match self.0.get(word).filter(|_| is_bare || is_listed || gap.ends_with("任务")) {
                Some(&place) => {
                    let is_range = gap.ends_with(['-', '–']) || gap.ends_with(" through") || gap.ends_with(" to");
                    named.extend(last.filter(|_| is_range).unwrap_or(place).min(place)..=place);
                    is_list = true;
                    last = Some(place);
                }
                None if last.is_some() && matches!(word, "and" | "or" | "to" | "through") => {}
                None => (is_list, last) = (["task", "tasks"].iter().any(|w| word.eq_ignore_ascii_case(w)), None),
            }
        }
        named.sort_unstable();
        named.dedup();
        named
    }
}

struct Word<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

/// The runs of ASCII letters, digits, underscores and `also`.
fn words<'a>(text: &'a str, also: &'static [char]) -> impl Iterator<Item = Word<'a>> {
    let is_inside = move |c: char| c.is_ascii_alphanumeric() || c == '_' || also.contains(&c);
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_inside)?;
        end = text[start..].find(|c| !is_inside(c)).map_or(text.len(), |length| start + length);
        Some(Word { before: &text[..start], text: &text[start..end], after: &text[end..] })
    })
}

fn provided<'a>(task: &'a Task, scope: &'a Scope) -> impl Iterator<Item = Thing<'a>> {
    // A file that the task only changes was there before it, so a mention of it is no need; an import is.
    let changes: Vec<_> = task.text.lines().filter(|line| files::says_to_modify(line)).collect();
    let created = scope.patterns.iter().filter(move |path| !changes.iter().any(|line| line.contains(path.as_str())));
    let files = created.flat_map(|path| {
        let path = path.trim_end_matches(['/', '*']);
        let tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let spellings = tails.chain([path]).filter(|tail| tail.contains(['.', '/']));
        spellings.map(Thing::File)
    });
    let modules = scope.patterns.iter().filter_map(|path| module(path.trim_end_matches(['/', '*'])));
    files.chain(modules.map(Thing::Module)).chain(task.text.lines().flat_map(defined).map(Thing::Symbol))
}

/// The name that other code imports a file by.
fn module(path: &str) -> Option<&str> {
    let (dir, name) = scope::split(path);
    if scope::is_configuration(path) || name.ends_with(".md") || (scope::is_test_file(path) && name.contains("test")) {
        return None;
    }
    let stem = name.split('.').next()?;
    let is_directorys = matches!(stem, "index" | "mod" | "__init__" | "lib") || name.ends_with(".go");
    Some(if is_directorys { scope::split(dir.trim_end_matches("/src")).1 } else { stem })
}

/// The symbols that a line of code defines, or that a `Produces:` line lists.
fn defined(line: &str) -> Vec<&str> {
    const MODIFIERS: [&str; 12] = [
        "pub", "crate", "export", "default", "async", "public", "static", "final", "abstract", "data", "self", "sealed",
    ];
    const KEYWORDS: [&str; 12] =
        ["fn", "def", "func", "fun", "function", "class", "struct", "enum", "trait", "interface", "type", "module"];
    if line.trim_start_matches(['-', '*', ' ']).starts_with("Produces") {
        let spans = line.split('`').skip(1).step_by(2);
        return spans.filter_map(|span| words(span, &[]).map(|word| word.text).find(|name| is_coined(name))).collect();
    }
    // A Go method's receiver stands between the keyword and the name.
    let method = line.strip_prefix("func (").and_then(|rest| rest.split_once(") ")).map(|(_, method)| method);
    let mut words = words(method.unwrap_or(line), &[]).skip_while(|word| MODIFIERS.contains(&word.text));
    let Some(first) = words.next() else { return Vec::new() };
    let is_exported = first.before.trim_start().starts_with(['p', 'e']);
    let is_constant = |name: &str| name.len() > 3 && !name.contains(|c: char| c.is_ascii_lowercase());
    let name = match first.text {
        _ if method.is_some() => Some(first.text),
        name if first.before.is_empty() && first.after.starts_with(" = ") && is_constant(name) => Some(name),
        "const" | "let" | "var" => words.next().map(|word| word.text).filter(|name| is_exported || is_constant(name)),
        keyword if KEYWORDS.contains(&keyword) => (words.find(|word| word.text != "self"))
            .filter(|word| word.before.ends_with([' ', '.']) && !word.before.contains(['=', '{', ':', '"']))
            .map(|word| word.text)
            // A method with a plain name, such as `get`, has too many namesakes.
            .filter(|name| !line.starts_with([' ', '\t']) || is_coined(name)),
        _ => None,
    };
    name.filter(|name| !name.starts_with("__") && !matches!(*name, "main" | "setUp" | "tearDown")).into_iter().collect()
}

/// Whether a word is surely an identifier, wherever it stands: `snake_case` or `camelCase`.
fn is_coined(word: &str) -> bool {
    word.trim_matches('_').contains('_')
        || word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

fn used(line: &str) -> impl Iterator<Item = Thing<'_>> {
    const IMPORTS: [&str; 9] =
        ["import ", "from ", "use ", "pub use ", "mod ", "pub mod ", "require", "#include", "source "];
    let code = line.trim_start();
    let is_import = IMPORTS.iter().any(|start| code.starts_with(start))
        || ["require(", "import(", " from '", " from \"", "mock("].iter().any(|inside| code.contains(inside))
        || (code.starts_with('"') && code.ends_with('"') && code.contains('/'));
    let paths = words(line, &['.', '/', '-', '[', ']']).flat_map(|word| {
        let path = word.text.trim_end_matches(['.', '/']);
        // A bare name may be any file's; a longer path must agree in its directory too.
        let tails = path.match_indices('/').map(move |(slash, _)| (&path[..slash], &path[slash + 1..]));
        let tails = tails.filter(|(head, tail)| tail.contains('/') || head.chars().all(|c| !c.is_ascii_lowercase()));
        tails.map(|(_, tail)| tail).chain([path]).map(Thing::File)
    });
    let modules = words(line, &['-']).filter(move |word| {
        let is_qualifier = word.after.starts_with("::") && !word.before.ends_with("std::");
        is_qualifier || is_coined(word.text) || (is_import && !word.after.starts_with('/'))
    });
    let symbols = words(line, &[]).filter(move |Word { before, text, after }| {
        let is_call = after.starts_with('(') && (!before.ends_with('.') || text.starts_with(char::is_uppercase));
        let is_quoted = before.ends_with('`') && after.starts_with('`');
        let is_type = text.starts_with(char::is_uppercase)
            && (before.ends_with(['<', '&', '[', '.']) || after.starts_with("::") || after.starts_with(" {"));
        is_import || is_call || is_quoted || is_type || is_coined(text)
    });
    paths.chain(modules.map(|word| Thing::Module(word.text))).chain(symbols.map(|word| Thing::Symbol(word.text)))
}
