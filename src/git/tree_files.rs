//! Reads a commit's files without a checkout, and says which paths the user's checkout ignores or
//! has changed.

use std::path::Path;

use git2::{ObjectType, Repository, TreeWalkMode, TreeWalkResult};

use super::{IgnoreRule, Repo};
use crate::error::Result;
use crate::id::Rev;
use crate::plan::Tree;
use crate::plan::scope::join;

pub struct TreeFiles<'a> {
    repo: &'a Repository,
    tree: git2::Tree<'a>,
}

impl Repo {
    pub fn tree_files(&self, rev: &Rev) -> Result<TreeFiles<'_>> {
        Ok(TreeFiles {
            repo: &self.inner,
            tree: self.find_tree(&rev.tree)?,
        })
    }

    /// Whether the object database has the commit and its tree. Recent objects can be lost in a
    /// power cut.
    pub fn has_commit(&self, rev: &Rev) -> bool {
        self.find_commit(&rev.commit).is_ok() && self.find_tree(&rev.tree).is_ok()
    }

    /// Whether the checkout's ignore rules match the path. It starts no process, and is only a
    /// hint.
    pub fn would_ignore(&self, path: &str) -> bool {
        self.inner.is_path_ignored(Path::new(path)).unwrap_or(false)
    }

    /// Those of `paths` that the user's checkout ignores and does not track, each with its rule.
    pub fn ignored(&self, paths: &[&str]) -> Result<Vec<(String, IgnoreRule)>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Git stops at a path behind a symbolic link, but its output up to there is valid, so the
        // exit status is not checked. With the index, git would search all of it for each path, so
        // HEAD decides what is tracked instead.
        let found = self
            .git()
            .without_hooks()
            .args(["check-ignore", "--no-index", "-v", "-z", "--stdin"])
            .input(paths.join("\0"))
            .output()?;

        let ignored = IgnoreRule::parse(&found.stdout)
            .into_iter()
            .map(|(path, rule)| (String::from_utf8_lossy(path).into_owned(), rule));
        Ok(ignored.filter(|(path, _)| !self.tracks(path)).collect())
    }

    /// Every path in `rev`, in git's order.
    pub fn paths(&self, rev: &Rev) -> Result<Vec<String>> {
        let listed = self
            .git()
            .args(["ls-tree", "-r", "-z", "--name-only", rev.tree.as_str()])
            .run()?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The paths that differ from HEAD in the user's checkout, untracked ones included. It writes
    /// nothing.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let status = self
            .git()
            .args([
                "--no-optional-locks",
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
            ])
            .run()?;
        Ok(status
            .split_terminator('\0')
            .filter_map(|line| line.get(3..))
            .map(str::to_owned)
            .collect())
    }
}

impl<'a> TreeFiles<'a> {
    fn subtree(&self, dir: &str) -> Option<git2::Tree<'a>> {
        match dir {
            "" => Some(self.tree.clone()),
            _ => self
                .repo
                .find_tree(self.tree.get_path(Path::new(dir)).ok()?.id())
                .ok(),
        }
    }
}

impl Tree for TreeFiles<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let entry = self.tree.get_path(Path::new(path)).ok()?;
        Some(self.repo.find_blob(entry.id()).ok()?.content().to_vec())
    }

    fn exists(&self, path: &str) -> bool {
        path.is_empty() || self.tree.get_path(Path::new(path)).is_ok()
    }

    fn entries(&self, dir: &str) -> Vec<String> {
        let name = |entry: git2::TreeEntry| {
            let slash = if entry.kind() == Some(ObjectType::Tree) {
                "/"
            } else {
                ""
            };
            String::from_utf8_lossy(entry.name_bytes()).into_owned() + slash
        };
        self.subtree(dir)
            .map(|tree| tree.iter().map(name).collect())
            .unwrap_or_default()
    }

    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool {
        let Some(subtree) = self.subtree(dir) else {
            return false;
        };
        let mut found = false;
        // Ending the walk early is reported as an error.
        let _ = subtree.walk(TreeWalkMode::PreOrder, |within, entry| {
            let name = String::from_utf8_lossy(entry.name_bytes());
            found = entry.kind() == Some(ObjectType::Blob)
                && wanted(&join(dir, &format!("{within}{name}")));
            if found {
                TreeWalkResult::Abort
            } else {
                TreeWalkResult::Ok
            }
        });
        found
    }
}
