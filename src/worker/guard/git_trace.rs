//! Reads git's own log of the git commands that a step's programs ran. Nothing else records who
//! changed a setting.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::Regex;

use crate::error::Result;
use crate::git::{Location, create_private_dir};
use crate::process::StepToken;

/// The variable that names the file to which every git process appends its arguments.
pub const VARIABLE: &str = "GIT_TRACE2";

/// The options of `git` and of `git config` that take the next word.
const OPTIONS_WITH_VALUE: [&str; 12] = [
    "-C",
    "-c",
    "-f",
    "-t",
    "--blob",
    "--comment",
    "--default",
    "--file",
    "--git-dir",
    "--type",
    "--value",
    "--work-tree",
];

/// Creates the directory for the step's log, and returns the path to put in [`VARIABLE`].
pub fn begin(repo: &Location, token: &StepToken) -> Result<PathBuf> {
    let path = path(repo, token);
    path.parent().map_or(Ok(()), create_private_dir)?;
    Ok(path)
}

/// A `git config` command that changes a key, as opposed to one that only reads it.
#[derive(Debug, PartialEq)]
pub struct ConfigWrite {
    key: String,
    /// `None` if the command removes the key.
    value: Option<String>,
}

impl ConfigWrite {
    pub fn is_for_key(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    /// Whether the command gives `key` this value, or removes the key if `value` is `None`. The log
    /// is read line by line, so only the first line of a value is compared.
    pub fn sets(&self, key: &str, value: Option<&str>) -> bool {
        self.is_for_key(key)
            && self.value.as_deref() == value.and_then(|value| value.split('\n').next())
    }

    fn parse(command: &str) -> Option<Self> {
        // A value of several lines leaves its quote open at the end of the first line.
        let words = shlex::split(command).or_else(|| shlex::split(&format!("{command}'")))?;
        let mut words = words.iter().map(String::as_str).skip(1);
        let mut options = Vec::new();
        let mut next_operand = || loop {
            match words.next()? {
                option if OPTIONS_WITH_VALUE.contains(&option) => drop(words.next()),
                option if option.starts_with('-') => options.push(option),
                operand => return Some(operand),
            }
        };
        next_operand().filter(|subcommand| *subcommand == "config")?;
        let first = next_operand()?;
        let key = if matches!(first, "set" | "unset") {
            next_operand()?
        } else {
            first
        };
        if !key.contains('.') || options.iter().any(|option| option.starts_with("--get")) {
            return None;
        }
        let removes =
            first == "unset" || options.iter().any(|option| option.starts_with("--unset"));
        let value = if removes {
            None
        } else {
            Some(words.next()?.to_owned())
        };
        Some(Self {
            key: key.to_owned(),
            value,
        })
    }
}

pub fn config_writes(repo: &Location, token: &StepToken) -> Vec<ConfigWrite> {
    events(repo, token)
        .filter_map(|event| ConfigWrite::parse(event.strip_prefix("start ")?))
        .collect()
}

/// The worktree and the subcommand of each git command that ran inside a worktree, without repeats.
pub fn commands(repo: &Location, token: &StepToken) -> BTreeSet<(PathBuf, String)> {
    let mut commands = BTreeSet::new();
    let mut worktree = None;
    for event in events(repo, token) {
        match event.split_once(' ') {
            Some(("worktree", path)) => worktree = Some(PathBuf::from(path)),
            Some(("cmd_name", names)) => {
                commands.extend(worktree.take().zip(names.split(' ').next().map(Into::into)))
            }
            Some(("exit", _)) => worktree = None,
            _ => {}
        }
    }
    commands
}

/// When the step's first git command started, if the file system records when a file was created.
pub fn started_at(repo: &Location, token: &StepToken) -> Option<SystemTime> {
    path(repo, token)
        .metadata()
        .and_then(|log| log.created())
        .ok()
}

/// Each line of the log, without its prefix of a time and a location in git's source.
fn events(repo: &Location, token: &StepToken) -> impl Iterator<Item = String> {
    static PREFIX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[0-9:.]+ [!-~]+ +").expect("the pattern is valid"));
    let lines = File::open(path(repo, token))
        .into_iter()
        .flat_map(|log| BufReader::new(log).split(b'\n'));
    lines.map_while(Result::ok).map(|line| {
        PREFIX
            .replace(&String::from_utf8_lossy(&line), "")
            .into_owned()
    })
}

pub fn remove(repo: &Location, token: &StepToken) {
    let _ = fs::remove_file(path(repo, token));
}

fn path(repo: &Location, token: &StepToken) -> PathBuf {
    repo.sdd_dir().join("traces").join(&token.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_changes_a_key_is_a_write() {
        for (command, expected) in [
            ("git config a.b", None),
            ("git config --default x a.b", None),
            ("git config --get a.b pattern", None),
            ("git config get a.b", None),
            ("git log config a.b x", None),
            ("git -C dir config --local a.b 'x y'", Some(Some("x y"))),
            (
                "git config set --file f a.b 'first line",
                Some(Some("first line")),
            ),
            ("git config --unset-all a.b", Some(None)),
            ("git config unset a.b", Some(None)),
        ] {
            let expected = expected.map(|value| ConfigWrite {
                key: "a.b".into(),
                value: value.map(Into::into),
            });
            assert_eq!(ConfigWrite::parse(command), expected, "{command}");
        }
    }
}
