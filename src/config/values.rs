//! The values in a configuration file that are checked or normalized as they are deserialized.

use std::time::Duration;

use serde::Deserialize;

use super::approvable::shell_words;
use crate::plan::scope;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// One shell command or a list of them. Blank commands are dropped, because a blank check would
/// pass and verify nothing.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct CommandList(pub Vec<String>);

impl From<OneOrMany> for CommandList {
    fn from(given: OneOrMany) -> Self {
        let commands = match given {
            OneOrMany::One(command) => vec![command],
            OneOrMany::Many(commands) => commands,
        };
        Self(
            commands
                .iter()
                .map(|command| command.trim().to_owned())
                .filter(|command| !command.is_empty())
                .collect(),
        )
    }
}

/// A shell command, written either as a string or as a list of a program and its arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct ShellOrArgv(pub String);

impl From<OneOrMany> for ShellOrArgv {
    fn from(given: OneOrMany) -> Self {
        Self(match given {
            OneOrMany::One(command) => command,
            OneOrMany::Many(argv) => shell_words(&argv),
        })
    }
}

/// A program and its arguments. The program is never empty.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Argv(pub Vec<String>);

impl TryFrom<Vec<String>> for Argv {
    type Error = &'static str;

    fn try_from(argv: Vec<String>) -> Result<Self, Self::Error> {
        if argv.first().is_some_and(|program| !program.is_empty()) {
            Ok(Self(argv))
        } else {
            Err("a command needs a program, as in [\"my-agent\", \"--quiet\"]")
        }
    }
}

/// A path or a glob that stays inside the checkout, relative to its top.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CheckoutGlob(pub String);

impl TryFrom<String> for CheckoutGlob {
    type Error = String;

    fn try_from(given: String) -> Result<Self, String> {
        let glob = given.replace('\\', "/");
        let glob = glob.trim().trim_start_matches("./").trim_end_matches('/');
        if glob.is_empty()
            || glob.starts_with(['/', '~'])
            || glob.split('/').any(|part| matches!(part, ".." | ".git"))
        {
            return Err(format!(
                "`{given}` is not a path inside the checkout; write it from the top of the \
                 repository"
            ));
        }
        scope::validate(glob)?;
        Ok(Self(glob.to_owned()))
    }
}

pub fn glob_patterns(globs: Vec<CheckoutGlob>) -> Vec<String> {
    globs.into_iter().map(|glob| glob.0).collect()
}

/// A duration with a unit, such as "90s", of more than zero and at most a year.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct ConfigDuration(pub Duration);

impl TryFrom<toml::Value> for ConfigDuration {
    type Error = String;

    fn try_from(given: toml::Value) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        (given
            .as_str()
            .and_then(|text| humantime::parse_duration(text).ok()))
        .filter(|time| !time.is_zero() && *time <= YEAR)
        .map(Self)
        .ok_or_else(|| {
            format!(
                "{given} is not a time between zero and a year; give a unit, as in \"90s\" or \
                 \"30m\""
            )
        })
    }
}
