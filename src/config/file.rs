//! Parses and validates one configuration file. Errors point at the offending text in the file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::Deserialize;
use toml::Spanned;

use super::approvable::shell_words;
use super::values::{Argv, CheckoutGlob, CommandList, ConfigDuration, ShellOrArgv};
use super::{Approvable, CommandUse, Permit};
use crate::agent::{Permissions, Role};
use crate::error::{Error, Result};
use crate::plan::Tier;

/// Whose file is being parsed. A repository's file may come from anyone, so it must not widen what
/// agents may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigOwner {
    User,
    Repository,
}

/// Defines `ConfigFile` from the list of its optional keys, so that its fields, `KEYS` and `over`
/// always agree.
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

            /// Merges two files. A key that this file does not set keeps its value from `under`.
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
    check: CommandList,
    setup: CommandList,
    copy: Vec<CheckoutGlob>,
    keep: Vec<CheckoutGlob>,
    junit: Vec<CheckoutGlob>,
    allow: Vec<CheckoutGlob>,
    scope: ScopeMode,
    jobs: NonZeroUsize,
    check_jobs: NonZeroUsize,
    revisions: u32,
    concern_limit: u32,
    agent_timeout: ConfigDuration,
    silence_timeout: ConfigDuration,
    check_timeout: ConfigDuration,
    capacity_wait: ConfigDuration,
    step: bool,
    final_review: bool,
    test_first: bool,
    literal_first: bool,
    answers: Spanned<BTreeMap<String, String>>,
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
    pub fn parse(name: &str, bytes: &[u8], owner: ConfigOwner) -> Result<Self> {
        let text = str::from_utf8(bytes).map_err(|cause| {
            Error::usage(format!("{name} is not UTF-8 text: {cause}")).hint("Save it as UTF-8.")
        })?;
        let file: Self = toml::from_str(text).map_err(|cause| parse_error(name, text, &cause))?;
        let full = file
            .permissions
            .as_ref()
            .filter(|mode| *mode.get_ref() == Permissions::Full);
        let unconfined = file.confine.as_ref().filter(|confine| !confine.get_ref());
        let widening = (full.map(|mode| (mode.span(), "Pass --permissions full, or set")))
            .or(file
                .permit
                .as_ref()
                .map(|kinds| (kinds.span(), "Pass --permit, or set")))
            .or(file
                .answers
                .as_ref()
                .map(|answers| (answers.span(), "Pass --answer, or set")))
            .or(unconfined.map(|confine| (confine.span(), "Set")));
        match widening {
            Some((span, hint)) if owner == ConfigOwner::Repository => Err(Error::usage(format!(
                "{name} cannot widen what agents may do: only you can choose that"
            ))
            .at(name, text, span, "remove this")
            .hint(format!("{hint} it in your own git-sdd/config.toml."))),
            _ => Ok(file),
        }
    }

    /// Everything that this file asks to run or copy.
    pub(super) fn approvables(&self) -> Vec<Approvable> {
        let agents = self.agents.values().flat_map(|table| &table.command);
        let mut all: Vec<_> = agents
            .map(|argv| Approvable::argv(CommandUse::Agent, &argv.0))
            .collect();
        let mut add = |usage, text: &String| all.push(Approvable::new(usage, text));
        for text in self.launcher_descriptions() {
            add(CommandUse::Launcher, &text);
        }
        for path in self.copy.iter().flatten() {
            add(CommandUse::Copy, &path.0);
        }
        for (usage, list) in [
            (CommandUse::Setup, &self.setup),
            (CommandUse::Check, &self.check),
        ] {
            for command in list.iter().flat_map(|list| &list.0) {
                add(usage, command);
            }
        }
        if let Some(command) = &self.notify {
            add(CommandUse::Notify, &command.0);
        }
        all
    }

    /// An empty launcher needs approval too, because it would take steps out of the user's sandbox.
    fn launcher_descriptions(&self) -> Vec<String> {
        let commands = [
            (&self.launcher, ""),
            (&self.agent_launcher, "for agents: "),
            (&self.check_launcher, "for checks: "),
        ];
        let commands = commands
            .into_iter()
            .filter_map(|(argv, steps)| match argv.as_deref()? {
                [] => Some(format!("{steps}none (run on this machine)")),
                argv => Some(format!("{steps}{}", shell_words(argv))),
            });
        let worker = self.worker.iter().map(|path| format!("its worker: {path}"));
        let copies = (self.send_copy == Some(true)).then(|| "is sent the `copy` files".to_owned());
        commands.chain(worker).chain(copies).collect()
    }
}

/// Explains a TOML error. If the syntax is wrong in a line with a lookalike character, that
/// character is named as the cause.
fn parse_error(name: &str, text: &str, cause: &toml::de::Error) -> Error {
    let error = Error::usage(format!("{name}: {}", cause.message()))
        .hint("Correct the file; docs/configuration.md lists every key.");
    let Some(span) = cause.span() else {
        return error;
    };
    let is_syntax = text.parse::<toml::Table>().is_err();
    let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let mut line = text[start..]
        .char_indices()
        .take_while(|(_, c)| !matches!(c, '\n' | '#'));
    match line
        .find_map(|(at, c)| Some((start + at, c, lookalike(c)?)))
        .filter(|_| is_syntax)
    {
        Some((at, c, (what, hint))) => Error::usage(format!(
            "{name}: TOML takes {what} (U+{:04X}) only inside a string",
            u32::from(c)
        ))
        .at(name, text, at..at + c.len_utf8(), "here")
        .hint(hint),
        None => error.at(name, text, span, "here"),
    }
}

/// Recognizes a character that comes with pasted text and looks like TOML syntax. Returns a
/// description of it, and a hint.
fn lookalike(c: char) -> Option<(&'static str, &'static str)> {
    match c {
        '\u{a0}' | '\u{202f}' => Some(("a no-break space", "Type a plain space in its place.")),
        '\u{2000}'..='\u{200a}' | '\u{3000}' => {
            Some(("a typographic space", "Type a plain space in its place."))
        }
        '\u{200b}'..='\u{200f}' | '\u{2060}' => Some((
            "an invisible character",
            "Delete it, or type the line again.",
        )),
        '‘'..='„' => Some(("a curly quote", "Type straight quotes around the value.")),
        _ => None,
    }
}

/// One `[agents.NAME]` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentTable {
    pub command: Option<Argv>,
    pub models: BTreeMap<ModelKey, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a tier (mechanical, integration, architecture) or a role, such as \
                 spec-reviewer"
)]
pub enum ModelKey {
    Tier(Tier),
    Role(Role),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScopeMode {
    Reviewed,
    Strict,
}
