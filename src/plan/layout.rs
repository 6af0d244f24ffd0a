//! What a plan reveals about the repository that it was written for: which paths exist, and where
//! its author keeps the repository.
//!
//! A plan is read without looking at any file, so this is the only way to tell which directory a
//! short path starts from. `extract::layout` gathers these facts from the plan's text.

use std::collections::HashSet;

use super::blocks::{self, Inline};
use super::wording::{ProseWords, is_listed_in};
use super::{UserCheckout, path};

const SYSTEM_DIRECTORIES: &str =
    "tmp etc usr bin sbin dev proc sys private var boot lib run windows";

#[derive(Default)]
pub struct RepoLayout {
    pub checkout: UserCheckout,
    /// The paths that the plan writes out in full, and every directory above them.
    pub(super) known: HashSet<String>,
    /// The absolute paths at which the plan's author has checkouts of the repository.
    pub(super) roots: Vec<String>,
    /// The directories in which the preamble says that commands run.
    pub stated_directories: Vec<String>,
    /// Pairs of a directory and a program, where the plan changes into the directory more than
    /// once to run that program.
    pub usual_directories: Vec<(String, String)>,
}

impl RepoLayout {
    /// Records that a path from the top of the repository exists, and with it every directory above
    /// it.
    pub(super) fn learn(&mut self, path: &str) {
        let mut next = path.trim_end_matches('/');
        while !next.is_empty() && !path::is_outside(next) && self.known.insert(next.to_owned()) {
            next = path::parent(next);
        }
    }

    /// Whether the plan names this path, or a path under it.
    pub fn knows(&self, path: &str) -> bool {
        self.known.contains(path.trim_end_matches('/'))
    }

    /// Makes a normalised absolute path relative to the top of the repository, if it leads into the
    /// user's checkout or into the author's. The top itself becomes the empty path. Any other
    /// path is returned as it is.
    pub fn make_relative(&self, path: &str) -> String {
        if !path::is_absolute(path) {
            return path.to_owned();
        }
        if let Some(within) = self.checkout.relative(path) {
            return without_worktree(&within).to_owned();
        }
        match self
            .roots
            .iter()
            .filter(|root| path::is_within(path, root))
            .max_by_key(|root| root.len())
        {
            Some(root) => without_worktree(path[root.len()..].trim_start_matches('/')).to_owned(),
            // Some authors write `/src/a.ts` for a path from the top of the repository.
            None => {
                if let Some(rest) = path.strip_prefix('/')
                    && let Some((top, _)) = rest.split_once('/')
                    && !is_system_path(path)
                    && (self.knows(top) || is_listed_in(top, "src docs tests"))
                {
                    rest.to_owned()
                } else {
                    path.to_owned()
                }
            }
        }
    }
}

/// How many leading components of an absolute path make up a home directory, if the path lies in
/// one.
pub(super) fn home_depth(absolute: &str) -> Option<usize> {
    let mut parts = path::components(absolute).take(3).enumerate();
    parts.find_map(|(index, part)| match part {
        "~" | "$HOME" | "${HOME}" | "root" | "workspace" | "workspaces" if index == 0 => Some(1),
        "home" | "Users" | "users" => Some(index + 2),
        _ => None,
    })
}

/// Whether an absolute path belongs to the system or to a program's settings, and so to no
/// checkout.
pub(super) fn is_system_path(absolute: &str) -> bool {
    let top = path::components(absolute).next().unwrap_or("");
    is_user_config(absolute)
        || is_listed_in(top, SYSTEM_DIRECTORIES) && !absolute.starts_with("/var/www/")
}

/// Whether a path is a user's own configuration, such as `~/.config/tool`.
pub fn is_user_config(path: &str) -> bool {
    let in_home = home_depth(path).and_then(|depth| path::components(path).nth(depth));
    path::is_absolute(path)
        && in_home.is_some_and(|part| part.starts_with('.'))
        && !path.contains("worktrees/")
}

/// Turns a path in a linked worktree inside the repository, such as `.worktrees/a/src`, into the
/// same path in the repository itself.
pub fn without_worktree(relative: &str) -> &str {
    let inside = [".worktrees/", "worktrees/", ".claude/worktrees/"]
        .iter()
        .find_map(|home| relative.strip_prefix(home));
    inside.map_or(relative, |rest| {
        rest.split_once('/').map_or("", |(_, rest)| rest)
    })
}

/// A directory as a normalised path without a closing slash, if the text can be a path at all.
pub(super) fn parse_directory(written: &str) -> Option<String> {
    Some(path::normalise(written).trim_end_matches('/').to_owned())
        .filter(|path| path::is_possible(path))
}

/// The directory in a sentence such as "Run these from `web/`".
pub fn stated_directory(sentence: &str) -> Option<String> {
    blocks::split_inline(sentence).windows(2).find_map(|pair| {
        let [Inline::Text(before), Inline::Code(code)] = pair else {
            return None;
        };
        let before = ProseWords::of(before);
        let last_word = before.words().rfind(|word| *word != "the")?;
        let is_introduced = is_listed_in(last_word, "from in inside under directory cwd 在 於");
        parse_directory(code)
            .filter(|path| is_introduced && !path::is_file(path) && !path.contains(' '))
    })
}

/// Whether an absolute path starts like a path on a real machine, unlike the route `/api/users`.
pub fn is_machine_path(absolute: &str) -> bool {
    home_depth(absolute).is_some() || is_system_path(absolute)
}
