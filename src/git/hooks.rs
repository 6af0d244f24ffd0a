//! Finds the repository's hooks. The worker runs them, not this module.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::reflog::is_agent;
use super::{GitSettings, Repo, real_path};
use crate::error::Result;
use crate::id::ObjectId;
use crate::plan::wording::has_prefix;

/// The hooks that can refuse or change a commit, in the order that git runs them.
pub const COMMIT_HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];

pub const HOOKS_PATH: &str = "core.hookspath";

/// The name of a symbolic link in the directory of `setup`'s hooks. It points to the directory in a
/// slot that `setup` chose as `core.hooksPath`.
pub const SETUP_HOOKS_PATH: &str = "hooks-path";

impl Repo {
    /// The directory of the user's hooks. A relative `core.hooksPath` is resolved against the
    /// user's checkout, for two reasons: husky's directory is ignored, so no other worktree has it,
    /// and a task must not be able to edit the hooks that check it.
    pub fn hooks_dir(&self, settings: &GitSettings) -> Result<PathBuf> {
        Ok(match settings.get(HOOKS_PATH) {
            None => self.default_hooks_dir(),
            Some(path) if path.starts_with(['~', '%']) => self
                .git()
                .args(["config", "--type=path", "core.hooksPath"])
                .run()?
                .into(),
            Some(path) => self.location.top.join(path),
        })
    }

    pub fn default_hooks_dir(&self) -> PathBuf {
        self.location.common_dir.join("hooks")
    }

    /// Whether the user's own commits explain the present state of `file`, such as a hook in their
    /// checkout. That is so if the file matches HEAD, or if it is absent both from disk and from
    /// HEAD while the commit `earlier` had it. A HEAD that an agent committed explains nothing.
    pub fn is_as_committed(&self, file: &Path, earlier: Option<&ObjectId>) -> bool {
        let compare = || {
            let head = self
                .inner
                .head()
                .ok()?
                .peel_to_commit()
                .ok()
                .filter(|head| !is_agent(&head.committer()))?;
            let real = real_path(file);
            let path = real.strip_prefix(&self.location.top).ok()?;
            let Ok(entry) = head.tree().ok()?.get_path(path) else {
                return Some(
                    !file.exists()
                        && self
                            .find_commit(earlier?)
                            .ok()?
                            .tree()
                            .ok()?
                            .get_path(path)
                            .is_ok(),
                );
            };
            let is_executable = file.metadata().ok()?.mode() & 0o100 != 0;
            let is_same = fs::read(file).ok()? == self.inner.find_blob(entry.id()).ok()?.content();
            Some(is_same && is_executable == (entry.filemode() & 0o100 != 0))
        };
        compare().unwrap_or(false)
    }

    /// Whether the user has a commit hook, or `setup` has installed one for the slots.
    pub fn has_commit_hooks(&self) -> Result<bool> {
        self.has_hook(&COMMIT_HOOKS)
    }

    pub fn has_hook(&self, names: &[&str]) -> Result<bool> {
        let settings = self.settings()?;
        let users = self.hooks_dir(&settings)?;
        let is_kept = |name: &str| {
            self.location
                .setup_hooks_dir()
                .join(name)
                .symlink_metadata()
                .is_ok()
        };
        let exists = |name: &&str| {
            is_hook(&users.join(name)) || is_kept(name) || settings.configures_hook(name)
        };
        Ok(is_kept(SETUP_HOOKS_PATH) || names.iter().any(exists))
    }

    /// Whether `tree` configures commitlint, which CI may run where no hook does.
    pub fn has_commitlint(&self, tree: &ObjectId) -> Result<bool> {
        let is_its_file = |entry: git2::TreeEntry| {
            has_prefix(
                &String::from_utf8_lossy(entry.name_bytes()),
                &["commitlint.config.", ".commitlintrc"],
            )
        };
        let tree = self.find_tree(tree)?;
        let manifest = tree
            .get_name("package.json")
            .and_then(|it| self.inner.find_blob(it.id()).ok());
        let manifest: serde_json::Value = manifest
            .and_then(|it| serde_json::from_slice(it.content()).ok())
            .unwrap_or_default();
        Ok(tree.iter().any(is_its_file) || manifest["commitlint"].is_object())
    }
}

impl GitSettings {
    /// Whether some `hook.NAME.event` names `event`. Git decides whether such a hook is enabled.
    pub fn configures_hook(&self, event: &str) -> bool {
        let mut events = self
            .iter()
            .filter(|(key, _)| key.starts_with("hook.") && key.ends_with(".event"));
        events.any(|(_, values)| values.iter().any(|it| it == event))
    }
}

/// Whether git would run `path` as a hook.
pub fn is_hook(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|hook| hook.is_file() && hook.mode() & 0o111 != 0)
}
