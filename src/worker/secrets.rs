//! The secret values of the environment and of the `copy` files: masking them, and finding them in files.
//!
//! A value that the repository holds already is no secret. Finding that out means reading a whole tree, so it is
//! done only once a value has turned up somewhere.

mod public;
mod values;
mod variables;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fs::File;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::values::Found;
pub(super) use self::values::assignments;
use super::agent::settings;
use crate::error::{Doing, Error, Result};
use crate::git::{Location, Repo};
use crate::id::Rev;
use crate::run::job::{CheckResult, Environment, Job, Outcome};
use crate::slots::{Copies, disk};

const MASK: &str = "[secret]";

pub(super) struct Secrets {
    candidates: Matcher,
    repo: Location,
    /// The commit whose values are public; `None` is the HEAD of the user's checkout.
    rev: Option<Rev>,
    /// The candidates that the commit does not hold; `None` if git could not say.
    confirmed: OnceCell<Option<Matcher>>,
}

impl Secrets {
    /// The secrets of this process's variables, of those that the agent CLIs' settings add, and of `copies`.
    pub fn gather(repo: &Location, copies: &Copies, rev: Option<&Rev>) -> Result<Self> {
        let mut found = Found::new();
        copies.iter().for_each(|(_, content)| values::find(&content.to_str_lossy(), &mut found));
        let inherited =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        for (name, value) in inherited.chain(settings::variables(repo)) {
            variables::find(&name, &value, &mut found);
        }
        Ok(Self { candidates: Matcher::new(found)?, repo: repo.clone(), rev: rev.cloned(), confirmed: OnceCell::new() })
    }

    /// The secrets of a step. What it starts from is public, but for the task's own earlier work.
    pub fn of_job(repo: &Location, copies: &Copies, job: &Job) -> Result<Self> {
        Self::gather(repo, copies, Some(job.base().unwrap_or(&job.at)))
    }

    /// The same outside a step. `copy` names the `copy` files.
    pub fn at(repo: &Location, copy: &[String], rev: Option<&Rev>) -> Result<Self> {
        Self::gather(repo, &Copies::read(&repo.top, copy)?, rev)
    }

    pub fn is_empty(&self) -> bool {
        self.candidates.found.is_empty()
    }

    /// The key of one that `bytes` hold.
    pub fn key_among(&self, bytes: &[u8]) -> Option<&str> {
        self.candidates.key_among(bytes).and_then(|_| self.confirmed().key_among(bytes))
    }

    /// The key of one that the file `path` in `dir` holds: in its name, its content, or its target if it is a link.
    pub fn key_in(&self, dir: &Path, path: &[u8]) -> Option<&str> {
        self.candidates.key_in(dir, path).and_then(|_| self.confirmed().key_in(dir, path))
    }

    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.candidates.is_match(text) { self.confirmed().mask(text) } else { text.into() }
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

    /// Masks all that other programs said in `outcome`. Commands and commits stay, since they are looked up later.
    pub fn mask_outcome(&self, outcome: Outcome) -> Result<Outcome> {
        Ok(match outcome {
            Outcome::Edited { reply, work, flaws } => {
                Outcome::Edited { reply: self.mask_all(reply)?, work, flaws: self.mask_all(flaws)? }
            }
            Outcome::Checked { results, work, restored } => {
                let mask = |result: CheckResult| CheckResult { output: self.mask(&result.output).into(), ..result };
                Outcome::Checked { results: results.into_iter().map(mask).collect(), work, restored }
            }
            Outcome::Consulted(_) | Outcome::Tampered(_) | Outcome::Lost(_) => self.mask_all(outcome)?,
            // Hooks run on this machine, where they are masked as they speak.
            Outcome::Hooked { .. } | Outcome::Tried(_) => outcome,
            Outcome::Ready | Outcome::Carried(_) | Outcome::Conflict(_) | Outcome::Interrupted => outcome,
        })
    }

    /// An error may quote a filter or a launcher.
    pub fn mask_error(&self, mut error: Error) -> Error {
        error.message = self.mask(&error.message).into_owned();
        error
    }

    fn mask_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_value(field)),
            _ => {}
        }
    }

    /// If git cannot say what is public, every candidate is a secret.
    fn confirmed(&self) -> &Matcher {
        let confirm = || self.confirm().inspect_err(|error| tracing::debug!(%error, "no value is public")).ok();
        self.confirmed.get_or_init(confirm).as_ref().unwrap_or(&self.candidates)
    }

    fn confirm(&self) -> Result<Matcher> {
        let repo = Repo::open(&self.repo)?;
        let rev = self.rev.clone().map_or_else(|| repo.head(), |rev| Ok(Some(rev)))?;
        let rev = rev.ok_or_else(|| Error::failure("the repository has no commit"))?;
        let values: Vec<_> = self.candidates.found.iter().map(|(value, _)| value.clone()).collect();
        let judged = self.candidates.found.iter().zip(public::find(&repo, &rev, &values)?);
        Matcher::new(judged.filter(|(_, is_public)| !is_public).map(|(found, _)| found.clone()).collect())
    }
}

/// Searches for a fixed set of values.
struct Matcher {
    /// Each value, and its key.
    found: Vec<(String, String)>,
    /// For masking: the longest match wins, and a value is also known as JSON would spell it.
    masker: Option<AhoCorasick>,
    /// For files, which may be larger than memory: only a searcher that takes the first match can read a stream.
    finder: OnceCell<Option<AhoCorasick>>,
}

impl Matcher {
    fn new(found: Found) -> Result<Self> {
        let in_json = found.keys().map(|value| Value::from(value.as_str()).to_string());
        let spellings = in_json.map(|quoted| quoted[1..quoted.len() - 1].to_owned()).chain(found.keys().cloned());
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings);
        let masker = (!found.is_empty()).then(build).transpose().doing(|| "index the secrets")?;
        Ok(Self { found: found.into_iter().collect(), masker, finder: OnceCell::new() })
    }

    fn is_match(&self, text: &str) -> bool {
        self.masker.as_ref().is_some_and(|masker| masker.is_match(text))
    }

    fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some(masker) = self.masker.as_ref().filter(|masker| masker.is_match(text)) else { return text.into() };
        masker.replace_all(text, &vec![MASK; masker.patterns_len()]).into()
    }

    fn key_among(&self, bytes: &[u8]) -> Option<&str> {
        Some(&self.found[self.finder()?.find(bytes)?.pattern().as_usize()].1)
    }

    fn key_in(&self, dir: &Path, path: &[u8]) -> Option<&str> {
        let finder = self.finder()?;
        let file = disk::join(dir, path);
        self.key_among(path).or_else(|| match file.read_link() {
            Ok(target) => self.key_among(target.as_os_str().as_encoded_bytes()),
            Err(_) if file.is_file() => {
                let first = finder.stream_find_iter(File::open(&file).ok()?).next()?.ok()?;
                Some(&self.found[first.pattern().as_usize()].1)
            }
            Err(_) => None,
        })
    }

    fn finder(&self) -> Option<&AhoCorasick> {
        self.masker.as_ref()?;
        self.finder.get_or_init(|| AhoCorasick::new(self.found.iter().map(|(value, _)| value)).ok()).as_ref()
    }
}

/// `text` without secrets, for a record that no worker writes.
pub fn mask(repo: &Location, environment: &Environment, text: &str) -> Result<String> {
    mask_all(repo, &environment.copy, text.to_owned())
}

/// The same for every string in `data`. `copy` names the `copy` files.
pub fn mask_all<T: Serialize + DeserializeOwned>(repo: &Location, copy: &[String], data: T) -> Result<T> {
    Secrets::at(repo, copy, None)?.mask_all(data)
}

/// The value of the setting `name` as it may be shown and journalled, whether or not the repository holds it.
pub(super) fn conceal(name: &str, value: &str) -> String {
    let mut found = Found::new();
    variables::find(name, value, &mut found);
    // A command may spell out a key. An address is what the user has to judge, so it stays.
    let words = value.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';']));
    for word in words.filter(|word| !word.contains("://") && !word.starts_with(['/', '.', '~'])) {
        if values::looks_random(word) {
            values::add_word(name, word, &mut found);
        }
    }
    Matcher::new(found).map_or_else(|_| MASK.to_owned(), |matcher| matcher.mask(value).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_value_is_masked_also_as_json_spells_it() {
        let secrets =
            Matcher::new(["abc123", "abc123-long", "quo\"te"].map(|value| (value.into(), "KEY".into())).into())
                .unwrap();
        assert_eq!(secrets.mask(r#"abc123-long, abc123, "quo\"te""#), r#"[secret], [secret], "[secret]""#);
    }

    #[test]
    fn a_setting_is_shown_without_its_secret() {
        for (name, value, shown) in [
            ("ANTHROPIC_AUTH_TOKEN", "gateway-pass", "[secret]"),
            ("ANTHROPIC_BASE_URL", "https://me:hunter22@a1b2c3d4.example", "https://me:[secret]@a1b2c3d4.example"),
            ("ANTHROPIC_CUSTOM_HEADERS", "X-Team-Key: opensesame", "X-Team-Key: [secret]"),
            ("apiKeyHelper", "echo 'sk-ZQ81xxyy77ab'", "echo '[secret]'"),
            ("apiKeyHelper", "./bin/key.sh --team 7", "./bin/key.sh --team 7"),
        ] {
            assert_eq!(conceal(name, value), shown);
        }
    }
}
