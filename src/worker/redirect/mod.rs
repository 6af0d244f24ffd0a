//! Sends paths into the user's checkout to a worktree, so that a step works on the task's files and not on the user's.
//!
//! It rewrites commands, variables and briefs. It does not look inside the scripts and programs that those start.

mod find;
mod python;
mod quote;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use find::Finder;
use find::{Mention, USERS, joined};
use quote::Quoting;

use crate::agent::brief;
use crate::git::Git;
use crate::plan::UserCheckout;
use crate::plan::path::TOP;
use crate::plan::wording::among;

/// Lists that are searched in order, and so can name the worktree's directory and then the user's.
const SEARCH_PATHS: [&str; 4] = ["PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH"];

/// How the names start of variables that say where the user's own settings and logins are. A task must not get to
/// configure its own reviewer, or git.
const SETTINGS: [&str; 6] =
    ["XDG_", "GIT_CONFIG", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_", "GEMINI_SYSTEM_MD"];

/// The checkout at `top`, for reading a plan.
pub fn checkout(top: &Path) -> UserCheckout {
    let finder = Finder::new(top);
    UserCheckout::new(move |script| start_with(TOP, script, &finder, |_| true))
}

/// `script` with the paths that `is_users` picks, given from the top, fixed to lead to the user's own files.
pub fn pinned(top: &Path, script: &str, is_users: impl Fn(&Path) -> bool) -> String {
    start_with(USERS, script, &Finder::new(top), |mention| is_users(&mention.path))
}

/// `script` with `name` standing for the checkout in the paths that `is_wanted` picks.
fn start_with(name: &str, script: &str, finder: &Finder, is_wanted: impl Fn(&Mention) -> bool) -> String {
    let mut mentions = finder.mentions(script);
    mentions.retain(|mention| !mention.is_pinned && is_wanted(mention));
    replace(script, mentions, |mention| {
        let entry = Quoting::after(&script[..mention.span.start]).literal(&mention.entry.to_string_lossy());
        if entry.is_empty() { name.to_owned() } else { format!("{name}/{entry}") }
    })
}

pub struct Redirect<'a> {
    pub finder: Finder,
    pub worktree: &'a Path,
}

impl Redirect<'_> {
    /// A command that we run ourselves.
    pub fn script(&self, script: &str) -> String {
        self.rewrite(script, |mention| {
            let before = &script[..mention.span.start];
            let quoting = Quoting::after(before);
            let stays = self.stays_in_command(mention);
            // An earlier command of the script may build the ignored file that the worktree still lacks.
            if stays && !mention.is_pinned && before.contains(['&', ';', '\n']) && !before.contains("<<") {
                let word = |path: &Path| quote::word(&path.to_string_lossy());
                return quoting.output_of(&format!(
                    "test -e {} && echo {} || echo {}",
                    word(&self.worktree.join(&mention.path)),
                    word(&self.start(mention, false)),
                    word(&self.start(mention, true)),
                ));
            }
            quoting.literal(&spelled(&self.start(mention, stays), before))
        })
    }

    /// A `setup` command. What it copies or links of the user's ignored files stays theirs, although the worktree
    /// has a file of that name once the command has run.
    pub fn setup(&self, script: &str) -> String {
        self.script(&start_with(USERS, script, &self.finder, |mention| {
            let command = script[..mention.span.start].rsplit(['&', ';', '|', '\n']).next().unwrap_or_default();
            let copies = command.split_whitespace().next().is_some_and(|program| among(program, "cp ln rsync"));
            copies && self.is_users_own(mention, &mention.path)
        }))
    }

    /// A command that an agent may run. It gets no substitution, which the agents' rules could not allow.
    pub fn command(&self, command: &str) -> String {
        self.rewrite(command, |mention| {
            let before = &command[..mention.span.start];
            Quoting::after(before).literal(&spelled(&self.start(mention, self.stays_in_command(mention)), before))
        })
    }

    /// A brief that lists `commands`. Its diffs stay as they are.
    pub fn brief(&self, text: &str, commands: &[String]) -> String {
        let commands = commands.iter().map(|command| (brief::code(command), brief::code(&self.command(command))));
        let commands: Vec<_> = commands.filter(|(written, redirected)| written != redirected).collect();
        let redirected = brief::map_outside_diffs(text, |part| {
            self.plain(
                &commands.iter().fold(part.to_owned(), |part, (written, redirected)| part.replace(written, redirected)),
            )
        });
        if redirected == text {
            return redirected;
        }
        brief::with_redirection(&redirected, &self.finder.top.to_string_lossy(), &self.worktree.to_string_lossy())
    }

    /// The value that the variable has in the worktree.
    pub fn variable(&self, name: &str, value: &str) -> String {
        if matches!(name, "HOME" | "TMPDIR") || SETTINGS.iter().any(|start| name.starts_with(start)) {
            return value.to_owned();
        }
        // In a home directory, a directory that git tracks has the user's own programs and data in it too.
        let stays = |mention: &Mention| {
            if self.finder.holds_home { !self.worktree.join(&mention.path).is_file() } else { self.stays(mention) }
        };
        if !SEARCH_PATHS.contains(&name) {
            return self.plain_by(value, stays);
        }
        let mut dirs = Vec::new();
        for dir in value.split(':') {
            let ours = self.plain_by(dir, |_| false);
            let falls_back = ours != dir && self.plain_by(dir, stays) != ours;
            dirs.push(ours);
            dirs.extend(falls_back.then(|| dir.to_owned()));
        }
        dirs.join(":")
    }

    /// The paths in `script` that still lead to the user's files once it is redirected.
    pub fn paths_in_checkout(&self, script: &str) -> Vec<PathBuf> {
        self.finder.mentions(script).iter().filter(|it| self.stays_in_command(it)).map(Mention::users_path).collect()
    }

    /// Text that no shell reads.
    fn plain(&self, text: &str) -> String {
        self.plain_by(text, |mention| self.stays(mention) || self.is_users_document(mention))
    }

    fn plain_by(&self, text: &str, stays: impl Fn(&Mention) -> bool) -> String {
        self.rewrite(text, |mention| match (&text[mention.span.clone()], stays(mention)) {
            (written, true) if ![TOP, USERS].contains(&written) => written.to_owned(),
            (_, stays) => spelled(&self.start(mention, stays), &text[..mention.span.start]),
        })
    }

    fn rewrite(&self, text: &str, new: impl Fn(&Mention) -> String) -> String {
        let mut mentions = self.finder.mentions(text);
        // The worktrees of a checkout that is the home directory lie inside it.
        mentions.retain(|mention| !mention.users_path().starts_with(self.worktree));
        replace(text, mentions, new)
    }

    /// What takes the place of the mention's span.
    fn start(&self, mention: &Mention, stays: bool) -> PathBuf {
        joined(if stays { &mention.top } else { self.worktree }, &mention.entry)
    }

    /// Whether the path leads to something that only the user has and no commit could bring, as credentials are.
    fn stays(&self, mention: &Mention) -> bool {
        let lacking = mention.path.ancestors().take_while(|path| self.worktree.join(path).symlink_metadata().is_err());
        mention.is_pinned || lacking.last().is_some_and(|outermost| self.is_users_own(mention, outermost))
    }

    /// A command may enter a directory or build in it, and would then work on the user's files. So only a file stays.
    fn stays_in_command(&self, mention: &Mention) -> bool {
        (mention.is_pinned || self.finder.holds_home || !mention.users_path().is_dir()) && self.stays(mention)
    }

    /// Whether the path leads to something to read that only the user has, such as a specification that is not committed.
    fn is_users_document(&self, mention: &Mention) -> bool {
        mention.path.extension().is_some_and(|extension| among(&extension.to_string_lossy(), "adoc md pdf rst txt"))
            && mention.users_path().is_file()
            && !self.worktree.join(&mention.path).exists()
    }

    /// Whether the user has the path and git ignores it, or `above`, a directory that it lies in.
    fn is_users_own(&self, mention: &Mention, above: &Path) -> bool {
        let Mention { top, path, .. } = mention;
        if top.join(path).symlink_metadata().is_err() {
            return false;
        }
        // Git says nothing of a path behind a link or in a nested repository, and a directory may ignore its own files.
        self.finder.holds_home || is_ignored(&top.join(above)) || above != path && is_ignored(&top.join(path))
    }
}

fn is_ignored(path: &Path) -> bool {
    let Some((dir, name)) = path.parent().zip(path.file_name()) else { return false };
    Git::at(dir).unhooked().args(["check-ignore", "--quiet", "--"]).arg(Path::new(".").join(name)).run().is_ok()
}

/// `path` as it has to be written after `before`.
fn spelled(path: &Path, before: &str) -> String {
    let path = path.to_string_lossy();
    if before.ends_with("file://") { path.replace('%', "%25").replace(' ', "%20") } else { path.into_owned() }
}

fn replace(text: &str, mentions: Vec<Mention>, new: impl Fn(&Mention) -> String) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    for mention in mentions {
        replaced += &text[copied..mention.span.start];
        replaced += &new(&mention);
        copied = mention.span.end;
    }
    replaced + &text[copied..]
}
