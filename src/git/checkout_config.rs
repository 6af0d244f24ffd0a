//! The settings, attributes and ignore rules that decide how a commit's files are checked out and
//! staged. A worker on another machine is sent all of them. If the repository needs something that
//! cannot be sent, it is refused.

use std::path::Path;
use std::{env, fs};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{GitSettings, Repo, submodules};
use crate::error::{Error, Result};
use crate::id::Rev;

/// The keys that are sent to a worker, each with git's default. A default is sent too, because the
/// worker's own configuration may set another value.
const SENT_SETTINGS: [(&str, &str); 5] = [
    ("core.autocrlf", "false"),
    ("core.eol", "native"),
    ("core.safecrlf", "warn"),
    ("core.checkroundtripencoding", "SHIFT-JIS"),
    ("core.sparsecheckout", "false"),
];

/// The keys that git turns on unless the file system lacks the feature.
const FILE_SYSTEM_ABILITIES: [&str; 2] = ["core.filemode", "core.symlinks"];

/// Everything outside a commit that a worker needs to produce the same files as the user's checkout
/// would.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckoutConfig {
    pub(super) object_format: String,
    pub(super) settings: Vec<(String, String)>,
    /// The keys of [`FILE_SYSTEM_ABILITIES`] that are on.
    pub(super) abilities: Vec<String>,
    /// The user's global attributes file, which the tree's `.gitattributes` files override.
    pub(super) attributes: Vec<u8>,
    /// The repository's `info/attributes`, which overrides the tree's `.gitattributes` files.
    pub(super) overrides: Vec<u8>,
    /// The user's global ignore rules, followed by `info/exclude`. A later rule wins.
    pub(super) excludes: Vec<u8>,
}

impl Repo {
    /// Collects the configuration. Fails if a worker could not check out `at` with the same result
    /// as this machine.
    pub fn checkout_config(&self, at: &Rev) -> Result<CheckoutConfig> {
        let settings = self.settings()?;
        let info =
            |name| fs::read(self.location.common_dir.join("info").join(name)).unwrap_or_default();
        let mut values = Vec::from(
            SENT_SETTINGS
                .map(|(key, default)| (key.into(), settings.get(key).unwrap_or(default).into())),
        );
        let mut abilities = Vec::new();
        for key in FILE_SYSTEM_ABILITIES {
            if settings.get(key).is_none() || settings.is_on(key) {
                abilities.push(key.into());
            } else {
                values.push((key.into(), "false".into()));
            }
        }
        let config = CheckoutConfig {
            object_format: self.inner.object_format().str().to_owned(),
            settings: values,
            abilities,
            attributes: self.users_file(&settings, "core.attributesfile", "attributes")?,
            overrides: info("attributes"),
            excludes: [
                self.users_file(&settings, "core.excludesfile", "ignore")?,
                info("exclude"),
            ]
            .join(&b'\n'),
        };
        match self.unsupported_feature(&settings, &config, at)? {
            None => Ok(config),
            Some(feature) => Err(Error::usage(format!(
                "a launcher's worker cannot reproduce {feature}"
            ))
            .hint(
                "Run this repository's steps on this machine: set its launchers to [] in \
                 .sdd.toml.",
            )),
        }
    }

    /// Describes the first feature of this repository that a worker cannot reproduce, if there is
    /// one.
    fn unsupported_feature(
        &self,
        settings: &GitSettings,
        config: &CheckoutConfig,
        at: &Rev,
    ) -> Result<Option<String>> {
        let is_promisor = |key: &str| {
            key.starts_with("remote.") && key.ends_with(".promisor") && settings.is_on(key)
        };
        Ok(Some(if settings.is_on("core.sparsecheckout") {
            "a sparse checkout".to_owned()
        } else if settings
            .iter()
            .any(|(key, _)| key == "extensions.partialclone" || is_promisor(key))
        {
            "a partial clone".to_owned()
        } else if settings.get("attr.tree").is_some() {
            "the attributes that `attr.tree` names".to_owned()
        } else if let Some(path) = submodules::initialised(&self.location.top) {
            format!("the submodule `{path}`")
        } else if let Some(name) = self.filter_in_use(settings, config, at)? {
            format!("the files of the filter `{name}`")
        } else {
            return Ok(None);
        }))
    }

    /// The name of a filter that is configured in `settings` and named by any attribute, even if no
    /// file matches that attribute yet.
    pub(super) fn filter_in_use(
        &self,
        settings: &GitSettings,
        rules: &CheckoutConfig,
        at: &Rev,
    ) -> Result<Option<String>> {
        let configured: Vec<_> = settings
            .iter()
            .filter_map(|(key, _)| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0))
            .collect();
        if configured.is_empty() {
            return Ok(None);
        }
        let tracked = self
            .git()
            .args([
                "grep",
                "--no-color",
                "--no-line-number",
                "--no-column",
                "-ahF",
                "filter=",
            ])
            .args([at.tree.as_str(), "--", ":(glob)**/.gitattributes"])
            .accepting(&[0, 1])?;
        let named: Vec<_> = [&tracked, &rules.attributes, &rules.overrides]
            .into_iter()
            .flat_map(|file| file.lines())
            .filter(|line| !line.trim_ascii().starts_with(b"#"))
            .flat_map(|line| line.split(u8::is_ascii_whitespace))
            .filter_map(|word| word.strip_prefix(b"filter="))
            .collect();
        Ok(configured
            .into_iter()
            .find(|name| named.contains(&name.as_bytes()))
            .map(str::to_owned))
    }

    /// The content of the file that `key` names, or else of the file `usual` in the user's git
    /// configuration directory. A missing file counts as empty.
    fn users_file(&self, settings: &GitSettings, key: &str, usual: &str) -> Result<Vec<u8>> {
        let file = if settings.get(key).is_some() {
            self.location
                .top
                .join(self.git().args(["config", "--type=path", key]).run()?)
        } else if let Some(dir) = env::var_os("XDG_CONFIG_HOME")
            && !dir.is_empty()
        {
            Path::new(&dir).join("git").join(usual)
        } else if let Some(home) = env::var_os("HOME") {
            Path::new(&home).join(".config/git").join(usual)
        } else {
            return Ok(Vec::new());
        };
        Ok(fs::read(file).unwrap_or_default())
    }
}
