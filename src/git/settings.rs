//! Git's configuration, as the `git` binary sees it in the user's checkout. libgit2 is not used to
//! read it, because it misses `git -c` and some conditional includes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Repo;
use crate::error::Result;

/// Each key with its values in order. Section and variable names are in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitSettings {
    values: BTreeMap<String, Vec<String>>,
    entries: Vec<ConfigEntry>,
}

/// A value that a file gives to a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigEntry {
    pub file: PathBuf,
    pub key: String,
    pub value: String,
}

impl ConfigEntry {
    pub fn is_same_key(&self, other: &Self) -> bool {
        self.file == other.file && self.key == other.key
    }
}

impl GitSettings {
    /// The last value of `key`, which is the one that git uses.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key)?.last().map(String::as_str)
    }

    pub fn all(&self, key: &str) -> &[String] {
        self.values.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).map(git2::Config::parse_bool) == Some(Ok(true))
    }

    /// The entries that come from files. Those from the command line are left out.
    pub fn file_entries(&self) -> &[ConfigEntry] {
        &self.entries
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.values
            .iter()
            .map(|(key, values)| (key.as_str(), values.as_slice()))
    }
}

impl Repo {
    pub fn settings(&self) -> Result<GitSettings> {
        let mut settings = GitSettings::default();
        let listed = self
            .git()
            .args(["config", "--list", "--show-origin", "-z"])
            .run()?;
        for [origin, entry] in listed
            .split_terminator('\0')
            .collect::<Vec<_>>()
            .as_chunks()
            .0
        {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            settings
                .values
                .entry(key.to_owned())
                .or_default()
                .push(value.to_owned());
            if let Some(file) = origin.strip_prefix("file:") {
                settings.entries.push(ConfigEntry {
                    file: self.location.top.join(file),
                    key: key.to_owned(),
                    value: value.to_owned(),
                });
            }
        }
        Ok(settings)
    }

    /// Replaces the entry `old` in its file with `value`, or removes the entry if `value` is
    /// `None`.
    pub fn replace_config_entry(&self, old: &ConfigEntry, value: Option<&str>) -> Result<()> {
        let git = self
            .git()
            .args(["config", "--fixed-value", "--file"])
            .arg(&old.file);
        let git = match value {
            Some(value) => git.args(["--replace-all", "--", &old.key, value]),
            None => git.args(["--unset-all", "--", &old.key]),
        };
        // Git exits with 5 if another program has changed the entry in the meantime.
        git.arg(&old.value).accepting(&[0, 5]).map(drop)
    }
}
