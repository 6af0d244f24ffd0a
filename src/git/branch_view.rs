//! Shows hooks the user's branch name in a worktree that is not on that branch.
//!
//! HEAD cannot simply point at the user's branch, which has another commit, and which a hook could
//! then move. So hooks get a git directory of their own. It borrows the repository's objects and
//! settings, has a copy of its refs, and keeps to itself all that is written to it.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

use super::{GitSettings, Repo, Worktree};
use crate::error::{Doing, Result};
use crate::id::ObjectId;

pub struct BranchView(TempDir);

impl BranchView {
    /// The value for `GIT_DIR`.
    pub fn git_dir(&self) -> &Path {
        self.0.path()
    }
}

impl Repo {
    /// A git directory in which `worktree` is on `branch`, at `commit`.
    pub fn branch_view(
        &self,
        worktree: &Worktree,
        branch: &str,
        commit: &ObjectId,
    ) -> Result<BranchView> {
        let refs = self
            .git()
            .args([
                "for-each-ref",
                "--format=%(objectname) %(refname)",
                "refs/heads",
                "refs/tags",
                "refs/remotes",
            ])
            .run()?;
        let common = &self.location.common_dir;
        let format = if commit.as_str().len() > 40 {
            "sha256"
        } else {
            "sha1"
        };
        let config = format!(
            "[include]\npath = {}\npath = {}\n[core]\nrepositoryformatversion = 1\nbare = false\nworktree = {}\n[extensions]\nobjectformat = {format}\n",
            quoted(&common.join("config")),
            quoted(&worktree.git_dir.join("config.worktree")),
            quoted(&worktree.dir),
        );
        let create = || -> io::Result<_> {
            // Inside the repository's own directory, its conditional includes still apply.
            let view = TempDir::with_prefix_in("view-", &worktree.git_dir)?;
            let write = |name: &str, text: String| {
                let file = view.path().join(name);
                file.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(file, text + "\n")
            };
            write("HEAD", format!("ref: refs/heads/{branch}"))?;
            write("config", config)?;
            write("packed-refs", refs)?;
            write(&format!("refs/heads/{branch}"), commit.to_string())?;
            write(
                "objects/info/alternates",
                common.join("objects").display().to_string(),
            )?;
            for name in ["info", "lfs", "shallow", "hooks", "git-crypt"] {
                if common.join(name).exists() {
                    symlink(common.join(name), view.path().join(name))?;
                }
            }
            symlink(
                worktree.git_dir.join("COMMIT_EDITMSG"),
                view.path().join("COMMIT_EDITMSG"),
            )?;
            Ok(view)
        };
        create()
            .map(BranchView)
            .doing(|| "show the hooks your branch's name")
    }

    /// Whether `branch` is the one that the remote, or else the usual convention, makes the default.
    pub fn is_default_branch(&self, branch: &str, settings: &GitSettings) -> Result<bool> {
        let target = self
            .git()
            .args(["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])
            .accepting(&[0, 1])?;
        Ok(
            match String::from_utf8_lossy(&target)
                .trim_end()
                .strip_prefix("refs/remotes/origin/")
            {
                Some(default) => branch == default,
                None => {
                    matches!(branch, "main" | "master")
                        || settings.get("init.defaultbranch") == Some(branch)
                }
            },
        )
    }
}

/// A path as a value in git's configuration.
fn quoted(path: &Path) -> String {
    let escaped = path
        .to_string_lossy()
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{escaped}\"")
}
