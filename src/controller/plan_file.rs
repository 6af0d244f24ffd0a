//! Tells when the user has edited the plan's file.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::error::Result;
use crate::git::Repo;
use crate::plan::Tree;

/// An editor or a formatter may write a file in several steps, so it is read once it has rested for
/// this long.
const REST: Duration = Duration::from_millis(300);

/// A file's inode, size and time of change. It is `None` for a missing file.
type FileStamp = Option<(u64, u64, i64, i64)>;

/// What is known of the plan's file since the run read it.
pub(super) struct PlanFile {
    source: String,
    path: PathBuf,
    stamp: FileStamp,
    /// When the file was last seen to change, until it has been read again.
    changed: Option<Instant>,
    /// The branch that the user was on before the file last changed.
    branch: Option<String>,
    /// The file's content when a switch of branch last changed it.
    of_other_branch: Option<Vec<u8>>,
}

pub(super) enum FileChange {
    None,
    /// The file may still be being written.
    Unsettled,
    /// The file is missing, or is merely as another branch has it.
    Elsewhere,
    /// This is given once for each change.
    Edited,
}

impl PlanFile {
    pub fn new(repo: &Repo, source: &str) -> Result<Self> {
        let path = repo.location().top.join(source);
        Ok(Self {
            stamp: stamp(&path),
            path,
            source: source.to_owned(),
            changed: None,
            of_other_branch: None,
            branch: repo.current_branch()?,
        })
    }

    pub fn has_changed(&self) -> bool {
        stamp(&self.path) != self.stamp
    }

    pub fn look(&mut self, repo: &Repo) -> Result<FileChange> {
        // Git moves HEAD after it has written the files, so a switch is never seen before its change.
        let branch = repo.current_branch()?;
        let now = stamp(&self.path);
        if std::mem::replace(&mut self.stamp, now) != now {
            self.changed = Some(Instant::now());
        }
        if self.changed.is_some_and(|at| at.elapsed() < REST) {
            return Ok(FileChange::Unsettled);
        }
        let has_switched = self.branch != branch;
        self.branch = branch;
        if self.changed.take().is_none() {
            return Ok(FileChange::None);
        }
        let Ok(bytes) = std::fs::read(&self.path) else {
            return Ok(FileChange::Elsewhere);
        };
        if has_switched && self.is_as_committed(repo, &bytes)? {
            self.of_other_branch = Some(bytes.clone());
        }
        self.of_other_branch.take_if(|other| *other != bytes);
        Ok(match self.of_other_branch {
            Some(_) => FileChange::Elsewhere,
            None => FileChange::Edited,
        })
    }

    fn is_as_committed(&self, repo: &Repo, bytes: &[u8]) -> Result<bool> {
        let Some(head) = repo.head()? else {
            return Ok(false);
        };
        // A checkout may have other line ends than the commit.
        let committed = repo.tree_files(&head)?.read(&self.source);
        Ok(committed.is_some_and(|it| it.lines().eq(bytes.lines())))
    }
}

fn stamp(path: &Path) -> FileStamp {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
