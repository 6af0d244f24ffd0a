//! `git sdd init`: builds a configuration for the projects in the checkout, and holds the skill
//! that teaches agents to drive git-sdd.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::agent::{BuiltInCli, cli};
use crate::config::Config;
use crate::controller::{is_installed, read_user_config};
use crate::distinct::distinct;
use crate::error::{Doing, Error, Result};
use crate::git::Repo;
use crate::plan::{Tree, entries_among};
use crate::project::{self, Project};
use crate::store;

pub const SKILL: &str = include_str!("skill.md");

/// A configured check runs for every task. With more projects than this, none is configured, so
/// that each task runs only the check of its own project.
const MAX_PROJECTS: usize = 3;

/// Each path at which some CLI looks for the skill, with the names of the CLIs that look there.
pub fn skill_files() -> impl Iterator<Item = (&'static str, String)> {
    let paths = distinct(BuiltInCli::all().map(|cli| cli.skill_file));
    paths
        .into_iter()
        .map(|path| (path, cli::titles(|cli| cli.skill_file == path)))
}

/// The text of a new `.sdd.toml`. Values that were detected are set, and the other keys appear as
/// comments. Commands that a model proposed and the user approved outrank the detected ones.
pub fn config_text(repo: &Repo) -> Result<String> {
    let checkout = WorkingFiles::of(repo)?;
    let projects = project::detect(&checkout, &project::shallow_dirs(&checkout));
    let proposal = store::proposal::remembered(repo.location())?;
    let setting = |key: &str, command_of: &dyn Fn(&Project) -> Vec<String>, example: &str| {
        let commands = distinct(projects.iter().flat_map(command_of));
        match commands.len() {
            0 => format!("# {key} = [\"{example}\"]"),
            _ if projects.len() <= MAX_PROJECTS => {
                format!("{key} = {}", toml::Value::from(commands))
            }
            _ => {
                format!(
                    "# Left to each task's own project, of the {} here.\n# {key} = [\"{example}\"]",
                    projects.len()
                )
            }
        }
    };
    // `.sdd.toml` overrides the user's own file, so no agent is set here if the user has chosen one
    // there.
    let users_agent =
        Config::new(read_user_config()?, Default::default(), &Default::default()).agent;
    let agent = match BuiltInCli::first_installed(&|program| is_installed(repo, program))
        .filter(|_| users_agent.is_none())
    {
        Some(cli) => format!("agent = \"{}\"", cli.name),
        None => format!("# agent = \"{}\"", BuiltInCli::default().name),
    };
    let list = |key: &str, items: Vec<String>| format!("{key} = {}", toml::Value::from(items));
    let no_copy = "# copy = [\".env\"]".to_owned();
    let (check, setup, copy) = match proposal {
        Some(it) => (
            list("check", it.check),
            list("setup", it.setup),
            if it.copy.is_empty() {
                no_copy
            } else {
                list("copy", it.copy)
            },
        ),
        None => (
            setting(
                "check",
                &|it| it.check().into_iter().chain(&it.lints).cloned().collect(),
                "make test",
            ),
            setting(
                "setup",
                &|it| it.setup().map(|setup| setup.command.clone()).collect(),
                "make deps",
            ),
            no_copy,
        ),
    };
    Ok(format!(
        include_str!("sdd.toml.in"),
        names = cli::names(", "),
        agent = agent,
        check = check,
        setup = setup,
        copy = copy
    ))
}

/// Writes a file that belongs to the user, and creates its directories. An existing file is
/// replaced only if `force` is set.
pub fn write_file(path: &Path, text: &str, force: bool) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .doing(|| format!("create the directory of {}", path.display()))?;
    match File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .create_new(!force)
        .open(path)
    {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(Error::usage(format!(
            "{} exists, and was left as it is",
            path.display()
        ))
        .hint("Overwrite it with --force.")),
        opened => opened
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .doing(|| format!("write {}", path.display())),
    }
}

/// The files in the checkout that git would commit. They are read from disk, because a new project
/// may have no commit yet.
struct WorkingFiles<'a> {
    top: &'a Path,
    files: BTreeSet<String>,
}

impl<'a> WorkingFiles<'a> {
    fn of(repo: &'a Repo) -> Result<Self> {
        let listed = repo
            .git()
            .args([
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ])
            .run()?;
        let files = listed.split_terminator('\0').map(str::to_owned).collect();
        Ok(Self {
            top: &repo.location().top,
            files,
        })
    }
}

impl Tree for WorkingFiles<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        fs::read(self.top.join(self.files.get(path)?)).ok()
    }

    fn exists(&self, path: &str) -> bool {
        path.is_empty() || self.files.contains(path) || self.any_file(path, &|_| true)
    }

    fn entries(&self, dir: &str) -> Vec<String> {
        let from_dir = self
            .files
            .range(dir.to_owned()..)
            .take_while(|file| file.starts_with(dir));
        entries_among(from_dir.map(String::as_str), dir)
    }

    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool {
        let prefix = if dir.is_empty() {
            String::new()
        } else {
            format!("{dir}/")
        };
        self.files
            .range(prefix.clone()..)
            .take_while(|file| file.starts_with(&prefix))
            .any(|file| wanted(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clis_that_read_the_same_skill_file_share_it() {
        let files: Vec<_> = skill_files()
            .map(|(path, readers)| format!("{path}: {readers}"))
            .collect();
        assert_eq!(
            files,
            [
                ".claude/skills/git-sdd/SKILL.md: Claude Code",
                ".agents/skills/git-sdd/SKILL.md: Codex and Gemini CLI"
            ]
        );
    }
}
