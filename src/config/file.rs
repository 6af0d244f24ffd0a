//! One configuration file, read and checked. Every error points into it.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::{Approvable, CommandUse, Permit};
use crate::agent::{Permissions, Role};
use crate::error::{Error, Result};
use crate::plan::Tier;
use crate::plan::scope;

/// Whose file it is. A repository's file may come from anyone, so it cannot widen what agents may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    Repository,
}

macro_rules! file {
    ($($key:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct ConfigFile {
            $(pub(super) $key: Option<$type>,)*
            pub(super) roles: BTreeMap<Role, String>,
            pub(super) agents: BTreeMap<String, AgentTable>,
        }

        impl ConfigFile {
            /// Every top-level key.
            pub const KEYS: &[&str] = &[$(stringify!($key),)* "roles", "agents"];

            /// This file's settings, and `under`'s for all that this one leaves open.
            pub(super) fn over(self, mut under: Self) -> Self {
                under.roles.extend(self.roles);
                for (name, table) in self.agents {
                    let merged = under.agents.entry(name).or_default();
                    merged.command = table.command.or(merged.command.take());
                    merged.models.extend(table.models);
                }
                Self { $($key: self.$key.or(under.$key),)* roles: under.roles, agents: under.agents }
            }
        }
    };
}

file! {
    agent: String,
    reviewer: String,
    permissions: Spanned<Permissions>,
    permit: Spanned<Vec<Permit>>,
    check: Commands,
    setup: Commands,
    copy: Vec<Glob>,
    keep: Vec<Glob>,
    allow: Vec<Glob>,
    scope: ScopeMode,
    jobs: NonZeroUsize,
    check_jobs: NonZeroUsize,
    revisions: u32,
    concern_limit: u32,
    agent_timeout: Time,
    check_timeout: Time,
    capacity_wait: Time,
    step: bool,
    final_review: bool,
    test_first: bool,
    literal_first: bool,
    notify: ShellOrArgv,
    worktrees: String,
    confine: Spanned<bool>,
    launcher: Vec<String>,
    agent_launcher: Vec<String>,
    check_launcher: Vec<String>,
    worker: String,
    send_copy: bool,
}

impl ConfigFile {
    /// `name` is the file's path as messages should show it.
    pub fn parse(name: &str, bytes: &[u8], owner: Owner) -> Result<Self> {
        let text = str::from_utf8(bytes)
            .map_err(|cause| Error::usage(format!("{name} is not UTF-8 text: {cause}")).hint("Save it as UTF-8."))?;
        let file: Self = toml::from_str(text).map_err(|cause| unreadable(name, text, &cause))?;
        let full = file.permissions.as_ref().filter(|mode| *mode.get_ref() == Permissions::Full);
        let unconfined = file.confine.as_ref().filter(|confine| !confine.get_ref());
        let widening = (full.map(|mode| (mode.span(), "Pass --permissions full, or set")))
            .or(file.permit.as_ref().map(|kinds| (kinds.span(), "Pass --permit, or set")))
            .or(unconfined.map(|confine| (confine.span(), "Set")));
        match widening {
            Some((span, hint)) if owner == Owner::Repository => {
                Err(Error::usage(format!("{name} cannot widen what agents may do: only you can choose that"))
                    .at(name, text, span, "remove this")
                    .hint(format!("{hint} it in your own git-sdd/config.toml.")))
            }
            _ => Ok(file),
        }
    }

    pub(super) fn approvables(&self) -> Vec<Approvable> {
        let shell = |usage, commands: &Option<Commands>| -> Vec<_> {
            commands.iter().flat_map(|list| &list.0).map(|command| Approvable::new(usage, command)).collect()
        };
        let agents = self.agents.values().filter_map(|table| table.command.as_ref());
        (agents.map(|argv| Approvable::argv(CommandUse::Agent, &argv.0)))
            .chain(self.launcher_approvables())
            .chain(self.copy.iter().flatten().map(|path| Approvable::new(CommandUse::Copy, &path.0)))
            .chain(shell(CommandUse::Setup, &self.setup))
            .chain(shell(CommandUse::Check, &self.check))
            .chain(self.notify.iter().map(|command| Approvable::new(CommandUse::Notify, &command.0)))
            .collect()
    }
}

fn unreadable(name: &str, text: &str, cause: &toml::de::Error) -> Error {
    let error = Error::usage(format!("{name}: {}", cause.message()))
        .hint("Correct the file; docs/configuration.md lists every key.");
    let Some(span) = cause.span() else { return error };
    let is_syntax = text.parse::<toml::Table>().is_err();
    let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let mut line = text[start..].char_indices().take_while(|(_, c)| !matches!(c, '\n' | '#'));
    match line.find_map(|(at, c)| Some((start + at, c, lookalike(c)?))).filter(|_| is_syntax) {
        Some((at, c, (what, cure))) => {
            Error::usage(format!("{name}: TOML takes {what} (U+{:04X}) only inside a string", u32::from(c)))
                .at(name, text, at..at + c.len_utf8(), "here")
                .hint(cure)
        }
        None => error.at(name, text, span, "here"),
    }
}

/// The name and the cure of a character that comes with pasted text, and that the eye takes for TOML's own.
fn lookalike(c: char) -> Option<(&'static str, &'static str)> {
    match c {
        '\u{a0}' | '\u{202f}' => Some(("a no-break space", "Type a plain space in its place.")),
        '\u{2000}'..='\u{200a}' | '\u{3000}' => Some(("a typographic space", "Type a plain space in its place.")),
        '\u{200b}'..='\u{200f}' | '\u{2060}' => Some(("an invisible character", "Delete it, or type the line again.")),
        '‘'..='„' => Some(("a curly quote", "Type straight quotes around the value.")),
        _ => None,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentTable {
    pub command: Option<Argv>,
    pub models: BTreeMap<ModelKey, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a tier (mechanical, integration, architecture) or a role, such as spec-reviewer"
)]
pub(super) enum ModelKey {
    Tier(Tier),
    Role(Role),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ScopeMode {
    Reviewed,
    Strict,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// One shell command or several. A blank one is none: it would pass, and verify nothing.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OneOrMany")]
pub(super) struct Commands(pub Vec<String>);

impl From<OneOrMany> for Commands {
    fn from(given: OneOrMany) -> Self {
        let commands = match given {
            OneOrMany::One(command) => vec![command],
            OneOrMany::Many(commands) => commands,
        };
        Self(commands.iter().map(|command| command.trim().to_owned()).filter(|command| !command.is_empty()).collect())
    }
}

/// A shell command, written as one or as a program and its arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OneOrMany")]
pub(super) struct ShellOrArgv(pub String);

impl From<OneOrMany> for ShellOrArgv {
    fn from(given: OneOrMany) -> Self {
        Self(match given {
            OneOrMany::One(command) => command,
            OneOrMany::Many(argv) => Approvable::argv(CommandUse::Notify, &argv).text,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(super) struct Argv(pub Vec<String>);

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

/// A path or a glob inside the checkout, from its top.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Glob(String);

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(given: String) -> Result<Self, String> {
        let glob = given.replace('\\', "/");
        let glob = glob.trim().trim_start_matches("./").trim_end_matches('/');
        if glob.is_empty() || glob.starts_with(['/', '~']) || glob.split('/').any(|part| matches!(part, ".." | ".git"))
        {
            return Err(format!(
                "`{given}` is not a path inside the checkout; write it from the top of the repository"
            ));
        }
        scope::validate(glob)?;
        Ok(Self(glob.to_owned()))
    }
}

pub(super) fn texts(globs: Vec<Glob>) -> Vec<String> {
    globs.into_iter().map(|glob| glob.0).collect()
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Time(pub Duration);

impl TryFrom<toml::Value> for Time {
    type Error = String;

    fn try_from(given: toml::Value) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        (given.as_str().and_then(|text| humantime::parse_duration(text).ok()))
            .filter(|time| !time.is_zero() && *time <= YEAR)
            .map(Self)
            .ok_or_else(|| {
                format!("{given} is not a time between zero and a year; give a unit, as in \"90s\" or \"30m\"")
            })
    }
}
