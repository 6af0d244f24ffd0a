//! One lock around every write of a ref or a worktree, across processes, and the clearing of the
//! `.lock` files that a killed writer leaves.
//!
//! A `.lock` file does not say who made it. It is taken as stale only if it stays as it is for longer than
//! any write takes, and no git that could hold it is running in the repository. A very old lock of one of
//! git-sdd's own refs is stale whatever is running.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use git2::ErrorCode;

use super::{Git, Repo, create_private_dir};
use crate::error::{Doing, Result};
use crate::process::{is_git_running_in, wait_until};

/// How long another program may hold one of git's own locks. Git itself waits a second at most.
const PATIENCE: Duration = Duration::from_secs(2);

const PAUSE: Duration = Duration::from_millis(10);

/// The refs that git-sdd writes. The locks of any other ref are left alone.
const OUR_REFS: [&str; 4] = ["refs/sdd/", "refs/sdd-rescued/", "refs/sdd-merged/", "refs/heads/sdd/"];

/// What a ref write makes beside the ref's own lock.
const SHARED_LOCKS: [&str; 3] = ["packed-refs.new", "packed-refs.lock", "reftable/tables.list.lock"];

/// A shared lock with no sign that it is ours has to be this old to be stale.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// No git holds a lock of one of [`OUR_REFS`] for this long, so an idle git in the checkout does not protect it.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(10 * 60);

/// Proof that the lock is held. Its file is not empty meanwhile, so the next holder can tell that this one was killed.
pub(super) struct Writing<'a> {
    repo: &'a Repo,
    lock: File,
}

impl Repo {
    pub(super) fn writing(&self) -> Result<Writing<'_>> {
        create_private_dir(&self.sdd_dir())?;
        let path = self.sdd_dir().join("writing");
        let take = || {
            let lock = File::options().create(true).append(true).open(&path)?;
            lock.lock()?;
            let left = lock.metadata()?;
            let writing = Writing { repo: self, lock };
            if left.len() > 0 {
                writing.clear_stale_locks(Some(left.modified()?));
            }
            writing.lock.set_len(left.len() + 1)?;
            std::io::Result::Ok(writing)
        };
        take().doing(|| format!("lock {}", path.display()))
    }
}

impl Writing<'_> {
    /// Tries `write` again while git itself has the ref `name` locked, and once more if the lock was stale.
    pub(super) fn retrying<T>(&self, name: &str, write: impl Fn() -> Result<T, git2::Error>) -> Result<T, git2::Error> {
        let is_locked = |written: &Result<T, git2::Error>| {
            written.as_ref().is_err_and(|error| error.code() == ErrorCode::Locked || error.message().contains("lock"))
        };
        let mut written = write();
        if is_locked(&written) && OUR_REFS.iter().any(|ours| name.starts_with(ours)) {
            self.clear_stale_locks(None);
        }
        wait_until(PATIENCE, PAUSE, || {
            if is_locked(&written) {
                written = write();
            }
            !is_locked(&written)
        });
        match written {
            Err(error) if error.code() == ErrorCode::Locked => {
                let cure =
                    "Another git may be writing it. If none is, delete that lock file. Then run the command again.";
                Err(git2::Error::from_str(&format!("{}\n{cure}", error.message().trim_end_matches([':', ' ']))))
            }
            written => written,
        }
    }

    /// Runs a git that writes refs and prints nothing, and runs it again if a stale lock was in its way.
    pub(super) fn run(&self, git: impl Fn() -> Git) -> Result<()> {
        // With the lock's file as its stdout, git keeps the lock for as long as it outlives this process.
        let run = || git().output_to(self.lock.try_clone().doing(|| "share a lock with git")?).run().map(drop);
        run().or_else(|error| if self.clear_stale_locks(None) { run() } else { Err(error) })
    }

    /// Says whether there were locks that are now gone. `killed_at` is when a writer began that was then killed.
    fn clear_stale_locks(&self, killed_at: Option<SystemTime>) -> bool {
        let common_dir = &self.repo.location.common_dir;
        let mut locks: Vec<_> = OUR_REFS.iter().flat_map(|refs| locks_under(&common_dir.join(refs))).collect();
        let made_at = |lock: &Path| lock.metadata().and_then(|found| found.modified()).ok();
        let is_forgotten = |lock: &PathBuf| made_at(lock).and_then(|at| at.elapsed().ok()) > Some(FORGOTTEN_AFTER);
        let forgotten: Vec<_> = locks.iter().filter(|lock| is_forgotten(lock)).cloned().collect();
        let ours_since = locks.iter().filter_map(|lock| made_at(lock)).chain(killed_at).min();
        let is_suspect = |made_at: SystemTime| {
            ours_since.is_some_and(|since| made_at + PATIENCE >= since)
                || made_at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
        };
        let shared = SHARED_LOCKS.iter().map(|name| common_dir.join(name));
        locks.extend(shared.filter(|lock| made_at(lock).is_some_and(is_suspect)));
        if locks.is_empty() {
            return false;
        }
        let identity = |lock: &Path| lock.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()));
        let seen: Vec<_> = locks.iter().filter_map(|lock| Some((lock, identity(lock)?))).collect();
        let unchanged = || seen.iter().filter(|(lock, before)| identity(lock) == Some(*before));
        if wait_until(PATIENCE, PAUSE, || unchanged().next().is_none()) {
            return true;
        }
        let dirs = self.repo.directories();
        let is_idle = wait_until(PATIENCE, 10 * PAUSE, || !is_git_running_in(&dirs));
        let stale: Vec<_> = unchanged().filter(|(lock, _)| is_idle || forgotten.contains(lock)).collect();
        (is_idle || !stale.is_empty()) && stale.iter().all(|(lock, _)| fs::remove_file(lock).is_ok())
    }
}

impl Repo {
    /// Where a git that works on this repository runs: its git directory and each of its worktrees.
    fn directories(&self) -> Vec<PathBuf> {
        let common_dir = &self.location.common_dir;
        let named = self.linked_git_dirs().into_iter().filter_map(|dir| fs::read_to_string(dir.join("gitdir")).ok());
        let dot_gits = named.map(|path| PathBuf::from(path.trim_end())).chain([common_dir.clone()]);
        let tops = dot_gits.filter(|path| path.ends_with(".git")).filter_map(|path| Some(path.parent()?.to_owned()));
        tops.chain([common_dir.clone(), self.location.top.clone()]).collect()
    }
}

fn locks_under(dir: &Path) -> Vec<PathBuf> {
    let mut locks = Vec::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            locks.extend(locks_under(&entry.path()));
        } else if entry.file_name().as_encoded_bytes().ends_with(b".lock") {
            locks.push(entry.path());
        }
    }
    locks
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        let _ = self.lock.set_len(0);
    }
}
