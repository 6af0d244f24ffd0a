//! What decides, beside a commit, how its files are checked out and staged. A worker elsewhere is
//! told all of that, or the repository is refused.

use std::path::{Path, PathBuf};
use std::{env, fs};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Repo, Settings, submodules};
use crate::error::{Error, Result};
use crate::id::Rev;

/// With git's defaults, which are sent too: the worker's own configuration may have others.
const CARRIED: [(&str, &str); 5] = [
    ("core.autocrlf", "false"),
    ("core.eol", "native"),
    ("core.safecrlf", "warn"),
    ("core.checkroundtripencoding", "SHIFT-JIS"),
    ("core.sparsecheckout", "false"),
];

/// On unless the file system cannot do it.
const ABILITIES: [&str; 2] = ["core.filemode", "core.symlinks"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conventions {
    pub(super) object_format: String,
    pub(super) settings: Vec<(String, String)>,
    /// Those of [`ABILITIES`] that are on.
    pub(super) abilities: Vec<String>,
    /// The user's own attributes, which yield to the tree's.
    pub(super) attributes: Vec<u8>,
    /// `info/attributes`, which override the tree's.
    pub(super) overrides: Vec<u8>,
    /// The user's own ignore rules, then the repository's: the later wins.
    pub(super) excludes: Vec<u8>,
}

impl Repo {
    /// Fails if a worker could not give `at` the files that it would have here.
    pub fn conventions(&self, at: &Rev) -> Result<Conventions> {
        let settings = self.settings()?;
        let read = |file: Option<PathBuf>| file.and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let info = |name: &str| read(Some(self.location.common_dir.join("info").join(name)));
        let (able, unable): (Vec<_>, _) =
            ABILITIES.into_iter().partition(|key| settings.get(key).is_none() || settings.is_on(key));
        let values = (CARRIED.into_iter().map(|(key, default)| (key, settings.get(key).unwrap_or(default))))
            .chain(unable.into_iter().map(|key| (key, "false")));
        let conventions = Conventions {
            object_format: self.inner.object_format().str().to_owned(),
            settings: values.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            abilities: able.into_iter().map(str::to_owned).collect(),
            attributes: read(self.users_file(&settings, "core.attributesfile", "attributes")?),
            overrides: info("attributes"),
            excludes: [read(self.users_file(&settings, "core.excludesfile", "ignore")?), info("exclude")].join(&b'\n'),
        };
        match self.obstacle(&settings, &conventions, at)? {
            None => Ok(conventions),
            Some(obstacle) => Err(Error::usage(format!("a launcher's worker cannot reproduce {obstacle}"))
                .hint("Run this repository's steps on this machine: set its launchers to [] in .sdd.toml.")),
        }
    }

    fn obstacle(&self, settings: &Settings, conventions: &Conventions, at: &Rev) -> Result<Option<String>> {
        let is_promisor = |key: &str| key.starts_with("remote.") && key.ends_with(".promisor") && settings.is_on(key);
        if settings.is_on("core.sparsecheckout") {
            return Ok(Some("a sparse checkout".to_owned()));
        }
        if settings.iter().any(|(key, _)| key == "extensions.partialclone" || is_promisor(key)) {
            return Ok(Some("a partial clone".to_owned()));
        }
        if settings.get("attr.tree").is_some() {
            return Ok(Some("the attributes that `attr.tree` names".to_owned()));
        }
        if let Some(path) = submodules::initialised(&self.location.top) {
            return Ok(Some(format!("the submodule `{path}`")));
        }
        Ok(self.filter_in_use(settings, conventions, at)?.map(|name| format!("the files of the filter `{name}`")))
    }

    /// A filter that is configured here, and that any attribute names. It may apply to no file yet.
    pub(super) fn filter_in_use(&self, settings: &Settings, rules: &Conventions, at: &Rev) -> Result<Option<String>> {
        let configured = settings.iter().filter_map(|(key, _)| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0));
        let configured: Vec<_> = configured.collect();
        if configured.is_empty() {
            return Ok(None);
        }
        let grep = self.git().args(["grep", "--no-color", "--no-line-number", "--no-column", "-ahF", "filter="]);
        let tracked = grep.args([at.tree.as_str(), "--", ":(glob)**/.gitattributes"]).accepting(&[0, 1])?;
        let lines = [&tracked, &rules.attributes, &rules.overrides].into_iter().flat_map(|file| file.lines());
        let words = lines.filter(|line| !line.trim_ascii().starts_with(b"#"));
        let named: Vec<_> = (words.flat_map(|line| line.split(u8::is_ascii_whitespace)))
            .filter_map(|word| word.strip_prefix(b"filter="))
            .collect();
        Ok(configured.into_iter().find(|name| named.contains(&name.as_bytes())).map(str::to_owned))
    }

    /// The file that `key` names, or else the one that git reads in the user's configuration directory.
    fn users_file(&self, settings: &Settings, key: &str, usual: &str) -> Result<Option<PathBuf>> {
        if settings.get(key).is_some() {
            return Ok(Some(self.location.top.join(self.git().args(["config", "--type=path", key]).run()?)));
        }
        let chosen = env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let dir = chosen.or_else(|| Some(Path::new(&env::var_os("HOME")?).join(".config")));
        Ok(dir.map(|dir| dir.join("git").join(usual)))
    }
}
