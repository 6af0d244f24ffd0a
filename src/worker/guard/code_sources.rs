//! Lists everything that makes git run code in a repository: its hooks, and the settings that name
//! a program.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use super::code_settings::runs_code;
use crate::error::Result;
use crate::git::{GitSettings, Repo, dir_paths};
use crate::id::Digest;

/// A setting or a hook that makes git run code. It is stored as the text that `Display` gives.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum CodeSource {
    Setting(String),
    Hook(PathBuf),
}

const SETTING: &str = "the git setting ";
const HOOK: &str = "the hook ";

impl fmt::Display for CodeSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(key) => write!(f, "{SETTING}{key}"),
            Self::Hook(path) => write!(f, "{HOOK}{}", path.display()),
        }
    }
}

impl From<CodeSource> for String {
    fn from(source: CodeSource) -> Self {
        source.to_string()
    }
}

impl From<String> for CodeSource {
    fn from(name: String) -> Self {
        match name.strip_prefix(HOOK) {
            Some(path) => Self::Hook(path.into()),
            None => Self::Setting(name.trim_start_matches(SETTING).to_owned()),
        }
    }
}

/// The value of each setting, and for each hook a digest of its content and whether it is
/// executable.
pub type CodeState = BTreeMap<CodeSource, String>;

/// The directories whose files git runs as hooks, or would without `core.hooksPath`.
pub fn hooks_dirs(repo: &Repo, settings: &GitSettings) -> Result<BTreeSet<PathBuf>> {
    let active = repo.hooks_dir(settings)?;
    // Husky's hooks in `.husky/_` only call the scripts beside that directory.
    let called = active
        .parent()
        .filter(|_| active.ends_with("_"))
        .map(Path::to_owned);
    Ok([repo.default_hooks_dir(), active]
        .into_iter()
        .chain(called)
        .collect())
}

/// The entries of `dirs`, except for git's samples.
pub fn hooks_in(dirs: &BTreeSet<PathBuf>) -> impl Iterator<Item = PathBuf> {
    dirs.iter()
        .flat_map(dir_paths)
        .filter(|hook| !is_sample(hook))
}

pub fn is_sample(hook: &Path) -> bool {
    hook.extension() == Some("sample".as_ref())
}

pub fn read(repo: &Repo, settings: &GitSettings) -> Result<CodeState> {
    let keys = settings
        .iter()
        .filter(|(key, values)| values.iter().any(|value| runs_code(key, value)));
    let mut code: CodeState = keys
        .map(|(key, values)| (CodeSource::Setting(key.to_owned()), values.join(", ")))
        .collect();
    for hook in hooks_in(&hooks_dirs(repo, settings)?) {
        if let Ok(file) = hook.metadata()
            && file.is_file()
            && let content = fs::read(&hook).unwrap_or_default()
            && !is_lfs_hook(&String::from_utf8_lossy(&content))
        {
            let is_executable = file.mode() & 0o111 != 0;
            code.insert(
                CodeSource::Hook(hook),
                format!("{} {is_executable}", Digest::of([content])),
            );
        }
    }
    Ok(code)
}

/// Whether `script` is one of the hooks that git-lfs writes whenever one of its filters runs. The
/// message in these hooks differs between versions, but the code does not.
fn is_lfs_hook(script: &str) -> bool {
    let is_guard = |line: &str| {
        let message = line
            .strip_prefix("command -v git-lfs >/dev/null 2>&1 || { ")
            .and_then(|rest| rest.strip_suffix("\"; exit 2; }"));
        let starts = ["echo >&2 \"", "printf >&2 \"\\n%s\\n\\n\" \""];
        message
            .and_then(|it| starts.iter().find_map(|start| it.strip_prefix(start)))
            .is_some_and(|it| !it.contains(['"', '$', '`']))
    };
    let is_call = |line: &str| {
        ["pre-push", "post-checkout", "post-commit", "post-merge"]
            .iter()
            .any(|hook| line == format!("git lfs {hook} \"$@\""))
    };
    matches!(script.lines().collect::<Vec<_>>()[..], ["#!/bin/sh", guard, call] if is_guard(guard) && is_call(call))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_that_only_looks_like_that_of_lfs_is_watched() {
        let hook = |message: &str| {
            format!(
                "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || {{ echo >&2 \"{message}\"; exit \
                 2; }}\ngit lfs pre-push \"$@\"\n"
            )
        };
        assert!(is_lfs_hook(&hook("It is missing.")));
        assert!(!is_lfs_hook(&hook("\"; }; date; { echo \"")));
        assert!(!is_lfs_hook(&(hook("It is missing.") + "date\n")));
    }
}
