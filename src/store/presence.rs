//! Who is at a run: its controller, the terminals that watch it, and a process that has been detached.
//! Each holds a lock on a file, so none seems to be there once it has died.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;

use super::files::{RunFiles, private, write_whole};
use crate::error::{Doing, Result};

/// What a detached process has printed, and how it ended.
pub struct DetachedEnd {
    pub output: String,
    /// `None` if the process was killed.
    pub code: Option<u8>,
}

impl RunFiles {
    pub(super) fn lock_file(&self) -> PathBuf {
        self.dir().join("lock")
    }

    pub fn is_live(&self) -> bool {
        is_held(&self.lock_file(), File::try_lock_shared)
    }

    /// Notes that the controller is alive now. If it is killed, the run's time counts until then.
    pub fn note_alive(&self) {
        let _ = File::open(self.lock_file()).and_then(|it| it.set_modified(SystemTime::now()));
    }

    pub fn last_alive(&self) -> Option<Timestamp> {
        self.lock_file()
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .try_into()
            .ok()
    }

    /// Has the controller wait for answers for as long as the returned file is open.
    pub fn attend(&self) -> Result<File> {
        let path = self.dir().join("watchers");
        let file = private().append(true).open(&path);
        file.and_then(|file| file.lock_shared().map(|()| file))
            .doing_to("lock", &path)
    }

    pub fn is_attended(&self) -> bool {
        is_held(&self.dir().join("watchers"), File::try_lock)
    }

    /// The file that takes a detached process's output. It is locked for as long as it is open.
    pub fn open_detached_output(&self) -> Result<File> {
        let path = self.detached_output();
        let file = private().append(true).open(&path);
        file.and_then(|file| file.lock().map(|()| file))
            .doing_to("write", &path)
    }

    pub fn is_detached(&self) -> bool {
        is_held(&self.detached_output(), File::try_lock_shared)
    }

    pub fn record_detached_exit(&self, code: u8) -> Result<()> {
        write_whole(&self.detached_exit(), code.to_string())
    }

    /// What became of the run's last controller, if that was detached.
    pub fn detached_end(&self) -> Option<DetachedEnd> {
        let output = fs::read(self.detached_output()).ok()?;
        let code = fs::read_to_string(self.detached_exit()).ok();
        Some(DetachedEnd {
            output: String::from_utf8_lossy(&output).into_owned(),
            code: code.and_then(|code| code.parse().ok()),
        })
    }

    /// Removes what was meant for an earlier controller, or came from one.
    pub(super) fn forget_last_controller(&self) {
        self.take_stop_request();
        for file in [self.detached_output(), self.detached_exit()] {
            let _ = fs::remove_file(file);
        }
    }

    fn detached_output(&self) -> PathBuf {
        self.dir().join("detached.log")
    }

    fn detached_exit(&self) -> PathBuf {
        self.dir().join("detached.exit")
    }
}

fn is_held(path: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> bool {
    File::open(path).is_ok_and(|file| matches!(try_lock(&file), Err(TryLockError::WouldBlock)))
}
