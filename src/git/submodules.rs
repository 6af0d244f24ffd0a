//! Checks out submodules in a worktree that git-sdd made. Each is a repository that borrows its
//! objects from the user's copy of the submodule, so no network is needed. Only the submodules that
//! the user has initialised are checked out.

use std::path::Path;

use bstr::ByteSlice;
use git2::{Config, FileMode, Repository};

use super::{Git, Repo, Worktree};
use crate::error::{Doing, Result};
use crate::id::ObjectId;

impl Repo {
    pub fn is_submodule(&self, tree: &ObjectId, path: &[u8]) -> Result<bool> {
        let entry = self.find_tree(tree)?.get_path(&path.to_path_lossy());
        Ok(entry.is_ok_and(|entry| entry.filemode() == i32::from(FileMode::Commit)))
    }

    /// Fills the empty submodule directories of a fresh checkout of `tree`. A submodule stays empty
    /// if the user has not fetched its commit.
    pub fn fill_submodules(&self, worktree: &Worktree, tree: &ObjectId) -> Result<()> {
        fill(&self.find_tree(tree)?, &self.location.top, &worktree.dir)
    }
}

fn fill(tree: &git2::Tree<'_>, users: &Path, ours: &Path) -> Result<()> {
    for path in submodule_paths(ours) {
        let users = users.join(&path);
        let ours = ours.join(&path);
        let Ok(module) = Repository::open(&users) else {
            continue;
        };
        let Ok(commit) = tree
            .get_path(path.as_ref())
            .and_then(|entry| module.find_commit(entry.id()))
        else {
            continue;
        };
        // A sparse checkout has no directory for a submodule outside its cone.
        if !ours.is_dir() {
            continue;
        }
        // The repository is set up step by step, because `git clone` will not borrow objects from a
        // shallow repository.
        let git = || Git::at(&ours).without_hooks();
        git()
            .args(["init", "--quiet", "--template="])
            .arg(format!("--object-format={}", module.object_format().str()))
            .run()?;
        let borrow = || {
            let objects = module.commondir().join("objects");
            std::fs::write(
                ours.join(".git/objects/info/alternates"),
                objects.as_os_str().as_encoded_bytes(),
            )?;
            for name in ["shallow", "lfs"] {
                let shared = module.commondir().join(name);
                if shared.exists() {
                    std::os::unix::fs::symlink(shared, ours.join(".git").join(name))?;
                }
            }
            std::io::Result::Ok(())
        };
        borrow().doing(|| format!("set up the submodule {path}"))?;
        git()
            .args(["checkout", "--quiet", "--no-recurse-submodules", "--detach"])
            .arg(commit.id().to_string())
            .run()?;
        fill(
            &commit
                .tree()
                .doing(|| format!("read the submodule {path}"))?,
            &users,
            &ours,
        )?;
    }
    Ok(())
}

/// The path of any one submodule that is initialised in the checkout at `top`.
pub(super) fn initialised(top: &Path) -> Option<String> {
    submodule_paths(top)
        .into_iter()
        .find(|path| Repository::open(top.join(path)).is_ok())
}

/// The paths in the `.gitmodules` of the checkout at `top`.
fn submodule_paths(top: &Path) -> Vec<String> {
    let mut paths = Vec::new();
    let file = top.join(".gitmodules");
    if file.is_file()
        && let Ok(modules) = Config::open(&file)
        && let Ok(mut entries) = modules.entries(None)
    {
        while let Some(Ok(entry)) = entries.next() {
            if entry.has_value() && entry.name_bytes().ends_with(b".path") {
                paths.extend(entry.value().map(str::to_owned));
            }
        }
    }
    paths
}
