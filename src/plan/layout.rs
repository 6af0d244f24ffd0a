//! What a plan gives away about the repository that it was written for: which directories it has, and where its
//! author keeps it. Readers cannot look at the files, so this is how they tell where a short path starts from.

use std::collections::{BTreeMap, HashSet};

use super::blocks::{self, Block};
use super::wording::{Wording, among};
use super::{UserCheckout, files, path};

/// Folders in which people keep their repositories.
const SHELVES: &str = "projects project code dev development developer repos repo repositories git github gitlab \
    work workspace workspaces src source sources documents desktop sites www personal";
const USUAL_AT_THE_TOP: &str = "src lib app apps tests test docs packages crates scripts cmd internal pkg public \
    backend frontend README.md Cargo.toml package.json pyproject.toml go.mod";
const SYSTEM_DIRECTORIES: &str = "tmp etc usr bin sbin dev proc sys private var boot lib run windows";

/// Every command is compared with the roots and the habits, so only so many are kept.
pub const MAX_KEPT: usize = 16;

#[derive(Default)]
pub struct Layout {
    pub checkout: UserCheckout,
    /// The paths that the plan spells out from the top, and every directory above them.
    known: HashSet<String>,
    /// The absolute paths at which the author has the repository.
    roots: Vec<String>,
    /// The directories in which the preamble says that commands run.
    pub stated_directories: Vec<String>,
    /// The directories that the plan changes into more than once for the same program, each with that program.
    pub habits: Vec<(String, String)>,
}

impl Layout {
    pub fn of(blocks: &[Block]) -> Self {
        Self::in_checkout(blocks, &UserCheckout::default())
    }

    pub fn in_checkout(blocks: &[Block], checkout: &UserCheckout) -> Self {
        let mut layout = Self { checkout: checkout.clone(), ..Self::default() };
        let declared = files::leading_paths(blocks).into_iter().map(|found| checkout.relative(&found).unwrap_or(found));
        let (absolute, relative): (Vec<_>, Vec<_>) = declared.partition(|found| path::is_absolute(found));
        for found in &relative {
            layout.learn(found);
        }
        let changes = changes_of_directory(blocks);
        let mut destinations: Vec<String> =
            changes.iter().map(|(directory, _)| directory.clone()).chain(stated_roots(blocks)).collect();
        destinations.retain(|found| path::is_absolute(found));
        // A plan that names this very checkout was written here, so its other absolute paths really lie outside.
        if !destinations.iter().any(|found| checkout.relative(found).is_some()) {
            layout.roots = layout.find_roots(&destinations, &absolute);
        }
        for found in &absolute {
            layout.learn(&layout.localise(found));
        }
        let mut counts: BTreeMap<(String, String), usize> = BTreeMap::new();
        for (directory, program) in changes {
            *counts.entry((layout.localise(&directory), program.to_owned())).or_default() += 1;
        }
        let habits = counts.into_iter().filter(|((directory, _), count)| *count > 1 && layout.knows(directory));
        layout.habits = habits.map(|(habit, _)| habit).take(MAX_KEPT).collect();
        layout
    }

    fn learn(&mut self, found: &str) {
        let mut next = found.trim_end_matches('/');
        while !next.is_empty() && !path::is_outside(next) && self.known.insert(next.to_owned()) {
            next = path::parent(next);
        }
    }

    pub fn knows(&self, path: &str) -> bool {
        self.known.contains(path.trim_end_matches('/'))
    }

    /// A normalised path without the author's root, if it lies under that. The root itself is the empty path.
    pub fn localise(&self, found: &str) -> String {
        if !path::is_absolute(found) {
            return found.to_owned();
        }
        if let Some(within) = self.checkout.relative(found) {
            return without_worktree(&within).to_owned();
        }
        match self.roots.iter().filter(|root| path::is_within(found, root)).max_by_key(|root| root.len()) {
            Some(root) => without_worktree(found[root.len()..].trim_start_matches('/')).to_owned(),
            // Some write `/src/a.ts` for a path from the top.
            None => match found.strip_prefix('/').and_then(|rest| Some((rest, rest.split_once('/')?.0))) {
                Some((rest, top)) if !is_system(found) && (self.knows(top) || among(top, "src docs tests")) => {
                    rest.to_owned()
                }
                _ => found.to_owned(),
            },
        }
    }

    /// The likeliest root, and its namesakes: other checkouts of the same repository.
    fn find_roots<'a>(&self, destinations: &'a [String], files: &'a [String]) -> Vec<String> {
        let files = || files.iter().filter(|found| !is_system(found));
        let destinations = destinations.iter().filter(|found| !is_system(found) && !is_shelf(found));
        let mut candidates: Vec<&str> =
            destinations.map(|found| self.root_by_known_path(found).unwrap_or(found)).collect();
        let guesses: [&dyn Fn(&'a str) -> Option<&'a str>; 3] = [
            &|file| self.root_by_known_path(file),
            &root_above_usual_name,
            // One path alone may well be meant to lie outside.
            &|file| folders_of_a_home(file).next().filter(|_| files().nth(1).is_some()),
        ];
        for guess in guesses {
            if candidates.is_empty() {
                candidates.extend(files().filter_map(|file| guess(file)));
            }
        }
        let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
        for candidate in candidates {
            *votes.entry(candidate).or_default() += 1;
        }
        // A directory under another candidate is a part of that one.
        let mut outermost: BTreeMap<&str, usize> = BTreeMap::new();
        for (&root, count) in &votes {
            let above = root.match_indices('/').map(|(at, _)| &root[..at]).find(|above| votes.contains_key(above));
            *outermost.entry(above.unwrap_or(root)).or_default() += count;
        }
        let Some((&best, _)) = outermost.iter().rev().max_by_key(|&(_, count)| count) else { return Vec::new() };
        let is_namesake = |root: &&str| root.split('/').any(|part| part == path::name(best));
        outermost.into_keys().filter(is_namesake).take(MAX_KEPT).map(str::to_owned).collect()
    }

    /// What is left of an absolute path when the part that the plan also names from the top is taken off.
    fn root_by_known_path<'a>(&self, absolute: &'a str) -> Option<&'a str> {
        let splits = absolute.match_indices('/').map(|(at, _)| (&absolute[..at], &absolute[at + 1..]));
        let mut splits = splits.filter(|(root, _)| !is_shelf(root));
        splits.find(|(_, rest)| self.knows(rest) || self.knows(path::parent(rest))).map(|(root, _)| root)
    }
}

/// The folders above a file in someone's home that could be a repository, outermost first.
fn folders_of_a_home(file: &str) -> impl Iterator<Item = &str> {
    file.match_indices('/')
        .map(|(at, _)| &file[..at])
        .filter(|folder| home_depth(folder).is_some() && !is_shelf(folder))
}

fn root_above_usual_name(file: &str) -> Option<&str> {
    folders_of_a_home(file)
        .find(|folder| file[folder.len() + 1..].split('/').next().is_some_and(|next| among(next, USUAL_AT_THE_TOP)))
}

/// How many parts of an absolute path make up a home directory, if it lies in one.
fn home_depth(absolute: &str) -> Option<usize> {
    let mut parts = absolute.split('/').filter(|part| !part.is_empty()).take(3).enumerate();
    parts.find_map(|(at, part)| match part {
        "~" | "$HOME" | "${HOME}" | "root" | "workspace" | "workspaces" if at == 0 => Some(1),
        "home" | "Users" | "users" => Some(at + 2),
        _ => None,
    })
}

/// Whether a directory holds repositories rather than being one.
fn is_shelf(directory: &str) -> bool {
    let depth = directory.split('/').filter(|part| !part.is_empty()).count();
    let name = path::name(directory);
    let is_drive = depth == 1 && name.trim_end_matches(':').len() == 1;
    let is_named_so = depth > 1 && among(&name.to_lowercase(), SHELVES) && !among(name, "project repo");
    depth == 0
        || is_drive
        || is_named_so
        || home_depth(directory).is_some_and(|home| depth <= home && name != "workspace")
}

/// Whether an absolute path belongs to the system or to a program's settings, and so to no checkout.
fn is_system(absolute: &str) -> bool {
    let top = absolute.split('/').find(|part| !part.is_empty()).unwrap_or("");
    is_personal_setting(absolute) || among(top, SYSTEM_DIRECTORIES) && !absolute.starts_with("/var/www/")
}

/// Whether a path is like `~/.config/tool`.
pub fn is_personal_setting(found: &str) -> bool {
    let in_home = home_depth(found).and_then(|depth| found.split('/').filter(|part| !part.is_empty()).nth(depth));
    path::is_absolute(found) && in_home.is_some_and(|part| part.starts_with('.')) && !found.contains("worktrees/")
}

/// A path in a linked worktree that lies inside the repository, as the same path in the repository.
pub fn without_worktree(relative: &str) -> &str {
    let inside =
        [".worktrees/", "worktrees/", ".claude/worktrees/"].iter().find_map(|home| relative.strip_prefix(home));
    inside.map_or(relative, |rest| rest.split_once('/').map_or("", |(_, rest)| rest))
}

fn directory(written: &str) -> Option<String> {
    Some(path::normalise(written).trim_end_matches('/').to_owned()).filter(|found| path::is_possible(found))
}

/// Where the plan says that the repository is.
fn stated_roots(blocks: &[Block]) -> impl Iterator<Item = String> {
    let labels = "repo repository repo-root project-root root worktree working-directory";
    let values = blocks.iter().filter_map(move |block| block.value_of(labels));
    values.filter_map(|value| directory(blocks::code_spans(value).next().or(value.split_whitespace().next())?))
}

/// The directory of every `cd` in the plan, with the word that follows it.
fn changes_of_directory<'a>(blocks: &[Block<'a>]) -> Vec<(String, &'a str)> {
    let is_break = |c: char| c.is_whitespace() || "`;&)".contains(c);
    let change = |text: &'a str, at: usize| {
        let rest = text[at + "cd".len()..].strip_prefix(char::is_whitespace)?.trim_start();
        let (written, rest) = match rest.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split_once(['"', '\'', '\n'])?,
            None => rest.split_once(is_break).unwrap_or((rest, "")),
        };
        let program = rest.split(is_break).find(|word| !word.is_empty()).unwrap_or("");
        directory(written).filter(|_| !text[..at].ends_with(char::is_alphanumeric)).map(|found| (found, program))
    };
    let texts = blocks.iter().map(|block| block.content);
    texts.flat_map(|text| text.match_indices("cd").filter_map(move |(at, _)| change(text, at))).collect()
}

/// The directory in a sentence such as "Run these from `web/`".
pub fn stated_directory(sentence: &str) -> Option<String> {
    let pieces = blocks::pieces(sentence);
    pieces.windows(2).find_map(|pair| {
        let [blocks::Piece::Text(before), blocks::Piece::Code(code)] = pair else { return None };
        let before = Wording::of(before);
        let mut last_words = before.words().rev().skip_while(|word| *word == "the");
        let is_introduced =
            last_words.next().is_some_and(|word| among(word, "from in inside under directory cwd 在 於"));
        directory(code).filter(|found| is_introduced && !path::is_file(found) && !found.contains(' '))
    })
}

/// Whether an absolute path starts as those of real machines do, unlike the route `/api/users`.
pub fn is_real_place(absolute: &str) -> bool {
    home_depth(absolute).is_some() || is_system(absolute)
}
