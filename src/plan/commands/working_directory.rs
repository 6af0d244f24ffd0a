//! Follows a task's `cd` commands, so that each later command can be run from the top of a
//! worktree.

use super::shell::{SimpleCommand, programs};
use crate::plan::layout::{self, RepoLayout};
use crate::plan::wording::{has_prefix, has_substring, is_listed_in, up_to};
use crate::plan::{path, scope};

/// Options with which a command names its own directory or project.
const LOCATING_OPTIONS: &str =
    "--manifest-path --prefix --filter --workspace -w --dir --directory --project --cwd -C";
const MAKEFILE: &str = "Makefile";

/// Every command is compared with the task's files, so only this many are used. That keeps the time
/// linear.
const MAX_FILES_SEARCHED: usize = 64;

/// The directory that a task's commands have reached.
#[derive(Clone)]
pub struct WorkingDirectory<'a> {
    layout: &'a RepoLayout,
    files: &'a [String],
    /// The path from the top, or `None` if the directory is outside the worktree.
    directory: Option<String>,
    /// The toolchain that was last run in this directory.
    toolchain: Option<&'static str>,
    /// The task's own commands or prose have led here, so there is no need to guess from the rest
    /// of the plan.
    is_explicit: bool,
}

impl<'a> WorkingDirectory<'a> {
    pub fn new(layout: &'a RepoLayout, files: &'a [String]) -> Self {
        let files = &files[..files.len().min(MAX_FILES_SEARCHED)];
        Self {
            layout,
            files,
            directory: Some(String::new()),
            toolchain: None,
            is_explicit: false,
        }
    }

    pub fn directory(&self) -> Option<&str> {
        self.directory.as_deref()
    }

    /// Moves to a directory that the prose names, provided that the plan has files in it.
    pub fn move_if_known(&mut self, directory: &str) {
        let directory = self.layout.make_relative(directory);
        if self.layout.knows(&directory) {
            self.move_to(Some(directory));
        }
    }

    pub fn return_to_top(&mut self) {
        self.move_to(Some(String::new()));
    }

    fn move_to(&mut self, directory: Option<String>) {
        self.directory = directory;
        self.toolchain = None;
        self.is_explicit = true;
    }

    /// Follows `cd target`. Authors usually write each line as if it started at the top. So a `cd`
    /// that opens a line is taken from the top, unless it plainly continues from the current
    /// directory.
    pub fn change(&mut self, target: &str, opens_line: bool) {
        let is_top = target.contains("--show-toplevel")
            || target.starts_with(['$', '<'])
                && has_substring(
                    &target.to_lowercase(),
                    &["root", "repo", "worktree", "project"],
                )
                && !target.contains('/');
        let target = path::normalise(target);
        let reached = if is_top || target == "-" {
            Some(String::new())
        } else if path::is_absolute(&target) {
            Some(self.layout.make_relative(&target))
        } else if target.contains(['$', '<', '`', '*']) {
            None
        } else {
            let onward = self
                .directory
                .as_ref()
                .map(|directory| path::join(directory, &target));
            let goes_on = !opens_line
                || target.is_empty()
                || target.starts_with("..")
                || onward
                    .as_ref()
                    .is_some_and(|onward| self.layout.knows(onward));
            if goes_on {
                onward
            } else {
                Some(layout::without_worktree(&target).to_owned())
            }
        };
        let is_inside = |reached: &String| !path::is_outside(reached) && reached.len() < 1024;
        self.move_to(
            reached
                .filter(is_inside)
                .map(|reached| reached.trim_end_matches('/').to_owned()),
        );
    }

    /// Records the toolchain of a command that is known to run in this directory.
    pub fn record_toolchain(&mut self, part: &SimpleCommand) {
        self.toolchain = programs::toolchain_of(&part.words).or(self.toolchain);
    }

    /// Moves to the directory in which `part` makes sense, if it makes no sense in the current one.
    /// That happens when the author forgot a `cd`, or forgot to undo one.
    pub fn move_to_suit(&mut self, part: &SimpleCommand) {
        if let Some(here) = &self.directory
            && let Some(better) = self.better_directory(here, part)
        {
            self.move_to(Some(better.to_owned()));
        }
        self.record_toolchain(part);
    }

    /// A directory that suits `part` better than `here`, judged by the paths that it names and then
    /// by its toolchain.
    fn better_directory(&self, here: &str, part: &SimpleCommand) -> Option<&'a str> {
        let is_path = |word: &String| {
            path::is_possible(word) && !path::is_outside(word) && word.contains(['/', '.'])
        };
        let named = part
            .words
            .iter()
            .map(|word| path::normalise(word))
            .filter(is_path);
        let makefile =
            (part.words[0] == "make" && self.layout.knows(MAKEFILE)).then(|| MAKEFILE.to_owned());
        let paths: Vec<String> = named.chain(makefile).collect();
        let knows_here = |found: &str| self.layout.knows(&path::join(here, found));
        if paths.iter().any(|found| knows_here(found)) {
            return None;
        }
        let starts_at_top = |found: &String| {
            let top = up_to(found, &["/"]);
            self.layout.knows(found)
                || (self.layout.knows(top) || path::is_within(here, top)) && !knows_here(top)
        };
        let toolchain = programs::toolchain_of(&part.words);
        let names_directory = part
            .words
            .iter()
            .any(|word| is_listed_in(up_to(word, &["="]), LOCATING_OPTIONS));
        let runs_files = toolchain.is_some() || is_listed_in(&part.words[0], "sh bash bats");
        let start = paths
            .iter()
            .filter(|found| !self.layout.knows(found))
            .find_map(|found| self.base_directory_of(found));
        if start.is_some() && runs_files && !names_directory {
            return start;
        }
        if paths.iter().any(starts_at_top) {
            return (!here.is_empty()).then_some("");
        }
        let changes_toolchain = toolchain
            .zip(self.toolchain)
            .is_some_and(|(new, old)| new != old);
        let may_move = toolchain.is_some() && (changes_toolchain || !self.is_explicit);
        let names_top = paths
            .iter()
            .any(|found| self.layout.knows(up_to(found, &["/"])));
        may_move.then(|| {
            self.usual_directory(toolchain)
                .filter(|_| !names_directory && !names_top)
                .unwrap_or("")
        })
    }

    /// The directory from which the relative path `short` leads to one of the task's test files.
    fn base_directory_of(&self, short: &str) -> Option<&'a str> {
        let mut tests = self.files.iter().filter(|file| scope::is_test_file(file));
        tests.find_map(|file| file.strip_suffix(short)?.strip_suffix('/'))
    }

    /// The directory in which the rest of the plan runs `toolchain`, provided that most of the
    /// task's files are in it.
    fn usual_directory(&self, toolchain: Option<&str>) -> Option<&'a str> {
        let habits = self.layout.usual_directories.iter().filter(|(_, program)| {
            programs::toolchain_of(std::slice::from_ref(program)) == toolchain
        });
        let mut directories = habits
            .map(|(directory, _)| directory)
            .chain(&self.layout.stated_directories);
        let holds_the_task = |directory: &&String| {
            self.files
                .iter()
                .filter(|file| path::is_within(file, directory))
                .count()
                * 2
                > self.files.len()
        };
        directories.find(holds_the_task).map(String::as_str)
    }

    /// Turns a word of a command into a path from the top. Returns `None` unless it can be a path
    /// in the worktree.
    pub fn resolve(&self, written: &str) -> Option<String> {
        let found = path::normalise(written);
        if path::is_absolute(&found) {
            return Some(self.layout.make_relative(&found))
                .filter(|found| !found.is_empty() && !path::is_outside(found));
        }
        let joined = path::join(self.directory.as_ref()?, &found);
        let joined = if !self.layout.knows(&joined) && self.layout.knows(&found) {
            found
        } else {
            joined
        };
        (path::is_possible(&joined) && !path::is_outside(&joined)).then_some(joined)
    }

    /// Whether a command runs outside the worktree, or names a path outside it.
    pub fn reaches_outside(&self, part: &SimpleCommand) -> bool {
        let Some(directory) = &self.directory else {
            return true;
        };
        // For these programs, a word that starts with a slash may be a pattern and not a path.
        let takes_patterns = is_listed_in(&part.words[0], "grep rg sed awk echo");
        let values = part
            .words
            .iter()
            .flat_map(|word| word.split('='))
            .filter(|value| !value.contains(' ') || value.matches('/').count() > 2);
        values
            .filter(|value| !has_prefix(value, &["//", "/p:", "/dev/null"]))
            .any(|value| {
                let value = path::normalise(value);
                if path::is_within(&value, path::TOP) {
                    return false;
                }
                let is_pattern =
                    takes_patterns && value.starts_with('/') && !layout::is_machine_path(&value);
                value.starts_with('~')
                    || path::is_outside(&path::join(directory, &value)) && !is_pattern
            })
    }
}
