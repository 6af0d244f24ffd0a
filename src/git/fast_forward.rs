//! Fast-forwards the user's checkout, either completely or not at all.
//!
//! `git merge` writes one file after another, and leaves them there if it is interrupted or the
//! disk fills. So a record of the merge is written to disk first. If the merge does not finish,
//! this process or the next one that finds the record restores the files that git had written.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGHUP;

use super::Repo;
use super::command::failure;
use super::same_change::{PathVersion, version};
use crate::atomic;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::id::Rev;
use crate::process::stall_time;

/// The name of the [`MergeRecord`]'s file, in the checkout's own git directory.
const RECORD_FILE: &str = "sdd-merge";
/// Files are often restored because of a signal, so git gets a long time to do that after a request
/// to stop.
const RESTORE_GRACE: Duration = Duration::from_secs(60);
/// `git merge` takes its locks within this time of its start, so a lock that was made later belongs
/// to another git.
const LOCKING_TIME: Duration = Duration::from_secs(60);
/// The mode of a submodule in a tree.
const SUBMODULE: i32 = 0o160_000;

/// A file's inode, size and change time (seconds and nanoseconds), or `None` if there is no file.
type FileSignature = Option<(u64, u64, i64, i64)>;

/// What is needed to undo a merge that did not finish.
#[derive(Serialize, Deserialize)]
struct MergeRecord {
    from: Rev,
    to: Rev,
    /// The signature of each file before git started, in the order of the paths that differ
    /// between the two commits.
    #[serde(rename = "stamps")]
    signatures: Vec<FileSignature>,
}

/// A file that an unfinished `git merge` wrote or deleted.
struct WrittenFile {
    path: Vec<u8>,
    /// What the commit before the merge has at the path.
    version: Option<PathVersion>,
    /// Whether the file was on disk before the merge.
    existed: bool,
}

/// The result of a fast-forward that moved the checkout.
pub struct FastForwarded {
    /// Why `git merge` failed even though the checkout moved, as when a `post-merge` hook hangs.
    pub warning: Option<String>,
}

impl Repo {
    /// Moves the checkout from `from` to `to`, unless that would overwrite a file that is changed,
    /// untracked or ignored.
    pub fn fast_forward(&self, from: &Rev, to: &Rev) -> Result<FastForwarded> {
        let paths = self.differing_paths(&from.tree, &to.tree)?;
        let signatures = paths
            .iter()
            .map(|path| file_signature(&self.in_checkout(path)))
            .collect();
        let record = MergeRecord {
            from: from.clone(),
            to: to.clone(),
            signatures,
        };
        let locked_record = self
            .write_record(&record)
            .doing_to("write", self.record_path())
            .map_err(|error| error.hint("Nothing has changed."))?;
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-overwrite-ignore",
            "--no-autostash",
            "--no-squash",
        ];
        let git = self
            .git()
            .env("GIT_REFLOG_ACTION", "sdd merge")
            .args(merge)
            .arg(to.commit.as_str());
        // Closing the terminal ends git. git-sdd has to survive that signal to restore the files.
        signal_hook::flag::register(SIGHUP, Arc::default()).doing(|| "handle signals")?;
        // The record's file is git's stdin, so it stays locked for as long as git lives, even if
        // git-sdd is killed.
        let ended =
            git.input_from(locked_record)
                .output()
                .and_then(|output| match output.status.code() {
                    Some(0) => Ok(()),
                    Some(_) => Err(failure("merge", &output)),
                    None => Err(Error::failure("`git merge` was interrupted")
                        .hint("Run `git sdd merge` again.")),
                });
        let has_moved = self.head()?.as_ref() == Some(to);
        if let Err(mut error) = self.recover(&record) {
            if let Err(cause) = ended {
                error.message = format!("{cause}\n{error}");
            }
            return Err(error);
        }
        match ended {
            Err(error) if !has_moved => {
                let hint = "Commit, stash or move any file that is in the way, or free a full \
                            disk, and merge again.";
                let help = format!(
                    "Nothing has changed. {}",
                    error.hint.as_deref().unwrap_or(hint)
                );
                Err(error.hint(help))
            }
            ended => Ok(FastForwarded {
                warning: ended.err().map(|error| error.message),
            }),
        }
    }

    /// Restores the files of an earlier fast-forward that did not finish, if git-sdd was killed
    /// then or failed to restore them.
    pub fn undo_broken_fast_forward(&self) -> Result<()> {
        let Ok(file) = File::open(self.record_path()) else {
            return Ok(());
        };
        if file.try_lock().is_err() {
            return Err(Error::new(
                ErrorKind::TryLater,
                "an earlier `git sdd merge` is still writing this checkout",
            )
            .hint("Wait until its `git merge` has ended."));
        }
        match serde_json::from_reader(io::BufReader::new(file)) {
            Ok(record) => self.recover(&record),
            // The record is complete before git starts, so a damaged record means that git never
            // ran.
            Err(_) => self.remove_record(),
        }
    }

    /// Undoes the merge unless it reached its target, then deletes the record.
    fn recover(&self, record: &MergeRecord) -> Result<()> {
        if let Some(head) = self.head()?
            && head != record.to
            && self.has_commit(&record.from)
            && self.has_commit(&record.to)
        {
            // If HEAD has moved, somebody has committed since the merge, so its locks are gone
            // already.
            if head == record.from {
                self.remove_stale_locks();
            }
            self.restore_files(record, &head).map_err(|cause| {
                Error::failure(format!(
                    "the checkout is half written, and could not be put back: {cause}"
                ))
                .hint(
                    "No file of yours is lost. Mend that, and `git sdd merge` starts by putting \
                     the files back.",
                )
            })?;
        }
        self.remove_record()
    }

    fn restore_files(&self, record: &MergeRecord, head: &Rev) -> Result<()> {
        let before = self.find_tree(&record.from.tree)?;
        let committed = self.find_tree(&head.tree)?;
        let mut written = Vec::new();
        for (path, earlier) in self
            .differing_paths(&record.from.tree, &record.to.tree)?
            .into_iter()
            .zip(&record.signatures)
        {
            let now = file_signature(&self.in_checkout(&path));
            // A file that the user has committed since the merge is left alone, whoever wrote it.
            let is_taken_over = version(&committed, &path) != version(&before, &path);
            if now != *earlier
                && !is_taken_over
                && (now.is_none() || self.was_written_by_git(record, &path)?)
            {
                written.push(WrittenFile {
                    version: version(&before, &path),
                    existed: earlier.is_some(),
                    path,
                });
            }
        }
        if written.is_empty() {
            return Ok(());
        }
        // All the files are removed first, because on a full disk that makes room to write.
        for WrittenFile { path, .. } in &written {
            let file = self.in_checkout(path);
            if file_signature(&file).is_some() {
                fs::remove_file(&file).doing_to("remove", &file)?;
            }
            let mut parents = file
                .ancestors()
                .skip(1)
                .take_while(|dir| *dir != self.location.top);
            let _ = parents.try_for_each(fs::remove_dir);
        }
        let git = || {
            self.git().without_hooks().within(
                stall_time(),
                RESTORE_GRACE,
                "See whether a filter hangs.",
            )
        };
        let entries = written.iter().flat_map(|file| {
            // Mode 0 removes the path from the index, and any valid id will do beside it.
            let PathVersion { id, mode } = file.version.unwrap_or(PathVersion {
                id: before.id(),
                mode: 0,
            });
            [format!("{mode:o} {id}\t").as_bytes(), &file.path, b"\0"].concat()
        });
        git()
            .args(["update-index", "-z", "--index-info"])
            .input(Vec::from_iter(entries))
            .run()?;
        let restored = written
            .iter()
            .filter(|file| file.version.is_some() && file.existed);
        let restored = bstr::join("\0", restored.map(|file| &file.path));
        git()
            .args(["checkout-index", "--force", "--index", "-z", "--stdin"])
            .input(restored)
            .run()
            .map(drop)
    }

    /// Whether the file on disk matches its version in one of the two commits, or the start of that
    /// version. Any other content is the user's edit.
    fn was_written_by_git(&self, record: &MergeRecord, path: &[u8]) -> Result<bool> {
        let file = self.in_checkout(path);
        let link = file
            .read_link()
            .map(|target| target.into_os_string().into_encoded_bytes());
        let found = link.or_else(|_| fs::read(&file)).doing_to("read", &file)?;
        for rev in [&record.to, &record.from] {
            let stored =
                version(&self.find_tree(&rev.tree)?, path).filter(|it| it.mode != SUBMODULE);
            let Some(Ok(blob)) = stored.map(|it| self.inner.find_blob(it.id)) else {
                continue;
            };
            // Applying filters and line-end conversion starts processes, so it is done only if the
            // stored bytes do not match.
            let filtered = || self.file_content(rev, &String::from_utf8_lossy(path));
            if blob.content().starts_with(&found)
                || filtered()?.is_some_and(|it| it.bytes.starts_with(&found))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Removes the lock files that a killed `git merge` left, which would block every later git
    /// command.
    fn remove_stale_locks(&self) {
        let Ok(started) = self
            .record_path()
            .metadata()
            .and_then(|record| record.modified())
        else {
            return;
        };
        let own = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"]
            .map(|name| self.location.git_dir.join(name));
        let shared = self.current_branch().unwrap_or_default().map(|branch| {
            self.location
                .common_dir
                .join(format!("refs/heads/{branch}.lock"))
        });
        let made = |lock: &PathBuf| {
            lock.metadata()
                .and_then(|lock| lock.created().or(lock.modified()))
                .ok()
        };
        for lock in own.into_iter().chain(shared) {
            let made_at = made(&lock);
            if !made_at.is_some_and(|at| (started..started + LOCKING_TIME).contains(&at)) {
                continue;
            }
            // An editor that watches the repository holds a lock only briefly, so a lock that
            // outlasts this pause is stale.
            std::thread::sleep(Duration::from_secs(1));
            if made(&lock) == made_at {
                let _ = fs::remove_file(lock);
            }
        }
    }

    /// Writes the record, and returns its file with a lock on it.
    fn write_record(&self, record: &MergeRecord) -> io::Result<File> {
        atomic::write_locked(&self.record_path(), &serde_json::to_vec(record)?)
    }

    fn remove_record(&self) -> Result<()> {
        fs::remove_file(self.record_path()).doing_to("remove", self.record_path())
    }

    fn record_path(&self) -> PathBuf {
        self.location.git_dir.join(RECORD_FILE)
    }

    fn in_checkout(&self, path: &[u8]) -> PathBuf {
        self.location.top.join(OsStr::from_bytes(path))
    }
}

fn file_signature(file: &Path) -> FileSignature {
    let found = file
        .symlink_metadata()
        .ok()
        .filter(|found| !found.is_dir())?;
    Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
}
