//! The files that `init` writes: a configuration for the projects in the checkout, and the agents' skill.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::agent::Program;
use crate::config::Config;
use crate::controller::is_installed;
use crate::controller::read_user_config;
use crate::error::{Doing, Error, Result};
use crate::git::Repo;
use crate::plan::scope;
use crate::plan::wording::distinct;
use crate::project::{self, Project, Tree};

pub const SKILL: &str = include_str!("skill.md");

/// Where agents look for a project's skills, and which of them do.
pub const SKILL_FILES: [(&str, &str); 2] =
    [(".claude/skills/git-sdd/SKILL.md", "Claude Code"), (".agents/skills/git-sdd/SKILL.md", "Codex and Gemini CLI")];

/// A configured check runs for every task. With more projects than this, each task is better off with its own.
const MOST_PROJECTS: usize = 3;

/// The text of `.sdd.toml`. What was found is set, and the rest is shown as comments.
pub fn configuration(repo: &Repo) -> Result<String> {
    let checkout = Checkout::of(repo)?;
    let is_manifest = |path: &&String| project::is_input(scope::split(path).1);
    let projects = project::detect(&checkout, &Vec::from_iter(checkout.files.iter().filter(is_manifest).cloned()));
    let setting = |key: &str, usual: &dyn Fn(&Project) -> Option<String>, example: &str| {
        let commands = distinct(projects.iter().filter_map(usual));
        match commands.len() {
            0 => format!("# {key} = [\"{example}\"]"),
            _ if projects.len() <= MOST_PROJECTS => format!("{key} = {}", toml::Value::from(commands)),
            _ => {
                format!("# Left to each task's own project, of the {} here.\n# {key} = [\"{example}\"]", projects.len())
            }
        }
    };
    // The user's own file is under this one, so their choice would be overruled.
    let theirs = Config::new(read_user_config()?, Default::default(), &Default::default()).agent;
    let agent = match Program::first_installed(&|program| is_installed(repo, program)).filter(|_| theirs.is_none()) {
        Some(name) => format!("agent = \"{name}\""),
        None => "# agent = \"claude\"".to_owned(),
    };
    Ok(format!(
        include_str!("sdd.toml.in"),
        agent = agent,
        check = setting("check", &|project| project.check.clone(), "make test"),
        setup = setting("setup", &|project| project.setup.as_ref().map(|setup| setup.command.clone()), "make deps"),
    ))
}

/// Writes a file of the user's, with its directories. One that exists is replaced only by `force`.
pub fn write_file(path: &Path, text: &str, force: bool) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).doing(|| format!("create the directory of {}", path.display()))?;
    match File::options().write(true).create(true).truncate(true).create_new(!force).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(Error::usage(format!("{} exists, and was left as it is", path.display()))
                .hint("Overwrite it with --force."))
        }
        opened => {
            opened.and_then(|mut file| file.write_all(text.as_bytes())).doing(|| format!("write {}", path.display()))
        }
    }
}

/// The files that git would commit: a new project may have no commit yet.
struct Checkout<'a> {
    top: &'a Path,
    files: Vec<String>,
}

impl<'a> Checkout<'a> {
    fn of(repo: &'a Repo) -> Result<Self> {
        let listed = repo.git().args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).run()?;
        let mut files: Vec<_> = listed.split_terminator('\0').map(str::to_owned).collect();
        files.sort();
        Ok(Self { top: &repo.location().top, files })
    }

    fn has_file(&self, path: &str) -> bool {
        self.files.binary_search_by(|file| file.as_str().cmp(path)).is_ok()
    }
}

impl Tree for Checkout<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.has_file(path).then(|| fs::read(self.top.join(path)).ok()).flatten()
    }

    fn exists(&self, path: &str) -> bool {
        path.is_empty() || self.has_file(path) || self.any_file(path, &|_| true)
    }

    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let from = &self.files[self.files.partition_point(|file| *file < prefix)..];
        from.iter().take_while(|file| file.starts_with(&prefix)).any(|file| wanted(file))
    }
}
