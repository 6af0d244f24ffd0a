//! Tells when the plan's file has changed, without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::git::Repo;

/// An editor or a formatter may write a file in several steps, so it is read once it has rested for
/// this long.
const REST: Duration = Duration::from_millis(300);

/// A file's inode, size and time of change. It is `None` for a missing file.
type FileStamp = Option<(u64, u64, i64, i64)>;

/// What is known of the plan's file since the run read it.
pub(super) struct PlanFile {
    pub path: PathBuf,
    stamp: FileStamp,
    /// When the file was last seen to change, until it has been read again.
    changed: Option<Instant>,
    /// The branch that the user was on when the run read the file.
    pub branch: Option<String>,
}

pub(super) enum FileChange {
    None,
    /// The file may still be being written.
    Unsettled,
    /// This is given once for each change.
    Settled,
}

impl PlanFile {
    pub fn new(repo: &Repo, source: &str) -> Result<Self> {
        let path = repo.location().top.join(source);
        Ok(Self {
            stamp: stamp(&path),
            path,
            changed: None,
            branch: repo.current_branch()?,
        })
    }

    pub fn look(&mut self) -> FileChange {
        let now = stamp(&self.path);
        if std::mem::replace(&mut self.stamp, now) != now {
            self.changed = Some(Instant::now());
        }
        match self.changed.take_if(|at| at.elapsed() >= REST) {
            Some(_) => FileChange::Settled,
            None if self.changed.is_some() => FileChange::Unsettled,
            None => FileChange::None,
        }
    }
}

fn stamp(path: &Path) -> FileStamp {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
