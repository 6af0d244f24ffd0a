//! Finds the secret values in variables and in `copy` files, masks them in text, and detects them
//! in files.
//!
//! A value that the repository already holds is not a secret. Finding that out means reading a
//! whole tree, so it is done only once a value has turned up somewhere.

mod public;
mod values;
mod variables;

use std::cell::OnceCell;
use std::fs::File;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::values::FoundSecrets;
pub use self::values::assignments;
use crate::error::{Doing, Error, Result};
use crate::git::{Location, Repo};
use crate::id::Rev;
use crate::plan::scope;
use crate::run::CheckResult;
use crate::run::job::Outcome;
use crate::slots::{CopiedFiles, disk};

const MASK: &str = "[secret]";

pub struct Secrets {
    /// Every value that looks like a secret.
    candidates: SecretMatcher,
    repo: Location,
    /// The commit whose values are public. `None` stands for the HEAD of the user's checkout.
    rev: Option<Rev>,
    /// The candidates that the commit does not hold. The inner value is `None` if the search of
    /// the commit failed.
    confirmed: OnceCell<Option<SecretMatcher>>,
}

impl Secrets {
    /// Finds the secrets in `copies` and in `variables`, which are pairs of a name and a value. A
    /// value that the commit `rev` holds is public. Without `rev`, the HEAD of the user's checkout
    /// decides.
    pub fn new(
        repo: &Location,
        copies: &CopiedFiles,
        variables: impl Iterator<Item = (String, String)>,
        rev: Option<&Rev>,
    ) -> Result<Self> {
        let mut found = FoundSecrets::new();
        // Instructions are prose for agents, who could not follow them with their words masked.
        for (_, content) in copies
            .iter()
            .filter(|(path, _)| !scope::is_instruction_file(path))
        {
            values::find(&content.to_str_lossy(), &mut found);
        }
        for (name, value) in variables {
            variables::find(&name, &value, &mut found);
        }
        Ok(Self {
            candidates: SecretMatcher::new(found)?,
            repo: repo.clone(),
            rev: rev.cloned(),
            confirmed: OnceCell::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.candidates.found.is_empty()
    }

    /// If `bytes` hold a secret, returns the key or variable that the secret belongs to.
    pub fn key_in_bytes(&self, bytes: &[u8]) -> Option<&str> {
        self.candidates
            .key_in_bytes(bytes)
            .and_then(|_| self.confirmed().key_in_bytes(bytes))
    }

    /// Like [`Self::key_in_bytes`], for the file `path` in `dir`. It searches the path, and the
    /// file's content or the link's target.
    pub fn key_in_file(&self, dir: &Path, path: &[u8]) -> Option<&str> {
        self.candidates
            .key_in_file(dir, path)
            .and_then(|_| self.confirmed().key_in_file(dir, path))
    }

    pub fn mask(&self, text: &str) -> String {
        if self.candidates.masker.is_match(text) {
            self.confirmed().mask(text)
        } else {
            text.into()
        }
    }

    /// Masks every string in `data`.
    pub fn mask_all<T: Serialize + DeserializeOwned>(&self, data: T) -> Result<T> {
        if self.is_empty() {
            return Ok(data);
        }
        let masked = serde_json::to_value(data).and_then(|mut value| {
            self.mask_value(&mut value);
            serde_json::from_value(value)
        });
        masked.doing(|| "mask the secrets in a reply")
    }

    /// Masks all the output of other programs in `outcome`. Commands and commit ids stay as they
    /// are, since they are looked up later.
    pub fn mask_outcome(&self, outcome: Outcome) -> Result<Outcome> {
        Ok(match outcome {
            Outcome::Edited { reply, work, flaws } => Outcome::Edited {
                reply: self.mask_all(reply)?,
                work,
                flaws: self.mask_all(flaws)?,
            },
            Outcome::Checked {
                results,
                work,
                restored,
            } => {
                let mask = |result: CheckResult| result.with_texts(&|text| self.mask(text));
                Outcome::Checked {
                    results: results.into_iter().map(mask).collect(),
                    work,
                    restored,
                }
            }
            Outcome::Consulted(_) | Outcome::Tampered(_) | Outcome::Lost(_) => {
                self.mask_all(outcome)?
            }
            // Hooks never run behind a launcher, so their output was masked as it was read.
            Outcome::Hooked { .. } | Outcome::Tried(_) => outcome,
            Outcome::Ready | Outcome::Rebased(_) | Outcome::Conflict(_) | Outcome::Interrupted => {
                outcome
            }
        })
    }

    /// The finding about a file that was left out of a snapshot because it holds the secret of
    /// `key`.
    pub fn leak_finding(&self, path: &str, key: &str) -> String {
        let which = if key.is_empty() {
            String::new()
        } else {
            format!(" (`{key}`)")
        };
        let finding = format!(
            "`{path}` held a secret value{which}, so its change was left out. Read the value at \
             run time instead."
        );
        self.mask(&finding)
    }

    /// Masks an error's message, which may quote the output of a filter or a launcher.
    pub fn mask_error(&self, mut error: Error) -> Error {
        error.message = self.mask(&error.message);
        error
    }

    fn mask_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_value(field)),
            _ => {}
        }
    }

    /// The candidates that really are secrets. If git cannot say which are public, they all count
    /// as secrets.
    fn confirmed(&self) -> &SecretMatcher {
        let confirm = || {
            self.confirm()
                .inspect_err(|error| tracing::debug!(%error, "no value is public"))
                .ok()
        };
        self.confirmed
            .get_or_init(confirm)
            .as_ref()
            .unwrap_or(&self.candidates)
    }

    fn confirm(&self) -> Result<SecretMatcher> {
        let repo = Repo::open(&self.repo)?;
        let rev = match &self.rev {
            Some(rev) => rev.clone(),
            None => repo
                .head()?
                .ok_or_else(|| Error::failure("the repository has no commit"))?,
        };
        let found = &self.candidates.found;
        let values: Vec<_> = found.iter().map(|(value, _)| value.clone()).collect();
        let judged = found.iter().zip(public::find(&repo, &rev, &values)?);
        SecretMatcher::new(
            judged
                .filter(|(_, is_public)| !is_public)
                .map(|(found, _)| found.clone())
                .collect(),
        )
    }
}

/// Searches for a fixed set of values.
struct SecretMatcher {
    /// Each value, and its key.
    found: Vec<(String, String)>,
    /// The searcher for masking. The longest match wins, and each value also matches in its
    /// JSON-escaped spelling.
    masker: AhoCorasick,
    /// The searcher for files, which may be larger than memory. It is separate because only a
    /// searcher that takes the first match can read a stream.
    finder: OnceCell<Option<AhoCorasick>>,
}

impl SecretMatcher {
    fn new(found: FoundSecrets) -> Result<Self> {
        let in_json = found
            .keys()
            .map(|value| Value::from(value.as_str()).to_string());
        let spellings = in_json
            .map(|quoted| quoted[1..quoted.len() - 1].to_owned())
            .chain(found.keys().cloned());
        let masker = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(spellings)
            .doing(|| "index the secrets")?;
        Ok(Self {
            found: found.into_iter().collect(),
            masker,
            finder: OnceCell::new(),
        })
    }

    fn mask(&self, text: &str) -> String {
        self.masker
            .replace_all(text, &vec![MASK; self.masker.patterns_len()])
    }

    fn key_in_bytes(&self, bytes: &[u8]) -> Option<&str> {
        Some(&self.found[self.finder()?.find(bytes)?.pattern().as_usize()].1)
    }

    fn key_in_file(&self, dir: &Path, path: &[u8]) -> Option<&str> {
        let finder = self.finder()?;
        let file = disk::join(dir, path);
        self.key_in_bytes(path).or_else(|| match file.read_link() {
            Ok(target) => self.key_in_bytes(target.as_os_str().as_encoded_bytes()),
            Err(_) if file.is_file() => {
                let first = finder
                    .stream_find_iter(File::open(&file).ok()?)
                    .next()?
                    .ok()?;
                Some(&self.found[first.pattern().as_usize()].1)
            }
            Err(_) => None,
        })
    }

    fn finder(&self) -> Option<&AhoCorasick> {
        if self.found.is_empty() {
            return None;
        }
        self.finder
            .get_or_init(|| AhoCorasick::new(self.found.iter().map(|(value, _)| value)).ok())
            .as_ref()
    }
}

/// Masks the secrets in the value of the setting `name`, so that it can be shown and journalled.
/// They are masked even if the repository holds them.
pub fn conceal(name: &str, value: &str) -> String {
    let mut found = FoundSecrets::new();
    variables::find(name, value, &mut found);
    // A command may contain a literal key. URLs and paths stay visible, because they are what the
    // user has to judge.
    let words = value
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'', ';']));
    for word in words.filter(|word| !word.contains("://") && !word.starts_with(['/', '.', '~'])) {
        if values::looks_random(word) {
            values::add_password(name, word, &mut found);
        }
    }
    SecretMatcher::new(found).map_or_else(|_| MASK.to_owned(), |matcher| matcher.mask(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_value_is_masked_also_as_json_spells_it() {
        let secrets = SecretMatcher::new(
            ["abc123", "abc123-long", "quo\"te"]
                .map(|value| (value.into(), "KEY".into()))
                .into(),
        )
        .unwrap();
        assert_eq!(
            secrets.mask(r#"abc123-long, abc123, "quo\"te""#),
            r#"[secret], [secret], "[secret]""#
        );
    }

    #[test]
    fn a_setting_is_shown_without_its_secret() {
        for (name, value, shown) in [
            ("ANTHROPIC_AUTH_TOKEN", "gateway-pass", "[secret]"),
            (
                "ANTHROPIC_BASE_URL",
                "https://me:hunter22@a1b2c3d4.example",
                "https://me:[secret]@a1b2c3d4.example",
            ),
            (
                "ANTHROPIC_CUSTOM_HEADERS",
                "X-Team-Key: opensesame",
                "X-Team-Key: [secret]",
            ),
            ("apiKeyHelper", "echo 'sk-ZQ81xxyy77ab'", "echo '[secret]'"),
            (
                "apiKeyHelper",
                "./bin/key.sh --team 7",
                "./bin/key.sh --team 7",
            ),
        ] {
            assert_eq!(conceal(name, value), shown);
        }
    }
}
