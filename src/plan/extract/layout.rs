//! Infers the layout of a repository from the paths and the `cd` commands in a plan.

use std::collections::BTreeMap;

use super::files_block;
use crate::plan::blocks::{self, Block};
use crate::plan::layout::{RepoLayout, home_depth, is_system_path, parse_directory};
use crate::plan::wording::{is_listed_in, up_to};
use crate::plan::{UserCheckout, path};

/// The usual names of folders in which people keep their repositories.
const CODE_FOLDERS: &str = "projects project code dev development developer repos repo \
                            repositories git github gitlab work workspace workspaces src source \
                            sources documents desktop sites www personal";
/// Names that usually stand at the top of a repository.
const USUAL_AT_THE_TOP: &str = "src lib app apps tests test docs packages crates scripts cmd \
                                internal pkg public backend frontend README.md Cargo.toml \
                                package.json pyproject.toml go.mod";

/// The most roots and directories of each kind that a layout keeps, because every command is
/// compared with all of them.
pub const MAX_KEPT: usize = 16;

/// The layout that the `blocks` of a whole plan imply.
pub fn infer(blocks: &[Block], checkout: &UserCheckout) -> RepoLayout {
    let mut layout = RepoLayout {
        checkout: checkout.clone(),
        ..RepoLayout::default()
    };
    let declared = files_block::leading_paths(blocks)
        .into_iter()
        .map(|path| checkout.relative(&path).unwrap_or(path));
    let (absolute, relative): (Vec<_>, Vec<_>) = declared.partition(|path| path::is_absolute(path));
    for path in &relative {
        layout.learn(path);
    }
    let changes = changes_of_directory(blocks);
    let mut destinations: Vec<String> = changes
        .iter()
        .map(|(directory, _)| directory.clone())
        .chain(stated_roots(blocks))
        .collect();
    destinations.retain(|path| path::is_absolute(path));
    // A plan that names the user's own checkout was written on this machine, so its other absolute
    // paths really do lie outside the repository.
    if !destinations
        .iter()
        .any(|path| checkout.relative(path).is_some())
    {
        layout.roots = find_roots(&layout, &destinations, &absolute);
    }
    for path in &absolute {
        layout.learn(&layout.make_relative(path));
    }
    let mut counts: BTreeMap<(String, String), usize> = BTreeMap::new();
    for (directory, program) in changes {
        *counts
            .entry((layout.make_relative(&directory), program.to_owned()))
            .or_default() += 1;
    }
    let habits = counts
        .into_iter()
        .filter(|((directory, _), count)| *count > 1 && layout.knows(directory));
    layout.usual_directories = habits.map(|(habit, _)| habit).take(MAX_KEPT).collect();
    layout
}

/// Guesses where the author keeps the repository, from the absolute directories that the plan
/// enters and the absolute files that it declares. Gives the likeliest root, and any others that
/// have its name in their path, which are taken for further checkouts.
fn find_roots<'a>(
    layout: &RepoLayout,
    destinations: &'a [String],
    files: &'a [String],
) -> Vec<String> {
    let files = || files.iter().filter(|path| !is_system_path(path));
    let destinations = destinations
        .iter()
        .filter(|path| !is_system_path(path) && !is_code_folder(path));
    let mut candidates: Vec<&str> = destinations
        .map(|path| root_by_known_path(layout, path).unwrap_or(path))
        .collect();
    let guesses: [&dyn Fn(&'a str) -> Option<&'a str>; 3] = [
        &|file| root_by_known_path(layout, file),
        &root_above_usual_name,
        // A single absolute path may well be meant to lie outside the repository, so this guess
        // needs two.
        &|file| {
            folders_in_home(file)
                .next()
                .filter(|_| files().nth(1).is_some())
        },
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
    // A candidate that lies under another candidate is a subdirectory, so its votes go to the outer
    // one.
    let mut outermost: BTreeMap<&str, usize> = BTreeMap::new();
    for (&root, count) in &votes {
        let above = path::ancestors(root).find(|above| votes.contains_key(above));
        *outermost.entry(above.unwrap_or(root)).or_default() += count;
    }
    let Some((&best, _)) = outermost.iter().rev().max_by_key(|&(_, count)| count) else {
        return Vec::new();
    };
    let has_same_name = |root: &&str| root.split('/').any(|part| part == path::name(best));
    outermost
        .into_keys()
        .filter(has_same_name)
        .take(MAX_KEPT)
        .map(str::to_owned)
        .collect()
}

/// The root of an absolute path, if the plan also names the rest of that path from the top of the
/// repository.
fn root_by_known_path<'a>(layout: &RepoLayout, absolute: &'a str) -> Option<&'a str> {
    path::ancestors(absolute).find(|root| {
        let rest = &absolute[root.len() + 1..];
        !is_code_folder(root) && (layout.knows(rest) || layout.knows(path::parent(rest)))
    })
}

/// The folders above a file in someone's home that could be a repository, outermost first.
fn folders_in_home(file: &str) -> impl Iterator<Item = &str> {
    path::ancestors(file).filter(|folder| home_depth(folder).is_some() && !is_code_folder(folder))
}

/// The outermost folder above `file` whose next component is a name such as `src` or `Cargo.toml`.
fn root_above_usual_name(file: &str) -> Option<&str> {
    folders_in_home(file)
        .find(|folder| is_listed_in(up_to(&file[folder.len() + 1..], &["/"]), USUAL_AT_THE_TOP))
}

/// Whether a directory holds repositories rather than being one, as a home directory or
/// `~/projects` does.
fn is_code_folder(directory: &str) -> bool {
    let depth = path::components(directory).count();
    let name = path::name(directory);
    let is_drive = depth == 1 && name.trim_end_matches(':').len() == 1;
    let has_usual_name = depth > 1
        && is_listed_in(&name.to_lowercase(), CODE_FOLDERS)
        && !is_listed_in(name, "project repo");
    depth == 0
        || is_drive
        || has_usual_name
        || home_depth(directory).is_some_and(|home| depth <= home && name != "workspace")
}

/// The directories that fields such as `Repository:` name.
fn stated_roots(blocks: &[Block]) -> impl Iterator<Item = String> {
    let labels = "repo repository repo-root project-root root worktree working-directory";
    let values = blocks
        .iter()
        .filter_map(move |block| block.value_of(labels));
    values.filter_map(|value| {
        parse_directory(
            blocks::code_spans(value)
                .next()
                .or(value.split_whitespace().next())?,
        )
    })
}

/// The directory of every `cd` in the plan, each with the program that runs next.
fn changes_of_directory<'a>(blocks: &[Block<'a>]) -> Vec<(String, &'a str)> {
    let is_break = |c: char| c.is_whitespace() || "`;&)".contains(c);
    let change = |text: &'a str, start: usize| {
        let rest = text[start + "cd".len()..]
            .strip_prefix(char::is_whitespace)?
            .trim_start();
        let (written, rest) = match rest.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split_once(['"', '\'', '\n'])?,
            None => rest.split_once(is_break).unwrap_or((rest, "")),
        };
        let program = rest
            .split(is_break)
            .find(|word| !word.is_empty())
            .unwrap_or("");
        parse_directory(written)
            .filter(|_| !text[..start].ends_with(char::is_alphanumeric))
            .map(|path| (path, program))
    };
    let texts = blocks.iter().map(|block| block.content);
    texts
        .flat_map(|text| {
            text.match_indices("cd")
                .filter_map(move |(start, _)| change(text, start))
        })
        .collect()
}
