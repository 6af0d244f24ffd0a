//! Adds and removes the worktrees that git-sdd makes, and moves their HEAD. No files are checked
//! out here: that is the job of [`super::GitIndex`].

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Repository, WorktreeAddOptions};

use super::refs::REFLOG_MESSAGE;
use super::repo::{Repo, optional};
use super::worktree::{LOCK_REASON, Worktree, is_slot};
use super::write_lock::WriteLock;
use crate::error::{Doing, Result};
use crate::id::ObjectId;

/// A temporary branch that exists only while a worktree is being added. No run can have this name.
const EMPTY_BRANCH: &str = "refs/heads/sdd/+empty";

/// The file of sparse-checkout patterns, relative to a checkout's git directory.
pub const SPARSE_PATTERNS: &str = "info/sparse-checkout";

/// Where a worktree's HEAD should point.
#[derive(Clone, Copy)]
pub struct HeadTarget<'a> {
    /// The branch's name without `refs/heads/`, or `None` for a detached HEAD.
    pub branch: Option<&'a str>,
    pub commit: &'a ObjectId,
}

impl Repo {
    /// Registers `worktree` afresh and locks it, with HEAD at `head`. The only file written in its
    /// directory is `.git`, which must not be a directory.
    pub fn register_worktree(&self, worktree: &Worktree, head: HeadTarget<'_>) -> Result<()> {
        self.unregister_worktree(worktree)?;
        self.rescue_before_moving(head)?;
        let write_lock = self.write_lock()?;
        self.add_without_checkout(&write_lock, worktree)?;
        self.inherit_setup(worktree)
            .doing_to("set up the worktree", &worktree.dir)?;
        self.put_head(&write_lock, worktree, head)
    }

    /// Moves HEAD, and the branch if there is one. The files stay as they are.
    pub fn move_head(&self, worktree: &Worktree, head: HeadTarget<'_>) -> Result<()> {
        self.rescue_before_moving(head)?;
        self.put_head(&self.write_lock()?, worktree, head)
    }

    fn rescue_before_moving(&self, head: HeadTarget<'_>) -> Result<()> {
        head.branch.map_or(Ok(()), |branch| {
            self.rescue_task_branch(branch, Some(head.commit))
        })
    }

    /// Makes git forget `worktree`. Its files stay.
    pub fn unregister_worktree(&self, worktree: &Worktree) -> Result<()> {
        if worktree.git_dir.symlink_metadata().is_err() {
            return Ok(());
        }
        if is_slot(&worktree.git_dir) {
            // The worktree's HEAD reflog is about to be deleted, and it is the only record of which
            // branches were moved from this slot.
            self.undo_commits_of(worktree)?;
        }
        let _write_lock = self.write_lock()?;
        // The directory is renamed first, because a git that lists the worktrees dies on one that
        // is half removed.
        let aside = self.scratch_dir()?;
        fs::rename(&worktree.git_dir, &aside)
            .and_then(|()| fs::remove_dir_all(&aside))
            .doing_to("remove", &worktree.git_dir)
    }

    /// Adds the worktree without writing its files. git2 insists on a new directory and on a
    /// checkout, so it is given a scratch directory and a branch with no files. The result is then
    /// pointed at the real directory.
    fn add_without_checkout(&self, write_lock: &WriteLock<'_>, worktree: &Worktree) -> Result<()> {
        let doing = || format!("add the worktree {}", worktree.dir.display());
        let empty = self.snapshot_commit(&self.empty_tree().doing(doing)?, None)?;
        self.put_ref(write_lock, EMPTY_BRANCH, self.oid(&empty.commit)?)?;
        let scratch = self.scratch_dir()?;
        let added = self.inner.find_reference(EMPTY_BRANCH).and_then(|branch| {
            let mut options = WorktreeAddOptions::new();
            let name = worktree
                .git_dir
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            self.inner.worktree(
                &name,
                &scratch,
                Some(options.lock(true).reference(Some(&branch))),
            )
        });
        // Deleting the branch through git2 alone would rewrite all of `packed-refs`.
        for dir in ["", "logs"] {
            let _ = fs::remove_file(self.location.common_dir.join(dir).join(EMPTY_BRANCH));
        }
        self.remove_ref(write_lock, EMPTY_BRANCH)?;
        added.doing(doing)?;
        let dot_git = worktree.dir.join(".git");
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat()
        };
        // An index with no files must not be taken for that of a finished checkout.
        let _ = fs::remove_file(worktree.index_file());
        fs::write(&dot_git, line("gitdir: ", &worktree.git_dir))
            .and_then(|()| fs::write(worktree.git_dir.join("gitdir"), line("", &dot_git)))
            .and_then(|()| fs::remove_dir_all(&scratch))
            .doing(doing)
    }

    /// Gives a new worktree the state that git keeps for each checkout separately: git-crypt's
    /// keys, the sparse-checkout patterns and `config.worktree`.
    fn inherit_setup(&self, worktree: &Worktree) -> io::Result<()> {
        let users = &self.location.git_dir;
        let ours = &worktree.git_dir;
        if users.join("git-crypt").is_dir() {
            std::os::unix::fs::symlink(users.join("git-crypt"), ours.join("git-crypt"))?;
        }
        if users.join(SPARSE_PATTERNS).is_file() {
            fs::create_dir(ours.join("info"))?;
            fs::copy(users.join(SPARSE_PATTERNS), ours.join(SPARSE_PATTERNS))?;
        }
        if users.join("config.worktree").is_file() {
            let copy = ours.join("config.worktree");
            fs::copy(users.join("config.worktree"), &copy)?;
            let mut config = git2::Config::open(&copy).map_err(io::Error::other)?;
            for key in ["core.worktree", "core.bare"] {
                optional(config.remove(key)).map_err(io::Error::other)?;
            }
        }
        Ok(())
    }

    fn put_head(
        &self,
        write_lock: &WriteLock<'_>,
        worktree: &Worktree,
        head: HeadTarget<'_>,
    ) -> Result<()> {
        let commit = self.oid(head.commit)?;
        let branch = match head.branch {
            // A branch that the user has checked out is never moved under them.
            Some(branch) if self.checked_out_at(branch)?.is_none() => {
                Some(format!("refs/heads/{branch}"))
            }
            _ => None,
        };
        if let Some(branch) = &branch {
            self.put_ref(write_lock, branch, commit)?;
        }
        let put = || {
            let inner = Repository::open(&worktree.git_dir)?;
            inner.reference_ensure_log("HEAD")?;
            let current = inner.find_reference("HEAD")?;
            match &branch {
                Some(branch) if current.symbolic_target()? == Some(branch) => Ok(()),
                Some(branch) => inner
                    .reference_symbolic("HEAD", branch, true, REFLOG_MESSAGE)
                    .map(drop),
                None => inner
                    .reference("HEAD", commit, true, REFLOG_MESSAGE)
                    .map(drop),
            }
        };
        let doing = || format!("set HEAD in {}", worktree.dir.display());
        write_lock.retrying("HEAD", put).doing(doing)?;
        let reason = format!("{LOCK_REASON}{}", head.branch.unwrap_or("a detached HEAD"));
        let locked = worktree.git_dir.join("locked");
        if fs::read_to_string(&locked).unwrap_or_default() != reason {
            fs::write(locked, reason).doing(doing)?;
        }
        Ok(())
    }

    /// Returns a scratch path at which nothing exists. Only the holder of the write lock may use
    /// it.
    fn scratch_dir(&self) -> Result<PathBuf> {
        let scratch = self.sdd_dir().join("worktree");
        if scratch.symlink_metadata().is_ok() {
            fs::remove_dir_all(&scratch).doing_to("remove", &scratch)?;
        }
        Ok(scratch)
    }
}
