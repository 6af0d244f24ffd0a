//! A step's outcome on disk, so that an agent call that ended while the controller was dead is not paid for again.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::serve::STOPPING_TIME;
use super::{StepFiles, vigil};
use crate::error::{Doing, Result};
use crate::git::{Location, create_private_dir};
use crate::process::{StepToken, sweep, wait_until};
use crate::run::job::Outcome;
use crate::slots::disk;

/// A receipt that is still to be written. Its worker holds a lock on a file that names the step's token.
pub(super) struct Receipt {
    path: PathBuf,
    _lock: File,
}

impl Receipt {
    pub fn open(path: &Path, token: &StepToken) -> Result<Self> {
        path.parent().map_or(Ok(()), create_private_dir)?;
        let mut lock = disk::lock_file(&lock_path(path))?;
        let mut claim = || {
            lock.lock()?;
            lock.set_len(0)?;
            lock.write_all(token.0.as_bytes())?;
            disk::remove(path)
        };
        claim().doing(|| format!("write {}", path.display()))?;
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    pub fn write(&self, outcome: &Outcome) -> Result<()> {
        disk::write_whole(&self.path, &serde_json::to_vec(outcome).doing(|| "record an outcome")?)
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        let _ = fs::remove_file(lock_path(&self.path));
    }
}

/// After a crash: waits for the step's worker to end, ends what it may have left, and gives its outcome if it had one.
pub fn recover(repo: &Location, record: &StepFiles) -> Result<Option<Outcome>> {
    let path = lock_path(&record.receipt);
    let mut tampered = None;
    if let Ok(lock) = File::open(&path) {
        let has_ended = || !matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        wait_until(STOPPING_TIME + Duration::from_secs(5), Duration::from_millis(5), has_ended);
        // A worker that ends in order removes the file.
        if let Some(token) = fs::read_to_string(&path).ok().filter(|token| !token.is_empty()) {
            let token = StepToken(token);
            sweep(&token);
            tampered = vigil::take_over(repo, &token)?;
        }
        let _ = fs::remove_file(&path);
    }
    match fs::read(&record.receipt) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(tampered),
        // A power cut can leave it empty.
        saved => {
            Ok(serde_json::from_slice(&saved.doing(|| format!("read {}", record.receipt.display()))?).ok().or(tampered))
        }
    }
}

fn lock_path(receipt: &Path) -> PathBuf {
    let mut path = receipt.as_os_str().to_owned();
    path.push(".worker");
    path.into()
}
