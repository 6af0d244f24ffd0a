//! Moving the user's checkout forward, wholly or not at all.
//!
//! `git merge` writes file after file, and leaves them there when it is interrupted or the disk fills. So a
//! note of what is about to happen goes to disk first, and whoever finds it puts back what git had written.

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
use super::same_change::{FileVersion, version};
use crate::atomic;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::id::Rev;
use crate::process::stall_time;

/// In the checkout's own git directory.
const NOTE: &str = "sdd-merge";
/// Putting files back is the answer to a signal, so the signal must not end it.
const RESTORE_GRACE: Duration = Duration::from_secs(60);
/// Git takes each lock within this time of its start, so a lock that is younger is another git's.
const LOCKING_TIME: Duration = Duration::from_secs(60);
const SUBMODULE: i32 = 0o160_000;

/// The inode, size and change time of a file, or nothing if there is no file.
type FileStamp = Option<(u64, u64, i64, i64)>;

#[derive(Serialize, Deserialize)]
struct Note {
    from: Rev,
    to: Rev,
    /// For each path that differs between the two, in order: how its file was before git started.
    stamps: Vec<FileStamp>,
}

/// A file that an unfinished `git merge` wrote or deleted.
struct WrittenFile {
    path: Vec<u8>,
    /// What the commit before the merge has at the path.
    version: Option<FileVersion>,
    /// Whether the file was on disk before the merge.
    existed: bool,
}

/// The checkout has moved.
pub struct Moved {
    /// Why `git merge` did not end well all the same, as when a `post-merge` hook hangs.
    pub trouble: Option<String>,
}

impl Repo {
    /// Moves the checkout from `from` to `to`, unless that would overwrite a file that is changed, untracked or ignored.
    pub fn fast_forward(&self, from: &Rev, to: &Rev) -> Result<Moved> {
        let paths = self.differing_paths(&from.tree, &to.tree)?;
        let stamps = paths.iter().map(|path| stamp(&self.in_checkout(path))).collect();
        let note = Note { from: from.clone(), to: to.clone(), stamps };
        let held = self.write_note(&note).doing(|| format!("write {}", self.note_path().display()));
        let held = held.map_err(|error| error.hint("Nothing has changed."))?;
        let merge = ["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash"];
        let git = self.git().env("GIT_REFLOG_ACTION", "sdd merge").args(merge).arg(to.commit.as_str());
        // A terminal that is closed ends git, and git-sdd has to outlive that to put the files back.
        signal_hook::flag::register(SIGHUP, Arc::default()).doing(|| "handle signals")?;
        // As git's stdin, the note stays locked for as long as git lives, even if git-sdd is killed.
        let ended = git.input_from(held).output().and_then(|output| match output.status.code() {
            Some(0) => Ok(()),
            Some(_) => Err(failure("merge", &output)),
            None => Err(Error::failure("`git merge` was interrupted").hint("Run `git sdd merge` again.")),
        });
        let has_moved = self.head()?.as_ref() == Some(to);
        if let Err(mut error) = self.settle(&note) {
            error.message = ended.err().iter().chain([&error]).map(ToString::to_string).collect::<Vec<_>>().join("\n");
            return Err(error);
        }
        match ended {
            Err(error) if !has_moved => {
                let hint = "Commit, stash or move any file that is in the way, or free a full disk, and merge again.";
                let help = format!("Nothing has changed. {}", error.hint.as_deref().unwrap_or(hint));
                Err(error.hint(help))
            }
            ended => Ok(Moved { trouble: ended.err().map(|error| error.message) }),
        }
    }

    /// Puts back what a fast-forward had written when git-sdd was killed, or could not put back itself.
    pub fn undo_broken_fast_forward(&self) -> Result<()> {
        let Ok(file) = File::open(self.note_path()) else { return Ok(()) };
        if file.try_lock().is_err() {
            return Err(Error::new(ErrorKind::TryLater, "an earlier `git sdd merge` is still writing this checkout")
                .hint("Wait until its `git merge` has ended."));
        }
        match serde_json::from_reader(io::BufReader::new(file)) {
            Ok(note) => self.settle(&note),
            // The note is whole before git starts, so nothing was done on the word of this one.
            Err(_) => self.remove_note(),
        }
    }

    fn settle(&self, note: &Note) -> Result<()> {
        if let Some(head) = self.head()?.filter(|head| *head != note.to && self.has(&note.from) && self.has(&note.to)) {
            // Nobody can have committed past a lock that stayed.
            if head == note.from {
                self.remove_stale_locks();
            }
            self.put_back_files(note, &head).map_err(|cause| {
                Error::failure(format!("the checkout is half written, and could not be put back: {cause}"))
                    .hint("No file of yours is lost. Mend that, and `git sdd merge` starts by putting the files back.")
            })?;
        }
        self.remove_note()
    }

    fn put_back_files(&self, note: &Note, head: &Rev) -> Result<()> {
        let before = self.find_tree(&note.from.tree)?;
        let committed = self.find_tree(&head.tree)?;
        let mut written = Vec::new();
        for (path, earlier) in self.differing_paths(&note.from.tree, &note.to.tree)?.into_iter().zip(&note.stamps) {
            let now = stamp(&self.in_checkout(&path));
            // A file that the user has committed since is theirs, whoever wrote it.
            let is_taken_over = version(&committed, &path) != version(&before, &path);
            if now != *earlier && !is_taken_over && (now.is_none() || self.was_written_by_git(note, &path)?) {
                written.push(WrittenFile { version: version(&before, &path), existed: earlier.is_some(), path });
            }
        }
        if written.is_empty() {
            return Ok(());
        }
        // Removing comes first, since on a full disk that makes the room to write.
        for WrittenFile { path, .. } in &written {
            let file = self.in_checkout(path);
            if stamp(&file).is_some() {
                fs::remove_file(&file).doing(|| format!("remove {}", file.display()))?;
            }
            let mut parents = file.ancestors().skip(1).take_while(|dir| *dir != self.location.top);
            let _ = parents.try_for_each(fs::remove_dir);
        }
        let git = || self.git().unhooked().within(stall_time(), RESTORE_GRACE, "See whether a filter hangs.");
        let entries = written.iter().flat_map(|file| {
            // Mode 0 removes the path from the index, and any valid id will do beside it.
            let FileVersion { id, mode } = file.version.unwrap_or(FileVersion { id: before.id(), mode: 0 });
            [format!("{mode:o} {id}\t").as_bytes(), &file.path, b"\0"].concat()
        });
        git().args(["update-index", "-z", "--index-info"]).input(Vec::from_iter(entries)).run()?;
        let restored = written.iter().filter(|file| file.version.is_some() && file.existed);
        let restored = bstr::join("\0", restored.map(|file| &file.path));
        git().args(["checkout-index", "--force", "--index", "-z", "--stdin"]).input(restored).run().map(drop)
    }

    /// Whether the file is one of the two commits' versions, or the start of one. Any other is an edit of the user's.
    fn was_written_by_git(&self, note: &Note, path: &[u8]) -> Result<bool> {
        let file = self.in_checkout(path);
        let link = file.read_link().map(|target| target.into_os_string().into_encoded_bytes());
        let found = link.or_else(|_| fs::read(&file)).doing(|| format!("read {}", file.display()))?;
        let stored =
            |version: Option<FileVersion>| self.inner.find_blob(version.filter(|file| file.mode != SUBMODULE)?.id).ok();
        for rev in [&note.to, &note.from] {
            let Some(blob) = stored(version(&self.find_tree(&rev.tree)?, path)) else { continue };
            // Filters and line ends cost processes, so they are asked only if the stored bytes do not match.
            let filtered = || self.content(rev, &String::from_utf8_lossy(path));
            if blob.content().starts_with(&found) || filtered()?.is_some_and(|it| it.bytes.starts_with(&found)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A `git merge` that was killed leaves its locks, and they stop every later git command.
    fn remove_stale_locks(&self) {
        let Ok(started) = self.note_path().metadata().and_then(|note| note.modified()) else { return };
        let own = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|name| self.location.git_dir.join(name));
        let branch = self.current_branch().ok().flatten();
        let shared = branch.map(|branch| self.location.common_dir.join(format!("refs/heads/{branch}.lock")));
        let made = |lock: &PathBuf| lock.metadata().and_then(|lock| lock.created().or(lock.modified())).ok();
        for lock in own.into_iter().chain(shared) {
            let Some(made_at) = made(&lock).filter(|at| (started..started + LOCKING_TIME).contains(at)) else {
                continue;
            };
            // An editor that watches the repository takes a lock only for an instant.
            std::thread::sleep(Duration::from_secs(1));
            if made(&lock) == Some(made_at) {
                let _ = fs::remove_file(lock);
            }
        }
    }

    /// Gives the note's file, locked.
    fn write_note(&self, note: &Note) -> io::Result<File> {
        atomic::write_locked(&self.note_path(), &serde_json::to_vec(note)?)
    }

    fn remove_note(&self) -> Result<()> {
        fs::remove_file(self.note_path()).doing(|| format!("remove {}", self.note_path().display()))
    }

    fn note_path(&self) -> PathBuf {
        self.location.git_dir.join(NOTE)
    }

    fn in_checkout(&self, path: &[u8]) -> PathBuf {
        self.location.top.join(OsStr::from_bytes(path))
    }
}

fn stamp(file: &Path) -> FileStamp {
    let found = file.symlink_metadata().ok().filter(|found| !found.is_dir())?;
    Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
}
