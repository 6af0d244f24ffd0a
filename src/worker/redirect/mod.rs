//! Rewrites paths that lead into the user's checkout so that they lead into a worktree. A step then
//! works on the task's files and not on the user's.
//!
//! It rewrites commands, variables and briefs. It does not look inside the scripts and programs
//! that those start.

mod find;
mod python;
mod quote;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use find::CheckoutPathFinder;
use find::{Mention, USERS_CHECKOUT, joined};
use quote::Quoting;

use crate::agent::{BuiltInCli, brief};
use crate::git::Git;
use crate::plan::UserCheckout;
use crate::plan::path::TOP;
use crate::plan::wording::is_listed_in;

/// Variables that list directories to search in order. They can name the worktree's directory first
/// and the user's after it.
const SEARCH_PATHS: [&str; 4] = ["PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH"];

/// Whether the variable locates the user's own settings or logins. Such a variable is never
/// redirected, because a task must not be able to configure git or its own reviewer.
fn locates_settings(variable: &str) -> bool {
    let is_prefix = |start: &&str| variable.starts_with(start);
    ["XDG_", "GIT_CONFIG"].iter().any(is_prefix)
        || BuiltInCli::all().any(|cli| {
            is_prefix(&cli.settings.home_variable)
                || cli.settings.location_variables.iter().any(is_prefix)
        })
}

/// Describes the checkout at `top` to the plan reader, which uses it to rewrite the paths in a
/// plan's commands.
pub fn user_checkout(top: &Path) -> UserCheckout {
    let finder = CheckoutPathFinder::new(top);
    UserCheckout::new(move |script| start_with(TOP, script, &finder, |_| true))
}

/// Rewrites `script` so that some of its paths always lead to the user's own files. `is_users` is
/// given each path from the top of the checkout, and picks them.
pub fn pin_to_checkout(top: &Path, script: &str, is_users: impl Fn(&Path) -> bool) -> String {
    start_with(
        USERS_CHECKOUT,
        script,
        &CheckoutPathFinder::new(top),
        |mention| is_users(&mention.path),
    )
}

/// Rewrites the paths in `script` that `is_wanted` picks, so that they start with the variable
/// `name` in place of the checkout.
fn start_with(
    name: &str,
    script: &str,
    finder: &CheckoutPathFinder,
    is_wanted: impl Fn(&Mention) -> bool,
) -> String {
    let mut mentions = finder.mentions(script);
    mentions.retain(|mention| !mention.is_pinned && is_wanted(mention));
    replace(script, mentions, |mention| {
        let entry =
            Quoting::after(&script[..mention.span.start]).literal(&mention.entry.to_string_lossy());
        if entry.is_empty() {
            name.to_owned()
        } else {
            format!("{name}/{entry}")
        }
    })
}

/// Redirects the paths that `finder` finds to `worktree`.
pub struct Redirect<'a> {
    pub finder: CheckoutPathFinder,
    pub worktree: &'a Path,
}

impl Redirect<'_> {
    /// Redirects a command that we run ourselves.
    pub fn script(&self, script: &str) -> String {
        self.rewrite(script, |mention| {
            let before = &script[..mention.span.start];
            let quoting = Quoting::after(before);
            let stays = self.stays_in_command(mention);
            // An earlier command of the script may build the ignored file that the worktree still
            // lacks. So the shell chooses between the two files when it gets there.
            if stays
                && !mention.is_pinned
                && before.contains(['&', ';', '\n'])
                && !before.contains("<<")
            {
                let word = |path: &Path| quote::word(&path.to_string_lossy());
                return quoting.output_of(&format!(
                    "test -e {} && echo {} || echo {}",
                    word(&self.worktree.join(&mention.path)),
                    word(&self.start(mention, false)),
                    word(&self.start(mention, true)),
                ));
            }
            quoting.literal(&encoded_after(&self.start(mention, stays), before))
        })
    }

    /// Redirects a `setup` command. Where the command copies or links one of the user's ignored
    /// files, the path keeps leading to the user's file, even though an earlier run has left a file
    /// of that name in the worktree.
    pub fn setup(&self, script: &str) -> String {
        self.script(&start_with(
            USERS_CHECKOUT,
            script,
            &self.finder,
            |mention| {
                let command = script[..mention.span.start]
                    .rsplit(['&', ';', '|', '\n'])
                    .next()
                    .unwrap_or_default();
                let copies = command
                    .split_whitespace()
                    .next()
                    .is_some_and(|program| is_listed_in(program, "cp ln rsync"));
                copies && self.is_users_own(mention, &mention.path)
            },
        ))
    }

    /// Redirects a command that an agent may run. Unlike [`Self::script`], this adds no command
    /// substitution, which the agents' permission rules could not allow.
    pub fn command(&self, command: &str) -> String {
        self.rewrite(command, |mention| {
            let before = &command[..mention.span.start];
            Quoting::after(before).literal(&encoded_after(
                &self.start(mention, self.stays_in_command(mention)),
                before,
            ))
        })
    }

    /// Redirects a brief that lists `commands`. The diffs in the brief stay as they are.
    pub fn brief(&self, text: &str, commands: &[String]) -> String {
        let commands = commands
            .iter()
            .map(|command| (brief::code(command), brief::code(&self.command(command))));
        let commands: Vec<_> = commands
            .filter(|(written, redirected)| written != redirected)
            .collect();
        let redirected = brief::map_outside_diffs(text, |part| {
            let part = commands
                .iter()
                .fold(part.to_owned(), |part, (written, redirected)| {
                    part.replace(written, redirected)
                });
            self.plain_text(&part)
        });
        if redirected == text {
            return redirected;
        }
        brief::with_redirection(
            &redirected,
            &self.finder.top.to_string_lossy(),
            &self.worktree.to_string_lossy(),
        )
    }

    /// The value that the variable has in the worktree.
    pub fn variable(&self, name: &str, value: &str) -> String {
        if matches!(name, "HOME" | "TMPDIR") || locates_settings(name) {
            return value.to_owned();
        }
        // If the checkout is a home directory, even a tracked directory holds the user's own
        // programs and data. So only paths to files are redirected there.
        let stays = |mention: &Mention| {
            if self.finder.holds_home {
                !self.worktree.join(&mention.path).is_file()
            } else {
                self.stays(mention)
            }
        };
        if !SEARCH_PATHS.contains(&name) {
            return self.plain_text_with(value, stays);
        }
        let mut dirs = Vec::new();
        for dir in value.split(':') {
            let ours = self.plain_text_with(dir, |_| false);
            let falls_back = ours != dir && self.plain_text_with(dir, stays) != ours;
            dirs.push(ours);
            dirs.extend(falls_back.then(|| dir.to_owned()));
        }
        dirs.join(":")
    }

    /// The paths in `script` that still lead to the user's files once it is redirected.
    pub fn paths_in_checkout(&self, script: &str) -> Vec<PathBuf> {
        self.finder
            .mentions(script)
            .iter()
            .filter(|it| self.stays_in_command(it))
            .map(Mention::users_path)
            .collect()
    }

    /// Redirects text that no shell reads, and that therefore needs no quoting.
    fn plain_text(&self, text: &str) -> String {
        self.plain_text_with(text, |mention| {
            self.stays(mention) || self.is_users_document(mention)
        })
    }

    fn plain_text_with(&self, text: &str, stays: impl Fn(&Mention) -> bool) -> String {
        self.rewrite(text, |mention| {
            match (&text[mention.span.clone()], stays(mention)) {
                (written, true) if ![TOP, USERS_CHECKOUT].contains(&written) => written.to_owned(),
                (_, stays) => {
                    encoded_after(&self.start(mention, stays), &text[..mention.span.start])
                }
            }
        })
    }

    fn rewrite(&self, text: &str, new: impl Fn(&Mention) -> String) -> String {
        let mut mentions = self.finder.mentions(text);
        // If the checkout is the home directory, the worktree lies inside it. A path that already
        // leads to the worktree is left alone.
        mentions.retain(|mention| !mention.users_path().starts_with(self.worktree));
        replace(text, mentions, new)
    }

    /// The path that replaces the mention's span.
    fn start(&self, mention: &Mention, stays: bool) -> PathBuf {
        joined(
            if stays { &mention.top } else { self.worktree },
            &mention.entry,
        )
    }

    /// Whether the path should keep leading to the user's checkout. That is so if it is pinned, or
    /// leads to something that only the user has and that no commit could bring, such as
    /// credentials.
    fn stays(&self, mention: &Mention) -> bool {
        let lacking = mention
            .path
            .ancestors()
            .take_while(|path| self.worktree.join(path).symlink_metadata().is_err());
        mention.is_pinned
            || lacking
                .last()
                .is_some_and(|outermost| self.is_users_own(mention, outermost))
    }

    /// Like [`Self::stays`], but a directory is redirected even so. A command could enter that
    /// directory or build in it, and would then work on the user's files.
    fn stays_in_command(&self, mention: &Mention) -> bool {
        (mention.is_pinned || self.finder.holds_home || !mention.users_path().is_dir())
            && self.stays(mention)
    }

    /// Whether the path leads to a document that only the user has, such as a specification that is
    /// not committed.
    fn is_users_document(&self, mention: &Mention) -> bool {
        mention.path.extension().is_some_and(|extension| {
            is_listed_in(&extension.to_string_lossy(), "adoc md pdf rst txt")
        }) && mention.users_path().is_file()
            && !self.worktree.join(&mention.path).exists()
    }

    /// Whether the path exists in the user's checkout, and git ignores either the path or its
    /// ancestor `above`.
    fn is_users_own(&self, mention: &Mention, above: &Path) -> bool {
        let Mention { top, path, .. } = mention;
        if top.join(path).symlink_metadata().is_err() {
            return false;
        }
        // Both are tried. Git gives no answer for a path behind a link or in a nested repository,
        // and a directory that is not ignored may ignore its own files.
        self.finder.holds_home
            || is_ignored(&top.join(above))
            || above != path && is_ignored(&top.join(path))
    }
}

fn is_ignored(path: &Path) -> bool {
    let Some((dir, name)) = path.parent().zip(path.file_name()) else {
        return false;
    };
    Git::at(dir)
        .without_hooks()
        .args(["check-ignore", "--quiet", "--"])
        .arg(Path::new(".").join(name))
        .run()
        .is_ok()
}

/// Spells `path` to follow the text `before`: in a `file://` URL it is percent-encoded.
fn encoded_after(path: &Path, before: &str) -> String {
    let path = path.to_string_lossy();
    if before.ends_with("file://") {
        path.replace('%', "%25").replace(' ', "%20")
    } else {
        path.into_owned()
    }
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
