//! One lock, shared by all git-sdd processes, around every write of a ref or a worktree. This
//! module also clears the `.lock` files of git's that a killed writer leaves.
//!
//! A `.lock` file does not say who made it. It counts as stale only if it stays unchanged for
//! longer than any write takes, and no git that could hold it is running in the repository. A very
//! old lock on one of git-sdd's own refs is stale whatever is running.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use git2::ErrorCode;

use super::{Git, Repo, create_private_dir, files_under};
use crate::error::{Doing, Result};
use crate::process::{is_git_running_in, wait_until};

/// How long another program may hold one of git's own locks. Git itself waits a second at most.
const LOCK_WAIT: Duration = Duration::from_secs(2);

const PAUSE: Duration = Duration::from_millis(10);

/// The refs that git-sdd writes. The locks of any other ref are left alone.
const OUR_REFS: [&str; 4] = [
    "refs/sdd/",
    "refs/sdd-rescued/",
    "refs/sdd-merged/",
    "refs/heads/sdd/",
];

/// The files that a ref write may create besides the ref's own lock.
const SHARED_LOCKS: [&str; 3] = [
    "packed-refs.new",
    "packed-refs.lock",
    "reftable/tables.list.lock",
];

/// A shared lock with no sign that it is ours has to be this old to be stale.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// No git holds a lock of one of [`OUR_REFS`] for this long, so an idle git in the checkout does
/// not protect it.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(10 * 60);

/// Proof that the write lock is held. The lock's file is non-empty until this is dropped, so the
/// next holder can tell if this process was killed.
pub(super) struct WriteLock<'a> {
    repo: &'a Repo,
    lock: File,
}

impl Repo {
    /// Waits for the write lock. It is not reentrant: a second call while the lock is held would
    /// wait for ever.
    pub(super) fn write_lock(&self) -> Result<WriteLock<'_>> {
        create_private_dir(&self.sdd_dir())?;
        let path = self.sdd_dir().join("writing");
        let take = || {
            let lock = File::options().create(true).append(true).open(&path)?;
            lock.lock()?;
            let left = lock.metadata()?;
            let write_lock = WriteLock { repo: self, lock };
            if left.len() > 0 {
                write_lock.clear_stale_locks(Some(left.modified()?));
            }
            write_lock.lock.set_len(left.len() + 1)?;
            std::io::Result::Ok(write_lock)
        };
        take().doing_to("lock", path)
    }

    /// The directories in which a git that works on this repository may run: the git directory and
    /// each worktree.
    fn directories(&self) -> Vec<PathBuf> {
        let common_dir = &self.location.common_dir;
        let dot_gits = self
            .linked_git_dirs()
            .flat_map(|dir| fs::read_to_string(dir.join("gitdir")))
            .map(|path| PathBuf::from(path.trim_end()))
            .chain([common_dir.clone()]);
        let tops = dot_gits
            .filter(|path| path.ends_with(".git"))
            .filter_map(|path| Some(path.parent()?.to_owned()));
        tops.chain([common_dir.clone(), self.location.top.clone()])
            .collect()
    }
}

impl WriteLock<'_> {
    /// Calls `write`, and retries it for [`LOCK_WAIT`] while git has the ref `name` locked. For one
    /// of git-sdd's own refs, stale locks are cleared first.
    pub(super) fn retrying<T>(
        &self,
        name: &str,
        write: impl Fn() -> Result<T, git2::Error>,
    ) -> Result<T, git2::Error> {
        let is_locked = |written: &Result<T, git2::Error>| {
            written.as_ref().is_err_and(|error| {
                error.code() == ErrorCode::Locked || error.message().contains("lock")
            })
        };
        let mut written = write();
        if is_locked(&written) && OUR_REFS.iter().any(|ours| name.starts_with(ours)) {
            self.clear_stale_locks(None);
        }
        wait_until(LOCK_WAIT, PAUSE, || {
            if is_locked(&written) {
                written = write();
            }
            !is_locked(&written)
        });
        match written {
            Err(error) if error.code() == ErrorCode::Locked => {
                let hint = "Another git may be writing it. If none is, delete that lock file. \
                            Then run the command again.";
                Err(git2::Error::from_str(&format!(
                    "{}\n{hint}",
                    error.message().trim_end_matches([':', ' '])
                )))
            }
            written => written,
        }
    }

    /// Runs a git command that writes refs and prints nothing, and runs it again if a stale lock
    /// made it fail.
    pub(super) fn run(&self, git: impl Fn() -> Git) -> Result<()> {
        // The lock's file is git's stdout, so the lock stays held if git outlives this process.
        let run = || {
            git()
                .output_to(self.lock.try_clone().doing(|| "share a lock with git")?)
                .run()
                .map(drop)
        };
        run().or_else(|error| {
            if self.clear_stale_locks(None) {
                run()
            } else {
                Err(error)
            }
        })
    }

    /// Removes stale `.lock` files, and returns whether there were locks that are now gone. If the
    /// last holder of the write lock was killed, `killed_at` is when it took the lock.
    fn clear_stale_locks(&self, killed_at: Option<SystemTime>) -> bool {
        let common_dir = &self.repo.location.common_dir;
        let mut locks: Vec<_> = OUR_REFS
            .iter()
            .flat_map(|refs| files_under(&common_dir.join(refs)))
            .filter(|file| file.to_string_lossy().ends_with(".lock"))
            .collect();
        let made_at = |lock: &Path| lock.metadata().and_then(|found| found.modified()).ok();
        let mut forgotten = locks.clone();
        forgotten
            .retain(|lock| made_at(lock).and_then(|at| at.elapsed().ok()) > Some(FORGOTTEN_AFTER));
        let ours_since = locks
            .iter()
            .filter_map(|lock| made_at(lock))
            .chain(killed_at)
            .min();
        let is_suspect = |made_at: SystemTime| {
            ours_since.is_some_and(|since| made_at + LOCK_WAIT >= since)
                || made_at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
        };
        let shared = SHARED_LOCKS.iter().map(|name| common_dir.join(name));
        locks.extend(shared.filter(|lock| made_at(lock).is_some_and(is_suspect)));
        if locks.is_empty() {
            return false;
        }
        let identity = |lock: &Path| {
            lock.metadata()
                .ok()
                .map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))
        };
        let seen: Vec<_> = locks
            .iter()
            .filter_map(|lock| Some((lock, identity(lock)?)))
            .collect();
        let unchanged = || {
            seen.iter()
                .filter(|(lock, before)| identity(lock) == Some(*before))
        };
        if wait_until(LOCK_WAIT, PAUSE, || unchanged().next().is_none()) {
            return true;
        }
        let dirs = self.repo.directories();
        let is_idle = wait_until(LOCK_WAIT, 10 * PAUSE, || !is_git_running_in(&dirs));
        let stale: Vec<_> = unchanged()
            .filter(|(lock, _)| is_idle || forgotten.contains(lock))
            .collect();
        (is_idle || !stale.is_empty())
            && stale.iter().all(|(lock, _)| fs::remove_file(lock).is_ok())
    }
}

impl Drop for WriteLock<'_> {
    fn drop(&mut self) {
        let _ = self.lock.set_len(0);
    }
}
