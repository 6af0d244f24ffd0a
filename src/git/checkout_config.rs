//! The settings, attributes and ignore rules that decide how a commit's files are checked out and
//! staged. A worker on another machine is sent all of them. If the repository needs something that
//! cannot be sent, it is refused.

use std::path::{Path, PathBuf};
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
        let read = |file: Option<PathBuf>| {
            file.and_then(|file| fs::read(file).ok())
                .unwrap_or_default()
        };
        let info = |name: &str| read(Some(self.location.common_dir.join("info").join(name)));
        let (able, unable): (Vec<_>, _) = FILE_SYSTEM_ABILITIES
            .into_iter()
            .partition(|key| settings.get(key).is_none() || settings.is_on(key));
        let values = (SENT_SETTINGS
            .into_iter()
            .map(|(key, default)| (key, settings.get(key).unwrap_or(default))))
        .chain(unable.into_iter().map(|key| (key, "false")));
        let config = CheckoutConfig {
            object_format: self.inner.object_format().str().to_owned(),
            settings: values
                .map(|(key, value)| (key.to_owned(), value.to_owned()))
                .collect(),
            abilities: able.into_iter().map(str::to_owned).collect(),
            attributes: read(self.users_file(&settings, "core.attributesfile", "attributes")?),
            overrides: info("attributes"),
            excludes: [
                read(self.users_file(&settings, "core.excludesfile", "ignore")?),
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
        if settings.is_on("core.sparsecheckout") {
            return Ok(Some("a sparse checkout".to_owned()));
        }
        if settings
            .iter()
            .any(|(key, _)| key == "extensions.partialclone" || is_promisor(key))
        {
            return Ok(Some("a partial clone".to_owned()));
        }
        if settings.get("attr.tree").is_some() {
            return Ok(Some("the attributes that `attr.tree` names".to_owned()));
        }
        if let Some(path) = submodules::initialised(&self.location.top) {
            return Ok(Some(format!("the submodule `{path}`")));
        }
        Ok(self
            .filter_in_use(settings, config, at)?
            .map(|name| format!("the files of the filter `{name}`")))
    }

    /// The name of a filter that is configured in `settings` and named by any attribute, even if no
    /// file matches that attribute yet.
    pub(super) fn filter_in_use(
        &self,
        settings: &GitSettings,
        rules: &CheckoutConfig,
        at: &Rev,
    ) -> Result<Option<String>> {
        let configured = settings
            .iter()
            .filter_map(|(key, _)| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0));
        let configured: Vec<_> = configured.collect();
        if configured.is_empty() {
            return Ok(None);
        }
        let grep = self.git().args([
            "grep",
            "--no-color",
            "--no-line-number",
            "--no-column",
            "-ahF",
            "filter=",
        ]);
        let tracked = grep
            .args([at.tree.as_str(), "--", ":(glob)**/.gitattributes"])
            .accepting(&[0, 1])?;
        let lines = [&tracked, &rules.attributes, &rules.overrides]
            .into_iter()
            .flat_map(|file| file.lines());
        let words = lines.filter(|line| !line.trim_ascii().starts_with(b"#"));
        let named: Vec<_> = (words.flat_map(|line| line.split(u8::is_ascii_whitespace)))
            .filter_map(|word| word.strip_prefix(b"filter="))
            .collect();
        Ok(configured
            .into_iter()
            .find(|name| named.contains(&name.as_bytes()))
            .map(str::to_owned))
    }

    /// The file that `key` names, or else the file `usual` in the user's git configuration
    /// directory.
    fn users_file(
        &self,
        settings: &GitSettings,
        key: &str,
        usual: &str,
    ) -> Result<Option<PathBuf>> {
        if settings.get(key).is_some() {
            return Ok(Some(
                self.location
                    .top
                    .join(self.git().args(["config", "--type=path", key]).run()?),
            ));
        }
        let chosen = env::var_os("XDG_CONFIG_HOME")
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from);
        let dir = chosen.or_else(|| Some(Path::new(&env::var_os("HOME")?).join(".config")));
        Ok(dir.map(|dir| dir.join("git").join(usual)))
    }
}
